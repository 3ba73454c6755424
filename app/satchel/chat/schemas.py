"""JSON Schemas that callers give. Nothing that one refers to is ever fetched."""

import json
import re
from collections.abc import Iterator
from fractions import Fraction
from functools import cache, lru_cache
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker
from jsonschema.exceptions import ValidationError, best_match
from jsonschema.protocols import Validator
from jsonschema.validators import extend, validator_for
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from satchel_models.controls import JsonSchema

_NOTHING: Registry[Any] = Registry()  # without it, jsonschema would download what a $ref names
_ECMA_ONLY = re.compile(r"\\[pPu]\{[\w=]+\}|\\k<\w+>|(?<=\()\?<\w+>")  # which `re` cannot read
_MALFORMED = (ValueError, TypeError, AttributeError)  # from what a metaschema lets through
_FORMATS = FormatChecker(())


@_FORMATS.checks("regex", raises=(re.error, OverflowError, RecursionError))
def _is_pattern(value: object) -> bool:
    return not isinstance(value, str) or bool(re.compile(_ECMA_ONLY.sub("x", value)))


@lru_cache(maxsize=256)  # a tool loop brings the same schemas with every step
def flaw(text: str) -> str | None:
    """Why this JSON object is no schema that can be used, if it is none."""
    schema = json.loads(text)
    try:
        dialect = _dialect(schema)
        meta = dialect(dialect.META_SCHEMA, format_checker=_FORMATS, registry=_NOTHING)
        if error := best_match(meta.iter_errors(schema)):
            return f"at {error.json_path}, {error.message[:200]}"
        root = Resource.from_contents(schema, default_specification=DRAFT202012)
        _follow_references(root, _NOTHING.resolver_with_root(root))
    except Unresolvable as missing:
        return f"it does not hold its $ref {missing.ref!r}, and nothing is fetched"
    except _MALFORMED:
        return "it has a $schema, $id or $ref that cannot be read"
    return None


def mismatch(value: Any, schema: JsonSchema) -> str | None:
    """The rule that a value breaks, in words that hold none of it, since they are logged."""
    try:
        error = best_match(_exact(_dialect(schema))(schema, registry=_NOTHING).iter_errors(value))
    except (re.error, Unresolvable, ArithmeticError, RecursionError, *_MALFORMED):
        return None  # what cannot be checked here is left to the backend
    return error and ("/".join(map(str, error.absolute_schema_path)) or "false")


def _dialect(schema: JsonSchema) -> type[Validator]:
    named = isinstance(schema.get("$schema"), str)
    return validator_for(schema, Draft202012Validator) if named else Draft202012Validator


@cache
def _exact(dialect: type[Validator]) -> type[Validator]:
    """jsonschema divides floats, and so finds that 0.07 is no multiple of 0.01."""

    def multiple_of(check: Validator, step: Any, value: Any, _: Any) -> Iterator[ValidationError]:
        if check.is_type(value, "number") and Fraction(str(value)) % Fraction(str(step)):
            yield ValidationError("is no multiple")

    exact: type[Validator] = extend(dialect, {"multipleOf": multiple_of})  # type: ignore[no-untyped-call]
    return exact


def _follow_references(resource: Resource[Any], resolver: Any) -> None:
    if isinstance(resource.contents, dict) and "$ref" in resource.contents:
        resolver.lookup(resource.contents["$ref"])
    for inner in resource.subresources():
        _follow_references(inner, resolver.in_subresource(inner))
