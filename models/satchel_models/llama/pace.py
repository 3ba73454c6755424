"""How fast this machine reads with one model, learnt from its batches and kept between runs."""

import hashlib
import json
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median
from threading import Event
from typing import NamedTuple

from satchel_models.llama.priority import is_gentle

# Below this, flash attention on a CPU takes twice as long a token.
SHORTEST_FAST_BATCH = 64
SHORTEST_TIMED_BATCH = 8
KEPT_TIMINGS = 32  # of short batches, and as many of long ones
_NEIGHBOURS = 5
_OVERHEAD_TOKENS = 4  # a batch of any size has to fetch all the weights
_STEP = 512  # timings this close in depth are equally telling, so the newest count


class Evaluation(NamedTuple):
    depth: int  # the tokens before it
    size: int
    started: float


class Timing(NamedTuple):
    depth: int
    size: int
    seconds: float


class Pace:
    """Any thread may ask it. Only the one that runs the model may teach or save it.

    `doubling_depth` is about where a token takes twice as long as the first. It only carries a
    timing over to depths at which there is none.
    """

    def __init__(self, doubling_depth: float, folder: Path | None, identity: str) -> None:
        digest = hashlib.sha256(identity.encode(errors="surrogatepass")).hexdigest()
        self._path = folder / f"pace-{digest[:24]}.json" if folder else None
        self._doubling_depth = doubling_depth
        self._timings = self._saved = self._load()  # newest first
        self.in_progress: Evaluation | None = None
        self.known = Event()
        if self._timings:
            self.known.set()

    def seconds(self, depth: int, size: int) -> float:
        """To read `size` tokens that follow `depth` others. It must be `known`."""
        timings = self._timings
        alike = [each for each in timings if _is_short(each.size) == _is_short(size)] or timings
        total, end = 0.0, depth + size
        for start in range(depth, end, _STEP):
            near = sorted(alike, key=lambda each: abs(each.depth - start) // _STEP)[:_NEIGHBOURS]
            rate = median(each.seconds / self._work(each.depth, each.size) for each in near)
            total += rate * self._work(start, min(_STEP, end - start))
        return total

    @contextmanager
    def timing(self, depth: int, size: int) -> Iterator[None]:
        """Around one batch. A failed or gentle one says nothing about the machine."""
        self.in_progress = batch = Evaluation(depth, size, time.perf_counter())
        try:
            yield
        finally:
            self.in_progress = None
        if size >= SHORTEST_TIMED_BATCH and not is_gentle():
            self.learn(Timing(depth, size, time.perf_counter() - batch.started))

    def learn(self, timing: Timing) -> None:
        timings = [timing, *self._timings]
        alike = [each for each in timings if _is_short(each.size) == _is_short(timing.size)]
        self._timings = [each for each in timings if each not in alike[KEPT_TIMINGS:]]
        self.known.set()

    def save(self) -> None:
        if not self._path or self._saved is self._timings:
            return
        self._saved = self._timings
        draft = self._path.with_suffix(f".{secrets.token_hex(4)}.tmp")
        with suppress(OSError):  # it can be learnt again
            try:
                draft.parent.mkdir(parents=True, exist_ok=True)
                draft.write_text(json.dumps(self._saved), "utf-8")
                draft.replace(self._path)
            finally:
                draft.unlink(missing_ok=True)

    def _work(self, depth: int, size: int) -> float:
        return (size + _OVERHEAD_TOKENS) * (1 + (depth + size / 2) / self._doubling_depth)

    def _load(self) -> list[Timing]:
        if self._path:
            with suppress(OSError, ValueError, TypeError, KeyError):
                rows = json.loads(self._path.read_bytes())[: 2 * KEPT_TIMINGS]
                timings = [Timing(*row) for row in rows]
                return [each for each in timings if each.size and all(0 <= x < 2**24 for x in each)]
        return []


def _is_short(size: int) -> bool:
    return size < SHORTEST_FAST_BATCH
