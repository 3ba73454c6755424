"""Checking arguments against their limits. A refusal comes before anything is written.

Text is checked by hand, since pydantic's constraints refuse half an emoji, which must be kept.
"""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cached_property
from math import isfinite
from typing import Annotated, Any, Generic, TypeVar

from pydantic import Field, TypeAdapter, ValidationError

from satchel.base.errors import InvalidInput

MAX_NAME_CHARS = 256
MAX_TEXT_CHARS = 2_000_000
MAX_NESTING = 32

CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")

T = TypeVar("T")


class Rule(Generic[T]):
    """A type that pydantic checks, with a refusal that names the fix.

    The refusal may hold `{what}` for the argument's name and `{value}` for what was given.
    """

    def __init__(self, shape: Any, refusal: str) -> None:
        self._shape = shape
        self._refusal = refusal

    @cached_property
    def _adapter(self) -> TypeAdapter[T]:
        return TypeAdapter(self._shape)

    def __call__(self, what: str, value: object) -> T:
        try:
            return self._adapter.validate_python(value, strict=True)
        except ValidationError:
            raise InvalidInput(self._refusal.format(what=what, value=value)) from None


def whole_number(least: int, most: int) -> Rule[int]:
    refusal = f"{{what}} must be a whole number from {least:,} to {most:,}."
    return Rule(Annotated[int, Field(ge=least, le=most)], refusal)


def one_of(choices: Any) -> Rule[Any]:
    """The rule of a `Literal`."""
    known = ", ".join(choices.__args__)
    return Rule(choices, f"There is no {{what}} {{value!r}}. Use one of: {known}.")


def check_name(what: str, name: object) -> str:
    if not isinstance(name, str) or not name.strip():
        raise InvalidInput(f"The {what} must be a string that is not empty.")
    if len(name) > MAX_NAME_CHARS:
        raise InvalidInput(f"The {what} has {len(name)} characters; the limit is {MAX_NAME_CHARS}.")
    if CONTROL.search(name):
        raise InvalidInput(f"The {what} {name!a} has a control character. Use printable text.")
    return name


def check_text(what: str, text: object, limit: int = MAX_TEXT_CHARS) -> str:
    if not isinstance(text, str):
        raise InvalidInput(f"The {what} must be a string, not {type(text).__name__}.")
    if len(text) > limit:
        fix = "Split it" if limit == MAX_TEXT_CHARS else "Shorten it"
        raise InvalidInput(
            f"The {what} has {len(text):,} characters; the limit is {limit:,}. {fix}."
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
    elif not (
        value is None
        or isinstance(value, str | int)
        or (isinstance(value, float) and isfinite(value))
    ):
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
