"""Shares one KV cache between scopes, by putting the displaced one aside."""

from collections.abc import Sequence

from satchel_models.llama.prompts import shared_length
from satchel_models.llama.relay import Relay
from satchel_models.llama.saved import KvSnapshot, SavedCaches

MAX_PARKED = 2


class ScopedCache:
    """For the model's own thread. Only `save` and `save_parked` write to disk."""

    def __init__(self, relay: Relay, saved: SavedCaches | None) -> None:
        self._relay = relay
        self._saved = saved
        self._scope: str | None = None
        self._saved_tokens: list[int] = []  # what the disk holds for that scope
        self._parked: dict[str, KvSnapshot] = {}  # displaced and not on disk, oldest first

    def enter(self, scope: str | None, prompt: Sequence[int]) -> None:
        """Give the cache to `scope`, holding as much of the prompt as anything we have."""
        if scope == self._scope:
            return
        if self._scope is not None and self._has_unsaved():
            self._parked[self._scope] = self._relay.snapshot()
        self._scope, self._saved_tokens = scope, []
        snapshot = self._take(scope) if scope is not None else None
        in_place = shared_length(self._relay.tokens, prompt)  # a common system prompt, say
        if snapshot and shared_length(snapshot.tokens, prompt) > in_place:
            self._relay.restore(snapshot)
        else:
            # The new scope must not come to own, and save, the rest of the old one's words.
            self._relay.keep(in_place)

    def save(self) -> None:
        if self._saved and self._scope is not None and self._has_unsaved():
            snapshot = self._relay.snapshot()
            self._saved.save(self._scope, snapshot)
            self._saved_tokens = snapshot.tokens

    def save_parked(self, *, hurried: bool) -> None:
        """Move displaced caches to disk; if hurried or diskless, only make room for another."""
        staying = MAX_PARKED if hurried or not self._saved else 0
        while len(self._parked) > staying:
            scope = next(iter(self._parked))
            snapshot = self._parked.pop(scope)
            if self._saved:
                self._saved.save(scope, snapshot)

    def forget(self, scope: str) -> None:
        self._parked.pop(scope, None)
        if self._scope in (scope, None):  # a request with no scope may have summarised this one
            self._scope, self._saved_tokens = None, []
            self._relay.erase()
        if self._saved:
            self._saved.erase(scope)

    def _has_unsaved(self) -> bool:
        return self._relay.tokens not in ([], self._saved_tokens)

    def _take(self, scope: str) -> KvSnapshot | None:
        if parked := self._parked.pop(scope, None):
            return parked
        snapshot = self._saved.load(scope) if self._saved else None
        self._saved_tokens = snapshot.tokens if snapshot else []
        return snapshot
