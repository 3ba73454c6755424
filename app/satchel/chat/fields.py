"""The keys of a session's fields. One that ends in a dot is followed by a name."""

from satchel.store.limits import check_name

CHECKPOINT = "checkpoint."
METADATA = "metadata."
PIN = "pin."
SUMMARY = "summary"
CREATED = "created"  # gives a session with nothing in it an op


def named(prefix: str, name: object) -> str:
    return check_name("name", prefix + check_name("name", name))
