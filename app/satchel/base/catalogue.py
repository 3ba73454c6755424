"""The catalogue of settings, read off the classes that check `config.toml`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from satchel.base.settings import Config

Schema = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Setting:
    table: str
    key: str
    type: str
    default: object  # None where there is none, or it depends on other settings


def catalogue() -> list[Setting]:
    """`NAME` stands for a name of the user's choosing."""
    schema = Config.model_json_schema()
    return [
        Setting(table, key, _type(field), field.get("default"))
        for name, section in schema["properties"].items()
        for table, fields in _tables(name, section, schema["$defs"])
        for key, field in fields.items()
    ]


def _tables(name: str, section: Schema, definitions: Schema) -> Iterator[tuple[str, Schema]]:
    named = section.get("additionalProperties", {})
    for option in named.get("oneOf", [named]) if named else [section]:
        definition = definitions[option["$ref"].rpartition("/")[2]]
        yield f"{name}.NAME" if named else name, definition["properties"]


def _type(field: Schema) -> str:
    match field:
        case {"anyOf": options}:
            return " | ".join(_type(each) for each in options if each.get("type") != "null")
        case {"enum": choices}:
            return " | ".join(f'"{choice}"' for choice in choices)
        case {"const": choice}:
            return f'"{choice}"'
        case {"items": item}:
            return f"array of {_type(item)}"
        case {"minimum": least, "maximum": most}:
            return f"{field['type']} from {least} to {most}"
        case {"minimum": least}:
            return f"{field['type']} from {least}"
    return str(field["type"])
