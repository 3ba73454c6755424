"""`app.packs`: syncing by memory stick. Each verb loads its code when it is called."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from satchel.base.errors import InvalidInput, NotPermitted
from satchel.base.places import as_path
from satchel.client.accounts import Seat
from satchel.transfer.packs.results import AnswerReport, Kit, Packed, Unpacked

if TYPE_CHECKING:
    from satchel.server.packs import Depot


class Packs:
    """`progress` gets a model's name, the bytes copied and its size."""

    def __init__(self, seat: Seat, home: Path) -> None:
        self._seat = seat
        self._home = home

    def make(self, file: str | os.PathLike[str]) -> Packed:
        """Write all that the server is not known to hold. It stays in the outbox meanwhile."""
        from satchel.client import stick

        return stick.pack(self._seat, as_path(file), self._home)

    def open(
        self,
        file: str | os.PathLike[str],
        code: str | None = None,
        *,
        progress: Callable[[str, int, int], None] | None = None,
    ) -> Unpacked:
        """Take in the server's answer to a pack, or with its code a kit, which signs in."""
        from satchel.client import stick

        return stick.unpack(self._seat, as_path(file), code, progress)

    def answer(self, *packs: str | os.PathLike[str], out: str | os.PathLike[str]) -> AnswerReport:
        """On the server's home: take in packs or folders of them, and put the answers in `out`."""
        if not packs:
            raise InvalidInput("Name at least one pack, or a folder of packs.")
        with self._depot() as depot:
            return depot.answer(packs, out)

    def kit(
        self,
        name: str,
        file: str | os.PathLike[str],
        models: Sequence[str] = (),
        *,
        progress: Callable[[str, int, int], None] | None = None,
    ) -> Kit:
        """On the server's home: write what sets up a laptop for an account, new or not."""
        with self._depot() as depot:
            return depot.kit(name, file, models, progress)

    @contextmanager
    def _depot(self) -> Iterator["Depot"]:
        from satchel.hub.card import own_hub
        from satchel.server.database import default_url, open_database
        from satchel.server.packs import Depot

        if not ((self._home / "server.db").exists() or own_hub(self._home)):
            raise NotPermitted(
                "Only the server makes kits and answers packs, and this home has none. Do it on "
                "the computer that runs `satchel hub` or `satchel server`."
            )
        with open_database(default_url(self._home)) as engine:
            yield Depot(engine, self._home)
