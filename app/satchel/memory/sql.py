"""What the memory's statements share."""

import json
from collections.abc import Iterable

EACH = "(SELECT value FROM json_each(?))"  # `x IN {EACH}` takes `listed(...)`, of any length


def listed(values: Iterable[object]) -> str:
    return json.dumps(list(values))
