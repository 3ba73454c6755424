"""Word documents say what a learner sees in them, or warn of what is missing."""

import io
import zipfile

import pytest

from satchel.documents import UnreadableFile
from satchel.documents.readers import counters
from tests.documents.makers import docx, heard, paragraph, run, zipped

SYMBOL = '<w:rFonts w:ascii="Symbol" w:hAnsi="Symbol"/>'


def word(body, **parts):
    return heard("a.docx", docx(body, **parts))


def linking(body, part, content):
    """A document whose link `k` names another part."""
    main = zipfile.ZipFile(io.BytesIO(docx(body))).read("word/document.xml")
    links = f'<Relationships><Relationship Id="k" Target="/{part}"/></Relationships>'
    return zipped({"word/document.xml": main, "word/_rels/document.xml.rels": links, part: content})


def style(key, formatting, base=""):
    content = f'<w:basedOn w:val="{base}"/><w:rPr>{formatting}</w:rPr>'
    return f'<w:style w:styleId="{key}">{content}</w:style>'


def field(instruction):
    begin, end = (f'<w:r><w:fldChar w:fldCharType="{each}"/></w:r>' for each in ("begin", "end"))
    return f"{begin}<w:r><w:instrText>{instruction}</w:instrText></w:r>{end}"


@pytest.mark.parametrize(
    "micro",
    [
        run("m", SYMBOL),
        run("\uf06d", SYMBOL),
        run("μ", SYMBOL),
        run("m", '<w:rStyle w:val="Mine"/><w:rFonts w:cs="Arial"/>'),
        '<w:r><w:sym w:font="Symbol" w:char="F06D"/></w:r>',
        '<w:r><w:sym w:font="symbol" w:char="006d"/></w:r>',
        '<w:r><w:sym w:font="Arial" w:char="03BC"/></w:r>',
        f"<m:oMath><m:r><w:rPr>{SYMBOL}</w:rPr><m:t>m</m:t></m:r></m:oMath>",
        field('SYMBOL 109 \\f "Symbol" \\s 12'),
    ],
)
def test_microfarads_never_become_millifarads(micro):
    styles = style("Greek", SYMBOL) + style("Mine", "", "Greek")
    assert word(paragraph(run("47 ") + micro + run("F")), styles=styles) == ("47 μF", [])


def test_a_paragraph_style_sets_the_font_unless_the_run_has_its_own():
    runs = run("a£b") + run(" holds", '<w:rFonts w:asciiTheme="minorHAnsi"/>')
    body = paragraph(runs, '<w:pStyle w:val="Greek"/>')
    assert word(body, styles=style("Greek", SYMBOL)) == ("α≤β holds", [])


def test_ticks_check_boxes_and_emoji_are_read():
    box = '<w:fldChar w:fldCharType="begin"><w:ffData><w:checkBox><w:checked/></w:checkBox>'
    body = paragraph(
        f'<w:r><w:sym w:font="Wingdings" w:char="F0FC"/>{box}</w:ffData></w:fldChar>'
        "<mc:AlternateContent><mc:Choice/><mc:Fallback><w:t>😊</w:t></mc:Fallback>"
        "</mc:AlternateContent></w:r>"
    )
    assert word(body) == ("✓☒😊", [])


@pytest.mark.parametrize(
    "line", ["<w:strike/>", '<w:dstrike w:val="true"/>', '<w:rStyle w:val="Old"/>']
)
def test_struck_out_runs_are_one_piece_in_a_warning_at_their_heading(line):
    body = paragraph("Exam", '<w:pStyle w:val="Heading1"/>') + paragraph(
        run("Notes are ") + run("n", line) + run("ot", line) + run(" allowed.")
    )
    text, [warning] = word(body, styles=style("Old", "<w:strike/>"))
    assert text == "Exam\nNotes are allowed."
    assert warning.startswith("Exam: 1 piece of struck-out text was left out (“not”)")


def test_a_run_can_undo_the_line_through_its_paragraph():
    runs = run("a") + run("b", '<w:strike w:val="0"/>') + run("c", '<w:rStyle w:val="Old"/>')
    text, _ = word(paragraph(runs, '<w:pStyle w:val="Old"/>'), styles=style("Old", "<w:strike/>"))
    assert text == "bc"


def test_digits_raised_by_hand_are_a_power_but_a_shifted_date_is_not():
    up = '<w:position w:val="6"/>'
    assert word(paragraph(run("10") + run("3", up) + run(" by ") + run("4", up))) == (
        "10³ by 4",
        [],
    )


def test_lists_go_on_restart_and_keep_the_number_of_a_struck_item():
    def item(key, depth=0, text="x"):
        return paragraph(
            text, f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="{key}"/></w:numPr>'
        )

    levels = "".join(
        f'<w:lvl w:ilvl="{n}"><w:numFmt w:val="{kind}"/><w:lvlText w:val="%{n + 1})"/></w:lvl>'
        for n, kind in enumerate(["upperRoman", "russianLower"])
    )
    restart = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="90"/></w:lvlOverride>'
    numbering = f'<w:abstractNum w:abstractNumId="0">{levels}</w:abstractNum>' + "".join(
        f'<w:num w:numId="{key}"><w:abstractNumId w:val="0"/>{restart * (key == 3)}</w:num>'
        for key in (1, 2, 3)
    )
    body = item(1) + item(1, 1) + item(1, 1, run("x", "<w:strike/>")) + item(1, 1)
    text, _ = word(body + item(2) + item(2, 1) + item(3) + item(3), numbering=numbering)
    assert text.replace("x", "").split() == ["I)", "а)", "в)", "II)", "а)", "XC)", "XCI)"]


@pytest.mark.parametrize(
    ("number", "kind", "label"),
    [
        (28, "lowerLetter", "bb"),
        (28, "lower-latin", "ab"),
        (1994, "upperRoman", "MCMXCIV"),
        (7, "decimalZero", "07"),
        (12, "ordinal", "12th"),
        (15, "hebrew1", "טו"),
        (21, "chineseCounting", "二十一"),
        (3, "arabicAbjad", "ج"),
        (10, "hindiNumbers", "१०"),
        (10**9, "lowerLetter", "1000000000"),
    ],
)
def test_a_number_is_written_in_the_style_of_its_list(number, kind, label):
    assert counters.label(number, kind) == label


def drawing(content):
    return f"<w:r><w:drawing>{content}</w:drawing></w:r>"


def test_smartart_is_read_in_the_order_of_its_outline_and_not_of_its_file():
    points = "".join(
        f'<pt modelId="{key}"><t><p><r><t>{key}</t></r></p></t></pt>'
        for key in ("Rain", "Mist", "Sun")
    )
    links = "".join(
        f'<cxn srcId="{parent}" destId="{child}" srcOrd="{order}"/>'
        for parent, child, order in [
            (0, "Rain", 10),
            (0, "Sun", 2),
            ("Sun", "Mist", 0),
            ("Mist", 0, 0),
        ]
    )
    points += '<pt modelId="0" type="doc"/>'
    data = f"<model><ptLst>{points}</ptLst><cxnLst>{links}</cxnLst></model>"
    document = linking(paragraph(drawing('<relIds dm="k"/>')), "word/data.xml", data)
    assert heard("a.docx", document) == ("- Sun\n  - Mist\n- Rain", [])


def test_a_chart_gives_its_title_and_values():
    chart = """<space><title><p><r><t>Passes</t></r></p></title><ser><tx><v>Maths</v></tx>
        <cat><pt idx="0"><v>May</v></pt><pt idx="1"><v>June</v></pt></cat>
        <val><formatCode>0%</formatCode>
        <pt idx="1"><v>0.56999999999999995</v></pt></val></ser></space>"""
    document = linking(paragraph(drawing('<chart id="k"/>')), "word/chart.xml", chart)
    assert heard("a.docx", document) == ("Passes\n| Maths\nMay\nJune | 57%", [])


@pytest.mark.parametrize(
    ("part", "content"),
    [
        ("in.html", "<p>47 <font face=Symbol>m</font>F"),
        ("in.txt", "47 μF"),
        ("in.docx", docx(paragraph("47 μF"))),
        (
            "in.mht",
            "Content-Type: text/html; charset=utf-8\nContent-Transfer-Encoding: quoted-printable"
            "\n\n<p>47 =CE=BCF",
        ),
    ],
    ids=["html", "text", "docx", "mht"],
)
def test_an_inserted_file_is_read_in_its_place(part, content):
    body = f'{paragraph("Use")}<w:altChunk id="k"/>{paragraph("here.")}'
    assert heard("a.docx", linking(body, part, content)) == ("Use\n47 μF\nhere.", [])


def test_inserted_documents_count_towards_the_limit_of_the_one_that_holds_them(monkeypatch):
    monkeypatch.setattr("satchel.documents.readers.docx.MAX_MARKUP_BYTES", 50_000)
    document = linking('<w:altChunk id="k"/>' * 3, "in.docx", docx(paragraph("a " * 10_000)))
    with pytest.raises(UnreadableFile, match="over the limit"):
        heard("a.docx", document)


@pytest.mark.parametrize(
    ("content", "text", "told"),
    [
        (
            '<w:r><w:object><OLEObject ProgID="Equation.3"/></w:object></w:r>',
            "[formula]",
            "1 formula",
        ),
        (field("EQ \\f(1,2)"), "[formula]", "\\f(1,2)"),
        ('<w:r><w:object><OLEObject ProgID="Excel.Sheet.12"/></w:object></w:r>', "", "Excel"),
        (
            drawing('<docPr descr="A cat\nDescription automatically generated"/><blip/>'),
            "[picture]",
            "1 picture",
        ),
        (drawing('<relIds dm="lost"/>'), "", "1 diagram"),
        ('<w:r><w:sym w:font="MT Extra" w:char="F068"/></w:r>', "\ufffd", "MT Extra"),
        (run("key", "<w:vanish/>"), "", "hidden text"),
        ("<w:del><w:r><w:delText>not</w:delText></w:r></w:del>", "", "tracked deletion"),
        ('<w:r><w:commentReference w:id="1"/></w:r>', "", "1 comment"),
    ],
)
def test_what_cannot_be_read_is_warned_of(content, text, told):
    read, [warning] = word(paragraph(run("So (") + content + run(").")))
    assert read == f"So ({text})."
    assert told in warning


def test_a_described_picture_is_read_and_decoration_passes_without_a_word():
    body = paragraph(drawing('<docPr descr="A cell."/><blip/>'))
    body += paragraph(drawing('<decorative val="1"/><blip/>'))
    body += paragraph(drawing('<extent cx="5000000" cy="20000"/><blip/>'))
    assert word(body) == ("A cell.", [])
