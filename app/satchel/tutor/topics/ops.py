"""The kinds of op that a topic makes. Each names its topic and needs no op of another scope."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Any, NotRequired

from pydantic import AfterValidator, ConfigDict, Field, TypeAdapter, with_config
from typing_extensions import TypedDict

from satchel.store.changes import Count, Id, Name
from satchel.documents import Passage

SOURCE = "topic-source/1"
TITLE = "topic-title/1"
RUBRIC = "topic-rubric/1"

PART_BYTES = 256 << 10  # small enough to cross a poor link in one go
MAX_STEPS = 200
MAX_STEP_CHARS = 1000


def _storable(text: str) -> str:
    text.encode()  # half an emoji raises a ValueError
    return text


Text = Annotated[str, AfterValidator(_storable)]


class PassageBody(TypedDict):
    text: Text
    page: NotRequired[Count]
    heading: NotRequired[Text]


@with_config(ConfigDict(strict=True, defer_build=True))
class Body(TypedDict):
    topic: Name


class SourceBody(Body):
    """Part `part` of `parts` of one version, which counts only once they are all there."""

    source: Name
    origin: Id | None  # tells files of one name apart
    part: Count
    parts: Count
    passages: list[PassageBody]


class TitleBody(Body):
    value: Name


class RubricBody(Body):
    value: Annotated[list[Text], Field(max_length=MAX_STEPS)]


BODIES: dict[str, TypeAdapter[Any]] = {
    SOURCE: TypeAdapter(SourceBody),
    TITLE: TypeAdapter(TitleBody),
    RUBRIC: TypeAdapter(RubricBody),
}
KINDS = frozenset(BODIES)


def source_bodies(
    topic: str, source: str, origin: str | None, passages: Sequence[Passage]
) -> list[dict[str, Any]]:
    groups = list(_grouped(passages))
    shared = {"topic": topic, "source": source, "origin": origin, "parts": len(groups)}
    return [{**shared, "part": part, "passages": group} for part, group in enumerate(groups)]


def chunk_id(source: str, passage: Passage) -> str:
    return fingerprint([source, passage.page, passage.heading, passage.text])


def digest(passages: Iterable[Passage]) -> str:
    return fingerprint([[each.page, each.heading, each.text] for each in passages])


def fingerprint(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:24]


def _grouped(passages: Sequence[Passage]) -> Iterator[list[dict[str, Any]]]:
    group: list[dict[str, Any]] = []
    size = 0
    for passage in passages:
        where = {"page": passage.page, "heading": passage.heading}
        body = {"text": passage.text} | {key: value for key, value in where.items() if value}
        cost = len(json.dumps(body))
        if group and size + cost > PART_BYTES:
            yield group
            group, size = [], 0
        group.append(body)
        size += cost
    yield group
