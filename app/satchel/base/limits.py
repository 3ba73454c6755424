"""What may be stored, and how much. A refusal comes before anything is written."""

import json
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from satchel.base.errors import InvalidInput

MAX_NAME_CHARS = 256
MAX_TEXT_CHARS = 2_000_000
MAX_CHANGE_BYTES = 15 << 20  # as ASCII JSON; under the limit of one op
MAX_NESTING = 32

CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def check_name(what: str, name: object) -> str:
    if not isinstance(name, str) or not name.strip():
        raise InvalidInput(f"The {what} must be a string that is not empty.")
    if len(name) > MAX_NAME_CHARS:
        raise InvalidInput(f"The {what} has {len(name)} characters; the limit is {MAX_NAME_CHARS}.")
    if CONTROL.search(name):
        raise InvalidInput(f"The {what} {name!a} has a control character. Use printable text.")
    return name


def check_text(what: str, text: object) -> str:
    if not isinstance(text, str):
        raise InvalidInput(f"The {what} must be a string, not {type(text).__name__}.")
    if len(text) > MAX_TEXT_CHARS:
        raise InvalidInput(
            f"The {what} has {len(text):,} characters; the limit is {MAX_TEXT_CHARS:,}. Split it."
        )
    return text


def check_time(what: str, moment: object) -> datetime:
    if not (isinstance(moment, datetime) and moment.utcoffset() is not None):
        raise InvalidInput(f"{what} must be an aware datetime, such as datetime.now(UTC).")
    try:
        return moment.astimezone(UTC)
    except OverflowError:
        raise InvalidInput(f"{what} must lie in the years 1 to 9999 in UTC.") from None


def check_json(what: str, value: object, depth: int = 0) -> None:
    """Refuse what would not come back from JSON as it went in."""
    if depth > MAX_NESTING:
        raise InvalidInput(f"The {what} is nested more than {MAX_NESTING} deep. Flatten it.")
    if isinstance(value, dict | list):
        if isinstance(value, dict) and not all(isinstance(key, str) for key in value):
            raise InvalidInput(f"The {what} has a key that is not a string. Use string keys.")
        for item in value.values() if isinstance(value, dict) else value:
            check_json(what, item, depth + 1)
    elif not (value is None or isinstance(value, str | int) or _is_finite_float(value)):
        raise InvalidInput(f"The {what} holds a {type(value).__name__} that JSON cannot store.")


def check_message(what: str, message: object) -> dict[str, Any]:
    if not isinstance(message, Mapping):
        raise InvalidInput(f"The {what} must be a dict with a role, not {type(message).__name__}.")
    plain = dict(message)
    check_name(f"role of the {what}", plain.get("role"))
    if isinstance(plain.get("content"), str):
        check_text(what, plain["content"])
    check_json(what, plain)
    return plain


def encode_change(body: Mapping[str, Any]) -> str:
    payload = json.dumps(body, separators=(",", ":"))
    if len(payload) > MAX_CHANGE_BYTES:
        raise InvalidInput(
            f"This takes {len(payload):,} bytes as JSON; the limit is {MAX_CHANGE_BYTES:,}. "
            "Split it."
        )
    return payload


def _is_finite_float(value: object) -> bool:
    return isinstance(value, float) and value - value == 0
