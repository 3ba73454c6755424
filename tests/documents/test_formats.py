"""What HTML, Word, EPUB and PDF files yield."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from satchel.documents import Passage
from tests.documents.makers import PdfText, docx, epub, joined, lines, paragraph, pdf, read, run

X, TWO = "<mi>x</mi>", "<mn>2</mn>"


def test_a_web_page_loses_its_chrome_and_keeps_its_lesson(tmp_path):
    page = """<title>Site</title><script>track()</script><header><a href="/">Home</a></header>
        <nav>Menu</nav><div class="cookie-banner">Accept</div>
        <div class="menu"><h1>Tides<a class="headerlink" href="#t">¶</a></h1>
        <p>The <b>M</b>oon pulls
           the sea.<p hidden>Draft</p><aside>So does the Sun.</aside></div><footer>Legal</footer>"""
    text = "Tides\n\nThe Moon pulls the sea.\n\nSo does the Sun."
    assert read(tmp_path / "a.html", page) == [Passage(text, None, "Tides")]


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("x<sup>2</sup> H<sub>2</sub>O 10<sup>-3</sup>", "x² H₂O 10⁻³"),
        ("e<sup>i+1</sup> F<sub>net</sub>d on the 2<sup>nd</sup>", "e^(i+1) F_net d on the 2nd"),
        ("In 1905<sup><a href='#n'>3</a></sup>", "In 1905[3]"),
        (f"<math><mfrac><mrow>{X}<mo>+</mo>{TWO}</mrow>{TWO}</mfrac>{X}</math>", "(x+2)/2 x"),
        (f"<math><msup><mfrac>{X}{TWO}</mfrac>{TWO}</msup></math>", "(x/2)²"),
        (
            f"<math><msqrt>{TWO}{X}</msqrt><mo>=</mo><mroot>{X}<mn>3</mn></mroot></math>",
            "√(2x) = ³√x",
        ),
        (f"<math><msubsup>{X}<mi>i</mi>{TWO}</msubsup></math>", "x_i²"),
        ("<math><mmultiscripts><mi>C</mi><mprescripts/><none/><mn>14</mn></mmultiscripts>", "¹⁴C"),
        (f"<m:math><m:msup>{X}{TWO}</m:msup></m:math>", "x²"),
        (f'<i style="display: none"><math>{X}</math></i><img alt="x" aria-hidden="true">', "x"),
        ('<script type="math/tex">x^2</script>', "$x^2$"),
    ],
)
def test_maths_in_html_reads_as_it_looks(tmp_path, markup, text):
    assert joined(read(tmp_path / "a.html", f"<p>{markup}</p>")) == text


def test_merged_cells_appear_once_and_keep_the_columns_in_line(tmp_path):
    table = """<table><caption>Moons</caption><tr><th>A<th>B<th>C
        <tr><td rowspan=2>tall<td>1<td>2<tr><td>3<td>4<tr><td colspan=2>wide<td>5</table>"""
    rows = "A | B | C\ntall | 1 | 2\n| 3 | 4\nwide | | 5"
    assert joined(read(tmp_path / "a.html", table)) == f"Moons\n\n{rows}"


def test_careless_html_loses_no_text(tmp_path):
    page = "<body>" + "<font>a " * 1500 + "</body></html><p>after"
    assert joined(read(tmp_path / "a.html", page)).split() == ["a"] * 1500 + ["after"]


def test_xhtml_entities_are_not_expanded(tmp_path):
    page = '<!DOCTYPE html [<!ENTITY a "boom">]><html><script/><p>&a; caf&eacute;</p></html>'
    assert joined(read(tmp_path / "a.xhtml", page)) == "&a; café"


def test_word_headings_lists_and_notes_follow_their_styles(tmp_path):
    item = '<w:numPr><w:ilvl w:val="0"/><w:numId w:val="7"/></w:numPr>'
    document = docx(
        paragraph("Kräfte", '<w:pStyle w:val="Mine"/>')
        + paragraph(run("Push") + '<w:r><w:footnoteReference w:id="2"/></w:r>', item)
        + paragraph("Pull", item),
        styles='<w:style w:styleId="Mine"><w:basedOn w:val="berschrift1"/></w:style>'
        '<w:style w:styleId="berschrift1"><w:name w:val="heading 1"/></w:style>',
        numbering='<w:abstractNum w:abstractNumId="0"><w:lvl><w:numFmt w:val="lowerRoman"/>'
        '<w:lvlText w:val="(%1)"/></w:lvl></w:abstractNum>'
        '<w:num w:numId="7"><w:abstractNumId w:val="0"/></w:num>',
        footnotes=f'<w:footnote w:id="2">{paragraph("Gently.")}</w:footnote>',
    )
    text = "Kräfte\n\n(i) Push[1]\n\n[1] Gently.\n\n(ii) Pull"
    assert read(tmp_path / "a.docx", document) == [Passage(text, None, "Kräfte")]


def test_word_equations_and_superscripts_survive(tmp_path):
    def part(tag, text):
        return f"<m:{tag}><m:r><m:t>{text}</m:t></m:r></m:{tag}>"

    up = '<w:vertAlign w:val="superscript"/>'
    equation = (
        f"<m:oMath><m:sSup>{part('e', 'x')}{part('sup', '2')}</m:sSup><m:r><m:t>=</m:t></m:r>"
        f"<m:f>{part('num', 'a+b')}<m:den><m:rad>{part('e', 'c')}</m:rad></m:den></m:f></m:oMath>"
    )
    body = paragraph(run("10") + run("-", up) + run("3", up) + run(" if ") + equation)
    assert joined(read(tmp_path / "a.docx", docx(body))) == "10⁻³ if x² = (a+b)/(√c)"


def test_word_shows_revisions_as_accepted_and_a_text_box_once(tmp_path):
    box = f"<w:txbxContent>{paragraph('Boxed')}</w:txbxContent>"
    body = paragraph(
        f"<w:del>{run('old')}</w:del><w:ins>{run('new')}</w:ins>{run('key', '<w:vanish/>')}"
        f"<w:r><mc:AlternateContent><mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback>"
        "</mc:AlternateContent></w:r>"
    )
    row = f"<w:tr><w:tc>{paragraph('a')}</w:tc><w:tc>{paragraph('b')}</w:tc></w:tr>"
    document = docx(f"{body}<w:tbl>{row}</w:tbl>")
    assert joined(read(tmp_path / "a.docx", document)) == "new\n\nBoxed\n\na | b"


def test_a_book_is_read_in_spine_order_with_titles_from_its_contents(tmp_path):
    contents = (
        "<ncx><navPoint><navLabel><text>Last</text></navLabel>"
        '<content src="a%20b.xhtml#top"/></navPoint></ncx>'
    )
    chapters = {
        "z.xhtml": '<h1>First</h1><p>One <span epub:type="pagebreak">7</span>page.</p>',
        "a b.xhtml": "<p>Two.</p>",
    }
    assert read(tmp_path / "a.epub", epub(chapters, {"book/toc.ncx": contents})) == [
        Passage("First\n\nOne page.", None, "First"),
        Passage("Last\n\nTwo.", None, "Last"),
    ]


def test_pdf_words_are_mended_but_compounds_keep_their_hyphen(tmp_path):
    page = lines("A well-known \x01eld gives accel-", "eration in a well-", "known way.")
    text = "A well-known field gives acceleration in a well-known way."
    assert read(tmp_path / "a.pdf", pdf(page)) == [Passage(text, 1)]


def test_pdf_superscripts_stay_raised(tmp_path):
    page = [PdfText("The area is x", 600), PdfText("2", 604, 130.5, 7), PdfText("here.", 600, 138)]
    assert joined(read(tmp_path / "a.pdf", pdf(page))) == "The area is x² here."


def test_a_pdf_sentence_runs_on_across_columns_and_pages(tmp_path):
    first = lines("It starts on", "the left,") + lines("goes to the", "right and con-", x=320)
    assert read(tmp_path / "a.pdf", pdf(first, lines("tinues here. Then more."))) == [
        Passage("It starts on the left, goes to the right and continues here.", 1),
        Passage("Then more.", 2),
    ]


def test_running_headers_and_page_numbers_are_left_out(tmp_path):
    pages = [
        [PdfText(f"Physics notes {n}", 760), *lines("The same body."), PdfText(f"- {n} -", 30)]
        for n in (1, 2, 3)
    ]
    assert read(tmp_path / "a.pdf", pdf(*pages)) == [
        Passage("The same body.", n) for n in (1, 2, 3)
    ]


def test_a_header_that_changes_with_the_chapter_goes_but_a_numbered_title_stays(tmp_path):
    def first_words(*heads):
        pages = [[PdfText(head, 760), *lines("Body.")] for head in heads]
        return [passage.text.split()[0] for passage in read(tmp_path / "a.pdf", pdf(*pages))]

    assert first_words("On heat 11", "12 On light", "On sound 13") == ["Body."] * 3
    assert first_words("Lesson 1", "Lesson 2", "Lesson 3") == ["Lesson"] * 3


def test_pdf_headings_come_from_the_outline(tmp_path):
    pages = lines("Preface.", "1.1 Heat", "It flows."), lines("It shines.")
    assert read(tmp_path / "a.pdf", pdf(*pages, outline=[("Heat", 1), ("Light", 2)])) == [
        Passage("Preface.", 1),
        Passage("1.1 Heat\n\nIt flows.", 1, "1.1 Heat"),
        Passage("Light\n\nIt shines.", 2, "Light"),
    ]


def test_without_an_outline_large_type_is_a_heading(tmp_path):
    page = [
        PdfText("Heat", 700, size=20),
        PdfText("Flow", 670, size=14),
        *lines("From hot to cold."),
    ]
    assert [passage.heading for passage in read(tmp_path / "a.pdf", pdf(page))] == ["Heat > Flow"]


def test_pdfs_can_be_read_from_many_threads(tmp_path):
    def text(number):
        return joined(read(tmp_path / f"{number}.pdf", pdf(lines(f"File {number}."))))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(text, range(16))) == [f"File {number}." for number in range(16)]
