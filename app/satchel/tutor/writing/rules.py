"""Questions by rule: choosing among the gaps that material offers."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import islice

from satchel.prompt.material import Chunk
from satchel.tutor.exercises import Exercise
from satchel.tutor.writing import glossaries
from satchel.tutor.writing.blanks import Blank, fair
from satchel.tutor.writing.definitions import defined_terms
from satchel.tutor.writing.figures import key_figures
from satchel.tutor.writing.forms import Pick, exercises
from satchel.tutor.writing.keywords import TELLING, WordUsage
from satchel.tutor.writing.sentences import Excerpt, Sentence, is_clean, length, read

_MOST_WITH_ONE_ANSWER = 2
_MOST_FIGURES = 2  # of a passage, of which one may be a year
_SENTENCES_WEIGHED = 2  # of a passage, for its one gap on a telling word
_SHORTEST = 8  # words in such a sentence
_FEWEST_NOTES = 3  # lines
_LONGEST_PROMPT = 2000  # characters

# While there are fewer questions than this, the next weaker kind of sentence is used too.
_RESORTS: list[tuple[int, Callable[[Sentence, Excerpt], bool]]] = [
    (10, lambda sentence, excerpt: excerpt.for_study and sentence.alone and sentence.complete),
    (5, lambda sentence, excerpt: excerpt.for_study and sentence.alone),
    (1, lambda sentence, _: length(sentence.text) >= 3 and is_clean(sentence.text)),
    (1, lambda sentence, _: length(sentence.text) >= 3 or sentence.complete),
]
_MOST_BY_RESORT = 10  # questions
_MOST_WEIGHED = 200  # sentences, for each resort


class _Picks:
    """The gaps chosen so far. No text is asked twice, and no term more than twice."""

    def __init__(self) -> None:
        self.all: list[Pick] = []
        self.used: set[str] = set()
        self._answers: Counter[str] = Counter()

    def take_one(self, text: str, blanks: Iterable[Blank], excerpt: Excerpt) -> Blank | None:
        """The best of the text's blanks that is fair, if any is."""
        if text in self.used or "___" in text or len(text) > _LONGEST_PROMPT:
            return None
        for offered in sorted(blanks, key=lambda blank: -blank.worth):
            answer = offered.answers[0].casefold()
            worn = offered.kind == "term" and self._answers[answer] >= _MOST_WITH_ONE_ANSWER
            if not worn and (blank := fair(offered, excerpt.language)):
                self.used.add(text)
                self.all.append(Pick(blank, excerpt))
                self._answers[answer] += 1
                return blank
        return None


def by_rule(chunks: Sequence[Chunk]) -> list[Exercise]:
    """The best first. The same passages always give the same questions."""
    excerpts = [read(chunk) for chunk in chunks]
    studied = [excerpt for excerpt in excerpts if excerpt.for_study]
    picks = _Picks()
    # Entries go first, so that a term is not worn out before its glossary is reached.
    for excerpt in studied:
        _take_listed(excerpt, picks)
    for excerpt in studied:
        _take_stated(excerpt, picks)
    defined = [pick for pick in picks.all if pick.blank.defined]
    usage = WordUsage(excerpts, (pick.blank.answers[0] for pick in defined))
    served = Counter(pick.excerpt.chunk_id for pick in picks.all)
    for excerpt in studied:
        if served[excerpt.chunk_id] < 2:
            _take_telling(excerpt, usage, picks)
    _make_up_number(excerpts, usage, picks)
    return exercises(picks.all)


def _take_listed(excerpt: Excerpt, picks: _Picks) -> None:
    entries = glossaries.entries(excerpt)
    for blank in entries or glossaries.cells(excerpt):
        picks.take_one(blank.before + blank.answers[0] + blank.after, [blank], excerpt)
    meanings = tuple(map(glossaries.meaning_of, entries))
    picks.used.update(each.text for each in excerpt.sentences if each.text.endswith(meanings))


def _take_stated(excerpt: Excerpt, picks: _Picks) -> None:
    figures: list[Blank] = []
    for sentence in excerpt.sentences:
        if sentence.alone or sentence.lead:
            picks.take_one(sentence.text, defined_terms(sentence, excerpt), excerpt)
        if sentence.alone and sentence.complete and len(figures) < _MOST_FIGURES:
            dated = any(each.year for each in figures)
            offered = [each for each in key_figures(sentence, excerpt) if not (dated and each.year)]
            if taken := picks.take_one(sentence.text, offered, excerpt):
                figures.append(taken)


def _take_telling(excerpt: Excerpt, usage: WordUsage, picks: _Picks) -> None:
    usable = [each for each in excerpt.sentences if each.alone and each.text not in picks.used]
    # Notes and slides have no full stops. In other text, a line without one is a title.
    if len(usable) < _FEWEST_NOTES or any(each.complete for each in excerpt.sentences):
        usable = [each for each in usable if each.complete and length(each.text) >= _SHORTEST]
    offers = _offers(((each, excerpt) for each in usable[:_SENTENCES_WEIGHED]), usage)
    for blank, text, _ in offers:
        if blank.worth < TELLING or picks.take_one(text, [blank], excerpt):
            return


def _make_up_number(excerpts: Sequence[Excerpt], usage: WordUsage, picks: _Picks) -> None:
    """Better a weak question than nothing to study."""
    for wanted, is_usable in _RESORTS:
        if len(picks.all) >= wanted:
            return
        usable = ((s, each) for each in excerpts for s in each.sentences if is_usable(s, each))
        for blank, text, excerpt in _offers(islice(usable, _MOST_WEIGHED), usage):
            if len(picks.all) < _MOST_BY_RESORT:
                picks.take_one(text, [blank], excerpt)


def _offers(
    sentences: Iterable[tuple[Sentence, Excerpt]], usage: WordUsage
) -> list[tuple[Blank, str, Excerpt]]:
    """The gaps on their telling words, the best first."""
    offers = [
        (blank, sentence.text, excerpt)
        for sentence, excerpt in sentences
        for blank in usage.blanks(sentence, excerpt)
    ]
    return sorted(offers, key=lambda offer: -offer[0].worth)
