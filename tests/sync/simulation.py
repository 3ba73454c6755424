"""Devices and a server under a seeded mix of faults: `python -m tests.sync.simulation`.

The replica, ledger, drain, wire format and log are the real ones, on real SQLite files. Only HTTP
is replaced, by a function call that can fail in the ways that a network does.
"""

import argparse
import random
import shutil
import sqlite3
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

from satchel_sync import Offline, wire
from satchel_sync.drain import Drain
from satchel_sync.errors import BatchRefused, Interrupted
from satchel_sync.ledger import Ledger
from satchel_sync.server import Log, metadata
from tests.sync.notebook import NOTE, Notebook, sqlite_engine

STEPS = 80
MAX_DEVICES = 5
NEWER_KIND = "note/2"


class Crash(Exception):
    """The device died in the middle of a transaction."""


def copy_database(source: Path, target: Path) -> None:
    with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
        new.execute("PRAGMA synchronous = OFF")
        old.backup(new)


class Device(Notebook):
    def __init__(self, world, folder, kinds):
        self.world = world
        self.erased = set()
        super().__init__(folder, kinds)
        self.ledger = Ledger(self.replica)
        self.drain = world.drain(self.ledger)

    def apply(self, conn, ops):
        super().apply(conn, ops)
        if self.world.syncing and self.world.happens(0.04):
            raise Crash

    def scopes(self, table):
        with self.read() as conn:
            return set(conn.exec_driver_sql(f"SELECT scope FROM {table}").scalars())

    def check_no_resurrection(self):
        self.erased |= self.scopes("sync_erased")
        assert not self.erased & self.scopes("notes"), "an erased scope came back"


class World:
    def __init__(self, seed: int, folder: Path):
        self.rng = random.Random(seed)
        self.folder = folder
        self.faulty = True
        self.syncing = 0
        self.written: dict[str, str] = {}  # each note's text, and its scope
        self.deleted: set[str] = set()
        self.files = 0

        self.engine = sqlite_engine(folder / "server.db")
        metadata.create_all(self.engine, checkfirst=False)
        self.replicas = [Log(self.engine), Log(self.engine)]
        self.backups: list[Path] = []
        self.back_up_server()  # restoring this one is a wipe
        self.devices = [Device(self, self.new_path(), [NOTE])]
        self.devices += [Device(self, self.new_path(), [NOTE, NEWER_KIND]) for _ in range(2)]
        self.copies: list[tuple[Path, frozenset[str]]] = []

    def run(self):
        weights = {
            self.write: 30,
            self.sync: 35,
            self.delete: 3,
            self.back_up_server: 8,
            self.restore_server: 3,
            self.copy_device: 2,
            self.revive_copy: 2,
            self.upgrade: 1,
            self.retry_parked: 2,
        }
        for action in self.rng.choices(list(weights), list(weights.values()), k=STEPS):
            action()
        self.settle()
        self.check()

    def drain(self, ledger):
        """With no thread, so that a seed always runs the same way."""
        return Drain(ledger, "ana", self.send, on_page=lambda: None, aside=lambda job: job())

    def happens(self, chance):
        return self.faulty and self.rng.random() < chance

    def new_path(self):
        self.files += 1
        return self.folder / str(self.files)

    def write(self):
        device = self.rng.choice(self.devices)
        # Mostly a scope that the device has, which another may have deleted meanwhile.
        scope = self.rng.choice([*sorted(device.scopes("notes")), f"scope-{len(self.written)}"])
        texts = [f"{len(self.written) + n} \0 \ud83d \u2028" for n in range(self.rng.randint(1, 4))]
        device.add(*texts, scope=scope, kind=self.rng.choice(sorted(device.kinds)))
        self.written |= dict.fromkeys(texts, scope)

    def delete(self):
        device = self.rng.choice(self.devices)
        if scopes := sorted(device.scopes("notes")):
            scope = self.rng.choice(scopes)
            device.delete(scope)
            self.deleted.add(scope)

    def sync(self):
        device = self.rng.choice(self.devices)
        self.syncing += 1
        with suppress(Offline, Crash):
            # A second drain on a store is what another process would be.
            nested = self.drain(device.ledger)
            (device.drain if self.syncing == 1 else nested).run()
        self.syncing -= 1
        device.check_no_resurrection()

    def back_up_server(self):
        self.backups.append(self.new_path())
        copy_database(self.folder / "server.db", self.backups[-1])

    def restore_server(self):
        backup = self.rng.choice([self.backups[-1], self.rng.choice(self.backups)])
        copy_database(backup, self.folder / "server.db")

    def copy_device(self):
        device, folder = self.rng.choice(self.devices), self.new_path()
        folder.mkdir()
        copy_database(device.folder / "notes.db", folder / "notes.db")
        self.copies.append((folder, device.kinds))

    def revive_copy(self):
        if self.copies and len(self.devices) < MAX_DEVICES:
            self.devices.append(Device(self, *self.copies.pop(0)))

    def upgrade(self):
        for index, device in enumerate(self.devices):
            if NEWER_KIND not in device.kinds:
                device.close()
                self.devices[index] = Device(self, device.folder, [NOTE, NEWER_KIND])

    def retry_parked(self):
        for device in self.devices:
            device.replica.retry_parked()

    def send(self, request: wire.Exchange) -> wire.Exchanged:
        if self.happens(0.12):
            raise Offline("the request was lost")
        if self.happens(0.04):
            raise BatchRefused("a proxy refused it", too_large=self.happens(0.5))
        request = wire.Exchange.model_validate_json(wire.encode(request))
        if request.ops and self.happens(0.05):
            self.rng.choice(request.ops)[3] = -1  # a counter that the server rejects
        if self.happens(0.5):
            request = request.model_copy(update={"page_bytes": self.rng.randint(1, 500)})
        if self.happens(0.1):
            self.back_up_server()

        answer = self.rng.choice(self.replicas).serve(request)

        if self.happens(0.02):
            self.restore_server()
        if self.syncing == 1 and self.happens(0.1):
            self.sync()  # overtakes this answer, perhaps on the same store
        if self.happens(0.1):
            raise Interrupted("the answer was lost")
        if self.happens(0.02):
            answer = answer.model_copy(update={"page": answer.page[1:]})
        return wire.Exchanged.model_validate_json(wire.encode(answer))

    def settle(self):
        self.faulty = False
        self.upgrade()
        self.retry_parked()
        for device in self.devices * 2:
            device.drain.run()
            device.check_no_resurrection()

    def check(self):
        expected = sorted(text for text, scope in self.written.items() if scope not in self.deleted)
        first = self.devices[0].texts()
        for device in self.devices:
            assert sorted(device.texts()) == expected, "a note was lost, doubled or resurrected"
            assert device.texts() == first, "the devices disagree on the order"
            assert not device.replica.outbox(), "an outbox did not drain"
        with self.engine.connect() as conn:
            query = "SELECT count(payload), count(*), max(sequence) FROM sync_log"
            payloads, ops, head = conn.exec_driver_sql(query).one()
        assert payloads == len(expected), "the server lacks a note, or holds an erased one"
        assert ops == head, "the server's sequence has a gap"

    def close(self):
        self.engine.dispose()
        for device in self.devices:
            device.close()


def find_failure(seed: int) -> str | None:
    """Run one seed, and say which promise it broke, if any."""
    folder = Path(tempfile.mkdtemp(prefix="satchel-simulation-"))
    try:
        with closing(World(seed, folder)) as world:
            world.run()
    except AssertionError as error:
        return f"seed {seed}: {error}"
    finally:
        shutil.rmtree(folder)
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1000)
    parser.add_argument("--first", type=int, default=0)
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.seeds)
    with ProcessPoolExecutor() as pool:
        failures = [failure for failure in pool.map(find_failure, seeds) if failure]
    print(*failures, f"{len(seeds) - len(failures)} of {len(seeds)} seeds converged", sep="\n")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
