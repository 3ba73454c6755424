import lxml.html
import pytest
from hypothesis import given
from hypothesis import strategies as st

from satchel.api.page.markdown import MAX_MARKDOWN_CHARS, render, render_formulas

HOSTILE = [
    "<script>alert(1)</script>",
    "<img src=x onerror=alert(1)>",
    "[x](javascript:alert(1))",
    "[x](/sessions)",
    "![x](https://page.example/leak)",
    r"$\text{<img src=x onerror=alert(1)>}$",
    r"$\href{javascript:alert(1)}{x}$",
    r"$\style{position:fixed}{x}$",
    '```"><script>\nx\n```',
    "\ud83d",
]


def tree(text):
    return lxml.html.fragment_fromstring(render(text), create_parent=True)


@given(st.lists(st.sampled_from([*HOSTILE, *"$`\n[]()\\<>*|"]) | st.text(max_size=4)).map("".join))
def test_no_text_becomes_anything_that_runs_or_loads(text):
    for element in tree(text).iter():
        assert element.tag not in ("script", "img", "style", "iframe", "form", "svg")
        assert not [
            name for name in element.attrib if name.startswith(("on", "src", "style", "id"))
        ]
        assert element.get("href", "http:").lower().startswith(("http:", "https:", "mailto:"))


@pytest.mark.parametrize(
    ("text", "display"),
    [
        (r"So $\frac{a}{b}$.", "inline"),
        (r"So \( \frac{a}{b} \).", "inline"),
        ("$$\n\\frac{a}{b}\n$$", "block"),
        ("So:\n\\[\n\\frac{a}{b}\n\\]", "block"),
        (r"So $ \frac{a}{b} $.", "inline"),
        ("So:\n\\[\nx\n=\n\\frac{a}{b}\n\\]", "block"),
        ("1. So:\n   $$\n   x\n   - \\frac{a}{b}\n   $$", "block"),
    ],
)
def test_each_way_of_writing_a_formula_gives_mathml(text, display):
    (formula,) = tree(text).iter("math")
    assert (formula.get("display"), len(formula.findall(".//mfrac"))) == (display, 1)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("It costs $5, or $6 with tax.", "It costs $5, or $6 with tax."),
        ("From 5 $ up to 6 $ a day", "From 5 $ up to 6 $ a day"),
        (r"$$\begin{aligned} a &= b \\ c &= d \end{aligned}$$", "a=bc=d"),
        ("$$ is no formula\n\nand nor is $$", "$$ is no formula\nand nor is $$"),
        ("Use <b> for bold", "Use <b> for bold"),
        (r"`\(x\)`", r"\(x\)"),
        (r"$a < \alpha$", "a<α"),
        (r"$x^$", "x^"),
    ],
)
def test_text_keeps_its_meaning(text, shown):
    assert tree(text).text_content().strip() == shown


def test_code_is_coloured_and_very_long_text_is_shown_whole():
    assert tree("```python\nreturn 1\n```").find_class("code-k")[0].text == "return"
    long = "*<a>" * MAX_MARKDOWN_CHARS
    assert tree(long).text_content() == long


def test_a_boxed_answer_keeps_its_box():
    assert tree(r"$\boxed{4}$").find(".//menclose").get("notation") == "box"


@pytest.mark.parametrize("text", [*HOSTILE[:5], "1. ____ is 2*3*4, `a` &amp; __b__", "$5 or $6"])
def test_a_question_keeps_all_but_its_formulas_as_written(text):
    [formula] = lxml.html.fragments_fromstring(render_formulas(f"$x^2$ {text}"))
    assert (formula.tag, formula.tail) == ("math", f" {text}")
