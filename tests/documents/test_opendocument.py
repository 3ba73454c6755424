"""What ODT, ODP and ODS files yield. The markup is of the shapes that LibreOffice writes."""

import pytest

from satchel.documents.readers.sheets import grids
from tests.documents.citing import cited, refusal
from tests.documents.makers import zipped

URN = "urn:oasis:names:tc:opendocument:xmlns"
NAMES = (
    " ".join(f'xmlns:{n}="{URN}:{n}:1.0"' for n in ("office", "style", "text", "table"))
    + f' xmlns:draw="{URN}:drawing:1.0" xmlns:presentation="{URN}:presentation:1.0"'
    + f' xmlns:svg="{URN}:svg-compatible:1.0" xmlns:chart="{URN}:chart:1.0"'
    + ' xmlns:xlink="http://www.w3.org/1999/xlink" xmlns:other="urn:other"'
)
STYLES = """
<style:style style:family="text" style:name="cut">
  <style:text-properties style:text-line-through-style="solid"/></style:style>
<style:style style:family="text" style:name="heir" style:parent-style-name="cut"/>
<style:style style:family="text" style:name="up">
  <style:text-properties style:text-position="super 58%"/></style:style>
<style:style style:family="text" style:name="down">
  <style:text-properties style:text-position="-33% 58%"/></style:style>
<style:style style:family="text" style:name="greek">
  <style:text-properties style:font-name="Symbol"/></style:style>
<style:style style:family="text" style:name="unseen">
  <style:text-properties text:display="none"/></style:style>
<style:style style:family="paragraph" style:name="Title"/>
<style:style style:family="drawing-page" style:name="skipped">
  <style:drawing-page-properties presentation:visibility="hidden"/></style:style>
<style:style style:family="table" style:name="skipped">
  <style:table-properties table:display="false"/></style:style>
<text:list-style style:name="L">
  <text:list-level-style-number text:level="1" style:num-format="a" style:num-suffix=")"/>
  <text:list-level-style-number text:level="2" style:num-format="i" text:display-levels="2"/>
  <text:list-level-style-bullet text:level="3"/>
  <text:list-level-style-number text:level="4" style:num-format="A"/></text:list-style>
<text:outline-style>
  <text:outline-level-style text:level="1" style:num-format="1" style:num-suffix="."/>
  <text:outline-level-style text:level="2" style:num-format=""/></text:outline-style>
"""


def content(kind, body):
    return f"<office:c {NAMES}><office:body><office:{kind}>{body}</office:{kind}></office:body></office:c>"  # noqa: E501


def odf(kind, body, others=()):
    return zipped(
        {
            "mimetype": f"application/vnd.oasis.opendocument.{kind}",
            "content.xml": content(kind, body),
            "styles.xml": f"<office:s {NAMES}><office:styles>{STYLES}</office:styles></office:s>",
            **dict(others),
        }
    )


def odt(body, others=()):
    return cited("a.odt", odf("text", body, others))


def p(text):
    return f"<text:p>{text}</text:p>"


def span(style, text):
    return f'<text:span text:style-name="{style}">{text}</text:span>'


def listed(*items, attributes=""):
    inner = "".join(f"<text:list-item>{each}</text:list-item>" for each in items)
    return f"<text:list {attributes}>{inner}</text:list>"


def cell(text="", attributes=""):
    return f"<table:table-cell {attributes}>{text and p(text)}</table:table-cell>"


def row(*cells, attributes=""):
    return f"<table:table-row {attributes}>{''.join(cells)}</table:table-row>"


def table(*rows, attributes='table:name="Data"'):
    return f"<table:table {attributes}>{''.join(rows)}</table:table>"


def frame(text, role="", top=0):
    return (
        f'<draw:frame presentation:class="{role}" svg:y="{top}cm" svg:height="1cm" svg:width="1in">'
        f"<draw:text-box>{p(text)}</draw:text-box></draw:frame>"
    )


def test_headings_have_their_numbers_and_the_contents_are_passed_over():
    read = odt(
        '<text:p text:style-name="Title">Physics</text:p>'
        f"<text:table-of-content>{p('Forces 1')}</text:table-of-content>"
        f'<text:h text:outline-level="1">Forces</text:h>{p("Push.")}'
        f'<text:h text:outline-level="2">Drag</text:h>{p("Air.")}'
        f'<text:h text:outline-level="1">Work</text:h>{p("Joules.")}'
    )
    assert read.locations == [
        "Physics > 1. Forces",
        "Physics > 1. Forces > Drag",
        "Physics > 2. Work",
    ]


def test_lists_count_and_go_on_as_writer_shows_them():
    style = 'text:style-name="L"'
    first = listed(p("u") + listed(p("v"), p("w") + listed(p("dot"))), p("x"), attributes=style)
    going_on = listed(p("y"), attributes=f'{style} text:continue-numbering="true"')
    assert odt(first + p("So") + going_on + listed(p("z"), attributes=style)).text == (
        "a) u\n  a.i v\n  a.ii w\n    - dot\nb) x\n\nSo\n\nc) y\na) z"
    )


def test_a_bullet_restarts_the_numbers_below_it():
    bullets = listed(p("u") + listed(p("v")), p("w") + listed(p("x")))
    text = odt(listed(listed(bullets), attributes='text:style-name="L"')).text
    assert text.split() == ["-", "u", "A", "v", "-", "w", "A", "x"]


def test_text_reads_as_it_looks_with_its_changes_accepted():
    read = odt(
        f"<text:tracked-changes><text:changed-region><text:deletion>{p('Monday')}</text:deletion>"
        "</text:changed-region></text:tracked-changes>"
        + p(
            f"47 {span('greek', 'm')}F is {span('heir', 'not')} 10{span('up', '3')}<text:change/>"
            f"<other:mark/> in\n  H{span('down', '2')}O{span('unseen', 'key')}"
            f"<office:annotation>{p('Check')}</office:annotation>"
            f"<text:note><text:note-citation>*</text:note-citation><text:note-body>{p('Pure.')}"
            '</text:note-body></text:note><text:line-break/><text:s text:c="2"/>end'
        )
    )
    assert read.text == "47 μF is 10³ in H₂O[1]\n  end\n\n[1] Pure."
    assert {message for _, message in read.warnings} == {
        "1 piece of struck-out text was left out (“not”)",
        "1 piece of hidden text was left out (“key”)",
        "1 tracked deletion was left out (“Monday”)",
        "1 comment was left out",
    }


def test_formulas_charts_tables_and_frames_are_read():
    def embedded(name):
        return f'<draw:frame><draw:object xlink:href="./{name}"/><draw:image/></draw:frame>'

    values = table(row(cell("Ice"), cell("2")))
    chart = f"<chart:chart><chart:title>{p('Pull')}</chart:title>{values}</chart:chart>"
    read = odt(
        p(f"So {embedded('F')} holds.{frame('Boxed.')}{embedded('C')}{embedded('Gone')}")
        + table(row(cell("A", 'table:number-columns-repeated="2"'), cell("B"))),
        {
            "F/content.xml": "<math><msup><mi>x</mi><mn>2</mn></msup></math>",
            "C/content.xml": content("chart", chart),
        },
    )
    assert read.text == "So x² holds.\n\nBoxed.\n\nPull\n\nIce | 2\nA | A | B"
    assert read.warnings == [("", "1 embedded object was left out")]


def test_slides_are_read_by_their_places_with_their_notes():
    shapes = frame("Second", top=5) + f"<draw:g>{frame('First', top=3)}</draw:g>"
    notes = f"<presentation:notes>{frame('Ask why.', 'notes')}</presentation:notes>"
    pages = (
        f'<draw:page draw:style-name="skipped">{frame("Key")}</draw:page><draw:page>{shapes}'
        f"{frame('Friction', 'title', 9)}{frame('2', 'page-number')}{notes}</draw:page>"
    )
    assert cited("a.odp", odf("presentation", pages)) == (
        [("slide 2, Friction", "Friction\n\nFirst\n\nSecond\n\nSpeaker notes:\n\nAsk why.")],
        [("slide 1", "1 hidden slide was left out")],
    )


def test_a_sheet_gives_what_it_shows_and_its_empty_repeats_cost_nothing():
    padding = cell(attributes='table:number-columns-repeated="16000"')
    sheets = table(
        row(padding, attributes='table:number-rows-repeated="1000000"'),
        row(cell("Day"), cell("Share"), padding),
        row(cell("Mon", 'table:number-rows-spanned="2"'), cell("25%", 'office:value="0.25"')),
        row("<table:covered-table-cell/>", cell(attributes='table:formula="of:=1/2"')),
        row(cell("Old"), attributes='table:visibility="collapse"'),
    ) + table(row(cell("Key")), attributes='table:name="Marks" table:style-name="skipped"')
    read = cited("a.ods", odf("spreadsheet", sheets))
    assert read.passages == [("row 1000001, Data", "Data\n\nDay | Share\nMon | 25%\nMon | =1/2")]
    assert [where for where, _ in read.warnings] == ["sheet Data", "sheet Data", "sheet Marks"]


def test_a_filled_row_that_repeats_without_end_is_refused(monkeypatch):
    monkeypatch.setattr(grids, "MAX_ROWS", 100)
    endless = table(row(cell("a"), attributes='table:number-rows-repeated="9000000000"'))
    assert refusal("a.ods", odf("spreadsheet", endless)).reason == "too_large"


@pytest.mark.parametrize(
    ("others", "words"),
    [
        ({"META-INF/manifest.xml": "<m><encryption-data/></m>"}, "password"),
        ({"mimetype": "application/epub+zip"}, "no OpenDocument text"),
        ({"content.xml": '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>'}, "entities"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(others, words):
    assert words in str(refusal("a.odt", odf("text", p("Text."), others)))
