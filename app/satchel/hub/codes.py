"""Join codes: 28 characters, for a secret, the hub's certificate and a check against typing errors.

The certificate's part is keyed with the secret. So whoever has not seen a code cannot even begin
to search for another certificate that fits it.
"""

import hashlib
import hmac
import secrets
import unicodedata
from dataclasses import dataclass, field
from typing import Self

from satchel.base.errors import InvalidInput
from satchel.hub.card import fingerprint

ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"  # Crockford's, five bits a character
SECRET_CHARS, PIN_CHARS, CHECK_CHARS = 10, 16, 2
LENGTH = SECRET_CHARS + PIN_CHARS + CHECK_CHARS
MAX_TYPED_CHARS = 200

_GROUP = 4
_LOOKALIKES = str.maketrans("OIL", "011")
_PRIME = 1021  # finds every wrong character, and every swap of two
_DIGEST_ROUNDS = 10_000  # so that a stolen digest does not give up its 50 bits within the week


@dataclass(frozen=True, slots=True)
class JoinCode:
    text: str = field(repr=False)  # in one spelling, with no dashes

    @classmethod
    def new(cls, certificate: str) -> Self:
        secret = _spell(secrets.randbits(5 * SECRET_CHARS), SECRET_CHARS)
        body = secret + _pin(secret, certificate)
        check = (1 - _value(body + "0" * CHECK_CHARS)) % _PRIME
        return cls(body + _spell(check, CHECK_CHARS))

    @classmethod
    def read(cls, typed: object) -> Self:
        """In any letter case and with any separators. A typing error raises `InvalidInput`."""
        if not isinstance(typed, str) or len(typed) > MAX_TYPED_CHARS:
            raise InvalidInput(f"A join code is text of {LENGTH} letters and digits.")
        text = plain_code(typed)
        if len(text) != LENGTH:
            cause = f"it has {len(text)} letters and digits, and a code has {LENGTH}"
        elif stray := next((char for char in text if char not in ALPHABET), None):
            cause = f"no code has the character {stray!r}"
        elif _value(text) % _PRIME != 1:
            cause = "a character is wrong, or two are swapped"
        else:
            return cls(text)
        raise InvalidInput(f"The join code is mistyped: {cause}. Check it and type it again.")

    def shown(self) -> str:
        return "-".join(self.text[at : at + _GROUP] for at in range(0, LENGTH, _GROUP))

    def pins(self, certificate: str) -> bool:
        secret, pin = self.text[:SECRET_CHARS], self.text[SECRET_CHARS:-CHECK_CHARS]
        return hmac.compare_digest(pin, _pin(secret, certificate))

    def digest(self) -> str:
        """All that is stored of a code."""
        return hashlib.pbkdf2_hmac("sha256", self.text.encode(), b"join", _DIGEST_ROUNDS).hex()


def plain_code(typed: str) -> str:
    """One spelling for all the ways in which people type a code."""
    plain = unicodedata.normalize("NFKC", typed).upper().translate(_LOOKALIKES)
    return "".join(filter(str.isalnum, plain))


def _pin(secret: str, certificate: str) -> str:
    tag = hmac.digest(secret.encode(), fingerprint(certificate).encode(), "sha256")
    return _spell(int.from_bytes(tag), PIN_CHARS)


def _spell(value: int, length: int) -> str:
    return "".join(ALPHABET[value >> 5 * place & 31] for place in reversed(range(length)))


def _value(text: str) -> int:
    return sum(ALPHABET.index(char) << 5 * place for place, char in enumerate(reversed(text)))
