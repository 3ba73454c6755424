"""What a PowerPoint file yields."""

import io

import pytest
from lxml import etree
from PIL import Image
from pptx import Presentation
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.opc.package import Part
from pptx.opc.packuri import PackURI

from satchel.documents.blocks import Block
from satchel.documents.readers import archive
from satchel.documents.readers.office.slides import SlideShape, in_reading_order
from tests.documents.citing import cited, refusal, rewritten, saved

COVER, BULLETS, DIVIDER, TITLE_ONLY, BLANK = 0, 1, 2, 5, 6
SLIDE = "ppt/slides/slide1.xml"
OFFICE = "http://schemas.openxmlformats.org"
NAMES = (
    f'xmlns:a="{OFFICE}/drawingml/2006/main" xmlns:p="{OFFICE}/presentationml/2006/main" '
    f'xmlns:r="{OFFICE}/officeDocument/2006/relationships" xmlns:a14="urn:a14" '
    f'xmlns:mc="{OFFICE}/markup-compatibility/2006" xmlns:m="{OFFICE}/officeDocument/2006/math"'
)


@pytest.fixture
def deck():
    return Presentation()


def add(deck, title="", layout=BULLETS):
    slide = deck.slides.add_slide(deck.slide_layouts[layout])
    if title:
        slide.shapes.title.text = title
    return slide


def append(parent, xml):
    parent.extend(etree.fromstring(f"<x {NAMES}>{xml}</x>"))


def run(text, attributes="", inside=""):
    return f"<a:r><a:rPr {attributes}>{inside}</a:rPr><a:t>{text}</a:t></a:r>"


def body_of(deck, paragraphs):
    append(add(deck).placeholders[1].element.txBody, paragraphs)
    return cited("a.pptx", saved(deck))


def test_each_slide_is_cited_by_its_number_and_title_with_its_notes(deck):
    add(deck, "Forces", COVER)
    add(deck, "Contact", DIVIDER)
    slide = add(deck, "Friction")
    slide.placeholders[1].text = "It opposes motion."
    slide.notes_slide.notes_text_frame.text = "Rub your hands."
    add(deck, "Answers").element.set("show", "0")
    add(deck, "Friction (cont.)").placeholders[1].text = "It heats."
    assert cited("a.pptx", saved(deck)) == (
        [
            ("slide 1, Forces", "Forces"),
            ("slide 2, Forces > Contact", "Contact"),
            (
                "slide 3, Forces > Contact > Friction",
                "Friction\n\n- It opposes motion.\n\nSpeaker notes:\n\nRub your hands.",
            ),
            ("slide 5, Forces > Contact > Friction", "Friction (cont.)\n\n- It heats."),
        ],
        [("slide 4", "1 hidden slide was left out")],
    )


def test_runs_read_as_they_look(deck):
    runs = (
        run("47 ") + run("m", inside='<a:latin typeface="Symbol"/>') + run("F is "),
        run("not ", 'strike="sngStrike"') + run("2") + run("n", 'baseline="30000"'),
        run("+1", 'baseline="30000"') + run(" H") + run("2", 'baseline="-25000"') + run("O "),
        run("\uf0ae x", inside='<a:sym typeface="Symbol"/>'),
    )
    read = body_of(deck, f"<a:p>{''.join(runs)}</a:p>")
    assert read.text == "- 47 μF is 2^(n+1) H₂O → x"
    assert read.warnings == [("slide 1", "1 piece of struck-out text was left out (“not”)")]


def test_lists_count_as_powerpoint_does(deck):
    def item(text, bullet, level=0):
        return f'<a:p><a:pPr lvl="{level}">{bullet}</a:pPr>{run(text)}</a:p>'

    roman = '<a:buAutoNum type="romanUcPeriod" startAt="3"/>'
    letter = '<a:buAutoNum type="alphaLcParenR"/>'
    items = [("u", roman), ("v", letter, 1), ("w", letter, 1), ("x", roman), ("y", letter, 1)]
    read = body_of(deck, "".join(item(*each) for each in (*items, ("z", "<a:buNone/>"))))
    assert read.text == "III. u\n  a) v\n  b) w\nIV. x\n  a) y\n\nz"


def test_a_shape_with_an_equation_is_read_once_and_in_plain_letters(deck):
    power = "<m:e><m:r><m:t>\U0001d450</m:t></m:r></m:e><m:sup><m:r><m:t>2</m:t></m:r></m:sup>"
    maths = (
        f"<m:oMath><m:r><m:t>\U0001d438=\U0001d45a</m:t></m:r><m:sSup>{power}</m:sSup></m:oMath>"
    )
    shape = (
        '<p:sp><p:nvSpPr><p:cNvPr id="9" name=""/><p:cNvSpPr/><p:nvPr/></p:nvSpPr><p:spPr/>'
        "<p:txBody><a:p>{}</a:p></p:txBody></p:sp>"
    )
    choice = shape.format(f"{run('So ')}<a14:m>{maths}</a14:m>")
    append(
        add(deck, layout=BLANK).shapes.element,
        f"<mc:AlternateContent><mc:Choice>{choice}</mc:Choice>"
        f"<mc:Fallback>{shape.format(run('old'))}</mc:Fallback></mc:AlternateContent>",
    )
    assert cited("a.pptx", saved(deck)).text == "So E = mc²"


def test_groups_tables_and_charts_are_read_from_the_top_down(deck):
    shapes = add(deck, "Data", TITLE_ONLY).shapes
    values = CategoryChartData(number_format="0%")
    values.categories = ["Ice"]
    values.add_series("Loss", [0.25])
    shapes.add_chart(XL_CHART_TYPE.PIE, 0, 600, 100, 100, values)
    table = shapes.add_table(2, 2, 0, 300, 100, 100).table
    for cell, text in zip(table.iter_cells(), ["Surface", "μ", "Ice", "0.03"], strict=True):
        cell.text = text
    group = shapes.add_group_shape().shapes
    group.add_textbox(0, 100, 100, 50).text = "Second"
    group.add_textbox(0, 0, 100, 50).text = "First"
    assert cited("a.pptx", saved(deck)).text == (
        "Data\n\nFirst\n\nSecond\n\nSurface | μ\nIce | 0.03\n| Loss\nIce | 25%"
    )


def test_smartart_is_read_and_what_cannot_be_is_counted(deck):
    slide = add(deck, layout=BLANK)
    points = "".join(f'<pt modelId="{w}"><t><a:p>{run(w)}</a:p></t></pt>' for w in ("Sea", "Rain"))
    data = f"<dataModel {NAMES}><ptLst>{points}</ptLst></dataModel>".encode()
    part = Part(PackURI("/ppt/diagrams/data1.xml"), "text/xml", slide.part.package, data)
    key = slide.part.relate_to(part, f"{OFFICE}/officeDocument/2006/relationships/diagramData")
    for content in (f'<relIds r:dm="{key}"/>', '<p:oleObj progId="Equation.3"/>', "<p:oleObj/>"):
        append(
            slide.shapes.element,
            '<p:graphicFrame><p:nvGraphicFramePr><p:cNvPr id="9" name="Object"/><p:nvPr/>'
            f'</p:nvGraphicFramePr><p:xfrm/><a:graphic><a:graphicData uri="">{content}'
            "</a:graphicData></a:graphic></p:graphicFrame>",
        )
    Image.new("L", (1, 1)).save(picture := io.BytesIO(), "png")
    for description in ("A cloud", "image.png", ""):
        shape = slide.shapes.add_picture(picture, 0, 0)
        shape.element.find(".//{*}cNvPr").set("descr", description)
    read = cited("a.pptx", saved(deck))
    assert read.text == "- Sea\n- Rain\n\n[formula]\n\nA cloud"
    assert [message for _, message in read.warnings] == [
        "1 formula was marked [formula] and not read",
        "1 embedded object was left out (“Object”)",
        "2 pictures without a description were left out",
    ]


def test_many_hidden_slides_give_one_warning(deck):
    add(deck, "Shown")
    for _ in range(8):
        add(deck, "Old").element.set("show", "0")
    assert cited("a.pptx", saved(deck)).warnings == [
        ("slide 2 and 7 more places", "8 hidden slides were left out")
    ]


@pytest.mark.parametrize(
    "boxes",
    [
        [(0, 0, 9, 1), (0, 2, 4, 1), (0, 3, 4, 5), (5, 2, 4, 1), (5, 3, 4, 5), (0, 9, 9, 1)],
        [(0, 0, 2, 1), (5, 0, 4, 1), (0, 2, 2, 1), (5, 2, 4, 1), (0, 4, 2, 1), (5, 4, 4, 1)],
        [(0, 0, 2, 1), (0, 1, 2, 4), (3, 0, 2, 1), (3, 1, 2, 4), (6, 0, 2, 1), (6, 1, 2, 4)],
    ],
    ids=["two columns between lines", "terms beside meanings", "three cards"],
)
def test_shapes_are_read_by_their_places_whatever_order_they_were_drawn_in(boxes):
    shapes = [SlideShape([Block(str(number))], *box) for number, box in enumerate(boxes)]
    for drawn in (shapes, shapes[::-1], shapes[3:] + shapes[:3]):
        assert "".join(block.text for block in in_reading_order(drawn)) == "012345"


def test_a_slide_show_is_read_like_a_presentation(deck):
    add(deck, "Forces")
    show = rewritten(saved(deck), "[Content_Types].xml", "presentation.main", "slideshow.main")
    assert cited("a.ppsx", show).locations == ["slide 1, Forces"]


def test_the_limits_hold_before_the_library_opens_a_file(deck, monkeypatch):
    add(deck, "Forces")
    entity = rewritten(saved(deck), SLIDE, "<p:sld ", '<!DOCTYPE a [<!ENTITY b "c">]><p:sld ')
    assert "entities" in str(refusal("a.pptx", entity))
    assert "old .ppt" in str(refusal("a.pptx", b"\xd0\xcf\x11\xe0" + bytes(99)))
    monkeypatch.setattr(archive, "MAX_MARKUP_BYTES", 500_000)
    bomb = rewritten(saved(deck), SLIDE, "Forces", "a" * 500_000)
    assert refusal("a.pptx", bomb).reason == "too_large"
