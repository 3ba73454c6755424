"""Memory strategies: how much of a session's history a prompt may hold."""

import logging
from dataclasses import asdict, dataclass

from satchel.base.errors import InvalidInput

log = logging.getLogger(__name__)

METADATA_KEY = "memory_strategy"
MAX_MESSAGES = 1_000_000

# Each type's fields, with their least values.
_TYPES = {
    "full": {},
    "sliding_window": {"window_size": 1},
    "summarized": {"recent_messages_to_keep": 2},
}


@dataclass(frozen=True, slots=True)
class Strategy:
    type: str = "full"
    window_size: int | None = None
    recent_messages_to_keep: int | None = None

    def as_dict(self) -> dict[str, object]:
        return {key: value for key, value in asdict(self).items() if value is not None}


def parse(value: object) -> Strategy:
    if not isinstance(value, dict):
        raise InvalidInput(
            f'{METADATA_KEY} must be a dict with a type, such as {{"type": "full"}}.'
        )
    kind = value.get("type")
    if not isinstance(kind, str) or kind not in _TYPES:
        raise InvalidInput(f"{METADATA_KEY}.type is {kind!r}; use one of {', '.join(_TYPES)}.")
    for key in value:
        if key != "type" and key not in _TYPES[kind]:
            known = ", ".join(["type", *_TYPES[kind]])
            raise InvalidInput(f"{METADATA_KEY}.{key} does not go with {kind}, which has: {known}.")
    for key, least in _TYPES[kind].items():
        number = value.get(key)
        if type(number) is not int or not least <= number <= MAX_MESSAGES:
            raise InvalidInput(
                f"{METADATA_KEY}.{key} is {number!r}; "
                f"use a whole number from {least} to {MAX_MESSAGES:,}."
            )
    return Strategy(**value)


def stored(value: object) -> Strategy:
    """What is absent or damaged means `full`."""
    try:
        return Strategy() if value is None else parse(value)
    except InvalidInput as error:
        log.warning("Using the full history, since the stored strategy is damaged: %s", error)
        return Strategy()
