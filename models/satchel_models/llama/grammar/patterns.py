"""The insides of JSON strings that match a regular expression or a format."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from satchel_models.errors import Unsupported
from satchel_models.llama.grammar.rules import EMPTY, Span, Syntax, either, repeat, sequence, text

Ranges = list[tuple[int, int]]  # of code points, with both ends

_parser: Any = vars(re)["_parser"]  # Python's own, which has no public name
_LAST = 0x10FFFF
# What JSON lets stand unescaped, cut where UTF-8 grows longer, and without the surrogates.
_PLAIN = [(0x20, 0x21), (0x23, 0x5B), (0x5D, 0x7F), (0x80, 0x7FF), (0x800, 0xD7FF)]
_PLAIN += [(0xE000, 0xFFFF), (0x10000, _LAST)]
_ESCAPED = '"\\\n\r\t'
_CONTROLS = "".join(map(chr, range(0x20)))  # only where a pattern leaves no other choice
_LINE_ENDS = [(0x0A, 0x0A), (0x0D, 0x0D), (0x2028, 0x2029)]
_DIGITS = [(0x30, 0x39)]
_WORD = [*_DIGITS, (0x41, 0x5A), (0x5F, 0x5F), (0x61, 0x7A)]
_ODD_SPACES = [(0x1C, 0x20), (0x2000, 0x200A), (0x2028, 0x202F), (0x205F, 0x205F)]
_ODD_SPACES += [(point, point) for point in (0x85, 0xA0, 0x1680, 0x3000, 0xFEFF)]
# Validators differ beyond ASCII, so a class has what all of them match, and what any might.
_CLASSES = {
    "DIGIT": (_DIGITS, [*_DIGITS, (0x660, _LAST)]),
    "WORD": (_WORD, [*_WORD, (0x80, _LAST)]),
    "SPACE": ([(0x09, 0x0D), (0x20, 0x20)], [(0x09, 0x0D), *_ODD_SPACES]),
}

_LEAP_YEAR = r"[1-9]\d(0[48]|[2468][048]|[13579][26])|([2468][048]|[13579][26])00"
_DAY = r"(0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31"
_DATE = rf"([1-9]\d{{3}}-({_DAY})|({_LEAP_YEAR})-02-29)"
_MINUTE = r"([01]\d|2[0-3]):[0-5]\d"
_TIME = rf"{_MINUTE}:[0-5]\d(\.\d{{1,6}})?(Z|[+-]{_MINUTE})"
_HOURS = r"T(#H(#M(#S)?)?|#M(#S)?|#S)"
_LABEL = r"[a-z0-9]{1,20}(-[a-z0-9]{1,12}){0,2}"
_DOMAIN = rf"({_LABEL}\.){{1,3}}[a-z]{{2,12}}"
_URI = rf"https?://{_DOMAIN}(:[1-9]\d{{0,3}})?(/([\w.~/?&=+,:@-]|%[0-9A-F]{{2}})*)?(#[\w.~-]*)?"
_OCTET = r"(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_GROUP = "[0-9a-f]{1,4}"
_GROUPS = f"({_GROUP}(:{_GROUP}){{0,2}})?"
_UUID = "#{8}-#{4}-%s#{3}-[89ab]#{3}-#{12}".replace("#", "[0-9a-f]")
# Each is the everyday part of its format. JSON Schema makes any other name a mere note.
FORMATS = {
    "date": _DATE,
    "time": _TIME,
    "date-time": f"{_DATE}T{_TIME}",
    "duration": f"P((#Y(#M(#D)?)?|#M(#D)?|#D)({_HOURS})?|{_HOURS}|#W)".replace("#", r"\d{1,4}"),
    "ipv4": rf"{_OCTET}(\.{_OCTET}){{3}}",
    "ipv6": f"{_GROUP}(:{_GROUP}){{7}}|{_GROUPS}::{_GROUPS}",
    "json-pointer": "(/([^~/]|~[01])*)*",
    "uuid": _UUID % "[1-8]",
    **{f"uuid{version}": _UUID % version for version in range(1, 9)},
    **dict.fromkeys(["email", "idn-email"], rf"\w{{1,20}}([.+-]\w{{1,12}}){{0,3}}@{_DOMAIN}"),
    **dict.fromkeys(["hostname", "idn-hostname"], f"{_LABEL}|{_DOMAIN}"),
    **dict.fromkeys(["uri", "uri-reference", "iri", "iri-reference", "uri-template"], _URI),
}
UNSUPPORTED_FORMATS = frozenset({"regex", "relative-json-pointer"})


def matching(pattern: str) -> Syntax:
    """As in JSON Schema, the pattern may match anywhere unless it is anchored."""
    reader = _PatternReader(pattern)
    body, anything = reader.read(), repeat(CHARACTER)
    before, after = (EMPTY if end in reader.anchors else anything for end in "^$")
    return sequence(before, body, after)


def exactly(pattern: str) -> Syntax:
    return _PatternReader(pattern).read()


class _PatternReader:
    def __init__(self, pattern: str) -> None:
        self._pattern = pattern
        self.anchors: set[str] = set()

    def read(self) -> Syntax:
        if re.search(r"\[\[|&&|--|~~|\|\|", re.sub(r"\\.", "_", self._pattern)):
            raise self._refusal("dialects differ on [[, &&, --, ~~ and ||")
        try:
            parsed = _parser.parse(self._pattern)
        except (re.error, OverflowError) as error:
            raise self._refusal(str(error)) from error
        if parsed.state.flags != re.UNICODE:
            raise self._refusal("it has a flag")
        return self._sequence(parsed, "^$")

    def _sequence(self, items: Any, ends: str) -> Syntax:
        """`ends` has the anchors that hold at the two ends of these items."""
        rules = []
        for at, (kind, detail) in enumerate(items):
            here = "^" * (at == 0) + "$" * (at == len(items) - 1)
            rules.append(self._item(str(kind), detail, "".join(set(here) & set(ends))))
        return sequence(*rules)

    def _item(self, kind: str, detail: Any, ends: str) -> Syntax:
        match kind:
            case "LITERAL":
                return _character([(detail, detail)])
            case "NOT_LITERAL":
                return _character(_others([(detail, detail)]))
            case "ANY":
                return _character(_others(_LINE_ENDS))
            case "IN":
                negated = str(detail[0][0]) == "NEGATE"
                ranges = list(_members(detail[negated:], generous=negated))
                return _character(_others(ranges) if negated else ranges)
            case "BRANCH":
                return either(*(self._sequence(branch, ends) for branch in detail[1]))
            case "SUBPATTERN" if not detail[1]:
                return self._sequence(detail[3], ends)
            case "MAX_REPEAT" | "MIN_REPEAT":
                least, most, items = detail
                most = None if most == _parser.MAXREPEAT else most
                return repeat(self._sequence(items, ends if most == 1 else ""), least, most)
            case "AT" if (anchor := _ANCHORS.get(str(detail))) and anchor in ends:
                self.anchors.add(anchor)
                return EMPTY
        raise self._refusal("it has a lookaround, a back-reference, a flag or an inner anchor")

    def _refusal(self, reason: str) -> Unsupported:
        return Unsupported(
            f"The local model cannot be held to the pattern {self._pattern[:80]!r}: {reason}."
        )


_ANCHORS = {"AT_BEGINNING": "^", "AT_BEGINNING_STRING": "^", "AT_END": "$", "AT_END_STRING": "$"}


def _members(items: Iterable[tuple[object, Any]], *, generous: bool) -> Iterator[tuple[int, int]]:
    for kind, detail in items:
        if str(kind) == "CATEGORY":
            name = str(detail)
            sizes = _CLASSES[name.rpartition("_")[2]]
            yield from _others(sizes[not generous]) if "_NOT_" in name else sizes[generous]
        else:
            yield detail if str(kind) == "RANGE" else (detail, detail)


def _others(ranges: Ranges) -> Ranges:
    gaps, start = [], 0
    for low, high in [*sorted(ranges), (_LAST + 1, _LAST + 1)]:
        if start < low:
            gaps.append((start, low - 1))
        start = max(start, high + 1)
    return gaps


def _character(ranges: Ranges) -> Syntax:
    """One of these characters, as JSON spells it."""
    cuts = ((max(low, a), min(high, b)) for low, high in ranges for a, b in _PLAIN)
    spans = [Span(chr(low).encode(), chr(high).encode()) for low, high in cuts if low <= high]
    wanted = f"a{_ESCAPED}" if spans else _ESCAPED + _CONTROLS  # the first pads a short string
    named = [c for c in wanted if any(low <= ord(c) <= high for low, high in ranges)]
    return either(text(*(json.dumps(c)[1:-1] for c in named)), *spans)


CHARACTER = _character([(0, _LAST)])
_HEX = "[0-9a-fA-F]"
_ESCAPE = text("\\u")
# Where no pattern looks at it, a character may also be written by its number.
ANY_CHARACTER = either(
    CHARACTER,
    text("\\b", "\\f", "\\/"),
    sequence(_ESCAPE, exactly(f"[0-9a-cefA-CEF]{_HEX}{{3}}|[dD][0-7]{_HEX}{{2}}")),
    sequence(
        *(_ESCAPE, exactly(f"[dD][89abAB]{_HEX}{{2}}")),
        *(_ESCAPE, exactly(f"[dD][c-fC-F]{_HEX}{{2}}")),
    ),
)
