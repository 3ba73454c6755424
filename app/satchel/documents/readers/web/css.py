"""The few CSS properties that change what a page says, for each element that is given them."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

import cssselect2
import tinycss2

from satchel.documents.readers.trees import Element

# Its keys are the values of `_KEYS`, and `marker` for the content of `::before` or `::marker`.
Style = dict[str, str]

_KEYS = {
    "font": "font",
    "font-family": "font",
    "text-decoration": "line",
    "text-decoration-line": "line",
    "vertical-align": "height",
    "list-style": "list",
    "list-style-type": "list",
}
_WORTH_PARSING = re.compile(
    r"(?i)line-through|list-style|counter|symbol|dings|dingbats|extra|align\s*:\s*su[bp]"
)
_FONT_SIZE = re.compile(r"^[^,\"']*\d[a-z%]*(?:\s*/\s*[\w.%]+)?\s+(?=[\"'A-Za-z])")


def declared_styles(page: Element, sheets: Iterable[str] = ()) -> dict[Element, Style]:
    """From the linked `sheets`, the page's own and `style` attributes. Nothing is inherited."""
    own = (sheet.text or "" for sheet in page.iter("style") if _on_screen(sheet.get("media", "")))
    styles: dict[Element, Style] = {}
    if _WORTH_PARSING.search(css := "\n".join([*sheets, *own])):
        matcher = _matcher(css)
        for element in cssselect2.ElementWrapper.from_html_root(page).iter_subtree():
            for *_, style in matcher.match(element):
                styles.setdefault(element.etree_element, {}).update(style)
    for element in page.xpath("//*[@style]"):
        if style := _inline(element.get("style")):
            styles.setdefault(element, {}).update(style)
    return styles


@lru_cache(maxsize=1)  # the chapters of a book share their sheets
def _matcher(css: str) -> Any:
    matcher = cssselect2.Matcher()
    for rule in _rules(tinycss2.parse_stylesheet(css)):
        declared = _declarations(rule.content)
        if not (style := _style(declared)) and "counter" not in declared.get("content", ""):
            continue
        try:
            selectors = cssselect2.compile_selector_list(rule.prelude)
        except cssselect2.SelectorError:
            continue  # as a browser does
        for selector in selectors:
            if selector.pseudo_element is None:
                matcher.add_selector(selector, style)
            elif selector.pseudo_element in ("before", "marker") and "content" in declared:
                matcher.add_selector(selector, {"marker": declared["content"]})
    return matcher


def _rules(nodes: Iterable[Any]) -> Iterator[Any]:
    for node in nodes:
        if node.type == "qualified-rule":
            yield node
        elif node.type == "at-rule" and node.content:
            media = node.lower_at_keyword == "media" and tinycss2.serialize(node.prelude)
            if node.lower_at_keyword in ("layer", "supports") or (media and _on_screen(media)):
                yield from _rules(tinycss2.parse_rule_list(node.content))


def _on_screen(media: str) -> bool:
    return any(each.strip() in ("", "all", "screen") for each in media.lower().split(","))


@lru_cache(maxsize=1024)
def _inline(attribute: str) -> Style:
    return (
        _style(_declarations(attribute))
        if re.search("(?i)font|decor|align|list", attribute)
        else {}
    )


def _declarations(source: Any) -> dict[str, str]:
    nodes = tinycss2.parse_blocks_contents(source, skip_comments=True)
    return {
        node.lower_name: tinycss2.serialize(node.value).strip()
        for node in nodes
        if node.type == "declaration"
    }


def _style(declared: dict[str, str]) -> Style:
    return {
        _KEYS[key]: (_FONT_SIZE.sub("", value) if key == "font" else value).lower()
        for key, value in declared.items()
        if key in _KEYS and value.lower() not in ("inherit", "unset")
    }
