"""`Satchel`, the object that every face of the product calls."""

import atexit
import os
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from satchel.base.accounts import FIRST_FOLDER, check_account, check_server_url
from satchel.base.events import Events
from satchel.base.keys import StoreKey, check_passphrase
from satchel.base.limits import check_name
from satchel.base.model_names import Serving, serving
from satchel.base.places import home_dir
from satchel.base.settings import load_config
from satchel.chat import transcripts
from satchel.chat.options import TurnOptions
from satchel.chat.records import Change
from satchel.chat.reply import Reply, ReplyStream
from satchel.chat.sessions import view
from satchel.client import locking
from satchel.client.account import Account
from satchel.client.accounts import KnownAccounts, Seat, SeatChanged
from satchel.client.chat import Chat
from satchel.client.data import Data
from satchel.client.finder import HubFinder, pin_for
from satchel.client.hub import Hub, join
from satchel.client.locking import LockStatus
from satchel.client.models import Models
from satchel.client.packs import Packs
from satchel.client.progress import Progress
from satchel.client.quiz import Quiz
from satchel.client.sessions import Sessions
from satchel.client.sync import Sync
from satchel.client.topics import Topics
from satchel.memory import Memory
from satchel.memory.extension import SWITCH
from satchel.prompt.material import Chunk, MaterialSource
from satchel.routing.router import BackendDown, BackendsChanged
from satchel.store import OutboxGrew
from satchel.store.keyholder import Keyholder, Passphrase
from satchel.transfer.reports import Finding
from satchel.tutor.lesson import cited, lesson_fields
from satchel_sync import SyncStatus


@dataclass(frozen=True, slots=True, kw_only=True)
class Status(SyncStatus):
    server: str | None  # None while signed out
    account: str | None
    queued: int  # questions that wait for a backend
    backends: list[str]  # by preference
    backends_down: list[str]
    owner: str | None = None  # whose store is open, signed in or not; None if it never had one
    device: str | None = None  # the name that this device puts on what it writes
    store: str = FIRST_FOLDER  # the open store's folder in the home, which no other account gets
    teacher: bool = False  # whether the account may publish, as of its last sync


_STATUS_NEWS = (SyncStatus, Change, OutboxGrew, BackendDown, BackendsChanged, SeatChanged)


class Satchel:
    """One home folder, open. Safe to share between threads; several processes may open one home.

    With `background=False` nothing happens unasked: no syncing, no answering of queued questions
    and no idle work. That suits a program that only looks and leaves.

    A locked store needs its `passphrase`, or a function that gets an account's name and asks for
    it. With `allow_closed`, Satchel starts without, and calls that need the store raise
    `StoreLocked` until `open_store`.
    """

    def __init__(
        self,
        home: str | os.PathLike[str] | None = None,
        *,
        background: bool = True,
        prompts: Mapping[str, str] | None = None,
        passphrase: Passphrase | None = None,
        allow_closed: bool = False,
    ) -> None:
        self.home = home_dir(home)
        self._config = load_config(self.home / "config.toml")
        self._serving = serving(self._config)
        self._prompts = self._config.prompts.replacing(prompts or {})
        self._background = background
        self._materials: dict[str, MaterialSource] = {}
        self._events = Events()
        self._keys = Keyholder(passphrase)
        self._seat = Seat(self.home, self._open, self._events, self._keys)

        # Each service is looked up at each call, since another account may sign in meanwhile.
        now = self._current
        self.sessions = Sessions(lambda: now().store, lambda: now().messages, self._events)
        self.sync = Sync(
            lambda: now().syncer, lambda: now().router, self._events, self._config.sync
        )
        self.topics = Topics(
            lambda: now().library,
            lambda: now().publisher,
            lambda: now().desk.bank,
            lambda: now().classbook,
        )
        self.quiz = Quiz(lambda: now().desk, self.topics, self.home)
        self.progress = Progress(lambda: now().gradebook, lambda: now().reporter, self._events)
        self.memory = Memory(lambda: now().bank)
        self.data = Data(lambda: now().store, self.home)
        self.models = Models(self._seat.reach, self._config.retrieval)
        self.accounts = KnownAccounts(self._seat)
        self.packs = Packs(self._seat, self.home)
        self.hub = Hub(self.home, self._seat)
        self._finder = HubFinder(self._seat, self._events if background else Events())

        self._seat.connect(allow_closed=allow_closed)
        atexit.register(self.close)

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
        now, fields = self._current, {}
        if (topic, mode, validation_target) != (None, None, None):
            with view(now().store, id) as session:
                fields = lesson_fields(session, topic, mode, validation_target)
        if memory is not None:
            fields[SWITCH] = bool(memory)
        if material is not None:
            self._materials[id] = material
        return Chat(
            lambda: now().engine,
            lambda: now().desk,
            self._cite,
            self._config.order,
            id,
            fields,
            local_only,
        )

    def answer(self, thread: Iterable[Mapping[str, Any]], **options: Any) -> ReplyStream:
        """Reply to a whole conversation, keeping nothing of it and leaving the memory out.

        The options are those of `Chat.stream`, less `idempotency_key`. Since nothing can be
        queued, the turn ends in a `BackendError` if no backend is in reach.
        """
        asked = TurnOptions.checked(self._config.order, **options)
        return self._current().unkept.answer(transcripts.answerable(thread), asked)

    def login(
        self,
        url: str,
        token: str | Callable[[], str],
        *,
        account: str | None = None,
        moved: bool = False,
        allow_http: bool = False,
    ) -> str:
        """Sign in, and return the account's name.

        A string is kept for later runs. A callable is asked at each request, and must be given
        again in each run. `moved` says that this URL replaces the server in use, where nothing
        else shows it to be the same.

        Offline, this device must have seen the token or, of a JWT, its issuer and subject.
        Otherwise `account` must name a store here. A token that is not `account`'s is refused.
        """
        url = check_server_url(url, allow_http=allow_http or self._config.sync.allow_http)
        account = None if account is None else check_account(account)
        pin = pin_for(self.home, url)
        return self._seat.sign_in(url, token, account, moved=moved, certificate=pin)

    def join(self, code: str, url: str | None = None, *, moved: bool = False) -> str:
        """Sign in to a hub with a join code, and return the account's name.

        Without `url`, the hub is looked for on the network. `moved` is as for `login`.
        """
        return join(self.home, self._seat, code, url, moved=moved)

    def logout(self) -> None:
        """Forget this account's token. Its store stays open, and keeps its outbox."""
        self._seat.sign_out()

    def lock(
        self, passphrase: str, *, current: str | None = None, remember: bool | None = None
    ) -> LockStatus:
        """Encrypt the store in use and its token or, given the `current` passphrase, change it.

        `remember` has the keyring remember or forget it. A reply in progress is interrupted.
        """
        locking.lock(self._seat, passphrase, current, remember)
        return self.lock_status()

    def unlock(self, passphrase: str) -> LockStatus:
        """Make the store in use plain again."""
        locking.unlock(self._seat, passphrase)
        return self.lock_status()

    def lock_status(self) -> LockStatus:
        return locking.status(self._seat, self.home)

    def open_store(self, passphrase: str) -> None:
        """Give the passphrase to a store that waits for it. It stays locked on disk."""
        self._seat.open_store(check_passphrase(passphrase))

    def close_store(self) -> None:
        """Close a locked store. In this process, only its passphrase opens it again."""
        self._seat.close_store()

    def diagnose(self) -> list[Finding]:
        """As `satchel.diagnose`, with the key of the store that is open."""
        from satchel.transfer.doctor import examine

        return examine(self.home, self._keys)

    def status(self) -> Status:
        """The state of sync and of the backends. Uses no network."""
        account, state = self._seat.taken()
        owner = state.binding
        binding = owner if state.signed_in else None
        return Status(
            **asdict(account.syncer.status()),
            server=binding.url if binding else None,
            account=binding.account if binding else None,
            owner=owner.account if owner else None,
            device=account.store.device,
            store=state.folder,
            teacher=binding is not None and account.publisher.may_publish(),
            queued=len(account.engine.journal.queued()),
            backends=list(account.router.backends),
            backends_down=account.router.down(),
        )

    def watch_status(self, callback: Callable[[], object]) -> Callable[[], None]:
        """Be called when this process may have changed `status()`. Returns what unsubscribes."""
        return self._events.subscribe(
            object, lambda event: isinstance(event, _STATUS_NEWS) and callback()
        )

    def local_models(self) -> dict[str, str]:
        """The model that each on-device backend is set to use, for `models.pull`."""
        return self._config.local_models()

    def serving(self) -> Serving:
        """The model names that `/v1` accepts, and whether it uses the memory."""
        return self._serving

    def answer_queued(self) -> list[Reply]:
        """Answer this device's queued questions now, as the background would in time."""
        return self._current().engine.answer_queued()

    def wait_indexed(
        self, *, progress: Callable[[int], None] | None = None, vectors: bool = True
    ) -> bool:
        """Return when indexing has caught up, and say whether search has vectors to use.

        This fetches the embedding model if need be. `progress` gets the number of texts left.
        Without `vectors`, only the words are indexed, and nothing is fetched.
        """
        if not vectors:
            self._current().messages.catch_up()
            return False
        account = self._current()
        return account.indexer.catch_up(progress, fetch=account.desk.bank.holds_any())

    def close(self) -> None:
        """Stop the work in progress. A reply that is cut short is kept as interrupted."""
        atexit.unregister(self.close)
        self._finder.close()
        self._seat.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _current(self) -> Account:
        return self._seat.taken().account

    def _open(self, folder: Path, key: StoreKey | None) -> Account:
        settings = (self._config, self._prompts, self._materials, self._events)
        account = Account(folder, *settings, background=self._background, key=key)
        account.store.events.subscribe(OutboxGrew, self._events.tell)
        account.router.events.subscribe(object, self._events.tell)
        return account

    def _cite(self, session_id: str, ids: Sequence[str]) -> list[Chunk]:
        if session_id in self._materials:
            return list(self._materials[session_id].resolve(ids))
        return cited(self._current().library, session_id, ids) if ids else []
