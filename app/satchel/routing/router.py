"""Which backend to try: order of preference, less those known to be down."""

import contextlib
import hashlib
import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from satchel.base.events import Events
from satchel.base.workers import Worker
from satchel_models.backend import Backend, Finish, Request
from satchel_models.errors import Busy, ModelError, Unavailable, Unreachable

PROBE_SECONDS = 1.0
MAX_PROBE_SECONDS = 8.0
MAX_HOLD_SECONDS = 120.0
GOOD_PROBES_TO_RETURN = 2
CHEAP_FAILURE_SECONDS = 0.5  # a failure this quick may be risked again when nothing else is left
SHARED_OUTAGE_SECONDS = 60.0
SECOND_LOOK_SECONDS = 0.5  # what the first turn of a process gives an inherited outage to end


@dataclass(frozen=True, slots=True)
class BackendsChanged:
    """An event: a backend returned or was added."""


@dataclass(frozen=True, slots=True)
class BackendDown:
    """An event: a backend was found to be down."""


@dataclass(frozen=True, slots=True)
class LinkLost:
    """An event: a backend's server could not be reached at all."""

    backend: str
    cause: str


@dataclass
class _Outage:
    probe_at: float
    cheap: bool
    inherited: bool = False
    good_probes: int = 0
    bad_probes: int = 0


class Router:
    """Remembers outages, and probes in the background so that no turn pays to find their end.

    A backend returns after two good probes in a row. One that answers probes but keeps failing
    turns is held back twice as long each time, which stops flapping.

    With `outage_dir`, an outage that was slow to find is passed on to the next process.
    """

    def __init__(
        self,
        backends: Mapping[str, Backend],
        *,
        outage_dir: Path | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.backends = dict(backends)
        self.overcounts = Overcounts()
        self._outage_dir = outage_dir
        self.events = Events()
        self._clock = clock
        self._lock = threading.Lock()
        self._outages: dict[str, _Outage] = {}
        self._strikes: dict[str, int] = {}
        self._prober = Worker("prober", self.probe)
        self._looked = threading.Event()  # clear while an inherited outage awaits its first probe
        self._looked.set()
        self._inherit(backends)

    def use(self, backends: Mapping[str, Backend]) -> None:
        """Change the backends, and start probing. One that is replaced gets a clean record."""
        with self._lock:
            former, self.backends = self.backends, dict(backends)
            changed = [name for name in former if backends.get(name) is not former[name]]
            for name in changed:
                self._outages.pop(name, None)
                self._strikes.pop(name, None)
        for name in changed:
            self._unmark(name)
            former[name].close()
        self._inherit(backends.keys() - former.keys())
        if self.down():
            self._prober.wake()
        self.events.tell(BackendsChanged())

    def route(self, *, last_resort: bool = True) -> Iterator[tuple[str, Backend]]:
        """Backends that are up, by preference; then those that are down but cheap to try."""
        self._looked.wait(SECOND_LOOK_SECONDS)
        self._looked.set()
        with self._lock:
            backends, outages = self.backends, dict(self._outages)
        yield from ((name, b) for name, b in backends.items() if name not in outages)
        if last_resort:
            for name, backend in backends.items():
                if name in outages and (outages[name].cheap or outages[name].good_probes):
                    yield name, backend

    def down(self) -> list[str]:
        with self._lock:
            return [name for name in self.backends if name in self._outages]

    def succeeded(self, name: str) -> None:
        with self._lock:
            self._strikes[name] = max(0, self._strikes.get(name, 0) - 1)
        self._restore(name)

    def failed(self, name: str, error: ModelError, seconds: float) -> None:
        """Note a failure that took `seconds` to find. Only `Unavailable` is an outage."""
        if not isinstance(error, Unavailable) or isinstance(error, Busy):
            return
        cheap = seconds < CHEAP_FAILURE_SECONDS
        with self._lock:
            if name not in self.backends:
                return
            if name not in self._outages:
                self._strikes[name] = min(self._strikes.get(name, 0) + 1, 10)
            hold = min(PROBE_SECONDS * 2 ** (self._strikes.get(name, 1) - 1), MAX_HOLD_SECONDS)
            self._outages[name] = _Outage(
                probe_at=self._clock() + max(hold, error.retry_after or 0),
                cheap=cheap and not error.retry_after,
            )
        if not cheap and (marker := self._marker(name)):
            with contextlib.suppress(OSError):
                marker.parent.mkdir(parents=True, exist_ok=True)
                marker.touch()
        self._prober.wake()
        self.events.tell(BackendDown())
        if isinstance(error, Unreachable):
            self.events.tell(LinkLost(name, str(error)))

    def probe(self) -> float | None:
        """Probe what is due, and return the seconds until the next is."""
        with self._lock:
            due = [(n, o) for n, o in self._outages.items() if o.probe_at <= self._clock()]
        for name, outage in due:
            if self._reachable(name):
                outage.good_probes, outage.bad_probes = outage.good_probes + 1, 0
                self._unmark(name)
            else:
                outage.good_probes, outage.bad_probes = 0, outage.bad_probes + 1
            wait = min(PROBE_SECONDS * (1 + outage.bad_probes // 10), MAX_PROBE_SECONDS)
            outage.probe_at = self._clock() + wait
            needed = 1 if outage.inherited else GOOD_PROBES_TO_RETURN
            if outage.good_probes >= needed and self._outages.get(name) is outage:
                self._restore(name)
        self._looked.set()
        with self._lock:
            waits = [outage.probe_at - self._clock() for outage in self._outages.values()]
        return max(0.0, min(waits)) if waits else None

    def look_out(self) -> None:
        """Probe the remote backends that are thought to be up, so that no turn finds an outage."""
        for name, backend in self.route(last_resort=False):
            began = self._clock()
            try:
                if not backend.on_device:
                    backend.probe()
            except ModelError as error:
                self.failed(name, error, self._clock() - began)

    def close(self) -> None:
        self._prober.close(timeout=0.2)  # a probe of a silent server is not worth waiting for
        for backend in self.backends.values():
            backend.close()

    def _inherit(self, names: Iterable[str]) -> None:
        for name in filter(self._recently_marked, names):
            with self._lock:
                self._outages[name] = _Outage(self._clock(), cheap=False, inherited=True)
            self._looked.clear()

    def _reachable(self, name: str) -> bool:
        try:
            if backend := self.backends.get(name):
                backend.probe()
        except ModelError as error:
            # A wrong key is for a turn to meet and report.
            return not isinstance(error, Unavailable)
        return True

    def _restore(self, name: str) -> None:
        with self._lock:
            was_down = self._outages.pop(name, None) is not None
        if was_down:
            self._unmark(name)
            self.events.tell(BackendsChanged())

    def _marker(self, name: str) -> Path | None:
        return self._outage_dir and self._outage_dir / hashlib.sha256(name.encode()).hexdigest()

    def _unmark(self, name: str) -> None:
        if marker := self._marker(name):
            with contextlib.suppress(OSError):
                marker.unlink()

    def _recently_marked(self, name: str) -> bool:
        marker = self._marker(name)
        try:
            return bool(
                marker and 0 <= time.time() - marker.stat().st_mtime < SHARED_OUTAGE_SECONDS
            )
        except OSError:
            return False


class Overcounts:
    """How far each backend's cautious estimates exceed the counts that it then reports."""

    def __init__(self) -> None:
        self._ratios: dict[str, float] = {}

    def of(self, name: str, backend: Backend) -> float:
        """Without bound until the backend has reported a count."""
        return 1.0 if backend.on_device else self._ratios.get(name, math.inf)

    def learn(self, name: str, backend: Backend, request: Request, finish: Finish) -> None:
        """Counts afresh, since the backend has just calibrated itself on this very answer."""
        if finish.prompt_tokens and not backend.on_device:
            counted = backend.count(request.messages, request.controls)
            self._ratios[name] = counted / finish.prompt_tokens
