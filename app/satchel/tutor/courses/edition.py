"""What publishing a topic would change in its course's stream."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection

from satchel.base.limits import encode_change
from satchel.tutor.topics import ops, reading
from satchel_sync import Op


class Item(NamedTuple):
    """A source, the title or the rubric: the ops of one scope."""

    kind: str
    payloads: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Difference:
    missing: list[Item]
    stale: list[str]  # scopes


def items(conn: Connection, name: str) -> Iterator[Item]:
    """Made afresh from what is in force, so no former version and no file's origin goes out."""
    if (topic := reading.topic(conn, name)) is None:
        return
    for kind, value in ((ops.TITLE, topic.title), (ops.RUBRIC, topic.rubric)):
        yield Item(kind, (encode_change({"topic": name, "value": value}),))
    for source, _, passages in reading.sources(conn, name):
        bodies = ops.source_bodies(name, source, None, passages)
        yield Item(ops.SOURCE, tuple(map(encode_change, bodies)))


def compare(wanted: Sequence[Item], published: Sequence[Op]) -> Difference:
    """Of copies that two devices published at once, both would keep the same one."""
    scopes: dict[str, list[Op]] = {}
    for op in published:
        scopes.setdefault(op.scope, []).append(op)
    missing, stale = dict.fromkeys(wanted), []
    for scope, parts in sorted(scopes.items()):
        item = Item(parts[0].kind, tuple(op.payload for op in parts))
        if item in missing:
            del missing[item]
        else:
            stale.append(scope)
    return Difference(list(missing), stale)
