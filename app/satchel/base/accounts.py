"""`accounts.json`: the accounts that a home has seen, each bound for good to a store of its own."""

import ipaddress
import json
import secrets
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock
from pydantic import BaseModel, field_validator

from satchel.base import tokens
from satchel.base.errors import InvalidInput, NotFound, SignInError, StoreError, StoreTooNew
from satchel.base.files import once_free, write_private
from satchel.base.keys import StoreKey
from satchel.base.limits import check_text
from satchel_sync import Identity, trusting

FORMAT = 1
LOCKED_FORMAT = 2  # while a store is locked, which version 0.1 would take for a damaged one
LOCK_NOTE = "satchel.db-locked"  # lies beside a store that is locked, or may be
MAX_URL_CHARS = 2048
MAX_ACCOUNT_CHARS = 512  # a JWT's subject makes a longer name than any other
MAX_DIGESTS = 16  # of one account
FIRST_FOLDER = "."
FURTHER_FOLDERS = "accounts"
BY_STICK = "memory stick"  # in place of the URL of a server that only packs reach


class Binding(BaseModel, frozen=True, defer_build=True):
    folder: str  # of its store, relative to the home
    url: str
    account: str
    server_id: str
    token_place: str | None = None  # None once signed out, or where the application supplies tokens
    digests: list[str] | None = None  # of tokens that the server accepted; version 0.1 kept none
    certificate: str | None = None  # of a hub, as PEM: the only one that is trusted

    @field_validator("certificate")
    @classmethod
    def _check_certificate(cls, certificate: str | None) -> str | None:
        if certificate:
            trusting(certificate)  # so that a damaged one is reported with its file
        return certificate

    @property
    def identity(self) -> Identity:
        return Identity(self.account, self.server_id)

    def beside(self, successor: Identity, url: str) -> "Binding":
        """A removed account's store gives up its name, so that both stores stay in reach."""
        same_server = self.url == url or self.identity.database == successor.database
        if not (same_server and successor.succeeds(self.identity)):
            return self
        return self.model_copy(update={"account": f"{self.account} (removed)", "token_place": None})

    def has_seen(self, token: str) -> bool:
        if not self.digests and (claims := tokens.claims(token)):
            return claims.account == self.account  # its issuer is not on record
        return any(tokens.matches(token, each) for each in self.digests or ())


class SignIns(BaseModel, frozen=True, defer_build=True):
    format: int = FORMAT
    bindings: list[Binding] = []  # in order of their last sign-in
    folder: str = FIRST_FOLDER  # of the store in use, which stays in use after signing out
    signed_in: bool = False
    token_place: str | None = None  # of the account in use; version 0.1 has it here alone

    @property
    def binding(self) -> Binding | None:
        """None only while there are no accounts, so no store is ever out of reach."""
        return next((each for each in self.bindings if each.folder == self.folder), None)

    def others(self, binding: Binding | None) -> list[Binding]:
        return [each for each in self.bindings if each != binding]

    def named(self, name: str, url: str | None) -> Binding:
        found = [each for each in self.bindings if each.account == name and url in (None, each.url)]
        if not found:
            raise NotFound(
                f"This device has no account {name!r}{f' of {url}' if url else ''}. "
                "`satchel accounts list` shows those that it has, and `satchel login` adds one."
            )
        if len(urls := sorted({each.url for each in found})) > 1:
            raise InvalidInput(
                f"There is an account {name!r} at {' and at '.join(urls)}. "
                "Say which with --server URL (server=URL)."
            )
        return found[-1]


@dataclass(frozen=True, slots=True)
class Credential:
    token: str = field(repr=False)
    to_keep: bool
    accepted: bool  # by the server, just now
    certificate: str | None = None  # of the hub that it is for


class Registry:
    def __init__(self, home: Path) -> None:
        self._home = home
        self._path = home / "accounts.json"
        self._lock = FileLock(f"{self._path}.lock")

    def version(self) -> tuple[int, int] | None:
        """Differs once any process has signed in or out."""
        try:
            stat = self._path.stat()
        except OSError:
            return None
        return stat.st_ino, stat.st_mtime_ns

    def read(self) -> SignIns:
        try:
            saved = json.loads(once_free(self._path.read_bytes))
            if saved["format"] > LOCKED_FORMAT:
                raise StoreTooNew(f"{self._path} is from a newer Satchel. Upgrade to open it.")
            return SignIns.model_validate(saved)
        except (FileNotFoundError, NotADirectoryError):
            return SignIns()
        except (OSError, ValueError, TypeError, KeyError) as error:
            raise StoreError(
                f"Cannot read {self._path} ({error}). Restore it; or delete it and sign in with "
                "the account that first used this home, which then adopts its store again."
            ) from None

    def whose(self, url: str, token: str, account: str | None) -> Identity:
        """Who signs in while the server cannot say. Never a guess: in doubt, this raises."""
        there = [each for each in self._completed(self.read()).bindings if each.url == url]
        if seen := [each for each in there if each.has_seen(token)]:
            check_owner(seen[-1].account, account)
            return seen[-1].identity
        if claims := tokens.claims(token):
            check_owner(claims.account, account)
        if named := [each for each in there if each.account == account]:
            return named[-1].identity
        if there and account is None:
            raise SignInError(
                "This device does not know whose token this is. Name one of its accounts with "
                "--account NAME (account=NAME), or sign in once the server is in reach."
            )
        raise SignInError("An account's first sign-in on this device needs the server.")

    def sign_in(
        self,
        url: str,
        identity: Identity,
        credential: Credential,
        *,
        moved: bool,
        prepare: Callable[[str], StoreKey | None],
    ) -> SignIns:
        """The first account adopts what was written before. Any other gets a new store.

        `prepare` gets the store's folder before anything is saved, and gives the store's key.
        If it raises, nothing changes.
        """
        with self._changing() as state:
            known = _recognise(state, url, identity, credential.certificate, moved)
            fresh = _new_folder() if state.bindings else state.folder
            folder = known.folder if known else fresh
            key = prepare(folder)
            others = [each.beside(identity, url) for each in state.others(known)]
            token = credential.token
            digests = (known and known.digests) or []
            if credential.accepted:  # or one mistaken `account` would be believed for good
                digests = [each for each in digests if not tokens.matches(token, each)]
                digests = [*digests, tokens.digest(token)][-MAX_DIGESTS:]
            place = self._keep(token, folder, key, others) if credential.to_keep else None
            binding = Binding(
                folder=folder,
                url=url,
                **asdict(identity),
                token_place=place,
                digests=digests,
                certificate=credential.certificate,
            )
            return self._save(state, _using(binding, [*others, binding], signed_in=True))

    def readdress(self, certificate: str, url: str) -> None:
        """A hub has moved, for all of its accounts."""
        with self._changing() as state:
            bindings = [
                each.model_copy(update={"url": url}) if each.certificate == certificate else each
                for each in state.bindings
            ]
            if bindings != state.bindings:
                self._save(state, state.model_copy(update={"bindings": bindings}))

    def sign_out(self) -> SignIns:
        with self._changing() as state:
            bindings = [
                each.model_copy(update={"token_place": None}) if each == state.binding else each
                for each in state.bindings
            ]
            return self._save(state, SignIns(bindings=bindings, folder=state.folder))

    def switch(
        self,
        name: str,
        url: str | None,
        supplied: Collection[str],
        prepare: Callable[[str], object],
    ) -> SignIns:
        """`supplied` are the folders for whose accounts the application has given a token."""
        with self._changing() as state:
            binding = state.named(name, url)
            if binding == state.binding:
                return state
            prepare(binding.folder)
            signed_in = bool(binding.token_place) or binding.folder in supplied
            return self._save(state, _using(binding, state.bindings, signed_in=signed_in))

    def remove(self, name: str, url: str | None, erase: Callable[[Binding], object]) -> None:
        """`erase` comes first, so that a crash leaves no store for another account to adopt."""
        with self._changing() as state:
            binding = state.named(name, url)
            others = state.others(binding)
            if binding == state.binding and others:
                raise InvalidInput(
                    f"The store of {name!r} is in use, and removing it would open someone else's. "
                    "Change to another account first: satchel accounts switch NAME"
                )
            erase(binding)
            rest = state.model_copy(update={"bindings": others})
            self._save(state, rest if others else SignIns(folder=_new_folder()))

    def move_token(self, folder: str, old: StoreKey | None, new: StoreKey | None) -> None:
        """Keep a store's token as its new key requires. After a crash, it may be done again."""
        with self._changing() as state:
            binding = next((each for each in state.bindings if each.folder == folder), None)
            if not (binding and (former := binding.token_place)):
                return
            places = (former, tokens.sealed_place(folder))
            found = (tokens.fetch(self._home, place, old) for place in places)
            if not (token := next(filter(None, found), None)):
                return
            place = self._keep(token, folder, new, state.others(binding))
            if new and place != former:  # before the record of where it lies is gone
                tokens.discard(self._home, former)
            moved = binding.model_copy(update={"token_place": place})
            bindings = [moved if each == binding else each for each in state.bindings]
            in_use = place if folder == state.folder else state.token_place
            self._save(
                state, state.model_copy(update={"bindings": bindings, "token_place": in_use})
            )

    def sweep_tokens(self, folder: str, key: StoreKey | None) -> None:
        with self._changing() as state:
            tokens.sweep(self._home, [each.token_place for each in state.bindings], folder, key)

    def guard(self) -> None:
        """Keep older versions out of the home for as long as it has a `LOCK_NOTE`."""
        with self._changing() as state:
            self._save(state, state)

    @contextmanager
    def held(self) -> Iterator[None]:
        """No other thread or process signs in or out meanwhile."""
        try:
            with self._lock:
                yield
        except OSError as error:
            raise StoreError(f"Cannot write {self._path}: {error}. Check the disk.") from None

    @contextmanager
    def _changing(self) -> Iterator[SignIns]:
        with self.held():
            yield self._completed(self.read())

    def _keep(self, token: str, folder: str, key: StoreKey | None, others: list[Binding]) -> str:
        if key:
            return tokens.seal(self._home, token, folder, key)
        return tokens.keep(self._home, token, [each.token_place for each in others])

    def _completed(self, state: SignIns) -> SignIns:
        """Version 0.1 kept one token, which its server had accepted, and no digest of it."""
        old = state.binding
        if old is None or old.digests is not None or not state.token_place:
            return state
        token = tokens.fetch(self._home, state.token_place)
        digests = [tokens.digest(token)] if token else []
        new = old.model_copy(update={"token_place": state.token_place, "digests": digests})
        return _using(new, [*state.others(old), new], signed_in=state.signed_in)

    def _save(self, former: SignIns, state: SignIns) -> SignIns:
        folders = (state.folder, *(each.folder for each in state.bindings))
        any_locked = any((self._home / each / LOCK_NOTE).exists() for each in folders)
        saved = state.model_dump() | {"format": LOCKED_FORMAT if any_locked else FORMAT}
        write_private(self._path, json.dumps(saved, indent=2))
        kept = {each.token_place for each in state.bindings}
        for each in former.bindings:
            if each.token_place and each.token_place not in kept:
                tokens.discard(self._home, each.token_place)
        return state


def check_account(name: object) -> str:
    return check_text("account", name, MAX_ACCOUNT_CHARS)


def check_owner(owner: str, account: str | None) -> None:
    if account not in (None, owner):
        raise SignInError(
            f"The token belongs to {owner!r}, not to {account!r}. "
            "Give that account's own token, or leave the account out."
        )


def _using(binding: Binding, bindings: list[Binding], *, signed_in: bool) -> SignIns:
    place = binding.token_place
    return SignIns(bindings=bindings, folder=binding.folder, signed_in=signed_in, token_place=place)


def _new_folder() -> str:
    return f"{FURTHER_FOLDERS}/{secrets.token_hex(8)}"


def _recognise(
    state: SignIns, url: str, identity: Identity, certificate: str | None, moved: bool
) -> Binding | None:
    """A wiped server keeps its URL and a moved one its id. Only the user knows when both change."""
    named = [each for each in state.bindings if each.account == identity.account]
    kin = [each for each in named if not identity.succeeds(each.identity)]
    same_database = [each for each in kin if each.server_id == identity.server_id]
    same_hub = [each for each in kin if certificate and each.certificate == certificate]
    if same := same_database or same_hub or [each for each in kin if each.url == url]:
        return same[-1]
    if moved and state.binding not in named:
        raise SignInError(
            f"The store in use does not belong to {identity.account!r}, so it cannot move to this "
            "server. Sign in under the same account name, or without --moved for a new store."
        )
    return state.binding if moved else None


def check_server_url(url: object, *, allow_http: bool) -> str:
    """The URL in one spelling, so that it can be compared."""
    problem = InvalidInput(
        "The server's URL must look like https://chat.example.org or http://127.0.0.1:8700, "
        f"with no password or query, in at most {MAX_URL_CHARS:,} characters."
    )
    if not isinstance(url, str) or len(url) > MAX_URL_CHARS or not url.strip().isprintable():
        raise problem
    try:
        parts = urlsplit(url.strip())
        host, _ = parts.hostname, parts.port
    except ValueError:
        raise problem from None
    if parts.scheme not in ("http", "https") or not host or "@" in parts.netloc:
        raise problem
    if parts.query or parts.fragment or " " in url.strip():
        raise problem
    if parts.scheme == "http" and not allow_http and not is_loopback(host):
        raise InvalidInput(
            f"Over plain HTTP, anyone on the way to {host} could read the token. Use https://, "
            "or pass --allow-http (allow_http=True) on a network that you trust."
        )
    return f"{parts.scheme}://{parts.netloc.lower()}{parts.path.rstrip('/')}"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
