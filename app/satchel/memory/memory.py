"""`app.memory`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection

from satchel.base.errors import InvalidInput
from satchel.memory import changes, facts, generations, inputs, maintenance, transfer, workspace
from satchel.memory.editing import edit
from satchel.memory.inputs import Draft
from satchel.memory.reader import Reader
from satchel.memory.records import Fact, Imported, Listing, Maintained, Remembered
from satchel.memory.search import Searcher, searcher_of
from satchel.memory.snapshot import Snapshot
from satchel.memory.times import Time

if TYPE_CHECKING:
    from satchel.client.account import Device

Links = Sequence[Mapping[str, str] | tuple[str, str]]

_COMPARED_AT_ONCE = 500  # between these, other threads can recall


class Memory(Reader):
    """One named memory. A write is on disk when it returns, and syncs like a message."""

    def __init__(self, device: Callable[[], Device], name: str = inputs.DEFAULT_DB) -> None:
        self.name = inputs.check_db(name)
        self._device = device

    def named(self, name: str) -> Memory:
        """Another memory of this account, which its first write creates."""
        return Memory(self._device, name)

    def exists(self) -> bool:
        with self._reading() as (conn, _):
            return workspace.exists(conn, self.name)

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
        draft = inputs.draft(text, entity, tags, links, metadata, valid_from)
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
        with edit(self._device().store, self.name) as editor:
            old = facts.get(editor.conn, self.name, id)
            draft = inputs.draft(
                text,
                old.entity if entity is None else entity,
                old.tags if tags is None else tags,
                links,
                old.metadata if metadata is None else metadata,
                valid_from,
            )
            uid = editor.revise(old, draft)
            numbers = editor.numbers([uid])
        return self._outcomes(numbers, [draft])[0]

    def forget(self, id: int | str) -> bool:
        """Hide a fact from every verb, and say whether it was there. `maintain` purges it."""
        with edit(self._device().store, self.name) as editor:
            fact = facts.find(editor.conn, self.name, id)
            if fact is None or fact.state == "forgotten":
                return False
            editor.forget(fact)
        return True

    def link(self, src: str, rel: str, dst: str) -> bool:
        """Open an edge. Returns False if it was open already."""
        with edit(self._device().store, self.name) as editor:
            return editor.link(*inputs.check_edge(src, rel, dst), local_only=False)

    def unlink(self, src: str, rel: str, dst: str) -> bool:
        """Close an edge, which `as_of` still sees. Returns whether it was open."""
        with edit(self._device().store, self.name) as editor:
            return editor.unlink(*inputs.check_edge(src, rel, dst))

    def import_(self, data: str | bytes | Sequence[Mapping[str, Any]]) -> Imported:
        """Add an export, Satchel's or plugmem's: its records, or its JSON or JSONL. All or none."""
        records = transfer.read(data)
        with edit(self._device().store, self.name) as editor:
            return transfer.load(editor, records)

    def maintain(self, mode: str = "auto") -> Maintained:
        """Purge forgotten facts everywhere, and look after the indexes. History stays."""
        return maintenance.maintain(self._device(), self.name, mode)

    def checkpoint(self) -> int:
        """Publish a generation of every memory, for `snapshot`. Returns its number."""
        return generations.publish(self._device().store.db)

    def snapshot(self) -> Snapshot:
        """A reader of the newest generation."""
        device = self._device()
        path = device.store.db.path
        return Snapshot(generations.folder_of(path), self.name, searcher_of(device.retriever, path))

    def describe(
        self, description: str, *, tags: Sequence[str] | None = None, owner: str | None = None
    ) -> None:
        """Say what this memory is for, so that `workspace_find` finds it."""
        listing = changes.check_listing(description, tags, owner)
        with edit(self._device().store, self.name) as editor:
            editor.describe(listing)

    def workspace_list(self) -> list[Listing]:
        """Every memory of this account, by name."""
        with self._reading() as (conn, _):
            return workspace.listings(conn)

    def workspace_find(self, query: str, *, k: int | None = None) -> list[Listing]:
        """The memories whose name, description, tags or owner match best."""
        inputs.check_string("query", query, inputs.MAX_TEXT_CHARS)
        count = inputs.check_count("k", k, inputs.DEFAULT_K, inputs.MAX_K)
        return workspace.find(self.workspace_list(), query)[:count]

    def _add(self, drafts: Sequence[Draft], local_only: bool) -> list[Remembered]:
        inputs.check_flag("local_only", local_only)
        with edit(self._device().store, self.name) as editor:
            numbers = editor.numbers([editor.add(draft, local_only) for draft in drafts])
        return self._outcomes(numbers, drafts)

    def _outcomes(self, numbers: dict[str, int], drafts: Sequence[Draft]) -> list[Remembered]:
        added = zip(numbers, drafts, strict=True)
        similar: list[list[Fact]] = []
        while some := list(islice(added, _COMPARED_AT_ONCE)):
            with self._reading() as (conn, searcher):
                similar += searcher.find_similar(conn, self.name, some)
        return list(map(Remembered, numbers.values(), numbers, similar))

    @contextmanager
    def _reading(self) -> Iterator[tuple[Connection, Searcher]]:
        device = self._device()
        with device.store.db.read() as conn:
            yield conn, searcher_of(device.retriever, device.store.db.path)


def _item(place: int, item: object) -> Draft:
    try:
        return inputs.draft(**item) if isinstance(item, Mapping) else inputs.draft(item)
    except TypeError:
        problem = "Give text, and no keys but entity, tags, links, metadata and valid_from."
    except InvalidInput as error:
        problem = str(error)
    raise InvalidInput(f"texts[{place}]: {problem}")
