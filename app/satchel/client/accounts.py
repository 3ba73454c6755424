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
from satchel.base.errors import SignInError, StoreError
from satchel.base.events import Events
from satchel.client import removal
from satchel.client.account import Account
from satchel.client.finder import find_again
from satchel.hub.card import HubCard
from satchel_sync import Identity, Remote

_FOLLOW_SECONDS = 5.0


@dataclass(frozen=True, slots=True, kw_only=True)
class AccountInfo:
    name: str
    server: str
    in_use: bool  # its store is the open one
    signed_in: bool  # it syncs while it is in use


@dataclass(frozen=True, slots=True)
class SeatChanged:
    """An event: an account was signed in or out, or another's store was opened."""


class Taken(NamedTuple):
    """Replaced as one, so that no thread sees one account's name on another's store."""

    account: Account
    state: SignIns


class Seat:
    """Holds the one open store, and follows `accounts.json`, which any process may change."""

    def __init__(self, home: Path, open: Callable[[Path], Account], events: Events) -> None:
        self._home = home
        self._open = open
        self._events = events
        self._registry = Registry(home)
        self._token_sources: dict[str, Callable[[], str]] = {}  # by the folder of their store
        self._switching = threading.RLock()
        self._opened: dict[str, Account] = {}  # ahead of a switch
        self._closed = False
        self._vacated = False  # the store was closed in order to be removed
        self._version, state = self._registry.version(), self._registry.read()
        self._taken = Taken(open(home / state.folder), state)

    def connect(self) -> None:
        self._taken.account.connect(self._remote(self._taken.state))

    def taken(self) -> Taken:
        self._check_open()
        # Another process may have signed in or out. Not blocking, since a switch that is under
        # way waits for the threads on which subscribers call back into here.
        stale = self._vacated or self._registry.version() != self._version
        if stale and self._switching.acquire(blocking=False):
            try:
                self._follow_registry()
            finally:
                self._switching.release()
        return self._taken

    def reach(self) -> Remote | None:
        """The server at its present address, for a call that is about to be made."""
        remote = self._remote(self.taken().state)
        if remote and remote.seek and remote.seek():
            return self._remote(self.taken().state)
        return remote

    def token_source(self, state: SignIns) -> Callable[[], str] | None:
        """None while signed out."""
        if not state.signed_in:
            return None
        if source := self._token_sources.get(state.folder):
            return source
        token = state.token_place and tokens.fetch(self._home, state.token_place)
        return (lambda: token) if token else None

    def known(self) -> list[AccountInfo]:
        """Opens no store, so that it still answers when one is damaged."""
        self._check_open()
        state = self._registry.read()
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

    def switch(self, name: str, url: str | None) -> AccountInfo:
        with self._changing():
            state = self._registry.switch(name, url, self._token_sources, self._open_ahead)
        return self._info(state, state.named(name, url))

    def remove(self, name: str, url: str | None, *, force: bool) -> None:
        def erase(binding: Binding) -> None:
            folder = self._home / binding.folder
            if not force:
                removal.check_sent(folder, name)
            if folder == self._taken.account.folder:
                self._vacate()
            removal.check_unused(folder, name)
            if not force:  # whoever had it open may have written until just now
                removal.check_sent(folder, name)
            removal.erase(self._home, binding.folder)
            self._token_sources.pop(binding.folder, None)

        with self._switching:
            self._check_open()
            try:
                self._registry.remove(name, url, erase)
            finally:
                self.taken()

    def close(self) -> None:
        with self._switching:
            was_closed, self._closed = self._closed, True
        if not was_closed:
            self._taken.account.close()

    def _vacate(self) -> None:
        try:
            self._taken.account.close()
        finally:
            self._vacated = True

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
        with self._switching:
            self._check_open()
            try:
                yield
                self._follow_registry()
            finally:
                while self._opened:
                    self._opened.popitem()[1].close()

    def _open_ahead(self, folder: str) -> None:
        """So that a store which cannot be opened leaves the sign-in as it was."""
        if self._home / folder != self._taken.account.folder:
            self._opened[folder] = self._open(self._home / folder)

    def _follow_registry(self) -> None:
        """Nothing changes until the store is open, so a failure is met again by the next call."""
        version, state = self._registry.version(), self._registry.read()
        if not state.signed_in and state.folder == self._taken.state.folder:
            self._token_sources.pop(state.folder, None)  # another process has signed out
        former = account = self._taken.account
        folder, remote = self._home / state.folder, self._remote(state)
        if self._vacated or former.folder != folder:
            ahead = self._opened.pop(state.folder, None)
            account = ahead or self._open(folder)
        self._taken, self._version, self._vacated = Taken(account, state), version, False
        try:
            account.connect(remote)
        finally:
            if account is not former:
                former.close()
        self._events.tell(SeatChanged())

    def _remote(self, state: SignIns) -> Remote | None:
        binding, source = state.binding, self.token_source(state)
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
                self.taken()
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
        )


class KnownAccounts:
    """The accounts that have a store in this home. `server` tells namesakes apart."""

    def __init__(self, seat: Seat) -> None:
        self._seat = seat

    def list(self) -> builtins.list[AccountInfo]:
        return sorted(self._seat.known(), key=lambda each: (each.name, each.server))

    def switch(self, name: str, *, server: str | None = None) -> AccountInfo:
        """Open its store, in every process. It syncs if it still has its token."""
        return self._seat.switch(check_account(name), _url(server))

    def remove(self, name: str, *, server: str | None = None, force: bool = False) -> None:
        """Erase its store and token here. Without `force`, only if the server has all of it."""
        self._seat.remove(check_account(name), _url(server), force=force)


def _url(server: str | None) -> str | None:
    return server if server in (None, BY_STICK) else check_server_url(server, allow_http=True)
