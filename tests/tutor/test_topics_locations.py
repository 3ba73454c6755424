"""Slides, rows, cells and times as the locations of a topic's passages."""

import pytest
from openpyxl import Workbook
from pptx import Presentation

from satchel import Satchel
from satchel.documents.locations import heading_in, location_of
from satchel.tutor.passages.numbering import mention_in, spots_at
from satchel.tutor.passages.queries import ChunkSpot
from tests.documents.citing import saved


def test_locations_survive_an_export_and_only_subjects_become_steps(tmp_path):
    deck, book = Presentation(), Workbook()
    for title in ("Friction", "Slide 2", "Drag", "Thank you!"):
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text, slide.placeholders[1].text = title, "It slows things."
    book.active.append(["Ice", 0.03])
    files = {
        "a.pptx": saved(deck),
        "b.xlsx": saved(book),
        "c.srt": b"1\n00:00:00,000 --> 00:00:02,000\nHi\n\n2\n00:12:30,000 --> 00:12:32,000\nBye",
    }
    with Satchel(tmp_path / "first", background=False) as app:
        for name, data in files.items():
            app.topics.add_bytes("t", data, name)
        app.data.export(tmp_path / "all.jsonl")
    with Satchel(tmp_path / "second", background=False) as app:
        app.data.import_(tmp_path / "all.jsonl")
        assert [step.text for step in app.topics.get("t").steps] == ["Friction", "Drag"]
        assert [chunk.location for chunk in app.topics.chunks("t")] == [
            *("slide 1, Friction", "slide 2, Slide 2", "slide 3, Drag", "slide 4, Thank you!"),
            *("row 1, Sheet", "at 0:00", "at 12:30"),
        ]


@pytest.mark.parametrize(
    ("source", "place"),
    [
        ("a.pdf", "p. 7"),
        ("week 1/A.PPTX", "slide 7"),
        ("a.odp (3fa9c2)", "slide 7"),
        ("a.tsv", "row 7"),
        ("a.ipynb", "cell 7"),
        ("a.vtt", "at 0:06"),
    ],
)
def test_a_location_gives_back_its_heading(source, place):
    assert location_of(source, 7, "Forces, again") == f"{place}, Forces, again"
    assert heading_in(f"{place}, Forces, again") == "Forces, again"
    assert heading_in(location_of(source, 7, "")) == ""


@pytest.mark.parametrize(
    ("question", "sources", "found"),
    [
        ("slide 3", "a.pdf a.pptx a.csv", ["a.pptx"]),
        ("page 3", "a.pdf a.pptx a.srt", ["a.pdf"]),
        ("slide 3", "a.pdf a.ipynb", ["a.pdf"]),
        ("page 3", "a.csv a.srt", []),
    ],
)
def test_a_question_about_a_page_is_not_given_a_row_or_a_second(question, sources, found):
    spots = [ChunkSpot(source, source, 3, "") for source in sources.split()]
    assert [spot.source for spot in spots_at(mention_in(question), spots) or ()] == found
