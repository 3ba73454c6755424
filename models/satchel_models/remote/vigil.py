"""Telling a dead link from a slow one, and a stalled reply from a thinking model. Pure.

Silence alone tells neither. So after a short silence a second connection asks for the health page,
which is called a check here. How long that may take follows from how long it usually does.
"""

import math
from collections import deque
from dataclasses import dataclass

from satchel_models.backend import Contact, Piece, Text
from satchel_models.errors import Unavailable, Unreachable

CHECK_AFTER = 0.35  # seconds of silence, at least
CHECK_EVERY = (1.0, 5.0)  # within one silence; the longer it lasts, the rarer they are
LOST_AFTER = (1.3, 10.0)  # seconds without an answer to a check, on a quick and on a slow link
ASSUMED_ROUND_TRIP = 0.7
DEAD_AFTER = 4.0  # the least that a check is given when nobody stops the request
STALLED_AFTER = 5.0
THINKING_PAUSE = 45.0  # between reasoning and more of it, or the answer
STALL_LIMIT = 60.0
SLOWEST_UPLOAD = 2000  # bytes a second
_PAUSE = 0.2  # a shorter gap is part of a burst


@dataclass(frozen=True, slots=True)
class Patience:
    """Seconds before a request fails, although its server lives."""

    line: float = math.inf  # for the head, and for each line after it
    first_piece: float = math.inf
    heartbeats: bool = False  # the server answers at once, and is never silent afterwards


class RoundTrip:
    """How long a new connection takes to be answered. It rises at once, and falls by halves."""

    def __init__(self) -> None:
        self.seconds = ASSUMED_ROUND_TRIP
        self._known = False
        self._measured = False

    def took(self, seconds: float) -> None:
        self.seconds = max(seconds, (self.seconds + seconds) / 2) if self._measured else seconds
        self._known = self._measured = True

    def took_at_least(self, seconds: float) -> None:
        self.seconds = max(self.seconds, seconds)

    def took_at_most(self, seconds: float) -> None:
        """For an answer that may have waited for a model, too."""
        if not self._known or seconds < self.seconds:
            self.seconds = (self.seconds + seconds) / 2 if self._measured else seconds
        self._known = True


class Vigil:
    """Over one request. It is told what happens and when, and says how the request is doing."""

    def __init__(
        self, who: str, round_trip: RoundTrip, patience: Patience, sent_bytes: int, now: float
    ) -> None:
        self.patience = patience
        self.server_answered = False  # a check, at any time
        self._who = who
        self._round_trip = round_trip
        # Something on the way may hold the whole request, so that it goes up unseen.
        self._upload_seconds = sent_bytes / SLOWEST_UPLOAD
        self._has_head = False
        self._byte_at = self._line_at = self._piece_at = now  # on the request's own connection
        self._alive_at: float | None = None  # on that one or another
        self._checking_since: float | None = None
        self._pauses: deque[tuple[float, float]] = deque(maxlen=2)  # their ends and lengths
        self._rhythm = 0.0
        self._piece: Piece | None = None
        self._longest_gap = 0.0  # within the answer's text

    def uploaded(self, now: float) -> None:
        self.received(now)
        self._line_at = self._piece_at = now

    def received(self, now: float) -> None:
        """Any bytes. They make a check that is under way needless."""
        if self._checking_since is not None:
            self._round_trip.took_at_least(now - self._checking_since)
        if now - self._byte_at > _PAUSE:
            self._pauses.append((now, now - self._byte_at))
        # One pause is an accident. Two in a row are this stream's rhythm, and need no checks.
        self._rhythm = min(length for _, length in self._pauses) if len(self._pauses) == 2 else 0.0
        if self._rhythm and now - self._pauses[0][0] > 3 * self._rhythm:
            self._rhythm = 0.0
        self._byte_at = self._alive_at = now
        self._checking_since = None

    def received_line(self, now: float) -> None:
        """The head counts as the first."""
        self.received(now)
        if not self._has_head:
            self._pauses.clear()
            self._has_head, self._upload_seconds, self._rhythm = True, 0.0, 0.0
        self._line_at = now

    def received_piece(self, piece: Piece, now: float) -> None:
        if isinstance(self._piece, Text):
            self._longest_gap = max(self._longest_gap, now - self._piece_at)
        self._piece, self._piece_at = piece, now

    @property
    def is_checking(self) -> bool:
        return self._checking_since is not None

    def begin_check(self, now: float) -> bool:
        """Whether a check is due. If it is, it counts as under way."""
        if self.is_checking:
            return False
        if self._alive_at is not None and self._alive_at > self._byte_at:
            due = self._alive_at + _within(CHECK_EVERY, (self._alive_at - self._byte_at) / 2)
        else:
            # The first check does not wait for a slow link, since it is what measures the link.
            usual = self._rhythm + (self._round_trip.seconds if self._has_head else 0.0)
            due = self._byte_at + _within((CHECK_AFTER, CHECK_EVERY[1]), 1.4 * usual)
        if now >= due:
            self._checking_since = now
        return self.is_checking

    def check_answered(self, seconds: float, now: float) -> None:
        self._round_trip.took(seconds)
        self._alive_at, self._checking_since, self.server_answered = now, None, True

    def contact(self, now: float) -> Contact | None:
        """None until there is anything to say."""
        doubt = self._doubt(now)
        if doubt > self._lost_after():
            return "lost"
        if self._is_stalled(now):
            return "stalled"
        if doubt > max(_PAUSE, 2 * self._round_trip.seconds):
            return "quiet"
        return None if self._alive_at is None else "heard"

    def failure(self, now: float) -> Unavailable | None:
        """The last word, for when there is no other backend to turn to."""
        silent, waited = now - self._line_at, now - self._piece_at
        if self._doubt(now) > max(DEAD_AFTER, self._lost_after() + 1):
            return Unreachable(f"{self._who} has been silent for {silent:.0f} s.")
        if silent > self.patience.line + self._upload_seconds:
            return Unavailable(f"The connection to {self._who} has been silent for {silent:.0f} s.")
        if self._piece is None and waited > self.patience.first_piece:
            return Unavailable(
                f"{self._who} has not begun its reply in {waited:.0f} s. "
                "If its model needs longer, raise the backend's `first_token_timeout`."
            )
        thinking = 0.0 if isinstance(self._piece, Text) else self.patience.first_piece
        if waited > max(STALL_LIMIT, thinking):
            return Unavailable(f"The reply from {self._who} has stalled for {waited:.0f} s.")
        return None

    def _doubt(self, now: float) -> float:
        return 0.0 if self._checking_since is None else now - self._checking_since

    def _lost_after(self) -> float:
        return _within(LOST_AFTER, 5 * self._round_trip.seconds)

    def _is_stalled(self, now: float) -> bool:
        def outlived(since: float, allowed: float) -> bool:
            """Whether nothing has come in that time, while the server went on living."""
            lived = self._alive_at is not None and self._alive_at - since > allowed / 2
            return lived and now - since > allowed + self._round_trip.seconds

        if self.patience.heartbeats and outlived(
            self._byte_at, STALLED_AFTER + self._upload_seconds
        ):
            return True
        if isinstance(self._piece, Text):
            allowed = _within((STALLED_AFTER, THINKING_PAUSE), 3 * self._longest_gap)
            return outlived(self._piece_at, allowed)
        return self._piece is not None and outlived(self._piece_at, THINKING_PAUSE)


def _within(bounds: tuple[float, float], value: float) -> float:
    return min(max(value, bounds[0]), bounds[1])
