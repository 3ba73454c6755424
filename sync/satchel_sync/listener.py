"""The long poll that tells a device when one of its streams has changed."""

import threading
from collections.abc import Callable

from tenacity import (
    Retrying,
    retry_if_exception_type,
    stop_when_event_set,
    wait_random_exponential,
)

from satchel_sync import wire
from satchel_sync.client import Client
from satchel_sync.errors import SyncError
from satchel_sync.remote import Remote
from satchel_sync.wire import Waited

_MAX_WAIT_SECONDS = 15.0
_POLL_GAP_SECONDS = 0.05  # lets a burst of writes arrive as one piece of news


class Listener:
    """Reports the answer to each poll, or None when contact is lost."""

    def __init__(
        self,
        remote: Remote,
        report: Callable[[Waited | None], None],
        max_wait: float = _MAX_WAIT_SECONDS,
    ) -> None:
        self._max_wait = max_wait  # between polls that fail
        self._account = remote.account
        self._client = Client(remote.url, remote.token, remote.timeout, remote.tls)
        self._report = report
        self._last: Waited | None = None
        self._stopped = threading.Event()
        threading.Thread(target=self._listen, name="sync listener", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()
        self._client.close()

    def _listen(self) -> None:
        until_answered = Retrying(
            retry=retry_if_exception_type(SyncError),
            wait=wait_random_exponential(multiplier=0.5, max=self._max_wait),
            sleep=self._sleep,
            stop=stop_when_event_set(self._stopped),
            retry_error_callback=lambda _: None,
        )
        while not self._stopped.wait(_POLL_GAP_SECONDS):
            until_answered(self._poll)

    def _poll(self) -> None:
        if self._stopped.is_set():
            return
        request = wire.Wait(
            nonce=wire.new_nonce(),
            account=self._account,
            cursor=self._last.end if self._last else wire.START,
            digest=self._last.digest if self._last else "",
            # The first poll after a gap is answered at once, to show that the server is back.
            seconds=wire.MAX_WAIT_SECONDS if self._last else 0.0,
        )
        try:
            self._last = self._client.wait(request)
        except SyncError:
            if self._last:
                self._last = None
                self._report(None)
            raise
        self._report(self._last)

    def _sleep(self, seconds: float) -> None:
        self._stopped.wait(seconds)
