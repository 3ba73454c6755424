"""Web pages, books and Markdown say what a learner sees in them, or warn of what is missing."""

import pytest

from satchel.documents import UnreadableFile
from satchel.documents.files import split_text
from tests.documents.makers import epub, heard, joined


@pytest.mark.parametrize(
    "markup",
    [
        "47 <font face=Symbol>m</font>F",
        "47 <font face='SYMBOL, serif'><i>m</i></font>F",
        "47 <span style='FONT-FAMILY:\"Symbol\"'>&#xF06D;</span>F",
        "47 <span style='font: italic 12pt/14pt Symbol'>m</span>F",
        "47 <span style='font-family:Symbol'>μ<b style='font:7pt \"Times\"'>F</b></span>",
        "<style><!-- @media screen{p .g{font-family:Symbol}} --></style><p>47 <i class=g>m</i>F",
        "47 <span style=\"font-family:'Segoe UI Symbol', Symbol\">μF</span>",
    ],
)
def test_the_symbol_font_gives_the_letter_that_it_draws(markup):
    assert heard("a.html", markup) == ("47 μF", [])


@pytest.mark.parametrize("name", ["a.html", "a.md", "a.txt"])
def test_a_symbol_that_lost_its_font_is_read_with_a_warning(name):
    text, [warning] = heard(name, "\uf0b7 47 \uf06dF")
    assert text == "• 47 μF"
    assert "1 symbol without its font" in warning


def test_dingbats_are_named_and_a_font_with_no_table_is_warned_of():
    text, [warning] = heard("a.html", "<font face=Wingdings>ü à</font> <font face='MT Extra'>h")
    assert text == "✓ → \ufffd"
    assert "mt extra" in warning.lower()


@pytest.mark.parametrize(
    ("name", "struck"),
    [
        ("a.html", "<s>not</s>"),
        ("a.html", "<DEL><b>not</b></DEL>"),
        ("a.html", "<span style='text-decoration: underline line-through'>not</span>"),
        ("a.html", "<style>.c3{text-decoration-line:line-through}</style><i class=c3>not</i>"),
        ("a.md", "~~not~~"),
        ("a.md", "<strike>not</strike>"),
    ],
)
def test_struck_out_text_is_left_out_and_quoted_in_a_warning(name, struck):
    text, [warning] = heard(name, f"<h1>Exam</h1>\n\nNotes are {struck} allowed.")
    assert text == "Exam\nNotes are allowed."
    assert warning.startswith("Exam: 1 piece of struck-out text was left out (“not”)")


def test_a_line_that_is_not_drawn_strikes_nothing():
    page = """<style>@media print { b { text-decoration: line-through } }
        b:hover { text-decoration: line-through }</style>
        <s style="text-decoration:none">a</s> <b>b"""
    assert heard("a.html", page) == ("a b", [])


def test_many_places_share_one_warning():
    _, [warning] = heard("a.html", "".join(f"<h2>Week {n}</h2><s>x</s>" for n in range(1, 41)))
    assert warning.startswith("Week 1 and 39 more places: 40 pieces")


def test_a_power_raised_by_css_stays_a_power():
    page = "<style>.c{vertical-align:super}</style><p>10<span class=c>3</span>"
    assert heard("a.html", page) == ("10³", [])


@pytest.mark.parametrize(
    ("listing", "labels"),
    [
        ("<ol type=a><li>x<li>x", "a. b."),
        ("<ol type=I start=4><li>x<li value=9>x<li>x", "IV. IX. X."),
        ("<ol reversed><li>x<li>x<li>x", "3. 2. 1."),
        ("<ol start=-1><li>x<li>x", "-1. 0."),
        ("<ol type=A start=26><li>x<li>x<li>x", "Z. AA. AB."),
        ("<ol type=a><li>x<li hidden><li><s>x</s><li>x", "a. c."),
        ("<ol type=a><li>x<ol type=i><li>x</ol><li>x", "a. i. b."),
        ("<ul style='list-style: inside lower-greek'><li>x<li>x", "α. β."),
        ("<style>ol ol{list-style-type:upper-alpha}</style><ol><li>x<ol><li>x", "1. A."),
        ("<ol style='list-style-type:bengali'><li>x<li>x", "১. ২."),
        (
            "<style>ol{list-style:none} .k>li:before{content:'(' counter(c,lower-latin) ') '}"
            "</style><ol class=k><li>x<li>x",
            "(a) (b)",
        ),
        ("<ol type=a><li><pre>x</pre><li><h3>x</h3>", "a. b."),
    ],
)
def test_list_items_have_the_labels_that_a_browser_shows(listing, labels):
    text, _ = heard("a.html", listing)
    assert text.replace("x", "").split() == labels.split()


def test_a_list_style_that_is_not_known_is_warned_of():
    text, [warning] = heard("a.html", "<ol style='list-style-type:armenian'><li>x<li>y")
    assert text == "1. x\n2. y"
    assert "2 list labels" in warning


@pytest.mark.parametrize(
    "closed",
    [
        "<details><summary>Why?</summary>Heat.</details>",
        "<h2><button aria-controls=p>Why?</button></h2><div id=p hidden>Heat.</div>",
        "<header><button data-bs-target='#p'>Why?</button></header><p id=p hidden>Heat.",
        "<button class=collapsible>Why?</button><div class=content>Heat.</div>",
        "<button>Why?</button><div style='DISPLAY: none'>Heat.</div>",
        "<p><a href='#' onclick=\"show('p')\">Why?</a><p id=p style='display:none'>Heat.",
        "<h3 role=tab aria-controls=p>Why?</h3><div id=p aria-hidden=true hidden>Heat.</div>",
        "<p>Why?</p><div class='quiz-answer' hidden>Heat.</div>",
        "<p>Why?</p><div aria-hidden=true>Heat.</div>",
    ],
)
def test_a_closed_panel_is_read_under_its_title(closed):
    assert heard("a.html", closed) == ("Why?\nHeat.", [])


def test_each_tab_is_named_beside_its_own_panel():
    page = """<nav><button role=tab aria-controls=a>Acids</button>
        <a data-bs-toggle=tab href=#b>Bases</a></nav>
        <div id=a role=tabpanel>Below 7.</div><div id=b role=tabpanel hidden><p>Above 7.</div>"""
    assert heard("a.html", page) == ("Acids\nBelow 7.\nBases\nAbove 7.", [])


def test_menus_commands_and_decoration_stay_out_without_a_word():
    page = """<button aria-controls=m aria-expanded=false>Menu</button>
        <ul id=m hidden><li><a href=/>Home</a></ul>
        <button aria-controls=c>Settings</button><div id=c role=dialog hidden>Cookies?</div>
        <img src=logo.png><img src=a.png alt=""><img src=t.gif width=1 height=1>
        <p>The <button>nucleus</button> holds DNA.<i aria-hidden=true>expand_more</i>
        <svg viewBox="0 0 9 9"><title>Link</title></svg><button>Copy</button>"""
    assert heard("a.html", page) == ("The nucleus holds DNA.", [])


@pytest.mark.parametrize(
    ("markup", "text", "told"),
    [
        ("<p>So.<p hidden>Draft", "So.", "hidden text"),
        ("<p>So <img src=eqn12.gif> holds.", "So [formula] holds.", "1 formula"),
        ("<p>So <img src=image001.png height=20> holds.", "So [picture] holds.", "image001.png"),
        ("<p>So.</p><img src=cell.png alt=cell.png>", "So.", "1 picture"),
        ("<p>So.</p><iframe src=v title=Mitosis></iframe>", "So.", "Mitosis"),
        (f"<main>So.</main><div><p>{'A glossary entry. ' * 6}</div>", "So.", "main part"),
        ("<p>So <mjx-container><svg><path/></svg></mjx-container>.", "So [formula].", "1 formula"),
    ],
)
def test_what_cannot_be_read_is_warned_of(markup, text, told):
    read, [warning] = heard("a.html", markup)
    assert read == text
    assert told in warning


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<svg><title>Cell</title><text>Wall</text><text>Core</text></svg>", "Cell; Wall; Core"),
        ("<p>It is <select><option>hot<option>cold</select>.", "It is [hot / cold]."),
        ("<body style='display:none'><p>Shown by a script.", "Shown by a script."),
        ("<main>One.</main><main>And two.</main>", "One.\nAnd two."),
        ("<div><header><h2>Heat</h2></header>It flows.</div>", "Heat\nIt flows."),
        ("<img src='https://latex.codecogs.com/png.image?x%5E2'>", "$x^2$"),
        ("<img data-equation-content='x^2' alt='LaTeX: x^2'>", "$x^2$"),
    ],
)
def test_words_in_unusual_places_are_read(markup, text):
    assert heard("a.html", markup) == (text, [])


def test_blocks_nested_too_deeply_are_refused_for_that_and_not_as_damage():
    with pytest.raises(UnreadableFile, match="nested blocks"):
        heard("a.html", "<div>a" * 1000)


def test_a_book_uses_its_style_sheets_and_names_the_chapter_in_a_warning():
    chapter = """<link rel="stylesheet" href="../s.css"/><p>47 <i class="g">m</i>F<a href="#n">*</a>
        <del>not</del></p><aside id="n" hidden="">Roughly.</aside>"""
    text, [warning] = heard(
        "a.epub", epub({"one.xhtml": chapter}, {"s.css": ".g{font:1em Symbol}"})
    )
    assert text == "47 μF*\nRoughly."
    assert warning.startswith("one.xhtml: 1 piece of struck-out")


@pytest.mark.parametrize(
    ("markdown", "kept"),
    [
        (">" * 60 + " deep", "deep"),
        ("".join(f"{'  ' * n}- level{n}\n" for n in range(30)) + "\nafter", "level29\nafter"),
        ("|a|b|\n|-|-|\n|size|`x|y` or |z|.|", "size | x|y or |z|."),
        ("Put it in the <title> tag.\n\nThen save.", "<title> tag.\nThen save."),
        ("<script> runs code.\n\nThen save.", "<script> runs code.\nThen save."),
        ("A sentence starts with <s> here.", "with <s> here."),
        ("<!-- opens a comment.\n\nThen save.", "<!-- opens a comment.\nThen save."),
        ("Six sevens?\n\n[Answer]: 42", "[Answer]: 42"),
        ("Format it with {:.2f} instead.", "{:.2f}"),
        ("---\nNote: read this\n\nIt is on the exam\n---\nEnd", "It is on the exam"),
        ("About ~5 or ~6, and `~~x~~`", "~5 or ~6, and ~~x~~"),
    ],
)
def test_markdown_loses_no_text_to_its_parser(markdown, kept):
    text, warnings = heard("a.md", markdown)
    assert kept in text
    assert not warnings


def test_markdown_warns_of_a_picture_with_no_description_but_hides_link_addresses():
    text, [warning] = heard("a.md", "See [this][1].\n\n![](my cell.png)\n\n[1]: notes.html")
    assert text == "See this."
    assert "my cell.png" in warning


def test_pasted_text_keeps_its_struck_words_marked_since_no_warning_could_be_given():
    assert joined(split_text("Notes are ~~not~~ allowed.")) == "Notes are ~~not~~ allowed."
