"""The JSON Schema of each verb's arguments."""

from collections.abc import Mapping
from typing import Any

from satchel.memory import inputs, wording
from satchel.memory.maintenance import MODES
from satchel.memory.verbs import Verb

_STRING = {"type": "string"}
_INTEGER = {"type": "integer"}
_BOOLEAN = {"type": "boolean"}
_LINK = {
    "type": "object",
    "properties": {"rel": _STRING, "entity": _STRING},
    "required": ["rel", "entity"],
}
# These only describe. The library checks, so that every face refuses in the same words.
_NOT_STRINGS: dict[str, Mapping[str, Any]] = {
    "tags": {"type": "array", "items": _STRING, "maxItems": inputs.MAX_TAGS},
    "links": {"type": "array", "items": _LINK, "maxItems": inputs.MAX_LINKS},
    "metadata": {"type": "object", "additionalProperties": _STRING},
    "entities": {"type": "array", "items": _STRING, "maxItems": inputs.MAX_ANCHORS},
    "range": {"type": "array", "items": _INTEGER, "minItems": 2, "maxItems": 2},
    "k": {**_INTEGER, "minimum": 0, "maximum": inputs.MAX_K},
    "id": {"anyOf": [_INTEGER, _STRING]},
    "data": {"anyOf": [_STRING, {"type": "array", "items": {"type": "object"}}]},
    "mode": {**_STRING, "enum": list(MODES)},
    "format": {**_STRING, "enum": ["json", "human"]},
    **dict.fromkeys(("valid_from", "as_of", "token_budget"), _INTEGER),
    **dict.fromkeys(("closed", "history", "local_only"), _BOOLEAN),
}


def arguments_schema(verb: Verb) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": {
            key: {**_NOT_STRINGS.get(key, _STRING), "description": wording.ARGUMENTS[key]}
            for key in (*verb.required, *verb.optional)
        },
        "required": list(verb.required),
        "additionalProperties": False,
    }
