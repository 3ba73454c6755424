"""One KV cache, passed between two contexts, each the faster at its half of the work.

On a CPU, flash attention reads a long prompt sooner, and plain attention decodes sooner once
the cache is deep. llama.cpp fixes the choice when it makes a context. docs/local.md has the
measurements.
"""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial

from satchel_models.errors import ModelFileError, Unavailable
from satchel_models.llama.constraint import Constraint
from satchel_models.llama.context import LlamaContext
from satchel_models.llama.interruption import Interruption
from satchel_models.llama.layout import transpose_values, transposes_to
from satchel_models.llama.model import Model
from satchel_models.llama.pace import Pace
from satchel_models.llama.prompts import shared_length
from satchel_models.llama.reading import Overlap
from satchel_models.llama.sampler import Sampler, Sampling
from satchel_models.llama.saved import KvSnapshot
from satchel_models.llama.settings import RunSettings

# A hand-over and its gain both grow with depth, so it pays from a fixed amount of work.
LONG_PROMPT = 128
LONG_REPLY = 16
DEEP = 1024  # shallower than this, both decode alike
MAX_SECOND_CACHE_BYTES = 512 * 2**20
_TRIAL_TEXT = "One small trial."
_CALIBRATION_TOKENS = 16


class Relay:
    """Used like a `LlamaContext`. Keeps to a single one where two would not help or not fit."""

    def __init__(
        self,
        model: Model,
        settings: RunSettings,
        interruption: Interruption,
        pace: Pace | None = None,
    ) -> None:
        self._model = model
        self._settings = settings
        self._interruption = interruption
        self._pace = pace
        self._relays = (
            settings.flash_attention is None
            and not model.on_gpu
            and model.has_plain_cache
            and model.cache_bytes <= MAX_SECOND_CACHE_BYTES
        )
        self._contexts: dict[bool | None, LlamaContext] = {}  # by flash_attention, made when needed
        # Plain attention is also the faster for a short question after a restored cache.
        self._flash = False if self._relays else settings.flash_attention
        self._active = self._context(self._flash)
        self.can_shift = self._active.can_shift
        # Snapshots fit any relay with the same identity. One in the other layout was made after
        # that identity had passed the trial, so restoring it need not wait for another.
        self.identity = f"{model.identity} {model.window} {model.on_gpu} {settings.flash_attention}"

    @property
    def tokens(self) -> list[int]:
        return self._active.tokens

    def evaluate(
        self, prompt: Sequence[int], boundary: int | None = None, *, repeatably: bool = False
    ) -> int:
        """`repeatably` keeps to plain attention, whose result does not depend on the batches."""
        shared = shared_length(self.tokens, prompt)
        if repeatably:
            self._hand_over(flash=False)
        # Making the second context takes longer than it saves on a shallow prompt.
        elif len(prompt) - shared >= LONG_PROMPT and (
            True in self._contexts or len(prompt) >= DEEP
        ):
            self.keep(shared)
            self._hand_over(flash=True)
        return self._active.evaluate(prompt, boundary)

    def generate(
        self, limit: int, sampling: Sampling, constraint: Constraint | None = None
    ) -> Generator[int, None, None]:
        """Continue what was evaluated, until the model ends its turn or for `limit` tokens."""
        with closing(Sampler(self._model.vocabulary, sampling)) as sampler:
            choose = partial(constraint.choose, sampler) if constraint else sampler.sample
            for remaining in reversed(range(limit)):
                token = self._active.sample(choose)
                if token is None or self._model.vocabulary.ends_reply(token):
                    return
                yield token  # before any hand-over, which the first token need not wait for
                if remaining >= LONG_REPLY and len(self.tokens) >= DEEP:
                    self._hand_over(flash=False)
                if remaining:
                    self._active.append([token])

    def calibrate(self) -> None:
        """Time one short batch, without disturbing the cache."""
        token = self._model.vocabulary.encode(_TRIAL_TEXT)[0]
        with closing(self._open(self._flash, window=256)) as context:
            context.append([token])  # the first batch also waits for the weights and the threads
            context.append([token] * _CALIBRATION_TOKENS)

    def reachable(self, count: int) -> int:
        return self._active.reachable(count)

    def close_gap(self, overlap: Overlap) -> None:
        self._active.close_gap(overlap)

    def keep(self, count: int) -> None:
        self._active.keep(count)

    def snapshot(self) -> KvSnapshot:
        return self._active.snapshot()

    def snapshot_for_restart(self) -> KvSnapshot:
        """In the layout that a new relay starts with, so that its first token need not wait."""
        if self._relays and self._flash and transpose_values(snapshot := self.snapshot()):
            return snapshot
        return self.snapshot()

    def restore(self, snapshot: KvSnapshot) -> None:
        """Replace the cache. It ends up empty if llama.cpp does not accept the snapshot."""
        if not self._active.restore(snapshot) and self._relays and transpose_values(snapshot):
            self._active.restore(snapshot)

    def erase(self) -> None:
        for context in self._contexts.values():
            context.erase()

    def close(self) -> None:
        for context in self._contexts.values():
            context.close()

    def _context(self, flash: bool | None) -> LlamaContext:
        if flash not in self._contexts:
            self._contexts[flash] = self._open(flash, self._model.window)
        return self._contexts[flash]

    def _open(self, flash: bool | None, window: int) -> LlamaContext:
        settings = replace(self._settings, flash_attention=flash, context_window=window)
        return LlamaContext(self._model, settings, self._interruption, self._pace)

    def _trial(self, *, flash: bool) -> KvSnapshot:
        tokens = self._model.vocabulary.encode(_TRIAL_TEXT)
        with closing(self._open(flash, window=256)) as context:
            context.append(tokens)
            return context.snapshot()

    def _hand_over(self, *, flash: bool) -> None:
        if not self._relays or flash == self._flash:
            return
        try:
            # The second context is made only for a llama.cpp whose layouts are the ones we know.
            if flash not in self._contexts:
                self._relays = transposes_to(self._trial(flash=True), self._trial(flash=False))
            if not self._relays:
                return
            other = self._context(flash)
        except (ModelFileError, Unavailable):  # no memory for it
            self._relays = False
            return
        if self.tokens:
            snapshot = self.snapshot()
            self._relays = transpose_values(snapshot) and other.restore(snapshot)
        if self._relays:
            idle, self._active, self._flash = self._active, other, flash
            idle.keep(0)  # or the words would outlast their scope there
