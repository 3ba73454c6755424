"""The models folder of a signed-in device, which asks its server before the model hub."""

from __future__ import annotations

import builtins
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from satchel_models.errors import ModelError, ModelFileError, Unavailable
from satchel_models.files.catalogue import CATALOGUE, DEFAULT, HubSource
from satchel_models.files.embedders import EmbedderFolder
from satchel_models.files.folder import ModelEntry, ModelFiles
from satchel_models.files.manifest import Manifest
from satchel_models.files.shelf import Shelf
from satchel_models.files.staging import Notice, Progress, ignore

if TYPE_CHECKING:
    from satchel_models.files.lender import Lender  # loads httpx

MAX_UNASKED_BYTES = 2_500_000_000  # a larger model is fetched only by its name
MAX_NAMED_OFFERS = 10

Connect = Callable[[], AbstractContextManager["Lender | None"]]  # None while signed out
Choose = Callable[[list[Manifest]], Manifest | None]


class BorrowingFiles(ModelFiles):
    def __init__(self, directory: Path, connect: Connect) -> None:
        super().__init__(directory)
        self._connect = connect

    def pull(
        self, name: str, *, progress: Progress | None = None, notice: Notice | None = None
    ) -> Path:
        if found := self.find(name):
            return found
        loan = _Loan(self.directory, self._connect, progress or ignore, notice or ignore)
        try:
            return loan.take(partial(_chat_model, name)) or super().pull(
                name, progress=progress, notice=notice
            )
        except ModelError as error:
            raise loan.explained(error, _way_out(name, loan.offers)) from None

    def pull_embedder(self, folder: EmbedderFolder) -> None:
        def choose(offers: list[Manifest]) -> Manifest | None:
            return next((m for m in offers if (m.kind, m.name) == ("embedding", folder.name)), None)

        loan = _Loan(self.directory, self._connect, ignore, ignore)
        try:
            if not (folder.is_pulled and loan.take(choose)):
                folder.pull()
        except ModelError as error:
            others = [each.name for each in loan.offers or () if each.kind == "embedding"]
            other = next((name for name in others if name != folder.name), None)
            fix = f'The server offers {other}: set [retrieval] model = "{other}".' if other else ""
            raise loan.explained(error, fix) from None

    def probe(self, name: str) -> None:
        if not (self.find(name) or _chat_model(name, self._offers())):
            super().probe(name)

    def list(self) -> builtins.list[ModelEntry]:
        """With what the server offers, if it says so within seconds."""
        offered = {each.name: each for each in self._offers() if each.kind == "chat"}
        entries = []
        for entry in super().list():
            if offer := offered.pop(entry.name, None):
                entry = replace(entry, size=entry.size if entry.path else offer.size, offered=True)
            entries.append(entry)
        rest = (ModelEntry(m.name, None, m.size, "", offered=True) for m in offered.values())
        return [*entries, *rest]

    def _offers(self) -> builtins.list[Manifest]:
        with suppress(Unavailable), self._connect() as lender:
            return (lender.offers(brief=True) if lender else None) or []
        return []


class _Loan:
    """One attempt on the server, and what it showed."""

    def __init__(
        self, directory: Path, connect: Connect, progress: Progress, notice: Notice
    ) -> None:
        self.offers: list[Manifest] | None = None  # None unless the server lends, and works
        self._failure: ModelError | None = None
        self._shelf = Shelf(directory)
        self._connect = connect
        self._progress = progress
        self._notice = notice

    def take(self, choose: Choose) -> Path | None:
        chosen = None
        try:
            with self._connect() as lender:
                self.offers = lender.offers() if lender else None
                if not (lender and (chosen := choose(self.offers or []))):
                    return None
                self._notice(f"Fetching {chosen.name} ({_megabytes(chosen)}) from the server.")
                return self._shelf.install(
                    chosen,
                    partial(lender.read, notice=self._notice),
                    resume=True,
                    as_default=True,
                    progress=self._progress,
                    notice=self._notice,
                )
        except ModelError as error:
            if chosen:
                self._notice(f"{error} Trying the model hub instead.")
            self._failure, self.offers = error, None
            return None

    def explained(self, error: ModelError, way_out: str) -> ModelError:
        """The model hub's failure, with what the server did. Either may be back in a while."""
        if not (self._failure or way_out):
            return error
        passing = isinstance(error, Unavailable)
        text = " ".join(str(each) for each in (self._failure, error, way_out) if each)
        return Unavailable(text) if passing else ModelFileError(text)


def _chat_model(name: str, offers: list[Manifest]) -> Manifest | None:
    """Any model of a modest size will do for the default, since a school may have only one."""
    chat = {each.parts[0].path: each for each in offers if each.kind == "chat"}
    if name != DEFAULT:
        source = HubSource.parse(name)
        return chat.get(name) or (chat.get(source.file_name) if source else None)
    rank = {known.name: place for place, known in enumerate(CATALOGUE)}
    toys = {known.name for known in CATALOGUE if not known.good_default}
    return min(
        (each for each in chat.values() if each.size <= MAX_UNASKED_BYTES),
        key=lambda each: (each.name in toys, rank.get(each.name, len(rank))),
        default=None,
    )


def _way_out(name: str, offers: list[Manifest] | None) -> str:
    if offers is None:
        return ""
    chat = sorted((each for each in offers if each.kind == "chat"), key=lambda each: each.size)
    if not chat:
        return "The server has no model to offer until `satchel models pull` is run there."
    listed = ", ".join(f"{each.name} ({_megabytes(each)})" for each in chat[:MAX_NAMED_OFFERS])
    first = (_chat_model(DEFAULT, chat) or chat[0]).name
    fix = f"The server offers {listed}. To use one, run `satchel models pull {first}`"
    if name == DEFAULT:
        return f"{fix}."
    return f'{fix}, and set model = "{first}" for the llama backend in config.toml.'


def _megabytes(manifest: Manifest) -> str:
    return f"{manifest.size / 1e6:,.0f} MB"
