"""Questions by rule: finding the gaps that material offers, and choosing among them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from satchel.base.errors import InvalidInput
from satchel.prompt.material import Chunk
from satchel.tutor.exercises import Exercise, Kind, Option
from satchel.tutor.writing import glossaries
from satchel.tutor.writing.blanks import GAP, Blank, fair, gives_away, shuffled
from satchel.tutor.writing.definitions import defined_terms
from satchel.tutor.writing.figures import key_figures
from satchel.tutor.writing.keywords import Vocabulary
from satchel.tutor.writing.sentences import Reading, Sentence, is_clean, length, read
from satchel.tutor.writing.wordlists import LABELS

ENOUGH = 10  # questions; with fewer, weaker sentences are used too

_MOST_WITH_ONE_ANSWER = 2
_MOST_FIGURES = 2  # of a passage's sentences
_WORDS_SENTENCES = 2  # of a passage, searched for its one gap on a telling word
_CHOICES = 4
_CHOICE_EVERY = 3  # defined terms
_NEIGHBOURS = 8  # defined terms either way, among which wrong choices are sought
_MATCH_SIZES = range(3, 6)
_MATCH_WORTH = 7.0
_LONGEST_PROMPT = 600  # characters
_NUMBERING = re.compile(r"^[\d.\s]+|[\s:.]+$")


class _Pick(NamedTuple):
    blank: Blank
    reading: Reading


class _Picks:
    """The gaps chosen so far. No text is used twice, and no answer more than twice."""

    def __init__(self) -> None:
        self.all: list[_Pick] = []
        self._texts: set[str] = set()
        self._answers: Counter[str] = Counter()

    def take_one(self, text: str, blanks: Iterable[Blank], reading: Reading) -> bool:
        """The best of these that is fair, if any is."""
        if text in self._texts or GAP[:3] in text or len(text) > _LONGEST_PROMPT:
            return False
        for offered in sorted(blanks, key=lambda blank: -blank.worth):
            answer = offered.answers[0].casefold()
            worn = offered.kind == "term" and self._answers[answer] >= _MOST_WITH_ONE_ANSWER
            if not worn and (blank := fair(offered, reading)):
                self._texts.add(text)
                self.all.append(_Pick(blank, reading))
                self._answers[answer] += 1
                return True
        return False


def by_rule(chunks: Sequence[Chunk]) -> list[Exercise]:
    """The best first. The same passages always give the same questions."""
    readings = [read(chunk) for chunk in chunks]
    picks = _Picks()
    plain = [each for each in readings if each.for_study and not _take_patterns(each, picks)]
    terms = [pick.blank.answers[0] for pick in picks.all if pick.blank.defined]
    _take_words(plain, readings, Vocabulary(readings, terms), picks)
    return _exercises(picks.all)


def _take_patterns(reading: Reading, picks: _Picks) -> bool:
    """Whether the passage had any entry, definition or figure."""
    before, figures = len(picks.all), 0
    entries = glossaries.entries(reading)
    for blank in entries or glossaries.cells(reading):
        picks.take_one(blank.prompt, [blank], reading)
    for sentence in _unlisted(reading, entries):
        if picks.take_one(sentence.text, defined_terms(sentence, reading), reading):
            continue
        if sentence.complete and figures < _MOST_FIGURES:
            figures += picks.take_one(sentence.text, key_figures(sentence, reading), reading)
    return len(picks.all) > before


def _unlisted(reading: Reading, entries: Sequence[Blank]) -> Iterator[Sentence]:
    """The sentences that stand alone, and are not the meaning of an entry."""
    meanings = tuple(_meaning(entry) for entry in entries)
    return (each for each in reading.sentences if each.alone and not each.text.endswith(meanings))


def _take_words(
    plain: Sequence[Reading], readings: Sequence[Reading], vocabulary: Vocabulary, picks: _Picks
) -> None:
    """One for each passage that gave nothing else, and more while there are too few."""

    def take(sentence: Sentence, reading: Reading) -> bool:
        return picks.take_one(sentence.text, vocabulary.blanks(sentence, reading), reading)

    for reading in plain:
        whole = [each for each in reading.sentences if each.alone and each.complete]
        offers = [(vocabulary.blanks(each, reading), each) for each in whole[:_WORDS_SENTENCES]]
        offers.sort(key=lambda offer: -max((blank.worth for blank in offer[0]), default=0))
        any(picks.take_one(each.text, blanks, reading) for blanks, each in offers)

    for reading in readings:
        if reading.for_study and len(picks.all) < ENOUGH:
            for sentence in _unlisted(reading, glossaries.entries(reading)):
                take(sentence, reading)

    # Better a sentence that leans on its neighbours than nothing to study.
    for usable in (_is_prose, _is_sentence):
        if not picks.all:
            for reading in readings:
                for sentence in filter(usable, reading.sentences):
                    if len(picks.all) < ENOUGH:
                        take(sentence, reading)


def _is_prose(sentence: Sentence) -> bool:
    return length(sentence.text) >= 3 and is_clean(sentence.text)


def _is_sentence(sentence: Sentence) -> bool:
    return length(sentence.text) >= 2


def _exercises(picks: Sequence[_Pick]) -> list[Exercise]:
    defined = [pick for pick in picks if pick.blank.defined]
    rated = list(_matches(defined))
    for index, (blank, reading) in enumerate(defined):
        near = sorted(range(-_NEIGHBOURS, _NEIGHBOURS + 1), key=abs)
        others = (defined[index + step] for step in near if 0 <= index + step < len(defined))
        offered = index % _CHOICE_EVERY == _CHOICE_EVERY - 1
        wrong = _wrong_choices(blank, reading, others) if offered else []
        rated.append((blank.worth, _choice(blank, wrong, reading) or _typed(blank, reading)))
    rated += [(b.worth, _typed(_placed(b, r), r)) for b, r in picks if not b.defined]
    rated.sort(key=lambda each: -each[0])
    return [made for _, made in rated if made]


def _typed(blank: Blank, reading: Reading) -> Exercise | None:
    options = [Option(each, tolerance=0 if blank.exact else None) for each in blank.answers]
    return _made(blank.kind, blank.prompt, options, reading)


def _placed(blank: Blank, reading: Reading) -> Blank:
    """With its heading in front, which says what "the king" or "the company" is part of."""
    heading = _NUMBERING.sub("", reading.heading)
    telling = heading and length(heading) <= 8 and heading.lower() not in LABELS
    if not telling or not is_clean(heading) or heading.casefold() in blank.prompt.casefold():
        return blank
    parts = (part for answer in blank.answers for part in answer.split())
    if any(gives_away(heading, part, reading.language) for part in parts):
        return blank
    return replace(blank, before=f"({heading}) {blank.before}")


def _wrong_choices(blank: Blank, reading: Reading, others: Iterable[_Pick]) -> list[str]:
    """Terms that are defined nearby, and that neither the question nor another choice holds."""
    right = blank.answers[0]
    chosen = list(blank.answers)
    for other, _ in others:
        term = other.answers[0]
        overlaps = any(
            gives_away(term, each, reading.language) or gives_away(each, term, reading.language)
            for each in chosen
        )
        if not overlaps and _is_name(term) == _is_name(right):
            if not gives_away(blank.prompt, term, reading.language):
                chosen.append(term)
    wrong = chosen[len(blank.answers) :][: _CHOICES - 1]
    return wrong if len(wrong) == _CHOICES - 1 else []


def _is_name(term: str) -> bool:
    return not term[1:].islower()


def _choice(blank: Blank, wrong: Sequence[str], reading: Reading) -> Exercise | None:
    if not wrong:
        return None
    right = blank.answers[0]
    # A capital on one choice alone would mark it out.
    recase = str.upper if right[0].isupper() else str.lower
    others = [each if _is_name(each) else recase(each[0]) + each[1:] for each in wrong]
    choices = shuffled(blank.prompt, [right, *others])
    return _made("choice", blank.prompt, [Option(c, float(c == right)) for c in choices], reading)


def _matches(defined: Sequence[_Pick]) -> Iterator[tuple[float, Exercise | None]]:
    """A glossary's entries, a few at a time."""
    listed = (pick for pick in defined if pick.blank.worth == glossaries.ENTRY_WORTH)
    for _, passage in groupby(listed, lambda pick: pick.reading.chunk_id):
        picks = list(passage)
        for start in range(0, len(picks), _MATCH_SIZES[-1]):
            pairs = {b.answers[0]: _meaning(b) for b, _ in picks[start : start + _MATCH_SIZES[-1]]}
            if len(pairs) in _MATCH_SIZES:
                prompt = f"Match each term with its meaning: {', '.join(pairs)}."
                options = [Option(term, partner=meaning) for term, meaning in pairs.items()]
                yield _MATCH_WORTH, _made("match", prompt, options, picks[0].reading)


def _meaning(entry: Blank) -> str:
    return entry.after.partition(glossaries.SEPARATOR)[2]


def _made(kind: Kind, prompt: str, options: Sequence[Option], reading: Reading) -> Exercise | None:
    try:
        return Exercise(kind=kind, prompt=prompt, options=tuple(options), chunk_id=reading.chunk_id)
    except InvalidInput:  # such as half an emoji, which costs one question and not the rest
        return None
