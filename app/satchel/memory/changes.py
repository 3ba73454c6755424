"""The kinds of op that the memory makes. Their payloads are part of the sync wire format.

A fact, its closing and its forgetting share the fact's global id as their scope. So purging a
revision erases its text, and leaves closed the fact that it revised.
"""

import json
from typing import Any

from satchel.memory import inputs, times
from satchel_sync import Op

FACT = "memory-fact/1"
CLOSE = "memory-close/1"
FORGET = "memory-forget/1"
LINK = "memory-link/1"
LISTING = "memory-listing/1"

KINDS = frozenset({FACT, CLOSE, FORGET, LINK, LISTING})
MAX_DESCRIPTION_CHARS = 2000


def read_body(op: Op) -> dict[str, Any]:
    """An op's payload, checked. Raises `ValueError`."""
    try:
        body: dict[str, Any] = json.loads(op.payload)
        inputs.check_db(body["db"])
        times.to_millis("at", body["at"])
        inputs.check_flag("local_only", body.setdefault("local_only", False))
        for field in body.keys() & {"revises", "root", "fact"}:
            inputs.check_label(field, body[field])
        if op.kind == FACT:
            times.to_millis("from", body["from"])
            inputs.draft(
                body["text"], body.get("entity"), body.get("tags"), None, body.get("metadata")
            )
        elif op.kind == LINK:
            inputs.check_flag("opens", body["opens"])
            for field in ("src", "rel", "dst"):
                inputs.check_label(field, body[field])
        elif op.kind == LISTING:
            check_listing(body["description"], body["tags"], body["owner"])
    except (KeyError, TypeError, RecursionError) as error:
        raise ValueError(error) from None
    return body


def check_listing(description: object, tags: object, owner: object) -> dict[str, Any]:
    text = inputs.check_string("description", description, MAX_DESCRIPTION_CHARS)
    return {
        "description": text.encode(errors="replace").decode(),
        "tags": inputs.check_labels("tags", tags, inputs.MAX_TAGS),
        "owner": None if owner is None else inputs.check_label("owner", owner),
    }
