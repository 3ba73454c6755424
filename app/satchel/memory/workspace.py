"""Listing the named memories, and finding one by its purpose or owner."""

import json
from collections import Counter
from collections.abc import Sequence

from sqlalchemy import Connection

from satchel.driver import run
from satchel.memory.inputs import DEFAULT_DB
from satchel.memory.records import Listing
from satchel.search import analysis

_LISTINGS = """
SELECT db, coalesce(description, ''), coalesce(tags, '[]'), owner,
    (SELECT count(*) FROM memory_fact WHERE db = named.db AND state = 'open')
FROM (SELECT ? AS db UNION SELECT db FROM memory_fact UNION SELECT db FROM memory_link
      UNION SELECT db FROM memory_listing) named
LEFT JOIN memory_listing USING (db) ORDER BY db
"""


def listings(conn: Connection) -> list[Listing]:
    rows = run(conn, _LISTINGS, [DEFAULT_DB])
    return [Listing(db, text, json.loads(tags), owner, n) for db, text, tags, owner, n in rows]


def exists(conn: Connection, db: str) -> bool:
    tables = ("memory_fact", "memory_link", "memory_listing")
    queries = (f"SELECT 1 FROM {table} WHERE db = ? LIMIT 1" for table in tables)
    return db == DEFAULT_DB or any(run(conn, query, [db]).fetchall() for query in queries)


def find(among: Sequence[Listing], query: str) -> list[Listing]:
    """Best first. A word counts for less the more memories have it."""
    asked = _terms(query)
    shared = {
        each.db: asked & _terms(" ".join([each.db, each.description, each.owner or "", *each.tags]))
        for each in among
    }
    holders = Counter(term for terms in shared.values() for term in terms)
    matching = (each for each in among if shared[each.db])
    return sorted(matching, key=lambda each: -sum(1 / holders[term] for term in shared[each.db]))


def _terms(text: str) -> set[str]:
    words = analysis.words(text)
    return set(analysis.stems(analysis.content_words(words, ["english"]) or words, "english"))
