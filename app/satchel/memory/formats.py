"""A verb's result as text: JSON, or lines for a person."""

import json
import re
from collections.abc import Mapping
from dataclasses import fields
from datetime import datetime
from typing import Any

from satchel.base.catalogue import Setting
from satchel.memory import wording
from satchel.memory.records import Listing, Recalled, Remembered, to_wire

# Half an emoji has no UTF-8, and the others could drive a terminal or split a line.
_ESCAPED = re.compile(r"[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def as_json(result: object) -> str:
    text = json.dumps(to_wire(result), ensure_ascii=False)
    return _ESCAPED.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def as_human(result: Any) -> str:
    match result:
        case Recalled():
            return result.rendered
        case Remembered():
            similar = [wording.SIMILAR, *map(wording.fact_line, result.similar)]
            return "\n".join([f"Remembered f{result.id}.", *(similar if result.similar else [])])
        case list():
            return "\n".join(map(_item, result))
        case Mapping():
            pairs = list(result.items())
        case _:
            pairs = [(field.name, getattr(result, field.name)) for field in fields(result)]
    return "\n".join(f"{key}: {_value(v)}" for key, v in pairs if v not in (None, [], {}))


def _item(item: object) -> str:
    match item:
        case Setting(table, key, kind, default):
            return f"[{table}] {key}: {kind}" + (
                "" if default is None else f" = {as_json(default)}"
            )
        case Listing(db, description, tags, owner, facts):
            about = [description, *(f"#{tag}" for tag in tags), owner and f"(owner: {owner})"]
            return " ".join([f"{db}, {facts} fact{'s' * (facts != 1)}.", *filter(None, about)])
    return as_json(item)


def _value(value: object) -> str:
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds")
    return value.encode(errors="replace").decode() if isinstance(value, str) else as_json(value)
