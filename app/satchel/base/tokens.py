"""Keeping a token, in the keyring or in a file that only its owner reads, and knowing it again.

A locked account's lies beside its store, sealed with the same key.
"""

import contextlib
import hmac
import json
import re
import secrets
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from satchel.base.errors import InvalidInput
from satchel.base.files import write_private
from satchel.base.keys import StoreKey

SERVICE = "satchel"
MAX_TOKEN_CHARS = 8192
SEALED_FILES = "token-*.sealed"

_FILE = "file"
_PLAIN_NAME = re.compile("token(-[0-9a-f]{16})?")
_KEYRING = "keyring:"
_SEALED = "sealed:"  # followed by the folder of the store


class Claims(NamedTuple):
    """What a JWT says of itself. Only a server can tell whether that is true."""

    issuer: object
    account: str


def check_token(token: object) -> str:
    if isinstance(token, str) and re.fullmatch(rf"[!-~]{{1,{MAX_TOKEN_CHARS}}}", token.strip()):
        return token.strip()
    raise InvalidInput(
        f"A token is 1 to {MAX_TOKEN_CHARS:,} visible ASCII characters with no spaces. "
        "Copy it again from `satchel server add-user`."
    )


def claims(token: str) -> Claims | None:
    """None unless it is a JWT with a subject."""
    if token.count(".") != 2:
        return None
    import jwt

    try:
        said = jwt.decode(token, options={"verify_signature": False})
    except jwt.PyJWTError:
        return None
    subject = said.get("sub")
    return Claims(said.get("iss"), f"jwt:{subject}") if isinstance(subject, str) else None


def digest(token: str, salt: str | None = None) -> str:
    """JWTs are renewed all the time, so those of one issuer and subject share a digest."""
    salt = secrets.token_hex(16) if salt is None else salt
    lasting = json.dumps(claims(token) or token)
    return f"{salt}:{hmac.digest(salt.encode(), lasting.encode(), 'sha256').hex()}"


def matches(token: str, known: str) -> bool:
    return digest(token, known.partition(":")[0]) == known


def keep(home: Path, token: str, taken: Collection[str | None]) -> str:
    """Store a token in none of the places that are `taken`, and return where it is."""
    import keyring

    entry = secrets.token_hex(8)
    try:
        keyring.set_password(SERVICE, entry, token)
        if keyring.get_password(SERVICE, entry) == token:  # the null keyring accepts and forgets
            return _KEYRING + entry
    except Exception:  # a missing or locked keyring fails in a different way on each system
        pass
    place = f"{_FILE}-{entry}" if _FILE in taken else _FILE
    write_private(_file(home, place), token)
    return place


def seal(home: Path, token: str, folder: str, key: StoreKey) -> str:
    """Each key has a file of its own, so that both are there while the passphrase changes."""
    place = sealed_place(folder)
    write_private(_sealed_file(home, place, key), key.seal("token", token.encode()).hex())
    return place


def sealed_place(folder: str) -> str:
    return _SEALED + folder


def fetch(home: Path, place: str, key: StoreKey | None = None) -> str | None:
    try:
        if place.startswith(_SEALED):
            return _unseal(home, place, key) if key else None
        if place.startswith(_FILE):
            return _file(home, place).read_text("utf-8").strip()
        import keyring

        return keyring.get_password(SERVICE, place.removeprefix(_KEYRING))
    except Exception:
        return None


def sweep(home: Path, kept: Collection[str | None], folder: str, key: StoreKey | None) -> None:
    """Delete the files that belong to no account, and those of this store's former keys."""
    wanted = {_file(home, place) for place in kept if place and place.startswith(_FILE)}
    if key and sealed_place(folder) in kept:
        wanted.add(_sealed_file(home, sealed_place(folder), key))
    plain = (each for each in home.glob("token*") if _PLAIN_NAME.fullmatch(each.name))
    for file in {*plain, *(home / folder).glob(SEALED_FILES)} - wanted:
        file.unlink(missing_ok=True)


def discard(home: Path, place: str) -> None:
    if place.startswith(_SEALED):
        for file in (home / place.removeprefix(_SEALED)).glob(SEALED_FILES):
            file.unlink(missing_ok=True)
        return
    if place.startswith(_FILE):
        _file(home, place).unlink(missing_ok=True)
        return
    import keyring

    with contextlib.suppress(Exception):
        keyring.delete_password(SERVICE, place.removeprefix(_KEYRING))


def _unseal(home: Path, place: str, key: StoreKey) -> str:
    sealed = _sealed_file(home, place, key).read_text("utf-8")
    return key.unseal("token", bytes.fromhex(sealed)).decode()


def _sealed_file(home: Path, place: str, key: StoreKey) -> Path:
    return home / place.removeprefix(_SEALED) / SEALED_FILES.replace("*", key.salt.hex())


def _file(home: Path, place: str) -> Path:
    return home / f"token{place.removeprefix(_FILE)}"
