"""Changing one topic. Whatever is superseded is erased everywhere."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import count, takewhile
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from sqlalchemy import Connection

from satchel.base.limits import CONTROL, MAX_NAME_CHARS
from satchel.documents import Passage
from satchel.store import NewOp, Store, Transaction
from satchel.tutor import queries
from satchel.tutor.library import check_own
from satchel.tutor.quiz import queries as quiz_queries
from satchel.tutor.records import digest, fingerprint
from satchel.tutor.steps import Step
from satchel.tutor.tables import DraftRow, SourceRow
from satchel.tutor.topic_ops import (
    RUBRIC_KEY,
    SOURCE,
    TITLE_KEY,
    Parts,
    rubric_parts,
    source_payloads,
    title_parts,
)
from satchel_sync import new_id

Outcome = Literal["added", "replaced", "unchanged"]
IfExists = Literal["replace", "keep_both", "refuse"]


def put_source(
    store: Store, topic: str, source: str, origin: str | None, passages: Sequence[Passage]
) -> Outcome:
    """In place of any source of that name. Search sees it when this returns."""
    with store.job():
        return _put(store, topic, source, origin, passages)


def put_upload(
    store: Store, topic: str, source: str, passages: Sequence[Passage], if_exists: IfExists
) -> tuple[str, Outcome | None]:
    """Gives the name that it has. There is no outcome if it is refused."""
    content = digest(passages)
    with store.job():
        if if_exists != "replace":
            with store.read() as conn:
                check_own(conn, topic)
                held = {each.name: each.digest for each in queries.sources(conn, topic)}
            taken = list(takewhile(held.__contains__, _numbered(source)))
            if same := next((name for name in taken if held[name] == content), None):
                return same, "unchanged"
            if taken and if_exists == "refuse":
                return source, None
            source = next(name for name in _numbered(source) if name not in held)
        return source, _put(store, topic, source, None, passages)


def put_file(
    store: Store,
    topic: str,
    file: Path,
    passages: Sequence[Passage],
    batch: Counter[str],
    *,
    mirror: bool = False,
) -> tuple[str, Outcome]:
    """Under the name that it or a copy of it has, or else the shortest that is its alone.

    In a mirror, a name is free unless another file of the batch could have it.
    """
    origin, content = _origin(file), digest(passages)
    with store.job():
        held = _namesakes(store, topic, file)
        alone = [name for name in held if batch[name] <= 1]
        known = [name for name, each in held.items() if each and each.origin == origin]
        copied = [name for name in alone if (each := held[name]) and each.digest == content]
        free = [name for name in alone if mirror or held[name] is None]
        chosen = [*known, *copied, *free, *reversed(held)][0]
        return chosen, _put(store, topic, chosen, origin, passages)


def sources_of(store: Store, topic: str, file: Path) -> list[str]:
    """Those that a file which cannot be read may have been added as."""
    held = {name: each for name, each in _namesakes(store, topic, file).items() if each}
    return [name for name in held if held[name].origin == _origin(file)] or list(held)


def record_version(
    store: Store, ops: Sequence[NewOp[Any]], superseded: Callable[[Connection], Iterable[str]]
) -> bool:
    """Inside a job, record one scope's ops in a transaction each. Says whether it stayed alive.

    Until the last, it is a draft, which the next chores erase if this is cut off.
    """
    scope, stream = ops[0].scope, ops[0].stream
    for op in ops:
        with store.transaction() as transaction:
            conn = transaction.conn
            if store.replica.erased_at(conn, scope) is not None:
                queries.delete_scopes(conn, DraftRow, [scope])
                return False
            transaction.record(op)
            if op is not ops[-1]:
                queries.add(conn, DraftRow, {"scope": scope, "stream": stream})
            else:
                queries.delete_scopes(conn, DraftRow, [scope])
                transaction.erase([each for each in superseded(conn) if each != scope])
    return True


class TopicEditor:
    """The changes that fit one transaction."""

    def __init__(self, transaction: Transaction, topic: str) -> None:
        check_own(transaction.conn, topic)
        self._transaction = transaction
        self._topic = topic

    def set_title(self, title: str) -> None:
        self._describe(TITLE_KEY, title_parts(self._topic, title))

    def set_rubric(self, steps: Sequence[Step]) -> None:
        self._describe(RUBRIC_KEY, rubric_parts(self._topic, steps))

    def remove(self, source: str | None) -> bool:
        """Erase one source, or the whole topic with its quiz. Says whether there was any."""
        conn, mine = self._transaction.conn, {"topic": self._topic}
        if source is None:
            scopes = queries.version_scopes(conn, **mine) + queries.description_scopes(conn, **mine)
            scopes += quiz_queries.scopes_of(conn, self._topic)
        else:
            scopes = queries.version_scopes(conn, **mine, source=source)
        self._transaction.erase(scopes)
        return bool(scopes)

    def _describe(self, key: str, parts: Parts) -> None:
        superseded = queries.description_scopes(self._transaction.conn, topic=self._topic, key=key)
        scope = new_id()
        for kind, payload in parts:
            self._transaction.record(NewOp(kind, scope, payload))
        self._transaction.erase(superseded)


def name_counts(files: Iterable[Path]) -> Counter[str]:
    """How many of these files each name would fit."""
    return Counter(name for file in files for name in _names(file))


def _put(
    store: Store, topic: str, source: str, origin: str | None, passages: Sequence[Passage]
) -> Outcome:
    with store.read() as conn:
        check_own(conn, topic)
        held = queries.source(conn, topic, source)
    if held and held.digest == digest(passages):
        return "unchanged"
    payloads = source_payloads(topic, source, origin, passages)
    versions = partial(queries.version_scopes, topic=topic, source=source)
    while True:  # again if another device has seen the first parts, and erased them with the source
        scope = new_id()
        if record_version(store, [NewOp(SOURCE, scope, each) for each in payloads], versions):
            return "replaced" if held else "added"


def _namesakes(store: Store, topic: str, file: Path) -> dict[str, SourceRow | None]:
    """Each name that the file could have, with the source that has it."""
    names = _names(file)
    with store.read() as conn:
        candidates = [*names, f"{names[0][-200:]} ({_origin(file)})"]
        return {name: queries.source(conn, topic, name) for name in candidates}


def _numbered(source: str) -> Iterator[str]:
    """`notes.md`, `notes (2).md` and so on."""
    yield source
    suffix = PurePosixPath(source).suffix
    for number in count(2):
        ending = f" ({number}){suffix}"
        yield source.removesuffix(suffix)[: MAX_NAME_CHARS - len(ending)] + ending


def _origin(file: Path) -> str:
    """A hash of the path, from the user's folder if it is inside, so that it fits other devices."""
    path, home = _absolute(file), Path(os.path.expanduser("~"))  # noqa: PTH111 (never raises)
    return fingerprint((path.relative_to(home) if path.is_relative_to(home) else path).as_posix())


def _names(file: Path) -> list[str]:
    """What a file could be called as a source: its name, with more and more of its folders."""
    parts = _absolute(file).parts[1:] or ("/",)
    paths = ("/".join(parts[-depth:]) for depth in range(1, len(parts) + 1))
    return list(dict.fromkeys(CONTROL.sub("\ufffd", path)[-MAX_NAME_CHARS:] for path in paths))


def _absolute(file: Path) -> Path:
    return Path(os.path.realpath(file.parent)) / file.name
