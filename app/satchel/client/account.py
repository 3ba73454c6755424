"""Everything that runs on one account's store, wired together."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from satchel.base.errors import StoreError
from satchel.base.events import Events
from satchel.base.keys import StoreKey
from satchel.base.places import device_name
from satchel.base.prompts import Prompts
from satchel.base.settings import PROXY, Config
from satchel.base.workers import Worker
from satchel.chat.engine import Engine
from satchel.chat.extension import GivenMaterial, Join
from satchel.chat.index import MessageIndex
from satchel.chat.ops import CACHE_SPOILT, SESSION_ERASED, SESSIONS
from satchel.chat.planner import Planner
from satchel.chat.queries import SessionView
from satchel.chat.records import Change
from satchel.chat.unkept import UnkeptTurns
from satchel.client.models import model_files
from satchel.memory import extension as memory_extension
from satchel.memory.bank import Bank
from satchel.memory.ops import MEMORY
from satchel.memory.queries import indexed_facts
from satchel.prompt.material import MaterialSource
from satchel.routing.backends import configured_backends, erase_cache, proxy_backend
from satchel.routing.router import BackendsChanged, LinkLost, Router
from satchel.search import Indexer, Searcher, renew_posted
from satchel.store import Erasure, Lull, OutboxGrew, RowsChanged, Store
from satchel.tutor import extension as tutor_extension
from satchel.tutor.attempts import ATTEMPTS
from satchel.tutor.courses import Publisher
from satchel.tutor.gradebook import Gradebook
from satchel.tutor.library import Library
from satchel.tutor.quiz.desk import Desk
from satchel.tutor.quiz.ops import ANSWERS, QUESTIONS, AnswerWaits
from satchel.tutor.quiz.panel import Panel
from satchel.tutor.records import StudyChanged
from satchel.tutor.reports.classbook import Classbook
from satchel.tutor.reports.ops import REPORTS
from satchel.tutor.reports.reporter import Reporter
from satchel.tutor.settling import indexed_chunks
from satchel.tutor.topic_ops import TOPICS
from satchel_models.backend import Backend
from satchel_sync import Remote, Syncer

APPLIERS = (SESSIONS, TOPICS, QUESTIONS, ANSWERS, ATTEMPTS, REPORTS, MEMORY)


class Account:
    """Opens whole or not at all, and does nothing in the background before `connect`.

    `materials` and `events` are the application's, and outlast any one account.
    """

    def __init__(
        self,
        folder: Path,
        config: Config,
        prompts: Prompts,
        materials: Mapping[str, MaterialSource],
        events: Events,
        *,
        background: bool,
        key: StoreKey | None = None,
    ) -> None:
        self.folder = folder
        self._order = config.order
        self._cache = folder / "cache"
        self._remote: Remote | None = None
        files = model_files(lambda: self._remote)
        self._configured = configured_backends(config, self._cache, key, files)
        embedder = config.retrieval.embedder(files.pull_embedder)

        def given_material(session: SessionView) -> GivenMaterial | None:
            return GivenMaterial(materials[session.id]) if session.id in materials else None

        def planner(store: Store, joins: Sequence[Join]) -> Planner:
            on_break, patience = config.chat.on_break, config.lending.wait_seconds
            return Planner(store, self.router, prompts, joins, on_break=on_break, patience=patience)

        with ExitStack() as stack:  # closes them in the reverse order
            self.store = store = Store(folder / "satchel.db", APPLIERS, key)
            stack.callback(store.close)
            store.device = config.sync.device or device_name(folder)
            self.router = Router(self._backends(None), outage_dir=self._cache / "outages")
            stack.callback(self._close_backends)
            syncs_unasked = background and config.sync.background
            runner = partial(Worker, "sync") if syncs_unasked else None
            self.syncer = Syncer(store.replica, folder / "sync.lock", runner)
            stack.callback(self.syncer.close)

            self.messages = MessageIndex(store, Searcher(embedder))
            stack.callback(self.messages.keep_up)  # for turns, which must not wait for it
            self.indexer = Indexer(store.db, embedder, feed=self.messages, background=background)
            self.library = Library(store, Searcher(embedder))
            self.publisher = Publisher(store, self.syncer)
            self.reporter = Reporter(store, self.syncer)
            self.classbook = Classbook(store, self.syncer)
            self.gradebook = Gradebook(store)
            self.desk = Desk(
                Library(store, Searcher(None)),
                self.gradebook,
                Panel(self.router, config.trusted),
                prompts,
                embedder,
                config.quiz.daily_tokens,
                background=background,
            )
            stack.callback(self.desk.close)
            self.bank = Bank(store, self.indexer, embedder)
            joins: list[Join] = [
                given_material,
                partial(memory_extension.join, self.bank),
                partial(tutor_extension.join, self.library, self.desk, prompts),
            ]
            self.engine = Engine(
                store,
                self.router,
                self.indexer,
                planner(store, joins),
                background=background,
                sync=partial(self.syncer.now, seek=False) if syncs_unasked else None,
            )
            stack.callback(self.engine.close)
            self.unkept = UnkeptTurns(self.router, planner)
            stack.callback(self.unkept.close)
            stack.callback(self.indexer.close)

            store.events.subscribe(Erasure, self._erase_cache)
            store.erasures.resume()
            with suppress(StoreError):  # on a full disk, the former terms still find most
                renew_posted(store.db, indexed_chunks, indexed_facts)
            store.replica.apply_deferred()
            self.engine.journal.recover()
            with suppress(StoreError):  # the last process may have died before it could
                self.reporter.keep_up()
            self.close = stack.pop_all().close

        store.events.subscribe(OutboxGrew, lambda _: self.syncer.wake())
        store.events.subscribe(RowsChanged, lambda _: self.indexer.wake())
        store.events.subscribe(RowsChanged, lambda _: self.reporter.keep_up())
        store.events.subscribe(Lull, lambda _: self.messages.keep_up())
        store.events.subscribe(Change, events.tell)
        store.events.subscribe(StudyChanged, events.tell)
        if background:
            store.events.subscribe(AnswerWaits, lambda _: self.desk.marker.notice())
            self.router.events.subscribe(BackendsChanged, lambda _: self.desk.take_up())
        self.router.events.subscribe(LinkLost, self._report_outage)
        self.router.events.subscribe(BackendsChanged, lambda _: self.syncer.wake())
        self.syncer.subscribe(events.tell)
        self.syncer.subscribe(lambda _: self.reporter.keep_up())
        self.syncer.subscribe(lambda _: self.indexer.wake())  # each page puts indexing off again

    def connect(self, remote: Remote | None) -> None:
        """Use this server for sync and as the proxy, or use none."""
        self._remote = remote
        self.indexer.wake()
        if remote:
            self.syncer.connect(remote)
        elif self.syncer.connected:
            self.syncer.disconnect()
        # Last, since it sets the engine to its queue, which first asks the syncer for news.
        self.router.use(self._backends(remote))

    def _backends(self, remote: Remote | None) -> dict[str, Backend]:
        available = dict(self._configured)
        if remote and PROXY in self._order:
            available[PROXY] = proxy_backend(remote, self._cache)
        return {name: available[name] for name in self._order if name in available}

    def _report_outage(self, lost: LinkLost) -> None:
        """A turn finds a silent link much sooner than a long poll does."""
        if lost.backend == PROXY:
            self.syncer.report_outage(lost.cause)

    def _erase_cache(self, erasure: Erasure) -> None:
        if erasure.kind in (SESSION_ERASED, CACHE_SPOILT):
            erase_cache(self.router.backends.values(), self._cache, erasure.key)

    def _close_backends(self) -> None:
        """They save their caches on closing, and another process may have erased one."""
        self.store.erasures.catch_up()
        with self.store.erasures.repeated_after():
            self.router.close()
