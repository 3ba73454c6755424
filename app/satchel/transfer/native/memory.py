"""One named memory, with its history. Facts and edges are as `memory export` writes them."""

from collections.abc import Iterator, Mapping
from typing import Any

from sqlalchemy import Connection

from satchel.base.errors import InvalidInput
from satchel.memory import exports, inputs, queries
from satchel.memory.editor import edit
from satchel.memory.records import Listing, to_wire
from satchel.store import Store
from satchel.transfer.native.shape import Shape


class MemoryRecord(Shape):
    name: str
    description: str
    tags: list[Any]
    owner: str | None
    facts: list[dict[str, Any]]  # each also with the `uid` by which replies name it
    edges: list[dict[str, Any]]


def dump(conn: Connection) -> Iterator[MemoryRecord]:
    for listing in queries.listings(conn):
        records = exports.export(conn, listing.db, True)
        uids = {fact.id: fact.uid for fact in queries.history(conn, listing.db)}
        if records or _is_described(listing):
            yield MemoryRecord(
                name=listing.db,
                description=listing.description,
                tags=listing.tags,
                owner=listing.owner,
                facts=[r | {"uid": uids[r["id"]]} for r in records if r["kind"] == "fact"],
                edges=[r for r in records if r["kind"] == "edge"],
            )


def load(store: Store, value: Mapping[str, Any], fact_ids: dict[str, str]) -> int:
    """Returns how many facts are new, and notes in `fact_ids` what each is called here."""
    record = MemoryRecord.model_validate(value)
    db = inputs.check_db("db", record.name)
    listing = inputs.check_listing(record.description, record.tags, record.owner)
    try:
        checked = exports.read([*record.facts, *record.edges])
    except InvalidInput as error:  # the rest of the file is still imported
        raise InvalidInput(str(error).removesuffix(" Nothing was imported.")) from None
    with edit(store, db) as editor:
        described = [each.db for each in queries.listings(editor.conn) if _is_described(each)]
        if any(listing.values()) and db not in described:
            editor.describe(listing)
        added = exports.load(editor, checked).facts
        held = {
            (fact.text, fact.entity, to_wire(fact.valid_from)): fact.uid
            for fact in queries.history(editor.conn, db)
        }
    for given, each in zip(record.facts, checked, strict=False):
        if isinstance(each, exports.FactRecord) and (
            uid := held.get((each.draft.text, each.draft.entity, each.draft.valid_from))
        ):
            fact_ids[str(given.get("uid"))] = uid
    return added


def _is_described(listing: Listing) -> bool:
    return bool(listing.description or listing.tags or listing.owner)
