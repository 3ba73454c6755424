"""The default memory's part in a turn: facts for the prompt, and gaps that become facts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from sqlalchemy import Connection

from satchel.base.times import to_millis
from satchel.chat.extension import Brief, TurnExtension
from satchel.chat.queries import SessionView
from satchel.chat.reply import Reply
from satchel.chat.sessions import SessionEditor
from satchel.memory import inputs, queries
from satchel.memory.bank import Bank
from satchel.memory.editor import MemoryEditor
from satchel.memory.inputs import DEFAULT_DB
from satchel.memory.recall import matching
from satchel.prompt.layout import with_facts
from satchel.prompt.material import Chunk
from satchel.search import analysis

SWITCH = "memory"  # a session's field; False keeps the memory out of it
FACTS_A_TURN = 6
MAX_QUERY_CHARS = 2000
GAP_TAG = "prerequisite-gap"
# No search leads from "What shall I cook?" to "Is a vegan". So few facts cost little to send,
# since each is sent once while it stays in the window.
FEW_FACTS = 12
MENTIONED = 1 / 3  # of a fact's content words


def join(bank: Bank, session: SessionView) -> TurnExtension | None:
    # A shared session's replies sync, so not even they may draw on a local-only fact.
    return None if session.field(SWITCH) is False else MemoryExtension(bank, session.local_only)


@dataclass
class MemoryExtension(TurnExtension):
    """Also the `MaterialSource` of facts. Only a `private` prompt gets the local-only ones."""

    bank: Bank
    private: bool

    def give_parts(self, brief: Brief) -> Brief:
        return replace(brief, contents=with_facts(brief.contents, self))

    def at_commit(self, session: SessionEditor, reply: Reply) -> Reply:
        for concept in reply.prerequisite_gaps:
            text = f"The learner has a gap in a prerequisite: {concept.lower()}"
            if not queries.holds_text(session.conn, text, private=self.private):
                editor = MemoryEditor(session.transaction, DEFAULT_DB)
                editor.add(inputs.new_fact(text, tags=[GAP_TAG]), self.private)
        return reply

    def search(self, question: str) -> list[Chunk]:
        """The live facts that bear on a message, best first. A small memory goes whole."""
        query, which, k = question[-MAX_QUERY_CHARS:], self._live(), FACTS_A_TURN
        with self.bank.store.read() as conn:
            if not (newest := queries.newest(conn, which, FEW_FACTS + 1)):
                return []
            words = analysis.words(query)
            says_something = analysis.content_words(words)
            found = matching(conn, self.bank.searcher, which, query, k) if says_something else []
            ranked = [hit.key for hit, _ in found]
            if len(newest) <= FEW_FACTS:
                return _chunks(conn, list(dict.fromkeys([*ranked, *newest])))
            candidates = zip(found, _chunks(conn, ranked[: 4 * k]), strict=False)
        bearing = (fact for (hit, _), fact in candidates if hit.relevant or _mentions(words, fact))
        return list(islice(bearing, k))

    def resolve(self, ids: Sequence[str]) -> list[Chunk]:
        """Those of these facts that are neither forgotten nor revised, in the order given."""
        with self.bank.store.read() as conn:
            live = queries.passing(conn, self._live(), ids)
            return _chunks(conn, [uid for uid in ids if uid in live])

    def _live(self) -> queries.FactFilter:
        return queries.FactFilter(DEFAULT_DB, to_millis(), private=self.private, unrevised=True)


def _mentions(message_words: Sequence[str], fact: Chunk) -> bool:
    """A long message can hold much of a fact that covers little of the message."""
    words = analysis.words(fact.text)
    language = analysis.language_of(words)
    own = analysis.content_stems(analysis.stems(words, language), language)
    return (
        len(own.intersection(analysis.stems(message_words, language))) / MENTIONED >= len(own) > 0
    )


def _chunks(conn: Connection, uids: Sequence[str]) -> list[Chunk]:
    loaded = queries.load(conn, uids)
    return [
        Chunk(fact.uid, queries.document("", fact.entity, fact.text).text, f"f{fact.id}")
        for fact in map(loaded.__getitem__, uids)
    ]
