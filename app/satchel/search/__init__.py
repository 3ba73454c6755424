"""The one search engine: BM25 over FTS5, fused with vectors where an embedder knows the language.

Documents live in named collections, and a ranking depends on that collection's content alone.
"""

from satchel.search.indexer import Indexer
from satchel.search.queries import Document, add, last_key, remove
from satchel.search.ranking import Hit
from satchel.search.searcher import Searcher, check_query

__all__ = ["Document", "Hit", "Indexer", "Searcher", "add", "check_query", "last_key", "remove"]
