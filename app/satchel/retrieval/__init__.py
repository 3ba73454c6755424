"""The one search engine: BM25 over FTS5, fused with vectors where an embedder knows the language.

Documents live in named collections, and a ranking depends on that collection's content alone.
"""

from satchel.retrieval.engine import Retriever, check_query
from satchel.retrieval.index import Document, add, keys, last_key, remove
from satchel.retrieval.indexer import Indexer
from satchel.retrieval.ranking import Hit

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
