"""One import: from paths to records, from each record to its format, and into the store."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from io import BufferedRandom
from pathlib import Path
from typing import Any

from satchel.base.errors import InvalidInput, NotPermitted
from satchel.base.json_records import JsonRecord
from satchel.base.limits import MAX_NAME_CHARS
from satchel.store import Store
from satchel.transfer import files, merger, native
from satchel.transfer.conversation import Conversation
from satchel.transfer.formats import chatgpt, claude, openai, values
from satchel.transfer.queries import Recency
from satchel.transfer.reports import ImportReport, Omissions, Skipped

MAX_SKIPPED = 10_000  # in one file, so that the report cannot outgrow memory

_FORMATS = (
    (chatgpt.matches, chatgpt.read),
    (claude.matches, claude.read),
    (openai.matches, openai.read),
)
_NO_CHATS = (
    "It holds no conversations. Satchel reads exports of ChatGPT, Claude and itself, and lists of "
    'messages such as [{"role": "user", "content": "Hi"}].'
)

Load = Callable[[Mapping[str, Any]], None]
Read = Callable[[Mapping[str, Any], Omissions], Conversation]


class Importer:
    def __init__(self, store: Store, progress: Callable[[str, int, int], None] | None) -> None:
        self._store = store
        self._progress = progress or (lambda name, done, total: None)
        self._report = ImportReport()
        self._left_out = Omissions()
        self._recency = Recency(on_disk=store.db.key is None)
        self._recognised = 0  # files

    def run(self, paths: Sequence[Path | BufferedRandom]) -> ImportReport:
        with closing(self._recency):
            for path in paths:
                files.check_exists(Path(files.name_of(path)))
            for path in paths:
                self._read_path(path)
            self._recency.apply(self._store)
        if not self._recognised:
            causes = (f"Cannot import {name}: {why}" for name, why in self._report.unread.items())
            raise InvalidInput("\n".join(causes))
        self._report.left_out = dict(sorted((+self._left_out).items()))
        return self._report

    def _read_path(self, path: Path | BufferedRandom) -> None:
        """An export also has files of other things, so only one with no chats at all is named."""
        unread, before = self._report.unread, (self._recognised, len(self._report.unread))
        for file in files.within(path):
            if isinstance(file, files.Unreadable):
                unread[file.name] = file.reason
                continue
            try:
                self._read_file(file)
            except InvalidInput as error:
                unread[file.name] = str(error)
        if (self._recognised, len(unread)) == before:
            unread.setdefault(files.name_of(path), _NO_CHATS)

    def _read_file(self, file: files.File) -> None:
        own = native.Loader(self._store, self._report, self._add)
        skipped: list[Skipped] = []  # reported only if the file turns out to hold chats
        has_chats, first_flaw = False, None
        try:
            for record in openai.gathered(_unwrapped(file.records())):
                load = self._loader_of(values.as_dict(record.value), own)
                has_chats = has_chats or load is not None
                first_flaw = first_flaw or (record.flaw and f"At {record.place}, {record.flaw}.")
                if reason := record.flaw or _attempt(load, values.as_dict(record.value)):
                    skipped.append(_skipped(file, record, reason))
                if len(skipped) == MAX_SKIPPED:
                    break
                self._progress(file.name, file.bytes_read, file.size)
        finally:
            if has_chats:
                self._recognised += 1
                self._report.skipped += skipped
        if first_flaw and not has_chats:
            raise InvalidInput(f"{first_flaw} Give an export as JSON, JSONL or ZIP.")
        if len(skipped) == MAX_SKIPPED and has_chats:
            raise InvalidInput(f"Reading stopped at {MAX_SKIPPED:,} bad records. Take them out.")
        own.check_complete()
        self._left_out["other_files"] += not has_chats

    def _loader_of(self, value: Mapping[str, Any], own: native.Loader) -> Load | None:
        if own.claims(value):
            return own.load
        if read := _reader_of(value):
            return lambda value: self._add(read(value, self._left_out))
        return None

    def _add(self, conversation: Conversation) -> None:
        merged = merger.merge(self._store, conversation)
        self._report.messages += merged.messages
        self._left_out["formulas"] += merged.incomplete
        if merged.changed_at is None:
            self._report.unchanged += 1
            return
        self._recency.note(conversation.id, merged.changed_at)
        self._report.added += merged.created
        self._report.updated += not merged.created


def _unwrapped(records: Iterable[JsonRecord]) -> Iterator[JsonRecord]:
    """Some tools put the list of conversations inside an object."""
    for record in records:
        inner = values.as_list(values.as_dict(record.value).get("conversations"))
        if record.list_number is not None or not any(_reader_of(values.as_dict(c)) for c in inner):
            yield record
            continue
        for number, value in enumerate(inner, 1):
            yield replace(record, place=f"{record.place}, item {number}", value=value)


def _reader_of(value: Mapping[str, Any]) -> Read | None:
    return next((read for matches, read in _FORMATS if matches(value)), None)


def _attempt(load: Load | None, value: Mapping[str, Any]) -> str | None:
    """Load a record, or say why not."""
    if load is None:
        return "empty" if value.get("messages") == [] else "no mapping, chat_messages or messages"
    try:
        load(value)
    except (InvalidInput, NotPermitted) as error:
        return str(error)
    return None


def _skipped(file: files.File, record: JsonRecord, reason: str) -> Skipped:
    value = values.as_dict(record.value)
    name = (values.id_of(value) or record.place)[:MAX_NAME_CHARS]
    return Skipped(file=file.name, name=name, title=values.title_of(value), reason=reason)
