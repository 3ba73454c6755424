"""`Satchel`, the object that every face of the product calls."""

import atexit
import os
import threading
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Self

import satchel_sync
from satchel.base import tokens
from satchel.base.accounts import Registry, SignIns, check_server_url
from satchel.base.errors import SignInError, StoreError
from satchel.base.events import Events
from satchel.base.limits import check_name
from satchel.base.places import home_dir
from satchel.base.settings import load_config
from satchel.chat.reply import Reply
from satchel.client.account import Account
from satchel.client.chat import Chat
from satchel.client.data import Data
from satchel.client.models import Models
from satchel.client.progress import Progress
from satchel.client.sessions import Sessions
from satchel.client.sync import Sync
from satchel.client.topics import Topics
from satchel.memory import Memory
from satchel.memory.extension import SWITCH
from satchel.prompt.material import Chunk, MaterialSource
from satchel.tutor.lesson import cited, lesson_fields
from satchel_sync import Remote, SyncStatus


@dataclass(frozen=True, slots=True, kw_only=True)
class Status(SyncStatus):
    server: str | None  # None while signed out
    account: str | None
    queued: int  # questions that wait for a backend
    backends: list[str]  # by preference
    backends_down: list[str]


class Satchel:
    """One home folder, open. Safe to share between threads; several processes may open one home.

    With `background=False` nothing happens unasked: no syncing, no answering of queued questions
    and no idle work. That suits a program that only looks and leaves.
    """

    def __init__(
        self,
        home: str | os.PathLike[str] | None = None,
        *,
        background: bool = True,
        prompts: Mapping[str, str] | None = None,
    ) -> None:
        self.home = home_dir(home)
        self._config = load_config(self.home / "config.toml")
        self._prompts = self._config.prompts.replacing(prompts or {})
        self._background = background
        self._registry = Registry(self.home)
        self._token_source: tuple[str, Callable[[], str]] | None = None  # with its store's folder
        self._materials: dict[str, MaterialSource] = {}
        self._events = Events()
        self._switching = threading.RLock()
        self._closed = False

        # Each service is looked up at each call, since another account may sign in meanwhile.
        now = self._current
        self.sessions = Sessions(lambda: now().store, lambda: now().messages, self._events)
        self.sync = Sync(
            lambda: now().syncer, lambda: now().router, self._events, self._config.sync
        )
        self.topics = Topics(lambda: now().library, lambda: now().publisher)
        self.progress = Progress(lambda: now().store)
        self.memory = Memory(lambda: now().bank)
        self.data = Data(lambda: now().store, self.home)
        self.models = Models()

        self._version, self._state = self._registry.version(), self._registry.read()
        self._account = self._open(self._state.folder)
        atexit.register(self.close)
        self._account.connect(self._remote(self._state))

    def session(
        self,
        id: str | None = None,
        *,
        topic: str | None = None,
        mode: str | None = None,
        validation_target: str | None = None,
        local_only: bool = False,
        material: MaterialSource | None = None,
        memory: bool | None = None,
    ) -> Chat:
        """A handle on a session, which its first write creates. With no id, on a new one."""
        id = uuid.uuid4().hex[:12] if id is None else check_name("session id", id)
        fields = lesson_fields(topic, mode, validation_target)
        if memory is not None:
            fields[SWITCH] = bool(memory)
        if material is not None:
            self._materials[id] = material
        return Chat(
            lambda: self._current().engine, self._cite, self._config.order, id, fields, local_only
        )

    def login(
        self,
        url: str,
        token: str | Callable[[], str],
        *,
        moved: bool = False,
        allow_http: bool = False,
    ) -> str:
        """Sign in, and return the account's name.

        A string is kept for later runs. A callable is asked at each request, and must be given
        again in each run; for the server already in use, that works offline too. `moved` says that
        this URL replaces that server, where nothing else shows it to be the same.
        """
        url = check_server_url(url, allow_http=allow_http or self._config.sync.allow_http)
        secret = tokens.check_token(token() if callable(token) else token)
        try:
            identity = satchel_sync.whoami(url, secret)
        except satchel_sync.SyncError as error:
            known = self._registry.read().binding
            offline = isinstance(error, satchel_sync.Offline)
            if not (offline and callable(token) and known and known.url == url):
                raise SignInError(f"Cannot sign in to {url}: {error}") from None
            # Should the token be another account's, the server will refuse to sync with it.
            identity = satchel_sync.Identity(known.account, known.server_id)
        opened: dict[str, Account] = {}

        def open_first(folder: str) -> None:
            """So that a store which cannot be opened leaves the sign-in as it was."""
            if self.home / folder != self._account.folder:
                opened[folder] = self._open(folder)

        kept = None if callable(token) else secret
        try:
            with self._switching:
                state = self._registry.sign_in(url, identity, kept, moved=moved, prepare=open_first)
                self._token_source = (state.folder, token) if callable(token) else None
                self._follow_registry(opened)
        finally:
            for unused in opened.values():
                unused.close()
        return identity.account

    def logout(self) -> None:
        """Forget the token. The store and its outbox stay, for this account's next sign-in."""
        with self._switching:
            self._registry.sign_out()
            self._token_source = None
            self._follow_registry()

    def status(self) -> Status:
        """The state of sync and of the backends. Uses no network."""
        account = self._current()
        binding = self._state.binding if self._state.signed_in else None
        return Status(
            **asdict(account.syncer.status()),
            server=binding.url if binding else None,
            account=binding.account if binding else None,
            queued=len(account.engine.journal.queued()),
            backends=list(account.router.backends),
            backends_down=account.router.down(),
        )

    def local_models(self) -> dict[str, str]:
        """The model that each on-device backend is set to use, for `models.pull`."""
        return self._config.local_models()

    def answer_queued(self) -> list[Reply]:
        """Answer this device's queued questions now, as the background would in time."""
        return self._current().engine.answer_queued()

    def wait_indexed(self, *, progress: Callable[[int], None] | None = None) -> bool:
        """Return when indexing has caught up, and say whether search has vectors to use.

        This fetches the embedding model if need be. `progress` gets the number of texts left.
        """
        return self._current().indexer.catch_up(progress)

    def close(self) -> None:
        """Stop the work in progress. A reply that is cut short is kept as interrupted."""
        with self._switching:
            was_closed, self._closed = self._closed, True
        if not was_closed:
            atexit.unregister(self.close)
            self._account.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _current(self) -> Account:
        if self._closed:
            raise StoreError("This Satchel is closed. Open a new one.")
        # Another process may have signed in or out. Not blocking, since a switch that is under
        # way waits for the threads on which subscribers call back into here.
        if self._registry.version() != self._version and self._switching.acquire(blocking=False):
            try:
                self._follow_registry()
            finally:
                self._switching.release()
        return self._account

    def _follow_registry(self, opened: dict[str, Account] | None = None) -> None:
        """Nothing changes until the store is open, so a failure is met again by the next call."""
        version, state = self._registry.version(), self._registry.read()
        former, remote = self._account, self._remote(state)
        if former.folder == self.home / state.folder:
            self._version, self._state = version, state
            return former.connect(remote)
        account = (opened or {}).pop(state.folder, None) or self._open(state.folder)
        self._account, self._state, self._version = account, state, version
        try:
            account.connect(remote)
        finally:
            former.close()

    def _open(self, folder: str) -> Account:
        settings = (self._config, self._prompts, self._materials, self._events)
        return Account(self.home / folder, *settings, background=self._background)

    def _cite(self, session_id: str, ids: Sequence[str]) -> list[Chunk]:
        if session_id in self._materials:
            return list(self._materials[session_id].resolve(ids))
        return cited(self._current().library, session_id, ids) if ids else []

    def _remote(self, state: SignIns) -> Remote | None:
        binding = state.binding
        if not (binding and state.signed_in):
            return None
        if self._token_source and self._token_source[0] == state.folder:
            return Remote(binding.url, binding.account, self._token_source[1])
        token = state.token_place and tokens.fetch(self.home, state.token_place)
        return Remote(binding.url, binding.account, lambda: token) if token else None
