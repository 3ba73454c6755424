"""One named memory, with its history. Facts and edges are as `memory export` writes them."""

from collections.abc import Iterator, Mapping
from typing import Any

from sqlalchemy import Connection

from satchel.transfer.native.shape import Shape
from satchel.base.errors import InvalidInput
from satchel.memory import changes, editing, facts, inputs, transfer, workspace
from satchel.memory.records import Listing, to_wire
from satchel.store.store import Store


class MemoryRecord(Shape):
    name: str
    description: str
    tags: list[Any]
    owner: str | None
    facts: list[dict[str, Any]]  # each also with the `uid` by which replies name it
    edges: list[dict[str, Any]]


def dump(conn: Connection) -> Iterator[MemoryRecord]:
    for listing in workspace.listings(conn):
        records = transfer.export(conn, listing.db, True)
        uids = {fact.id: fact.uid for fact in facts.history(conn, listing.db)}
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
    db = inputs.check_db(record.name)
    listing = changes.check_listing(record.description, record.tags, record.owner)
    try:
        checked = transfer.read([*record.facts, *record.edges])
    except InvalidInput as error:  # the rest of the file is still imported
        raise InvalidInput(str(error).removesuffix(" Nothing was imported.")) from None
    with editing.edit(store, db) as editor:
        described = [each.db for each in workspace.listings(editor.conn) if _is_described(each)]
        if any(listing.values()) and db not in described:
            editor.describe(listing)
        added = transfer.load(editor, checked).facts
        editor.flush()
        held = {
            (fact.text, fact.entity, to_wire(fact.valid_from)): fact.uid
            for fact in facts.history(editor.conn, db)
        }
    for given, each in zip(record.facts, checked, strict=False):
        if isinstance(each, transfer.FactRecord) and (
            uid := held.get((each.draft.text, each.draft.entity, each.draft.valid_from))
        ):
            fact_ids[str(given.get("uid"))] = uid
    return added


def _is_described(listing: Listing) -> bool:
    return bool(listing.description or listing.tags or listing.owner)
