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


def formulas(text):
    return [each.get("data-tex") for each in tree(text).find_class("formula")]


def cells(text):
    return [[cell.text_content() for cell in row] for row in tree(text).iter("tr")]


@pytest.mark.parametrize(
    ("text", "tex", "displayed"),
    [
        (r"So $\frac{a}{b}$.", r"\frac{a}{b}", False),
        (r"So \( a*b*c \).", "a*b*c", False),
        ("So $ x + 1 $.", "x + 1", False),
        ("So $x + 1 $.", "x + 1", False),
        ("In step 2 $ PV = nRT $ holds", "PV = nRT", False),
        ("So $ 2 sin x $.", "2 sin x", False),
        ("So $ |x| $.", "|x|", False),
        ("For $5, or $x$ dollars", "x", False),
        ("$5 and $10, so $ 15 $ in all", "15", False),
        ("The $n$th term", "n", False),
        (r"A 2$\times$3 grid", r"\times", False),
        ("H$_2$O", "_2", False),
        (r"It is $\$5$.", r"\$5", False),
        ("$a$ costs $5", "a", False),
        ("令$x=1$，则", "x=1", False),
        (r"$a \text{ if $b$}$", r"a \text{ if $b$}", False),
        (r"$$ a \\ b $$", r"a \\ b", True),
        (r"\[ a \\[2pt] b \]", r"a \\[2pt] b", True),
        ("So:\n\\[\nx\n=\ny\n\\]", "x\n=\ny", True),
        ("So: $$\nx\n- y\n$$, and on.", "x\n- y", True),
        ("$$\nx\n\n+ y\n$$", "x\n\n+ y", True),
        ("1. So:\n   $$\n   x\n   - y\n   $$\n2. Next", "x\n- y", True),
        ("> $$\n> x\n> - y\n> $$", "x\n- y", True),
        (
            "So\n\\begin{align*}\nx\n- y\n\\end{align*}",
            "\\begin{align*}\nx\n- y\n\\end{align*}",
            True,
        ),
        ("```math\nx\n```", "x", True),
    ],
)
def test_each_way_of_writing_a_formula_is_found(text, tex, displayed):
    assert (formulas(text), bool(tree(text).find_class("display"))) == ([tex], displayed)


def test_what_stands_around_a_formula_of_several_lines_is_still_markdown():
    text = "So: $$\na\n$$ and $$\n- b\n$$\n- one\n- two\n\n$$\nc\n$$\n# Head"
    assert formulas(text) == ["a", "- b", "c"]
    assert [block.tag for block in tree(text)] == ["p", "ul", "p", "h1"]
    assert formulas("$a$$b$") == ["a", "b"]


@pytest.mark.parametrize(
    "text",
    [
        "It costs $5, or $6 with tax.",
        "$5 and $10",
        "$5-$10, or $5 + $10 = $15",
        "From 5 $ up to 6 $ a day",
        "5 $ + 6 $ = 11 $",
        "$ 5 y $ 10",
        "5$ or 10$",
        "US$5 is about 7$",
        "原价$5，现价$4",
        "Type $ or $ twice",
        "Set $PATH:$HOME and $HOME/$USER",
        "$ echo $HOME",
        "$$ is no formula\n\nand nor is $$",
        "Cheap is $$ and dear is $$$",
        "Use <b> for bold",
        "2*3*4 and a*b*c and (a+b)*c*(d)",
        "x**2 + y**2 and x**n + y**n",
        "f(**a) and g(**b)",
    ],
)
def test_prices_variables_and_arithmetic_stay_as_written(text):
    assert (tree(text).text_content().split(), formulas(text)) == (text.split(), [])


def test_code_and_escaped_brackets_are_no_formulas():
    assert formulas("`$x$` and \\[1\\] and $5 `$`\n```\n$$x$$\n```") == []


@pytest.mark.parametrize(
    "formula",
    [
        "$$\n\\frac{a*b*c}{2} \\\\\n- x_1 + y_1\n=\n$$",
        "\\[ a^2 \\\\ \\{ *b* \\} \\]",
        "\\begin{align}\na &= b \\\\\n- c\n\\end{align}",
        "$\\{ *a* \\}$",
    ],
)
def test_a_formula_is_its_source_at_every_stage_of_being_written(formula):
    for end in range(6, len(formula) + 1):
        assert tree(f"So\n{formula[:end]}").text_content().split()[1:] == formula[:end].split()


@pytest.mark.parametrize(
    ("row", "shown"),
    [
        ("| $P(A|B)$ | 1 |", ["$P(A|B)$", "1"]),
        (r"| $P(A\|B)$ | $\|v\|$ |", ["$P(A|B)$", r"$\|v\|$"]),
        (r"|$|x|$|\(a | b\)|", ["$|x|$", r"\(a | b\)"]),
        (r"| `a || b` | `c \| d` |", ["a || b", "c | d"]),
        (r"a \| b | c", ["a | b", "c"]),
        ("| $5 | $|x|$ |", ["$5", "$|x|$"]),
        ("| $ | $ |", ["$", "$"]),
        ("| ` | ` |", ["`", "`"]),
        ("| a<br>b |", ["a\nb", ""]),
        ("| a | b | c |", ["a", "b", "c"]),
    ],
)
def test_a_row_of_a_table_keeps_all_its_cells(row, shown):
    assert cells(f"| x | y |\n|-|-|\n{row}")[1] == shown
    assert cells(f"{row}\n|-|-|")[0] == [cell for cell in shown if cell]


@pytest.mark.parametrize(
    ("text", "tag", "marked"),
    [
        ("**注意：**这是重点。", "strong", "注意："),
        ("这是**“重点”**的", "strong", "“重点”"),
        ("これは*（重要）*です", "em", "（重要）"),
        ("**스크립트(script)**는", "strong", "스크립트(script)"),
        ("~~错误。~~正确", "s", "错误。"),
        ("令**$x$**为", "strong", "$x$"),
        ("**Note:**this", "strong", "Note:"),
        ("**F**orce", "strong", "F"),
        ("rec**ei**ve", "strong", "ei"),
        ("*so 2*3 is six*", "em", "so 2*3 is six"),
    ],
)
def test_emphasis_needs_no_space_beside_it(text, tag, marked):
    assert [each.text_content() for each in tree(text).iter(tag)] == [marked]


@pytest.mark.parametrize(
    ("text", "directions"),
    [
        ("Python هي لغة برمجة", ["rtl"]),
        ("كتاب means a book", [None]),
        ("`for each in all` שלום", ["rtl"]),
        ("It reads as follows here.\n\nسلام دنیا\n\n12", [None, "rtl", None]),
        ("مرحبا بكم في هذا الدرس\n\nاستخدم Machine Learning\n\nHello", ["rtl", "rtl", None]),
    ],
)
def test_a_block_takes_the_direction_of_its_words(text, directions):
    assert [block.get("dir") for block in tree(text)] == directions


def test_code_is_coloured_and_very_long_text_is_shown_whole():
    assert tree("```python\nreturn 1\n```").find_class("code-k")[0].text == "return"
    long = "*<a>" * MAX_MARKDOWN_CHARS
    assert tree(long).text_content() == long


@pytest.mark.parametrize("text", [*HOSTILE[:5], "1. ____ is 2*3*4, `a` &amp; __b__", "$5 or $6"])
def test_a_question_keeps_all_but_its_formulas_as_written(text):
    [formula] = lxml.html.fragments_fromstring(render_formulas(f"$x^2$ {text}"))
    assert (formula.get("data-tex"), formula.tail) == ("x^2", f" {text}")
