"""Many devices on two PostgreSQL replicas, one killed: `python -m tests.benchmarks.sync_load`.

Each device is a thread with the real HTTP client and an outbox in memory; two share an account.
First all of them come online at once with a backlog. Then they chat, and a replica is killed.
"""

import argparse
import json
import random
import statistics
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from itertools import islice
from pathlib import Path

from satchel.server.accounts import Accounts
from satchel.server.database import open_database
from satchel_sync import Offline, new_id, wire
from satchel_sync.client import Client
from tests.benchmarks.chat_texts import chat_texts
from tests.support.postgres import NOT_INSTALLED, Postgres, find_binaries
from tests.support.server import ServerProcess

BACKLOG_OPS = 100
TURN_OPS = 2
MEAN_PAUSE_SECONDS = 5.0
TIMEOUT_SECONDS = 60.0


class Device:
    def __init__(self, number: int, account: str, token: str, urls: list[str], payloads: list[str]):
        self.account = account
        self.rng = random.Random(number)
        self.payloads = payloads
        self.clients = [Client(url, lambda: token, TIMEOUT_SECONDS) for url in urls]
        self.replica = number % len(urls)
        self.scope = new_id()
        self.cursor = wire.START
        self.written: list[str] = []
        self.held: list[str] = []
        self.failures = 0

    def write_and_sync(self, count: int) -> float:
        """Return the seconds until the ops have left the outbox, failovers included."""
        ops = [
            (new_id(), "load/1", self.scope, 1, p) for p in self.rng.sample(self.payloads, count)
        ]
        self.written += [op[0] for op in ops]
        started = time.perf_counter()
        while True:
            answer = self.exchange(ops)
            assert not answer.diverged
            page = [ops[entry][0] if isinstance(entry, int) else entry[0] for entry in answer.page]
            self.held += page
            self.cursor = answer.cursor
            ops = [op for op in ops if op[0] not in page]
            if not ops and answer.cursor.sequence == answer.head:
                return time.perf_counter() - started

    def exchange(self, ops) -> wire.Exchanged:
        request = wire.Exchange(
            nonce=wire.new_nonce(),
            account=self.account,
            cursor=self.cursor,
            ops=ops,
            page_bytes=wire.MAX_BATCH_BYTES,
        )
        for _ in range(20):
            try:
                return self.clients[self.replica].exchange(request)
            except Offline:
                self.failures += 1
                self.replica = (self.replica + 1) % len(self.clients)  # as a load balancer would
        raise RuntimeError("No replica answers")

    def chat(self, until: float) -> list[float]:
        latencies = []
        while time.monotonic() + (pause := self.rng.expovariate(1 / MEAN_PAUSE_SECONDS)) < until:
            time.sleep(pause)
            latencies.append(self.write_and_sync(TURN_OPS))
        return latencies

    def close(self):
        for client in self.clients:
            client.close()


def report(phase: str, ops: int, seconds: float, latencies: list[float]):
    cuts = statistics.quantiles(latencies, n=100, method="inclusive")
    print(
        f"{phase}: {ops:,} ops in {seconds:.1f} s, {ops / seconds:,.0f} ops/s; "
        f"p50 {cuts[49] * 1e3:,.0f} ms, p99 {cuts[98] * 1e3:,.0f} ms"
    )


def run(devices: list[Device], victim: ServerProcess, seconds: float) -> bool:
    with ThreadPoolExecutor(len(devices)) as pool:
        list(pool.map(lambda device: device.write_and_sync(0), devices))  # connect

        started = time.monotonic()
        latencies = list(pool.map(lambda device: device.write_and_sync(BACKLOG_OPS), devices))
        report("Backlog", BACKLOG_OPS * len(devices), time.monotonic() - started, latencies)

        started = time.monotonic()
        threading.Timer(seconds / 2, victim.kill).start()
        turns = [t for ts in pool.map(lambda d: d.chat(started + seconds), devices) for t in ts]
        report("Chat, one replica killed", TURN_OPS * len(turns), time.monotonic() - started, turns)

        list(pool.map(lambda device: device.write_and_sync(0), devices))

    lost = doubled = 0
    for device in devices:
        written = {op for peer in devices if peer.account == device.account for op in peer.written}
        lost += len(written - set(device.held))
        doubled += len(device.held) - len(set(device.held))
    failures = sum(device.failures for device in devices)
    print(f"{len(devices)} devices: {lost} ops lost, {doubled} doubled, {failures} failed requests")
    return lost == doubled == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", type=int, default=500)
    parser.add_argument("--seconds", type=float, default=40)
    options = parser.parse_args()
    binaries = find_binaries() or sys.exit(NOT_INSTALLED)
    payloads = [json.dumps({"content": text}) for text in islice(chat_texts(), 5000)]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="satchel-load-")))
        db = stack.enter_context(Postgres(binaries, durable=True)).create_database()
        replicas = [stack.enter_context(ServerProcess(folder / name, db=db)) for name in "ab"]
        urls = [replica.url for replica in replicas]
        devices = []
        with open_database(db) as engine:
            for number in range(options.devices):
                account = f"learner-{number // 2}"
                device = Device(number, account, Accounts(engine).issue(account), urls, payloads)
                devices.append(stack.enter_context(closing(device)))
        whole = run(devices, replicas[0], options.seconds)
    sys.exit(not whole)


if __name__ == "__main__":
    main()
