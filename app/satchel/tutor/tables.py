"""The tutor's tables. `topic_source` is derived: the version of each source that is in force."""

from sqlalchemy import Index, text
from sqlmodel import Field

from satchel.store.tables import AnyText, Base


class PartRow(Base, table=True):
    """One op of one version of a source. The version is its scope."""

    __tablename__ = "topic_part"
    __table_args__ = (Index("ix_topic_part_source", "topic", "source"),)

    scope: str = Field(primary_key=True)
    part: int = Field(primary_key=True)
    parts: int
    topic: str
    source: str
    origin: str | None
    rank: str


class PassageRow(Base, table=True):
    __tablename__ = "topic_passage"

    scope: str = Field(primary_key=True)
    part: int = Field(primary_key=True)
    position: int = Field(primary_key=True)
    id: str = Field(index=True)
    text: str
    page: int | None
    heading: str


class SourceRow(Base, table=True):
    __tablename__ = "topic_source"

    topic: str = Field(primary_key=True)
    name: str = Field(primary_key=True)
    scope: str = Field(index=True)
    origin: str | None
    digest: str
    chunks: int
    headings: str  # JSON: the heading paths of its passages, each once


class UnsettledRow(Base, table=True):
    """A version has been completed or erased, and its source has yet to follow."""

    __tablename__ = "topic_unsettled"

    number: int = Field(primary_key=True)
    topic: str
    source: str
    scope: str


class DraftRow(Base, table=True):
    """A version of which this device has recorded some parts, and not yet the last."""

    __tablename__ = "topic_draft"

    scope: str = Field(primary_key=True)
    stream: str


class DescriptionRow(Base, table=True):
    """One value that a title or rubric was given. The highest rank wins."""

    __tablename__ = "topic_field"

    rank: str = Field(primary_key=True)
    scope: str = Field(index=True)
    topic: str = Field(index=True)
    key: str
    value: str  # JSON


class AttemptRow(Base, table=True):
    __tablename__ = "attempt"
    __table_args__ = (
        Index("ix_attempt_answer_id", "answer_id", sqlite_where=text("answer_id IS NOT NULL")),
        Index("ix_attempt_overrides", "overrides", sqlite_where=text("overrides IS NOT NULL")),
    )

    id: str = Field(primary_key=True)
    scope: str
    counter: int
    topic: str = Field(index=True, sa_type=AnyText)
    step: str = Field(sa_type=AnyText)
    verdict: str
    grader: str = Field(sa_type=AnyText)
    created_at: int
    message_id: str | None
    overrides: str | None
    local_only: bool
    answer_id: str | None
    had_topic: bool
