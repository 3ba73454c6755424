"""Keeping a token: in the system's keyring, or else in a file that only its owner can read."""

import contextlib
import re
import secrets
from pathlib import Path

from satchel.base.errors import InvalidInput
from satchel.base.files import write_private

SERVICE = "satchel"
MAX_TOKEN_CHARS = 8192

_FILE = "file"
_KEYRING = "keyring:"


def check_token(token: object) -> str:
    if isinstance(token, str) and re.fullmatch(rf"[!-~]{{1,{MAX_TOKEN_CHARS}}}", token.strip()):
        return token.strip()
    raise InvalidInput(
        f"A token is 1 to {MAX_TOKEN_CHARS:,} visible ASCII characters with no spaces. "
        "Copy it again from `satchel server add-user`."
    )


def keep(home: Path, token: str) -> str:
    """Store a token, and return where it is."""
    import keyring

    entry = secrets.token_hex(8)
    try:
        keyring.set_password(SERVICE, entry, token)
        if keyring.get_password(SERVICE, entry) == token:  # the null keyring accepts and forgets
            return _KEYRING + entry
    except Exception:  # a missing or locked keyring fails in a different way on each system
        pass
    write_private(home / "token", token)
    return _FILE


def fetch(home: Path, place: str) -> str | None:
    try:
        if place == _FILE:
            return (home / "token").read_text("utf-8").strip()
        import keyring

        return keyring.get_password(SERVICE, place.removeprefix(_KEYRING))
    except Exception:
        return None


def discard(home: Path, place: str) -> None:
    if place == _FILE:
        (home / "token").unlink(missing_ok=True)
        return
    import keyring

    with contextlib.suppress(Exception):
        keyring.delete_password(SERVICE, place.removeprefix(_KEYRING))
