"""The grammar of a JSON Schema. Every text of it is valid, though not every valid text is in it."""

import json
from collections.abc import Iterable
from fractions import Fraction
from functools import reduce

from satchel_models.controls import JsonSchema
from satchel_models.errors import Unsupported
from satchel_models.llama.grammar import patterns
from satchel_models.llama.grammar.conditions import both, distinct
from satchel_models.llama.grammar.keywords import Demands, Key, SchemaReader, refusal
from satchel_models.llama.grammar.numbers import Bounds, number
from satchel_models.llama.grammar.rules import (
    EMPTY,
    LEVEL,
    NEVER,
    Cursor,
    Deferred,
    Rule,
    either,
    optional,
    repeat,
    sequence,
    text,
)

MAX_SUBSCHEMAS = 5000
MAX_PROPERTIES = 500  # of one object
MAX_LEAST_DISTINCT = 20

OBJECT: JsonSchema = {"type": "object"}
_STRING: JsonSchema = {"type": "string"}
# No other white space, or a small model would write it for ever.
_COMMA, _COLON, _QUOTE = text(",", ", "), text(":", ": "), text('"')
_INTEGER = r"0|-?[1-9]\d{0,18}"
_FLOAT = r"-?(0|[1-9]\d{0,18})(\.\d{1,17})?([eE][+-]?\d{1,2})?"


def json_value(schema: JsonSchema, *others: JsonSchema) -> Rule:
    """The values that meet a schema, and any `others` that have no references."""
    try:
        rule = _Compiler(schema).compile([schema, *others])
    except RecursionError:
        raise refusal("$ref", "or its nesting, which goes too deep or in a circle") from None
    if rule is NEVER:
        raise Unsupported(
            "The local model finds no value that meets the schema. "
            "Check its type, enum, required, pattern and bounds."
        )
    return rule


def spelt(value: object) -> str:
    """Half an emoji stays escaped, since UTF-8 cannot hold it."""
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()


class _Compiler:
    def __init__(self, root: JsonSchema) -> None:
        self._reader = SchemaReader(root)
        self._rules: dict[Key, Rule] = {}
        self._refusals: dict[Key, Unsupported] = {}
        self._begun: set[Key] = set()
        self._missed: set[Key] = set()

    def compile(self, schemas: list[JsonSchema]) -> Rule:
        """A schema inside itself needs a shortest value, so it is left out until it has one."""
        while True:
            self._begun, self._missed = set(), set()
            rule = self._value(schemas)
            if self._missed.isdisjoint(self._rules):
                return rule

    def _value(self, schemas: Iterable[object]) -> Rule:
        """An alternative that cannot be held is left out, if more than null remains."""
        alternatives = self._reader.alternatives(schemas)
        rules = [self._shared(demands) for demands in alternatives]
        if all(rule is NEVER or rule.shortest == b"null" for rule in rules):
            for demands in alternatives:
                if demands.key in self._refusals:
                    raise self._refusals[demands.key]
        return either(*rules)

    def _shared(self, demands: Demands) -> Rule:
        key = demands.key
        if key not in self._begun:
            self._begun.add(key)
            try:
                if (rule := self._plain(demands)) is not NEVER:
                    self._rules[key] = rule
            except Unsupported as error:
                self._refusals[key] = error
        if key not in self._rules:
            self._missed.add(key)
            return NEVER
        return sequence(Deferred(lambda: self._rules[key], self._rules[key].shortest), LEVEL)

    def _plain(self, demands: Demands) -> Rule:
        if len(self._begun) > MAX_SUBSCHEMAS:
            raise Unsupported(f"The schema has over {MAX_SUBSCHEMAS:,} parts. Split it up.")
        self._reader.require_exclusive(demands)
        if (constants := demands.constants()) is None:
            return either(*(self._typed(name, demands) for name in demands.meant_types()))
        start = Cursor(either(*(self._typed(name, demands) for name in demands.allowed_types())))
        return text(*(each for each in map(spelt, constants) if start.accepts(each.encode())))

    def _typed(self, name: str, demands: Demands) -> Rule:
        match name:
            case "object":
                return sequence(text("{"), self._members(demands), text("}"))
            case "array":
                return sequence(text("["), self._items(demands), text("]"))
            case "string":
                return _string(demands)
            case "integer" | "number":
                return _number(demands, whole=name == "integer")
        return text("true", "false") if name == "boolean" else text("null")

    def _members(self, demands: Demands) -> Rule:
        """The listed properties in their order, and others only where the schema invites them."""
        required = demands.required()
        listed = [name for group in demands.all("properties") for name in group]
        names = list(dict.fromkeys(listed + required))
        least, most = demands.sizes("Properties")
        key = self._value([_STRING, *demands.all("propertyNames")])
        others = demands.of_property(None)
        if by_pattern := [
            each for group in demands.all("patternProperties") for each in group.items()
        ]:
            if names or len(by_pattern) > 1:
                raise refusal("patternProperties", "unless one pattern describes the whole object")
            [(pattern, schema)] = by_pattern
            key, others = both(key, _quoted(patterns.matching(pattern))), [*others, schema]
        if not names and (least or not demands.all("properties") or _invites(demands)):
            return _distinct(key, sequence(_COLON, self._value(others)), least, most)
        if len(names) > MAX_PROPERTIES:
            raise refusal("properties", f"of which one object has over {MAX_PROPERTIES}")
        if least > max(1, len(set(required))) or (most is not None and most < len(names)):
            raise refusal("minProperties` or `maxProperties", "beside optional properties")

        keys = Cursor(key)
        members = [
            sequence(text(spelt(name)), _COLON, self._value(demands.of_property(name)))
            if keys.accepts(spelt(name).encode())
            else NEVER
            for name in names
        ]
        later = [
            sequence(_COMMA, member) if name in required else optional(sequence(_COMMA, member))
            for name, member in zip(names, members, strict=True)
        ]
        if _invites(demands) and most is None:
            tail = sequence(_COLON, self._value(others))
            later.append(optional(sequence(_COMMA, _distinct(key, tail, 1, None, tuple(names)))))
        last_start = min(map(names.index, required), default=len(names) - 1)
        starts = [sequence(members[at], *later[at + 1 :]) for at in range(last_start + 1)]
        return either(*starts, NEVER if required or least else EMPTY)

    def _items(self, demands: Demands) -> Rule:
        least, most = demands.sizes("Items")
        leading, later = demands.of_items()
        item = self._value(later)
        if any(demands.all("uniqueItems")):
            if leading:
                raise refusal("uniqueItems", "beside prefixItems")
            return _distinct(item, EMPTY, least, most)
        firsts = [self._value(schemas) for schemas in leading] or [item]
        firsts = firsts[:most]
        room = None if most is None else most - len(firsts)
        rest = repeat(sequence(_COMMA, item), max(0, least - len(firsts)), room)
        for at, first in reversed(list(enumerate(firsts))):
            rest = sequence(_COMMA if at else EMPTY, first, rest)
            if at >= least:
                rest = optional(rest)
        return rest


def _invites(demands: Demands) -> bool:
    return any(each is not False for each in demands.all("additionalProperties"))


def _distinct(
    item: Rule, tail: Rule, least: int, most: int | None, taken: tuple[str, ...] = ()
) -> Rule:
    if least > MAX_LEAST_DISTINCT:
        raise refusal("uniqueItems` or `minProperties", f"for over {MAX_LEAST_DISTINCT} values")
    return distinct(item, tail, _COMMA, least, most, taken)


def _string(demands: Demands) -> Rule:
    formats = demands.all("format")
    if unsupported := patterns.UNSUPPORTED_FORMATS.intersection(formats):
        raise refusal("format", f"where it is {min(unsupported)}")
    rules = [
        patterns.exactly(patterns.FORMATS[name]) for name in formats if name in patterns.FORMATS
    ]
    rules += map(patterns.matching, demands.all("pattern"))
    least, most = demands.sizes("Length")
    if least or most is not None or not rules:
        rules.append(repeat(patterns.ANY_CHARACTER, least, most))
    return _quoted(reduce(both, rules))


def _quoted(inside: Rule) -> Rule:
    return sequence(_QUOTE, inside, _QUOTE)


def _number(demands: Demands, *, whole: bool) -> Rule:
    def exact(keyword: str) -> list[Fraction]:
        return [Fraction(str(value)) for value in demands.all(keyword)]

    lows, highs = (
        [(bound, False) for bound in exact(name.lower())]
        + [(bound, True) for bound in exact(f"exclusive{name}")]
        for name in ("Minimum", "Maximum")
    )
    steps = exact("multipleOf")
    if any(step <= 0 for step in steps):
        raise refusal("multipleOf", "which must be above 0")
    if lows or highs or steps:
        return number(Bounds(lows, highs, steps, whole))
    return patterns.exactly(_INTEGER if whole else _FLOAT)
