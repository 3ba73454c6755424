"""Memory strategies: how much of a session's history a prompt may hold."""

import logging
from dataclasses import asdict, dataclass

from satchel.base.errors import InvalidInput
from satchel.base.limits import check_json, whole_number

log = logging.getLogger(__name__)

METADATA_KEY = "memory_strategy"
MAX_MESSAGES = 1_000_000

# Each type's fields.
_TYPES = {
    "full": {},
    "sliding_window": {"window_size": whole_number(1, MAX_MESSAGES)},
    "summarized": {"recent_messages_to_keep": whole_number(2, MAX_MESSAGES)},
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
    for key, rule in _TYPES[kind].items():
        rule(f"{METADATA_KEY}.{key}", value.get(key))
    return Strategy(**value)


def check_metadata(key: str, value: object) -> None:
    """A session keeps its strategy among its metadata."""
    check_json("metadata value", value)
    if key == METADATA_KEY and value is not None:
        parse(value)


def stored(value: object) -> Strategy:
    """What is absent or damaged means `full`."""
    try:
        return Strategy() if value is None else parse(value)
    except InvalidInput as error:
        log.warning("Using the full history, since the stored strategy is damaged: %s", error)
        return Strategy()
