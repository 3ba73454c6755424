"""Accounts and their bearer tokens, of which only digests are stored."""

import hashlib
import re
import secrets
import unicodedata
from datetime import UTC, datetime, timedelta

from sqlalchemy import Engine
from sqlmodel import Session, col, select, update

from satchel.base.errors import InvalidInput, NotFound
from satchel.server.database import reading
from satchel.server.jwts import ACCOUNT_PREFIX, MAX_SUBJECT_LENGTH
from satchel.server.tables import Token

TOKEN_PREFIX = "satchel_"
MAX_NAME_LENGTH = 128
LAST_USED_PRECISION = timedelta(hours=1)  # so that a request seldom has to write

# No colon: that keeps these names apart from the "jwt:" ones.
_NAME = re.compile(rf"\w[\w.@+-]{{0,{MAX_NAME_LENGTH - 1}}}")


class Accounts:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def issue(self, account: str, device: str = "") -> str:
        """A new token, shown this once. The first one for a name creates the account."""
        account = unicodedata.normalize("NFC", account)
        if not _NAME.fullmatch(account):
            raise InvalidInput(
                f"An account's name is 1 to {MAX_NAME_LENGTH} letters, digits or _ . @ + - "
                "and starts with a letter or digit."
            )
        if len(device) > MAX_NAME_LENGTH or not device.isprintable():
            raise InvalidInput(
                f"A device's name is at most {MAX_NAME_LENGTH} printable characters."
            )
        token = TOKEN_PREFIX + secrets.token_urlsafe(32)
        row = Token(
            id=secrets.token_hex(6),
            digest=_digest(token),
            account=account,
            device=device,
            created_at=datetime.now(UTC),
        )
        with Session(self._engine) as session, session.begin():
            session.add(row)
        return token

    def owner(self, token: str) -> str | None:
        """The account that a token opens, or None if it is unknown or revoked."""
        with reading(self._engine) as session:
            row = session.exec(select(Token).where(Token.digest == _digest(token))).first()
        if row is None or row.revoked_at:
            return None
        now = datetime.now(UTC)
        if not row.last_used_at or now - row.last_used_at > LAST_USED_PRECISION:
            with self._engine.begin() as connection:
                connection.execute(
                    update(Token).where(col(Token.id) == row.id).values(last_used_at=now)
                )
        return row.account

    def find(self, name: str) -> str:
        """The account of that name. Any JWT account counts, since none is known before it calls."""
        subject = name.removeprefix(ACCOUNT_PREFIX)
        if subject != name and 0 < len(subject) <= MAX_SUBJECT_LENGTH and subject.isprintable():
            return name
        account = unicodedata.normalize("NFC", name)
        if _NAME.fullmatch(account):
            with reading(self._engine) as session:
                if session.exec(select(Token.id).where(Token.account == account)).first():
                    return account
        raise NotFound(
            f"The server has no account {name[:MAX_NAME_LENGTH]!r}. Check the spelling, or have it "
            "made with `satchel server add-user`. A JWT account is jwt:SUBJECT."
        )

    def tokens(self, account: str | None = None) -> list[Token]:
        query = select(Token).order_by(col(Token.account), col(Token.created_at))
        if account is not None:
            query = query.where(Token.account == unicodedata.normalize("NFC", account))
        with reading(self._engine) as session:
            return list(session.exec(query))

    def revoke(self, token_id: str) -> None:
        """Takes effect on every replica with the device's next request."""
        with Session(self._engine) as session, session.begin():
            if (row := session.get(Token, token_id)) is None:
                raise NotFound("No token has that id. `satchel server tokens` lists the ids.")
            row.revoked_at = row.revoked_at or datetime.now(UTC)


def _digest(token: str) -> str:
    """256 random bits cannot be guessed, so a slow password hash would add nothing."""
    return hashlib.sha256(token.encode()).hexdigest()
