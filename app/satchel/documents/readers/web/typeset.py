"""The formulas of a web page, in whichever form its maths library left them."""

import html
import re

from satchel.documents.readers.mathml import mathml_text
from satchel.documents.readers.omissions import FORMULA_MARK
from satchel.documents.readers.trees import Element, name, parse_html, text_of
from satchel.documents.readers.web.katex import katex_text
from satchel.documents.readers.web.mathjax import mathjax_text

_MATHJAX_2 = re.compile(r"MathJax(?:_(?:Preview|Display|CHTML|SVG|SVG_Display))?|mjx-chtml")
_SOURCES = ("data-latex", "data-tex", "data-math", "aria-label", "alttext")


def formula_in(element: Element) -> str | None:
    """The text of the formula that `element` is, or None if it is not one."""
    tag, classes = name(element), element.get("class", "").split()
    if tag == "math":
        text = mathml_text(element)
        return f" {text} " if element.get("display") == "block" else text
    if tag == "script":
        return _script(element)
    if tag == "img" and (mathml := element.get("data-mathml")):  # Wiris disguises its markup
        return mathml_text(parse_html(mathml.translate(str.maketrans("«»¨§", '<>"&'))))
    if element.get("id", "").startswith("MathJax_"):
        return ""  # its progress message, and its samples of fonts
    if "katex" in classes or "katex-html" in classes:
        text = _inner_mathml(element) or katex_text(element) or _source(element)
    elif tag == "mjx-container" or (tag != "body" and any(map(_MATHJAX_2.fullmatch, classes))):
        if _has_script(element):
            return ""
        if "MathJax_Preview" in classes:
            rendered = element.xpath("following-sibling::*[1][contains(@class, 'MathJax')]")
            return "" if rendered else None
        text = _inner_mathml(element) or mathjax_text(element) or _source(element)
    else:
        return None
    displayed = element.get("display") or element.xpath("parent::*[@class='katex-display']")
    return f" {text} " if displayed or tag == "div" else text


def _script(script: Element) -> str | None:
    kind, source = script.get("type", "").partition(";")[0], text_of(script).strip()
    if kind == "math/mml":
        return mathml_text(parse_html(source))
    if not kind.startswith("math/"):
        return None
    if source.startswith("%"):  # kramdown wraps it in CDATA, which `parse_html` has escaped
        source = html.unescape(source.strip("% \n"))
    return f" ${source}$ " if "display" in script.get("type", "") else f"${source}$"


def _has_script(rendering: Element) -> bool:
    """MathJax 2 leaves the source in a script after its preview and its rendering."""
    return bool(rendering.xpath("following-sibling::*[1][starts-with(@type, 'math/')]"))


def _inner_mathml(element: Element) -> str:
    for each in element.iter():
        if name(each) == "math":
            return mathml_text(each) or _tex("".join(map(text_of, each.iter("annotation"))))
        if mathml := each.get("data-mathml"):
            return mathml_text(parse_html(mathml))
    return ""


def _source(element: Element) -> str:
    for each in (*element.iter(), *element.xpath("parent::*")):
        for key in _SOURCES:
            if source := each.get(key):
                return _tex(source) if key.startswith("data") else source
    return element.findtext(".//title") or FORMULA_MARK


def _tex(source: str) -> str:
    return f"${source.strip()}$" if source.strip() else ""
