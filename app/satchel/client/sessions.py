"""`app.sessions`: all sessions at once, and each as a plain list of messages."""

import builtins
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from satchel.chat import resuming
from satchel.client.account import Device
from satchel.search import check_query
from satchel.store import messages, search, sessions
from satchel.base.limits import check_name
from satchel.store.records import Change, Message, SessionInfo
from satchel.base.events import Subscribers


class Sessions:
    def __init__(self, device: Callable[[], Device], changes: Subscribers[Change]) -> None:
        self._device = device
        self._changes = changes

    def list(self) -> builtins.list[SessionInfo]:
        """The most recently changed first."""
        with self._device().store.db.read() as conn:
            return sessions.listing(conn)

    def get(self, id: str) -> SessionInfo:
        with self._device().store.db.read() as conn:
            return sessions.get(conn, id)

    def load(self, id: str) -> builtins.list[dict[str, Any]]:
        """The active thread, as the dicts that were saved. Empty if there is no such session."""
        check_name("session id", id)
        with self._device().store.db.read() as conn:
            thread = messages.stored_thread(conn, sessions.leaf_id(conn, id))
        return [stored.plain for stored in thread]

    def save(self, id: str, thread: Iterable[Mapping[str, Any]]) -> None:
        """Make this the active thread, writing only what is new. The old one stays a branch."""
        check_name("session id", id)
        plains = resuming.checked(thread)
        with self._device().store.edit(id) as writer:
            writer.replace_thread(plains)

    def find(self, thread: Iterable[Mapping[str, Any]]) -> str | None:
        """The id of the session that this list of messages continues, for `Chat.answer`."""
        plains = resuming.checked(thread)
        with self._device().store.db.read() as conn:
            return resuming.find_session(conn, plains)

    def clear(self, id: str) -> bool:
        """Delete a session on every device and the server. Returns whether it existed."""
        return self._device().store.clear(check_name("session id", id))

    def search(self, query: str, k: int = 10) -> builtins.list[Message]:
        """Messages of any session and branch, best first. The query is plain words."""
        check_query(query, k)
        device = self._device()
        return search.search(device.store.db, device.retriever, query, k)

    def subscribe(self, callback: Callable[[Change], object]) -> Callable[[], None]:
        """Hear of what this process writes or pulls. Returns the function that unsubscribes."""
        return self._changes.add(callback)
