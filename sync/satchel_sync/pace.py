"""How much one exchange may carry, as learnt from how the earlier ones went."""

from satchel_sync import wire

START_BYTES = 32 * 1024
LIGHT_BYTES = 3 * wire.MIN_PIECE_BYTES  # an exchange this light measures the round trip

_QUICK_SECONDS = 0.5
_FAST_GROWTH = 8.0
_WARY_GROWTH = 1.25


class LinkPace:
    """Aims at exchanges of a second, or of four round trips if that is longer.

    A longer one keeps what is typed waiting, and loses more when its connection breaks. A shorter
    one leaves the link idle for much of the time. Sizes are `wire.weight`s, before gzip.
    """

    def __init__(self, size: int | None = None) -> None:
        self._size = size or START_BYTES
        self._growth = _FAST_GROWTH
        self._round_trip: float | None = None
        self._measuring = False  # the next exchange is to be a light one
        self._broken = False
        self.is_quick = False  # the device's own work is a fair share of an exchange's time

    @property
    def room(self) -> int:
        return wire.MIN_PIECE_BYTES if self._measuring else self._size

    @property
    def start(self) -> int:
        """The size for a later process to begin with. A power of two, so that it seldom changes."""
        return 1 << (min(self._size, START_BYTES).bit_length() - 1)

    def begin(self) -> None:
        """The link may be another one than at the last sync."""
        self._size = min(self._size, START_BYTES)
        self._round_trip, self.is_quick = None, False

    def carried(self, load: int, seconds: float) -> None:
        if light := load <= LIGHT_BYTES:
            self._round_trip = seconds
        latency = self._round_trip or 0.0
        target = min(max(1.0, 4 * latency), latency + 4)  # well within a request's patience
        fits = load * (target - latency) / max(seconds - latency, 0.001)
        if seconds > target:
            self._resize(min(self._size, fits))
        elif load * self._growth > self._size:
            self._resize(max(self._size, min(fits, load * self._growth)))
            self._growth = min(self._growth**2, _FAST_GROWTH)
        self.is_quick, self._broken = seconds < _QUICK_SECONDS, False
        # Only a light exchange tells a long round trip from a narrow link.
        puzzling = seconds > 2 * target if latency else not self.is_quick
        self._measuring = puzzling and not light

    def broke(self, *, silently: bool) -> None:
        """One break may be the connection's age. A second, or silence, may be the size."""
        self._resize(self._size / (4 if self._broken or silently else 2))
        self._growth, self._broken, self.is_quick = _WARY_GROWTH, True, False
        self._measuring |= silently

    def _resize(self, size: float) -> None:
        self._size = int(min(max(size, wire.MIN_PIECE_BYTES), wire.MAX_BATCH_BYTES))
