"""Telling a web page's lesson from the navigation and banners around it (the chrome)."""

import re
from collections.abc import Iterator

from satchel.documents.readers.omissions import Omission, Omissions
from satchel.documents.readers.trees import Element, name, text_of

_BESIDE = Omission(
    "paragraph outside the page's main part",
    "paragraphs outside the page's main part",
    "Put any that the learner needs in a file of its own.",
)
_SENTENCE = 80  # characters: anything shorter beside the lesson is a slogan or a notice
_CHROME_TAGS = {"nav", "noscript", "button", "dialog", "search"}
_CHROME_ROLES = {"navigation", "banner", "contentinfo", "search", "menu", "menubar", "dialog"}
_CHROME_NAMES = re.compile(
    r"(?:(?:site|page|main|top|mw)[-_])?"
    r"(?:nav|navbar|navbox|navigation|menu|breadcrumbs?|footer|toc|editsection|headerlink"
    r"|noprint|catlinks|skip-link|jump-link|ads?|advertisement|share|social)"
    r"|(?:cookie|consent)[-_]?(?:banner|bar|notice|consent|popup)|dropdown-menu"
)


def content_of(page: Element, omissions: Omissions) -> Element:
    """The page's main part, with the chrome inside it emptied."""
    mains = [main for main in page.xpath("//main | //*[@role='main']") if text_of(main).strip()]
    content: Element = max(mains, key=visible_length, default=page)
    if any(content not in (main, *main.iterancestors()) for main in mains):
        content = page  # a main part for each lesson
    whole = visible_length(content)
    for element in list(content.iterdescendants()):
        # A class name is only a hint: a wrapper called "menu" may hold the whole lesson.
        named = is_named_chrome(element) and visible_length(element) < whole / 2
        if named or is_chrome(element):
            element.clear(keep_tail=True)
    for text in _prose_beside(content, page):
        omissions.add(_BESIDE, text)
    if content is not page and content.find(".//h1") is None:
        for title in page.xpath("//h1[not(ancestor::nav or ancestor::a or a)]")[-1:]:
            title.tail, content.text = content.text, None
            content.insert(0, title)
    return content


def _prose_beside(content: Element, parent: Element) -> Iterator[str]:
    pending = [parent]
    while pending:
        element = pending.pop()
        if element is content or is_chrome(element) or name(element) == "template":
            continue
        if name(element) == "p":
            if visible_length(element) > _SENTENCE and not mostly_links(element):
                yield text_of(element)
        elif not is_named_chrome(element):
            pending += reversed(element)


def is_chrome(element: Element) -> bool:
    tag = name(element)
    if tag == "ul" and next(element.iterancestors("header", "footer"), None) is not None:
        return mostly_links(element)
    if tag in ("header", "footer", "aside"):
        within = next(element.iterancestors("main", "article", "section", "blockquote"), None)
        return within is None and (tag != "aside" or mostly_links(element)) and not _titled(element)
    if tag == "button" and _is_wording(element):
        return False
    return tag in _CHROME_TAGS or element.get("role") in _CHROME_ROLES


def _is_wording(button: Element) -> bool:
    """A term in a sentence, a title or an answer to choose, and not a command such as Copy."""
    if re.search("option|choice|answer", button.get("class", "")) or button.get("role") == "radio":
        return True
    if button.xpath("parent::p | parent::li | parent::td") and (button.tail or "").strip():
        return True
    holders = button.xpath("parent::h1 | parent::h2 | parent::h3 | parent::h4 | parent::th")
    return any(visible_length(holder) == visible_length(button) for holder in holders)


def is_named_chrome(element: Element) -> bool:
    classes = element.get("class", "").lower().split()
    identifier = element.get("id", "").lower()
    if "sidebar" in (*classes, identifier):
        return mostly_links(element)
    # The id of a heading or section is often made from its title, which may well be "Navigation".
    if name(element) in ("div", "ul", "table") and "section" not in classes:
        classes.append(identifier)
    return any(map(_CHROME_NAMES.fullmatch, classes))


def _titled(element: Element) -> bool:
    """A header with a lesser heading is a section's, unless it is the page's own."""
    titles = ".//h1 | self::header[not(parent::body or .//a)]//*[self::h2 or self::h3]"
    return bool(element.xpath(f"({titles})[not(a or ancestor::a)]"))


def mostly_links(element: Element) -> bool:
    return sum(map(visible_length, element.iter("a"))) > visible_length(element) / 2


def visible_length(element: Element) -> int:
    texts = element.xpath(".//text()[not(parent::script or parent::style)]")
    return sum(len(text.strip()) for text in texts)
