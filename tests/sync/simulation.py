"""Devices and a server under a seeded mix of faults: `python -m tests.sync.simulation`.

The replica, ledger, drain, wire format and log are the real ones, on real SQLite files. Only HTTP
is replaced, by a function call that can fail in the ways that a network does. Packs travel too, as
their records: any that was ever made may be answered or opened at any time, again or never.
"""

import argparse
import json
import random
import shutil
import sqlite3
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from satchel_sync import OWN_STREAM, Offline, Private, Refused, followed, wire
from satchel_sync.courier import Courier
from satchel_sync.drain import Drain
from satchel_sync.errors import BatchRefused, Interrupted, TimedOut
from satchel_sync.ledger import Ledger
from satchel_sync.op import TOMBSTONE
from satchel_sync.packs.device import outbound, take_in
from satchel_sync.packs.records import Inbound, Outbound
from satchel_sync.server import Log, metadata
from satchel_sync.server.packs import Visit
from tests.sync.notebook import NOTE, TYPED, Notebook, sqlite_engine

STEPS = 90
MAX_DEVICES = 6
NEWER_KIND = "note/2"
KINDS = [NOTE, TYPED, NEWER_KIND]
LEARNER, TEACHER, COURSE = "ana", "lee", "lee/notes"
REPORT = Private("up", COURSE, LEARNER).name
BEFORE_PIECES = {"piece": None, "takes_pieces": False, "resume": None}


class Crash(Exception):
    """The device died in the middle of a transaction."""


def copy_database(source: Path, target: Path) -> None:
    with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
        new.execute("PRAGMA synchronous = OFF")
        old.backup(new)


class Device(Notebook):
    """One that lacks the newer kind is of the release, and so knows no pieces either."""

    def __init__(self, world, folder, account, kinds):
        self.world = world
        self.account = account
        self.erased = set()
        super().__init__(folder, kinds)
        Ledger(self.replica).save_start_bytes(world.rng.choice([1024, 1024, 2048]))
        self.drain = world.drain(self)

    def apply(self, conn, ops):
        super().apply(conn, ops)
        if self.world.syncing and self.world.happens(0.04):
            raise Crash

    def column(self, query, *parameters):
        with closing(self.engine.raw_connection()) as driver:
            return [value for (value,) in driver.execute(query, parameters)]

    def live_scopes(self):
        query = "SELECT DISTINCT scope FROM sync_ops WHERE payload NOT NULL AND stream = ?"
        return sorted(self.column(query, self.stream))

    @property
    def stream(self):
        """The one that it writes to."""
        return COURSE if self.account == TEACHER else OWN_STREAM

    def notes_of(self, stream):
        query = "SELECT payload FROM sync_ops WHERE payload NOT NULL AND stream = ?"
        return sorted(map(json.loads, self.column(query, stream)))

    def check_erasures(self):
        self.erased |= {*self.column("SELECT scope FROM sync_erased WHERE stream = 'own'")}
        assert not self.erased & {*self.column("SELECT scope FROM notes")}, "a scope came back"
        query = "SELECT id FROM sync_pieces JOIN sync_erased USING (stream, scope)"
        assert not self.column(query), "a piece outlived its scope"

    def check_order(self, stream, ops):
        """No op overtakes one of its scope, and no tombstone overtakes any."""
        query = """
            SELECT id FROM sync_ops WHERE outbox = 1 AND stream = ? AND (scope = ? OR ?)
            AND position < (SELECT position FROM sync_ops WHERE id = ? AND stream = ?)
        """
        # A device parks some ops by itself, and those stand aside like any that was rejected.
        ahead = {*self.column("SELECT id FROM sync_parked")}
        for op_id, kind, scope, *_ in ops:
            earlier = {*self.column(query, stream, scope, kind == TOMBSTONE, op_id, stream)}
            assert earlier - ahead <= self.world.judged, "an op went out of turn"
            ahead.add(op_id)


class World:
    def __init__(self, seed: int, folder: Path):
        self.rng = random.Random(seed)
        self.folder = folder
        self.faulty = True
        self.syncing = 0
        self.now = 0.0
        self.bandwidth = self.rng.choice([1000, 2000, 50_000])
        self.old_replicas = self.rng.choice([0, 0, 0.3, 1])  # the share that knows no pieces
        self.written = {OWN_STREAM: {}, COURSE: {}}  # each note's text, and its scope
        self.reported: dict[str, str] = {}  # likewise
        self.was_dismissed = False
        self.notes = 0
        self.deleted: set[str] = set()
        self.judged: set[str] = set()  # the ids of ops that have had a turn
        self.files = 0

        self.engine = sqlite_engine(folder / "server.db")
        metadata.create_all(self.engine, checkfirst=False)
        self.replicas = [Log(self.engine), Log(self.engine)]
        self.grants = self.replicas[0].grants
        self.backups: list[Path] = []
        self.back_up_server()  # restoring this one is a wipe
        self.grants.allow_sharing(TEACHER)
        self.devices = [
            Device(self, self.new_path(), account, kinds)
            for account, kinds in [
                (LEARNER, [NOTE, TYPED]),
                (LEARNER, KINDS),
                (LEARNER, KINDS),
                (TEACHER, KINDS),
            ]
        ]
        self.copies: list[tuple[Path, str, frozenset[str]]] = []
        self.packs: list[tuple[Device, list[str]]] = []
        self.answers: list[tuple[Device, list[str]]] = []

    def run(self):
        weights = {
            self.write: 30,
            self.sync: 35,
            self.pack: 7,
            self.answer_pack: 8,
            self.open_answer: 9,
            self.delete: 4,
            self.report: 8,
            self.withdraw: 1,
            self.admit: 6,
            self.dismiss: 2,
            self.back_up_server: 8,
            self.restore_server: 3,
            self.copy_device: 2,
            self.revive_copy: 2,
            self.upgrade: 1,
            self.retry_parked: 2,
        }
        for action in self.rng.choices(list(weights), list(weights.values()), k=STEPS):
            action()
        self.check(enrolled=self.settle())

    def drain(self, device):
        """With no thread and no real clock, so that a seed always runs the same way."""

        def pack(request):
            return partial(self.send, device, wire.encode(request))

        courier = Courier(device.account, pack, aside=lambda job: job(), clock=lambda: self.now)
        return Drain(Ledger(device.replica), courier, on_step=lambda _: None)

    def happens(self, chance):
        return self.faulty and self.rng.random() < chance

    def new_path(self):
        self.files += 1
        return self.folder / str(self.files)

    def write(self, device=None):
        device = device or self.rng.choice(self.devices)
        # Mostly a scope that the device has, which another may have deleted meanwhile.
        scope = self.rng.choice([*device.live_scopes(), f"scope-{self.notes}"])
        texts = [self.new_text() for _ in range(self.rng.randint(1, 3))]
        kind = self.rng.choice(sorted(device.kinds))
        device.add(*texts, scope=scope, kind=kind, stream=device.stream)
        self.written[device.stream] |= dict.fromkeys(texts, scope)

    def report(self):
        """Write to the private stream, on a device that believes it is enrolled."""
        device = self.rng.choice([each for each in self.devices if each.account == LEARNER])
        with device.read() as conn:
            if COURSE not in followed(conn, writable=False):
                return
        text, scope = self.new_text(), self.rng.choice([*self.reported.values(), f"r{self.notes}"])
        device.add(text, scope=scope, stream=REPORT)
        self.reported[text] = scope

    def withdraw(self):
        device = self.rng.choice([each for each in self.devices if each.account == LEARNER])
        if held := device.notes_of(REPORT):
            device.delete(scope := self.reported[self.rng.choice(held)], REPORT)
            self.deleted.add(scope)

    def new_text(self):
        self.notes += 1
        size = self.rng.randint(500, 3000) if self.rng.random() < 0.12 else 0
        return f"{self.notes} \0 \ud83d \u2028 {self.rng.randbytes(size).hex()}"

    def delete(self, device=None):
        device = device or self.rng.choice(self.devices)
        if scopes := device.live_scopes():
            scope = self.rng.choice(scopes)
            device.delete(scope, device.stream)
            self.deleted.add(scope)

    def sync(self):
        device = self.rng.choice(self.devices)
        self.syncing += 1
        with suppress(Offline, Crash):
            # A second drain on a store is what another process would be.
            (device.drain if self.syncing == 1 else self.drain(device)).run()
        self.syncing -= 1
        device.check_erasures()

    def pack(self, device=None):
        device = device or self.rng.choice(self.devices)
        records = list(outbound(device.replica, device.account))
        for stream in {record.request.stream for record in records}:
            ops = [
                op for each in records if each.request.stream == stream for op in each.request.ops
            ]
            device.check_order(stream, ops)
        self.packs.append((device, [record.model_dump_json() for record in records]))

    def answer_pack(self):
        if self.packs:
            device, texts = self.from_the_stick(self.packs)
            records = [Outbound.model_validate_json(text) for text in texts]
            for request in (record.request for record in records if record.request.ops):
                self.judged |= {op[0] for op in request.ops}
                if self.happens(0.05):  # a counter that the server rejects
                    self.rng.choice(request.ops)[3] = -1
            visit = Visit(self.rng.choice(self.replicas), device.account)
            visit.push(records)
            answer = []
            for record in visit.answer():
                answer.append(record.model_dump_json())
                if self.happens(0.01):
                    self.restore_server()
            self.answers.append((device, answer))

    def open_answer(self):
        """On its own device, or on a copy of that, which has the same token."""
        if self.answers:
            device, texts = self.from_the_stick(self.answers)
            if device not in self.devices or self.happens(0.2):
                device = self.rng.choice([d for d in self.devices if d.account == device.account])
            self.syncing += 1
            with suppress(Crash):
                take_in(device.replica, device.account, map(Inbound.model_validate_json, texts))
            self.syncing -= 1
            device.check_erasures()

    def from_the_stick(self, files):
        return self.rng.choice(files) if self.happens(0.5) else files[-1]

    def go_by_stick(self, device):
        self.pack(device)
        self.answer_pack()
        self.open_answer()

    def admit(self):
        self.grants.allow_sharing(TEACHER)  # a restore may have taken the right away
        with suppress(Refused):  # or the course
            self.grants.change_readers(COURSE, admit=[LEARNER])

    def dismiss(self):
        with suppress(Refused):
            self.grants.change_readers(COURSE, dismiss=[LEARNER])
            self.was_dismissed = True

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
        self.copies.append((folder, device.account, device.kinds))

    def revive_copy(self):
        if self.copies and len(self.devices) < MAX_DEVICES:
            self.devices.append(Device(self, *self.copies.pop(0)))

    def upgrade(self):
        for index, device in enumerate(self.devices):
            if NEWER_KIND not in device.kinds:
                device.close()
                self.devices[index] = Device(self, device.folder, device.account, KINDS)

    def retry_parked(self):
        for device in self.devices:
            device.replica.retry_parked()

    def send(self, device: Device, body: bytes) -> wire.Exchanged:
        request = wire.Exchange.model_validate_json(body)
        ops = [request.piece] if request.piece else request.ops
        device.check_order(request.stream, ops)
        if self.happens(0.1):
            raise self.rng.choice([Offline, Interrupted, TimedOut])("the request was lost")
        if self.happens(0.04):
            self.judged |= {op[0] for op in ops}
            raise BatchRefused("a proxy refused it", too_large=self.happens(0.5))
        if self.happens(0.1):
            self.back_up_server()

        try:
            answer = self.rng.choice(self.replicas).serve(self.as_received(device, request))
        except Refused as refusal:
            raise Offline(str(refusal)) from None
        self.judged |= {op[0] for op in ops[: len(answer.verdicts)]}

        if self.happens(0.015):
            self.restore_server()
        if self.happens(0.04):
            self.rng.choice([self.write, self.write, self.delete])(device)
        if self.syncing == 1 and self.happens(0.07):
            self.sync()  # overtakes this answer, perhaps on the same store
        if self.happens(0.1):
            raise Interrupted("the answer was lost")
        if self.happens(0.02):
            answer = answer.model_copy(update={"page": answer.page[1:]})
        answered = wire.encode(answer)
        self.now += 0.05 + (len(body) + len(answered)) / self.bandwidth
        return wire.Exchanged.model_validate_json(answered)

    def as_received(self, device: Device, request: wire.Exchange) -> wire.Exchange:
        if NEWER_KIND not in device.kinds or self.rng.random() < self.old_replicas:
            request = request.model_copy(update=BEFORE_PIECES)
        if self.happens(0.05):  # a counter that the server rejects
            if request.ops:
                self.rng.choice(request.ops)[3] = -1
            elif request.piece:
                request = request.model_copy(update={"piece": request.piece._replace(counter=-1)})
        if self.happens(0.4):
            request = request.model_copy(update={"page_bytes": self.rng.randint(1, 1000)})
        return request

    def settle(self) -> bool:
        """End the faults and sync everyone, some by stick. Says whether the learner is enrolled."""
        self.faulty = False
        self.upgrade()
        self.retry_parked()
        self.grants.allow_sharing(TEACHER)
        self.grants.claim(TEACHER, COURSE)
        enrolled = self.rng.random() < 0.7
        (self.admit if enrolled else self.dismiss)()
        offline = [device for device in self.devices if self.rng.random() < 0.4]
        # The third round takes to the teacher what a learner's device has refilled.
        for device in sorted(self.devices, key=lambda each: each.account != TEACHER) * 3:
            if device in offline:
                self.go_by_stick(device)
                self.go_by_stick(device)  # the first trip may only have found a restored server
            else:
                device.drain.run()
            device.check_erasures()
        return enrolled

    def check(self, *, enrolled):
        own, course = (
            sorted(
                text for text, scope in self.written[stream].items() if scope not in self.deleted
            )
            for stream in (OWN_STREAM, COURSE)
        )
        first, report = self.devices[0].texts(), self.devices[0].notes_of(REPORT)
        if not self.was_dismissed:  # which erases some, and forgets a withdrawal that is unsent
            kept = (text for text, scope in self.reported.items() if scope not in self.deleted)
            assert report == sorted(kept), "a note was lost from the report, or stayed"
        assert enrolled or not report, "a report outlived its enrolment"
        for device in self.devices:
            if device.account == LEARNER:
                assert sorted(device.texts()) == own, "a note was lost, doubled or resurrected"
                assert device.texts() == first, "the devices disagree on the order"
            expected = course if enrolled or device.account == TEACHER else []
            assert device.notes_of(COURSE) == expected, "a note was lost from the course, or stayed"
            assert device.notes_of(REPORT) == report, "the devices disagree on the report"
            assert not device.replica.outbox(), "an outbox did not drain"
            assert not device.column("SELECT id FROM sync_pieces"), "a device kept a piece"
        with self.engine.connect() as conn:
            query = "SELECT count(payload), count(*), max(sequence) FROM sync_log GROUP BY stream"
            streams = conn.exec_driver_sql(query).all()
            pieces = conn.exec_driver_sql("SELECT id FROM sync_log_pieces").all()
        payloads = sum(count for count, _, _ in streams)
        assert payloads == len(own + course + report), "the server lacks a note, or kept one"
        assert all(ops == head for _, ops, head in streams), "the server's sequence has a gap"
        assert not pieces, "the server kept a piece"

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
        failures = [failure for failure in pool.map(find_failure, seeds, chunksize=5) if failure]
    print(*failures, f"{len(seeds) - len(failures)} of {len(seeds)} seeds converged", sep="\n")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
