"""The index of a released store is carried over, and not built again."""

import sqlite3
from contextlib import closing

import pytest

from satchel import Satchel
from satchel.search import SCANNED, Document, queries, tallied
from tests.release.releases import RELEASES
from tests.support.homes import holds


def vectors(home):
    with closing(sqlite3.connect(home / "satchel.db")) as db:
        return dict(db.execute("SELECT entry, vector FROM search_vector"))


@pytest.fixture
def home(tmp_path, provider):
    return RELEASES[0].unpack(tmp_path / "stored", provider.base_url, provider.base_url) / "home"


def test_messages_leave_fts5_and_keep_their_terms_and_vectors(home):
    before = vectors(home)
    with Satchel(home, background=False) as app, app._current().store.read() as conn:
        entries = queries.entries_from(conn, SCANNED, 0, with_terms=True)
        texts = app._current().messages.texts(conn, [key for _, key, _, _ in entries])
        posted = conn.exec_driver_sql("SELECT DISTINCT doc FROM search_fts_postings").scalars()
        assert {number for number, *_ in entries} == vectors(home).keys() - set(posted)
    tallies = {key: terms for _, key, _, terms in entries if terms}
    assert len(tallies) > 20
    assert tallies == {key: tallied(Document(key, texts[key])).terms for key in tallies}
    assert vectors(home).items() <= before.items()


def test_a_session_that_the_release_indexed_is_erased_with_its_words(home):
    with Satchel(home, background=False) as app:
        (found, *_) = app.sessions.search("feather")
        app.sessions.clear(found.session_id)
        assert app.sessions.search("feather") == []
    assert [name for name in holds(home, "feather") if name.startswith("satchel.db")] == []
