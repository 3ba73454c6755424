"""The styles of an OpenDocument file: what text inherits from them, and how they number lists."""

import re
from collections.abc import Iterator, Sequence

from odfdo import Element

from satchel.documents.readers import counters
from satchel.documents.readers.omissions import NUMBERING, Omissions

LEVELS = 10
_HEADING_STYLE = re.compile(r"Title|Heading_20_(\d+)")
# LibreOffice names these by their first labels.
_SCRIPTS = {
    "\u0430": "lower-russian",
    "\u0410": "upper-russian",
    "\u03b1": "lower-greek",
    "\u0391": "upper-greek",
    "①": "circled",
    "一": "cjk-ideographic",
    "甲": "cjk-heavenly-stem",
    "\u0623": "arabic-alpha",
    "\u0661": "arabic-indic",
    "\u0967": "devanagari",
    "א": "hebrew",
    "ア": "katakana",
    "가": "hangul",
    "ก": "thai-alpha",
    "01": "decimal-leading-zero",
}


class OdfStyles:
    def __init__(self, roots: Sequence[Element]) -> None:
        """Where two of the file's parts use one name, the later wins."""

        def named(path: str) -> Iterator[tuple[str, Element]]:
            for root in roots:
                yield from ((value(e, "style:name"), e) for e in root.get_elements(f"*/{path}"))

        self._styles = {(value(e, "style:family"), key): e for key, e in named("style:style")}
        self._fonts = {key: value(e, "svg:font-family") for key, e in named("style:font-face")}
        self._lists = dict(named("text:list-style"))
        self._settings: dict[tuple[str, str], dict[str, str]] = {}
        self.outline = roots[0].get_element("*/text:outline-style")

    def settings(self, family: str, key: str) -> dict[str, str]:
        """All that a style sets or inherits, with `font` and `heading` worked out."""
        if (family, key) in self._settings:
            return self._settings[family, key]
        settings = self._settings[family, key] = {}  # which also ends a circle of parents
        if (style := self._styles.get((family, key))) is None:
            return settings
        settings |= self.settings(family, value(style, "style:parent-style-name"))
        own = {"list": value(style, "style:list-style-name")}
        for part in style.get_elements("style:*"):
            for wanted in _WANTED:
                own[wanted] = own.get(wanted) or value(part, wanted)
        face = own.get("style:font-name", "")
        own["font"] = (self._fonts.get(face) or face or own.get("fo:font-family", "")).strip("'")
        if heading := _HEADING_STYLE.fullmatch(key):
            own["heading"] = heading[1] or "0"
        settings |= {wanted: setting for wanted, setting in own.items() if setting}
        return settings

    def list_style(self, key: str) -> Element | None:
        return self._lists.get(key)


_WANTED = (
    "style:font-name",
    "fo:font-family",
    "style:text-position",
    "style:text-line-through-style",
    "text:display",
    "table:display",
    "presentation:visibility",
)


class OdfCounter:
    """Counts the items of one list, since the file does not store their numbers."""

    def __init__(self, omissions: Omissions) -> None:
        self._omissions = omissions
        self._numbers: dict[int, int] = {}  # by level

    def next_label(self, style: Element | None, level: int, restart: str = "") -> str:
        self._numbers = {above: n for above, n in self._numbers.items() if above <= level}
        if (rule := _rule(style, level)) is None or "style:num-format" not in rule.attributes:
            return "-"
        first = _first_number(rule)
        number = int(restart) if restart.isdecimal() else self._numbers.get(level, first - 1) + 1
        self._numbers[level] = number
        shown = range(max(level - count(rule, "text:display-levels"), 0) + 1, level + 1)
        labels = filter(None, (self._label(_rule(style, each), each) for each in shown))
        prefix, suffix = value(rule, "style:num-prefix"), value(rule, "style:num-suffix")
        return f"{prefix}{'.'.join(labels)}{suffix}".strip()

    def _label(self, rule: Element | None, level: int) -> str:
        if rule is None or not (kind := value(rule, "style:num-format").partition(",")[0]):
            return ""
        if not counters.is_known(kind := _SCRIPTS.get(kind, kind)):
            self._omissions.add(NUMBERING, kind)
        return counters.label(self._numbers.setdefault(level, _first_number(rule)), kind)


def value(element: Element, key: str) -> str:
    return element.get_attribute_string(key) or ""


def count(element: Element, key: str) -> int:
    """An attribute that is 1 unless it is given."""
    return int(number) if (number := value(element, key)).isdecimal() else 1


def _rule(style: Element | None, level: int) -> Element | None:
    return None if style is None else style.get_element(f"*[@text:level='{level}']")


def _first_number(rule: Element) -> int:
    return count(rule, "text:start-value")
