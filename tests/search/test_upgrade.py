"""The index of an earlier store is carried over with its vectors, and given today's terms."""

import re
import sqlite3
from contextlib import closing, suppress

import pytest
from alembic.migration import MigrationContext
from alembic.operations import Operations
from alembic.script import ScriptDirectory

from satchel import Satchel
from satchel.base.databases import sqlite_engine
from satchel.search import SCANNED, Document, analysis, queries, renewal, tallied
from satchel.store.database import MIGRATIONS
from tests.release.releases import RELEASES
from tests.search.test_messages import without_vectors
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


TEXTS = ["C is small", "C++ has templates", "Bu ışık hızlı", "Drehimpulserhaltung", "C# collects"]
FOUND = {"C++": TEXTS[1], "C": TEXTS[0], "IŞIK": TEXTS[2], "Impuls": TEXTS[3]}


@pytest.fixture
def outdated(tmp_path, monkeypatch):
    """A newly migrated store, whose terms know nothing of signs, Turkish or compounds."""
    with monkeypatch.context() as former:
        former.setattr(analysis, "fold", lambda text: re.sub(r"\W", " ", text.casefold()))
        former.setattr(analysis, "language_of_document", analysis.language_of)
        with without_vectors(tmp_path) as app:
            for number, text in enumerate(TEXTS):
                app.topics.add_text("course", text, source=str(number))
                app.memory.remember(text)
                app.session(str(number)).append("user", text)
            assert len(app.sessions.search("C++")) == 3
            app.sessions.clear("4")
            app.memory.checkpoint()
    for file in (tmp_path / "satchel.db", *tmp_path.rglob("memory-generations/*.db")):
        with closing(sqlite3.connect(file, isolation_level=None)) as db:
            db.execute("DROP TABLE search_outdated")
    engine = sqlite_engine(tmp_path / "satchel.db")
    with engine.begin() as conn:
        migration = ScriptDirectory(MIGRATIONS).get_revision("0012").module
        migration.upgrade(Operations(MigrationContext.configure(conn)))
    engine.dispose()
    monkeypatch.setattr(renewal, "BATCH", 2)
    return tmp_path


def assert_renewed(app):
    for query, text in FOUND.items():
        assert [hit.text for hit in app.topics.search("course", query)] == [text]
        assert [fact.text for fact in app.memory.recall(query).facts] == [text]
        assert [message.content for message in app.sessions.search(query)] == [text]
    app.memory.verify()
    with app._current().store.read() as conn:
        assert queries.outdated(conn) == {}
        assert queries.totals(conn, SCANNED) == (["english", "unsure"], 4, 10)


def test_topics_facts_and_messages_get_todays_terms_by_themselves(outdated):
    with without_vectors(outdated) as app:
        assert_renewed(app)
        app.memory.snapshot().verify()  # its former terms are no damage
        app.sessions.clear("1")
        app.topics.remove("course")
        for fact in app.memory.recall("templates").facts:
            app.memory.forget(fact.id)
        app.memory.maintain()
    assert holds(outdated, "templat") == holds(outdated, "cplusplus") == []


def test_new_terms_arrive_whole_although_every_other_step_is_cut_off(outdated, monkeypatch):
    class CrashError(Exception):
        pass

    steps, note = [], queries.note_outdated

    def crash_before_the_commit(*arguments):
        note(*arguments)
        steps.append(arguments)
        if len(steps) % 2:
            raise CrashError

    monkeypatch.setattr(queries, "note_outdated", crash_before_the_commit)
    for _ in range(20):
        with suppress(CrashError), without_vectors(outdated) as app:
            assert_renewed(app)
            break
    assert len(steps) == 2 * 3 * 3  # three steps for each collection, and none was done again
