"""Everything that runs on one store: its syncer, its index, its backends and its turns."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from sqlalchemy import Connection

from satchel.routing.backends import KV_FOLDER, LEARNED_FOLDER, configured_backends
from satchel.chat.engine import Engine
from satchel.chat.planner import Planner
from satchel.chat.recall import scopes_with_facts
from satchel.routing.router import Router
from satchel.base.settings import PROXY, Config
from satchel.memory.prompting import PromptFacts
from satchel.base.prompts import Prompts
from satchel.search import Indexer, Retriever
from satchel.store import search
from satchel.store.records import Change
from satchel.store.store import Store
from satchel.tutor.topics import Library
from satchel.tutor.topics.reading import scopes_citing_erased
from satchel.tutor.tutor import Tutor
from satchel_models.backend import Backend
from satchel_models.llama import erase_saved
from satchel_sync import Remote, Syncer, SyncStatus


class Device:
    def __init__(
        self,
        folder: Path,
        config: Config,
        prompts: Prompts,
        remote: Remote | None,
        *,
        background: bool,
        on_change: Callable[[Change], None],
        on_status: Callable[[SyncStatus], None],
    ) -> None:
        self.folder = folder
        self.config = config
        self._on_change = on_change
        self._cache = folder / "cache"
        self._configured = configured_backends(config, self._cache)
        self.store = Store(
            folder / "satchel.db",
            on_write=lambda: self.syncer.wake(),
            on_change=self._changed,
            on_erase=self._forget,
            on_forget=partial(self._spoil, scopes_with_facts),
            on_withdraw=partial(self._spoil, scopes_citing_erased),
            on_index=lambda: self.indexer.wake(),
        )
        embedder = config.retrieval.embedder()
        self.library = Library(self.store, embedder)
        self.retriever = Retriever(embedder)
        self.indexer = Indexer(
            self.store.db,
            embedder,
            feed=partial(search.index_some, self.store.db),
            background=background,
        )
        self.syncer = Syncer(
            self.store.replica,
            folder / "sync.lock",
            background=background and config.sync.background,
        )
        self.router = Router(
            self._backends(remote),
            outage_dir=self._cache / "outages",
            on_return=lambda: self.engine.backends_changed(),
        )
        tutor = Tutor(self.store, self.library, prompts)
        facts = PromptFacts(self.store, self.retriever)
        planner = Planner(self.store, self.router, tutor, facts, prompts)
        self.engine = Engine(self.store, self.router, planner, self.indexer, background=background)
        self.syncer.subscribe(on_status)
        self.syncer.subscribe(lambda _: self.indexer.wake())  # each page puts indexing off again
        self.store.replica.apply_deferred()
        self.router.start()
        self.engine.start_up()
        self.indexer.wake()
        if remote:
            self.syncer.connect(remote)

    def connect(self, remote: Remote | None) -> None:
        """Use this server for sync and as the proxy, or use none."""
        self.router.use(self._backends(remote))
        if remote:
            self.syncer.connect(remote)
        else:
            self.syncer.disconnect()

    def close(self) -> None:
        self.indexer.close()
        self.engine.close()
        self.syncer.close()
        self.router.close()
        self.store.close()

    def _backends(self, remote: Remote | None) -> dict[str, Backend]:
        available = dict(self._configured)
        if remote and PROXY in self.config.order:
            from satchel_models.remote import ProxyBackend

            learned = self._cache / LEARNED_FOLDER
            available[PROXY] = ProxyBackend(remote.url, remote.token, learned_dir=learned)
        return {name: available[name] for name in self.config.order if name in available}

    def _changed(self, change: Change) -> None:
        self.indexer.wake()
        self._on_change(change)

    def _forget(self, scopes: Sequence[str]) -> None:
        self.engine.forget(scopes)
        self._erase_caches(scopes)

    def _spoil(self, affected: Callable[[Connection], Sequence[str]]) -> None:
        """A fact or passage is gone, and must go from the KV caches that held it."""
        with self.store.db.read() as conn:
            scopes = affected(conn)
        self.engine.spoil(scopes)
        self._erase_caches(scopes)

    def _erase_caches(self, scopes: Sequence[str]) -> None:
        for scope in scopes:  # also those saved under settings that are no longer configured
            erase_saved(self._cache / KV_FOLDER, scope)
