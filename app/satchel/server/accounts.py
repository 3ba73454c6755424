"""Accounts: their bearer tokens, of which only digests are stored, their roles and enrolments.

To the sync log, a course is a shared stream and a teacher is an account that may share.
"""

import hashlib
import re
import secrets
import unicodedata
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import cached_property

from sqlalchemy import Engine

from satchel.base.errors import InvalidInput, NotFound
from satchel.server import queries
from satchel.server.jwts import ACCOUNT_PREFIX, MAX_SUBJECT_LENGTH
from satchel.server.tables import Token
from satchel_sync import Refused
from satchel_sync.server import Log
from satchel_sync.server.grants import Grants

TOKEN_PREFIX = "satchel_"
MAX_NAME_LENGTH = 128
LAST_USED_PRECISION = timedelta(hours=1)  # so that a request seldom has to write

# No colon: that keeps these names apart from the "jwt:" ones.
_NAME = re.compile(rf"\w[\w.@+-]{{0,{MAX_NAME_LENGTH - 1}}}")


class Accounts:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    @cached_property
    def _grants(self) -> Grants:
        return Log(self._engine).grants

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
        queries.add_token(self._engine, row)
        return token

    def owner(self, token: str) -> str | None:
        """The account that a token opens, or None if it is unknown or revoked."""
        row = next(iter(queries.tokens(self._engine, digest=_digest(token))), None)
        if row is None or row.revoked_at:
            return None
        now = datetime.now(UTC)
        if not row.last_used_at or now - row.last_used_at > LAST_USED_PRECISION:
            queries.update_token(self._engine, row.id, last_used_at=now)
        return row.account

    def find(self, name: str) -> str:
        """The account of that name. Any JWT account counts, since none is known before it calls."""
        subject = name.removeprefix(ACCOUNT_PREFIX)
        if subject != name and 0 < len(subject) <= MAX_SUBJECT_LENGTH and subject.isprintable():
            return name
        account = unicodedata.normalize("NFC", name)
        if _NAME.fullmatch(account) and self.tokens(account):
            return account
        raise NotFound(
            f"The server has no account {name[:MAX_NAME_LENGTH]!r}. Check the spelling, or have it "
            "made with `satchel server add-user`. A JWT account is jwt:SUBJECT."
        )

    def tokens(self, account: str | None = None) -> list[Token]:
        match = {} if account is None else {"account": unicodedata.normalize("NFC", account)}
        return queries.tokens(self._engine, **match)

    def revoke(self, token_id: str) -> None:
        """Takes effect on every replica with the device's next request."""
        if not (found := queries.tokens(self._engine, id=token_id)):
            raise NotFound("No token has that id. `satchel server tokens` lists the ids.")
        if not found[0].revoked_at:
            queries.update_token(self._engine, token_id, revoked_at=datetime.now(UTC))

    def set_teacher(self, name: str, is_teacher: bool) -> None:
        self._grants.allow_sharing(self.find(name), is_teacher)

    def rosters(self) -> dict[str, list[str]]:
        """Each course's learners."""
        return {course: self._grants.readers(course) for course in self._grants.shared()}

    def change_roster(
        self, course: str, *, enrol: Sequence[str] = (), unenrol: Sequence[str] = ()
    ) -> list[str]:
        """Change all or none, and return the learners that there now are."""
        if course not in self._grants.shared():
            raise NotFound(
                f"There is no course {course!r}. Its teacher has to publish it first. "
                "`satchel server courses` lists the names, which are TEACHER/TOPIC."
            )
        admit, dismiss = ([self.find(n) for n in names] for names in (enrol, unenrol))
        try:
            return self._grants.change_readers(course, admit=admit, dismiss=dismiss)
        except Refused as refusal:
            raise InvalidInput(str(refusal)) from None

    def resolve(self, name: str) -> str:
        """The account that a teacher means, for the sync routes."""
        try:
            return self.find(name)
        except NotFound as error:
            raise Refused(str(error)) from None


def _digest(token: str) -> str:
    """256 random bits cannot be guessed, so a slow password hash would add nothing."""
    return hashlib.sha256(token.encode()).hexdigest()
