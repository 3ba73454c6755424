"""What must not grow with years of chat: `python -m tests.benchmarks.long_sessions`.

Each figure is CPU time or bytes at one size and at ten times that, with 400-character messages.
"""

import statistics
import tempfile
import time
from contextlib import closing
from itertools import islice
from pathlib import Path

from satchel import Satchel
from tests.benchmarks.chat_texts import chat_texts
from tests.benchmarks.meter import ByteMeter
from tests.benchmarks.sync_speed import judge, manual_home
from tests.support.homes import cloud, configure
from tests.support.provider import MockProvider
from tests.support.server import ServerProcess
from tests.support.sidecar import serving

RUNS = 25


TEXTS = chat_texts()


def conversation(length):
    texts = islice(TEXTS, length)
    return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]


def cpu_seconds(*works):
    """The median of each, in turns so that all see the same machine."""
    times = [[] for _ in works]
    for _ in range(RUNS):
        for work, taken in zip(works, times, strict=True):
            started = time.process_time()
            work()
            taken.append(time.process_time() - started)
    return [statistics.median(taken) for taken in times]


def report(name, pair, unit, scale, at_most):
    print(f"{name}: {pair[0] * scale:,.1f} and {pair[1] * scale:,.1f} {unit}")
    judge("growth", pair[1] / pair[0], at_most=at_most)


def reading_and_regenerating(folder, provider):
    home = configure(folder, cloud=cloud(provider))
    with Satchel(home, background=False) as app, serving(app) as api:
        sizes = ("2000", "20000")
        for size in sizes:
            app.sessions.save(size, conversation(int(size)))
        reads = (lambda s=size: api.get(f"/sessions/{s}/messages?last=20").json() for size in sizes)
        report("The last 20 of 2,000 messages", cpu_seconds(*reads), "ms", 1e3, 1.5)
        again = (lambda s=size: app.session(s).regenerate().reply() for size in sizes)
        report("Regenerating after 2,000 messages", cpu_seconds(*again), "ms", 1e3, 1.5)


def siblings(folder):
    sizes = []
    with Satchel(folder, background=False) as app, serving(app) as api:
        for count in (100, 1000):
            question, *replies = conversation(count + 1)
            for reply in replies:
                app.sessions.save(str(count), [question, reply])
            sizes.append(len(api.get(f"/sessions/{count}/messages?all_branches=true").content))
    report("A tree with 100 siblings", sizes, "MB", 1e-6, 11)


def after_deleting(folder):
    sizes = []
    with ServerProcess(folder / "server") as server, closing(ByteMeter(server.url)) as meter:
        for count in (2000, 20_000):
            token = server.add_user(str(count))
            with Satchel(manual_home(folder / f"old-{count}")) as app:
                app.login(server.url, token)
                for id in map(str, range(count // 100)):
                    app.sessions.save(id, conversation(100))
                    app.sync.now()
                    app.sessions.clear(id)
                app.sync.now()
            with Satchel(manual_home(folder / f"new-{count}")) as app:
                app.login(meter.url, token)
                meter.take()
                app.sync.now()
                sizes.append(meter.take())
    report("A new device after 2,000 deleted messages", sizes, "kB", 1e-3, 1.5)


def main():
    with tempfile.TemporaryDirectory(prefix="satchel-years-") as name, MockProvider() as provider:
        reading_and_regenerating(Path(name) / "long", provider)
        siblings(Path(name) / "siblings")
        after_deleting(Path(name) / "deleted")


if __name__ == "__main__":
    main()
