"""A class joins one hub at the same moment: `python -m tests.benchmarks.classroom`.

Each device is a process with a real store. It joins, receives the course, answers its questions and
shares its progress. In the baseline, as many processes only download the same text, gzipped, from a
file server over TLS, and commit it to an SQLite FTS5 table.
"""

import argparse
import gzip
import http.server
import json
import multiprocessing
import os
import sqlite3
import ssl
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from contextlib import closing, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path

import psutil

from satchel import Satchel
from satchel.hub.card import KEY_FILE, own_hub
from satchel.tutor.records import fingerprint
from satchel_sync import trusting
from tests.benchmarks.chat_texts import chat_texts
from tests.support.homes import command, config_text

CHAPTERS = 20
PARAGRAPH_BYTES = 800
QUESTIONS = 20
MAX_SYNCS = 20


def open_device(home: Path) -> Satchel:
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text(config_text(["proxy"]) + "[retrieval]\nvectors = false\n")
    return Satchel(home, background=False)


def text_of(app: Satchel) -> str:
    return fingerprint([chunk.text for chunk in app.topics.chunks("physics")])


def answer_of(learner: int, question: int) -> int:
    """Each learner has a pattern of mistakes, so that reports cannot pass for each other."""
    return 2 * question + (learner >> question & 1)


def settle(app: Satchel) -> int:
    """Sync until level, as the background would. Returns how many syncs failed."""
    for failed in range(MAX_SYNCS):
        status = app.sync.now()
        if status.online and not status.pending and status.pulled == status.total:
            return failed
    raise RuntimeError(f"A device cannot sync: {status.last_error}")


def attend(folder: Path, url: str, codes: list[str], number: int) -> tuple[str, int]:
    with open_device(folder / f"learner-{number}") as app:
        app.join(codes[number], url)
        failed = settle(app)
        for index, question in enumerate(app.quiz.list("physics")):
            app.quiz.answer(question.id, str(answer_of(number, index)))
        app.progress.share("physics")
        return text_of(app), failed + settle(app)


def download(folder: Path, url: str, certificate: str, number: int) -> int:
    handler = urllib.request.HTTPSHandler(context=trusting(certificate))
    with urllib.request.build_opener(handler, urllib.request.ProxyHandler({})).open(url) as answer:
        paragraphs = json.loads(gzip.decompress(answer.read()))
    with closing(sqlite3.connect(folder / f"baseline-{number}.db")) as db, db:
        db.execute("CREATE VIRTUAL TABLE passages USING fts5(text, tokenize = porter)")
        return db.executemany("INSERT INTO passages VALUES (?)", zip(paragraphs)).rowcount


def timed(work, number: int) -> tuple[object, float]:
    started = time.process_time()
    return work(number), time.process_time() - started


def at_once(work, count: int) -> tuple[list, float, float]:
    """The results, the seconds and the processor's. The processes start before the clock does."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["satchel.client.app", "satchel_sync.client"])
    ready = context.Barrier(count + 1)
    with context.Pool(count, initializer=ready.wait) as pool:
        ready.wait()
        started = time.monotonic()
        results, costs = zip(
            *pool.map(partial(timed, work), range(count), chunksize=1), strict=True
        )
        return list(results), time.monotonic() - started, sum(costs)


@contextmanager
def running_hub(home: Path):
    words = command(home, "hub", "--host", "127.0.0.1", "--port", "0")
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as hub:
        try:
            yield json.loads(hub.stdout.readline())["url"], psutil.Process(hub.pid)
        finally:
            hub.terminate()


@contextmanager
def file_server(folder: Path, key_file: Path):
    class Files(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    class Server(http.server.ThreadingHTTPServer):
        request_queue_size = 1024

    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(key_file)
    with Server(("127.0.0.1", 0), partial(Files, directory=folder)) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"https://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def publish(teacher: Satchel, paragraphs: list[str]) -> None:
    for chapter in range(CHAPTERS):
        text = "\n\n".join(paragraphs[chapter::CHAPTERS])
        teacher.topics.add_text("physics", f"# Chapter {chapter}\n{text}", f"{chapter}.md")
    for number in range(QUESTIONS):
        teacher.quiz.add("physics", f"What is twice {number}?", answers=[str(2 * number)])
    teacher.topics.publish("physics")


def wrong_reports(teacher: Satchel, names: list[str]) -> int:
    """How many learners' reports are not exactly the verdicts that their answers deserve."""
    order = {question.id: index for index, question in enumerate(teacher.quiz.list("physics"))}
    heard = {name: [] for name in names}
    for each in teacher.topics.answers("physics"):
        heard[each.learner].append((order[each.question_id], each.verdict == "correct"))
    return sum(
        sorted(heard[name]) != [(q, answer_of(number, q) == 2 * q) for q in range(QUESTIONS)]
        for number, name in enumerate(names)
    )


def run(folder: Path, devices: int, paragraphs: list[str]) -> bool:
    home, names = folder / "teacher", [f"learner-{number}" for number in range(devices)]
    with open_device(home) as teacher, running_hub(home) as (url, hub):
        teacher.join(teacher.hub.invite("teacher", teacher=True).code, url)
        publish(teacher, paragraphs)
        codes = [teacher.hub.invite(name).code for name in names]
        teacher.topics.enrol("physics", *names)

        idle = sum(hub.cpu_times()[:2])
        outcomes, seconds, cost = at_once(partial(attend, folder, url, codes), devices)
        started = time.monotonic()
        sharing = sum(learner.shared for learner in teacher.topics.report("physics"))
        reporting = time.monotonic() - started
        busy, memory = sum(hub.cpu_times()[:2]) - idle, hub.memory_info().rss
        published = text_of(teacher)
        damaged = sum(text != published for text, _ in outcomes)
        wrong = wrong_reports(teacher, names)

    (folder / "course.gz").write_bytes(gzip.compress(json.dumps(paragraphs).encode()))
    with file_server(folder, home / KEY_FILE) as files:
        fetch = partial(download, folder, f"{files}/course.gz", own_hub(home).certificate)
        idle = time.process_time()
        stored, baseline, baseline_cost = at_once(fetch, devices)
        baseline_cost += time.process_time() - idle
    assert stored == [len(paragraphs)] * devices

    total = seconds + reporting
    print(f"Satchel: {total:.1f} s, of which {reporting:.1f} s to fetch and show the report")
    print(f"Baseline: {baseline:.1f} s. Ratio: {total / baseline:.1f}x")
    print(
        f"Processor time: {cost:.1f} s on the devices and {busy:.1f} s on the hub, against "
        f"{baseline_cost:.1f} s. Ratio: {(cost + busy) / baseline_cost:.1f}x"
    )
    print(f"The hub's memory: {memory / 1e6:.0f} MB")
    print(
        f"{sharing} of {devices} devices reported. {damaged} courses and {wrong} reports differ. "
        f"{sum(failed for _, failed in outcomes)} syncs were repeated."
    )
    return (sharing, damaged, wrong) == (devices, 0, 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", type=int, default=40)
    parser.add_argument("--megabytes", type=float, default=5)
    options = parser.parse_args()
    os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"  # not the user's own
    count = int(options.megabytes * 1e6 / PARAGRAPH_BYTES)
    paragraphs = list(islice(chat_texts(PARAGRAPH_BYTES), count))
    with tempfile.TemporaryDirectory(prefix="satchel-classroom-") as folder:
        sys.exit(not run(Path(folder), options.devices, paragraphs))


if __name__ == "__main__":
    main()
