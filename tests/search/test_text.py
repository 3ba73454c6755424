import uuid
from datetime import UTC, datetime

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from satchel import InvalidInput, Satchel
from satchel.search import Document, Searcher, add, analysis, last_key, remove
from satchel.search.ranking import Match, fuse
from tests.support.homes import holds

one_database = settings(
    max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
any_text = st.text(st.characters() | st.sampled_from("\"'*^():-\0\ud83d 力"), max_size=30)
sentences = st.lists(st.sampled_from(["mass", "force", "la", "fuerza", "the", "力"]), max_size=6)


def index(db, texts):
    collection = uuid.uuid4().hex
    with db.write() as conn:
        add(conn, collection, (Document(text, text) for text in texts))
    return collection


def search(db, collection, query):
    with db.read() as conn:
        return Searcher(None).search(conn, collection, query, 20)


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("accelerating apple", "The apples accelerate"),
        ("what did she buy?", "I bought a kite"),
        ("CAFE", "Un café"),
        ("canción", "Las canciones de los niños"),
        ("chevaux", "Le cheval est dans le pré"),
        ("Häuser", "Das Haus ist nicht groß"),
        ("книгами", "Это моя книга"),
        ("लड़कों", "लड़का खेलता है"),
        ("引力", "万有引力定律"),
        ("重力", "りんごは重力で落ちる"),
        ("to be or not", "To be, or not to be"),
        ("x^2-1", "Factor x²-1"),
    ],
)
def test_a_word_is_found_in_its_other_forms(db, query, text):
    collection = index(db, [text, "Zebras graze quietly", "लाल कमल"])
    assert [hit.key for hit in search(db, collection, query)] == [text]


def test_stop_words_make_no_match_beside_real_ones(db):
    collection = index(db, ["What is the time?", "Inertia resists change"])
    assert [h.key for h in search(db, collection, "what is inertia")] == ["Inertia resists change"]


@one_database
@given(any_text, any_text)
def test_any_text_can_be_indexed_asked_and_removed(db, text, query):
    collection = uuid.uuid4().hex
    with db.write() as conn:
        add(conn, collection, [Document("key", f"{text} anchor", context=query)])
    assert [hit.key for hit in search(db, collection, f"{query} anchor")] == ["key"]
    with db.write() as conn:
        remove(conn, collection, ["key", "unknown"])
        assert last_key(conn, collection) is None
        assert conn.exec_driver_sql("SELECT count(*) FROM search_fts_postings").scalar() == 0


@one_database
@given(st.lists(sentences.map(" ".join), min_size=1, max_size=8, unique=True), st.randoms())
def test_ranking_ignores_insertion_order_removed_documents_and_other_collections(db, texts, random):
    first = index(db, texts)
    expected = search(db, first, "force fuerza 力")
    second = index(db, random.sample([*texts, "les forces de la nature"], len(texts) + 1))
    with db.write() as conn:
        remove(conn, second, ["les forces de la nature"])
    assert search(db, second, "force fuerza 力") == expected
    assert search(db, first, "force fuerza 力") == expected


def test_history_search_weighs_neighbouring_turns_and_dates(tmp_path):
    with Satchel(tmp_path, background=False) as app:
        for session, question, month in (("a", "Your pet?", 3), ("b", "Your lunch?", 7)):
            at = datetime(2024, month, 5, tzinfo=UTC)
            for text in ("Hello", question, "A rabbit", "Nice", "Bye"):
                app.session(session).append("user", text, created_at=at)

        def rabbits(query):
            return [m.session_id for m in app.sessions.search(query) if m.content == "A rabbit"]

        assert rabbits("pet rabbit") == rabbits("rabbit in March") == ["a", "b"]
        assert rabbits("lunch rabbit") == rabbits("rabbit in July") == ["b", "a"]
        assert rabbits("pet") == rabbits("March") == []


def test_a_deleted_session_leaves_the_index_and_later_messages_still_enter_it(tmp_path):
    with Satchel(tmp_path, background=False) as app:
        app.session("kept").append("user", "marimba")
        app.session("gone").append("user", "glockenspiel")
        assert app.sessions.search("glockenspiel")
        app.sessions.clear("gone")
        assert holds(tmp_path, "glockenspiel") == []
        app.session("kept").append("user", "another marimba")
        assert len(app.sessions.search("marimba glockenspiel")) == 2


@pytest.mark.parametrize(("query", "k"), [(None, 1), ("a", 0), ("a", 1001), ("a", True)])
def test_a_bad_query_or_count_is_refused(tmp_path, query, k):
    with Satchel(tmp_path, background=False) as app, pytest.raises(InvalidInput, match="must be"):
        app.sessions.search(query, k)


def test_a_letter_that_names_something_and_a_foreign_stop_word_are_told_apart():
    def terms(query):
        return analysis.stems(analysis.query_words(query, ["english"], set()), "english")

    assert terms("Isn't a t-test easy?") == ["test", "easi", "t"]
    assert terms("It's the U.S. and I'd go") == ["u", "go"]
    assert terms("die casting") == ["die", "cast"]
    assert terms("¿Qué es la glasnost?") == ["glasnost"]


def test_meaning_outweighs_a_chance_word_only_in_a_foreign_query():
    matches, cosines = {"chance": Match(1.0, 0.2)}, {"chance": 0.1, "meant": 0.6}
    best = [fuse(matches, cosines, 1, 5, foreign=each)[0].key for each in (False, True)]
    assert best == ["chance", "meant"]
