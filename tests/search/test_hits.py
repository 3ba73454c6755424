"""Search as it is typed: titles, the starts of words, and snippets with their marks."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from satchel import InvalidInput
from satchel.cli import main
from satchel.search.excerpts import SNIPPET_CHARS, snippet
from tests.search.test_messages import without_vectors


@pytest.fixture
def app(tmp_path):
    with without_vectors(tmp_path) as opened:
        yield opened


def marked(excerpt):
    return [excerpt.text[start:end] for start, end in excerpt.marks]


@pytest.mark.parametrize(
    ("word", "text"),
    [
        ("photosynthesis", "What is {}?"),
        ("relativity", "What is {}?"),
        ("running", "It is {}"),
        ("studying", "I am {}"),
        ("development", "It is in {}"),
        ("aceleración", "La {} de la luna"),
        ("Beschleunigung", "Die {} ist groß"),
    ],
)
def test_a_word_is_found_and_marked_at_each_letter_that_is_typed(app, word, text):
    app.session("s").append("user", text.format(word))
    app.session("other").append("user", "A car")
    for length in range(2, len(word) + 1):
        found = [marked(hit.snippet) for hit in app.sessions.hits(word[:length])]
        assert found == [[word]], word[:length]


def test_the_whole_word_comes_first_and_plain_search_takes_no_start(app):
    texts = ["Hello", "photographs", "my old photo", "telephoto"]
    app.sessions.save("s", [{"role": "user", "content": text} for text in texts])
    assert [hit.message.content for hit in app.sessions.hits("photo")] == [texts[2], texts[1]]
    assert [message.content for message in app.sessions.search("photo")] == [texts[2]]
    with pytest.raises(InvalidInput):
        app.sessions.hits("photo", k=0)


def test_a_title_with_every_word_comes_first_and_only_once(app):
    app.session("talk").append("user", "Hello")
    app.session("talk").append("assistant", "Revise biology, biology and revision")
    app.session("named").append("user", "Good morning")
    app.session("named").rename("Biology revision")
    first, second = app.sessions.hits("revis biol")
    assert (marked(first.title), first.message) == (["Biology", "revision"], None)
    assert (second.session_id, second.title.marks) == ("talk", [])
    assert [hit.session_id for hit in app.sessions.hits("biology exam")] == ["talk"]
    (only,) = app.sessions.hits("hello")
    assert marked(only.title) == marked(only.snippet) == ["Hello"]


@pytest.mark.parametrize(
    ("query", "text", "marks"),
    [
        ("buying kites", "she bought a **kite**", ["bought", "kite"]),
        ("cafe", "😀 un CAFÉ, un cafe\u0301", ["CAFÉ", "cafe\u0301"]),
        ("ışık", "Işık hızlıdır", ["Işık"]),
        ("ספר", "הַיֶּלֶד קוֹרֵא סֵפֶר", ["סֵפֶר"]),
        ("C++", "C, C# and C++.", ["C++"]),
        ("C", "C++, Class and C.", ["C"]),
        ("Na+ .net", "Na⁺ in a net, in .NET", ["Na⁺", ".NET"]),
        ("Leitung", "die Wärmeleitung", ["Wärmeleitung"]),
        ("万有引力", "有人用力说万有引力定律", ["万有引力"]),
        ("what is inertia", "what is it? It is inertia", ["inertia"]),
    ],
)
def test_a_snippet_marks_the_match_however_it_is_spelt(query, text, marks):
    found = snippet("Lorem ipsum.\n" * 50 + text + " Lorem ipsum." * 50, query)
    assert marked(found) == marks
    assert found.text[0] == found.text[-1] == "…"
    assert found.marks[0][0] < 25


def test_a_snippet_is_of_the_place_with_most_of_the_query():
    text = "Energy is one thing. " * 20 + "Kinetic energy is another."
    assert "Kinetic" in marked(snippet(text, "kinetic energy"))


any_text = st.text(st.characters() | st.sampled_from("aC+#-. \u200c\ud83d力"), max_size=200)


@settings(max_examples=60)
@given(any_text, any_text)
def test_marks_lie_in_order_within_any_snippet(text, query):
    found = snippet(text, query + text[-5:])
    edges = [edge for mark in found.marks for edge in mark]
    assert edges == sorted(set(edges))
    assert max(edges, default=0) <= len(found.text) <= SNIPPET_CHARS + 2


def test_the_terminal_shows_titles_and_the_match_and_its_json_only_messages(app, tmp_path, capsys):
    app.session("long").append("user", "Lorem ipsum. " * 50 + "Then photosynthesis starts.")
    app.session("named").append("user", "Hello")
    app.session("named").rename("Photons")
    command = ["--home", str(tmp_path), "sessions", "search", "photo"]
    main(command)
    title, message = capsys.readouterr().out.splitlines()
    assert title.split() == ["named", "title", "Photons"]
    assert "photosynthesis" in message
    main([*command, "--json"])
    assert [each["session_id"] for each in json.loads(capsys.readouterr().out)] == ["long"]
