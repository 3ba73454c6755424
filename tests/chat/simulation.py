"""Devices that chat while apart, under a seeded mix: `python -m tests.chat.simulation`.

Stores, journals, sync and the server's log are the real ones. In every fourth seed, one more device
is the release's own code in another process, which reaches the same log over HTTP.
"""

import argparse
import json
import logging
import os
import random
import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from satchel.chat import queries, sessions
from satchel.chat.journal import Journal
from satchel.chat.ops import SESSIONS
from satchel.chat.options import TurnOptions
from satchel.chat.queries.tree import Tree
from satchel.chat.weave import Weave
from satchel.store import Store
from satchel.transfer import merger
from satchel.transfer.conversation import Conversation, Entry
from satchel_sync import Offline
from satchel_sync.courier import Courier
from satchel_sync.drain import Drain
from satchel_sync.ledger import Ledger
from satchel_sync.server import Log, metadata
from tests.release.processes import Driver, make_home
from tests.release.releases import RELEASES, Source
from tests.sync.conftest import serving
from tests.sync.notebook import sqlite_engine

STEPS = 40
SESSION = "s"
IMPORTED = ["imported 0", "imported 1", "imported 2"]


class Stage:
    """What the seeds of one process share: a server, an empty store and the release's process."""

    def __init__(self, folder, stack):
        self.folder = folder
        engine = sqlite_engine(folder / "server.db")
        stack.callback(engine.dispose)
        metadata.create_all(engine)
        self.log, self.url = Log(engine), stack.enter_context(serving(engine))
        Store(folder / "empty.db", []).close()
        self.release = None
        if source := Source.extract(RELEASES[0].facts["commit"], folder / "release"):
            self.release = stack.enter_context(Driver(folder, source))
            self.release.open(make_home(folder / "old-home")).close()


@contextmanager
def staged():
    with tempfile.TemporaryDirectory(prefix="satchel-simulation-") as folder, ExitStack() as stack:
        yield Stage(Path(folder), stack)


class Device:
    def __init__(self, world, name):
        self.world, self.name = world, name
        (folder := world.folder / name).mkdir()
        self.store = Store(
            shutil.copyfile(world.stage.folder / "empty.db", folder / "s.db"), [SESSIONS]
        )
        self.store.device = name
        self.journal = Journal(self.store)
        courier = Courier(
            world.account, lambda asked: partial(world.send, asked), lambda job: job()
        )
        self.drain = Drain(Ledger(self.store.replica), courier, on_step=lambda _: None)

    def tree(self, id=SESSION):
        with sessions.view(self.store, id) as session:
            return session.tree()

    def thread(self):
        with sessions.view(self.store, SESSION) as session:
            return session.thread(session.leaf_id)

    def rescued(self):
        with self.store.read() as conn:
            ids = [each.id for each in queries.headers(conn) if each.local_only]
        return [message.content for id in ids for message in self.tree(id)]

    def sync(self):
        with suppress(Offline):
            self.drain.run()

    def delete(self):
        sessions.clear(self.store, SESSION)

    def say(self, text):
        """A question, which is answered at once or left in the queue."""
        before = [each.id for each in self.thread()]
        with sessions.edit(self.store, SESSION) as session:
            question = session.follow_up({"role": "user", "content": text})
            staged = self.journal.stage(session, question, TurnOptions())
        after = [each.id for each in self.thread()]
        assert after[: len(before) + 1] == [*before, question.id], "a question changed the thread"
        self.journal.queue(staged)
        if self.world.rng.random() < 0.7:
            self.answer()

    def answer(self):
        for staged in self.journal.queued():
            with sessions.edit(self.store, SESSION) as session:
                text = self.world.text(self, "reply")
                self.journal.commit(session, staged, text, "complete", {"backend": "model"})

    def ask_again(self):
        if questions := [each for each in self.thread() if each.role == "user"]:
            with sessions.edit(self.store, SESSION) as session:
                question = session.asked_again(self.world.rng.choice(questions[-2:]).id)
                staged = self.journal.stage(session, question, TurnOptions())
            self.journal.queue(staged)
            self.answer()

    def edit(self):
        if questions := [each for each in self.thread() if each.role == "user"]:
            plain = {"role": "user", "content": self.world.text(self, "edit")}
            with sessions.edit(self.store, SESSION) as session:
                session.rewrite(self.world.rng.choice(questions).id, plain)
            assert plain["content"] in [each.content for each in self.thread()], "an edit is hidden"

    def go_back(self):
        if tree := self.tree():
            chosen = self.world.rng.choice(tree).id
            with sessions.edit(self.store, SESSION) as session:
                session.move_leaf(session.node(chosen))
            assert self.thread()[-1].id == chosen, "a branch starts in another place"

    def look(self):
        if tree := self.tree():
            chosen = self.world.rng.choice(tree).id
            with sessions.edit(self.store, SESSION) as session:
                session.look_at(sessions.end_through(session, chosen))
            assert chosen in [each.id for each in self.thread()], "a version does not open"

    def import_(self):
        entries = [
            Entry(text, IMPORTED[n - 1] if n else None, {"role": "user", "content": text}, None)
            for n, text in enumerate(IMPORTED)
        ]
        merger.merge(self.store, Conversation(id=SESSION, entries=entries, leaf=IMPORTED[-1]))

    def shared_ending(self):
        """Also checks that the rows are what weaving the whole session anew would give."""
        with self.store.write() as conn:
            tree = Tree(conn, SESSION, False)
            strands = tree.strands()
            weave = Weave(strands, tree.last_move())
            endings = set(
                conn.exec_driver_sql("SELECT ending FROM session WHERE id = 's'").scalars()
            )
        assert weave.places == {s.number: at for s, at in strands.items()}, (
            "a shortcut misplaced one"
        )
        assert endings <= {weave.end}, "a shortcut ended the thread in another place"
        return next((each.id for each in strands if each.number == weave.end), None)

    def close(self):
        self.journal.close()
        self.store.close()


class ReleasedDevice:
    name = "release"

    def __init__(self, world):
        home = shutil.copytree(world.stage.folder / "old-home", world.folder / self.name)
        self.app = world.stage.release.open(home)
        self.app.login(world.stage.url, f"token-of-{world.account}")
        self.chat, self.sync, self.close = (
            self.app.session(SESSION),
            self.app.sync.now,
            self.app.close,
        )

    def tree(self):
        return self.chat.messages(True)

    def say(self, text):
        self.chat.append("user", text)

    def delete(self):
        self.app.sessions.clear(SESSION)


class World:
    def __init__(self, seed, stage):
        self.rng, self.stage, self.account = random.Random(seed), stage, f"seed-{seed}"
        self.folder = Path(tempfile.mkdtemp(dir=stage.folder))
        self.faulty = True
        self.written = {}  # each text, and the device that wrote it
        self.deleted = set()  # the texts that a deleter had seen
        self.only_continues = seed % 3 == 0
        self.devices = [Device(self, name) for name in "abc"]
        self.old = ReleasedDevice(self) if seed % 4 == 1 and stage.release else None
        self.everyone = [*self.devices, *filter(None, [self.old])]
        self.deleters = []

    def text(self, device, kind):
        self.written[text := f"{kind} {len(self.written)}"] = device
        return text

    def send(self, request):
        if self.faulty and self.rng.random() < 0.1:
            raise Offline("the request was lost")
        if self.faulty and self.rng.random() < 0.5:
            request = request.model_copy(update={"page_bytes": self.rng.randint(300, 900)})
        sent = type(request).model_validate(json.loads(request.model_dump_json()))
        answer = self.stage.log.serve(sent)
        if self.faulty and self.rng.random() < 0.1:
            raise Offline("the answer was lost")
        return answer

    def run(self):
        weights = {"say": 12, "sync": 10, "answer": 2}
        if not self.only_continues:
            weights |= {
                "ask_again": 3,
                "edit": 2,
                "go_back": 1,
                "look": 2,
                "import_": 1,
                "delete": 1,
            }
        for action in self.rng.choices(list(weights), list(weights.values()), k=STEPS):
            device = self.rng.choice([each for each in self.everyone if hasattr(each, action)])
            if action == "delete":
                self.deleted |= {each.content for each in device.tree()}
                self.deleters.append(device)
            getattr(device, action)(*[self.text(device, "question")] if action == "say" else [])
            if device is not self.old:
                device.shared_ending()
        self.faulty = False
        for device in self.everyone * 2:
            device.sync()
        self.check_agreement()
        self.check_nothing_is_lost()
        if self.only_continues and not self.old:
            self.check_one_thread()

    def check_agreement(self):
        trees = [[(m.id, m.parent_id, m.depth) for m in each.tree()] for each in self.devices]
        assert trees[0] == trees[1] == trees[2], "the devices disagree on the tree"
        assert len({each.shared_ending() for each in self.devices}) == 1, "they end apart"
        if self.old:
            texts = [{m.content for m in each.tree()} for each in (self.old, self.devices[0])]
            assert texts[0] == texts[1], "the release holds other messages"
            depths = [each.depth for each in self.old.chat.messages()]
            assert depths == list(range(len(depths))), "the release's thread is broken"

    def check_nothing_is_lost(self):
        live = [each.content for each in self.devices[0].tree()]
        assert len(live) == len(set(live)), "a message shows twice"
        rescued = {device: device.rescued() for device in self.devices}
        for text, writer in self.written.items():
            copies = live.count(text) + rescued.get(writer, []).count(text)
            assert all(text not in rescued[other] for other in rescued if other is not writer)
            if text not in self.deleted:
                # The release neither rescues its own, nor says what it had seen.
                excused = writer is self.old or self.old in self.deleters
                assert copies == 1 or (excused and not copies), f"{text} is there {copies} times"
            else:
                assert text not in live, f"{text} came back"
                # Of several deleters, the first to arrive may not have seen it.
                if len(self.deleters) == 1 and self.old not in self.deleters:
                    assert not copies, f"{text} was rescued though the deleter had seen it"

    def check_one_thread(self):
        thread = [each.content for each in self.devices[0].thread()]
        assert sorted(thread) == sorted(self.written), "a message is not in the thread"
        for device in self.devices:
            asked = [t for t, by in self.written.items() if by is device and "question" in t]
            assert [text for text in thread if text in asked] == asked, "a device's order changed"

    def close(self):
        for device in self.everyone:
            device.close()
        shutil.rmtree(self.folder)


def find_failure(seed, stage):
    """Run one seed, and say which promise it broke, if any."""
    try:
        with closing(World(seed, stage)) as world:
            world.run()
    except AssertionError as error:
        return f"seed {seed}: {error}"
    return None


def find_failures(seeds):
    logging.disable(logging.WARNING)  # each rescue is announced
    with staged() as stage:
        return [failure for seed in seeds if (failure := find_failure(seed, stage))]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1000)
    parser.add_argument("--first", type=int, default=0)
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.seeds)
    size = min(500, -(-len(seeds) // os.cpu_count()))
    with ProcessPoolExecutor() as pool:
        shares = pool.map(find_failures, (seeds[n : n + size] for n in range(0, len(seeds), size)))
        failures = [failure for share in shares for failure in share]
    print(*failures, f"{len(seeds) - len(failures)} of {len(seeds)} seeds converged", sep="\n")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
