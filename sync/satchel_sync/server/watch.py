"""Waking long polls when their stream changes, on this replica or on another."""

import asyncio
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from sqlalchemy.exc import SQLAlchemyError
from starlette.concurrency import run_in_threadpool

from satchel_sync.server.log import Log
from satchel_sync.wire import Cursor

_POLL_SECONDS = 0.4
_KEYS_PER_QUERY = 5000

logger = logging.getLogger(__name__)


class Watch:
    """One query serves all of a process's waiters, and none runs while there are none.

    LISTEN would be quicker, but does not pass through the connection poolers of hosted PostgreSQL
    and does not exist in SQLite.
    """

    def __init__(self, log: Log) -> None:
        self._log = log
        self._waiters: dict[str, dict[asyncio.Future[None], Cursor]] = {}
        self._poller: asyncio.Task[None] | None = None

    @contextmanager
    def change(self, ends: Mapping[str, Cursor]) -> Iterator[asyncio.Future[None]]:
        """Give a future that is done once any of these streams may no longer end as given."""
        changed = asyncio.get_running_loop().create_future()
        for key, cursor in ends.items():
            self._waiters.setdefault(key, {})[changed] = cursor
        if self._poller is None or self._poller.done():
            self._poller = asyncio.create_task(self._poll())
        try:
            yield changed
        finally:
            for key in ends:
                del self._waiters[key][changed]
                if not self._waiters[key]:
                    del self._waiters[key]

    def announce(self, key: str, end: Cursor | None = None) -> None:
        """Wake the stream's waiters, except those that know it ends at `end`."""
        for changed, cursor in self._waiters.get(key, {}).items():
            if cursor != end and not changed.done():
                changed.set_result(None)

    async def _poll(self) -> None:
        while self._waiters:
            await asyncio.sleep(_POLL_SECONDS)
            keys = list(self._waiters)
            for start in range(0, len(keys), _KEYS_PER_QUERY):
                some = keys[start : start + _KEYS_PER_QUERY]
                try:
                    ends = await run_in_threadpool(self._log.ends, some)
                except SQLAlchemyError as error:
                    logger.warning("Cannot watch the log: %s", type(error).__name__)
                    break
                for key, end in ends.items():
                    self.announce(key, end)
