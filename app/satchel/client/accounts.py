"""Which account's store is open, and `app.accounts`, which changes that without a network."""

import builtins
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import satchel_sync
from satchel.base import tokens
from satchel.base.accounts import (
    BY_STICK,
    Binding,
    Credential,
    Registry,
    SignIns,
    check_account,
    check_owner,
    check_server_url,
)
from satchel.base.errors import InvalidInput, SignInError, StoreError, StoreLocked, WrongPassphrase
from satchel.base.events import Events
from satchel.base.keys import StoreKey
from satchel.client import rekeying, removal
from satchel.client.account import Account
from satchel.client.finder import find_again
from satchel.hub.card import HubCard
from satchel.store import seals
from satchel.store.keyholder import Keyholder
from satchel_sync import Identity, Remote

_FOLLOW_SECONDS = 5.0


@dataclass(frozen=True, slots=True, kw_only=True)
class AccountInfo:
    name: str
    server: str
    in_use: bool  # its store is the open one
    signed_in: bool  # it syncs while it is in use
    locked: bool = False  # its store opens only with its passphrase


@dataclass(frozen=True, slots=True)
class SeatChanged:
    """An event: an account was signed in or out, or another's store was opened."""


class Taken(NamedTuple):
    """Replaced as one, so that no thread sees one account's name on another's store."""

    account: Account
    state: SignIns


class Seat:
    """Holds the one open store, and follows `accounts.json`, which any process may change.

    It is empty while the store in use waits for its passphrase.
    """

    def __init__(
        self,
        home: Path,
        open: Callable[[Path, StoreKey | None], Account],
        events: Events,
        keys: Keyholder,
    ) -> None:
        self._home = home
        self._open = open
        self._events = events
        self._keys = keys
        self._registry = Registry(home)
        self._token_sources: dict[str, Callable[[], str]] = {}  # by the folder of their store
        self._switching = threading.RLock()
        self._opened: dict[str, Account] = {}  # ahead of a switch
        self._closed = False
        self._version: object = None
        self._taken: Taken | None = None

    def connect(self, *, allow_closed: bool) -> None:
        with self._switching:
            self._follow_if_possible() if allow_closed else self._follow_registry(ask=True)

    def taken(self) -> Taken:
        self._check_open()
        taken = self._taken
        # Another process may have signed in or out. Not blocking while a store is open, since a
        # switch that is under way waits for the threads on which subscribers call back into here.
        stale = taken is None or self._registry.version() != self._version
        if stale and self._switching.acquire(blocking=taken is None):
            try:
                self._check_open()
                return self._follow_registry(ask=True)
            finally:
                self._switching.release()
        assert taken is not None
        return taken

    def glance(self) -> tuple[str | None, bytes | None, bool]:
        """Whose store is in use, its salt if it is locked, and whether it is open. Asks nothing."""
        with self.steady():
            if self._taken is None or self._registry.version() != self._version:
                self._follow_if_possible()
            state = self._registry.read()
            return _owner(state), seals.salt_of(self._file(state.folder)), bool(self._taken)

    def open_store(self, passphrase: str) -> StoreKey | None:
        """Checks the passphrase even if the store is open."""
        with self._changing():
            state = self._registry.read()
            return self._keys.key_of(self._file(state.folder), _owner(state), passphrase)

    def close_store(self) -> None:
        with self.steady():
            if not self.glance()[1]:
                raise InvalidInput(
                    "This store has no passphrase, so anyone could open it again. Lock it first."
                )
            self._vacate()
            self._keys.forget()
        self._events.tell(SeatChanged())

    def rekey(self, new: StoreKey | None) -> None:
        with self.steady():
            account, state = self.taken()
            self._keys.hold(new)
            try:
                self._vacate()
                rekeying.rekey(self._home, self._registry, state.folder, account.store.db.key, new)
            finally:
                self._follow_if_possible()

    @contextmanager
    def steady(self) -> Iterator[None]:
        """No other thread changes the account meanwhile."""
        with self._switching:
            self._check_open()
            yield

    def reach(self) -> Remote | None:
        """The server at its present address, for a call that is about to be made."""
        remote = self._remote(self.taken())
        if remote and remote.seek and remote.seek():
            return self._remote(self.taken())
        return remote

    def token_source(self, taken: Taken) -> Callable[[], str] | None:
        """None while signed out."""
        state, key = taken.state, taken.account.store.db.key
        if not state.signed_in:
            return None
        if source := self._token_sources.get(state.folder):
            return source
        token = state.token_place and tokens.fetch(self._home, state.token_place, key)
        return (lambda: token) if token else None

    def sign_ins(self) -> SignIns:
        """Needs no open store."""
        self._check_open()
        return self._registry.read()

    def known(self) -> list[AccountInfo]:
        """Opens no store, so that it still answers when one is damaged."""
        state = self.sign_ins()
        return [self._info(state, each) for each in state.bindings]

    def sign_in(
        self,
        url: str,
        token: str | Callable[[], str],
        account: str | None,
        *,
        moved: bool,
        certificate: str | None = None,
        identity: Identity | None = None,
    ) -> str:
        """`certificate` pins a hub's. With `identity`, which the server gave, none is asked."""
        secret = tokens.check_token(token() if callable(token) else token)
        accepted = True
        if identity is None:
            identity, accepted = self._identify(url, secret, account, certificate)
        credential = Credential(secret, not callable(token), accepted, certificate)
        with self._changing():
            folder = self._registry.sign_in(
                url, identity, credential, moved=moved, prepare=self._open_ahead
            ).folder
            self._token_sources.pop(folder, None)
            if callable(token):
                self._token_sources[folder] = token
        return identity.account

    def sign_out(self) -> None:
        with self._changing():
            self._token_sources.pop(self._registry.sign_out().folder, None)

    def switch(self, name: str, url: str | None, passphrase: str | None = None) -> AccountInfo:
        with self._changing():
            folder = self._registry.read().named(name, url).folder
            self._keys.key_of(self._file(folder), name, passphrase)  # before anything is touched
            state = self._registry.switch(name, url, self._token_sources, self._open_ahead)
        return self._info(state, state.named(name, url))

    def remove(self, name: str, url: str | None, *, force: bool) -> None:
        def erase(binding: Binding) -> None:
            folder = self._home / binding.folder
            key = partial(self._keys.key_of, self._file(binding.folder), name)
            if not force:
                removal.check_sent(folder, name, key)
            if self._taken and folder == self._taken.account.folder:
                self._vacate()
            removal.check_unused(folder, name)
            if not force:  # whoever had it open may have written until just now
                removal.check_sent(folder, name, key)
            removal.erase(self._home, binding.folder)
            self._token_sources.pop(binding.folder, None)

        with self.steady():
            try:
                self._registry.remove(name, url, erase)
            finally:
                self._follow_if_possible()

    def close(self) -> None:
        with self._switching:
            was_closed, self._closed = self._closed, True
        if self._taken and not was_closed:
            self._taken.account.close()

    def _vacate(self) -> None:
        try:
            if self._taken:
                self._taken.account.close()
        finally:
            self._taken = None

    def _check_open(self) -> None:
        if self._closed:
            raise StoreError("This Satchel is closed. Open a new one.")

    def _identify(
        self, url: str, token: str, account: str | None, certificate: str | None
    ) -> tuple[Identity, bool]:
        """Also says whether it was the server that answered."""
        try:
            identity = satchel_sync.whoami(url, token, certificate)
        except satchel_sync.Offline as outage:
            try:
                # Should `account` be mistaken, the server will refuse to sync with this token.
                return self._registry.whose(url, token, account), False
            except SignInError as doubt:
                cause = f"{str(outage).rstrip('.')}. {doubt}"
        except satchel_sync.SyncError as refusal:
            cause = str(refusal)
        else:
            check_owner(identity.account, account)
            return identity, True
        raise SignInError(f"Cannot sign in to {url}: {cause}")

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self.steady():
            try:
                yield
                self._follow_if_possible()
            finally:
                self._keys.keep_only(self._taken.account.store.db.key if self._taken else None)
                while self._opened:
                    self._opened.popitem()[1].close()

    def _file(self, folder: str) -> Path:
        return self._home / folder / rekeying.DATABASE

    def _open_ahead(self, folder: str) -> StoreKey | None:
        """So that a store which cannot be opened leaves the sign-in as it was."""
        owners = (each.account for each in self._registry.read().bindings if each.folder == folder)
        key = self._keys.key_of(self._file(folder), next(owners, None))
        if not (self._taken and self._taken.state.folder == folder):
            self._opened[folder] = self._open(self._home / folder, key)
        return key

    def _follow_if_possible(self) -> None:
        try:
            self._follow_registry(ask=False)
        except StoreLocked as error:
            if isinstance(error, WrongPassphrase):
                raise

    def _follow_registry(self, *, ask: bool) -> Taken:
        """Nothing changes until the store is open, so a failure is met again by the next call.

        But a store whose account has left is closed, even if the next one's stays locked.
        """
        version, state, former = self._registry.version(), self._registry.read(), self._taken
        if former and former.state.folder == state.folder:
            account = former.account
            if not state.signed_in:
                self._token_sources.pop(state.folder, None)  # another process has signed out
        else:
            ahead = self._opened.pop(state.folder, None)
            account = ahead or self._open_in_use(state, ask)
            state = rekeying.settle(self._home, self._registry, state, account.store)
        self._keys.keep_only(account.store.db.key)
        self._taken, self._version = (taken := Taken(account, state)), version
        try:
            account.connect(self._remote(taken))
        finally:
            if former and account is not former.account:
                former.account.close()
        self._events.tell(SeatChanged())
        return taken

    def _open_in_use(self, state: SignIns, ask: bool) -> Account:
        try:
            key = self._keys.key_of(self._file(state.folder), _owner(state), ask=ask)
        except StoreLocked:
            self._keys.keep_only(None)
            if self._taken:
                self._vacate()
                self._events.tell(SeatChanged())
            raise
        return self._open(self._home / state.folder, key)

    def _remote(self, taken: Taken) -> Remote | None:
        binding, source = taken.state.binding, self.token_source(taken)
        if not (binding and source) or binding.url == BY_STICK:
            return None
        pin = binding.certificate
        seek = partial(self._seek, HubCard(pin, binding.url)) if pin else None
        return Remote(binding.url, binding.account, source, certificate=pin, seek=seek)

    def _seek(self, last: HubCard) -> bool:
        """Whether a hub has moved. The sign-in then moves with it."""
        found = find_again(self._home, last)
        if found is None or found == last or self._closed:
            return False
        self._registry.readdress(found.certificate, found.url)
        # Not for ever: a switch that is under way may be waiting for this thread's sync to end.
        if self._switching.acquire(timeout=_FOLLOW_SECONDS):
            try:
                self.glance()  # which follows the registry
            finally:
                self._switching.release()
        return True

    def _info(self, state: SignIns, binding: Binding) -> AccountInfo:
        in_use = binding == state.binding
        has_token = bool(binding.token_place) or binding.folder in self._token_sources
        return AccountInfo(
            name=binding.account,
            server=binding.url,
            in_use=in_use,
            signed_in=state.signed_in if in_use else has_token,
            locked=bool(seals.salt_of(self._file(binding.folder))),
        )


class KnownAccounts:
    """The accounts that have a store in this home. `server` tells namesakes apart."""

    def __init__(self, seat: Seat) -> None:
        self._seat = seat

    def list(self) -> builtins.list[AccountInfo]:
        return sorted(self._seat.known(), key=lambda each: (each.name, each.server))

    def switch(
        self, name: str, *, server: str | None = None, passphrase: str | None = None
    ) -> AccountInfo:
        """Open its store, in every process. It syncs if it still has its token."""
        return self._seat.switch(check_account(name), _url(server), passphrase)

    def remove(self, name: str, *, server: str | None = None, force: bool = False) -> None:
        """Erase its store and token here. Without `force`, only if the server has all of it."""
        self._seat.remove(check_account(name), _url(server), force=force)


def _owner(state: SignIns) -> str | None:
    return state.binding.account if state.binding else None


def _url(server: str | None) -> str | None:
    return server if server in (None, BY_STICK) else check_server_url(server, allow_http=True)
