"""What the memory accepts, from callers, files and other devices alike. Refusals name the field."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Annotated, Any, TypeGuard

from pydantic import Field

from satchel.base import times
from satchel.base.errors import InvalidInput
from satchel.base.limits import Rule, check_name, check_text

Time = datetime | int  # a number is Unix milliseconds, as in rows, ops and JSON

EARLIEST, LATEST = -62_135_596_800_000, 253_402_300_799_999  # the years 1 to 9999
DEFAULT_DB = "default"
DEFAULT_K, MAX_K = 8, 64
DEFAULT_TOKEN_BUDGET, MAX_TOKEN_BUDGET = 512, 1_000_000
MAX_TEXT_CHARS = 16_000
MAX_TAGS = 32
MAX_LINKS = 16
MAX_ANCHORS = 32
MAX_METADATA_KEYS = 64
MAX_METADATA_CHARS = 4_000
MAX_DESCRIPTION_CHARS = 2_000
MAX_BATCH = 1_000_000
MAX_IMPORT_BYTES = 256 << 20

check_flag = Rule[bool](bool, "{what} must be true or false.")
check_db = Rule[str](
    Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9_-]{0,63}$")],
    "{what} must be a name, never a path: up to 64 lower-case letters, digits, - and _, "
    "starting with a letter or digit.",
)

_HANDLE = re.compile(r"\[?[fF]?([0-9]{1,18})\]?")
_UID = re.compile(r"[0-9a-f]{32}")


@dataclass(frozen=True, slots=True)
class NewFact:
    """A checked fact that is not yet stored."""

    text: str
    entity: str | None
    tags: list[str]
    links: list[tuple[str, str]]  # relation and entity
    metadata: dict[str, str]
    valid_from: int | None


def new_fact(
    text: object,
    entity: object = None,
    tags: object = None,
    links: object = None,
    metadata: object = None,
    valid_from: object = None,
) -> NewFact:
    checked = NewFact(
        check_fact_text(text),
        None if entity is None else check_label("entity", entity),
        check_labels("tags", tags, MAX_TAGS),
        [_link(each) for each in check_list("links", links, MAX_LINKS)],
        check_metadata(metadata),
        None if valid_from is None else check_time("valid_from", valid_from),
    )
    if checked.links and checked.entity is None:
        raise InvalidInput("links start at the fact's entity. Give an entity too.")
    return checked


def check_fact_text(text: object) -> str:
    checked = check_text("text", text, MAX_TEXT_CHARS)
    if not checked.strip():
        raise InvalidInput("text is empty. Give the fact in a sentence.")
    return checked


def check_metadata(metadata: object) -> dict[str, str]:
    if metadata is None:
        return {}
    if not isinstance(metadata, Mapping) or len(metadata) > MAX_METADATA_KEYS:
        raise InvalidInput(f"metadata must map at most {MAX_METADATA_KEYS} keys to strings.")
    return {
        check_name("metadata key", key): check_text(f"metadata.{key}", value, MAX_METADATA_CHARS)
        for key, value in metadata.items()
    }


def check_time(field: str, value: object) -> int:
    if isinstance(value, datetime):
        if value.utcoffset() is None:
            raise InvalidInput(f"{field} has no time zone. Give it one, such as UTC.")
        value = times.to_millis(value)
    elif isinstance(value, float) and value.is_integer():  # as data frames write a column with gaps
        value = int(value)
    if type(value) is not int or not EARLIEST <= value <= LATEST:
        raise InvalidInput(
            f"{field} must be a time in the years 1 to 9999, as a whole number of Unix "
            "milliseconds such as 1767225600000."
        )
    return value


def check_label(field: str, value: object) -> str:
    return unicodedata.normalize("NFC", check_name(field, value).strip())


def check_labels(field: str, values: object, limit: int) -> list[str]:
    listed = check_list(field, values, limit)
    return list(dict.fromkeys(check_label(f"item of {field}", each) for each in listed))


def check_list(field: str, values: object, limit: int) -> list[object]:
    if values is None:
        return []
    if not isinstance(values, list | tuple | set | frozenset):
        raise InvalidInput(f"{field} must be a list, not {type(values).__name__}.")
    if len(values) > limit:
        raise InvalidInput(f"{field} has {len(values):,} items; the limit is {limit:,}.")
    return list(values)


def check_count(field: str, value: object, default: int, limit: int) -> int:
    """Zero and None mean the default."""
    return _count(default, limit)(field, value) or default


def check_edge(src: object, rel: object, dst: object) -> tuple[str, str, str]:
    return check_label("src", src), check_label("rel", rel), check_label("dst", dst)


def check_listing(description: object, tags: object, owner: object) -> dict[str, Any]:
    """A caller's arguments, as the fields of a `ListingPayload`."""
    text = check_text("description", description, MAX_DESCRIPTION_CHARS)
    return {
        "description": text.encode(errors="replace").decode(),
        "tags": check_labels("tags", tags, MAX_TAGS),
        "owner": None if owner is None else check_label("owner", owner),
    }


def is_uid(value: object) -> TypeGuard[str]:
    return isinstance(value, str) and bool(_UID.fullmatch(value))


def check_id(value: object) -> int | str:
    """A fact's number on this device, or its global id."""
    if is_uid(value):
        return value
    if type(value) is int and 0 <= value < 10**18:
        return value
    if isinstance(value, str) and (handle := _HANDLE.fullmatch(value.strip())):
        return int(handle[1])
    raise InvalidInput("id must be a fact's id as it was returned, such as 7, or as f7.")


def entity_key(name: str) -> str:
    """Spellings that differ only in case or spacing are one entity."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


@cache
def _count(default: int, limit: int) -> Rule[int | None]:
    refusal = f"{{what}} must be a whole number from 1 to {limit:,}, or 0 for {default}."
    return Rule(Annotated[int, Field(ge=0, le=limit)] | None, refusal)


def _link(link: object) -> tuple[str, str]:
    match link:
        case {"rel": rel, "entity": entity} | (rel, entity):
            return check_label("rel in links", rel), check_label("entity in links", entity)
    raise InvalidInput('Each of links must be like {"rel": "works_at", "entity": "Acme"}.')
