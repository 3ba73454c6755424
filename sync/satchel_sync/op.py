"""The unit of replication, and what makes one valid."""

import itertools
import re
import secrets
from dataclasses import dataclass, field

MAX_PAYLOAD_BYTES = 16 * 1024 * 1024
MAX_COUNTER = 2**53 - 1  # exact in every JSON parser

TOMBSTONE = "tombstone/1"

_NAME = re.compile(r"[!-~]{1,128}")
_serial = itertools.count(secrets.randbits(63))


@dataclass(frozen=True, slots=True)
class Op:
    """One immutable change. Conflicts resolve by `(counter, id)`, never by a wall clock."""

    id: str
    kind: str
    scope: str
    counter: int
    payload: str = field(repr=False)
    position: int = field(default=0, compare=False)  # its row in this device's `sync_ops`


def new_id() -> str:
    """Return 32 hex digits that no device has made before. Only the last 16 are unpredictable.

    The first 16 count up from a random start, so that a run of writes lands on neighbouring pages
    of every index instead of dirtying all of them.
    """
    return f"{next(_serial):016x}{secrets.token_hex(8)}"


def find_flaw(op_id: str, kind: str, scope: str, counter: int, payload: str | None) -> str | None:
    """Say why no server would store this op, or return None if it is valid."""
    if not (_NAME.fullmatch(op_id) and _NAME.fullmatch(kind) and _NAME.fullmatch(scope)):
        return "its id, kind and scope must each be 1 to 128 visible ASCII characters"
    if not 0 <= counter <= MAX_COUNTER:
        return f"its counter must be between 0 and {MAX_COUNTER}"
    if payload is None:
        return None
    if kind == TOMBSTONE:
        return f"the kind {TOMBSTONE} is reserved for erasure and takes no payload"
    if not payload.isascii() or "\0" in payload:
        return "its payload must be ASCII-escaped JSON text, as json.dumps writes it"
    if len(payload) > MAX_PAYLOAD_BYTES:
        return (
            f"its payload is {len(payload):,} bytes and the limit is {MAX_PAYLOAD_BYTES:,}; "
            "split it into smaller changes"
        )
    return None
