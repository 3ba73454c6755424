"""Accounts: their bearer tokens, of which only digests are stored, their roles and enrolments.

To the sync log, a course is a shared stream and a teacher is an account that may share.
"""

import hashlib
import re
import secrets
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Literal

from sqlalchemy import Engine

from satchel.base.errors import InvalidInput, NotFound, StoreError
from satchel.server import queries
from satchel.server.invitation_queries import invitations
from satchel.server.jwts import ACCOUNT_PREFIX, MAX_SUBJECT_LENGTH
from satchel.server.tables import Token
from satchel_sync import Refused, split_stream
from satchel_sync.server import Log
from satchel_sync.server.grants import Grants

TOKEN_PREFIX = "satchel_"
MAX_NAME_LENGTH = 128
LAST_USED_PRECISION = timedelta(hours=1)  # so that a request seldom has to write

# No colon: that keeps these names apart from the "jwt:" ones.
_NAME = re.compile(rf"\w[\w.@+-]{{0,{MAX_NAME_LENGTH - 1}}}")


@dataclass(frozen=True, slots=True, kw_only=True)
class AccountSummary:
    account: str
    role: Literal["teacher", "learner"]
    tokens: int  # that are not revoked
    courses: list[str]  # those that it teaches, and those in which it is enrolled
    last_used_at: datetime | None  # of a token, or of the proxy


class Accounts:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    @cached_property
    def _log(self) -> Log:
        return Log(self._engine)

    @property
    def _grants(self) -> Grants:
        return self._log.grants

    def issue(self, account: str, device: str = "") -> str:
        """A new token, shown this once. The first one for a name creates the account."""
        token = TOKEN_PREFIX + secrets.token_urlsafe(32)
        row = token_row(token, check_account_name(account), device)
        self.reopen(row.account)
        queries.add_token(self._engine, row)
        return token

    def owner(self, token: str) -> str | None:
        """The account that a token opens, or None if it is unknown or revoked."""
        row = next(iter(queries.tokens(self._engine, digest=_digest(token))), None)
        if row is None or row.revoked_at:
            return None
        self.note_use(row)
        return row.account

    def note_use(self, row: Token) -> None:
        now = datetime.now(UTC)
        if not row.last_used_at or now - row.last_used_at > LAST_USED_PRECISION:
            queries.update_token(self._engine, row.id, last_used_at=now)

    def find(self, name: str) -> str:
        """The account of that name. Any JWT account counts, since none is known before it calls."""
        subject = name.removeprefix(ACCOUNT_PREFIX)
        if subject != name and 0 < len(subject) <= MAX_SUBJECT_LENGTH and subject.isprintable():
            return name
        account = unicodedata.normalize("NFC", name)
        if _NAME.fullmatch(account) and (
            self.tokens(account) or invitations(self._engine, account=account)
        ):
            return account
        fix = "Check the spelling, or have it made with `satchel server add-user`."
        raise _unknown(name, queries.token_holders(self._engine), fix)

    def names(self) -> set[str]:
        """Every account that has a token, or of which anything is stored."""
        called = queries.last_calls(self._engine)
        return {*queries.token_holders(self._engine), *called, *self._log.removals.accounts()}

    def summaries(self) -> list[AccountSummary]:
        last_used = queries.last_calls(self._engine)
        live, courses = defaultdict[str, int](int), defaultdict[str, list[str]](list)
        for token in self.tokens():
            live[token.account] += not token.revoked_at
            if used := token.last_used_at:
                last_used[token.account] = max(used, last_used.get(token.account, used))
        for course, learners in self.rosters().items():
            for account in (*(split_stream(course) or ())[:1], *learners):
                courses[account].append(course)
        return [
            AccountSummary(
                account=name,
                role="teacher" if self._grants.may_share(name) else "learner",
                tokens=live[name],
                courses=courses[name],
                last_used_at=last_used.get(name),
            )
            for name in sorted(self.names(), key=lambda name: (name.casefold(), name))
        ]

    def summary(self, name: str) -> AccountSummary:
        found = {each.account: each for each in self.summaries()}
        if each := found.get(name) or found.get(unicodedata.normalize("NFC", name)):
            return each
        raise _unknown(name, found, "`satchel server users` lists the names.")

    def remove(self, account: str) -> list[str]:
        """Erase it in one transaction, and return the keys of its streams. Then call `scrub`."""
        with self._log.removals.erasing(account) as (connection, keys):
            queries.erase_account(connection, account)
        return keys

    def scrub(self) -> None:
        if not self._log.removals.scrub():
            raise StoreError(
                "The account is removed, but a program that is reading the database keeps its "
                "text in the WAL. Close that program, and run this command again."
            )

    def is_removed(self, account: str) -> bool:
        return self._log.removals.is_vacant(account)

    def reopen(self, account: str) -> None:
        """Let a removed name be used again, for a new and empty account."""
        if self.is_removed(account):
            with self._log.removals.reopening(account) as connection:
                if connection:
                    queries.erase_usage(connection, account)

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


def check_account_name(name: str) -> str:
    account = unicodedata.normalize("NFC", name)
    if not _NAME.fullmatch(account):
        raise InvalidInput(
            f"An account's name is 1 to {MAX_NAME_LENGTH} letters, digits or _ . @ + - "
            "and starts with a letter or digit."
        )
    return account


def token_row(token: str, account: str, device: str) -> Token:
    if len(device) > MAX_NAME_LENGTH or not device.isprintable():
        raise InvalidInput(f"A device's name is at most {MAX_NAME_LENGTH} printable characters.")
    return Token(
        id=secrets.token_hex(6),
        digest=_digest(token),
        account=account,
        device=device,
        created_at=datetime.now(UTC),
    )


def lookalikes(name: str, names: Iterable[str]) -> list[str]:
    """The other names that differ from this one only in letter case, or in spaces around it."""
    name = unicodedata.normalize("NFC", name)
    return sorted(n for n in names if n != name and n.casefold() == name.strip().casefold())


def _unknown(name: str, names: Iterable[str], fix: str) -> NotFound:
    alike = lookalikes(name, names)
    hint = f"Did you mean {alike[0]!r}?" if alike else f"{fix} A JWT account is jwt:SUBJECT."
    return NotFound(f"The server has no account {name[:MAX_NAME_LENGTH]!r}. {hint}")


def _digest(token: str) -> str:
    """256 random bits cannot be guessed, so a slow password hash would add nothing."""
    return hashlib.sha256(token.encode()).hexdigest()
