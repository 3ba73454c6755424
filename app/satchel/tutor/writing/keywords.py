"""The most telling word of a sentence, for text that defines and counts nothing."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from math import log

from satchel.tutor.exercises import MAX_TERM_WORDS
from satchel.tutor.writing.blanks import Blank, term_blank
from satchel.tutor.writing.sentences import HAS_UNSPACED, WORD, Excerpt, Sentence
from satchel.tutor.writing.wordlists import (
    ARTICLES,
    BEFORE_A_VERB,
    FUNCTION_WORDS,
    LABELS,
    LINKS,
    MONTHS,
    VAGUE,
)

TELLING = 1.85  # the worth below which a gap is left only for want of a better

_MOST_WORTH = 4.0  # so that any definition or clear figure comes first
_OFFERED = 6  # of a sentence's words, since it may give the best ones away
_NEVER = VAGUE | LABELS | MONTHS
_CLASSIFYING = ("ic", "al", "ive", "lar", "ary")  # as in "elastic collision"
_ARTICLE_AND_NOUN = re.compile(
    rf" (?:{'|'.join(sorted(ARTICLES))}) (?:\w+(?:{'|'.join(_CLASSIFYING)}) )?([^\W\d]+)"
    r"(?=[.,;]| (?:of|is|are|was|and|in|the|de|que) )"
)
_ADJECTIVE_OR_VERB = ("ly", "ed", "ing", "ous", "ful", "able", "est", "mente", "ado", "ido", "ron")
_ELIDED = re.compile(r"(?i)(?:[cdjlmnst]|qu)['\u2019]")
_STARTS_AFRESH = (": ", "- ", "—", '"', "“")
_NAME_SO_FAR = re.compile(r"[\w,] [A-Z]\w{1,3} (?:the )?$")
_POSSESSIVE = ("'s", "\u2019s")

# Chinese is not cut into words here. What stands between two particles is nearly always whole.
_PARTICLES = (
    "(?:可以|通过|[因成作称认]为|由于|对于|以及|包括|使用|进行|一[个种些]|需要|(?<![目])的|(?<![存现正实])在"
    "|(?<![共饱总])和|(?<!参)与|(?<![服顺遵])从|[是了或被把将都也])"
)
_UNSPACED_BREAK = re.compile(rf"{_PARTICLES}|[^\u30a0-\u30ff\u3400-\u9fff·]+")
_NO_NOUN = re.compile(
    "^[不没有很最更并而但就还又会能要可已所为以对由于其每各年月日个这那]|[中上下时后前里着过到为于地得们]$"
)


class WordUsage:
    """How the material as a whole uses its words."""

    def __init__(self, excerpts: Sequence[Excerpt], terms: Iterable[str]) -> None:
        self._passages = len(excerpts)
        self._spread: Counter[str] = Counter()  # the passages that have each, as it is written
        self._uses: Counter[str] = Counter()
        self._nouns: set[str] = set()
        for excerpt in excerpts:
            text = " ".join(excerpt.lines)
            words = WORD.findall(text)
            if HAS_UNSPACED.search(text):
                words += _UNSPACED_BREAK.split(text)
            self._uses.update(words)
            self._spread.update(set(words))
            self._nouns.update(_ARTICLE_AND_NOUN.findall(text))
        self._terms = {term.lower() for term in terms}
        self._term_starts = {term.partition(" ")[0] for term in self._terms}

    def blanks(self, sentence: Sentence, excerpt: Excerpt) -> list[Blank]:
        """The sentence's few most telling words, the best first."""
        text = sentence.text
        find = self._unspaced if HAS_UNSPACED.search(text) else self._spaced
        best = sorted(find(text, excerpt), reverse=True)[:_OFFERED]
        return [
            term_blank(text, start, end, _MOST_WORTH * score / (abs(score) + 5))
            for score, start, end in best
        ]

    def _spaced(self, text: str, excerpt: Excerpt) -> Iterator[tuple[float, int, int]]:
        function_words, heading = FUNCTION_WORDS[excerpt.language], excerpt.heading.lower()
        found, passage = list(WORD.finditer(text)), " ".join(excerpt.lines).lower()
        words = ["", *(each[0].lower() for each in found), ""]
        index = 0
        while index < len(found):
            before, word = words[index : index + 2]
            if word in function_words or not word[0].isalpha():
                index += 1
                continue
            taken, bonus = self._phrase(found, index)
            first, last, after = found[index], found[index + taken - 1], words[index + taken + 1]
            index += taken
            if taken == 1 and (word in _NEVER or word.removesuffix("s") in _NEVER):
                continue
            if not bonus:
                closes = after in function_words or text[last.end() : last.end() + 1] != " "
                # A word that its passage uses once is seldom what the passage is about.
                passing = passage.count(word.removesuffix("s")) < 2
                bonus = self._noun_bonus(word, before, closes=closes) - 2 * passing
            elided = _ELIDED.match(first[0])
            start = first.start() + (elided.end() if elided else 0)
            end = last.end() - 2 * last[0].endswith(_POSSESSIVE)
            if taken <= MAX_TERM_WORDS and end - start > 2 and not _is_part(text, start, end):
                headed = text[start:end].lower() in heading
                yield self._weight(last[0]) + bonus + headed, start, end

    def _phrase(self, found: Sequence[re.Match[str]], index: int) -> tuple[int, float]:
        """How many words go together from here as a term or a name, and what that adds."""
        text, start, word = found[index].string, found[index].start(), found[index][0]
        if word.lower() in self._term_starts:
            for count in range(min(MAX_TERM_WORDS, len(found) - index), 0, -1):
                if text[start : found[index + count - 1].end()].lower() in self._terms:
                    return count, 4
        if word.endswith(_CLASSIFYING) and word.lower() not in _NEVER and index + 1 < len(found):
            noun = found[index + 1]
            if noun.start() == found[index].end() + 1 and self._is_noun(noun[0]):
                return 2, 2.5
        if not word[0].isupper():
            return 1, 0
        end = index
        for ahead in range(index + 1, len(found)):
            between = text[found[ahead - 1].end() : found[ahead].start()]
            if between != " " and not (between == ". " and len(found[ahead - 1][0]) <= 2):
                break
            if found[ahead][0][0].isupper():
                end = ahead
            elif found[ahead][0] not in LINKS:
                break
        # Any word has a capital at the start of a sentence.
        opens = index == 0 or text.endswith(_STARTS_AFRESH, 0, start)
        if opens and (end == index or self._uses[word.lower()]) and not word.isupper():
            return end - index + 1, float(end > index)
        return end - index + 1, 3

    def _is_noun(self, word: str) -> bool:
        seen = word in self._nouns or word.removesuffix("s") in self._nouns
        return seen and word not in _NEVER and (word.endswith("eed") or not word.endswith("ed"))

    def _noun_bonus(self, word: str, before: str, *, closes: bool) -> float:
        """By the signs that it is a noun, for which a learner has the fewest other words."""
        known = self._is_noun(word)
        verbal = before in BEFORE_A_VERB or (not known and word.endswith(_ADJECTIVE_OR_VERB))
        signs = 1.5 * known + closes + (closes and before in ARTICLES) / 2 - 3 * verbal
        return signs + min(len(word), 10) / 4 - (2 if known or len(word) > 3 else 4)

    def _unspaced(self, text: str, excerpt: Excerpt) -> Iterator[tuple[float, int, int]]:
        pieces = [piece for piece in _UNSPACED_BREAK.split(text) if len(piece) > 1]
        for piece in pieces:
            start = text.index(piece)
            named = "·" in piece.strip("·") or text[start - 1 : start] in ("《", "“", "「")
            whole = len(piece) <= (10 if named else 6) and not _NO_NOUN.search(piece)
            bonus = 2 * named + (piece in self._terms) * 3 + (piece in excerpt.heading)
            score = self._weight(piece) + bonus + (len(piece) in (3, 4)) if whole else 0.1
            # Of a run that is too long to be a term, the end is most often the noun.
            end = start + len(piece)
            yield score, start if whole else end - 2, end

    def _weight(self, word: str) -> float:
        """A word tells most if it comes back, but only in a few passages."""
        spread = max(1, self._spread[word])
        rarity = log(1 + self._passages / spread) / log(1 + self._passages)
        return rarity * (1 + log(min(max(1, self._uses[word]), 4))) * 1.5


def _is_part(text: str, start: int, end: int) -> bool:
    """Of an aside in brackets, of "and/or", or of a name such as "Los Angeles"."""
    bracketed = text.count("(", 0, start) > text.count(")", 0, start)
    named = text[start].isupper() and _NAME_SO_FAR.search(text, max(0, start - 12), start)
    return bool(bracketed or named or "/" in (text[start - 1 : start], text[end : end + 1]))
