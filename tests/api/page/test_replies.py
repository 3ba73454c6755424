"""What the reader sees of a reply: which glyph stands where."""

import re

import pytest
from playwright.sync_api import expect

from tests.api.page.test_page import ask, replies

# The box of each character that is drawn. A formula's MathML is only for screen readers.
GLYPHS = """root => {
  const [glyphs, range] = [[], new Range()];
  const texts = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  for (let text; (text = texts.nextNode()); )
    for (let n = 0; n < text.length && !text.parentElement.closest("math"); n++) {
      range.setStart(text, n);
      range.setEnd(text, n + 1);
      const { left, right, top, bottom } = range.getBoundingClientRect();
      const isClear = getComputedStyle(text.parentElement).color.endsWith("/ 0)");
      if (!isClear && /[^\\s\\u200b]/.test(text.data[n]))
        glyphs.push({ text: text.data[n], left, right, middle: (top + bottom) / 2 });
    }
  return glyphs;
}"""
TERMS = " + ".join("abcdefghijklmnopqrstuvwxyz")


@pytest.fixture
def show(page, app):
    """Gives the element of each reply."""

    def show_replies(*texts):
        app.sessions.save("s", [{"role": "assistant", "content": text} for text in texts])
        page.locator("#sessions button").first.click()
        expect(replies(page)).to_have_count(len(texts))
        page.evaluate("document.fonts.ready.then(() => true)")
        return replies(page).all()

    return show_replies


def glyphs(element):
    return element.evaluate(GLYPHS)


def glyph(element, text):
    return next(each for each in glyphs(element) if each["text"] == text)


def seen(element):
    """Its lines, each read from the left."""
    lines = []
    for each in sorted(glyphs(element), key=lambda each: each["middle"]):
        if not lines or each["middle"] - lines[-1][0]["middle"] > 12:
            lines.append([])
        lines[-1].append(each)
    return ["".join(g["text"] for g in sorted(line, key=lambda g: g["left"])) for line in lines]


def edges(element):
    box = element.bounding_box()
    return box["x"], box["x"] + box["width"]


def test_each_block_runs_in_its_own_direction_and_code_from_the_left(show):
    code, inline, english = show(
        "هذه هي الدالة:\n\n```python\ndef roots(a, b, c):\n```",
        "Python تكتب `i++` ثم $x - 1$ ثم j++ ثم 3 + y = 7 هنا.",
        "This is how they say it:\n\nمرحبا بكم!\n\n- One thing\n- שלום?\n\nThank you\nشكرا لك؛",
    )
    assert seen(code.locator("pre")) == ["defroots(a,b,c):"]
    assert glyph(code, "d")["left"] < edges(code)[0] + 30
    assert re.findall("[!-~−]+", *seen(inline)) == [".", "3+y=7", "j++", "x−1", "i++", "Python"]
    left, right = edges(english)
    assert [line[0] for line in seen(english)] == ["T", "!", "O", "?", "T", "؛"]
    assert glyph(english, "T")["left"] == pytest.approx(left, abs=2)
    for first in "مش":
        assert glyph(english, first)["right"] == pytest.approx(right, abs=2)
    assert right - 60 < glyph(english, "ש")["right"] < right - 15  # with room for its bullet


def test_formulas_read_as_they_were_written(show):
    cases = {
        r"$$ x + y = 5 \\ x - y = 1 $$": ["x+y=5", "x−y=1"],
        r"$$ a &= b \\ c &= d $$": ["a=b", "c=d"],
        "$ x + 1 $ for $5 and $10": ["x+1for$5and$10"],
        "\\begin{equation}\nF = ma \\label{law}\n\\end{equation}": ["F=ma"],
        "\\begin{eqnarray}\na &=& b \\\\\nc &=& d\n\\end{eqnarray}": ["a=b", "c=d"],
        "$50% + x$": ["50%+x"],
        r"$\ce{2H2O}$": ["2H2O"],
        r"$\vec{v} = \fcolorbox{red}{white}{1}$": ["v=1"],  # KaTeX styles these by attribute
    }
    tagged, inline, negated, sine, boxed, *shown = show(
        r"$$x = 3 \tag{2}$$",
        r"$x = 3 \tag{2}$",
        r"$a \not= b$",
        r"$\sin x$",
        r"$\boxed{4}$",
        *cases,
    )
    assert [seen(each) for each in shown] == [*cases.values()]
    for each in (tagged, inline):
        assert glyph(each, "(")["left"] - glyph(each, "3")["right"] > 20
    stroke, equals = glyph(negated, "\ue020"), glyph(negated, "=")
    assert stroke["left"] == pytest.approx(equals["left"], abs=2)
    assert glyph(sine, "x")["left"] - glyph(sine, "n")["right"] > 2
    left, right = edges(boxed.locator(".fbox"))
    assert left < glyph(boxed, "4")["left"] < right
    fonts = "[...document.fonts].filter(font => font.status == 'loaded').map(font => font.family)"
    assert "KaTeX_Math" in str(sine.page.evaluate(fonts))


def test_a_formula_that_cannot_be_typeset_is_shown_as_its_source(show):
    sources = [
        r"$\frac{a}$",
        r"$\unheardof{x}$",
        r"$\href{https://page.example}{x}$",
        r"$\includegraphics{static/icon.svg}$",
        r"$\htmlStyle{position:fixed}{x}$",
        r"$\def\a#1{\a{#1#1}}\a{x}$",
        r"$$\begin{alignat}{999999999} a \end{alignat}$$",
        r"$\raisebox{-99999em}{x}$",
        r"$$\frac{a*b*c}{",
    ]
    markup, huge, *shown = show(r"$\text{<img src=x>}$", r"$\rule{9999em}{9999em}$", *sources)
    assert [each.inner_text().strip() for each in shown] == sources
    assert seen(markup) == ["<imgsrc=x>"]
    assert huge.bounding_box()["height"] < 500


def test_on_a_phone_a_long_formula_wraps_or_shows_that_it_goes_on(page, show):
    inline, displayed, *unbreakable = show(
        f"So ${TERMS}$", rf"$${TERMS} \tag{{1}}$$", rf"$\left({TERMS}\right)$", f"$${{{TERMS}}}$$"
    )
    page.set_viewport_size({"width": 360, "height": 640})
    assert "".join(seen(inline)) == "So" + TERMS.replace(" ", "")
    assert "".join(seen(displayed)) == TERMS.replace(" ", "") + "(1)"
    for each in (inline, displayed):
        assert max(one["right"] for one in glyphs(each)) <= edges(each)[1] <= 360
    for each in unbreakable:
        scroller = each.locator("[data-more]")
        expect(scroller).to_have_attribute("data-more", "right")
        expect(scroller).not_to_have_css("mask-image", "none")
        assert glyph(each, "a")["left"] >= edges(each)[0]
        scroller.evaluate("element => element.scrollTo(9999, 0)")
        expect(scroller).to_have_attribute("data-more", "left")
        assert glyph(each, "z")["right"] <= edges(each)[1]


def test_a_table_keeps_its_cells_and_alignment_and_chinese_its_emphasis(show):
    table, chinese = show(
        "| Wide on the left | Wide in the middle | Wide on the right |\n|:--|:-:|--:|\n"
        "| $P(A|B)$ | `|` | 7 | more |",
        "**注意：**这是重点。",
    )
    cells = table.locator("td").all()
    assert [seen(cell) for cell in cells] == [["P(A∣B)"], ["|"], ["7"], ["more"]]
    assert glyph(cells[0], "P")["left"] < edges(cells[0])[0] + 15
    assert glyph(cells[1], "|")["left"] == pytest.approx(sum(edges(cells[1])) / 2, abs=8)
    assert glyph(cells[2], "7")["right"] > edges(cells[2])[1] - 15
    assert seen(chinese) == ["注意：这是重点。"]
    expect(chinese.get_by_text("注意：", exact=True)).to_have_css("font-weight", "700")


def test_a_formula_is_copied_as_its_source(page, show):
    [reply] = show("So $x^2$ is\n\n$$\\frac{a}{b}$$")
    page.get_by_label("Message", exact=True).blur()
    reply.evaluate("element => getSelection().selectAllChildren(element)")
    page.keyboard.press("ControlOrMeta+c")
    page.get_by_label("Message", exact=True).focus()
    page.keyboard.press("ControlOrMeta+v")
    expect(page.locator("#question")).to_have_value("So $x^2$ is\n\n$$\\frac{a}{b}$$")


def test_a_selection_and_sideways_scrolls_stay_while_a_reply_streams(page, provider):
    start = f"```\n{'wide' * 99}\n```\n\n$${{{TERMS}+{TERMS}}}$$\n\nKeep these words $\\frac{{a}} "
    provider.reply = start + "{b}$ and more."
    provider.delay = 0.05
    provider.hold_after = len(start.split())
    ask(page, "Go on")
    expect(page.locator(".live .formula").last).to_have_text(r"$\frac{a}")
    scrollers = page.locator(".prose :is(pre, .display)")
    scrollers.evaluate_all("all => all.forEach(each => each.scrollTo(50, 0))")
    page.locator(".live .prose > p").last.evaluate(
        "({ firstChild: text }) => getSelection().setBaseAndExtent(text, 5, text, 16)"
    )
    provider.release()
    provider.hold_after = len(provider.reply.split())
    expect(page.locator(".live mfrac")).to_have_count(1)
    assert page.evaluate("String(getSelection())") == "these words"
    assert scrollers.evaluate_all("all => all.map(each => each.scrollLeft)") == [50, 50]
