"""The long-term memory's part in a turn."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from satchel.prompt.material import Chunk
from satchel.memory.prompting import PromptFacts
from satchel.store import sessions
from satchel.store.writer import Writer

SWITCH = "memory"  # a session's field; False keeps the memory out of it
FACTS_A_TURN = 6
MAX_QUERY_CHARS = 2000
GAP_TAG = "prerequisite-gap"


@dataclass(frozen=True, slots=True)
class Recall:
    """Facts as a `MaterialSource`. Only a `private` session gets the local-only ones."""

    facts: PromptFacts
    private: bool

    def search(self, question: str) -> list[Chunk]:
        return self.facts.recall(question[-MAX_QUERY_CHARS:], k=FACTS_A_TURN, private=self.private)

    def resolve(self, ids: Sequence[str]) -> list[Chunk]:
        return self.facts.resolve(ids, private=self.private)


def is_on(conn: Connection, session_id: str) -> bool:
    return sessions.fields(conn, session_id, SWITCH).get("") is not False


def note_gaps(facts: PromptFacts, writer: Writer, concepts: Sequence[str]) -> None:
    for concept in concepts if concepts and is_on(writer.conn, writer.session_id) else ():
        text = f"The learner has a gap in a prerequisite: {concept.lower()}"
        facts.note(writer.conn, text, tags=[GAP_TAG], local_only=writer.generation.local_only)


def scopes_with_facts(conn: Connection) -> list[str]:
    """The sessions whose KV caches may hold a fact."""
    query = """SELECT DISTINCT scope FROM message WHERE instr(reply, '"fact_ids"')"""
    return list(conn.exec_driver_sql(query).scalars())
