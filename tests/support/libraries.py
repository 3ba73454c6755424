"""A library of topics with no application around it."""

from contextlib import closing, contextmanager

from satchel.documents import split_text
from satchel.search import Searcher
from satchel.store.store import Store
from satchel.tutor.editor import put_source
from satchel.tutor.library import Library
from satchel.tutor.topic_ops import TOPICS


@contextmanager
def library_of(folder, **topics):
    """Each topic maps the names of its sources to Markdown, or to a list of passages."""
    with closing(Store(folder / "library.db", [TOPICS])) as store:
        for topic, sources in topics.items():
            for name, content in sources.items():
                passages = split_text(content) if isinstance(content, str) else content
                put_source(store, topic, name, None, passages)
        yield Library(store, Searcher(None))
