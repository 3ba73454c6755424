"""Where the key of a locked store comes from. It is derived once, and held while it is needed."""

from collections.abc import Callable
from pathlib import Path

from satchel.base.databases import sqlcipher
from satchel.base.errors import StoreLocked
from satchel.base.keys import StoreKey, check_passphrase
from satchel.store import seals

# A callable gets the account's name, or None for a store that has none. It may give None.
Passphrase = str | Callable[[str | None], str | None]


class Keyholder:
    def __init__(self, passphrase: Passphrase | None) -> None:
        self._ask = passphrase if callable(passphrase) else None
        given = passphrase is not None and not callable(passphrase)
        self._given = check_passphrase(passphrase) if given else None
        self._held: dict[bytes, StoreKey] = {}
        self._uses_keyring = True

    def key_of(
        self, path: Path, owner: str | None, typed: str | None = None, *, ask: bool = True
    ) -> StoreKey | None:
        """None for a plain store. A passphrase that is `typed` must be right, whatever is held."""
        if (salt := seals.salt_of(path)) is None:
            return None
        if typed is None and salt in self._held:
            return self._held[salt]
        # It serves once, or it would open the store again for the next learner.
        typed, self._given = self._given if typed is None else typed, None
        key = self._remembered(path, salt) if typed is None else None
        if key is None:
            if typed is None and ask and self._ask:
                sqlcipher()  # if it is missing, say so before anyone types
                typed = self._ask(owner)
            if typed is None:
                raise locked(owner)
            key = seals.key_for(path, salt, typed)
        self.hold(key)
        return key

    def hold(self, key: StoreKey | None) -> None:
        if key:
            self._held = {**self._held, key.salt: key}

    def keep_only(self, key: StoreKey | None) -> None:
        self._held = {key.salt: key} if key else {}

    def forget(self) -> None:
        """From here on, only a passphrase opens a store."""
        self._held, self._given, self._uses_keyring = {}, None, False

    def _remembered(self, path: Path, salt: bytes) -> StoreKey | None:
        key = StoreKey.remembered(salt) if self._uses_keyring else None
        return key if key and seals.fits(path, key) else None


def locked(owner: str | None) -> StoreLocked:
    whose = f"The store of {owner!r}" if owner else "This store"
    return StoreLocked(
        f"{whose} is locked. Give its passphrase: on a terminal, as SATCHEL_PASSPHRASE, or as "
        "passphrase=…. To do without, have the keyring remember it: satchel lock --remember"
    )
