"""Sync's speed targets, beside PouchDB and CouchDB: `python -m tests.benchmarks.sync_speed`."""

import argparse
import json
import queue
import sqlite3
import statistics
import tempfile
import time
import uuid
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from multiprocessing import get_context
from os import getpid
from pathlib import Path

from satchel import Satchel
from tests.benchmarks import couchdb
from tests.benchmarks.chat_texts import chat_texts
from tests.benchmarks.meter import ByteMeter, PeakMemory
from tests.support.server import ServerProcess

SESSION_MESSAGES = 100
RUNS = 5


@dataclass
class Transfer:
    seconds: float
    bytes: int
    device_memory: int
    server_memory: int


def conversations(messages: int):
    texts = chat_texts()
    for _ in range(messages // SESSION_MESSAGES):
        yield [
            {"role": ("user", "assistant")[n % 2], "content": text}
            for n, text in enumerate(islice(texts, SESSION_MESSAGES))
        ]


def manual_home(home: Path) -> Path:
    home.mkdir(parents=True)
    (home / "config.toml").write_text("[sync]\nbackground = false\n")
    return home


def timed_sync(home: Path, url: str, token: str, messages: int) -> float:
    with Satchel(home) as app:
        app.login(url, token=token)
        started = time.perf_counter()
        status = app.sync.now()
        seconds = time.perf_counter() - started
    assert (status.pending, status.pulled) == (0, messages), status
    return seconds


def transfers(folder: Path, messages: int) -> dict[str, Transfer]:
    """Push from one device and pull to a fresh one, each in a process of its own."""
    homes = {"push": manual_home(folder / "push"), "pull": manual_home(folder / "pull")}
    with Satchel(homes["push"]) as app:
        for n, thread in enumerate(conversations(messages)):
            app.sessions.save(f"session-{n}", thread)
    results = {}
    with ServerProcess(folder / "server") as server, closing(ByteMeter(server.url)) as meter:
        token = server.add_user("me")
        for step, home in homes.items():
            with (
                ProcessPoolExecutor(1, get_context("spawn")) as pool,
                PeakMemory(pool.submit(getpid).result()) as device,
                PeakMemory(server.process.pid) as served,
            ):
                seconds = pool.submit(timed_sync, home, meter.url, token, messages).result()
            results[step] = Transfer(seconds, meter.take(), device.bytes, served.bytes)
    with Satchel(homes["pull"]) as app:
        assert app.sessions.load(f"session-{n}") == thread
    return results


def median_transfers(folder: Path, messages: int) -> dict[str, Transfer]:
    """The run with the median time, for each step. One run alone varies by a third."""
    runs = [transfers(folder / str(number), messages) for number in range(RUNS)]
    return {
        step: sorted((run[step] for run in runs), key=lambda each: each.seconds)[RUNS // 2]
        for step in runs[0]
    }


def append_seconds(folder: Path, count: int = 1000) -> tuple[float, float]:
    """Medians of `chat.append` and of a bare transaction, in turns so that both see one disk."""
    ours, bare = [], []
    with Satchel(manual_home(folder)) as app, closing(sqlite3.connect(folder / "bare.db")) as db:
        db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
            "CREATE TABLE messages (id TEXT PRIMARY KEY, session, role, content);"
            "CREATE TABLE outbox (id TEXT PRIMARY KEY, payload);"
        )
        chat = app.session("appends")
        for text in islice(chat_texts(), count):
            started = time.perf_counter()
            chat.append("user", text)
            between = time.perf_counter()
            row = (uuid.uuid4().hex, "appends", "user", text)
            with db:
                db.execute("INSERT INTO messages VALUES (?, ?, ?, ?)", row)
                db.execute("INSERT INTO outbox VALUES (?, ?)", (row[0], json.dumps(row)))
            bare.append(time.perf_counter() - between)
            ours.append(between - started)
    return statistics.median(ours), statistics.median(bare)


def delivery_seconds(folder: Path, count: int = 20) -> list[float]:
    """How long a message takes to be stored on another device that is online."""
    delays = []
    with (
        ServerProcess(folder / "server") as server,
        Satchel(folder / "sender") as sender,
        Satchel(folder / "receiver") as receiver,
    ):
        token = server.add_user("me")
        for app in (sender, receiver):
            app.login(server.url, token=token)
        statuses = queue.SimpleQueue()
        receiver.sync.subscribe(statuses.put)
        for sent, text in enumerate(islice(chat_texts(), count), 1):
            time.sleep(0.2)
            started = time.perf_counter()
            sender.session("live").append("user", text)
            while statuses.get(timeout=60).pulled < sent:
                pass
            delays.append(time.perf_counter() - started)
    return delays


def judge(name: str, ratio: float, *, at_least: float = 0, at_most: float = float("inf")):
    target = f"at least {at_least}x" if at_least else f"at most {at_most}x"
    verdict = "met" if at_least <= ratio <= at_most else "MISSED"
    print(f"  {name}: {ratio:.2f}x ({target}: {verdict})")


def show(label: str, results: dict[str, Transfer]):
    for step, result in results.items():
        print(
            f"Satchel {step}, {label}: {result.seconds:.2f} s, {result.bytes / 1e6:.2f} MB; peak "
            f"memory {result.device_memory / 1e6:.0f} MB on the device, "
            f"{result.server_memory / 1e6:.0f} MB on the server"
        )


def compare_with_couchdb(folder: Path, messages: int, sizes: list[int], ours: dict[str, Transfer]):
    if reason := couchdb.missing():
        print(f"No comparison. {reason}.")
        return
    runs = list(couchdb.replicate(folder, list(conversations(messages)), sizes))
    for step, size, seconds, sent in runs:
        print(f"PouchDB {step}, batches of {size}: {seconds:.2f} s, {sent / 1e6:.2f} MB")
    for step, result in ours.items():
        seconds, sent = (min(run[column] for run in runs if run[0] == step) for column in (2, 3))
        judge(f"{step}, their best time over ours", seconds / result.seconds, at_least=5)
        judge(f"{step}, their fewest bytes over ours", sent / result.bytes, at_least=3)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=10_000, help="a multiple of 100")
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=[500, 1000, 2500])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="satchel-speed-") as name:
        folder = Path(name)
        small = median_transfers(folder / "small", options.messages)
        show(f"{options.messages:,} messages", small)
        compare_with_couchdb(folder / "couchdb", options.messages, options.batch_sizes, small)

        large = median_transfers(folder / "large", 10 * options.messages)
        show(f"{10 * options.messages:,} messages", large)
        for step in small:
            for measure, limit in (("seconds", 12), ("device_memory", 1.5), ("server_memory", 1.5)):
                ratio = getattr(large[step], measure) / getattr(small[step], measure)
                judge(f"{step}, growth in {measure.replace('_', ' ')}", ratio, at_most=limit)

        ours, bare = append_seconds(folder / "append")
        print(f"chat.append: {ours * 1e3:.2f} ms; bare sqlite3: {bare * 1e3:.2f} ms")
        judge("append over bare", ours / bare, at_most=4)

        delays = delivery_seconds(folder / "live")
        print(
            f"Delivery to an online device: median {statistics.median(delays) * 1e3:.0f} ms, "
            f"slowest {max(delays) * 1e3:.0f} ms"
        )


if __name__ == "__main__":
    main()
