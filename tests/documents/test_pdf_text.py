"""The characters of a PDF come out as they were typed, or a warning says that they did not."""

import shutil
import subprocess

import pytest

from satchel.documents.formats import CourseFile
from satchel.documents.readers import pdf
from satchel.documents.readers.pdf_text import bidi, clusters

WIDTH = 5  # of every glyph, at the size of 10


class Page:
    """A page whose one font draws whichever characters it is asked for."""

    def __init__(self, font="Plain", producer=""):
        self.font, self.producer, self.annotations = font, producer, ""
        self.codes, self.content = {}, []

    def draw(self, glyphs, column=0, y=600, actual=None):
        """`glyphs` go from left to right. A number is a code that the font does not explain."""
        codes = bytes(
            each if isinstance(each, int) else self.codes.setdefault(each, 0xC0 + len(self.codes))
            for each in glyphs
        )
        shown = f"BT /F 10 Tf {72 + WIDTH * column} {y} Td <{codes.hex()}> Tj ET"
        if actual:
            shown = f"/Span<</ActualText<feff{actual.encode('utf-16-be').hex()}>>>BDC {shown} EMC"
        self.content.append(shown)
        return self

    def rule(self, first, last, y=603):
        self.content.append(f"{72 + WIDTH * first} {y} {WIDTH * (last - first)} 0.5 re f")
        return self

    def read(self):
        warnings = []
        file = CourseFile(self.saved(), warn=lambda *warning: warnings.append(warning))
        return "\n".join(block.text for block in pdf.read(file)), warnings

    def saved(self):
        meanings = " ".join(
            f"<{code:02x}> <{text.encode('utf-16-be').hex()}>" for text, code in self.codes.items()
        )
        streams = [
            " ".join(self.content),
            "1 begincodespacerange <00> <ff> endcodespacerange "
            f"{len(self.codes)} beginbfchar {meanings} endbfchar",
            "500 0 0 0 500 700 d1 0 0 500 700 re f",
        ]
        names = "".join(f"/g{code}x" for code in range(256))
        shapes = "".join(f"/g{code}x 7 0 R" for code in range(256))
        objects = [
            "<</Type/Catalog/Pages 2 0 R>>",
            "<</Type/Pages/Kids[3 0 R]/Count 1>>",
            "<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F 4 0 R>>>>"
            f"/Contents 5 0 R/Annots[{self.annotations}]>>",
            f"<</Type/Font/Subtype/Type3/BaseFont/{self.font}/FontMatrix[.001 0 0 .001 0 0]"
            f"/FontBBox[0 0 500 700]/FirstChar 0/LastChar 255/Widths[{'500 ' * 256}]"
            f"/Encoding<</Differences[0{names}]>>/CharProcs<<{shapes}>>/ToUnicode 6 0 R>>",
            *(f"<</Length {len(each)}>>\nstream\n{each}\nendstream" for each in streams),
            f"<</Producer({self.producer})>>",
        ]
        body = "".join(f"{n} 0 obj\n{each}\nendobj\n" for n, each in enumerate(objects, 1))
        return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R/Info 8 0 R>>\n%%EOF".encode()


@pytest.mark.parametrize(
    ("word", "column", "accent", "rise", "typed"),
    [
        ("Warme", 1, "¨", 0, "Wärme"),
        ("Ubung macht", 0, "¨", 2.5, "Übung macht"),
        ("naıve", 2, "¨", 0, "naïve"),
        ("garcon", 3, "¸", 0, "garçon"),
        ("Krsna", 1, ".", -2, "Kṛsna"),
        ("kata", 0, "¯", -7, "ḵata"),
        ("F = ma", 0, "\u20d7", 2.5, "F\u20d7 = ma"),
        ("x = 0", 2, "\u0338", 0, "x ≠ 0"),
        ("a ≡ b", 2, "\u0338", 0, "a ≢ b"),
        ("a ∈ B", 2, "/", 0, "a ∉ B"),
        ("a → b", 2, "∣", 0, "a ↦ b"),
    ],
)
def test_a_glyph_printed_over_another_makes_one_character(word, column, accent, rise, typed):
    page = Page().draw(word[:column]).draw(accent, column, 600 + rise).draw(word[column:], column)
    assert page.read() == (typed, [])


def test_accents_that_stand_by_themselves_are_kept():
    text = "x^y ~a `b` a/b, don´t."
    assert Page().draw(text).read() == (text, [])


@pytest.mark.parametrize(
    ("font", "producer", "glyphs", "typed"),
    [
        ("ABCDEF+CMSY10", "", ["x", 0x32, 0x68, "a", 0x69], "x∈⟨a⟩"),
        ("ABCDEF+CMEX10", "", [0x50, "x"], "∑x"),
        ("", "pdfTeX-1.40", [*b"\x10e\x1ecient\x11"], "“efficient”"),
        ("ABCDEF+SymbolMT", "", "47 \uf06dF \uf0b9", "47 μF ≠"),
        ("Wingdings-Regular", "", "Done \uf0fc", "Done ✓"),
    ],
)
def test_codes_of_known_fonts_are_read_as_what_they_draw(font, producer, glyphs, typed):
    assert Page(font, producer).draw(glyphs).read() == (typed, [])


def test_glyphs_without_characters_are_marked_and_counted():
    page = Page().draw([*"Take ", 0x24, 0x25, *" daily."]).draw([0x30, 0x31, 0x32], y=588)
    text, [(place, message)] = page.read()
    assert (text, place) == ("Take \ufffd daily.", "page 1")
    assert message.startswith("5 glyphs were not readable")


def test_a_font_from_before_unicode_is_named():
    _, [(place, message)] = Page("ABCDEF+KrutiDev010").draw("Hkkjr ,d ns'k gS").read()
    assert place == "page 1"
    assert "KrutiDev010" in message


def test_struck_out_words_are_left_out_with_a_warning():
    text, [(place, message)] = Page().draw("Pens are not allowed").rule(9, 12).read()
    assert (text, place) == ("Pens are allowed", "page 1")
    assert "“not”" in message


def test_words_struck_out_by_an_annotation_are_left_out():
    page = Page().draw("Pens are not allowed")
    corners = "117 608 132 608 117 598 132 598"
    page.annotations = f"<</Subtype/StrikeOut/Rect[117 598 132 608]/QuadPoints[{corners}]>>"
    assert page.read()[0] == "Pens are allowed"


@pytest.mark.parametrize("rule", [(0, 5, 598), (0, 5, 608), (-8, 40, 603)])
def test_underlines_overlines_and_the_lines_of_a_chart_strike_nothing(rule):
    assert Page().draw("Force").rule(*rule).read() == ("Force", [])


@pytest.mark.parametrize(
    ("pieces", "typed"),
    [
        (["<عظمة", "206", "<في الجسم"], "في الجسم 206 عظمة"),
        (["<هنا", "f(x) = 2.5", "<الدالة"], "الدالة f(x) = 2.5 هنا"),
        (["<هنا", "20-10", "<من"], "من 10-20 هنا"),
        (["<כאן", "10-20%", "<בין"], "בין 10-20% כאן"),
        (["<هو الحمض", "DNA", ".2"], "2. DNA هو الحمض"),
        (["<هنا", ")N(", "<نيوتن"], "نيوتن (N) هنا"),
        (["So", "<كتاب العلوم", "is a science book."], "So كتاب العلوم is a science book."),
    ],
)
def test_numbers_and_latin_words_keep_their_order_in_a_right_to_left_line(pieces, typed):
    seen = " ".join(piece[:0:-1] if piece[0] == "<" else piece for piece in pieces)
    order = bidi.typed_order(seen, bidi.runs_right_to_left(seen, not typed.startswith("So")))
    assert "".join(seen[index] for index in order) == typed


@pytest.mark.parametrize("brackets", [")(", "()"], ids=["as typed", "as shaped"])
def test_brackets_open_before_they_close_in_arabic(brackets):
    page = Page().draw(f"{brackets[0]}راح{brackets[1]} ءام")
    assert page.read() == ("ماء (حار)", [])


@pytest.mark.parametrize(
    "glyphs",
    [["\ufee1", "\ufefc", "\ufeb3"], ["م", "لا", "س"], ["م", "لا", "ـ", "س"]],
    ids=["presentation forms", "a ligature", "a kashida"],
)
def test_arabic_shapes_become_plain_letters(glyphs):
    assert Page().draw(glyphs).read() == ("سلام", [])


def test_only_between_arabic_letters_is_an_unnamed_glyph_of_libreoffice_a_kashida():
    page = Page(producer="LibreOffice 7.4").draw(["م", "لا", 4, "س"])
    assert page.read() == ("سلام", [])
    assert page.draw(["क", 5, "ख"], y=588).read()[0].endswith("क\ufffdख")


@pytest.mark.parametrize("points_first", [True, False])
def test_hebrew_points_stay_with_their_letters(points_first):
    page = Page()
    for column, (letter, point) in enumerate([("ר", ""), ("פ", "\u05b6"), ("ס", "\u05b5")]):
        for glyph in (point, letter) if points_first else (letter, point):
            page.draw(glyph, column)
    assert page.read() == ("ס\u05b5פ\u05b6ר", [])


def test_gaps_part_the_words_of_a_page_that_draws_no_spaces():
    assert Page().draw("راح").draw("ءام", 3.5).read() == ("ماء حار", [])


def test_a_right_to_left_paragraph_ends_with_a_short_line():
    page = Page().draw("ةيوئم ةئم ةجرد دنع يلغي ءاملا").draw(".رخبتيو", 22, 588)
    page.draw(".سمشلا لوح ماع لك رودت ضرألا", 1, 576)
    assert page.read()[0].split("\n") == [
        "الماء يغلي عند درجة مئة مئوية ويتبخر.",
        "الأرض تدور كل عام حول الشمس.",
    ]


def test_marked_clusters_are_read_once_each_even_when_they_repeat():
    page = Page().draw("िक", actual="कि").draw([1, 2], 2, actual="ता")
    assert page.draw([1, 2], 4, actual="ता").read() == ("किताता", [])


def test_vowel_signs_stored_before_their_consonant_are_moved_with_a_warning():
    text, [(_, message)] = Page().draw("िकताब की िस्थित").read()
    assert text == "किताब की स्थिति"
    assert "may be misspelt" in message


def test_a_page_that_cannot_be_put_in_order_is_kept_with_a_warning(monkeypatch):
    monkeypatch.setattr(clusters.playa, "parse", lambda *_, **__: {}["Contents"])
    text, [(place, message)] = Page().draw("ءام").read()
    assert (sorted(text), place) == (sorted("ماء"), "page 1")
    assert "may be misspelt" in message


PRINTED = {
    "rtl": [
        "قال James Watson عام 1953: لا تنقسم الخلايا (في جسم الإنسان) إلا بعد نسخ DNA كله.",
        "در سال ۱۴۰۲ دانش\u200cآموزان یاد گرفتند که گیاهان غذا می\u200cسازند.",
        "המים רותחים ב-100 מעלות (בלחץ רגיל), והמחיר עלה ב-25% השנה.",
    ],
    "ltr": [
        "पौधे सूर्य के प्रकाश से भोजन बनाते हैं, और विद्यार्थी इसे विज्ञान में पढ़ते हैं।",
        "উদ্ভিদ সূর্যের আলো ব্যবহার করে নিজের খাদ্য তৈরি করে এবং বেড়ে ওঠে।",
        "தாவரங்கள் சூரிய ஒளியைப் பயன்படுத்தி உணவு தயாரிக்கின்றன.",
        "พืชใช้แสงอาทิตย์ในการสร้างอาหารซึ่งจำเป็นต่อสิ่งมีชีวิตทั้งหมดบนโลก",
    ],
}


def test_what_a_browser_prints_reads_as_it_was_typed(browser):
    listed = shutil.which("fc-list") and subprocess.check_output(["fc-list", "FreeSerif"])
    if not listed:
        pytest.skip("The FreeSerif font is not installed. Debian has it in fonts-freefont-ttf.")
    tab = browser.new_page()
    tab.set_content(
        "<style>p {font: 16px FreeSerif; width: 13em; break-after: page}</style>"
        + "".join(f"<p dir={way}>{text}</p>" for way, texts in PRINTED.items() for text in texts)
    )
    blocks = pdf.read(CourseFile(tab.pdf(), warn=lambda *warning: pytest.fail(str(warning))))
    assert [block.text for block in blocks] == PRINTED["rtl"] + PRINTED["ltr"]
