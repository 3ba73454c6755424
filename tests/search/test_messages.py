"""Messages are scanned, are erased where they lie, and are indexed before anyone searches."""

import json
import random
import sqlite3
import uuid
from contextlib import closing

import psutil
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from satchel import Satchel, search
from satchel.chat.index import BACKLOG
from satchel.search import SCANNED, Document, Searcher, indexer, queries
from satchel.store.database import due
from tests.benchmarks.chat_texts import chat_texts
from tests.support.homes import holds
from tests.support.waiting import eventually

WORDS = ["mass", "amass", "forces", "force", "la", "fuerza", "the", "力", "2", "12", "+2", "May"]
texts = st.lists(st.sampled_from(WORDS), max_size=30).map(" ".join)


def without_vectors(home, *, background=False):
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text("[retrieval]\nvectors = false\n")
    return Satchel(home, background=background)


def indexed(app):
    with app._current().store.read() as conn:
        return queries.totals(conn, SCANNED).entries


def thread(source, length):
    return [{"role": "user", "content": next(source)} for _ in range(length)]


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(texts, texts), min_size=1, max_size=12), texts, st.sampled_from([2, 24]))
def test_a_scan_ranks_exactly_as_postings_do(db, monkeypatch, contents, query, sieved):
    monkeypatch.setattr(queries, "SIEVED_STEMS", sieved)
    posted = uuid.uuid4().hex
    documents = [
        Document(f"{posted}{n}", text, context, f"thread {n % 2}", n)
        for n, (text, context) in enumerate(contents)
    ]
    keys = [document.key for document in documents]
    with db.write() as conn:
        search.add(conn, posted, documents[1:])
        search.append(conn, list(map(search.tallied, documents)))
        search.blank(conn, keys[:1])
        found = [Searcher(None).search(conn, each, query, 20) for each in (SCANNED, posted)]
        search.blank(conn, keys)
        assert queries.totals(conn, SCANNED).entries == 0
    assert found[0] == found[1]


def test_deleting_interleaved_sessions_leaves_no_word_or_vector_without_a_rebuild(
    home, monkeypatch
):
    monkeypatch.setattr(
        "satchel.store.database.Database._rebuild", lambda *_: pytest.fail("rebuilt")
    )
    chance = random.Random(1)
    with Satchel(home, background=False) as app:
        for _ in range(240):
            n = chance.randrange(8)
            text = f"zebra{n} " + " ".join(chance.choices(["tree", "road", "cloud", "fish"], k=9))
            app.session(f"private{n}").append("user", text)
        assert app.wait_indexed()
        with app._current().store.read() as conn:
            vectors = {row.key: row.vector for row in queries.every_vector(conn, SCANNED)}
        assert app.sessions.search("a forest")
        for n in range(5):
            app.sessions.clear(f"private{n}")
        assert [n for n in range(8) if holds(home, f"zebra{n}")] == [5, 6, 7]
        with app._current().store.read() as conn:
            kept = {row.vector for row in queries.every_vector(conn, SCANNED)}
            assert due(conn) == 0
        stored = b"".join(file.read_bytes() for file in home.glob("satchel.db*"))
        assert {each for each in vectors.values() if each and each in stored} == kept - {None}
        assert len(kept) < len(set(vectors.values())) / 2
        assert {m.session_id[-1] for m in app.sessions.search("a forest", 240)} == set("567")


@pytest.mark.skipif(not psutil.LINUX, reason="Only Linux counts the bytes that a process writes.")
def test_deleting_a_session_writes_as_little_in_a_large_store_as_in_a_small_one(tmp_path):
    source, written = chat_texts(), []
    for others in (200, 4000):
        with without_vectors(tmp_path / str(others)) as app:
            app.sessions.save("gone", thread(source, 20))
            app.sessions.save("others", thread(source, others))
            assert app.sessions.search("class")
        with without_vectors(app.home) as app:
            before = psutil.Process().io_counters().write_chars
            app.sessions.clear("gone")
        written.append(psutil.Process().io_counters().write_chars - before)
    assert written[1] < 1.5 * written[0]


def test_the_index_takes_about_as_much_room_as_the_text(tmp_path):
    with without_vectors(tmp_path) as app:
        app.sessions.save("s" * 12, thread(chat_texts(400), 1000))
        assert app.sessions.search("class")
    with closing(sqlite3.connect(tmp_path / "satchel.db")) as db:
        db.execute("DROP TABLE search_entry")
        (pages,) = db.execute("PRAGMA freelist_count").fetchone()
        assert db.execute("SELECT count(*) FROM search_fts_postings").fetchone() == (0,)
    assert pages * 4096 < 1.1 * 400 * 1000


def test_an_import_leaves_nothing_for_the_first_search(tmp_path):
    (tmp_path / "chat.json").write_text(json.dumps(thread(chat_texts(40), 450)))
    with without_vectors(tmp_path / "home") as app:
        app.data.import_(tmp_path / "chat.json")
        assert indexed(app) == 450


def test_keeping_up_writes_only_once_a_backlog_has_built_up(tmp_path):
    with without_vectors(tmp_path) as app:
        counts = []
        for _ in range(4 * BACKLOG):
            app.session("s").append("user", "Why?")
            counts.append(indexed(app))
    assert len(set(counts)) <= 5
    assert max(written - count for written, count in enumerate(counts, 1)) < 2 * BACKLOG


def test_processes_that_each_write_once_keep_up_between_them(tmp_path):
    for _ in range(BACKLOG):
        with without_vectors(tmp_path) as app:
            assert indexed(app) == 0
            app.session("s").append("user", "Why?")
    with without_vectors(tmp_path) as app:
        assert indexed(app) == BACKLOG


def test_the_background_indexes_with_vectors_off(tmp_path, monkeypatch):
    monkeypatch.setattr(indexer, "QUIET_SECONDS", 0.01)
    with without_vectors(tmp_path, background=True) as app:
        app.session("s").append("user", "Why?")
        assert eventually(lambda: indexed(app)) == 1


def test_a_session_that_is_deleted_while_it_is_analysed_stays_out_of_the_index(
    tmp_path, monkeypatch
):
    tallied = search.tallied
    with without_vectors(tmp_path) as app:
        app.session("gone").append("user", "glockenspiel")
        app.session("kept").append("user", "marimba")

        def overtaken(document):
            app.sessions.clear("gone")
            return tallied(document)

        monkeypatch.setattr(search, "tallied", overtaken)
        assert [m.content for m in app.sessions.search("glockenspiel marimba")] == ["marimba"]
        assert holds(tmp_path, "glockenspiel") == []


def test_saving_a_long_thread_leaves_nothing_for_the_first_search(tmp_path):
    with without_vectors(tmp_path) as app:
        app.sessions.save("s", thread(chat_texts(40), 450))
        assert indexed(app) == 450
