"""Shares one KV cache between scopes, by putting the displaced one aside."""

from collections.abc import Callable
from typing import Literal

from satchel_models.llama.prompts import shared_length
from satchel_models.llama.reading import Overlap, Reading
from satchel_models.llama.relay import Relay
from satchel_models.llama.saved import KvSnapshot, SavedCaches, unhurried

MAX_PARKED = 2
RESTORED_PER_READ = 64  # about this many tokens are restored in the time that one is read
WORTH_PARKING = 256  # tokens of idle work, which a prompt is about to cut away

Source = Literal["in place", "parked", "disk"]


class ScopedCache:
    """For the model's own thread, except `held`. Only `save` and `save_parked` write to disk.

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
        """How many tokens need no reading, less what restoring them would be worth."""
        return self._best(reading)[0]

    def enter(self, reading: Reading) -> None:
        """Give the cache to the reading's scope, with as much of its prompt as anything we have."""
        _, source = self._best(reading)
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

    def _best(self, reading: Reading) -> tuple[int, Source]:
        scope, live = reading.scope, list(self._relay.tokens)
        own = scope == self._scope  # else only a common start serves, such as a system prompt
        shared = reading.overlap(live).length if own else shared_length(live, reading.tokens)
        choices: list[tuple[int, Source]] = [(self._relay.reachable(shared), "in place")]
        if scope is not None and (parked := self._parked.get(scope)):
            choices.append((_worth(parked.tokens, reading), "parked"))
        if scope is not None and self._saved:
            choices.append((_worth(self._saved.tokens(scope), reading), "disk"))
        return max(choices, key=lambda choice: choice[0])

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


def _worth(stored: list[int], reading: Reading) -> int:
    length = reading.overlap(stored).length
    if reading.boundary is not None and length < len(stored):
        return 0  # a recurrent model's snapshot has no checkpoints to go back to
    return length - len(stored) // RESTORED_PER_READ
