"""Results as JSON, alike on the command line and over HTTP."""

import json
from dataclasses import fields, is_dataclass
from datetime import datetime


def as_json(result: object) -> str:
    """ASCII, because stored text may hold half an emoji, which UTF-8 cannot carry."""
    return json.dumps(result, default=_plain)


def _plain(value: object) -> object:
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    return value.isoformat() if isinstance(value, datetime) else str(value)
