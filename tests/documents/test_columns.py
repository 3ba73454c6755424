"""The order in which a scanned page is read, and which readings are trusted."""

import random

import pytest

from satchel.documents.readers.layout import page_blocks
from satchel.documents.scans.columns import PageScan, Strip, scan_lines
from satchel.documents.scans.legibility import legible_text, without_half_known


def column(name, count, top, left, width=900):
    return [
        Strip(f"{name}{n}", left, top + 50 * n, left + width, top + 50 * n + 45)
        for n in range(count)
    ]


def lines_of(strips):
    return scan_lines(PageScan(random.Random(1).sample(strips, len(strips)), 3300, 0), 1, 10)


LAYOUTS = {
    "two columns whose paragraphs end level": [
        *column("a", 4, 500, 100),
        *column("b", 4, 900, 100),
        *column("c", 4, 500, 1050),
        *column("d", 4, 900, 1050),
    ],
    "columns between a title and a section with a short heading": [
        *column("title", 2, 450, 100, 1850),
        *column("a", 6, 600, 100),
        *column("b", 6, 600, 1050),
        *column("heading", 1, 930, 100, 300),
        *column("c", 3, 1000, 100, 1850),
    ],
    "three columns with a caption across two": [
        *column("a", 12, 500, 100, 600),
        *column("b", 4, 500, 730, 600),
        *column("c", 4, 500, 1360, 600),
        *column("caption", 1, 750, 730, 1230),
        *column("d", 5, 850, 730, 600),
        *column("e", 5, 850, 1360, 600),
    ],
    "a header and a page number beside the columns": [
        *column("header", 1, 150, 1500, 450),
        *column("a", 50, 400, 100),
        *column("b", 9, 400, 1050),
        *column("number", 1, 3100, 100, 60),
    ],
    "a gutter so narrow that the strips overlap": [
        *column("a", 5, 500, 100),
        *column("b", 5, 500, 990),
    ],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_page_is_read_column_by_column(layout):
    strips = LAYOUTS[layout]
    assert [line.text for line in lines_of(strips)] == [strip.text for strip in strips]


def test_a_table_is_read_across():
    cells = [
        *column("a", 3, 500, 100, 200),
        *column("b", 3, 500, 400),
        *column("c", 3, 500, 1400, 99),
    ]
    assert [line.text for line in lines_of(cells)] == [f"a{n} | b{n} | c{n}" for n in range(3)]


def test_a_number_stays_with_its_item():
    numbers = [Strip(f"{n + 1}.", 100, 500 + 50 * n, 140, 545 + 50 * n) for n in range(2)]
    found = lines_of([*numbers, *column("Item", 2, 500, 220)])
    assert [line.text for line in found] == ["1. Item0", "2. Item1"]


def test_heavy_type_is_a_heading_unless_it_is_part_of_a_sentence():
    rows = [
        "Levers",
        "A lever is a bar that turns on a",
        "Fulcrum, which is the point",
        "that holds it.",
    ]
    strips = [
        Strip(text, 100, 500 + 50 * n, 100 + 20 * len(text), 545 + 50 * n, stroke)
        for n, (text, stroke) in enumerate(zip(rows, (6, 4, 6, 4), strict=True))
    ]
    blocks = [(block.kind, block.text) for block in page_blocks([lines_of(strips)], [])]
    assert blocks == [("heading", "Levers"), ("paragraph", " ".join(rows[1:]))]


@pytest.mark.parametrize(
    ("reading", "confidence", "ink", "kept"),
    [
        ("Işık hızı boşlukta sabittir.", 0.99, 5, "Işık hızı boşlukta sabittir."),
        ("力等于质量乘以加速度", 0.99, 7, "力等于质量乘以加速度"),
        ("The word  means force.", 0.99, 6, "The word […] means force."),
        ("  =     (Nt), 1687 ", 0.92, 12, ""),
        ("TT UA G YACIN IRPCAN", 0.42, 6, ""),
    ],
    ids=["Turkish", "Chinese", "a Hindi word", "Russian", "Bengali"],
)
def test_only_a_reading_that_accounts_for_its_ink_is_kept(reading, confidence, ink, kept):
    assert legible_text(reading, confidence, ink) == kept


def test_an_alphabet_that_the_model_half_knows_is_left_out():
    vietnamese = ["Nưc sôi mt trăm đ", "Cây xanh hp th ánh sáng", "Unit 3"]
    assert without_half_known(vietnamese) == ["", "", "Unit 3"]
    assert without_half_known(["δναη ισοται ε τη μζα"]) == [""]
    others = ["Δλ = 2πr sin θ", "Đaci uče o sili.", "L'été est là."]
    assert without_half_known(others) == others
