"""Which spellings are one term and which are not, alike in topics, messages and facts."""

import pytest

from satchel import Satchel, search
from satchel.search import Document, Searcher, analysis
from satchel.tutor.passages.selection import Selection

LANGUAGES = ["C is small", "C++ has templates", "C# has a collector", "F# is functional", "F is 9"]
NOTES = ["The key of B♭ is warm", "The key of B is bright", "Play F♯ here", "Play F here"]
IONS = ["Na+ leaves the cell", "Na is a soft metal that burns", "Cl⁻ follows"]
CODE = ["Write count++ or i++", "Add x+y", "See #optics", "pre- and post-war", "Use page#anchor"]
HEBREW = ["הַשֶּׁמֶשׁ זוֹרַחַת בַּבֹּקֶר", "הַיֶּלֶד קוֹרֵא סֵפֶר"]
ARABIC = ["ذَهَبَ أَحْمَدُ إِلَى الْمَدْرَسَةِ", "الكتـــاب جديد", "سنة ١٩٤٨"]
PERSIAN = ["فیزیک شیرین است", "او می\u200cرود"]
GERMAN = [
    "Der Energieerhaltungssatz gilt in jedem System",
    "Die Wärmeleitung ist bei der Wolle gering",
    "Der Gast sitzt in dem Kreis",
    "Das Erdgas ist ein Brennstoff",
]
# Each is a query, all texts, and the places of those that it finds, the best first.
CASES = [
    ("What is C++?", LANGUAGES, [1]),
    ("c++17", LANGUAGES, [1]),
    ("c#", LANGUAGES, [2]),
    ("What is C?", LANGUAGES, [0]),
    ("F♯", LANGUAGES, [3]),
    ("C++", ["我在学习C++语言", "我在学习C语言"], [0]),
    ("B♭", NOTES, [0]),
    ("B", NOTES, [1]),
    ("F#", NOTES, [2]),
    ("A+", ["I got an A+.", "I got an A.", "I got an A-."], [0]),
    ("A-", ["I got an A+.", "I got an A.", "I got an A-."], [2]),
    (".net", ["We use ASP.NET", "The net force", "See example.net"], [0]),
    ("net", ["We use .NET", "The net force"], [1]),
    ("Na⁺", IONS, [0]),
    ("Na", IONS, [1, 0]),
    ("Cl-", IONS, [2]),
    ("count", CODE, [0]),
    ("i++", CODE, [0]),
    ("x", CODE, [1]),
    ("optics", CODE, [2]),
    ("pre", CODE, [3]),
    ("page", CODE, [4]),
    ("ışık", ["Işık hızlıdır", "İzmir sıcak"], [0]),
    ("IŞIK", ["Bu ışık hızlıdır", "İzmir sıcak"], [0]),
    ("izmir", ["Işık hızlıdır", "İZMİR sıcak"], [1]),
    ("ספר", HEBREW, [1]),
    ("שמש", HEBREW, [0]),
    ("احمد", ARABIC, [0]),
    ("مدرسه", ARABIC, [0]),
    ("مدرسة", ARABIC, [0]),
    ("كِتَاب", ARABIC, [1]),
    ("۱۹۴۸", ARABIC, [2]),
    ("فيزيك", PERSIAN, [0]),
    ("میرود", PERSIAN, [1]),
    ("رود", PERSIAN, [1]),
    ("कुल", ["कुल योग", "कल आना"], [0]),
    ("Energie", GERMAN, [0]),
    ("Erhaltung", GERMAN, [0]),
    ("Energieerhaltung", GERMAN, [0]),
    ("Sätze", GERMAN, [0]),
    ("Leitung", GERMAN, [1]),
    ("Gas", GERMAN, [3]),
    ("Eis", GERMAN, []),
    ("Zelle", ["Die Nervenzelle ist lang", "Die Zelle ist das Kleinste, was lebt"], [1, 0]),
    ("Impuls", ["Drehimpulserhaltung", "Reibung"], [0]),
    ("molen", ["Het windmolenpark ligt in de zee", "De fiets is van hem"], [0]),
    ("kraft", ["Det är tyngdkraften som drar", "Hon är inte här"], [0]),
    ("energi", ["Det er ikke solenergi, og hvad så", "Hun er ikke her"], [0]),
    ("ration", ["The operation is in the morning", "International operations"], []),
    ("خلية", ["والخلية صغيرة", "الكتاب"], [0]),
]


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    home = tmp_path_factory.mktemp("terms")
    (home / "config.toml").write_text("[retrieval]\nvectors = false\n")
    with Satchel(home, background=False) as opened:
        yield opened


def in_a_topic(app, name, texts, query):
    for number, text in enumerate(texts):
        app.topics.add_text(name, text, source=str(number))
    return [hit.text for hit in app.topics.search(name, query)]


def test_a_query_finds_its_own_spellings_and_no_others(db):
    with db.write() as conn:
        for number, (query, texts, places) in enumerate(CASES):
            name, searcher = f"case {number}", Searcher(None)
            documents = [Document(f"{number} {n}", text) for n, text in enumerate(texts)]
            search.add(conn, name, documents)
            search.append(conn, list(map(search.tallied, documents)))
            rankings = {
                "topic": searcher.search(conn, name, query, 9),
                "messages": searcher.search(conn, search.SCANNED, query, 9),
                "facts": searcher.search_among(conn, name, query, 9, set),
            }
            search.blank(conn, [document.key for document in documents])
            for kind, hits in rankings.items():
                assert [hit.key for hit in hits] == [f"{number} {n}" for n in places], (query, kind)


def test_indic_and_thai_marks_stay():
    assert analysis.words("किताब বিজ্ঞান") == ["किताब", "বিজ্ঞান"]
    assert analysis.words("ป่า") != analysis.words("ป้า")


def test_compounds_that_come_and_go_after_a_search_are_followed(app):
    assert in_a_topic(app, "changing", GERMAN[:1], "Leitung") == []
    assert in_a_topic(app, "changing", GERMAN[:2], "Leitung") == [GERMAN[1]]
    app.topics.remove("changing", "1")
    assert app.topics.search("changing", "Leitung") == []


def test_the_tutor_sends_the_passage_whose_compound_holds_the_subject(app):
    in_a_topic(app, "physik", GERMAN, "")
    material = Selection(app._current().library, "physik", "explain", [], None, 1024)
    asked = "Was besagt die Energieerhaltung?"
    assert [chunk.text for chunk in material.search(asked)] == GERMAN[:1]
