"""Marking a match. Items are shown numbered, and partners lettered."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from satchel.tutor.exercises import ARROW, Exercise
from satchel.tutor.marking.choices import Offer, picks
from satchel.tutor.marking.judgement import Given, IsTerm, Judgement, UnclearAnswer
from satchel.tutor.marking.remarks import gives_up
from satchel.tutor.marking.spelling import plain_key

PARTIAL_FROM = 1 / 3  # of the way from what a guess gets to all the pairs

_LINK = re.compile(r"-+>|=>|→|[=:\t\u2013\u2014-]|(?<=\d)[.)]? ")
_SHORT_PAIR = re.compile(r"(?i)(\d{1,2})[\s.):=>→-]{0,5}([a-z])(?![a-z])(?:[\s,;.]|and\b)*")
_NUMBERED = re.compile(r"(?s)\(?(\d{1,2})(?:[.)]\s*(.*))?")
_HOW = f'Write a line of "item {ARROW} partner" for each, or numbers and letters, as in "1B 2A".'

Pair = tuple[int, int]


def judge_match(exercise: Exercise, given: Given, is_term: IsTerm) -> Judgement:
    items, partners = exercise.choices, exercise.partners
    pairs = _Reader(Offer(items, is_term), Offer(partners, is_term)).pairs(given)
    if not pairs:
        if isinstance(given, str) and gives_up(given):
            return Judgement("incorrect", key=plain_key(given), text=given)
        raise UnclearAnswer(f"That does not pair the items with their partners. {_HOW}")
    chosen = {item: partners[partner] for item, partner in sorted(pairs)}
    if len(chosen) < len(set(pairs)):
        raise UnclearAnswer(f"An item has two partners there. {_HOW}")
    answers = exercise.answers
    text = lines_of((items[item], partner) for item, partner in chosen.items())
    right = sum(answers[item] == partner for item, partner in chosen.items())
    if right == len(items):
        return Judgement("correct", key=text, text=text)
    guessed = max(Counter(answers).values())  # by giving every item the same partner
    earned = right > guessed and (right - guessed) / (len(items) - guessed) >= PARTIAL_FROM
    note = f"{right} of {len(items)} pairs {'is' if right == 1 else 'are'} right."
    return Judgement("partial" if earned else "incorrect", note, key=text, text=text)


def lines_of(pairs: Iterable[tuple[str, str]]) -> str:
    return "\n".join(f"{item} {ARROW} {partner}" for item, partner in pairs)


class _Reader:
    """Each method gives no pairs unless it understands the whole answer."""

    def __init__(self, items: Offer, partners: Offer) -> None:
        self._items = items
        self._partners = partners

    def pairs(self, given: Given) -> list[Pair]:
        if isinstance(given, Mapping):
            return _all(self._pair(*each) for each in given.items() if each[1].strip())
        if not isinstance(given, str):
            return self._in_order(given) or self._linked(given)
        for separators in ("\n", "[\n;]", "[\n;,]"):
            if pairs := self._linked(re.split(separators, given)):
                return pairs
        return self._short(given.strip()) or self._in_a_row(given)

    def _in_order(self, partners: Sequence[str]) -> list[Pair]:
        if len(partners) != len(self._items.texts):
            return []
        return _all(
            None if (partner := self._partners.named(each)) is None else (item, partner)
            for item, each in enumerate(partners)
            if each.strip()
        )

    def _in_a_row(self, typed: str) -> list[Pair]:
        partners = picks(self._partners, typed)
        if len(partners) == len(self._items.texts):
            return list(enumerate(partners))
        return self._in_order(typed.strip()) if typed.isupper() else []

    def _linked(self, lines: Sequence[str]) -> list[Pair]:
        return _all(self._line(each.strip()) for each in lines if each.strip())

    def _line(self, line: str) -> Pair | None:
        """An item may itself hold a colon or a dash, so each place is tried, arrows first."""
        links = sorted(_LINK.finditer(line), key=lambda link: ">" not in link[0])
        sides = ((line[: link.start()], line[link.end() :]) for link in links[:12])
        return next(filter(None, (self._pair(*each) for each in sides)), None)

    def _short(self, typed: str) -> list[Pair]:
        if _SHORT_PAIR.sub("", typed):
            return []
        return _all(
            self._checked(int(number) - 1, self._partners.by_letter(letter))
            for number, letter in _SHORT_PAIR.findall(typed)
        )

    def _pair(self, item: str, partner: str) -> Pair | None:
        forwards = self._checked(self._item(item.strip()), self._partners.named(partner.strip()))
        return forwards or self._checked(self._items.by_text(partner), self._partners.by_text(item))

    def _item(self, typed: str) -> int | None:
        index = self._items.by_text(typed)
        if index is None and (match := _NUMBERED.fullmatch(typed)):
            return self._items.by_text(match[2]) if match[2] else int(match[1]) - 1
        return index

    def _checked(self, item: int | None, partner: int | None) -> Pair | None:
        if item is None or partner is None or not 0 <= item < len(self._items.texts):
            return None
        return item, partner


def _all(pairs: Iterable[Pair | None]) -> list[Pair]:
    found = []
    for each in pairs:
        if each is None:
            return []
        found.append(each)
    return found
