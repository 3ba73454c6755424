"""What `app.lock`, `app.unlock` and `app.lock_status` do."""

from dataclasses import dataclass
from pathlib import Path

from satchel.base.databases import sqlcipher
from satchel.base.errors import InvalidInput, WrongPassphrase
from satchel.base.keys import StoreKey, check_passphrase, forget_key
from satchel.client.accounts import Seat

_SERVERS_FILES = ("server.db", "server-cache")


@dataclass(frozen=True, slots=True, kw_only=True)
class LockStatus:
    account: str | None  # whose store is in use; None if it never had one
    locked: bool  # it is encrypted
    open: bool  # False while it waits for its passphrase
    remembered: bool  # by the keyring
    uncovered: list[str]  # a server's files in this home, which hold what was synced to it


def status(seat: Seat, home: Path) -> LockStatus:
    owner, salt, is_open = seat.glance()
    return LockStatus(
        account=owner,
        locked=bool(salt),
        open=is_open,
        remembered=bool(salt and StoreKey.remembered(salt)),
        uncovered=[name for name in _SERVERS_FILES if (home / name).exists()],
    )


def lock(seat: Seat, passphrase: str, current: str | None, remember: bool | None) -> None:
    check_passphrase(passphrase)
    sqlcipher()
    with seat.steady():
        try:
            old = seat.open_store(passphrase if current is None else current)
        except WrongPassphrase:
            if current is not None:
                raise
            raise InvalidInput(
                "The store is already locked, with another passphrase. To change that, run "
                "`satchel lock --change`, or give the current one as current=…."
            ) from None
        new = old if old and current is None else StoreKey.derive(passphrase)
        if remember or (remember is None and old and StoreKey.remembered(old.salt)):
            new.remember()  # first, so that nothing changes where there is no keyring
        elif new is old:
            forget_key(new.salt)
        if new is not old:
            _replace(seat, old, new)


def unlock(seat: Seat, passphrase: str) -> None:
    check_passphrase(passphrase)
    with seat.steady():
        if old := seat.open_store(passphrase):
            _replace(seat, old, None)


def _replace(seat: Seat, old: StoreKey | None, new: StoreKey | None) -> None:
    try:
        seat.rekey(new)
    finally:
        _, salt, _ = seat.glance()
        for key in (old, new):
            if key and key.salt != salt:
                forget_key(key.salt)
