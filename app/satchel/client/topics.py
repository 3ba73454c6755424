"""`app.topics`: adding, describing, searching, publishing and removing course material."""

import builtins
import difflib
import os
import tomllib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import get_args

import satchel.tutor
from satchel.base.errors import InvalidInput, NotFound
from satchel.base.limits import check_name, check_text
from satchel.client.progress import check_verdict
from satchel.documents import split_text
from satchel.prompt.material import Chunk
from satchel.search import check_query
from satchel.tutor.courses import Publisher
from satchel.tutor.editor import IfExists, TopicEditor, put_upload
from satchel.tutor.enrolments import leave
from satchel.tutor.intake import Extract, Extractor, FileProgress, add_files
from satchel.tutor.library import Library
from satchel.tutor.mastery import Verdict
from satchel.tutor.quiz.bank import QuestionBank
from satchel.tutor.records import AddReport, Course, RefusedFile, Topic
from satchel.tutor.reports.classbook import Classbook
from satchel.tutor.reports.payloads import MAX_NOTE_CHARS
from satchel.tutor.reports.records import ClassReport, SharedAnswer
from satchel.tutor.steps import Step, carried_over, check_rubric

_SAMPLE = Path(satchel.tutor.__file__).with_name("sample_course")


class Topics:
    def __init__(
        self,
        library: Callable[[], Library],
        publisher: Callable[[], Publisher],
        bank: Callable[[], QuestionBank],
        classbook: Callable[[], Classbook],
    ) -> None:
        self._classbook = classbook
        self._bank = bank
        self._library = library
        self._publisher = publisher
        # An upload that was refused for its name, so that a scan is not read a second time.
        self._undecided: dict[bytes, Extract] = {}

    def add(
        self,
        topic: str,
        *paths: str | os.PathLike[str],
        password: str | None = None,
        encoding: str | None = None,
        progress: FileProgress | None = None,
        page_progress: FileProgress | None = None,
        mirror: bool = False,
    ) -> AddReport:
        """Add files and folders. Raises `UnreadableFile` only if no file at all could be read.

        Before each file, `progress` gets its path, the number of files done and the total.
        `page_progress` gets the same of a file's pages, where reading them is slow.
        `mirror` also removes each source that is not a file in these folders.
        """
        check_name("topic", topic)
        if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
            raise InvalidInput("Give the paths of files or folders, each as its own argument.")
        store, extractor = self._library().store, Extractor(password, encoding, page_progress)
        report = add_files(store, topic, paths, extractor, progress, mirror=mirror)
        return self._pruned(topic, report)

    def add_text(self, topic: str, text: str, source: str = "text") -> AddReport:
        """Add plain text or Markdown, in place of any source of that name."""
        check_name("topic", topic)
        check_name("source", source)
        if not (passages := split_text(check_text("text", text))):
            raise InvalidInput("The text is blank. To take a source out, use remove.")
        return self._put(topic, source, Extract(passages, []), "replace")

    def add_bytes(
        self,
        topic: str,
        data: bytes,
        source: str,
        *,
        password: str | None = None,
        encoding: str | None = None,
        page_progress: FileProgress | None = None,
        if_exists: IfExists = "replace",
    ) -> AddReport:
        """Add a file's content. The ending of `source` is its format.

        `if_exists` says what to do where a source of that name has other text.
        """
        check_name("topic", topic)
        check_name("source", source)
        if not isinstance(data, bytes):
            raise InvalidInput(f"The data must be bytes, not {type(data).__name__}.")
        if if_exists not in get_args(IfExists):
            raise InvalidInput(f"if_exists must be one of {', '.join(get_args(IfExists))}.")
        upload = sha256(
            repr((source, password, encoding)).encode() + sha256(data).digest()
        ).digest()
        extractor = Extractor(password, encoding, page_progress)
        extract = self._undecided.get(upload) or extractor.read(source, data)
        report = self._put(topic, source, extract, if_exists)
        self._undecided = {upload: extract} if report.refused else {}
        return report

    def add_sample(self, topic: str) -> AddReport:
        """Add the course that ships with Satchel, with its title and rubric."""
        report = self.add(topic, _SAMPLE)
        course = tomllib.loads((_SAMPLE / "course.toml").read_text(encoding="utf-8"))
        self.describe(topic, title=course["title"], rubric=course["rubric"])
        return report

    def describe(
        self, topic: str, *, title: str | None = None, rubric: Sequence[str | Step] | None = None
    ) -> Topic:
        """Set the title, the ordered rubric steps, or both. Creates the topic if need be.

        A step keeps its mastery if it is lightly reworded, or is given as a `Step` with its id.
        """
        before = self._library().find(check_name("topic", topic))
        title = None if title is None else check_name("title", title)
        former = before.steps if before else ()
        steps = None if rubric is None else carried_over(former, check_rubric(rubric))
        with self._edit(topic) as editor:
            if title is not None and not (before and before.title == title):
                editor.set_title(title)
            if steps is not None and not (before and before.rubric_steps == steps):
                editor.set_rubric(steps)
        return self.get(topic)

    def remove(self, topic: str, source: str | None = None) -> bool:
        """Erase one source, or the whole topic, everywhere. Returns whether it existed."""
        check_name("topic", topic)
        source = None if source is None else check_name("source", source)
        with self._edit(topic) as editor:
            existed = editor.remove(source)
        self._bank().prune(topic)
        return existed

    def list(self) -> builtins.list[Topic]:
        library = self._library()
        return [found for name in library.names() if (found := library.find(name))]

    def get(self, topic: str) -> Topic:
        library = self._library()
        if found := library.find(check_name("topic", topic)):
            return found
        nearest = difflib.get_close_matches(topic, library.names(), n=1)
        fix = f"Did you mean {nearest[0]!r}?" if nearest else "Make it with `satchel topics add`."
        raise NotFound(f"There is no topic {topic!r}. {fix}")

    def chunks(self, topic: str) -> builtins.list[Chunk]:
        """All of a topic's text, in reading order."""
        return self._library().chunks(self.get(topic).name)

    def search(self, topic: str, query: str, k: int = 8) -> builtins.list[Chunk]:
        """The best chunks first. The query is plain words."""
        check_query(query, k)
        found = self._library().search(check_name("topic", topic), query, k)
        if not found:
            self.get(topic)  # a mistyped name should not look like a search without a match
        return [chunk for chunk, _ in found]

    def publish(self, topic: str) -> Course:
        """Give the topic, as it now is, to its learners. Offline, it waits in the outbox."""
        return self._publisher().publish(topic)

    def unpublish(self, topic: str) -> bool:
        """Erase the course everywhere, and keep the topic. Returns whether it was published."""
        return self._publisher().unpublish(topic)

    def published(self) -> builtins.list[Course]:
        return self._publisher().published()

    def enrol(self, topic: str, *accounts: str) -> builtins.list[str]:
        """Give accounts a published topic, and return all its learners. Needs the server."""
        return self._publisher().change_learners(topic, enrol=accounts)

    def unenrol(self, topic: str, *accounts: str) -> builtins.list[str]:
        """Take the course off these accounts' devices, and return the learners who are left."""
        return self._publisher().change_learners(topic, unenrol=accounts)

    def learners(self, topic: str) -> builtins.list[str]:
        return self._publisher().change_learners(topic)

    def leave(self, topic: str) -> None:
        """Take a course off this account's devices. Sessions and progress stay. Works offline."""
        leave(self._library().store, check_name("topic", topic))

    def report(self, topic: str) -> ClassReport:
        """How each learner of a course stands. Offline, as the device last heard."""
        return self._classbook().report(check_name("topic", topic))

    def answers(
        self, topic: str, learner: str | None = None, *, pending: bool = False
    ) -> builtins.list[SharedAnswer]:
        """What learners share, by learner and oldest first. With `pending`, what needs a mark."""
        learner = None if learner is None else check_name("learner", learner)
        return self._classbook().answers(check_name("topic", topic), learner, pending)

    def mark(self, topic: str, answer_id: str, verdict: Verdict, note: str = "") -> SharedAnswer:
        """Give or correct the verdict on a shared answer. Offline, it waits in the outbox."""
        check_name("answer id", answer_id)
        check_verdict("verdict", verdict)
        check_text("note", note, MAX_NOTE_CHARS)
        return self._classbook().mark(check_name("topic", topic), answer_id, verdict, note)

    @contextmanager
    def _edit(self, topic: str) -> Iterator[TopicEditor]:
        with self._library().store.transaction() as transaction:
            yield TopicEditor(transaction, topic)

    def _put(self, topic: str, source: str, extract: Extract, if_exists: IfExists) -> AddReport:
        store = self._library().store
        name, outcome = put_upload(store, topic, source, extract.passages, if_exists)
        if outcome is None:
            cause = "the topic has a source of that name with other text. Replace it, or keep both."
            return AddReport(refused=[RefusedFile(source, "exists", f"{source}: {cause}")])
        report = AddReport(warnings=extract.warnings)
        getattr(report, outcome).append(name)
        return self._pruned(topic, report)

    def _pruned(self, topic: str, report: AddReport) -> AddReport:
        if report.replaced or report.removed:
            self._bank().prune(topic)
        return report
