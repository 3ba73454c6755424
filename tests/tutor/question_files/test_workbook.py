import io
import re
import zipfile
from datetime import date, time

import pytest
from openpyxl import Workbook
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont

from tests.tutor.question_files.reading import good, only, pairs, read, refusal

SHEET = "xl/worksheets/sheet1.xml"


def saved(book):
    book.save(file := io.BytesIO())
    return file.getvalue()


def with_answer(value, number_format=None, prompt="What is it?"):
    book = Workbook()
    for row in (["Question", "Answer"], [prompt, value]):
        book.active.append(row)
    if number_format:
        book.active["B2"].number_format = number_format
    return saved(book)


def edited(data, pattern, new, part=SHEET):
    """As openpyxl would not write the part."""
    source = zipfile.ZipFile(io.BytesIO(data))
    content, count = re.subn(pattern, lambda _: new, source.read(part))
    assert count == 1
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as copy:
        for name in source.namelist():
            copy.writestr(name, content if name == part else source.read(name))
    return file.getvalue()


@pytest.mark.parametrize(
    ("value", "number_format", "answer"),
    [
        (42.0, None, "42"),
        (1500, "#,##0.00", "1500"),
        (0.1 + 0.2, None, "0.3"),
        (0.00001, None, "0.00001"),
        (6.02e23, "0.00E+00", "6.02e+23"),
        (0.5, "0%", "50%"),
        (0.075, "0.0%", "7.5%"),
        (1 / 3, "# ?/?", "1/3"),
        (7, "000", "007"),
        (4.5, '"$"#,##0.00_);[Red]\\("$"#,##0.00\\)', "$4.5"),
        (9.8, '0.0\\ "m/s"', "9.8 m/s"),
        (False, None, "False"),
        (date(1969, 7, 20), "mm-dd-yy", "20 July 1969"),
        ("1/2", "@", "1/2"),
    ],
)
def test_a_cell_reads_as_it_was_typed(value, number_format, answer):
    assert only("a.xlsx", with_answer(value, number_format)).answers == [answer]


@pytest.mark.parametrize(
    ("value", "number_format", "cause"),
    [
        (date(2025, 1, 2), "d-mmm", "fraction"),
        (date(2025, 1, 2), "mm-dd-yy", "fraction"),
        (date(1932, 1, 1), "mmm-yy", "fraction"),
        (time(3, 4), "h:mm", "ratio"),
        ("=6*7", None, "no saved result"),
        ("#DIV/0!", None, "#DIV/0!"),
        (CellRichText(TextBlock(InlineFont(strike=True), "not "), "wet"), None, "struck-out"),
    ],
)
def test_what_excel_may_have_changed_is_skipped(value, number_format, cause):
    added, (skipped,) = read("a.xlsx", with_answer(value, number_format))
    assert (added, skipped.line) == ([], 2)
    assert cause in skipped.reason


def test_a_recent_date_is_taken_only_where_one_is_asked_for():
    data = with_answer(date(2012, 7, 4), prompt="When was the Higgs boson announced?")
    assert only("a.xlsx", data).answers == ["4 July 2012"]
    for prompt in ("What is left when you halve 1?", "What fraction of a day is 12 hours?"):
        assert read("a.xlsx", with_answer(date(2025, 1, 2), prompt=prompt))[0] == []


def test_a_formula_gives_its_saved_result():
    data = edited(with_answer("=6*7"), b"</f><v(></v| ?/)>", b"</f><v>42</v>")
    assert only("a.xlsx", data).answers == ["42"]


def test_a_raised_digit_stays_raised():
    """In a table of shared strings, which Excel writes and openpyxl does not."""
    spreadsheet = "application/vnd.openxmlformats-officedocument.spreadsheetml"
    listed = f'<Override PartName="/s.xml" ContentType="{spreadsheet}.sharedStrings+xml"/></Types>'
    data = edited(with_answer(0), b't="n"', b't="s"')
    file = io.BytesIO(edited(data, b"</Types>", listed.encode(), "[Content_Types].xml"))
    with zipfile.ZipFile(file, "a") as book:
        book.writestr(
            "s.xml",
            '<sst xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><si><r><t>10</t>'
            '</r><r><rPr><vertAlign val="superscript"/></rPr><t>3</t></r></si></sst>',
        )
    data = file.getvalue()
    assert only("a.xlsx", data).answers == ["10³"]


def test_every_visible_sheet_is_read_and_named_in_a_reason():
    book = Workbook()
    book.active.append(["Fill in the next sheets."])
    for name in ("Forces", "Energy", "Old"):
        sheet = book.create_sheet(name)
        for row in (["Week 1"], [], [None, "Answer", "Question"], [None, "a", f"{name}?"]):
            sheet.append(row)
    book["Energy"]["C9"] = "And?"
    book["Old"].sheet_state = "hidden"
    book.create_sheet("Empty")
    added, skipped = read("a.xlsx", saved(book))
    assert pairs(added) == [("Forces?", ["a"]), ("Energy?", ["a"])]
    assert [(each.line, each.reason.split(":")[0]) for each in skipped] == [
        (1, "Sheet 'Sheet'"),
        (9, "Sheet 'Energy'"),
    ]


def test_a_wrong_stated_size_or_ending_loses_nothing():
    assert len(good("a.csv", edited(with_answer("a"), b'ref="A1:B2"', b'ref="A1:A1"'))) == 1


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        (b"<sheetData>", b" " * (51 << 20) + b"<sheetData>", "too_large"),
        (b"<worksheet", b'<!DOCTYPE a [<!ENTITY b "c">]><worksheet', "damaged"),
        (b"</sheetData>", b"<row", "damaged"),
        (b'<row r="2"', b'<row r="2000000000"', "too_large"),
    ],
    ids=["bomb", "entity", "malformed", "far row"],
)
def test_a_hostile_workbook_is_refused(old, new, reason):
    assert refusal("a.xlsx", edited(with_answer("a"), old, new)).reason == reason


def test_a_workbook_that_is_cut_short_is_refused():
    assert "cut short" in str(refusal("a.xlsx", with_answer("a")[:-100]))
