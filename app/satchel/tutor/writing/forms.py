"""The form in which a gap is asked: typed, as a choice, or with others as a match."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from satchel.base.errors import InvalidInput
from satchel.tutor.exercises import Exercise, Kind, Option
from satchel.tutor.writing.blanks import Blank, gives_away, shuffled
from satchel.tutor.writing.glossaries import ENTRY_WORTH, meaning_of
from satchel.tutor.writing.sentences import Excerpt, length
from satchel.tutor.writing.wordlists import LABELS

_WRONG_CHOICES = 3
_CHOICE_EVERY = 3  # defined terms
_NEAREST_FIRST = sorted(range(-6, 7), key=abs)[1:]  # where wrong choices are sought
_MATCH_SIZES = range(3, 6)
_MATCH_WORTH = 7.0
_HEADING = re.compile(r"[\d.\s]*([^\W\d][^\d:|()\[\]<>]{2,50}?)[\s:.]*")
_NAME_WITHIN = re.compile(r"\w [A-Z]")


class Pick(NamedTuple):
    blank: Blank
    excerpt: Excerpt


def exercises(picks: Sequence[Pick]) -> list[Exercise]:
    """The best first."""
    defined = [pick for pick in picks if pick.blank.defined]
    rated = [(_MATCH_WORTH, each) for each in _matches(defined)]
    for index, pick in enumerate(defined):
        near = (defined[index + by] for by in _NEAREST_FIRST if 0 <= index + by < len(defined))
        offered = index % _CHOICE_EVERY == _CHOICE_EVERY - 1
        rated.append((pick.blank.worth, (offered and _choice(pick, near)) or _typed(pick)))
    rated += [(pick.blank.worth, _typed(_placed(pick))) for pick in picks if not pick.blank.defined]
    return [made for _, made in sorted(rated, key=lambda each: -each[0]) if made]


def _typed(pick: Pick) -> Exercise | None:
    blank = pick.blank
    options = [Option(each, tolerance=0 if blank.year else None) for each in blank.answers]
    return _made(blank.kind, blank.prompt, options, pick.excerpt)


def _placed(pick: Pick) -> Pick:
    """With its heading in front, where no name in the sentence says what it is about."""
    blank, excerpt = pick
    found = _HEADING.fullmatch(excerpt.heading)
    if not found or _NAME_WITHIN.search(blank.prompt) or length(heading := found[1]) > 6:
        return pick
    # Word files often have a heading that stands over pages about other things.
    text = " ".join(excerpt.lines).lower()
    apt = any(
        word in text for word in heading.lower().split() if len(word) > 3 and word not in LABELS
    )
    parts = (part for answer in blank.answers for part in answer.split())
    if not apt or any(gives_away(heading, part, excerpt.language) for part in parts):
        return pick
    return Pick(replace(blank, before=f"({heading}) {blank.before}"), excerpt)


def _choice(pick: Pick, others: Iterable[Pick]) -> Exercise | None:
    """Among like terms of the same source, of which none is in the question or in another."""
    blank, excerpt = pick
    right = blank.answers[0]
    wrong: list[str] = []
    for other in others:
        term = other.blank.answers[0]
        alike = other.excerpt.source == excerpt.source and _is_name(other.blank) == _is_name(blank)
        pairs = [(term, each) for each in (*blank.answers, *wrong)]
        pairs += [(blank.prompt, term), *(pair[::-1] for pair in pairs)]
        if alike and not any(gives_away(*pair, excerpt.language) for pair in pairs):
            wrong.append(term)
        if len(wrong) == _WRONG_CHOICES:
            choices = shuffled(blank.prompt, [right, *wrong])
            options = [Option(_capitalised(each), float(each == right)) for each in choices]
            return _made("choice", blank.prompt, options, excerpt)
    return None


def _is_name(blank: Blank) -> bool:
    term = blank.answers[0]
    return any(map(str.isupper, term[1:] if not blank.before else term))


def _capitalised(term: str) -> str:
    """A capital on one choice alone would mark it out. Terms such as "pH" stay as they are."""
    return term[0].upper() + term[1:] if term.split()[0].islower() else term


def _matches(defined: Sequence[Pick]) -> Iterator[Exercise | None]:
    """A glossary's entries, a few at a time."""
    entries = (pick for pick in defined if pick.blank.worth == ENTRY_WORTH)
    for excerpt, listed in groupby(entries, lambda pick: pick.excerpt):
        blanks = [pick.blank for pick in listed]
        for start in range(0, len(blanks), _MATCH_SIZES[-1]):
            pairs = {b.answers[0]: meaning_of(b) for b in blanks[start : start + _MATCH_SIZES[-1]]}
            if len(set(pairs.values())) in _MATCH_SIZES:
                prompt = f"Match each term with its meaning: {', '.join(pairs)}."
                options = [Option(term, partner=meaning) for term, meaning in pairs.items()]
                yield _made("match", prompt, options, excerpt)


def _made(kind: Kind, prompt: str, options: Sequence[Option], excerpt: Excerpt) -> Exercise | None:
    try:
        return Exercise(kind=kind, prompt=prompt, options=tuple(options), chunk_id=excerpt.chunk_id)
    except InvalidInput:  # such as half an emoji, which costs one question and not the rest
        return None
