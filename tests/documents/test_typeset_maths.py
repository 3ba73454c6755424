"""Formulas that KaTeX and MathJax left without MathML, in the shapes that they write."""

import pytest

from tests.documents.makers import heard


def span(classes, *content):
    return f'<span class="{classes}">{"".join(content)}</span>'


def stack(classes, *layers):
    """KaTeX's boxes, each with its height above the baseline."""
    strut = '<span class="pstrut" style="height:3em;"></span>'
    boxes = (f'<span style="top:{-3 - up}em;">{strut}{box}</span>' for up, box in layers)
    return span(classes, span("vlist-t", span("vlist-r", span("vlist", *boxes))))


def katex(*boxes):
    return span("katex", f'<span class="katex-html" aria-hidden="true">{"".join(boxes)}</span>')


def mjx(tag, *content):
    return f"<mjx-{tag}>{''.join(content)}</mjx-{tag}>"


def glyph(code):
    return mjx("mi", f'<mjx-c class="mjx-c{code} TEX-I"></mjx-c>')


def group(kind, *content, up=0):
    return f'<g data-mml-node="{kind}" transform="translate(9,{up})">{"".join(content)}</g>'


def drawn(code, kind="mi", up=0):
    return group(kind, f'<use data-c="{code}"></use>', up=up)


def chtml(*content):
    return mjx("container", mjx("math", *content))


def svg(*content):
    return mjx("container", f"<svg><g>{group('math', *content)}</g></svg>")


X, TWO, SUM = span("mord", "x"), span("mord", "2"), span("mord", "a+b")
CX, C1, C2 = glyph("1D465"), glyph("31"), glyph("32")
FORMULAS = [
    (katex(span("mord", X, stack("msupsub", (0.4, TWO)))), "x²"),
    (katex(span("mord", X, stack("msupsub", (-0.2, TWO)))), "x₂"),
    (katex(stack("mfrac", (-0.3, TWO), (0.2, span("frac-line")), (0.4, SUM))), "(a+b)/2"),
    (katex(stack("mord sqrt", (0, SUM), (0.1, "<svg><path d='M95,702'/></svg>"))), "√(a+b)"),
    (katex(X, span("rlap", "\ue020"), span("mrel", "="), TWO), "x ≠ 2"),
    (katex(stack("mord katex-accent", (0, X), (0, "<svg><path d='M377 20c0'/></svg>"))), "x⃗"),
    (
        katex(span("mtable", stack("c", (1, X), (-1, TWO)), stack("c", (1, SUM), (-1, X)))),
        "x, a+b; 2, x",
    ),
    (span("katex", span("katex-mathml", "<math><mi>y</mi></math>"), span("katex-html", "y")), "y"),
    (chtml(mjx("msubsup", CX, mjx("script", C2, mjx("spacer"), C1))), "x₁²"),
    (chtml(mjx("mfrac", mjx("frac", mjx("num", C1), mjx("dbox", mjx("den", CX))))), "1/x"),
    (
        chtml(
            mjx(
                "munderover",
                mjx("over", C2),
                mjx("box", mjx("munder", mjx("base", glyph("2211")), mjx("under", C1))),
            )
        ),
        "∑₁²",
    ),
    (chtml(mjx("mroot", mjx("root", C2), mjx("surd", mjx("mo", "√")), mjx("box", CX))), "²√x"),
    (svg(group("msubsup", drawn("1D465"), drawn("32", up=400), drawn("31", up=-200))), "x₁²"),
    (svg(group("msqrt", f"<g>{drawn('1D465')}</g>", drawn("221A", "mo"))), "√x"),
    (svg(group("msqrt", drawn("221A", "mo"), f"<g>{drawn('1D465')}</g>")), "√x"),
    (svg(group("mfrac", drawn("31"), drawn("32"), "<rect></rect>")), "1/2"),
    (
        span("MathJax_Preview", "x2")
        + span("MathJax", "x2")
        + "<script type=math/tex>x^2</script>",
        "$x^2$",
    ),
    ('<script type="math/tex; mode=display">% <![CDATA[\na<b %]]></script>', "$a<b$"),
    ('<span class=MathJax_SVG data-mathml="<math><mi>y</mi></math>"><svg></svg></span>', "y"),
    (
        span(
            "mjx-chtml",
            span(
                "mjx-msubsup",
                span("mjx-base", span("mjx-mi", "x")),
                span("mjx-sub", span("mjx-mn", "2")),
            ),
        ),
        "x₂",
    ),
]


@pytest.mark.parametrize(("markup", "text"), FORMULAS, ids=range(len(FORMULAS)))
def test_a_typeset_formula_is_read_once_with_its_structure(markup, text):
    assert heard("a.html", f"<p>So {markup} holds.") == (f"So {text} holds.", [])


def test_a_formula_with_a_sign_that_cannot_be_named_is_marked_and_not_half_read():
    text, [warning] = heard("a.html", f"<p>So {katex(X, '<svg><path d=M1/></svg>', TWO)} holds.")
    assert text == "So [formula] holds."
    assert "1 formula" in warning
