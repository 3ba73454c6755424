"""Rules that a context-free grammar cannot state: two at once, and items that all differ."""

import heapq
import json
from collections.abc import Callable, Iterator
from itertools import count

from satchel_models.llama.grammar.rules import (
    EMPTY,
    NEVER,
    Deferred,
    Path,
    Position,
    Syntax,
    sequence,
)

MAX_SEARCH_STEPS = 500
_PRINTABLE = bytes(range(0x20, 0x7F))


def both(first: Syntax, second: Syntax) -> Syntax:
    """The texts of both rules, less any for which a short search finds no common ending."""
    return NEVER if NEVER in (first, second) else _meet(Position(first), Position(second))


def distinct(
    item: Syntax,
    tail: Syntax,
    comma: Syntax,
    least: int,
    most: int | None,
    taken: tuple[object, ...],
) -> Syntax:
    """A list of JSON values unlike each other and those `taken`, each followed by `tail`."""

    def rest(seen: tuple[object, ...]) -> Syntax:
        written = len(seen) - len(taken)

        def another() -> Syntax:
            fresh = both(item, _Unlike(seen, b""))
            if fresh is NEVER or written == most:
                return NEVER
            read = _then(Position(fresh), b"", lambda it: sequence(tail, rest((*seen, _value(it)))))
            return sequence(comma if written else EMPTY, read)

        return another() if written < least else Deferred(another, b"")

    return rest(taken)


class _Both(Syntax):
    def __init__(self, first: Position, second: Position, ending: bytes) -> None:
        super().__init__(ending)
        self._first, self._second = first, second

    def _read(self, byte: int) -> Iterator[Path]:
        first, second = self._first.after([byte]), self._second.after([byte])
        if first and second and (rest := _meet(first, second)) is not NEVER:
            yield (rest,)


def _meet(first: Position, second: Position) -> Syntax:
    """An A* search for a common ending, which is at least as long as either one's own."""
    order = count(0, -1)  # among equals the newest, so that it goes deep before it goes wide
    frontier, seen = [(0, next(order), b"", first, second)], {(first, second)}
    for _ in range(MAX_SEARCH_STEPS):
        if not frontier:
            break
        *_, written, one, other = heapq.heappop(frontier)
        for ending in one.ending, other.ending:
            if one.accepts(ending) and other.accepts(ending):
                return _Both(first, second, written + ending)
        for byte in _PRINTABLE + one.ending[:1] + other.ending[:1]:
            if (a := one.after([byte])) and (b := other.after([byte])) and (a, b) not in seen:
                seen.add((a, b))
                bound = len(written) + max(len(a.ending), len(b.ending))
                heapq.heappush(frontier, (bound, next(order), written + bytes([byte]), a, b))
    return NEVER


class _Unlike(Syntax):
    """Any text but the JSON of these values, however it is spelt."""

    def __init__(self, values: tuple[object, ...], written: bytes) -> None:
        super().__init__(b"0" if _value(written) in values else b"")
        self._values, self._written = values, written

    def _read(self, byte: int) -> Iterator[Path]:
        yield (_Unlike(self._values, self._written + bytes([byte])),)


class _Then(Syntax):
    """Reads a text, and goes on with a rule that depends on it."""

    def __init__(
        self, place: Position, written: bytes, following: Callable[[bytes], Syntax], rest: Syntax
    ) -> None:
        super().__init__(place.ending + rest.shortest)
        self._place, self._written, self._following, self._rest = place, written, following, rest

    def _read(self, byte: int) -> Iterator[Path]:
        if place := self._place.after([byte]):
            further = _then(place, self._written + bytes([byte]), self._following)
            if further is not NEVER:
                yield (further,)
        if not self._place.ending:
            yield from self._rest.after(byte)


def _then(place: Position, written: bytes, following: Callable[[bytes], Syntax]) -> Syntax:
    rest = following(written + place.ending)
    return NEVER if rest is NEVER else _Then(place, written, following, rest)


def _value(data: bytes) -> object:
    try:
        return json.loads(data.decode())
    except ValueError:
        return ...  # equal to no JSON value
