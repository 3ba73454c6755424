"""What topics hand out, and the hashes by which devices agree on them."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, field

from satchel.documents import Passage
from satchel.tutor.steps import Step, outline


@dataclass(frozen=True, slots=True)
class Source:
    name: str
    chunks: int
    digest: str  # of its passages, whatever the file's format or encoding was


@dataclass(frozen=True, slots=True, kw_only=True)
class Topic:
    name: str
    title: str  # the name, until one is set
    rubric: tuple[str, ...]
    sources: tuple[Source, ...]
    version: str  # a hash of the sources, title and rubric: equal wherever those are
    teacher: str | None = None  # set in a course that this account is enrolled in
    steps: tuple[Step, ...] = ()  # those of the rubric or, without one, of the headings

    @property
    def rubric_steps(self) -> tuple[Step, ...]:
        return self.steps if self.rubric else ()

    def step(self, name: str) -> str:
        """The text of the step with this number, id or wording. Any other target stays as it is."""
        return outline(self.steps).chosen(name)


@dataclass(frozen=True, slots=True)
class RefusedFile:
    path: str
    reason: str  # one word, as in `UnreadableFile`, or "exists"
    message: str  # the cause and the fix


@dataclass(frozen=True, slots=True)
class FileWarning:
    """Something that was left out of a file that went in."""

    path: str
    location: str  # such as "page 3" or "slide 2"; empty if it concerns the whole file
    message: str  # what is missing, and the fix if there is one


@dataclass(frozen=True, slots=True)
class SkippedQuestion:
    line: int  # from 1, where the question starts; in a workbook, its row
    reason: str


@dataclass(frozen=True, slots=True)
class AddReport:
    """Names of sources, by what happened to them."""

    added: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    refused: list[RefusedFile] = field(default_factory=list)
    warnings: list[FileWarning] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)  # by mirroring


@dataclass(frozen=True, slots=True, kw_only=True)
class Course:
    """One of this account's topics, as published."""

    topic: str
    name: str  # TEACHER/TOPIC, which is unique on the server
    up_to_date: bool  # false once the topic has changed since it was published
    pending: int  # ops that the server is not yet known to hold


@dataclass(frozen=True, slots=True)
class StudyChanged:
    """An event: topics, questions, marks or attempts have changed."""


def chunk_id(source: str, passage: Passage) -> str:
    return fingerprint([source, passage.page, passage.heading, passage.text])


def digest(passages: Iterable[Passage]) -> str:
    return fingerprint([[each.page, each.heading, each.text] for each in passages])


def fingerprint(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:24]
