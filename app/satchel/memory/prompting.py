"""The default memory, as a chat uses it."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from satchel.prompt.material import Chunk
from satchel.driver import run
from satchel.memory import facts, inputs, times
from satchel.memory.editing import Editor
from satchel.memory.inputs import DEFAULT_DB
from satchel.memory.search import searcher_of
from satchel.search import Retriever, analysis
from satchel.store.tables import storable

if TYPE_CHECKING:
    from satchel.store.store import Store

# No search leads from "What shall I cook?" to "Is a vegan". So few facts cost little to send,
# since each is sent once while it stays in the window.
FEW_FACTS = 12
MENTIONED = 1 / 3  # of a fact's content words

_HELD = """
SELECT 1 FROM memory_fact WHERE text = ? AND +db = ? AND state = 'open' AND local_only <= ?
"""


class PromptFacts:
    """`private` says that the prompt stays on this device, and so may hold local-only facts."""

    def __init__(self, store: Store, retriever: Retriever) -> None:
        self._store = store
        self._retriever = retriever

    def recall(self, query: str, *, k: int, private: bool) -> list[Chunk]:
        """Up to `k` live facts that bear on a message, best first. A small memory goes whole."""
        which = _live(private)
        with self._store.db.read() as conn:
            if not (newest := facts.newest(conn, which, FEW_FACTS + 1)):
                return []
            words = analysis.words(query)
            searcher = searcher_of(self._retriever, self._store.db.path)
            found = searcher.search(conn, which, query, k) if analysis.content_words(words) else []
            ranked = [each.uid for each in found]
            if len(newest) <= FEW_FACTS:
                return _chunks(conn, list(dict.fromkeys([*ranked, *newest])))
            candidates = zip(found, _chunks(conn, ranked[: 4 * k]), strict=False)
        bearing = (fact for each, fact in candidates if each.relevant or _mentions(words, fact))
        return list(islice(bearing, k))

    def resolve(self, ids: Sequence[str], *, private: bool) -> list[Chunk]:
        """Those of these facts that are neither forgotten nor revised, in the order given."""
        if not ids:
            return []
        with self._store.db.read() as conn:
            live = facts.passing(conn, _live(private), ids)
            return _chunks(conn, [uid for uid in ids if uid in live])

    def note(self, conn: Connection, text: str, *, tags: Sequence[str], local_only: bool) -> None:
        """Remember, in the caller's write transaction, unless a live fact has this very text."""
        draft = inputs.draft(text, tags=tags)
        if not run(conn, _HELD, [storable(text), DEFAULT_DB, local_only]).fetchone():
            editor = Editor(self._store, conn, DEFAULT_DB)
            editor.add(draft, local_only)
            editor.flush()


def _live(private: bool) -> facts.Filter:
    return facts.Filter(DEFAULT_DB, times.now(), private=private, unrevised=True)


def _mentions(message_words: Sequence[str], fact: Chunk) -> bool:
    """A long message can hold much of a fact that covers little of the message."""
    words = analysis.words(fact.text)
    language = analysis.language_of(words)
    own = analysis.content_stems(analysis.stems(words, language), language)
    return (
        len(own.intersection(analysis.stems(message_words, language))) / MENTIONED >= len(own) > 0
    )


def _chunks(conn: Connection, uids: Sequence[str]) -> list[Chunk]:
    loaded = facts.load(conn, uids)
    return [
        Chunk(fact.uid, facts.document("", fact.entity, fact.text).text, f"f{fact.id}")
        for fact in map(loaded.__getitem__, uids)
    ]
