"""A hub's invitations: each has a code, which one device can exchange for a token."""

import base64
import hmac
from datetime import UTC, datetime, timedelta
from pathlib import Path

from sqlalchemy import Engine

from satchel.base.errors import InvalidInput, NotFound, NotPermitted
from satchel.hub import wire
from satchel.hub.card import make_hub
from satchel.hub.codes import JoinCode
from satchel.server import invitation_queries as queries
from satchel.server.accounts import (
    TOKEN_PREFIX,
    Accounts,
    check_account_name,
    lookalikes,
    token_row,
)
from satchel.server.database import default_url, open_database
from satchel.server.tables import InvitationRow
from satchel_sync.server import Log

LIFETIME = timedelta(days=7)

_ASK = "Ask the teacher for a new one."


class Invitations:
    def __init__(self, engine: Engine, certificate: str) -> None:
        self._engine = engine
        self._certificate = certificate
        self._accounts = Accounts(engine)
        self._log = Log(engine)

    def invite(self, name: str, *, teacher: bool, by: str | None = None) -> wire.Invited:
        """`by` is the account that asks, if it is not whoever has the hub's own home.

        A code opens its account's chats, so a teacher gets none for another's that is in use.
        """
        name = check_account_name(name)
        for_another = by not in (None, name)
        if by is not None and not self._log.grants.may_share(by):
            raise NotPermitted(f"{by} is not a teacher, and only a teacher can invite.")
        names = self._accounts.names()
        if name not in names and (alike := lookalikes(name, names)):
            raise InvalidInput(
                f"The hub has {alike[0]!r}, which differs from {name!r} only in letter case. "
                "Spell it that way for the same person, or choose another name for someone else."
            )
        if for_another and self._accounts.tokens(name):
            raise NotPermitted(
                f"{name} has already joined. A code for a further device would open their chats, "
                f"so it is made on the hub's own computer: `satchel hub invite {name}`."
            )
        code = JoinCode.new(self._certificate)
        expires_at = datetime.now(UTC).replace(microsecond=0) + LIFETIME
        row = InvitationRow(
            digest=code.digest(), account=name, expires_at=expires_at, first_only=for_another
        )
        self._accounts.reopen(name)
        queries.add_invitation(self._engine, row)
        if teacher:
            self._accounts.set_teacher(name, True)
        return wire.Invited(name=name, code=code.shown(), expires_at=expires_at)

    def redeem(self, request: wire.JoinRequest) -> wire.Admission:
        """Raises `NotFound` for a code that was never made, and `NotPermitted` for a spent one.

        The token follows from the code and the device's claim. So that device can ask again and
        get the same answer, although only the token's digest is stored.
        """
        code = JoinCode.read(request.code)
        digest = code.digest()
        unknown = NotFound(f"The hub does not know this code, or it was withdrawn. {_ASK}")
        if not (found := queries.invitations(self._engine, digest=digest)):
            raise unknown
        account = found[0].account
        secret = hmac.digest(request.claim.encode(), code.text.encode(), "sha256")
        token = TOKEN_PREFIX + base64.urlsafe_b64encode(secret).decode().rstrip("=")
        new = token_row(token, account, request.device)
        with queries.redeeming(self._engine, account) as (session, invitations, tokens):
            if not (invitation := invitations.get(digest)):
                raise unknown
            if invitation.token_digest:
                if not any(each.digest == new.digest and not each.revoked_at for each in tokens):
                    raise NotPermitted(f"This code has already been used. {_ASK}")
            elif invitation.expires_at <= datetime.now(UTC):
                raise NotPermitted(f"This code expired on {invitation.expires_at:%Y-%m-%d}. {_ASK}")
            elif invitation.first_only and tokens:
                raise NotPermitted(f"{account} has already joined with another code. {_ASK}")
            else:
                invitation.token_digest = new.digest
                session.add(new)
        return wire.Admission(account=account, server_id=self._log.server_id(account), token=token)


def invite_at_home(home: Path, name: str, *, teacher: bool) -> wire.Invited:
    """Whether the hub runs or not. The first invitation makes the home a hub's."""
    check_account_name(name)
    certificate = make_hub(home).certificate
    with open_database(default_url(home)) as engine:
        return Invitations(engine, certificate).invite(name, teacher=teacher)
