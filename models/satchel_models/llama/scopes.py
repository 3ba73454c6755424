"""Shares one KV cache between scopes, by putting the displaced one aside."""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from satchel_models.llama.prompts import shared_length
from satchel_models.llama.reading import Overlap, Reading
from satchel_models.llama.relay import Relay
from satchel_models.llama.saved import KvSnapshot, SavedCaches, unhurried

MAX_PARKED = 2
RESTORED_PER_READ = 64  # about this many tokens are restored in the time that one is read
WORTH_PARKING = 256  # tokens of idle work, which a prompt is about to cut away

Source = Literal["in place", "parked", "disk"]


class Supply(NamedTuple):
    source: Source
    tokens: int  # of a prompt
    restoring: int = 0  # takes as long as reading this many

    @property
    def worth(self) -> int:
        return self.tokens - self.restoring


class ScopedCache:
    """For the model's own thread, except `held` and `worth`. Only the `save`s write to disk.

    Only tokens that were confirmed ever leave the live cache, so a draft goes no further.
    """

    def __init__(self, relay: Relay, saved: SavedCaches | None) -> None:
        self._relay = relay
        self._saved = saved
        self._parked: dict[str, KvSnapshot] = {}  # displaced and not on disk, oldest first
        self._scope: str | None = None
        self._confirmed: list[int] = []
        self._prepared = 0  # how many of those were idle work's
        self._saved_tokens: list[int] = []  # what we know the disk to hold for that scope

    def held(self, reading: Reading) -> int:
        """How many tokens need no reading."""
        return max(supply.tokens for supply in self._supplies(reading))

    def worth(self, reading: Reading) -> int:
        """The same, less what restoring them would cost."""
        return self._best(reading).worth

    def enter(self, reading: Reading) -> None:
        """Give the cache to the reading's scope, with as much of its prompt as anything we have."""
        source = self._best(reading).source
        snapshot = self._take(reading.scope, source)
        moves = reading.scope != self._scope
        if moves or self._endangered(reading) >= WORTH_PARKING:
            self._park()
        if moves:
            self._give_to(reading.scope)
        if snapshot:
            self._relay.restore(snapshot)
            self._confirmed, self._prepared = list(self._relay.tokens), 0
            if source == "disk":
                self._saved_tokens = list(self._relay.tokens)
        elif moves:
            # The new scope must not come to own, and save, the rest of the old one's words.
            self._relay.keep(shared_length(self._relay.tokens, reading.tokens))
        if (overlap := reading.overlap(self._relay.tokens)).gap:
            self._close_gap(overlap)

    def confirm(self, tokens: list[int], *, prepared: bool = False) -> None:
        """These tokens are no draft. `prepared` says that they are read ahead of the next turn."""
        if self._confirmed[: len(tokens)] != tokens:
            self._prepared = min(self._prepared, shared_length(self._confirmed, tokens))
            self._confirmed = list(tokens)
        if prepared:
            self._prepared = len(tokens)

    def save(self, check: Callable[[], None] = unhurried) -> None:
        """`check` may raise, to give up."""
        if self._saved and self._scope is not None and self._cut_to_unsaved():
            snapshot = self._relay.snapshot_for_restart()
            self._saved.save(self._scope, snapshot, check)
            self._saved_tokens = snapshot.tokens
            self._parked.pop(self._scope, None)

    def save_parked(self, *, hurried: bool) -> None:
        """Move displaced caches to disk; if hurried or diskless, only make room for another."""
        staying = MAX_PARKED if hurried or not self._saved else 0
        while len(self._parked) > staying:
            scope, snapshot = next(iter(self._parked.items()))
            if self._saved:
                self._saved.save(scope, snapshot)
                if scope == self._scope:
                    self._saved_tokens = snapshot.tokens
            del self._parked[scope]

    def forget(self, scope: str) -> None:
        self._parked.pop(scope, None)
        if self._scope in (scope, None):  # a request with no scope may have summarised this one
            self._give_to(None)
            self._relay.erase()
        if self._saved:
            self._saved.erase(scope)

    def _give_to(self, scope: str | None) -> None:
        self._scope, self._confirmed, self._prepared, self._saved_tokens = scope, [], 0, []

    def _best(self, reading: Reading) -> Supply:
        return max(self._supplies(reading), key=lambda supply: supply.worth)

    def _supplies(self, reading: Reading) -> Iterator[Supply]:
        scope, live = reading.scope, list(self._relay.tokens)
        own = scope == self._scope  # else only a common start serves, such as a system prompt
        shared = reading.overlap(live).length if own else shared_length(live, reading.tokens)
        yield Supply("in place", self._relay.reachable(shared))
        if scope is not None and (parked := self._parked.get(scope)):
            yield _stored("parked", parked.tokens, reading)
        if scope is not None and self._saved:
            yield _stored("disk", self._saved.tokens(scope), reading)

    def _take(self, scope: str | None, source: Source) -> KvSnapshot | None:
        if scope is None or source == "in place":
            return None
        if source == "parked":
            return self._parked.pop(scope)
        if scope == self._scope:
            self._saved_tokens = []  # should the file prove damaged
        return self._saved.load(scope) if self._saved else None

    def _endangered(self, reading: Reading) -> int:
        """Tokens of idle work that are not on disk, and that this prompt would cut away."""
        live = self._relay.tokens
        safe = max(reading.overlap(live).end, shared_length(live, self._saved_tokens))
        return min(self._prepared, shared_length(live, self._confirmed)) - safe

    def _park(self) -> None:
        if self._scope is not None and self._cut_to_unsaved():
            self._parked[self._scope] = self._relay.snapshot()

    def _cut_to_unsaved(self) -> bool:
        """Whether the disk lacks any confirmed token. If so, all others are dropped."""
        count = self._relay.reachable(shared_length(self._relay.tokens, self._confirmed))
        if self._relay.tokens[:count] == self._saved_tokens[:count]:
            return False
        self._relay.keep(count)
        return bool(self._relay.tokens)

    def _close_gap(self, overlap: Overlap) -> None:
        self._confirmed = self._confirmed[: shared_length(self._relay.tokens, self._confirmed)]
        del self._confirmed[overlap.start : overlap.start + overlap.gap]
        self._prepared = min(self._prepared, len(self._confirmed))
        self._relay.close_gap(overlap)


def _stored(source: Source, stored: list[int], reading: Reading) -> Supply:
    length = reading.overlap(stored).length
    if reading.boundary is not None and length < len(stored):
        length = 0  # a recurrent model's snapshot has no checkpoints to go back to
    return Supply(source, length, len(stored) // RESTORED_PER_READ)
