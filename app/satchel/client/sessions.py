"""`app.sessions`: all sessions at once, and each as a plain list of messages."""

import builtins
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any

from sqlalchemy import Connection

from satchel.base.events import Events
from satchel.base.limits import check_name
from satchel.chat import queries, sessions, transcripts
from satchel.chat.index import MessageIndex
from satchel.chat.records import Change, Message, SessionHeader
from satchel.chat.rescue import RESCUED_FROM
from satchel.search import check_query
from satchel.search.excerpts import MarkedText, snippet, whole_match
from satchel.store import Store
from satchel.tutor.lesson import subject_of


@dataclass(frozen=True, slots=True, kw_only=True)
class SessionInfo(SessionHeader):
    type: str  # "chat", a lesson's mode, or "validation"
    topic: str | None
    validation_target: str | None
    rescued_from: str | None = None  # the deleted session whose unseen messages these are


@dataclass(frozen=True, slots=True, kw_only=True)
class SessionHit:
    session_id: str
    title: MarkedText
    message: Message | None  # None where only the title matches
    snippet: MarkedText | None


class Sessions:
    def __init__(
        self, store: Callable[[], Store], index: Callable[[], MessageIndex], events: Events
    ) -> None:
        self._store = store
        self._index = index
        self._events = events

    def list(self) -> builtins.list[SessionInfo]:
        """The most recently changed first."""
        with self._store().read() as conn:
            return [_info(conn, header) for header in queries.headers(conn)]

    def get(self, id: str) -> SessionInfo:
        with self._store().read() as conn:
            return _info(conn, queries.header(conn, id))

    def load(self, id: str) -> builtins.list[dict[str, Any]]:
        """The active thread, as the dicts that were saved. Empty if there is no such session."""
        with sessions.view(self._store(), check_name("session id", id)) as session:
            return [stored.plain for stored in session.stored_thread(session.leaf_id)]

    def save(self, id: str, thread: Iterable[Mapping[str, Any]]) -> None:
        """Make this the active thread, writing only what is new. The old one stays a branch."""
        check_name("session id", id)
        plains = transcripts.checked(thread)
        with sessions.edit(self._store(), id) as session:
            session.replace_thread(plains)
        self._store().lull()

    def find(self, thread: Iterable[Mapping[str, Any]]) -> str | None:
        """The id of the session that this list of messages continues, for `Chat.answer`."""
        plains = transcripts.checked(thread)
        with self._store().read() as conn:
            return transcripts.find_session(conn, plains)

    def clear(self, id: str) -> bool:
        """Delete a session on every device and the server. Returns whether it existed."""
        return sessions.clear(self._store(), check_name("session id", id))

    def keep(self, id: str) -> None:
        """Let a session that was rescued from another device's delete sync like any other."""
        sessions.keep(self._store(), check_name("session id", id))

    def search(self, query: str, k: int = 10) -> builtins.list[Message]:
        """Messages of any session and branch, best first. The query is plain words."""
        check_query(query, k)
        return self._index().find(query, k)

    def hits(self, query: str, k: int = 10) -> builtins.list[SessionHit]:
        """A search to show while it is typed: a word may be unfinished, and titles count too.

        A session whose title holds every word comes first, with its best message if it has one.
        """
        check_query(query, k)
        messages = self._index().find(query, k, unfinished=True)
        with self._store().read() as conn:
            titles = {header.id: header.title for header in queries.headers(conn)}
        named = {id: found for id, title in titles.items() if (found := whole_match(title, query))}
        leading: dict[str, Message | None] = {}
        others = []
        for each in messages:
            if each.session_id in named and each.session_id not in leading:
                leading[each.session_id] = each
            else:
                others.append((each.session_id, each))
        ranked = [*leading.items(), *((id, None) for id in named if id not in leading), *others]
        return [
            SessionHit(
                session_id=id,
                title=named.get(id) or MarkedText(titles.get(id, id), []),
                message=message,
                snippet=snippet(message.content, query) if message else None,
            )
            for id, message in ranked[:k]
        ]

    def subscribe(self, callback: Callable[[Change], object]) -> Callable[[], None]:
        """Hear of what this process writes or pulls. Returns the function that unsubscribes."""
        return self._events.subscribe(Change, callback)


def _info(conn: Connection, header: SessionHeader) -> SessionInfo:
    session = queries.SessionView(conn, header.id)
    topic, mode, target = subject_of(session)
    kind = "validation" if target else mode or ("explain" if topic else "chat")
    known = {field.name: getattr(header, field.name) for field in fields(header)}
    known["rescued_from"] = session.field(RESCUED_FROM) if header.local_only else None
    return SessionInfo(**known, type=kind, topic=topic, validation_target=target)
