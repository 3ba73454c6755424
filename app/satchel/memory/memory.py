"""`app.memory`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

from sqlalchemy import Connection

from satchel.base.errors import InvalidInput
from satchel.base.limits import check_text
from satchel.memory import exports, generations, inputs, queries, recall
from satchel.memory.bank import Bank
from satchel.memory.editor import edit
from satchel.memory.generations import Snapshot
from satchel.memory.inputs import NewFact, Time
from satchel.memory.reader import Reader
from satchel.memory.records import Imported, Listing, Maintained, Remembered
from satchel.search import Searcher

Links = Sequence[Mapping[str, str] | tuple[str, str]]

_COMPARED_AT_ONCE = 500  # between these, other threads can recall


class Memory(Reader):
    """One named memory. A write is on disk when it returns, and syncs like a message."""

    def __init__(self, bank: Callable[[], Bank], name: str = inputs.DEFAULT_DB) -> None:
        self.name = inputs.check_db("db", name)
        self._bank = bank

    def named(self, name: str) -> Memory:
        """Another memory of this account, which its first write creates."""
        return Memory(self._bank, name)

    def exists(self) -> bool:
        with self._reading() as (conn, _):
            return queries.exists(conn, self.name)

    def remember(
        self,
        text: str,
        *,
        entity: str | None = None,
        tags: Sequence[str] | None = None,
        links: Links | None = None,
        metadata: Mapping[str, str] | None = None,
        valid_from: Time | None = None,
        local_only: bool = False,
    ) -> Remembered:
        """Store a fact. Whether to revise or forget one of `similar` is the caller's choice."""
        draft = inputs.new_fact(text, entity, tags, links, metadata, valid_from)
        return self._add([draft], local_only)[0]

    def remember_many(
        self, texts: Iterable[str | Mapping[str, Any]], *, local_only: bool = False
    ) -> list[Remembered]:
        """All or none. An item is a text, or a dict of `remember`'s arguments."""
        if isinstance(texts, str | Mapping) or not isinstance(texts, Iterable):
            raise InvalidInput("texts must be a list. For one fact, use remember.")
        items = list(islice(texts, inputs.MAX_BATCH + 1))
        inputs.check_list("texts", items, inputs.MAX_BATCH)
        return self._add([_item(place, item) for place, item in enumerate(items)], local_only)

    def revise(
        self,
        id: int | str,
        text: str,
        *,
        entity: str | None = None,
        tags: Sequence[str] | None = None,
        links: Links | None = None,
        metadata: Mapping[str, str] | None = None,
        valid_from: Time | None = None,
    ) -> Remembered:
        """Close a fact at `valid_from`. Its successor keeps what is not given here, links apart."""
        with edit(self._bank().store, self.name) as editor:
            old = queries.get(editor.conn, self.name, id)
            draft = inputs.new_fact(
                text,
                old.entity if entity is None else entity,
                old.tags if tags is None else tags,
                links,
                old.metadata if metadata is None else metadata,
                valid_from,
            )
            uid = editor.revise(old, draft)
            handles = queries.handles(editor.conn, [uid])
        return self._outcomes(handles, {uid: draft.entity})[0]

    def forget(self, id: int | str) -> bool:
        """Hide a fact from every verb, and say whether it was there. `maintain` purges it."""
        with edit(self._bank().store, self.name) as editor:
            fact = queries.find(editor.conn, self.name, id)
            if fact is None or fact.state == "forgotten":
                return False
            editor.forget(fact)
        return True

    def link(self, src: str, rel: str, dst: str) -> bool:
        """Open an edge. Returns False if it was open already."""
        with edit(self._bank().store, self.name) as editor:
            return editor.link(*inputs.check_edge(src, rel, dst), local_only=False)

    def unlink(self, src: str, rel: str, dst: str) -> bool:
        """Close an edge, which `as_of` still sees. Returns whether it was open."""
        with edit(self._bank().store, self.name) as editor:
            return editor.unlink(*inputs.check_edge(src, rel, dst))

    def import_(self, data: str | bytes | Sequence[Mapping[str, Any]]) -> Imported:
        """Add an export, Satchel's or plugmem's: its records, or its JSON or JSONL. All or none."""
        records = exports.read(data)
        with edit(self._bank().store, self.name) as editor:
            return exports.load(editor, records)

    def maintain(self, mode: str = "auto") -> Maintained:
        """Purge forgotten facts everywhere, and look after the indexes. History stays."""
        return self._bank().maintain(self.name, mode)

    def checkpoint(self) -> int:
        """Publish a generation of every memory, for `snapshot`. Returns its number."""
        return self._bank().checkpoint()

    def snapshot(self) -> Snapshot:
        """A reader of the newest generation."""
        bank = self._bank()
        return Snapshot(generations.folder_of(bank.store.db.path), self.name, bank.searcher)

    def describe(
        self, description: str, *, tags: Sequence[str] | None = None, owner: str | None = None
    ) -> None:
        """Say what this memory is for, so that `workspace_find` finds it."""
        listing = inputs.check_listing(description, tags, owner)
        with edit(self._bank().store, self.name) as editor:
            editor.describe(listing)

    def workspace_list(self) -> list[Listing]:
        """Every memory of this account, by name."""
        with self._reading() as (conn, _):
            return queries.listings(conn)

    def workspace_find(self, query: str, *, k: int | None = None) -> list[Listing]:
        """The memories whose name, description, tags or owner match best."""
        check_text("query", query, inputs.MAX_TEXT_CHARS)
        count = inputs.check_count("k", k, inputs.DEFAULT_K, inputs.MAX_K)
        return recall.memories_for(self.workspace_list(), query)[:count]

    def _add(self, drafts: Sequence[NewFact], local_only: bool) -> list[Remembered]:
        inputs.check_flag("local_only", local_only)
        with edit(self._bank().store, self.name) as editor:
            entities = {editor.add(draft, local_only): draft.entity for draft in drafts}
            handles = queries.handles(editor.conn, entities)
        return self._outcomes(handles, entities)

    def _outcomes(
        self, handles: dict[str, int], entities: dict[str, str | None]
    ) -> list[Remembered]:
        added, outcomes = iter(entities.items()), []
        while some := dict(islice(added, _COMPARED_AT_ONCE)):
            with self._reading() as (conn, searcher):
                for uid, similar in zip(
                    some, recall.similar(conn, searcher, self.name, some), strict=True
                ):
                    outcomes.append(Remembered(handles[uid], uid, similar))
        return outcomes

    @contextmanager
    def _reading(self) -> Iterator[tuple[Connection, Searcher]]:
        bank = self._bank()
        with bank.store.read() as conn:
            yield conn, bank.searcher


def _item(place: int, item: object) -> NewFact:
    try:
        return inputs.new_fact(**item) if isinstance(item, Mapping) else inputs.new_fact(item)
    except TypeError:
        problem = "Give text, and no keys but entity, tags, links, metadata and valid_from."
    except InvalidInput as error:
        problem = str(error)
    raise InvalidInput(f"texts[{place}]: {problem}")
