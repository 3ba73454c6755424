"""A topic of the account's own: its title, its rubric and the passages of each source."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from pydantic import Field
from sqlalchemy import Connection

from satchel.documents import Passage
from satchel.store import Store
from satchel.store.ops import Count, Id, Name
from satchel.transfer.native.shape import Shape
from satchel.tutor import queries
from satchel.tutor import topic_ops as ops
from satchel.tutor.editor import TopicEditor
from satchel.tutor.library import find_topic, topic_names


class PassageRecord(Shape):
    text: ops.Text
    page: Count | None
    heading: ops.Text


class SourceRecord(Shape):
    name: Name
    origin: Id | None
    passages: list[PassageRecord]


class TopicRecord(Shape):
    name: Name
    title: Name
    rubric: Annotated[list[ops.Text], Field(max_length=ops.MAX_STEPS)]
    sources: list[SourceRecord]


def dump(conn: Connection) -> Iterator[TopicRecord]:
    """Not the courses that it is enrolled in, which are their teachers'."""
    for name in topic_names(conn):
        if (topic := find_topic(conn, name)) and not topic.teacher:
            sources = [
                _source(row.name, row.origin, text)
                for row, text in queries.source_texts(conn, name)
            ]
            yield TopicRecord(name=name, title=topic.title, rubric=[*topic.rubric], sources=sources)


def load(store: Store, value: Mapping[str, Any]) -> bool:
    """Add the parts that the topic lacks, and say whether there were any."""
    record = TopicRecord.model_validate(value)
    with store.transaction() as transaction:
        editor = TopicEditor(transaction, record.name)
        before = find_topic(transaction.conn, record.name)
        for source in record.sources:
            if not editor.held(source.name):
                passages = [Passage(each.text, each.page, each.heading) for each in source.passages]
                editor.put(source.name, source.origin, passages)
        if record.rubric and not (before and before.rubric):
            editor.describe(ops.RUBRIC, record.rubric)
        now = find_topic(transaction.conn, record.name)
        if now is None or now.title == record.name != record.title:
            editor.describe(ops.TITLE, record.title)
        return find_topic(transaction.conn, record.name) != before


def _source(name: str, origin: str | None, passages: list[Passage]) -> SourceRecord:
    records = [PassageRecord(text=p.text, page=p.page, heading=p.heading) for p in passages]
    return SourceRecord(name=name, origin=origin, passages=records)
