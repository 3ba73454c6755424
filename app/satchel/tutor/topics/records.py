"""What topics hand out."""

from dataclasses import dataclass, field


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


@dataclass(frozen=True, slots=True)
class RefusedFile:
    path: str
    reason: str  # one word, as in `UnreadableFile`
    message: str  # the cause and the fix


@dataclass(frozen=True, slots=True)
class AddReport:
    """Names of sources, by what happened to them."""

    added: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    refused: list[RefusedFile] = field(default_factory=list)
