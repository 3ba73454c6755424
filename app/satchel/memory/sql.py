"""What the memory's statements share."""

import json
from collections.abc import Iterable

from satchel.driver import run

__all__ = ["EACH", "as_text", "listed", "run"]

EACH = "(SELECT value FROM json_each(?))"  # `x IN {EACH}` takes `listed(...)`, of any length


def listed(values: Iterable[object]) -> str:
    return json.dumps(list(values))


def as_text(stored: str | bytes) -> str:
    """The reverse of `storable`."""
    return stored.decode(errors="surrogatepass") if isinstance(stored, bytes) else stored
