"""The one search engine: BM25, fused with vectors where an embedder knows the language.

Documents live in named collections, and a ranking depends on that collection's content alone.
They are posted to FTS5 (`add`, `remove`), except for those of `SCANNED` (`append`, `blank`). That
collection takes less room, and erasing from it writes nothing but what is erased.
"""

from satchel.search.documents import Analysed, Document, analyse, tallied
from satchel.search.indexer import Feed, Indexer
from satchel.search.queries import (
    SCANNED,
    add,
    append,
    blank,
    held_keys,
    last_key,
    merge_some,
    post,
    remove,
    unpost,
)
from satchel.search.ranking import Hit
from satchel.search.renewal import renew_posted, renew_some
from satchel.search.searcher import Searcher, check_query, count_holders

__all__ = [
    "SCANNED",
    "Analysed",
    "Document",
    "Feed",
    "Hit",
    "Indexer",
    "Searcher",
    "add",
    "analyse",
    "append",
    "blank",
    "check_query",
    "count_holders",
    "held_keys",
    "last_key",
    "merge_some",
    "post",
    "remove",
    "renew_posted",
    "renew_some",
    "tallied",
    "unpost",
]
