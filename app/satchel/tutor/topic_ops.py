"""The kinds of op that a topic makes. Each names its topic and needs no op of another scope.

Of the complete versions of a source, the one with the highest rank is in force. One that lost to a
concurrent change stays hidden until the source is next replaced or removed. The appliers only
keep the parts: `settling` does the slow rest.
"""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Annotated, Any, NotRequired

from pydantic import AfterValidator, ConfigDict, Field, with_config
from typing_extensions import TypedDict

from satchel.documents import Passage
from satchel.store import Applier, OpKind, ParsedOp, Transaction
from satchel.store.ops import Count, Id, Name
from satchel.tutor import queries
from satchel.tutor.records import StudyChanged, chunk_id, fingerprint
from satchel.tutor.settling import SETTLING
from satchel.tutor.steps import MAX_STEPS, Step, identified
from satchel.tutor.tables import DescriptionRow, PartRow, UnsettledRow

PART_BYTES = 256 << 10  # small enough to cross a poor link in one go
MAX_PLAIN_STEPS = 200  # all that an older Satchel takes
TITLE_KEY, RUBRIC_KEY = "topic-title/1", "topic-rubric/1"  # of a `DescriptionRow`

Parts = list[tuple[OpKind[Any], Any]]  # the kinds and payloads of one scope's ops


def _storable(text: str) -> str:
    text.encode()  # half an emoji raises a ValueError
    return text


Text = Annotated[str, AfterValidator(_storable)]


class PassagePayload(TypedDict):
    text: Text
    page: NotRequired[Count]
    heading: NotRequired[Text]


@with_config(ConfigDict(strict=True))
class TopicPayload(TypedDict):
    topic: Name


class SourcePayload(TopicPayload):
    """Part `part` of `parts` of one version, which counts only once they are all there."""

    source: Name
    origin: Id | None  # tells files of one name apart
    part: Count
    parts: Count
    passages: list[PassagePayload]


class TitlePayload(TopicPayload):
    value: Name


class RubricPayload(TopicPayload):
    value: Annotated[list[Text], Field(max_length=MAX_PLAIN_STEPS)]


class StepPayload(TypedDict):
    id: Id
    text: Text
    former: NotRequired[list[Text]]


class StepsPayload(TopicPayload):
    """The whole rubric. It follows a `RubricPayload` in the same scope, and so outranks that."""

    value: Annotated[list[StepPayload], Field(max_length=MAX_STEPS)]


def course_key(stream: str) -> str:
    """What the tables call a course. No topic of the learner's can have such a name."""
    return f"course:{fingerprint(stream)}"


def source_payloads(
    topic: str, source: str, origin: str | None, passages: Sequence[Passage]
) -> list[SourcePayload]:
    groups = list(_grouped(passages))
    return [
        SourcePayload(
            topic=topic, source=source, origin=origin, parts=len(groups), part=part, passages=group
        )
        for part, group in enumerate(groups)
    ]


def _add_parts(transaction: Transaction, ops: Sequence[ParsedOp[SourcePayload]]) -> None:
    conn = transaction.conn
    for op in ops:
        name, place = op.payload["source"], {"scope": op.scope, "part": op.payload["part"]}
        if queries.add(
            conn, PartRow, {**op.payload, **place, "topic": topic_of(op), "rank": op.rank}
        ):
            passages = (Passage(**each) for each in op.payload["passages"])
            chunks = ((chunk_id(name, passage), passage) for passage in passages)
            queries.add_passages(conn, op.scope, op.payload["part"], chunks)
    for topic, name, scope in dict.fromkeys(
        (topic_of(op), op.payload["source"], op.scope) for op in ops
    ):
        if queries.winning_version(conn, topic, name)[0] == scope:
            _unsettle(transaction, [{"topic": topic, "source": name, "scope": scope}])


def _describe(key: str, transaction: Transaction, ops: Sequence[ParsedOp[Any]]) -> None:
    for op in ops:
        row = {"rank": op.rank, "scope": op.scope, "topic": topic_of(op), "key": key}
        queries.add(
            transaction.conn, DescriptionRow, row | {"value": json.dumps(op.payload["value"])}
        )
    transaction.announce(StudyChanged())


def _erase(transaction: Transaction, scopes: Sequence[str]) -> None:
    conn = transaction.conn
    if versions := queries.versions_among(conn, scopes):
        queries.delete_scopes(conn, PartRow, scopes)
        _unsettle(transaction, versions)  # a version that had lost may be in force now
    if queries.delete_scopes(conn, DescriptionRow, scopes):
        transaction.announce(StudyChanged())


TOPICS = Applier(_erase, namespace=course_key, chore=SETTLING)
SOURCE = TOPICS.declare("topic-source/1", SourcePayload, _add_parts)
TITLE = TOPICS.declare("topic-title/1", TitlePayload, partial(_describe, TITLE_KEY))
RUBRIC = TOPICS.declare("topic-rubric/1", RubricPayload, partial(_describe, RUBRIC_KEY))
STEPS = TOPICS.declare("topic-rubric/2", StepsPayload, partial(_describe, RUBRIC_KEY))


def title_parts(topic: str, title: str) -> Parts:
    return [(TITLE, TitlePayload(topic=topic, value=title))]


def rubric_parts(topic: str, steps: Sequence[Step]) -> Parts:
    """The second is left out where the texts alone say it all."""
    texts = [step.text for step in steps[:MAX_PLAIN_STEPS]]
    parts: Parts = [(RUBRIC, RubricPayload(topic=topic, value=texts))]
    if read_rubric(texts) != tuple(steps):
        parts.append((STEPS, StepsPayload(topic=topic, value=list(map(step_payload, steps)))))
    return parts


def step_payload(step: Step) -> StepPayload:
    return StepPayload(id=step.id, text=step.text, former=list(step.former))


def read_rubric(value: Sequence[Any]) -> tuple[Step, ...]:
    """From the value of either kind of op."""
    if all(isinstance(each, str) for each in value):
        return identified(value, {})
    return tuple(Step(each["id"], each["text"], tuple(each.get("former", ()))) for each in value)


def topic_of(op: ParsedOp[Any]) -> str:
    """A course's stream reaches that course's topic alone, whatever its ops say."""
    return op.namespace or str(op.payload["topic"])


def _unsettle(transaction: Transaction, versions: Sequence[dict[str, str]]) -> None:
    queries.add(transaction.conn, UnsettledRow, *versions)
    transaction.has_chores = True


def _grouped(passages: Sequence[Passage]) -> Iterator[list[PassagePayload]]:
    group: list[PassagePayload] = []
    size = 0
    for passage in passages:
        where = {"page": passage.page, "heading": passage.heading}
        body: Any = {"text": passage.text} | {key: value for key, value in where.items() if value}
        cost = len(json.dumps(body))
        if group and size + cost > PART_BYTES:
            yield group
            group, size = [], 0
        group.append(body)
        size += cost
    yield group
