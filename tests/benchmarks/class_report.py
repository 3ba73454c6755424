"""The report on a large class: python -m tests.benchmarks.class_report

The learners' reports are put in a real server's log, and the teacher's device pulls them over
loopback. Each report includes its sync. Exits 1 if one takes a second or more.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from satchel import Satchel
from satchel.server.accounts import Accounts
from satchel.server.database import open_database
from satchel.tutor.reports.payloads import EntryPayload, moment
from satchel.tutor.reports.sheets import GAP_KIND, REPORT_KIND
from satchel_sync import Private, new_id, wire
from satchel_sync.server import Log
from tests.support.server import ServerProcess

STEPS, QUESTIONS, TARGET_SECONDS = 40, 400, 1.0
FIRST_IN_A_PROCESS = """
import sys, time, satchel
with satchel.Satchel(sys.argv[1], background=False) as app:
    began, worked = time.perf_counter(), time.process_time()
    report = app.topics.report("physics")
    print(time.perf_counter() - began, time.process_time() - worked, len(report))
"""


@contextmanager
def timed(what):
    began, worked = time.perf_counter(), time.process_time()
    yield
    show(what, time.perf_counter() - began, time.process_time() - worked)


def show(what, seconds, cpu_seconds):
    print(f"{what:<46}{seconds:7.3f} s, of which {cpu_seconds:.3f} s on this process's CPU")


def publish(teacher):
    steps = [f"Step {number}" for number in range(STEPS)]
    teacher.topics.describe("physics", rubric=steps)
    gift = "\n\n".join(f"What is {n} plus one? {{#{n + 1}}}" for n in range(QUESTIONS))
    questions = teacher.quiz.add_bytes("physics", gift.encode(), "sums.gift").added
    asked = [(each.id, steps[number % STEPS]) for number, each in enumerate(questions)]
    return teacher.topics.publish("physics").name, asked


def report_of(rng, asked, attempts):
    """An op for each attempt, as from a learner who has shared from the start."""
    ops = []
    for order, (question, step) in enumerate(rng.choices(asked, k=attempts)):
        verdict = rng.choice(["correct", "correct", "partial", "incorrect"])
        entry = EntryPayload(
            key=new_id(), version=2, step=step, verdict=verdict, by="rule", at=moment(), order=order
        )
        entry |= {"attempt": new_id(), "question": question}
        ops.append((REPORT_KIND, "spell", {"at": moment(), "entries": [entry], "questions": {}}))
    gap = {"spell": "spell", "at": moment(), "gap": f"Concept {rng.randrange(30)}"}
    return [*ops, (GAP_KIND, new_id(), gap)]


def push(log, course, learner, ops):
    request = wire.Exchange(
        nonce="",
        account=learner,
        stream=Private("up", course, learner).name,
        cursor=wire.START,
        ops=[
            (new_id(), kind, scope, n, json.dumps(body))
            for n, (kind, scope, body) in enumerate(ops)
        ],
        page_bytes=1,
    )
    assert set(log.serve(request).verdicts) == {"accepted"}


def run(folder, server, engine, options):
    rng, log = random.Random(0), Log(engine)
    learners = [f"learner-{number}" for number in range(options.learners)]
    (home := folder / "teacher").mkdir()
    (home / "config.toml").write_text("[retrieval]\nvectors = false\n")
    with Satchel(home, background=False) as teacher:
        token = server.add_user("lee")
        Accounts(engine).set_teacher("lee", True)
        teacher.login(server.url, token)
        course, asked = publish(teacher)
        log.grants.change_readers(course, admit=learners)
        for learner in learners:
            push(log, course, learner, report_of(rng, asked, options.attempts))
        with timed("The first sync of all the reports"):
            while teacher.sync.now().last_error:
                print(teacher.status().last_error)
        with timed("A sync with no news"):
            teacher.sync.now()
        push(log, course, learners[0], report_of(rng, asked, 1))
        with timed("A sync with one new attempt"):
            teacher.sync.now()
        with timed("The report"):
            report = teacher.topics.report("physics")
        assert sum(each.attempts for each in report) == options.learners * options.attempts + 1
    command = [sys.executable, "-c", FIRST_IN_A_PROCESS, str(home)]
    seconds, cpu_seconds, _ = map(float, subprocess.check_output(command).split())
    show("The report, as the first call in a process", seconds, cpu_seconds)
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--learners", type=int, default=1000)
    parser.add_argument("--attempts", type=int, default=200)
    options = parser.parse_args()
    os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
    with (
        tempfile.TemporaryDirectory() as folder,
        ServerProcess(Path(folder) / "server") as server,
        open_database(server.db) as engine,
    ):
        sys.exit(run(Path(folder), server, engine, options) >= TARGET_SECONDS)


if __name__ == "__main__":
    main()
