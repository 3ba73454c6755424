"""The routes from which signed-in devices fetch the server's model files."""

import asyncio
import logging
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Depends, HTTPException, Response
from fastapi.responses import FileResponse
from starlette.types import Message, Receive, Scope, Send

from satchel.base.settings import Config
from satchel.server.authentication import Authenticator
from satchel_models.errors import ModelFileError
from satchel_models.files.embedders import DEFAULT_MODEL
from satchel_models.files.lender import FILES_PATH, OFFERS_PATH
from satchel_models.files.manifest import Manifest
from satchel_models.files.shelf import Shelf, ShelvedModel

log = logging.getLogger(__name__)

# Each download takes an equal share of the network, so these leave sync and replies theirs.
MAX_DOWNLOADS, MAX_DOWNLOADS_OF_ACCOUNT = 4, 2
STALL_SECONDS = 30.0  # a laptop that was shut in mid-download must not keep its place


class Offers:
    """The models that the settings name, and the chat models in the folder. Never other files."""

    def __init__(self, directory: Path, config: Config) -> None:
        self._directory = directory
        self._shelf = Shelf(directory)
        self._config = config
        # Hashing takes seconds, which the first device should not have to wait.
        threading.Thread(target=self.current, name="satchel-hashing", daemon=True).start()

    def current(self) -> list[ShelvedModel]:
        found: dict[str, ShelvedModel] = {}
        for look in self._looks():
            try:
                if model := look():
                    found.setdefault(model.manifest.name, model)
            except ModelFileError as error:
                log.warning("A model is not offered. %s", error)
        return list(found.values())

    def file(self, sha256: str) -> Path | None:
        files = (each for model in self.current() for each in model.files.items())
        return next((path for part, path in files if part.sha256 == sha256), None)

    def _looks(self) -> Iterator[Callable[[], ShelvedModel | None]]:
        in_folder = sorted(map(str, self._directory.glob("*.gguf")))
        for name in (*self._config.local_models().values(), *in_folder):
            yield partial(self._shelf.chat, name)
        for name in (self._config.retrieval.model, DEFAULT_MODEL):
            yield partial(self._shelf.embedding, name)


def model_routes(offers: Offers, authenticate: Authenticator) -> APIRouter:
    router = APIRouter(tags=["models"])
    Account = Annotated[str, Depends(authenticate)]
    under_way: Counter[str] = Counter()
    # A thread of their own, or a class that waits for one hash would use up those that sync has.
    apart = CapacityLimiter(1)

    @router.get(f"/{OFFERS_PATH}")
    async def models(_: Account) -> dict[str, list[Manifest]]:
        """Each model that the server offers, with the size and SHA-256 of each of its files."""
        current = await to_thread.run_sync(offers.current, limiter=apart)
        return {"models": [each.manifest for each in current]}

    @router.get(f"/{FILES_PATH}/{{sha256}}", response_class=FileResponse)
    async def file(account: Account, sha256: str) -> Response:
        """One of those files, or a `Range` of it. A 429 says to ask again shortly."""
        if not (path := await to_thread.run_sync(offers.file, sha256, limiter=apart)):
            raise HTTPException(404, f"The server offers no such file. See GET /{OFFERS_PATH}.")
        return _Download(path, account, under_way)

    return router


class _Download(FileResponse):
    """Holds one of the few places, until it ends or its device hangs up or stops reading."""

    chunk_size = 2**18

    def __init__(self, path: Path, account: str, under_way: Counter[str]) -> None:
        super().__init__(path, media_type="application/octet-stream")
        self._account = account
        self._under_way = under_way

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        under_way, account = self._under_way, self._account
        if under_way.total() >= MAX_DOWNLOADS or under_way[account] >= MAX_DOWNLOADS_OF_ACCOUNT:
            raise HTTPException(429, "Other downloads are under way.", {"Retry-After": "2"})

        async def send_in_time(message: Message) -> None:
            async with asyncio.timeout(STALL_SECONDS):
                await send(message)

        under_way[account] += 1
        try:
            with suppress(TimeoutError):
                await super().__call__(scope, receive, send_in_time)
        finally:
            under_way -= Counter([account])
