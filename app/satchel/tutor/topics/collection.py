"""`app.topics`: adding, describing, searching, publishing and removing course material."""

from __future__ import annotations

import builtins
import difflib
import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from satchel.prompt.material import Chunk
from satchel.base.errors import InvalidInput, NotFound
from satchel.search import check_query
from satchel.base.limits import check_name, check_text
from satchel.tutor.courses import publishing
from satchel.tutor.courses.records import Course
from satchel.documents import Passage, UnreadableFile, find_files, read_file, split_text
from satchel.tutor.topics import naming, ops, sample
from satchel.tutor.topics.editing import Editor
from satchel.tutor.topics.records import AddReport, RefusedFile, Topic

if TYPE_CHECKING:  # the store imports this package for its applier
    from satchel.client.account import Device


class Topics:
    def __init__(self, device: Callable[[], Device]) -> None:
        self._device = device

    def add(
        self,
        topic: str,
        *paths: str | os.PathLike[str],
        password: str | None = None,
        encoding: str | None = None,
        progress: Callable[[str, int, int], None] | None = None,
    ) -> AddReport:
        """Add files and folders. Raises `UnreadableFile` only if no file at all could be read.

        Before each file, `progress` gets its path, the number of files done and the total.
        """
        check_name("topic", topic)
        if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
            raise InvalidInput("Give the paths of files or folders, each as its own argument.")
        if not (files := find_files(paths)):
            raise InvalidInput(
                f"{', '.join(map(str, paths))} holds no text, Markdown, HTML, PDF, DOCX or EPUB."
            )
        report, errors, batch = AddReport(), [], naming.endings(files)
        for done, file in enumerate(files):
            if progress:
                progress(str(file), done, len(files))
            try:
                passages = read_file(file, password=password, encoding=encoding)
            except UnreadableFile as error:
                errors.append(error)
                report.refused.append(RefusedFile(str(file), error.reason, str(error)))
                continue
            with self._device().store.transaction() as transaction:
                editor = Editor(transaction, topic)
                name = naming.source_name(editor, file, ops.digest(passages), batch)
                getattr(report, editor.put(name, naming.origin(file), passages)).append(name)
        if len(errors) == len(files):
            for other in errors[1:]:
                errors[0].add_note(str(other))
            raise errors[0]
        return report

    def add_text(self, topic: str, text: str, source: str = "text") -> AddReport:
        """Add plain text or Markdown, in place of any source of that name."""
        check_name("topic", topic)
        check_name("source", source)
        if not (passages := split_text(check_text("text", text))):
            raise InvalidInput("The text is blank. To take a source out, use remove.")
        return self._put(topic, source, passages)

    def add_bytes(
        self,
        topic: str,
        data: bytes,
        source: str,
        *,
        password: str | None = None,
        encoding: str | None = None,
    ) -> AddReport:
        """Add a file's content, in place of any source of that name. Its ending is the format."""
        check_name("topic", topic)
        check_name("source", source)
        if not isinstance(data, bytes):
            raise InvalidInput(f"The data must be bytes, not {type(data).__name__}.")
        passages = read_file(source, data=data, password=password, encoding=encoding)
        return self._put(topic, source, passages)

    def add_sample(self, topic: str) -> AddReport:
        """Add the course that ships with Satchel, with its title and rubric."""
        report = self.add(topic, sample.FOLDER)
        title, rubric = sample.description()
        self.describe(topic, title=title, rubric=rubric)
        return report

    def describe(
        self, topic: str, *, title: str | None = None, rubric: Sequence[str] | None = None
    ) -> Topic:
        """Set the title, the ordered rubric steps, or both. Creates the topic if need be."""
        before = self._device().library.find(check_name("topic", topic))
        title = None if title is None else check_name("title", title)
        steps = None if rubric is None else _check_rubric(rubric)
        with self._device().store.transaction() as transaction:
            editor = Editor(transaction, topic)
            if title is not None and not (before and before.title == title):
                editor.describe(ops.TITLE, title)
            if steps is not None and not (before and before.rubric == steps):
                editor.describe(ops.RUBRIC, steps)
        return self.get(topic)

    def remove(self, topic: str, source: str | None = None) -> bool:
        """Erase one source, or the whole topic, everywhere. Returns whether it existed."""
        check_name("topic", topic)
        source = None if source is None else check_name("source", source)
        with self._device().store.transaction() as transaction:
            return Editor(transaction, topic).remove(source)

    def list(self) -> builtins.list[Topic]:
        library = self._device().library
        return [found for name in library.names() if (found := library.find(name))]

    def get(self, topic: str) -> Topic:
        library = self._device().library
        if found := library.find(check_name("topic", topic)):
            return found
        nearest = difflib.get_close_matches(topic, library.names(), n=1)
        fix = f"Did you mean {nearest[0]!r}?" if nearest else "Make it with `satchel topics add`."
        raise NotFound(f"There is no topic {topic!r}. {fix}")

    def chunks(self, topic: str) -> builtins.list[Chunk]:
        """All of a topic's text, in reading order."""
        return self._device().library.chunks(self.get(topic).name)

    def search(self, topic: str, query: str, k: int = 8) -> builtins.list[Chunk]:
        """The best chunks first. The query is plain words."""
        check_query(query, k)
        found = self._device().library.search(check_name("topic", topic), query, k)
        if not found:
            self.get(topic)  # a mistyped name should not look like a search without a match
        return [chunk for chunk, _ in found]

    def publish(self, topic: str) -> Course:
        """Give the topic, as it now is, to its learners. Offline, it waits in the outbox."""
        return publishing.Publisher(self._device()).publish(topic)

    def unpublish(self, topic: str) -> bool:
        """Erase the course everywhere, and keep the topic. Returns whether it was published."""
        return publishing.Publisher(self._device()).unpublish(topic)

    def published(self) -> builtins.list[Course]:
        return publishing.Publisher(self._device()).published()

    def enrol(self, topic: str, *accounts: str) -> builtins.list[str]:
        """Give accounts a published topic, and return all its learners. Needs the server."""
        return publishing.Publisher(self._device()).change_learners(topic, enrol=accounts)

    def unenrol(self, topic: str, *accounts: str) -> builtins.list[str]:
        """Take the course off these accounts' devices, and return the learners who are left."""
        return publishing.Publisher(self._device()).change_learners(topic, unenrol=accounts)

    def learners(self, topic: str) -> builtins.list[str]:
        return publishing.Publisher(self._device()).change_learners(topic)

    def _put(self, topic: str, source: str, passages: Sequence[Passage]) -> AddReport:
        report = AddReport()
        with self._device().store.transaction() as transaction:
            getattr(report, Editor(transaction, topic).put(source, None, passages)).append(source)
        return report


def _check_rubric(rubric: Sequence[str]) -> tuple[str, ...]:
    if isinstance(rubric, str) or not isinstance(rubric, Sequence) or len(rubric) > ops.MAX_STEPS:
        raise InvalidInput(f"The rubric must be a list of at most {ops.MAX_STEPS} steps.")
    steps = tuple(" ".join(check_text("rubric step", step).split()) for step in rubric)
    for number, step in enumerate(steps, 1):
        if (
            not 0 < len(step) <= ops.MAX_STEP_CHARS
            or step.encode(errors="replace").decode() != step
        ):
            raise InvalidInput(
                f"Rubric step {number} must be 1 to {ops.MAX_STEP_CHARS:,} valid characters."
            )
        if step in steps[: number - 1]:
            raise InvalidInput(f"Rubric step {number} repeats an earlier one. Reword or drop it.")
    return steps
