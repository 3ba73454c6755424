"""What a grammar is made of, and how a text is read against one."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from satchel_models.errors import Unsupported

MAX_SHORTEST_BYTES = 10_000
MAX_PATHS = 512  # an ambiguous grammar can double them at every level of nesting
MAX_LEVELS = 32  # a model can get stuck going deeper, and parsers give up

Path = tuple["Syntax", ...]  # rules to be met one after another


def _require_short(size: int) -> None:
    if size > MAX_SHORTEST_BYTES:
        raise Unsupported(
            f"The schema's shortest value has over {MAX_SHORTEST_BYTES:,} bytes. "
            "Lower its minLength or minItems."
        )


class Syntax:
    """A rule: a set of texts, of which `shortest` is one. That is empty if any of them is."""

    def __init__(self, shortest: bytes) -> None:
        _require_short(len(shortest))
        self.shortest = shortest
        self._after: dict[int, tuple[Path, ...]] = {}

    def after(self, byte: int) -> tuple[Path, ...]:
        """The ways to go on after this first byte. Each of them can be finished."""
        if byte not in self._after:
            self._after[byte] = tuple(dict.fromkeys(self._read(byte)))
        return self._after[byte]

    def _read(self, byte: int) -> Iterable[Path]:
        return ()


EMPTY = Syntax(b"")
NEVER = Syntax(b"\xff")  # no text at all: the functions below leave out whatever needs it
LEVEL = Syntax(b"")  # stands after each value, so that a path shows how deep it is


def text(*choices: str) -> Syntax:
    return _Texts([choice.encode() for choice in choices]) if choices else NEVER


def sequence(*rules: Syntax) -> Syntax:
    return NEVER if NEVER in rules else _Paths([rules])


def either(*rules: Syntax) -> Syntax:
    paths = [(rule,) for rule in rules if rule is not NEVER]
    return _Paths(paths) if paths else NEVER


def optional(rule: Syntax) -> Syntax:
    return either(EMPTY, rule)


def repeat(rule: Syntax, least: int = 0, most: int | None = None) -> Syntax:
    if most is not None and most < least:
        return NEVER
    if rule is NEVER or most == 0:
        return NEVER if least else EMPTY
    return _Repeat(rule, least, most)


class Span(Syntax):
    """One character between two whose UTF-8 is equally long."""

    def __init__(self, low: bytes, high: bytes) -> None:
        super().__init__(low)
        self._high = high

    def _read(self, byte: int) -> Iterator[Path]:
        low, high, left = self.shortest, self._high, len(self._high) - 1
        if low[0] <= byte <= high[0]:
            low = low[1:] if byte == low[0] else b"\x80" * left
            high = high[1:] if byte == high[0] else b"\xbf" * left
            yield (Span(low, high),) if left else ()


class Deferred(Syntax):
    """A rule that is made only when it is read, so that it may contain itself."""

    def __init__(self, make: Callable[[], Syntax], shortest: bytes) -> None:
        super().__init__(shortest)
        self._make = make

    @cached_property
    def _rule(self) -> Syntax:
        return self._make()

    def _read(self, byte: int) -> Iterable[Path]:
        return self._rule.after(byte)


class Position:
    """A place in a grammar. Texts that lead to the same place share it, and its later steps."""

    def __init__(
        self, rule: Syntax, places: dict[tuple[Path, ...], "Position"] | None = None
    ) -> None:
        self.ending = rule.shortest  # empty if the text may end here
        self._rule = rule
        self._places = {} if places is None else places
        self._steps: dict[int, Position | None] = {}

    def after(self, data: Iterable[int]) -> "Position | None":
        """The place after these bytes, or None if no text of the grammar goes on like that."""
        place = self
        for byte in data:
            if byte not in place._steps:
                place._steps[byte] = place._step(byte)
            if (following := place._steps[byte]) is None:
                return None
            place = following
        return place

    def accepts(self, data: bytes) -> bool:
        return (end := self.after(data)) is not None and not end.ending

    def _step(self, byte: int) -> "Position | None":
        ways = self._rule.after(byte)[:MAX_PATHS]
        if not (paths := tuple(path for path in ways if path.count(LEVEL) <= MAX_LEVELS)):
            return None
        if paths not in self._places:
            self._places[paths] = Position(_Paths(paths), self._places)
        return self._places[paths]


class _Texts(Syntax):
    def __init__(self, texts: list[bytes]) -> None:
        super().__init__(min(texts, key=len))
        self._texts = texts

    def _read(self, byte: int) -> Iterator[Path]:
        if rests := [each[1:] for each in self._texts if each and each[0] == byte]:
            yield (_Texts(rests),) if any(rests) else ()


class _Paths(Syntax):
    def __init__(self, paths: Iterable[Path]) -> None:
        self._paths = list(paths)
        endings = (b"".join(rule.shortest for rule in path) for path in self._paths)
        super().__init__(min(endings, key=len))

    def _read(self, byte: int) -> Iterator[Path]:
        for path in self._paths:
            for at, rule in enumerate(path):
                yield from (rest + path[at + 1 :] for rest in rule.after(byte))
                if rule.shortest:
                    break


class _Repeat(Syntax):
    def __init__(self, rule: Syntax, least: int, most: int | None) -> None:
        _require_short(len(rule.shortest) * least)
        super().__init__(rule.shortest and rule.shortest * least)
        self._rule, self._least, self._most = rule, least, most

    @cached_property
    def _rest(self) -> Syntax:
        if self._most is None:
            return repeat(self._rule, self._least - 1) if self._least else self
        return repeat(self._rule, max(0, self._least - 1), self._most - 1)

    def _read(self, byte: int) -> Iterator[Path]:
        return ((*rest, self._rest) for rest in self._rule.after(byte))
