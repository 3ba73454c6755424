"""`app.sync`: the outbox and the exchange with the server."""

from collections.abc import Callable

from satchel.base.events import Events
from satchel.base.settings import PROXY, SyncSettings
from satchel.base.workers import flush_within
from satchel.routing.router import Router
from satchel_sync import OutboxEntry, Syncer, SyncStatus


class Sync:
    def __init__(
        self,
        syncer: Callable[[], Syncer],
        router: Callable[[], Router],
        events: Events,
        settings: SyncSettings,
    ) -> None:
        self._syncer = syncer
        self._router = router
        self._events = events
        self._settings = settings

    def now(self) -> SyncStatus:
        """Push and pull at once, backoff or not. Being offline raises nothing."""
        return self._syncer().now()

    def flush(self, timeout: float) -> None:
        """Before leaving, give the outbox this many seconds. Not where syncing is set to manual."""
        syncer = self._syncer()
        if (
            not (self._settings.background and syncer.status().pending)
            or PROXY in self._router().down()
        ):
            return
        flush_within(timeout, lambda: syncer.now(seek=False))

    def status(self) -> SyncStatus:
        return self._syncer().status()

    def outbox(self, limit: int = 100) -> list[OutboxEntry]:
        """Parked ops, then pending ones, oldest first."""
        return self._syncer().replica.outbox(limit)

    def retry(self) -> int:
        """Offer the parked ops again, and return how many there were."""
        syncer = self._syncer()
        count = syncer.replica.retry_parked()
        syncer.wake()
        return count

    def subscribe(self, callback: Callable[[SyncStatus], object]) -> Callable[[], None]:
        """Hear of each change of status. Returns the function that unsubscribes."""
        return self._events.subscribe(SyncStatus, callback)
