"""The key of a locked store: deriving it, sealing other files with it, and the keyring's copy.

A locked store is an ordinary SQLCipher 4 file, which starts with its salt. Nothing else is needed
to open it but the passphrase, so a backup is one file and a lock is one rename.
"""

import hashlib
import hmac
import secrets
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

from satchel.base.errors import InvalidInput, StoreError
from satchel.base.limits import CONTROL, check_text

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

MAX_PASSPHRASE_CHARS = 1024
SALT_BYTES = 16
MARK = b"SLk1"  # starts the salt, and tells a locked store from a damaged one

_ROUNDS = 256_000  # SQLCipher's own
_NONCE_BYTES = 12
_SERVICE = "satchel"


def check_passphrase(passphrase: object) -> str:
    """In one spelling, since keyboards differ in how they compose a letter."""
    text = check_text("passphrase", passphrase, MAX_PASSPHRASE_CHARS)
    if not text.strip():
        raise InvalidInput("The passphrase is empty. Give a few words that others cannot guess.")
    if CONTROL.search(text):
        raise InvalidInput(
            "The passphrase has a line break or another character that cannot be typed. "
            "Give one line of text."
        )
    return unicodedata.normalize("NFKC", text)


@dataclass(frozen=True, slots=True)
class StoreKey:
    salt: bytes
    secret: bytes = field(repr=False)

    @classmethod
    def derive(cls, passphrase: str, salt: bytes | None = None) -> Self:
        """Slow on purpose. Without a salt, the key is a new one."""
        salt = salt or MARK + secrets.token_bytes(SALT_BYTES - len(MARK))
        text = check_passphrase(passphrase).encode()
        return cls(salt, hashlib.pbkdf2_hmac("sha512", text, salt, _ROUNDS, 32))

    @classmethod
    def remembered(cls, salt: bytes) -> Self | None:
        import keyring

        try:
            return cls(salt, bytes.fromhex(keyring.get_password(_SERVICE, _entry(salt)) or "-"))
        except Exception:  # a missing or locked keyring fails in a different way on each system
            return None

    def remember(self) -> None:
        """The keyring gets the key and not the passphrase, which may be in use elsewhere."""
        import keyring

        with suppress(Exception):
            keyring.set_password(_SERVICE, _entry(self.salt), self.secret.hex())
        if self.remembered(self.salt) != self:
            raise StoreError(
                "This system has no keyring that can remember a passphrase, or it is locked. "
                "Unlock the keyring, or do without remembering."
            )

    @property
    def literal(self) -> str:
        """As SQLCipher takes a key that it need not derive."""
        return f"x'{self.secret.hex()}{self.salt.hex()}'"

    def subkey(self, purpose: str) -> bytes:
        return hmac.digest(self.secret, f"satchel {purpose}".encode(), "sha256")

    def seal(self, purpose: str, data: bytes) -> bytes:
        nonce = secrets.token_bytes(_NONCE_BYTES)
        return nonce + self._cipher(purpose).encrypt(nonce, data, None)

    def unseal(self, purpose: str, data: bytes) -> bytes:
        """Raises `ValueError` if it was altered, or sealed with another key."""
        from cryptography.exceptions import InvalidTag

        try:
            return self._cipher(purpose).decrypt(data[:_NONCE_BYTES], data[_NONCE_BYTES:], None)
        except InvalidTag:
            raise ValueError("it is damaged") from None

    def _cipher(self, purpose: str) -> "AESGCM":
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        return AESGCM(self.subkey(purpose))


def forget_key(salt: bytes) -> None:
    import keyring

    with suppress(Exception):
        keyring.delete_password(_SERVICE, _entry(salt))


def _entry(salt: bytes) -> str:
    return f"key-{salt.hex()}"
