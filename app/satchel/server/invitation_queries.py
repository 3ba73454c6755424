"""The SQL of a hub's invitations."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Engine, select
from sqlmodel import Session, col

from satchel.server.database import reading
from satchel.server.tables import InvitationRow, Token


def add_invitation(engine: Engine, invitation: InvitationRow) -> None:
    with Session(engine) as session, session.begin():
        session.add(invitation)


def invitations(engine: Engine, **match: str) -> list[InvitationRow]:
    with reading(engine) as session:
        return list(session.scalars(select(InvitationRow).filter_by(**match)))


@contextmanager
def redeeming(
    engine: Engine, account: str
) -> Iterator[tuple[Session, dict[str, InvitationRow], list[Token]]]:
    """One transaction, in which an account's invitations are locked. Also gives its tokens."""
    query = select(InvitationRow).filter_by(account=account).order_by(col(InvitationRow.digest))
    with Session(engine) as session, session.begin():
        locked = {row.digest: row for row in session.scalars(query.with_for_update())}
        yield session, locked, list(session.scalars(select(Token).filter_by(account=account)))
