"""Sync over slow, breaking and silent links: `python -m tests.benchmarks.bad_links`.

The link's own bytes are the pending payloads, gzipped as one. Its own time is what those take at
its bandwidth, plus one round trip.
"""

import argparse
import gzip
import sqlite3
import tempfile
import time
from contextlib import ExitStack, closing
from itertools import count, islice
from pathlib import Path

from satchel import Satchel
from satchel.server.database import open_database
from satchel_sync.server import Log
from tests.benchmarks.chat_texts import chat_texts
from tests.benchmarks.sync_speed import conversations
from tests.support.link import NetworkLink
from tests.support.server import ServerProcess
from tests.support.waiting import eventually

NOTES_BYTES = 300_000
SILENT_SECONDS = 15


class Bench:
    def __init__(self, folder: Path, stack: ExitStack, round_trip: float):
        self.breaking = {"bandwidth": 20_000, "lifetime": 4, "delay": round_trip / 2}
        self.server = stack.enter_context(ServerProcess(folder / "server"))
        self._folder, self._stack, self._homes = folder, stack, count()

    def device(self, account: str, *, background=False, **shape) -> tuple[Satchel, NetworkLink]:
        """Signs in over a good link, which then takes the shape."""
        home = self._folder / str(next(self._homes))
        home.mkdir()
        settings = f"[sync]\nbackground = {str(background).lower()}\n[retrieval]\nvectors = false\n"
        (home / "config.toml").write_text(settings)
        link = self._stack.enter_context(NetworkLink(self.server.url))
        app = self._stack.enter_context(Satchel(home))
        app.login(link.url, token=self.server.add_user(account))
        vars(link).update(shape, sent=0, received=0)
        return app, link


def prose(size: int) -> str:
    return "\n\n".join(islice(chat_texts(), size // 400))


def own_bytes(app: Satchel, where: str = "outbox") -> int:
    """Of the store that holds the most, since a home also has the one for being signed out."""

    def zipped(store):
        with closing(sqlite3.connect(store)) as db:
            rows = db.execute(f"SELECT payload FROM sync_ops WHERE payload NOT NULL AND {where}")
            return len(gzip.compress("".join(payload for (payload,) in rows).encode()))

    return max(map(zipped, app.home.rglob("satchel.db")))


def timed(work) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def show(name: str, link: NetworkLink, size: int, seconds: float):
    own_seconds, moved = size / link.bandwidth + 2 * link.delay, link.sent + link.received
    print(
        f"{name}: {seconds:.1f} s, {seconds / own_seconds:.2f}x the link's own time; "
        f"{moved / 1e3:.0f} kB both ways, {moved / size:.2f}x its own bytes"
    )


def drain(app: Satchel):
    status = app.sync.now()
    assert (status.online, status.pending, status.pulled) == (True, 0, status.total), status


def type_and_wait(app: Satchel, watcher: Satchel) -> float:
    app.session("chat").append("user", "hello")
    return timed(lambda: eventually(lambda: watcher.sessions.load("chat")))


def notes(bench: Bench):
    """300 kB of notes and a message, at 20 kB/s, on connections that die after 4 s."""
    watcher, _ = bench.device("notes", background=True)
    app, link = bench.device("notes", background=True, **bench.breaking)
    app.topics.add_text("physics", prose(NOTES_BYTES))
    started, size = time.perf_counter(), own_bytes(app, "true")
    time.sleep(1)
    print(f"A message typed while notes go up: {type_and_wait(app, watcher):.1f} s")
    eventually(lambda: app.sync.status().pending == 0, seconds=240)
    show("Notes going up", link, size, time.perf_counter() - started)


def course(bench: Bench):
    """The same notes as a course, coming down the same link."""
    teacher, _ = bench.device("teacher")
    with open_database(bench.server.db) as engine:
        Log(engine).grants.allow_sharing("teacher")
    teacher.topics.add_text("physics", prose(NOTES_BYTES))
    teacher.topics.publish("physics")
    size = own_bytes(teacher, "stream != 'own'")
    watcher, _ = bench.device("learner", background=True)
    app, link = bench.device("learner", background=True, **bench.breaking)
    teacher.topics.enrol("physics", "learner")
    started = time.perf_counter()
    time.sleep(1)
    print(f"A message typed while a course comes down: {type_and_wait(app, watcher):.1f} s")
    eventually(lambda: (status := app.sync.status()).pulled == status.total > 1, seconds=240)
    show("A course coming down", link, size, time.perf_counter() - started)


def backlog(bench: Bench):
    """1,000 messages at 5 kB/s and a round trip of 800 ms, in one run."""
    app, link = bench.device("backlog", bandwidth=5000, delay=0.4)
    for number, thread in enumerate(conversations(1000)):
        app.sessions.save(f"session-{number}", thread)
    size, steps = own_bytes(app), set()
    app.sync.subscribe(lambda status: steps.add(status.pending))
    seconds = timed(lambda: drain(app))
    show(f"1,000 messages, in {len(steps)} steps of progress", link, size, seconds)


def silence(bench: Bench):
    """A message of 500 kB, written as a link of 100 kB/s falls silent for 15 s."""
    app, link = bench.device("silence", background=True, bandwidth=100_000, delay=0.05)
    eventually(lambda: app.sync.status().online)
    link.silence()
    app.session("chat").append("user", prose(500_000))
    size = own_bytes(app)
    noticed = timed(lambda: eventually(lambda: not app.sync.status().online))
    time.sleep(max(SILENT_SECONDS - noticed, 0))
    link.heal()
    stall = timed(lambda: eventually(lambda: app.sync.status().online, seconds=300))
    seconds = timed(lambda: eventually(lambda: app.sync.status().pending == 0, seconds=300))
    print(f"Silence: offline after {noticed:.1f} s, online {stall:.1f} s after the link is back")
    show("500 kB from then on", link, size, seconds)


def main():
    cases = {case.__name__: case for case in (notes, course, backlog, silence)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=cases, default=list(cases))
    parser.add_argument("--round-trip", type=float, default=0.1, help="of the link that breaks")
    options = parser.parse_args()
    for name in options.cases:
        with tempfile.TemporaryDirectory(prefix="satchel-links-") as folder, ExitStack() as stack:
            cases[name](Bench(Path(folder), stack, options.round_trip))


if __name__ == "__main__":
    main()
