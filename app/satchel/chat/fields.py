"""The keys of a session's fields. One that ends in a dot is followed by a name."""

from satchel.chat import strategy
from satchel.base.limits import check_json, check_name

CHECKPOINT = "checkpoint."
METADATA = "metadata."
PIN = "pin."
SUMMARY = "summary"
CREATED = "created"  # gives a session with nothing in it an op


def named(prefix: str, name: object) -> str:
    return check_name("name", prefix + check_name("name", name))


def check_metadata(key: str, value: object) -> None:
    check_json("metadata value", value)
    if key == strategy.METADATA_KEY and value is not None:
        strategy.parse(value)
