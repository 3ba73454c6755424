"""The one search engine: BM25 over FTS5, fused with vectors where an embedder knows the language.

Documents live in named collections, and a ranking depends on that collection's content alone.
"""

from satchel.search.engine import Retriever, check_query
from satchel.search.index import Document, add, keys, last_key, remove
from satchel.search.indexer import Indexer
from satchel.search.ranking import Hit

__all__ = [
    "Document",
    "Hit",
    "Indexer",
    "Retriever",
    "add",
    "check_query",
    "keys",
    "last_key",
    "remove",
]
