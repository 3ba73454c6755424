"""Where each message stands in its session, when devices wrote apart. Pure, so all agree.

A message is written under its *origin*, the last message that its writer saw. Messages that
`follow` one origin each start a *run*, and the runs are laid end to end. A message `beside` another
is a version of it, and one with neither mark is a version in the first run.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from operator import attrgetter
from typing import NamedTuple

ROOT = 0  # stands for the place before the first message

# A message deeper than this knows its ancestor at depth HEAD_MESSAGES - 1, so that the first
# exchange of a long thread is found without walking it.
HEAD_MESSAGES = 16

Rank = tuple[int, str]
_NEVER: Rank = (-1, "")


class Weft(IntEnum):
    """What weaving did to a message."""

    NONE = 0
    RUN = 1  # starts a later run, so it stands after the end of the one before
    JOINED = 2  # its origin is missing or gave way, or it is the answer that others gave way to
    SPARE = 3  # a second answer made apart: a version, whose sequel has gone to the first
    TWIN = 4  # a second import of its `parent`, never shown


class Reach(IntEnum):
    """How far the thread goes on past the message that was last made its leaf."""

    NONE = 0  # it was cut there on purpose
    RUNS = 1  # into later runs alone: an older device chose it, and those never see them there
    ALL = 2


class Strand(NamedTuple):
    """A message as it was written."""

    number: int
    id: str
    counter: int
    origin: int | None  # None while that has not arrived
    follows: bool
    beside: str | None
    twin: str | None
    answers: bool  # a backend wrote it
    aside: bool
    chosen: str | None = None  # the rank of the last leaf op that named it


class Spot(NamedTuple):
    parent: int = ROOT
    depth: int = 0
    head: int | None = None
    weft: Weft = Weft.NONE


class Move(NamedTuple):
    """The op that last set a session's leaf."""

    rank: Rank
    leaf: str | None
    reach: Reach


def rank_of(text: str | None) -> Rank:
    """From the form in which `ParsedOp.rank` is stored."""
    counter, _, id = (text or "").partition(":")
    return int(counter or -1), id


def below(number: int, place: Spot | None, weft: Weft = Weft.NONE) -> Spot:
    """The place under a message, or with no `place` at the root."""
    if place is None:
        return Spot(weft=weft)
    head = (place.head or number) if place.depth + 1 >= HEAD_MESSAGES else None
    return Spot(number, place.depth + 1, head, weft)


@dataclass(eq=False, slots=True)
class _Knot:
    strand: Strand
    rank: Rank
    newest: Rank  # the latest move to it or to anything written under it
    weft: Weft = Weft.NONE
    written: list["_Knot"] = field(default_factory=list)  # under it
    runs: list[list["_Knot"]] = field(default_factory=list)  # each as its versions
    shown: list["_Knot"] = field(default_factory=list)  # directly under it, once woven
    heir: "_Knot | None" = None  # what a twin or a spare gave way to
    end: "_Knot | None" = None  # of all its runs; None where it has none


class Weave:
    def __init__(self, strands: Iterable[Strand], move: Move) -> None:
        nothing = Strand(ROOT, "", -1, None, False, None, None, False, True)
        self._root = _Knot(nothing, _NEVER, _NEVER)
        self._knots = {ROOT: self._root}
        for strand in strands:
            rank = (strand.counter, strand.id)
            newest = max(_NEVER if strand.aside else rank, rank_of(strand.chosen))
            self._knots[strand.number] = _Knot(strand, rank, newest)
        top_down = self._sort()
        for knot in reversed(top_down):
            _lay_runs(knot)
        self.places = self._places()
        self.end = self.end_from(self._leaf(move).strand.number, move.reach)

    def end_from(self, number: int, reach: Reach = Reach.ALL) -> int:
        """Where a thread ends whose leaf was this message."""
        knot = self._knots.get(number, self._root)
        if knot.shown and _reaches(reach, _chosen(knot.shown)):
            while knot.shown:
                knot = _chosen(knot.shown)
        return knot.strand.number

    def _sort(self) -> list[_Knot]:
        """Group what was written under each message. Returns the messages, origins first."""
        for knot in list(self._knots.values())[1:]:
            if knot.strand.origin not in self._knots:
                knot.weft = Weft.JOINED
            self._knots.get(knot.strand.origin or ROOT, self._root).written.append(knot)
        top_down = [self._root]
        for knot in top_down:
            if len(knot.written) > 1:
                knot.written = _without_twins(sorted(knot.written, key=attrgetter("rank")))
                knot.runs = _runs(knot.written)
            elif knot.written:
                knot.runs = [knot.written]
            top_down += knot.written
        return top_down

    def _leaf(self, move: Move) -> _Knot:
        found = (knot for knot in self._knots.values() if knot.strand.id == move.leaf)
        leaf = next(found, self._root)
        if leaf.heir and leaf.weft == Weft.TWIN:
            return leaf.heir
        return leaf.heir if leaf.heir and leaf.rank == move.rank else leaf

    def _places(self) -> dict[int, Spot]:
        places: dict[int, Spot] = {}
        top_down = [self._root]
        for knot in top_down:
            number = knot.strand.number
            for each in knot.shown:
                places[each.strand.number] = below(number, places.get(number), each.weft)
            top_down += knot.shown
        for number, knot in self._knots.items():
            if knot.heir and knot.weft == Weft.TWIN:
                heir = knot.heir.strand.number
                places[number] = Spot(heir, places[heir].depth, None, Weft.TWIN)
        return places


def _without_twins(siblings: list[_Knot]) -> list[_Knot]:
    first: dict[str, _Knot] = {}
    for knot in siblings:
        if knot.strand.twin and (heir := first.setdefault(knot.strand.twin, knot)) is not knot:
            _give_way(knot, heir, Weft.TWIN, knot.written)
    return [knot for knot in siblings if knot.weft != Weft.TWIN]


def _runs(siblings: list[_Knot]) -> list[list[_Knot]]:
    """An answer to the origin comes first, and then the others by the rank of their first."""
    answers = [each for each in siblings if each.strand.follows and each.strand.answers]
    _settle_answers(answers)
    answering = {each.strand.id for each in answers}
    runs: dict[str, list[_Knot]] = defaultdict(list)
    for knot in siblings:
        if key := knot.strand.id if knot.strand.follows else knot.strand.beside:
            runs["" if key in answering else key].append(knot)
    ordered = [runs[key] for key in sorted(runs, key=bool)] or [[]]
    ordered[0] += [each for each in siblings if not _is_marked(each)]
    return ordered


def _settle_answers(answers: list[_Knot]) -> None:
    """Of answers to one question, the first that anyone went on from gets what follows them all."""
    if len(answers) > 1:
        heir = next((each for each in answers if any(map(_is_marked, each.written))), answers[0])
        heir.weft = Weft.JOINED
        for spare in answers:
            if spare is not heir:
                _give_way(spare, heir, Weft.SPARE, list(filter(_is_marked, spare.written)))


def _give_way(knot: _Knot, heir: _Knot, weft: Weft, sequel: list[_Knot]) -> None:
    for each in sequel:
        each.weft = Weft.JOINED
    heir.written += sequel
    if weft == Weft.TWIN:
        heir.newest = max(heir.newest, knot.newest)
    else:  # a spare shows only where it was chosen by name
        heir.newest = max(heir.newest, _NEVER if knot.strand.aside else knot.rank)
        knot.newest = rank_of(knot.strand.chosen)
    knot.written = [each for each in knot.written if each not in sequel]
    knot.heir, knot.weft = heir, weft


def _lay_runs(knot: _Knot) -> None:
    """Each run goes after the version of the one before that was last in use."""
    for versions in knot.runs:
        if knot.end:
            for each in versions:
                each.weft = Weft.RUN
        (knot.end or knot).shown = versions
        chosen = _chosen(versions)
        knot.end = chosen.end or chosen
        knot.newest = max(knot.newest, chosen.newest)


def _chosen(versions: list[_Knot]) -> _Knot:
    if len(versions) == 1:
        return versions[0]
    return max(versions, key=lambda knot: (knot.newest, knot.weft != Weft.SPARE, knot.rank))


def _is_marked(knot: _Knot) -> bool:
    return knot.strand.follows or knot.strand.beside is not None


def _reaches(reach: Reach, following: _Knot) -> bool:
    if following.weft == Weft.RUN:
        return reach != Reach.NONE
    return reach == Reach.ALL and _is_marked(following)
