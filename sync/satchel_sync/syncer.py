"""The application's handle on syncing: connect, sync, and watch the status."""

import logging
import re
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from satchel_sync import wire
from satchel_sync.errors import Offline, TimedOut, TokenRefused
from satchel_sync.host import MakeRunner
from satchel_sync.ledger import Ledger
from satchel_sync.remote import Remote
from satchel_sync.replica import Replica
from satchel_sync.status import Health, SyncStatus

if TYPE_CHECKING:
    from satchel_sync.background import Background
    from satchel_sync.client import Client
    from satchel_sync.drain import Drain

_IDLE_STAMP_SECONDS = 600.0

logger = logging.getLogger(__name__)


@dataclass
class _Connected:
    remote: Remote
    client: "Client"
    drain: "Drain"
    background: "Background | None" = None
    quiet_until: float = 0.0

    def stamp(self, health: Health, *, asked: bool) -> datetime | None:
        """The time to note for a sync. An idle device, whose polls keep breaking, notes few."""
        if health.last_error:
            self.quiet_until = 0.0
        elif asked or self.drain.gained or time.monotonic() >= self.quiet_until:
            self.quiet_until = time.monotonic() + _IDLE_STAMP_SECONDS
            return datetime.now(UTC)
        return None


class Syncer:
    """Keeps a replica level with a server. Every method is safe from any thread.

    With `background`, the process that holds the lock at `lock_path` syncs for all that have the
    store open. Without it, only `now` syncs.
    """

    def __init__(
        self, replica: Replica, lock_path: Path, background: MakeRunner | None = None
    ) -> None:
        self.replica = replica
        self._ledger = Ledger(replica)
        self._lock_path = lock_path
        self._make_runner = background
        self._connected: _Connected | None = None
        self._subscribers: dict[object, Callable[[SyncStatus], object]] = {}
        self._published: SyncStatus | None = None
        self._told_only_the_time = False
        self._unsaved: Health | None = None
        self._switching = threading.Lock()
        self._syncing = threading.RLock()  # re-entered by a subscriber that calls `now`

    def connect(self, remote: Remote) -> None:
        """Sync with this server from now on, in place of any other. Makes no request itself."""
        # httpx and tenacity load only where there is a server.
        from satchel_sync.client import Client
        from satchel_sync.courier import Courier
        from satchel_sync.drain import Drain

        client = Client(remote.url, remote.token, remote.timeout, remote.tls)
        drain = Drain(self._ledger, Courier(remote.account, client.pack), self._stepped)
        connected = _Connected(remote, client, drain)
        if make_runner := self._make_runner:
            from satchel_sync.background import Background

            connected.background = Background(
                self._ledger,
                remote,
                self._lock_path,
                self._syncing,
                partial(self._sync, asked=False),
                self._publish,
                make_runner,
            )
        self._switch_to(connected)

    def disconnect(self) -> None:
        """Stop syncing, cutting short any request. The outbox is kept."""
        self._switch_to(None)
        self._publish()

    def wake(self) -> None:
        """Say that a write has committed. Never blocks."""
        connected = self._connected
        if connected and connected.background:
            connected.background.wake()

    def report_outage(self, cause: str) -> None:
        """Say that the server was found out of reach. Never blocks.

        The status is offline from now until an exchange succeeds. In the background, one is made as
        soon as the server answers.
        """
        if connected := self._connected:
            self._unsaved = Health(last_error=(cause := _plain(cause)))
            if connected.background:
                connected.background.look_out()
            connected.client.give_up(cause)

    def now(self, *, seek: bool = True) -> SyncStatus:
        """Push and pull at once, backoff or not. Being offline is a status and raises nothing.

        With `seek`, a server that is out of reach and may have moved is looked for.
        """
        connected = self._connected
        self._sync(asked=True)
        status = self.status()
        if seek and connected and (look := connected.remote.seek):
            found_meanwhile = connected is not self._connected
            if found_meanwhile or (not (status.online or status.paused) and look()):
                return self.now(seek=False)
        return status

    def note_arrival(self, *, level: bool) -> SyncStatus:
        """Say that a pack was taken in, and whether it left the device where the server was."""
        self._report(self._unsaved or self._ledger.health(), datetime.now(UTC) if level else None)
        self.wake()
        return self.status()

    def status(self) -> SyncStatus:
        unsaved = self._unsaved  # first, or it could be saved and cleared between the two reads
        status = self._ledger.status()
        if self._connected is None:
            return replace(status, **asdict(Health()))
        return replace(status, **asdict(unsaved)) if unsaved else status

    @property
    def connected(self) -> bool:
        return self._connected is not None

    def change_readers(
        self, stream: str, *, admit: Sequence[str] = (), dismiss: Sequence[str] = ()
    ) -> list[str]:
        """Ask the server to change who reads a stream of this account's, and return who does.

        Raises `Offline`, `TokenRefused` or `Refused`.
        """
        from satchel_sync.client import Client

        if (connected := self._connected) is None:
            raise TokenRefused("This device is signed out. Sign in first.")
        remote = connected.remote
        request = wire.ChangeReaders(
            nonce=wire.new_nonce(),
            account=remote.account,
            stream=stream,
            admit=list(admit),
            dismiss=list(dismiss),
        )
        with closing(Client(remote.url, remote.token, remote.timeout, remote.tls)) as client:
            return client.change_readers(request)

    def subscribe(self, callback: Callable[[SyncStatus], object]) -> Callable[[], None]:
        """Call back, on the syncing thread, when the status changes, as each batch or page does.

        Returns the function that unsubscribes.
        """
        key = object()
        self._subscribers[key] = callback

        def unsubscribe() -> None:
            self._subscribers.pop(key, None)

        return unsubscribe

    def close(self) -> None:
        """Stop syncing. Once this returns, nothing here touches the database unasked."""
        self._subscribers.clear()
        self._switch_to(None)

    def _switch_to(self, connected: _Connected | None) -> None:
        with self._switching:
            previous, self._connected = self._connected, connected
            self._unsaved = None
            if connected and connected.background:
                connected.background.wake()
        if previous:
            previous.client.close()
            if previous.background:
                previous.background.stop()
            with self._syncing:
                pass  # a `now` on another thread has finished its transaction

    def _sync(self, *, asked: bool) -> None:
        with self._syncing:
            connected = self._connected
            if connected is None:
                return
            retry_after = 0.0
            try:
                health = Health(online=True, last_error=connected.drain.run())
            except Offline as error:
                health, retry_after = Health(last_error=str(error)), error.retry_after
            except TokenRefused as error:
                health = Health(paused=True, last_error=str(error))
            except Exception as error:
                cause = getattr(error, "orig", error)  # SQLAlchemy's own text quotes the payloads
                self._report(Health(last_error=f"Cannot sync this device's store: {_plain(cause)}"))
                raise
            if connected is not self._connected:
                return  # cut short on purpose, which says nothing about the server
            if connected.background and health.last_error:
                connected.background.failed(retry_after)
            elif connected.background:
                connected.background.succeeded()
            self._report(health, connected.stamp(health, asked=asked))

    def _stepped(self, silence: TimedOut | None) -> None:
        if silence:
            self._report(Health(last_error=str(silence)))
        elif (self._unsaved or self._ledger.health()).online:
            self._publish()
        else:
            self._report(Health(online=True))

    def _report(self, health: Health, synced_at: datetime | None = None) -> None:
        self._unsaved = health
        with suppress(Exception):  # on a full disk this process, at least, still has the status
            self._ledger.save_health(health, synced_at)
            if self._unsaved is health:  # and no outage has been reported meanwhile
                self._unsaved = None
        self._publish()

    def _publish(self) -> None:
        if not self._subscribers:
            return
        with self._syncing:
            status, before = self.status(), self._published
            only_time = status == before
            is_later = before is None or status.last_synced_at != before.last_synced_at
            # Not twice running, or a subscriber that answers with `now` would never stop.
            if only_time and (self._told_only_the_time or not is_later):
                return
            self._published, self._told_only_the_time = status, only_time
            for callback in list(self._subscribers.values()):
                try:
                    callback(status)
                except Exception:
                    logger.exception("A subscriber to the sync status raised")


def _plain(cause: object) -> str:
    return re.sub(r"\[(Errno|WinError) -?\d+\] ?", "", str(cause))
