"""`app.sync`: the outbox and the exchange with the server."""

from collections.abc import Callable
from contextlib import suppress
from threading import Thread

from satchel.base.settings import PROXY
from satchel.client.account import Device
from satchel.base.errors import StoreError
from satchel.base.events import Subscribers
from satchel_sync import OutboxEntry, SyncStatus


class Sync:
    def __init__(self, device: Callable[[], Device], statuses: Subscribers[SyncStatus]) -> None:
        self._device = device
        self._statuses = statuses

    def now(self) -> SyncStatus:
        """Push and pull at once, backoff or not. Being offline raises nothing."""
        return self._device().syncer.now()

    def flush(self, timeout: float) -> None:
        """Before leaving, give the outbox this many seconds. Not where syncing is set to manual."""
        device = self._device()
        status = device.syncer.status()
        if not (device.config.sync.background and status.pending) or PROXY in device.router.down():
            return

        def attempt() -> None:
            with suppress(StoreError):  # closed meanwhile; the outbox keeps the rest
                device.syncer.now()

        thread = Thread(target=attempt, name="satchel-flush", daemon=True)
        thread.start()
        thread.join(timeout)

    def status(self) -> SyncStatus:
        return self._device().syncer.status()

    def outbox(self, limit: int = 100) -> list[OutboxEntry]:
        """Parked ops, then pending ones, oldest first."""
        return self._device().store.replica.outbox(limit)

    def retry(self) -> int:
        """Offer the parked ops again, and return how many there were."""
        device = self._device()
        count = device.store.replica.retry_parked()
        device.syncer.wake()
        return count

    def subscribe(self, callback: Callable[[SyncStatus], object]) -> Callable[[], None]:
        """Hear of each change of status. Returns the function that unsubscribes."""
        return self._statuses.add(callback)
