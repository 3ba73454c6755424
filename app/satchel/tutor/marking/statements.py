"""A sentence as the marker reads it, and the ways in which one may contradict another."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from difflib import SequenceMatcher
from functools import cached_property
from itertools import combinations, pairwise

from satchel.search.analysis import stems
from satchel.tutor.marking import english
from satchel.tutor.marking.judgement import IsTerm
from satchel.tutor.marking.spelling import contrasts, is_slip, tokens

MAX_SHARED_WORDS = 60  # whose order is compared
MAX_STRANGE_WORDS = 6  # more than the accepted answer has words
NEAR_COPY = 0.6  # the share of two texts that is the same

_ROUNDABOUT_NOT = re.compile(r"(?i)\b(?:(?:any|every)thing but|rather than|other than)\b")
_CLAUSE_END = re.compile(
    r"(?i)[;:!?\n]|[.,](?!\d)|\b(?=(?:because|but|so|since|if|when|while|whereas|therefore)\b)"
)


_GRADABLE = frozenset(english.OPPOSITES.replace(",", " ").split())


def _root(word: str) -> str:
    """A stem, which "long", "longer" and "longest" share."""
    if graded := re.fullmatch(r"(\w{3,})(?:er|est)", word):
        base = graded[1]
        forms = (base, base[:-1], f"{base[:-1]}y")
        word = next((each for each in forms if each in _GRADABLE), f"{base}er")
    return stems([word], "english")[0]


def _senses() -> dict[str, set[tuple[int, int]]]:
    """For each stem, the scales that it is on and its side of each."""
    found = defaultdict(set)
    for scale, listed in enumerate(english.OPPOSITES.split(",")):
        for side, words in enumerate(listed.split("|")):
            for stem in map(_root, words.split()):
                found[stem].add((scale, side))
    return dict(found)


_SENSES = _senses()
_SYMMETRIC = frozenset(map(_root, english.SYMMETRIC))
_DIRECTIONS = {"to": "to", "into": "to", "onto": "to", "from": "from"}


class Statement:
    """Misspelt words are read as the words of `vocabulary` that they are slips for."""

    def __init__(
        self, text: str, vocabulary: Collection[str] = (), is_term: IsTerm = lambda _: False
    ) -> None:
        self.words: list[str] = []
        self._denied: list[bool] = []
        spelt: dict[str, str] = {}
        for clause in _CLAUSE_END.split(_ROUNDABOUT_NOT.sub("not", text)):
            denied = False
            for word in tokens(clause):
                if word not in spelt:
                    spelt[word] = _respelt(word, vocabulary, is_term)
                denied ^= word in english.NEGATIONS
                self.words.append(spelt[word])
                self._denied.append(denied)
        self.stems = [_root(word) for word in self.words]
        self.has_articles = re.search(r"(?i)\b(?:the|an?) ", text) is not None

    @cached_property
    def content(self) -> list[str]:
        """The stems that carry its meaning, in order."""
        return [stem for word, stem in zip(self.words, self.stems, strict=True) if _tells(word)]

    @cached_property
    def negations(self) -> int:
        return sum(word in english.NEGATIONS for word in self.words)

    @cached_property
    def labels(self) -> set[str]:
        """Numbers, signs and single letters, for which nothing else can stand."""
        return {each for each in self.content if len(each) == 1 or not each.isalpha()}

    def stances(self, stem: str) -> set[bool]:
        """Whether it is denied, wherever it stands."""
        return {no for each, no in zip(self.stems, self._denied, strict=True) if each == stem}

    def has(self, stem: str) -> bool:
        """Itself, or a word on the same side of a scale."""
        return stem in self._distinct or not self._senses.isdisjoint(_SENSES.get(stem, ()))

    @cached_property
    def _distinct(self) -> set[str]:
        return {*self.stems}

    @cached_property
    def _senses(self) -> set[tuple[int, int]]:
        return {sense for stem in self.content for sense in _SENSES.get(stem, ())}


def may_conflict(said: Statement, meant: Statement, asked: Statement) -> bool:
    """Whether there is a reason why similar words may not mean the same."""
    checks = (_negation, _opposite, _number, _roles, _substitute, _keywords, _jumble, _hedge)
    return any(check(said, meant, asked) for check in checks)


def _negation(said: Statement, meant: Statement, asked: Statement) -> bool:
    if said.negations != meant.negations:
        return True
    shared = {*said.content} & {*meant.content}
    telling = shared - {*asked.content} or shared
    return any(said.stances(stem).isdisjoint(meant.stances(stem)) for stem in telling)


def _opposite(said: Statement, meant: Statement, _: Statement) -> bool:
    """A word is added, or used once more, that is at odds with one of the accepted answer."""
    added = Counter(said.content) - Counter(meant.content)
    lacking = Counter(meant.content) - Counter(said.content)
    for stem in added:
        stands_in = meant.has(stem)
        if stem in ("less", "least") and not stands_in:
            return True
        for other in lacking if stands_in else {*meant.content}:
            if _opposed(stem, other) and not (stands_in and _stands_in(added, other)):
                return True
    return False


def _stands_in(others: Collection[str], stem: str) -> bool:
    senses = _SENSES.get(stem, set())
    return any(each == stem or senses & _SENSES.get(each, set()) for each in others)


def _opposed(one: str, other: str) -> bool:
    mine, theirs = _SENSES.get(one, set()), _SENSES.get(other, set())
    if mine & theirs:
        return False
    return bool({s for s, _ in mine} & {s for s, _ in theirs}) or contrasts(one, other)


def _number(said: Statement, meant: Statement, asked: Statement) -> bool:
    added, lacking = said.labels - meant.labels, meant.labels - said.labels
    return bool((added and lacking) or (added | lacking) - asked.labels - {"1"})  # "the long one"


def _roles(said: Statement, meant: Statement, _: Statement) -> bool:
    """Two words have changed sides around a third, or only one of the texts is passive there."""
    mine, theirs = Counter(said.stems), Counter(meant.stems)
    shared = [each for each in meant.stems if mine[each] == theirs[each] == 1][:MAX_SHARED_WORDS]
    place = {stem: said.stems.index(stem) for stem in shared}
    content = {*meant.content}
    for first, pivot, last in combinations(shared, 3):
        if first in content and last in content and pivot not in _SYMMETRIC:
            turned = place[first] > place[pivot] > place[last]
            kept = place[first] < place[pivot] < place[last]
            if kept if _is_passive(said, pivot) != _is_passive(meant, pivot) else turned:
                return True
    return False


def _is_passive(text: Statement, verb: str) -> bool:
    return (verb, "by") in pairwise(text.stems)


def _substitute(said: Statement, meant: Statement, _: Statement) -> bool:
    """Amid the accepted answer's own words, something else has the place of one that it needs."""
    edits = SequenceMatcher(None, meant.stems, said.stems, autojunk=False)
    near_copy = edits.ratio() >= NEAR_COPY
    for kind, start, end, new_start, new_end in edits.get_opcodes():
        gone, come = meant.stems[start:end], said.stems[new_start:new_end]
        if kind != "replace" or not (near_copy or len(gone) == len(come) == 1):
            continue
        ways = [{_DIRECTIONS[s] for s in each if s in _DIRECTIONS} for each in (gone, come)]
        lost = [s for s in gone if s in meant.content and not _stands_in(come, s)]
        strange = [s for s in come if s in said.content and not _stands_in(gone, s)]
        if (lost and strange) or (all(ways) and ways[0] != ways[1]):
            return True
    return False


def _hedge(said: Statement, meant: Statement, asked: Statement) -> bool:
    """The right words are among alternatives, or lost in a heap of others."""
    strange = {each for each in said.content if not (meant.has(each) or asked.has(each))}
    if said.words.count("or") > meant.words.count("or") and strange:
        return True
    return len(strange) > MAX_STRANGE_WORDS + len(meant.content)


def _keywords(said: Statement, meant: Statement, _: Statement) -> bool:
    """Nothing joins the words, so nothing says how they are related."""

    def joints(text: Statement) -> int:
        return sum(not _tells(word) and word not in ("and", "or") for word in text.words)

    if len(said.content) < 3 or joints(said) or said.has_articles:
        return False
    shared = [each for each in said.content if each in meant.content]
    return joints(meant) > 0 or shared != [each for each in meant.content if each in shared]


def _jumble(said: Statement, meant: Statement, _: Statement) -> bool:
    """It has nearly all the accepted words, and hardly two of them together."""
    shared = Counter(said.stems) & Counter(meant.stems)
    together = {*pairwise(said.stems)} & {*pairwise(meant.stems)}
    return shared.total() >= max(5, 0.9 * len(meant.stems)) and 3 * len(together) < shared.total()


def _tells(word: str) -> bool:
    if len(word) == 1:
        return word not in "i()"
    return word not in english.FUNCTION_WORDS and word not in english.NEGATIONS


def _respelt(word: str, vocabulary: Collection[str], is_term: IsTerm) -> str:
    if word in vocabulary or not _tells(word) or word in _SENSES:
        return word
    return next((each for each in vocabulary if is_slip(word, each, is_term)), word)
