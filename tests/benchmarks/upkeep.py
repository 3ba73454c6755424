"""What years of use and an idle day cost: python -m tests.benchmarks.upkeep

Growth is CPU time in a store ten times as large, with calls alternating between the two. Wake-ups
are the context switches of all threads, as Linux counts them. Exits 1 if a target is missed.
"""

import argparse
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

from satchel import Satchel
from satchel.tutor import attempts
from tests.benchmarks.memory import cpu_milliseconds, fresh_app, report
from tests.support.homes import command, configure
from tests.support.server import ServerProcess
from tests.support.sidecar import TOKEN, client_of, started

SESSIONS, ATTEMPTS, TOPICS, STEPS = 200, 150, 5, 6
GROWTH, DUE_MILLISECONDS, WAKE_UPS = 1.5, 20, 2
SOME_DAY = datetime.now(UTC) + timedelta(days=100_000)
ENVIRONMENT = {
    "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
    "SATCHEL_API_TOKEN": TOKEN,
}
UVICORN = """
import uvicorn, fastapi
print("{}", flush=True)
uvicorn.run(fastapi.FastAPI(), port=0, log_level="error")
"""


@contextmanager
def used_app(scale):
    with fresh_app() as app:
        for number in range(SESSIONS * scale):
            app.session(topic=f"topic {number % TOPICS}").append("user", "word " * 80)
        with app._current().store.transaction() as transaction:
            for number in range(ATTEMPTS * scale):
                body = {"topic": f"topic {number % TOPICS}", "step": f"step {number % STEPS}"}
                body |= {"verdict": "correct" if number % 7 else "incorrect", "grader": "bench"}
                attempts.record(transaction, body, local_only=False)
        yield app


def growth():
    def record(app):
        return app.progress.record("topic 0", "step 0", "correct")

    def due(app):
        return cpu_milliseconds(app.progress.due, SOME_DAY)

    def first_due(app):
        with Satchel(app.home, background=False) as reopened:
            return due(reopened)

    cases = [
        ("due", due, GROWTH),
        ("record", lambda app: cpu_milliseconds(record, app), GROWTH),
        ("due after an attempt", lambda app: record(app) and due(app), GROWTH),
        (
            "override",
            lambda a: cpu_milliseconds(a.progress.override, record(a).id, "partial"),
            GROWTH,
        ),
        ("first due of a process", first_due, None),
        ("get", lambda app: cpu_milliseconds(app.progress.get, "topic 0"), None),
    ]
    met = True
    print(f"With {SESSIONS} sessions and {ATTEMPTS} attempts, and with ten times as many of both")
    with used_app(1) as small, used_app(10) as large:
        for label, measure, target in cases:
            runs = [(measure(small), measure(large)) for _ in range(11)]
            few, many = map(median, zip(*runs, strict=True))
            figure = f"{few:.2f} and {many:.2f} ms: {many / few:.2f}x"
            within = target and many / few <= target and many < DUE_MILLISECONDS
            met &= report(label, figure, within, f"target {target}x" if target else "")
    return met


def switches(process):
    """By thread."""
    return {
        path: int(line.split()[1])
        for path in Path(f"/proc/{process.pid}/task").glob("*/status")
        for line in path.read_text().splitlines()
        if line.startswith("voluntary_ctxt_switches")
    }


def wake_ups(seconds):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(ServerProcess(folder / "server"))
        processes = {}
        for label in ("signed out", "signed in", "signed in, page open"):
            home = configure(folder / label, ["proxy"])
            with (home / "config.toml").open("a") as config:
                config.write("[retrieval]\nvectors = false\n")
            serve = command(home, "serve", "--port", "0")
            processes[label], told = stack.enter_context(started(serve, **ENVIRONMENT))
            api = stack.enter_context(client_of(told["url"]))
            if "signed in" in label:
                api.put("/account", json={"url": server.url, "token": server.add_user("learner")})
            if "page" in label:
                stack.enter_context(api.stream("GET", "/events"))
        bare, _ = stack.enter_context(started([sys.executable, "-c", UVICORN]))
        time.sleep(15)
        before = {each: switches(each) for each in (bare, *processes.values())}
        time.sleep(seconds)
        rates = {
            each: sum(n - was.get(thread, 0) for thread, n in switches(each).items()) / seconds
            for each, was in before.items()
        }
    met = report("An empty uvicorn", f"{rates[bare]:.2f} a second", None)
    for label, process in processes.items():
        figure = f"{rates[process]:.2f} a second: {rates[process] / rates[bare]:.2f}x"
        met &= report(f"serve, {label}", figure, rates[process] <= WAKE_UPS, f"target {WAKE_UPS}")
    return met


def main():
    cases = {"progress": lambda _: growth(), "idle": wake_ups}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=cases, nargs="+", default=list(cases))
    parser.add_argument("--seconds", type=int, default=60, help="of idling")
    args = parser.parse_args()
    met = [cases[name](args.seconds) for name in args.only]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
