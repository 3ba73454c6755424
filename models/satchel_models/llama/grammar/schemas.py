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
    Deferred,
    Position,
    Syntax,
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


def json_value(schema: JsonSchema, *others: JsonSchema) -> Syntax:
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
        self._rules: dict[Key, Syntax] = {}
        self._refusals: dict[Key, Unsupported] = {}
        self._begun: set[Key] = set()
        self._missed: set[Key] = set()

    def compile(self, schemas: list[JsonSchema]) -> Syntax:
        """A schema inside itself needs a shortest value, so it is left out until it has one."""
        while True:
            self._begun, self._missed = set(), set()
            rule = self._value(schemas)
            if self._missed.isdisjoint(self._rules):
                return rule

    def _value(self, schemas: Iterable[object]) -> Syntax:
        """An alternative that cannot be held is left out, if more than null remains."""
        alternatives = self._reader.alternatives(schemas)
        rules = [self._shared(demands) for demands in alternatives]
        if all(rule is NEVER or rule.shortest == b"null" for rule in rules):
            for demands in alternatives:
                if demands.key in self._refusals:
                    raise self._refusals[demands.key]
        return either(*rules)

    def _shared(self, demands: Demands) -> Syntax:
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

    def _plain(self, demands: Demands) -> Syntax:
        if len(self._begun) > MAX_SUBSCHEMAS:
            raise Unsupported(f"The schema has over {MAX_SUBSCHEMAS:,} parts. Split it up.")
        self._reader.require_exclusive(demands)
        if (constants := demands.constants()) is None:
            return either(*(self._typed(name, demands) for name in demands.meant_types()))
        start = Position(either(*(self._typed(name, demands) for name in demands.allowed_types())))
        return text(*(each for each in map(spelt, constants) if start.accepts(each.encode())))

    def _typed(self, name: str, demands: Demands) -> Syntax:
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

    def _members(self, demands: Demands) -> Syntax:
        """The listed properties in their order, and others only where the schema invites them."""
        names, required = demands.names(), demands.required()
        least, most = demands.sizes("Properties")
        key = self._value([_STRING, *demands.all("propertyNames")])
        if not names and (least or not demands.all("properties") or _invites(demands)):
            return self._unlisted(demands, key, least, most)
        if len(names) > MAX_PROPERTIES:
            raise refusal("properties", f"of which one object has over {MAX_PROPERTIES}")
        if any(demands.all("patternProperties")):
            raise refusal("patternProperties", "beside listed properties")
        if least > max(1, len(set(required))):
            raise refusal("minProperties", "beside listed properties")
        if most is not None and most < len(names):
            raise refusal("maxProperties", "beside listed properties")

        keys = Position(key)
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
            later.append(optional(sequence(_COMMA, self._unlisted(demands, key, 1, None))))
        last_start = min(map(names.index, required), default=len(names) - 1)
        starts = [sequence(members[at], *later[at + 1 :]) for at in range(last_start + 1)]
        return either(*starts, NEVER if required or least else EMPTY)

    def _unlisted(self, demands: Demands, key: Syntax, least: int, most: int | None) -> Syntax:
        """Properties that the model names itself."""
        schemas = demands.of_property(None)
        by_pattern = [each for group in demands.all("patternProperties") for each in group.items()]
        if len(by_pattern) > 1:
            raise refusal("patternProperties", "with more than one pattern")
        for pattern, schema in by_pattern:
            key = both(key, _quoted(patterns.matching(pattern)))
            schemas.append(schema)
        _require_few("minProperties", least)
        value = sequence(_COLON, self._value(schemas))
        return distinct(key, value, _COMMA, least, most, tuple(demands.names()))

    def _items(self, demands: Demands) -> Syntax:
        least, most = demands.sizes("Items")
        leading, later = demands.of_items()
        item = self._value(later)
        if any(demands.all("uniqueItems")):
            if leading:
                raise refusal("uniqueItems", "beside prefixItems")
            _require_few("minItems", least)
            return distinct(item, EMPTY, _COMMA, least, most, ())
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


def _require_few(keyword: str, least: int) -> None:
    if least > MAX_LEAST_DISTINCT:
        raise refusal(keyword, f"which asks for over {MAX_LEAST_DISTINCT} different values")


def _string(demands: Demands) -> Syntax:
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


def _quoted(inside: Syntax) -> Syntax:
    return sequence(_QUOTE, inside, _QUOTE)


def _number(demands: Demands, *, whole: bool) -> Syntax:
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
