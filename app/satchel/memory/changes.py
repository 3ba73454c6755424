"""The kinds of op that the memory makes. Their payloads are part of the sync wire format.

A fact, its closing and its forgetting share the fact's global id as their scope. So purging a
revision erases its text, and leaves closed the fact that it revised.
"""

from typing import Annotated, Any, NotRequired

from pydantic import AfterValidator, ConfigDict, Field, TypeAdapter, with_config
from typing_extensions import TypedDict

from satchel.memory import inputs, times
from satchel.store.changes import Bodies, Id, Name, Text

FACT = "memory-fact/1"
CLOSE = "memory-close/1"
FORGET = "memory-forget/1"
LINK = "memory-link/1"
LISTING = "memory-listing/1"

Millis = Annotated[int, Field(ge=times.EARLIEST, le=times.LATEST)]
Tags = Annotated[list[Name], Field(max_length=inputs.MAX_TAGS)]


@with_config(ConfigDict(strict=True))
class Body(TypedDict):
    """All that a closing or a forgetting holds."""

    db: Annotated[str, AfterValidator(inputs.check_db)]
    at: Millis
    local_only: NotRequired[bool]  # such a change is applied like an op, and never stored as one


class FactBody(Body):
    text: Annotated[Text, AfterValidator(inputs.check_text)]
    valid_from: Millis
    entity: NotRequired[Name]
    tags: NotRequired[Tags]
    metadata: NotRequired[Annotated[Any, AfterValidator(inputs.check_metadata)]]
    revises: NotRequired[Id]
    root: NotRequired[Id]  # the first fact of its line of revisions


class LinkBody(Body):
    src: Name
    rel: Name
    dst: Name
    opens: bool
    fact: NotRequired[Id]


class ListingBody(Body):
    description: Annotated[str, Field(max_length=inputs.MAX_DESCRIPTION_CHARS)]
    tags: Tags
    owner: Name | None


BODIES: Bodies = {
    FACT: TypeAdapter(FactBody),
    **dict.fromkeys((CLOSE, FORGET), TypeAdapter(Body)),
    LINK: TypeAdapter(LinkBody),
    LISTING: TypeAdapter(ListingBody),
}


def check_listing(description: object, tags: object, owner: object) -> dict[str, Any]:
    """A caller's arguments, as the fields of a `ListingBody`."""
    text = inputs.check_string("description", description, inputs.MAX_DESCRIPTION_CHARS)
    return {
        "description": text.encode(errors="replace").decode(),
        "tags": inputs.check_labels("tags", tags, inputs.MAX_TAGS),
        "owner": None if owner is None else inputs.check_label("owner", owner),
    }
