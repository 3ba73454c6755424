"""What becomes of the question files and the old formats in a folder."""

from pathlib import Path

import pytest
from openpyxl import Workbook

from satchel import InvalidInput, Satchel


@pytest.fixture
def topics(tmp_path):
    with Satchel(tmp_path / "home", background=False) as app:
        yield app.topics


@pytest.fixture
def course(tmp_path):
    (folder := tmp_path / "course").mkdir()
    (folder / "quiz.csv").write_text("Week 1\nQuestion;Answer\nWhat slows a ball?;Friction\n")
    (folder / "old.ppt").write_bytes(b"\xd0\xcf\x11\xe0")
    return folder


def test_answers_stay_out_of_the_material_unless_their_file_is_named(topics, course):
    (course / "glossary.csv").write_text("Term,Definition\nDrag,Friction in a fluid\n")
    (course / "glossary.xls").touch()  # which was converted, and needs no word
    book = Workbook()
    book.create_sheet().append(["Term", "A", "B", "Correct answer"])
    book.save(course / "test.xlsx")
    report = topics.add("t", course)
    assert (report.added, report.refused) == (["glossary.csv"], [])
    said = {Path(each.path).name: each.message for each in report.warnings}
    assert list(said) == ["old.ppt", "quiz.csv", "test.xlsx"]
    assert "save it as .pptx" in said["old.ppt"]
    assert "satchel quiz add" in said["quiz.csv"]
    assert topics.add("t", course, course / "quiz.csv").added == ["quiz.csv"]


def test_a_folder_of_nothing_else_names_each_fix_and_empties_no_mirror(topics, course):
    topics.add_text("t", "Friction slows things.")
    with pytest.raises(InvalidInput, match=r"(?s)old\.ppt: .*\.pptx.*quiz\.csv: .*quiz add"):
        topics.add("t", course, mirror=True)
    assert len(topics.chunks("t")) == 1
