"""Rewriting an HTML tree to hold what a learner sees, and counting what cannot be read."""

import re
from collections.abc import Mapping
from urllib.parse import unquote

from satchel.documents.readers import counters
from satchel.documents.readers.omissions import (
    FORMULA,
    FORMULA_MARK,
    HIDDEN,
    MEDIA,
    NUMBERING,
    PICTURE,
    PICTURE_MARK,
    STRUCK,
    Omissions,
)
from satchel.documents.readers.trees import Element, name, text_of
from satchel.documents.readers.web import typeset
from satchel.documents.readers.web.chrome import mostly_links
from satchel.documents.readers.web.css import Style
from satchel.documents.readers.web.panels import is_hidden

LABEL = "satchel-label"  # an attribute that list items are given

_NEVER_TEXT = {"head", "script", "style", "template", "title", "rp", "rt", "datalist"}
_MEDIA = {"iframe", "video", "audio", "object", "embed", "canvas", "applet"}
_STRIKING = {"s", "del", "strike"}
_HEIGHTS = {"super": "sup", "sub": "sub"}
_FORMULA_PICTURE = re.compile(r"(?i)(?<![a-z])(?:(?:la)?tex|math|eqn?)(?![a-z])|equation|formula")
_TEX_IN_ADDRESS = re.compile(r"(?:codecogs\.com/[\w.]+\?|[?&](?:latex|math|chl)=)([^&]+)")
_DECORATION = re.compile(r"(?i)logo|icon|avatar|spacer|badge|banner|emoji|bullet")
_COUNTER = re.compile(r"counters?\([^(),]*(?:,\s*\"[^\"]*\")?(?:,\s*([\w-]+))?\s*\)")
_BULLETS = {"none", "disc", "circle", "square", "initial"}
_ICON = 48  # pixels
_LABEL_LENGTH = 25  # characters: unseen text as short as this is an icon's name or a sort key


class Appearance:
    def __init__(self, styles: Mapping[Element, Style], omissions: Omissions | None) -> None:
        self._styles = styles
        self._omissions = omissions or Omissions()
        self._heard = omissions is not None

    def settle(self, content: Element) -> None:
        pending = [(content, "")]
        while pending:
            element, font = pending.pop()
            style = self._styles.get(element, {})
            if (text := self._stand_in(element, style)) is not None:
                element.clear(keep_tail=True)
                element.text = text
                if name(element) not in (
                    "td",
                    "th",
                    "p",
                    "div",
                ):  # which still part their neighbours
                    element.tag = "span"
                continue
            tag = name(element)
            if re.fullmatch("h[1-6]", tag):
                self._omissions.place = text_of(element)
            elif tag in ("ol", "ul"):
                self._label_items(element, style)
            elif tag in ("span", "font", "i", "em", "b") and style.get("height") in _HEIGHTS:
                element.tag = _HEIGHTS[style["height"]]
            font = (style.get("font") or element.get("face") or font).partition(",")[0]
            element.text = self._legible(element.text, font)
            for child in reversed(element):
                child.tail = self._legible(child.tail, font)
                pending.append((child, font))

    def _legible(self, text: str | None, font: str) -> str | None:
        if not text or (text.isascii() and not font):
            return text
        return self._omissions.legible(text, font.strip("\"' "))

    def _stand_in(self, element: Element, style: Style) -> str | None:
        """The text that takes an element's place, or None if it is to be read as it is."""
        tag = name(element)
        if "line-through" in style.get("line", "line-through" if tag in _STRIKING else ""):
            text = text_of(element)
            if not self._heard and text.strip():
                return text.replace(text.strip(), f"~~{text.strip()}~~")
            self._omissions.add(STRUCK, text, bool(text.strip()))
            return " " if text != text.strip() else ""
        if (formula := typeset.formula_in(element)) is not None:
            self._omissions.add(FORMULA, count=formula.count(FORMULA_MARK))
            return formula
        if tag in _NEVER_TEXT and "shadowrootmode" not in element.attrib:
            return ""
        if "pagebreak" in element.get("epub:type", "") + element.get("role", ""):
            return ""
        if self._is_unseen(element):
            return ""
        match tag:
            case "img":
                return self._picture(element, element.get("alt"))
            case "svg":
                return self._drawing(element)
            case "select":
                options = " / ".join(text_of(each).strip() for each in element.iter("option"))
                return f"[{options}]" if _in_sentence(element) else ""
            case "input" if element.get("type") == "checkbox" and element.xpath("parent::li"):
                return "[x] " if "checked" in element.attrib else "[ ] "
            case _ if tag in _MEDIA:
                if tag == "object" and text_of(element).strip():
                    return None  # its content says the same in words
                self._omissions.add(MEDIA, element.get("title", ""), not _is_small(element))
                return ""
        return None

    def _is_unseen(self, element: Element) -> bool:
        hidden = is_hidden(element)
        if not hidden and element.get("aria-hidden") != "true":
            return False
        if element.xpath(".//math"):
            return False  # sites hide MathML and show a picture of it
        if name(element) == "img" and not hidden and _shows_formula(element):
            return bool(element.xpath("../*[descendant-or-self::math]"))
        text = "".join(element.xpath(".//text()[not(parent::script or parent::style)]")).strip()
        inline = name(element) in ("span", "i", "a", "svg", "label", "button")
        worded = bool(re.search(r"\w", text)) and (len(text) > _LABEL_LENGTH or not inline)
        if hidden:
            self._omissions.add(HIDDEN, text, worded and not mostly_links(element))
        return hidden or not worded  # what is hidden only from screen readers is on the screen

    def _picture(self, picture: Element, description: str | None) -> str:
        source = unquote(picture.get("src", "")[:5000])
        if tex := picture.get("data-equation-content") or picture.get("data-latex"):
            return f" ${tex}$ "
        if description and not re.fullmatch(r"(?i)[^/]*\.(?:png|gif|jpe?g|svg)", description):
            return f" {description} "
        if address := _TEX_IN_ADDRESS.search(source):
            return f" ${address[1]}$ "
        if _shows_formula(picture):
            self._omissions.add(FORMULA)
            return f" {FORMULA_MARK} "
        names = f"{picture.get('class', '')} {_file_name(picture)}"
        if description == "" or picture.get("role") == "presentation" or _DECORATION.search(names):
            return ""
        inline = _in_sentence(picture)
        self._omissions.add(PICTURE, _file_name(picture), inline or not _is_small(picture))
        return f" {PICTURE_MARK} " if inline else ""

    def _drawing(self, svg: Element) -> str:
        title = svg.get("aria-label") or svg.findtext("title") or ""
        labels = [
            " ".join(label.itertext())
            for label in svg.xpath("desc | .//foreignobject | .//text[not(../foreignobject)]")
        ]
        if any(map(str.strip, labels)):
            return f" {'; '.join(filter(None, map(str.strip, [title, *labels])))} "
        sized = (
            "width" in svg.attrib or svg.find("image") is not None or svg.xpath("parent::figure")
        )
        return self._picture(svg, title or None) if sized and not _is_small(svg) else ""

    def _label_items(self, listing: Element, style: Style) -> None:
        """As a browser counts: a hidden item takes no number, but a struck-out one does."""
        items = [
            li
            for li in listing.xpath("li | *[not(self::ol or self::ul or self::li)]/li")
            if not is_hidden(li)
        ]
        step = -1 if "reversed" in listing.attrib else 1
        number = _integer(listing.get("start"), len(items) if step < 0 else 1)
        shared = _list_style(listing, style) or ("decimal" if name(listing) == "ol" else "disc")
        for item in items:
            number = _integer(item.get("value"), number)
            own = self._styles.get(item, {})
            kind, form = _list_style(item, own) or shared, "{}."
            if counted := list(_COUNTER.finditer(marker := own.get("marker", ""))):
                kind = counted[-1][1] or "decimal"
                before = _quoted(marker[: counted[0].start()])
                form = f"{before}{{}}{_quoted(marker[counted[-1].end() :]) or '.'}".strip()
            if kind not in _BULLETS and not kind.startswith('"'):
                self._omissions.add(
                    NUMBERING, kind, number > 0 and not counters.is_known(kind, number)
                )
                item.set(LABEL, form.replace("{}", counters.label(number, kind)))
            number += step


def _list_style(element: Element, style: Style) -> str | None:
    words = re.sub(r"\b(?:inside|outside)\b|[\w-]+\(.*\)", "", style.get("list", "")).split()
    attribute = element.get("type", "")
    return words[0] if words else attribute if attribute in ("1", "a", "A", "i", "I") else None


def _quoted(css: str) -> str:
    return "".join(re.findall(r'"([^"\\]*)"', css))


def _integer(text: str | None, default: int) -> int:
    digits = re.match(r"\s*([+-]?[0-9]{1,9})", text or "")
    return int(digits[1]) if digits else default


def _is_small(element: Element) -> bool:
    sizes = [element.get(side, "") for side in ("width", "height")]
    return any(_integer(size, _ICON + 1) <= _ICON for size in sizes if "%" not in size)


def _shows_formula(picture: Element) -> bool:
    return bool(_FORMULA_PICTURE.search(f"{picture.get('class', '')} {_file_name(picture)}"))


def _file_name(picture: Element) -> str:
    source = picture.get("src", "")
    return (
        "" if source.startswith("data:") else unquote(source.partition("?")[0].rpartition("/")[2])
    )


def _in_sentence(element: Element) -> bool:
    """Whether words run up to the element, or to the wrappers that hold nothing else."""
    while (parent := element.getparent()) is not None:
        previous = element.getprevious()
        before = parent.text if previous is None else previous.tail
        if (before or "").strip():
            return name(parent) not in ("body", "figure")
        if name(parent) not in ("span", "a", "sub", "font"):
            break
        element = parent
    return False
