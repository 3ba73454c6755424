"""The kinds of op that the memory makes, and how each becomes rows in any order of arrival.

A fact, its closing and its forgetting share the fact's global id as their scope. So purging a
revision erases its text, and leaves closed the fact that it revised. Where a line of revisions has
several open ends, the one with the highest rank is current and the others are in conflict with it.
"""

import json
from collections.abc import Sequence
from typing import Annotated, Any, NotRequired

from pydantic import AfterValidator, ConfigDict, Field, with_config
from typing_extensions import TypedDict

from satchel import search
from satchel.chat.ops import withdraw
from satchel.memory import inputs, queries
from satchel.memory.inputs import entity_key
from satchel.memory.tables import LinkRow, MarkRow
from satchel.store import Applier, ParsedOp, Transaction
from satchel.store.ops import Id, Name, Text

PURGED = "memory"  # the kind of `Erasure` after which generations and graphs must go

Millis = Annotated[int, Field(ge=inputs.EARLIEST, le=inputs.LATEST)]
Tags = Annotated[list[Name], Field(max_length=inputs.MAX_TAGS)]


@with_config(ConfigDict(strict=True))
class MarkPayload(TypedDict):
    """All that a closing or a forgetting holds."""

    db: Annotated[str, AfterValidator(lambda name: inputs.check_db("db", name))]
    at: Millis


class FactPayload(MarkPayload):
    text: Annotated[Text, AfterValidator(inputs.check_fact_text)]
    valid_from: Millis
    entity: NotRequired[Name]
    tags: NotRequired[Tags]
    metadata: NotRequired[Annotated[Any, AfterValidator(inputs.check_metadata)]]
    revises: NotRequired[Id]
    root: NotRequired[Id]  # the first fact of its line of revisions


class LinkPayload(MarkPayload):
    src: Name
    rel: Name
    dst: Name
    opens: bool
    fact: NotRequired[Id]


class ListingPayload(MarkPayload):
    description: Annotated[str, Field(max_length=inputs.MAX_DESCRIPTION_CHARS)]
    tags: Tags
    owner: Name | None


def _add_facts(transaction: Transaction, ops: Sequence[ParsedOp[FactPayload]]) -> None:
    conn = transaction.conn
    fresh: dict[str, list[search.Document]] = {}
    for op in ops:
        if queries.add_fact(conn, row := _fact_row(op)):
            document = queries.document(op.scope, row["entity"], row["text"])
            fresh.setdefault(row["db"], []).append(document)
    queries.settle(conn, [op.scope for op in ops])
    for db, documents in fresh.items():
        search.add(conn, queries.collection(db), documents)


def _close(transaction: Transaction, ops: Sequence[ParsedOp[MarkPayload]]) -> None:
    _mark(transaction, ops, queries.CLOSED)


def _forget(transaction: Transaction, ops: Sequence[ParsedOp[MarkPayload]]) -> None:
    _mark(transaction, ops, queries.FORGOTTEN)
    withdraw(transaction, "fact_ids", [op.scope for op in ops])


def _add_links(transaction: Transaction, ops: Sequence[ParsedOp[LinkPayload]]) -> None:
    rows = [
        {"fact": None, **op.payload, "rank": op.rank, "local_only": op.local_only}
        | {"src_key": entity_key(op.payload["src"]), "dst_key": entity_key(op.payload["dst"])}
        for op in ops
    ]
    queries.add_rows(transaction.conn, LinkRow, rows)


def _set_listings(transaction: Transaction, ops: Sequence[ParsedOp[ListingPayload]]) -> None:
    for op in ops:
        row = {key: op.payload.get(key) for key in ("db", "description", "owner")}
        queries.set_listing(
            transaction.conn, row | {"rank": op.rank, "tags": json.dumps(op.payload["tags"])}
        )


def _erase(transaction: Transaction, scopes: Sequence[str]) -> None:
    if gone := queries.delete_facts(transaction.conn, scopes):
        for db in {row.db for row in gone}:
            search.remove(
                transaction.conn, queries.collection(db), [r.uid for r in gone if r.db == db]
            )
        withdraw(transaction, "fact_ids", [row.uid for row in gone if row.state != "forgotten"])
        transaction.erase_copies(PURGED)


MEMORY = Applier(_erase)
FACT = MEMORY.declare("memory-fact/1", FactPayload, _add_facts)
CLOSE = MEMORY.declare(queries.CLOSED, MarkPayload, _close)
FORGET = MEMORY.declare(queries.FORGOTTEN, MarkPayload, _forget)
LINK = MEMORY.declare("memory-link/1", LinkPayload, _add_links)
LISTING = MEMORY.declare("memory-listing/1", ListingPayload, _set_listings)


def _mark(transaction: Transaction, ops: Sequence[ParsedOp[MarkPayload]], kind: str) -> None:
    rows = [{"uid": op.scope, "kind": kind, "at": op.payload["at"]} for op in ops]
    queries.add_rows(transaction.conn, MarkRow, rows)
    queries.settle(transaction.conn, [op.scope for op in ops])


def _fact_row(op: ParsedOp[FactPayload]) -> dict[str, Any]:
    body, entity = op.payload, op.payload.get("entity")
    return {
        **dict.fromkeys(("revises", "root", "entity")),
        **body,
        "uid": op.scope,
        "rank": op.rank,
        "local_only": op.local_only,
        "entity_key": entity and entity_key(entity),
        "tags": json.dumps(body.get("tags") or []),
        "details": json.dumps(body.get("metadata") or {}),
    }
