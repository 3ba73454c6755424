"""Telling a web page's content from the navigation, banners and scripts around it."""

import re

from satchel.documents.trees import Element, name, text_of

_NEVER_TEXT = {"head", "script", "style", "template", "svg", "iframe", "select", "rp", "rt"}
_CHROME_TAGS = {"nav", "noscript", "button", "dialog", "search"}
_CHROME_ROLES = {"navigation", "banner", "contentinfo", "search", "menu", "menubar", "dialog"}
_CHROME_NAMES = re.compile(
    r"(?:(?:site|page|main|top|mw)[-_])?"
    r"(?:nav|navbar|navbox|navigation|menu|breadcrumbs?|footer|toc|editsection|headerlink"
    r"|noprint|catlinks|skip-link|jump-link|ads?|advertisement|share|social)"
    r"|(?:cookie|consent)[-_]?(?:banner|bar|notice|consent|popup)"
)
_HIDING_STYLE = re.compile(r"display\s*:\s*none")


def is_unseen(element: Element) -> bool:
    if name(element) in _NEVER_TEXT or "pagebreak" in element.get("epub:type", ""):
        return True
    if element.get("aria-hidden") == "true" or element.get("role") == "doc-pagebreak":
        return not element.xpath(".//math")
    hidden = element.get("hidden") == "" or _HIDING_STYLE.search(element.get("style", ""))
    # Sites hide MathML and show a picture of it.
    return bool(hidden or element.get("hidden") == "hidden") and not element.xpath(".//math")


def content_of(page: Element) -> Element:
    """The page's main part, with the chrome inside it emptied."""
    mains = [main for main in page.xpath("//main | //*[@role='main']") if text_of(main).strip()]
    content: Element = max(mains, key=_length, default=page)
    whole = _length(content)
    for element in list(content.iterdescendants()):
        # A class name is only a hint: a wrapper called "menu" may hold the whole lesson.
        if _is_chrome(element) or (_is_named_chrome(element) and _length(element) < whole / 2):
            element.clear(keep_tail=True)
    if content is not page and content.find(".//h1") is None:
        for title in page.xpath("//h1[not(ancestor::nav or ancestor::a or a)]")[-1:]:
            title.tail, content.text = content.text, None
            content.insert(0, title)
    return content


def _is_chrome(element: Element) -> bool:
    tag = name(element)
    if tag == "ul" and next(element.iterancestors("header", "footer"), None) is not None:
        return _mostly_links(element)
    if tag in ("header", "footer", "aside"):
        within = next(element.iterancestors("main", "article", "section", "blockquote"), None)
        return (
            within is None and (tag != "aside" or _mostly_links(element)) and not _titled(element)
        )
    return tag in _CHROME_TAGS or element.get("role") in _CHROME_ROLES


def _is_named_chrome(element: Element) -> bool:
    classes = element.get("class", "").lower().split()
    identifier = element.get("id", "").lower()
    if "sidebar" in (*classes, identifier):
        return _mostly_links(element)
    # The id of a heading or section is often made from its title, which may well be "Navigation".
    if name(element) in ("div", "ul", "table") and "section" not in classes:
        classes.append(identifier)
    return any(map(_CHROME_NAMES.fullmatch, classes))


def _titled(element: Element) -> bool:
    return bool(element.xpath(".//h1[not(a or ancestor::a)]"))


def _mostly_links(element: Element) -> bool:
    return sum(map(_length, element.iter("a"))) > _length(element) / 2


def _length(element: Element) -> int:
    texts = element.xpath(".//text()[not(parent::script or parent::style)]")
    return sum(len(text.strip()) for text in texts)
