"""Reading one session."""

import hashlib
import json
import logging
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, NoReturn

from sqlalchemy import Connection

from satchel.base.errors import NotFound
from satchel.chat.queries.messages import COLUMNS, SHOWN, WITH_OP, decode, number_of
from satchel.chat.records import Delivery, Generation, Message, Node, Stored
from satchel.chat.weave import ROOT, Weft
from satchel.store.queries import EACH, listed, run

log = logging.getLogger(__name__)

TITLE = "title"
TITLE_CHARS = 60

# Each message costs its bytes and some framing. One that could never fit costs only the framing,
# so that it does not hide those before it. Depth falls at each step, so no damage makes a loop.
_THREAD = f"""
WITH RECURSIVE thread(number, parent, depth, spent) AS (
    SELECT number, parent, depth, 0 FROM message WHERE number = {number_of(":leaf")}
    UNION ALL
    SELECT m.number, m.parent, m.depth, thread.spent + 24 + iif(m.size < :bytes, m.size, 0)
    FROM thread JOIN message m ON m.number = thread.parent AND m.depth < thread.depth
    WHERE m.depth >= :from_depth AND (:bytes IS NULL OR thread.spent < :bytes)
)
"""
_FROM_THREAD = f"FROM thread CROSS JOIN message m USING (number) {WITH_OP}"
_READ_THREAD = f"{_THREAD} {COLUMNS} {_FROM_THREAD} ORDER BY m.depth"
_ANCESTOR = f"{_THREAD} SELECT o.id {_FROM_THREAD} WHERE thread.depth = :from_depth"
_TREE = f"""
{COLUMNS} FROM message m {WITH_OP} WHERE m.session_id = ? AND {SHOWN}
ORDER BY m.counter, m.depth, o.id
"""
# A local-only generation always wins on its device.
_SESSION = "FROM session WHERE id = :session ORDER BY local_only DESC, leaf_rank DESC, scope"
_NODE = f"""
SELECT o.id, o.scope, CAST(m.depth AS INTEGER), m.written_depth, m.weft = {Weft.SPARE}
FROM message m {WITH_OP} WHERE m.session_id = :session AND m.number =
"""
_NODE_BY_ID = _NODE + number_of(":id")
_LEAF = f"{_NODE} (SELECT coalesce(viewing, ending) {_SESSION} LIMIT 1)"
_HEAD = f"""
SELECT id FROM sync_ops
WHERE position = (SELECT coalesce(head, number) FROM message WHERE number = {number_of("?")})
"""
_VERSIONS = f"""
SELECT o.id FROM message m {WITH_OP}
WHERE m.session_id = :session AND m.depth = :depth AND {SHOWN}
  AND m.parent = coalesce({number_of(":parent")}, {ROOT})
ORDER BY m.counter, o.id
"""
_DELIVERY = """
SELECT o.id, CASE WHEN m.local_only THEN 'local_only' WHEN NOT o.outbox THEN 'synced'
                  WHEN o.id IN (SELECT id FROM sync_parked) THEN 'parked' ELSE 'pending' END
"""
_FIELDS = """
SELECT CAST(o.payload AS BLOB)
FROM session s JOIN field f USING (scope) JOIN sync_ops o USING (position)
WHERE s.id = ? AND {} ORDER BY s.local_only, f.rank
"""


class SessionView:
    """One session as one transaction sees it. A session that does not exist is an empty one."""

    def __init__(self, conn: Connection, id: str) -> None:
        self._conn = conn
        self.id = id

    @property
    def conn(self) -> Connection:
        return self._conn

    def generations(self) -> list[Generation]:
        """The one that takes writes comes first: a local-only one, else that of the active leaf."""
        rows = run(self.conn, f"SELECT scope, local_only {_SESSION}", {"session": self.id})
        return [Generation(scope, bool(local)) for scope, local in rows]

    @cached_property
    def generation(self) -> Generation | None:
        return next(iter(self.generations()), None)

    @cached_property
    def local_only(self) -> bool:
        return bool(self.generation and self.generation.local_only)

    @cached_property
    def leaf(self) -> Node | None:
        """The end of the active thread."""
        row = run(self.conn, _LEAF, {"session": self.id}).fetchone()
        return row and Node(*row)

    @property
    def leaf_id(self) -> str | None:
        return self.leaf.id if self.leaf else None

    def node(self, message_id: str | None) -> Node | None:
        row = run(self.conn, _NODE_BY_ID, {"session": self.id, "id": message_id}).fetchone()
        return row and Node(*row)

    def message(self, id: str | None) -> Message | None:
        return next(iter(self._where(f"m.number = {number_of('?')}", id)), None)

    def known_node(self, message_id: str | None) -> Node:
        return self.node(message_id) or self._absent(message_id)

    def known_message(self, message_id: str | None) -> Message:
        return self.message(message_id) or self._absent(message_id)

    def messages_at(self, depth: int) -> list[Message]:
        """On any branch, oldest first."""
        return self._where("m.depth = ? ORDER BY m.counter", depth)

    def versions(self, message: Message) -> list[str]:
        """The ids of all messages in its place, oldest first."""
        place = {"session": self.id, "depth": message.depth, "parent": message.parent_id}
        return [id for (id,) in run(self.conn, _VERSIONS, place)]

    def stored_thread(
        self, leaf_id: str | None, *, from_depth: int = 0, max_bytes: int | None = None
    ) -> list[Stored]:
        """The messages down to a leaf, oldest first; with `max_bytes`, about the last so many."""
        bounds = {"leaf": leaf_id, "from_depth": from_depth, "bytes": max_bytes}
        return decode(run(self.conn, _READ_THREAD, bounds))

    def thread(self, leaf_id: str | None, **bounds: Any) -> list[Message]:
        return [stored.message for stored in self.stored_thread(leaf_id, **bounds)]

    def opening(self, leaf_id: str) -> list[Message]:
        """The first `HEAD_MESSAGES` of a leaf's thread."""
        return self.thread(next(run(self.conn, _HEAD, [leaf_id]), [None])[0])

    def ancestor(self, leaf_id: str, depth: int) -> str | None:
        """The id of the message at `depth` in a leaf's thread."""
        bounds = {"leaf": leaf_id, "from_depth": depth, "bytes": None}
        return next((id for (id,) in run(self.conn, _ANCESTOR, bounds).fetchall()), None)

    def is_active(self, node: Node) -> bool:
        return self.leaf is not None and self.ancestor(self.leaf.id, node.depth) == node.id

    def stored_tree(self) -> list[Stored]:
        """Every message, parents first, in the same order on every device."""
        return _parents_first(decode(run(self.conn, _TREE, [self.id])))

    def tree(self) -> list[Message]:
        return [stored.message for stored in self.stored_tree()]

    def delivery(self, ids: Iterable[str] | None = None) -> dict[str, Delivery]:
        """Where each message, or each of these, stands with the server."""
        if ids is None:
            every = f"FROM message m {WITH_OP} WHERE m.session_id = ? AND {SHOWN}"
            return dict(run(self.conn, _DELIVERY + every, [self.id]))
        some = f"""
            FROM sync_ops o CROSS JOIN message m ON m.number = o.position
            WHERE m.session_id = ? AND o.id IN {EACH}"""
        return dict(run(self.conn, _DELIVERY + some, [self.id, listed(ids)]))

    def fields(self, prefix: str = "", *, removed_too: bool = False) -> dict[str, Any]:
        """The winning value of each key that starts with `prefix`, which is taken off."""
        family, dot, _ = prefix.partition(".")
        values = self._values("f.family = ?", family) if dot else self._values("true")
        return {
            key.removeprefix(prefix): value
            for key, value in sorted(values.items())
            if key.startswith(prefix) and (removed_too or value is not None)
        }

    def field(self, key: str) -> Any:
        return self._values("f.digest = ?", key_digest(key)).get(key)

    def title(self) -> str:
        if isinstance(title := self.field(TITLE), str):
            return title
        first = self._where("m.role = 'user' ORDER BY m.depth, m.counter, o.id LIMIT 1")
        words = " ".join(first[0].content[: 20 * TITLE_CHARS].split()) if first else ""
        if len(words) <= TITLE_CHARS:
            return words or self.id
        return textwrap.wrap(words, TITLE_CHARS - 1)[0] + "…"

    def _absent(self, message_id: str | None) -> NoReturn:
        raise NotFound(f"Session {self.id!r} has no message {message_id or 'yet'}.")

    def _values(self, condition: str, *values: object) -> dict[str, Any]:
        found = {}
        for (payload,) in run(self.conn, _FIELDS.format(condition), (self.id, *values)):
            try:
                body = json.loads(payload)
                found[body["key"]] = body["value"]
            except (ValueError, TypeError, KeyError):
                log.warning("Skipped a damaged field of session %r", self.id)
        return found

    def _where(self, condition: str, *values: object) -> list[Message]:
        query = f"{COLUMNS} FROM message m {WITH_OP} WHERE m.session_id = ? AND {SHOWN} AND "
        rows = run(self.conn, query + condition, (self.id, *values))
        return [stored.message for stored in decode(rows)]


class SessionPreview(SessionView):
    """A session as it would be with some fields set."""

    def __init__(self, conn: Connection, id: str, assumed: Mapping[str, object]) -> None:
        super().__init__(conn, id)
        self._assumed = assumed

    def _values(self, condition: str, *values: object) -> dict[str, Any]:
        return {**super()._values(condition, *values), **self._assumed}


def key_digest(key: str) -> str:
    return hashlib.blake2b(key.encode(errors="surrogatepass"), digest_size=12).hexdigest()


def _parents_first(by_age: list[Stored]) -> list[Stored]:
    """A run that was woven in can be older than the message that it now follows."""
    to_come = {each.message.id for each in by_age}
    waiting: dict[str | None, list[Stored]] = defaultdict(list)
    ordered = []
    for stored in by_age:
        if stored.message.parent_id in to_come:
            waiting[stored.message.parent_id].append(stored)
            continue
        freed = [stored]
        for each in freed:
            to_come.remove(each.message.id)
            freed += waiting.pop(each.message.id, ())
        ordered += freed
    return ordered
