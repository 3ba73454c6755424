"""Rewriting a JSON Schema for a provider, without touching the data in it."""

from collections.abc import Callable, Mapping
from typing import Any

from satchel_models.controls import JsonSchema
from satchel_models.remote.dialect import Json

_BY_NAME = ("properties", "patternProperties", "$defs", "definitions")
_DATA = ("const", "enum", "default", "examples")


def rewritten(schema: JsonSchema, change: Callable[[Json], Json]) -> Json:
    """With `change` applied to the schema, and to each schema inside it."""

    def inside(value: Any) -> Any:
        if isinstance(value, list):
            return [inside(each) for each in value]
        return rewritten(value, change) if isinstance(value, Mapping) else value

    def under(keyword: str, value: Any) -> Any:
        if keyword in _BY_NAME and isinstance(value, Mapping):
            return {name: inside(each) for name, each in value.items()}
        return value if keyword in _DATA else inside(value)

    return change({keyword: under(keyword, value) for keyword, value in schema.items()})


def closed(schema: JsonSchema) -> Json:
    """Objects allow only the properties that they list. What fits this fits the original."""
    closing = {"additionalProperties": False}
    return rewritten(schema, lambda part: closing | part if "properties" in part else part)


def moved(schema: JsonSchema, pointer: str) -> Json:
    """With its references still right once it stands at `pointer` in another schema."""

    def repoint(part: Json) -> Json:
        target = str(part.get("$ref"))
        return part | {"$ref": pointer + target[1:]} if target.startswith("#") else part

    return rewritten(schema, repoint)
