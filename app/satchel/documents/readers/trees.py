"""Parsing HTML and XML with no entity expansion and no outside access."""

import html
import re
from typing import TypeAlias

from lxml import etree

from satchel.documents.refusals import damaged, too_large

Element: TypeAlias = etree._Element

_DOCTYPE = re.compile(r"\A(?>.{0,2000}?<!DOCTYPE)[^<>\[]*\[.*?\]\s*>", re.DOTALL)
_CDATA = re.compile(r"<!\[CDATA\[((?:(?!<!\[CDATA\[).)*?)\]\]>", re.DOTALL)
_SELF_CLOSED = re.compile(r"<(script|style|title|textarea|iframe)\b([^<>]*)/>", re.IGNORECASE)
_PAGE_END = re.compile(r"</(?:body|html)\s*>", re.IGNORECASE)


def parse_html(markup: str) -> Element:
    """XHTML comes here too: books are often ill-formed, and use entities that XML lacks."""
    markup = _DOCTYPE.sub("", markup)  # its entity declarations would show as text
    markup = _CDATA.sub(lambda section: html.escape(section[1]), markup)
    markup = _SELF_CLOSED.sub(r"<\1\2></\1>", markup)
    markup = _PAGE_END.sub("", markup)  # browsers show what follows; libxml2 would drop it
    parser = etree.HTMLParser(
        encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True
    )
    root: Element | None = etree.fromstring(markup.encode() or b" ", parser)
    if any("depth" in error.message for error in parser.error_log):
        raise too_large("2,048 nested elements")
    return etree.Element("html") if root is None else root


def parse_xml(data: bytes) -> Element:
    parser = etree.XMLParser(
        resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True
    )
    try:
        root = etree.fromstring(data, parser)
    except etree.XMLSyntaxError:
        raise damaged("its XML is malformed") from None
    if next(root.iter(etree.Entity), None) is not None:
        raise damaged("it uses XML entities, which are not expanded")
    return root


def name(element: Element) -> str:
    """The tag without its namespace or prefix."""
    return str(element.tag).rpartition("}")[2].rpartition(":")[2]


def attribute(element: Element | None, wanted: str) -> str | None:
    """An attribute in whichever namespace: Word has two sets of them."""
    pairs = () if element is None else element.items()
    return next((value for key, value in pairs if key.rpartition("}")[2] == wanted), None)


def text_of(element: Element) -> str:
    return "".join(element.itertext())
