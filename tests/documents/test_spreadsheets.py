"""What XLSX and CSV files yield."""

from datetime import date, datetime, time, timedelta

import pytest
from openpyxl import Workbook
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.comments import Comment
from openpyxl.styles import Font

from satchel.documents.readers.sheets import grids
from satchel.documents.readers.sheets.number_formats import shown_moment, shown_number
from tests.documents.citing import cited, refusal, rewritten, saved

SHEET = "xl/worksheets/sheet1.xml"
PLANETS = "Planet | Mass, kg | Note\nMars | 0,64 | Red; cold\nVenus | 4,87"


def workbook(*rows):
    book = Workbook()
    book.active.title = "Data"
    for row in rows:
        book.active.append(row)
    return book


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (2.675, "0.00", "2.68"),
        (1.5, "0.0##", "1.5"),
        (1234567.8, "#,##0", "1,234,568"),
        (1500000, '0.0,,"M"', "1.5 M"),
        (1 / 3, "0.0%", "33.3%"),
        (-4.5, '"$"#,##0.00_);[Red]\\("$"#,##0.00\\)', "-$4.50"),
        (9, "_-* #,##0.00\\ [$€-407]_-;\\-* #,##0.00", "9.00 €"),
        (6.022e23, "0.00E+00", "6.02E+23"),
        (0.75, "# ?/?", "3/4"),
        (7, "000", "007"),
        (12, '[>999]0.0,"k";0', "12"),
    ],
)
def test_a_number_reads_as_the_sheet_shows_it(value, number_format, shown):
    assert shown_number(value, number_format) == shown


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (date(2025, 3, 4), "mm-dd-yy", "2025-03-04"),
        (date(2025, 3, 4), "DD/MM/YYYY", "04/03/2025"),
        (date(2025, 3, 4), "[$-F800]dddd\\,\\ mmmm\\ d\\,\\ yyyy", "Tuesday, March 4, 2025"),
        (date(2025, 3, 4), "mmm-yy;@", "Mar-25"),
        (date(2025, 3, 4), 'yyyy"年"m"月"d"日"', "2025年3月4日"),
        (datetime.fromisoformat("2025-03-04 14:05"), "d/m h:mm AM/PM", "4/3 2:05 PM"),
        (time(0, 1, 2, 500_000), "mm:ss.0", "01:02.5"),
        (timedelta(hours=30, minutes=5), "[h]:mm", "30:05"),
    ],
)
def test_a_date_or_time_reads_as_the_sheet_shows_it(value, number_format, shown):
    assert shown_moment(value, number_format) == shown


def test_a_passage_names_its_sheet_and_first_row_and_starts_with_the_header():
    book = workbook(["Elements"], [], [None, "Name", "Number"])
    for number in range(4, 200):
        book.active.append([None, f"element in row {number}", number])
    book.create_sheet("Units").append(["Force", "newton"])
    first, *rest, last = cited("a.xlsx", saved(book)).passages
    assert first[0] == "row 1, Data"
    assert first[1].startswith("Data\n\nElements\n\nName | Number\nelement in row 4 | 4\n")
    assert rest
    for location, text in rest:
        assert text.startswith(f"Name | Number\nelement in {location.removesuffix(', Data')} | ")
    assert last == ("row 1, Units", "Units\n\nForce | newton")


def test_a_merged_cell_stands_in_each_row_and_column_that_it_covers():
    book = workbook(
        ["Timetable"], ["Day", "Period", None], [None, 1, 2], ["Mon", "Lab"], [None, "Art", "PE"]
    )
    for area in ("A1:C1", "A2:A3", "B2:C2", "A4:A5", "B4:C4"):
        book.active.merge_cells(area)
    whole_sheet = rewritten(saved(book), SHEET, "A4:A5", "A4:A1048576")
    assert cited("a.xlsx", whole_sheet).text == (
        "Data\n\nTimetable\n\nDay | Period | Period\nDay | 1 | 2\nMon | Lab | Lab\nMon | Art | PE"
    )


def test_a_second_table_on_a_sheet_has_its_own_header():
    text = "Planet,Moons\nMars,2\n\nElements\nName,Number\n" + "Hydrogen,1\n" * 200
    assert cited("a.csv", text).passages[-1][1].startswith("Name | Number\nHydrogen | 1")


def test_what_the_teacher_does_not_see_is_left_out_and_counted():
    squared = CellRichText("m/s", TextBlock(InlineFont(vertAlign="superscript"), "2"))
    book = workbook(["Unit", "Key", "Sign"], [squared, "x", "m"], ["old", "y", "new"], ["z"])
    sheet = book.active
    sheet.column_dimensions["B"].hidden = sheet.row_dimensions[4].hidden = True
    sheet["C2"].font, sheet["A3"].font = Font("Symbol"), Font(strike=True)
    sheet["A1"].comment = Comment("Check", "")
    book.create_sheet("Marks").sheet_state = "hidden"
    read = cited("a.xlsx", saved(book))
    assert read.text == "Data\n\nUnit | Sign\nm/s² | μ\n| new"
    assert read.warnings == [
        ("sheet Data", "4 cells in hidden rows or columns were left out"),
        ("sheet Data", "1 piece of struck-out text was left out (“old”)"),
        ("sheet Data", "1 comment was left out"),
        ("sheet Marks", "1 hidden sheet was left out"),
    ]


@pytest.mark.parametrize(("result", "shown"), [("42", "42"), ("", "=6*7"), ("0", "=6*7")])
def test_a_formula_gives_its_result_or_else_itself_with_a_warning(result, shown):
    """A 0 in a file that asks to be recalculated is what XlsxWriter leaves."""
    data = rewritten(saved(workbook(["Sum", "=6*7"])), SHEET, "</f><v>", f"</f><v>{result}")
    read = cited("a.xlsx", data)
    assert read.text == f"Data\n\nSum | {shown}"
    unsaved = ("sheet Data", "1 formula with no saved result was given as typed (“B1”)")
    assert read.warnings == [unsaved] * (shown != "42")


@pytest.mark.parametrize(
    "text",
    [
        'Planet,"Mass, kg",Note\nMars,"0,64",Red; cold\nVenus,"4,87",\n',
        'Planet;Mass, kg;Note\r\n;;\r\nMars;0,64;"Red; cold"\r\n\r\nVenus;4,87\r\n',
        "\ufeffPlanet\tMass, kg\tNote\nMars\t0,64\tRed; cold\nVenus\t4,87\t",
        "sep=:\n:Planet::Mass, kg:Note\n:Mars::0,64:Red; cold\n:Venus::4,87",
        'Planet | Mass, kg | Note\nMars |="0,64"| "Red;\ncold"\nVenus | 4,87',
    ],
    ids=["commas", "semicolons", "tabs", "declared", "bars"],
)
def test_a_text_table_reads_the_same_however_it_was_saved(text):
    assert cited("a.csv", text) == ([("row 1", PLANETS)], [])


def test_a_list_with_a_few_commas_is_one_column():
    text = "Bring a ruler\nRead, then answer\nAsk"
    assert cited("a.csv", text).text == text


def test_an_unclosed_quote_or_a_far_column_is_reported():
    read = cited("a.csv", 'Size,Name\n"12 inch,ruler\n3,pen' + "," * 300 + "far")
    assert read.text == 'Size | Name\n"12 inch | ruler\n3 | pen'
    assert read.warnings == [
        ("row 2", "1 row with an unclosed quote was cut at every separator"),
        ("row 3", "1 cell beyond column 200 was left out"),
    ]


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_TEXT_BYTES"])
def test_the_limits_count_all_sheets_together(monkeypatch, limit):
    book = workbook(*[["ab"]] * 4)
    book.copy_worksheet(book.active)
    monkeypatch.setattr(grids, limit, {"MAX_ROWS": 7, "MAX_TEXT_BYTES": 30}[limit])
    assert refusal("a.xlsx", saved(book)).reason == "too_large"
