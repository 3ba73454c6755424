"""Reading JSON that nobody has specified, in which any key may be missing or null."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from satchel.base.limits import MAX_NAME_CHARS
from satchel.chat.queries import TITLE

_UNPRINTABLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff]+")
_LATEST_SECONDS = 1e11  # the year 5138; a larger number counts smaller units


def as_dict(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def as_object(value: object) -> dict[str, Any]:
    """One that may be given as JSON text."""
    with suppress(ValueError, RecursionError):
        return as_dict(json.loads(value, strict=False) if isinstance(value, str) else value)
    return {}


def as_time(value: object) -> datetime | None:
    """From Unix time, in seconds or smaller units, or from ISO 8601, which is UTC by default."""
    with suppress(ValueError, OverflowError, OSError):
        if isinstance(value, str) and not value.replace(".", "", 1).isdecimal():
            moment = datetime.fromisoformat(value)
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        if isinstance(value, str | int | float) and not isinstance(value, bool):
            for per_second in (1, 1e3, 1e6, 1e9):
                if 0 < (seconds := float(value) / per_second) < _LATEST_SECONDS:
                    return datetime.fromtimestamp(seconds, UTC)
    return None


def id_of(record: Mapping[str, Any]) -> str | None:
    for key in ("conversation_id", "session_id", "uuid", "id"):
        if type(found := record.get(key)) in (str, int) and found != "":
            return str(found)
    return None


def id_from_content(prefix: str, content: object) -> str:
    """For a conversation with no id, so that it is the same session at every import."""
    digest = hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
    return f"{prefix}-{digest[:16]}"


def title_of(record: Mapping[str, Any]) -> str | None:
    title = as_text(record.get("title")) or as_text(record.get("name"))
    return _UNPRINTABLE.sub(" ", title).strip()[:MAX_NAME_CHARS] or None


def fields_of(record: Mapping[str, Any]) -> dict[str, Any]:
    return {TITLE: title} if (title := title_of(record)) else {}


def message(role: str, blocks: Iterable[str]) -> dict[str, Any]:
    """Empty if no block has any text."""
    content = "\n\n".join(block for block in blocks if block.strip())
    return {"role": role, "content": content} if content else {}
