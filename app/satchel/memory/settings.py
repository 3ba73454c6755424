"""The catalogue of settings, read off the classes that check `config.toml`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from satchel.config import Config


@dataclass(frozen=True, slots=True)
class Setting:
    table: str
    key: str
    type: str
    default: object  # None where there is none, or it depends on other settings


def catalogue() -> list[Setting]:
    schema = Config.model_json_schema()
    return [
        Setting(table, key, _type(field), field.get("default"))
        for name, section in schema["properties"].items()
        for table, definition in _tables(name, section, schema["$defs"])
        for key, field in definition["properties"].items()
    ]


def _tables(
    name: str, section: dict[str, Any], definitions: dict[str, Any]
) -> Iterator[tuple[str, dict[str, Any]]]:
    named = section.get("additionalProperties")
    if named and "type" in named:  # the keys are the user's, and the values plain
        yield name, {"properties": {"NAME": named}}
        return
    for option in named.get("oneOf", [named]) if named else [section]:
        yield f"{name}.NAME" if named else name, definitions[option["$ref"].rpartition("/")[2]]


def _type(field: dict[str, Any]) -> str:
    if choices := field.get("enum") or ([field["const"]] if "const" in field else None):
        return " | ".join(f'"{choice}"' for choice in choices)
    options = field.get("anyOf", [field])
    return " | ".join(each["type"] for each in options if each["type"] != "null")
