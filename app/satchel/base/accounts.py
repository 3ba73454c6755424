"""`accounts.json`: the accounts that a home has seen, each bound for good to a store of its own."""

import ipaddress
import json
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock
from pydantic import BaseModel

from satchel.base import tokens
from satchel.base.errors import InvalidInput, SignInError, StoreError, StoreTooNew
from satchel.base.files import write_private
from satchel_sync import Identity

FORMAT = 1
MAX_URL_CHARS = 2048
FIRST_FOLDER = "."


class Binding(BaseModel, frozen=True, defer_build=True):
    folder: str  # of its store, relative to the home
    url: str
    account: str
    server_id: str


class SignIns(BaseModel, frozen=True, defer_build=True):
    format: int = FORMAT
    bindings: list[Binding] = []
    folder: str = FIRST_FOLDER  # of the store in use, which stays in use after signing out
    signed_in: bool = False
    token_place: str | None = None  # None where the application supplies tokens

    @property
    def binding(self) -> Binding | None:
        return next((each for each in self.bindings if each.folder == self.folder), None)


class Registry:
    def __init__(self, home: Path) -> None:
        self._home = home
        self._path = home / "accounts.json"

    def version(self) -> tuple[int, int] | None:
        """Differs once any process has signed in or out."""
        try:
            stat = self._path.stat()
        except OSError:
            return None
        return stat.st_ino, stat.st_mtime_ns

    def read(self) -> SignIns:
        try:
            saved = json.loads(self._path.read_bytes())
            if saved["format"] > FORMAT:
                raise StoreTooNew(f"{self._path} is from a newer Satchel. Upgrade to open it.")
            return SignIns.model_validate(saved)
        except (FileNotFoundError, NotADirectoryError):
            return SignIns()
        except (OSError, ValueError, TypeError, KeyError) as error:
            raise StoreError(
                f"Cannot read {self._path} ({error}). Restore it; or delete it and sign in with "
                "the account that first used this home, which then adopts its store again."
            ) from None

    def sign_in(
        self,
        url: str,
        identity: Identity,
        token: str | None,
        *,
        moved: bool,
        prepare: Callable[[str], object],
    ) -> SignIns:
        """The first account adopts what was written before. Any other gets a new store.

        `prepare` gets the store's folder before anything is saved. If it raises, nothing changes.
        """
        with self._changing() as state:
            known = _recognise(state, url, identity, moved)
            fresh = f"accounts/{secrets.token_hex(8)}" if state.bindings else FIRST_FOLDER
            folder = known.folder if known else fresh
            prepare(folder)
            binding = Binding(folder=folder, url=url, **asdict(identity))
            bindings = [*(each for each in state.bindings if each != known), binding]
            place = tokens.keep(self._home, token) if token else None
            now = SignIns(bindings=bindings, folder=folder, signed_in=True, token_place=place)
            self._save(state, now)
        return now

    def sign_out(self) -> None:
        with self._changing() as state:
            self._save(state, SignIns(bindings=state.bindings, folder=state.folder))

    @contextmanager
    def _changing(self) -> Iterator[SignIns]:
        try:
            with FileLock(f"{self._path}.lock"):
                yield self.read()
        except OSError as error:
            raise StoreError(f"Cannot write {self._path}: {error}. Check the disk.") from None

    def _save(self, former: SignIns, state: SignIns) -> None:
        write_private(self._path, json.dumps(state.model_dump(), indent=2))
        if former.token_place and former.token_place != state.token_place:
            tokens.discard(self._home, former.token_place)


def _recognise(state: SignIns, url: str, identity: Identity, moved: bool) -> Binding | None:
    """A wiped server keeps its URL and a moved one its id. Only the user knows when both change."""
    named = [each for each in state.bindings if each.account == identity.account]
    for each in named:
        if each.server_id == identity.server_id or each.url == url:
            return each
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
    if parts.scheme == "http" and not allow_http and not _is_loopback(host):
        raise InvalidInput(
            f"Over plain HTTP, anyone on the way to {host} could read the token. Use https://, "
            "or pass --allow-http (allow_http=True) on a network that you trust."
        )
    return f"{parts.scheme}://{parts.netloc.lower()}{parts.path.rstrip('/')}"


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
