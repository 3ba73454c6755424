"""Files on their way into one topic: reading them, reporting on them, and mirroring folders."""

import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from satchel.base.errors import InvalidInput
from satchel.documents import (
    FORMAT_NAMES,
    Passage,
    UnreadableFile,
    find_files,
    is_stray_picture,
    read_file,
)
from satchel.documents.formats import unheard
from satchel.store import Store
from satchel.tutor import queries
from satchel.tutor.editor import TopicEditor, name_counts, put_file, sources_of
from satchel.tutor.folders import course_files
from satchel.tutor.quiz import queries as quiz_queries
from satchel.tutor.quiz.bank import record_questions
from satchel.tutor.quiz.payloads import QuestionPayload
from satchel.tutor.records import AddReport, FileWarning, RefusedFile

Paths = Sequence[str | os.PathLike[str]]
FileProgress = Callable[[str, int, int], None]  # a path, how much is done, and of how much

_UNLISTED = "this folder could not be listed, so nothing was removed. Check its access."


class Extract(NamedTuple):
    passages: list[Passage]
    warnings: list[FileWarning]


@dataclass(frozen=True, slots=True, repr=False)
class Extractor:
    password: str | None
    encoding: str | None
    page_progress: FileProgress | None

    def read(self, path: str | Path, data: bytes | None = None) -> Extract:
        warnings: list[FileWarning] = []
        passages = read_file(
            path,
            data=data,
            password=self.password,
            encoding=self.encoding,
            warn=lambda location, text: warnings.append(FileWarning(str(path), location, text)),
            progress=partial(self.page_progress or unheard, str(path)),
        )
        return Extract(passages, warnings)


def add_files(
    store: Store,
    topic: str,
    paths: Paths,
    extractor: Extractor,
    progress: FileProgress | None,
    *,
    mirror: bool,
) -> AddReport:
    if mirror:
        _check_folders(paths)
    files, passed_over = course_files(paths, extractor.encoding)
    report, batch = AddReport(warnings=passed_over), name_counts(files)
    errors: list[UnreadableFile] = []
    for done, file in enumerate(files):
        if progress:
            progress(str(file), done, len(files))
        try:
            passages, warnings = extractor.read(file)
        except UnreadableFile as error:
            errors.append(error)
            if is_stray_picture(file, paths):
                report.warnings.append(FileWarning(str(file), "", f"Left out: {error.advice}"))
            else:
                report.refused.append(RefusedFile(str(file), error.reason, str(error)))
            continue
        name, outcome = put_file(store, topic, file, passages, batch, mirror=mirror)
        getattr(report, outcome).append(name)
        report.warnings.extend(warnings)
    if len(errors) == len(files):
        for other in errors[1:]:
            errors[0].add_note(str(other))
        raise errors[0]
    if mirror:
        _remove_others(store, topic, report, [error.path for error in errors])
    return report


def _check_folders(paths: Paths) -> None:
    """A stick that is not plugged in looks like a missing or an empty folder."""
    for path in paths:
        if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises where access is denied)
            raise InvalidInput(f"{path} is not a folder, so nothing was changed. Check the path.")
        if not find_files([path]):
            raise InvalidInput(f"{path} holds no {FORMAT_NAMES}, so nothing was changed.")


def _remove_others(store: Store, topic: str, report: AddReport, unread: Sequence[Path]) -> None:
    if unlisted := list(filter(os.path.isdir, unread)):
        report.warnings.extend(FileWarning(str(each), "", _UNLISTED) for each in unlisted)
        return
    kept = {*report.added, *report.replaced, *report.unchanged}
    kept.update(name for file in unread for name in sources_of(store, topic, file))
    with store.job(), store.read() as conn:  # a job waits until sources have settled
        gone = [each.name for each in queries.sources(conn, topic) if each.name not in kept]
    if gone:
        record_questions(store, topic, _moved_questions(store, topic, set(gone)))
    for name in gone:
        with store.transaction() as transaction:
            TopicEditor(transaction, topic).remove(name)
        report.removed.append(name)


def _moved_questions(store: Store, topic: str, gone: Collection[str]) -> list[QuestionPayload]:
    """Copies of those made from a passage that goes with its source, but stays in another."""
    with store.read() as conn:
        chunks = queries.chunks(conn, topic, 0, -1)
        made = [each.payload for each in quiz_queries.questions(conn, topic)]
    staying = {chunk.text: chunk for chunk in chunks if chunk.source not in gone}
    heirs = {chunk.id: staying.get(chunk.text) for chunk in chunks if chunk.source in gone}
    return [
        payload | {"chunk_id": heir.id, "source": heir.source}
        for payload in made
        if payload["origin"] != "given" and (heir := heirs.get(payload.get("chunk_id", "")))
    ]
