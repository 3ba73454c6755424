"""Keeping a token, in the keyring or in a file that only its owner reads, and knowing it again."""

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

SERVICE = "satchel"
MAX_TOKEN_CHARS = 8192

_FILE = "file"
_KEYRING = "keyring:"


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


def fetch(home: Path, place: str) -> str | None:
    try:
        if place.startswith(_FILE):
            return _file(home, place).read_text("utf-8").strip()
        import keyring

        return keyring.get_password(SERVICE, place.removeprefix(_KEYRING))
    except Exception:
        return None


def discard(home: Path, place: str) -> None:
    if place.startswith(_FILE):
        _file(home, place).unlink(missing_ok=True)
        return
    import keyring

    with contextlib.suppress(Exception):
        keyring.delete_password(SERVICE, place.removeprefix(_KEYRING))


def _file(home: Path, place: str) -> Path:
    return home / f"token{place.removeprefix(_FILE)}"
