"""The stems of a posted collection that may be compounds, in which FTS5 cannot look for a part."""

from collections.abc import Sequence

from sqlalchemy import Connection

from satchel.search import queries
from satchel.search.terms import LEAST_PART, QueryTerm

MAX_KIN = 256  # for one term. The shortest are taken


class Compounds:
    """Read on first use, and then kept up to date. One thread at a time."""

    def __init__(self, collection: str) -> None:
        self._collection = collection
        self._known: set[str] = set()
        self._spaced = " "
        self._last = 0  # the number of the last entry that was read
        self._removals = 0.0

    def kin_of(self, conn: Connection, terms: Sequence[QueryTerm]) -> list[list[str]]:
        """For each term, the stems to look up besides its own."""
        if any(term.parts for term in terms):
            self._refresh(conn)
        found = ({*term.near, *term.kin_in(self._spaced, compounds=True)} for term in terms)
        return [sorted(kin, key=lambda stem: (len(stem), stem))[:MAX_KIN] for kin in found]

    def _refresh(self, conn: Connection) -> None:
        if (removals := queries.removals(conn)) != self._removals:
            self._known, self._spaced, self._last, self._removals = set(), " ", 0, removals
        self._last, stems = queries.compounding_stems(conn, self._collection, self._last)
        fresh = {stem for stem in stems - self._known if len(stem) > LEAST_PART}
        self._known |= fresh
        self._spaced += "".join(f"{stem} " for stem in fresh)
