"""Reads a JSON Schema as alternatives, each a plain list of demands on one value."""

import json
import math
from collections.abc import Iterable, Mapping
from itertools import combinations, product
from typing import Any
from urllib.parse import unquote

from satchel_models.controls import JsonSchema
from satchel_models.errors import Unsupported

MAX_ALTERNATIVES = 200

Key = tuple[int, ...]  # tells one combination of a schema's parts from another

_NUMBER, _SCHEMA = (int, float), (Mapping, bool)
# The keywords that bear on each type, and what each must hold. Others are only notes.
_KEYWORDS: dict[str, dict[str, type | tuple[type, ...]]] = {
    "object": {
        **dict.fromkeys(["properties", "patternProperties"], Mapping),
        **dict.fromkeys(["additionalProperties", "propertyNames"], _SCHEMA),
        **dict.fromkeys(["minProperties", "maxProperties"], int),
        "required": list,
    },
    "array": {
        **dict.fromkeys(["minItems", "maxItems", "uniqueItems"], int),
        "items": (*_SCHEMA, list),
        "prefixItems": list,
        "additionalItems": _SCHEMA,
    },
    "string": {"minLength": int, "maxLength": int, "pattern": str, "format": str},
    "number": dict.fromkeys(
        ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"], _NUMBER
    ),
}
_DEMANDS = {"type": (str, list), "enum": list, "const": object, "oneOf": list} | {
    keyword: kind for group in _KEYWORDS.values() for keyword, kind in group.items()
}
_SHAPES = _DEMANDS | {"$ref": str, "allOf": list, "anyOf": list}
_TYPES = ("null", "integer", "number", "string", "boolean", "array", "object")
_UNSUPPORTED = (
    *("not", "if", "contains", "dependencies", "dependentRequired", "dependentSchemas"),
    *("unevaluatedItems", "unevaluatedProperties", "$dynamicRef", "$recursiveRef"),
)


def refusal(keyword: str, reason: str = "") -> Unsupported:
    return Unsupported(
        f"The local model cannot be held to the schema's `{keyword}`{reason and ', '}{reason}."
    )


class Demands:
    """Schemas that one value must meet together, with their references and choices resolved."""

    def __init__(self, parts: Iterable[JsonSchema]) -> None:
        by_identity = {id(part): part for part in parts}
        self.key: Key = tuple(by_identity)
        self.parts = list(by_identity.values())

    def all(self, keyword: str) -> list[Any]:
        return [part[keyword] for part in self.parts if keyword in part]

    def sizes(self, noun: str) -> tuple[int, int | None]:
        return max([0, *self.all(f"min{noun}")]), min(self.all(f"max{noun}"), default=None)

    def allowed_types(self) -> list[str]:
        types = list(_TYPES)
        for named in self.all("type"):
            names = [named] if isinstance(named, str) else named
            if unknown := [name for name in names if name not in _TYPES]:
                raise refusal("type", f"as {unknown[0]!r} is not one of JSON's")
            types = [t for t in types if t in names or (t == "integer" and "number" in names)]
        return types

    def meant_types(self) -> list[str]:
        """With no `type`, `properties` surely means an object, though it allows anything."""
        hinted = [name for name, group in _KEYWORDS.items() if any(map(self.all, group))]
        types = hinted if hinted and not self.all("type") else self.allowed_types()
        return [name for name in types if name != "integer" or "number" not in types]

    def constants(self) -> list[Any] | None:
        lists = [*self.all("enum"), *([value] for value in self.all("const"))]
        if not lists:
            return None
        others = [set(map(json.dumps, values)) for values in lists[1:]]  # True is not 1
        return [value for value in lists[0] if all(json.dumps(value) in each for each in others)]

    def required(self) -> list[str]:
        return [name for names in self.all("required") for name in names]

    def names(self) -> list[str]:
        listed = [name for group in self.all("properties") for name in group]
        return list(dict.fromkeys(listed + self.required()))

    def of_property(self, name: str | None) -> list[Any]:
        """The schemas of a property, where None is any that is not listed."""
        return [
            part.get("properties", {}).get(
                name, bool(part.get("patternProperties")) or part.get("additionalProperties", True)
            )
            for part in self.parts
        ]

    def of_items(self) -> tuple[list[list[Any]], list[Any]]:
        """The schemas of each leading item, and those of all the later ones."""
        layouts = [
            (part["items"], part.get("additionalItems", True))  # as drafts before 2020 have it
            if isinstance(part.get("items"), list)
            else (part.get("prefixItems", []), part.get("items", True))
            for part in self.parts
        ]
        leading = [
            [first[at] if at < len(first) else later for first, later in layouts]
            for at in range(max((len(first) for first, _ in layouts), default=0))
        ]
        return leading, [later for _, later in layouts]


class SchemaReader:
    """Follows references only within the root, so a schema can never cause a request."""

    def __init__(self, root: JsonSchema) -> None:
        self._root = root
        self._expanded: dict[int, list[Demands]] = {}
        self._exclusive: set[tuple[object, ...]] = set()

    def alternatives(self, schemas: Iterable[object]) -> list[Demands]:
        """The ways in which a value can meet all these schemas."""
        return _combined([self._expand(schema) for schema in schemas])

    def require_exclusive(self, demands: Demands) -> None:
        """`oneOf` is read like `anyOf`, which is right only if no value meets two branches."""
        types = set(demands.allowed_types())
        for branches in demands.all("oneOf"):
            if (key := (id(branches), *sorted(types))) not in self._exclusive:
                if not all(self._apart([a], [b], types) for a, b in combinations(branches, 2)):
                    raise refusal("oneOf", "as a value might match two of its branches. Use anyOf")
                self._exclusive.add(key)

    def _expand(self, schema: object) -> list[Demands]:
        if id(schema) not in self._expanded:
            self._expanded[id(schema)] = self._read(schema)
        return self._expanded[id(schema)]

    def _read(self, schema: object) -> list[Demands]:
        if isinstance(schema, bool):
            return [Demands([])] * schema
        if not isinstance(schema, Mapping):
            raise Unsupported(f"The schema has {schema!r:.40} where a schema should stand.")
        self._check(schema)
        factors = [[Demands([schema] if _DEMANDS.keys() & schema.keys() else [])]]
        factors += map(self._expand, schema.get("allOf", []))
        if "$ref" in schema:
            factors.append(self._expand(self._resolve(schema["$ref"])))
        for keyword in ("anyOf", "oneOf"):
            if keyword in schema:
                factors.append([way for branch in schema[keyword] for way in self._expand(branch)])
        return _combined(factors)

    def _check(self, schema: JsonSchema) -> None:
        for keyword, value in schema.items():
            if keyword in _UNSUPPORTED:
                raise refusal(keyword)
            shape: Any = _SHAPES.get(keyword, object)
            if not isinstance(value, shape) or (shape is _NUMBER and not _is_number(value)):
                raise refusal(keyword, f"which cannot be {value!r:.40}")
        if not all(isinstance(name, str) for name in schema.get("required", [])):
            raise refusal("required", "which must list names")
        if "$id" in schema and schema is not self._root and '"$ref"' in json.dumps(schema):
            raise refusal("$id", "which changes what the references within it mean")

    def _resolve(self, reference: str) -> object:
        start, *steps = unquote(reference).split("/")
        if start != "#":
            raise refusal("$ref", f"as {reference!r:.80} is not a path within the schema")
        target: Any = self._root
        try:
            for step in steps:
                name = step.replace("~1", "/").replace("~0", "~")
                target = target[int(name) if isinstance(target, list) else name]
        except (LookupError, TypeError, ValueError):
            raise refusal("$ref", f"as {reference!r:.80} leads nowhere") from None
        return target

    def _apart(self, first: list[Any], second: list[Any], types: set[str] | None = None) -> bool:
        """Whether no value meets both lists of schemas, to judge by types and constants.

        Given the `types` that the value may have, it also looks for a tag among the properties.
        """

        def differ(one: Demands, other: Demands) -> bool:
            shared = set(types or _TYPES).intersection(one.allowed_types(), other.allowed_types())
            ours, theirs = one.constants(), other.constants()
            if ours is not None and theirs is not None and not any(v in theirs for v in ours):
                return True
            if shared != {"object"} or not types:
                return not shared
            tags = [*one.required(), *other.required()]
            return any(self._apart(one.of_property(tag), other.of_property(tag)) for tag in tags)

        return all(differ(*pair) for pair in product(*map(self.alternatives, (first, second))))


def _combined(factors: list[list[Demands]]) -> list[Demands]:
    if math.prod(map(len, factors)) > MAX_ALTERNATIVES:
        raise refusal("anyOf", f"which gives one value over {MAX_ALTERNATIVES} alternatives")
    return [Demands(part for way in ways for part in way.parts) for ways in product(*factors)]


def _is_number(value: Any) -> bool:
    return not isinstance(value, bool) and -math.inf < value < math.inf
