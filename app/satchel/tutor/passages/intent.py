"""What a learner's message is about, and what it does, judged by its words alone."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from satchel.search import analysis
from satchel.search.wordlists import STOP_WORDS
from satchel.tutor.passages import small_talk
from satchel.tutor.passages.small_talk import (
    CHATTER,
    COURTESY,
    ONWARD,
    POINTING,
    REQUEST,
    TWO_FACED,
)

MAX_CHARS = 2400  # of a longer message, the end is read

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[\u3002\uff01\uff1f\n])")
_CLAUSE_END = re.compile(r"[,;:\uff0c]\s|\s[-\u2013\u2014]\s")
_QUESTION_MARKS = ("?", "\uff1f")
_NAME = re.compile(r"(?<=[\w,] )[^\W\d_]\w+|\b\d{4}\b")

# These read a clause's folded words.
_OPENER = r"(?:(?:and|but|so|ok|okay|now|hi|hey|please|(?:can|could) you) )*"
_OPEN_QUESTION = re.compile(
    _OPENER + r"(?:wh(?:at|y|en|ere|o|om|ose|ich)|how|define|explain|describe|tell me"
    r"|summari[sz]e|i (?:want to know|wonder))\b"
)
_INQUIRY = re.compile(
    rf"{_OPEN_QUESTION.pattern}|{_OPENER}(?:is|are|will|does) (?:there|the|an?)\b"
)
_ENDS_IN_A_NOUN = re.compile(
    r"\b(?:an?|the|any|each|of|at|about|between|there(?: be)?|have|what (?:is|are|s|does|do)"
    r"|define|explain|describe|first|last|(?:when|where) (?:is|s) the next) \w+$|this course$"
)
_MEANING = re.compile(r"(\bwhat (?:does|do|did) .+)(?<! the)(?<! a) mean$")
_THERE_IS = re.compile(r"\b(?:is|are|was|were|will) there\b|\bthere (?:is|are|was|were|s)\b")
_THANKING = re.compile(r"\b(?:thanks(?! to)|thank you|thx|bye|goodbye)\b")
_GOING_ON = REQUEST - {"again", "example"} | ONWARD | {"but", "what", "how", "when", "where", "who"}
_OWN_STUDIES = re.compile(r"\b(?:i|we|my|our|th(?:is|e) (?:course|class|lesson))\b")


@dataclass(frozen=True, slots=True)
class Intent:
    subject: tuple[str, ...]  # the words that say what it is about
    chatter: frozenset[str]  # all its other words
    names: frozenset[str]  # those of the subject that are proper names or years
    is_courtesy: bool  # a greeting or thanks, and nothing more
    is_open_question: bool  # one that cannot be a guess at an answer, as "Is it 12?" can
    is_personal: bool  # it speaks of the learner, or of the course as such
    moves_on: bool
    points_back: bool


def has_subject(text: str) -> bool:
    return bool(intent_of(text).subject)


def intent_of(text: str) -> Intent:
    text = text[-MAX_CHARS:]
    words = analysis.words(text)
    text = small_talk.GREETING_BY_NAME.sub("Hello", text)
    listed = {*words, *small_talk.UNSPACED_CHATTER.findall(text)}
    whole = list(_clauses(text))
    clauses = [small_talk.STOCK_PHRASE.sub(" ", _MEANING.sub(r"\1", each)) for each in whole]
    content = _content(text, words)
    subject = dict.fromkeys(word for each in clauses for word in _subject(each, content))
    rest = listed - subject.keys()
    polite = bool(rest & COURTESY) or any(map(small_talk.PLEASANTRY.search, _folded_clauses(text)))
    said = {*" ".join(whole).split(), *(listed - set(words))}
    names = (each for each in _NAME.findall(text) if not (each[0].islower() or text.istitle()))
    return Intent(
        subject=tuple(subject),
        chatter=frozenset(word for word in rest if not _joins(word, subject)),
        names=frozenset(analysis.words(" ".join(names))).intersection(subject),
        is_courtesy=polite and not subject and not said & (REQUEST | ONWARD),
        is_open_question=any(map(_OPEN_QUESTION.match, whole)),
        is_personal=any(map(_OWN_STUDIES.search, clauses)),
        moves_on=bool(rest & ONWARD),
        points_back=bool(POINTING & rest & {*_THERE_IS.sub("", " ".join(words)).split()}),
    )


def core_of(message: str) -> str:
    """The sentences that ask, or else the first. A "Keep it short." would drown their few words."""
    sentences = _sentences(message)
    asking = (each for each in sentences if each.endswith(_QUESTION_MARKS))
    return " ".join(asking) or next(filter(has_subject, sentences), "")


def _sentences(text: str) -> list[str]:
    return [each.strip() for each in _SENTENCE_END.split(text)]


def _folded_clauses(text: str) -> list[str]:
    spaced = small_talk.UNSPACED_CHATTER.sub(" ", text)
    clauses = (each for sentence in _sentences(spaced) for each in _CLAUSE_END.split(sentence))
    return [" ".join(analysis.words(each)) for each in clauses]


def _clauses(text: str) -> Iterator[str]:
    """Without pleasantries. "Thanks, that saved my grade" is one from end to end."""
    for sentence in _sentences(text):
        clauses = [small_talk.PLEASANTRY.sub("", each) for each in _folded_clauses(sentence)]
        goes_on = sentence.endswith(_QUESTION_MARKS) or _GOING_ON & {*" ".join(clauses).split()}
        if goes_on or not _THANKING.search(" ".join(analysis.words(sentence))):
            yield from map(str.strip, clauses)


def _content(text: str, words: Sequence[str]) -> set[str]:
    """The words that can only be of the subject. "Explain war" has no German stop word."""
    english = words[:1] in (["define"], ["explain"], ["describe"])
    content = analysis.content_words(words, ["english"] if english else STOP_WORDS)
    return {*content, *analysis.symbols(text)} - CHATTER - TWO_FACED - small_talk.CHARACTERS


def _subject(clause: str, content: set[str]) -> Iterator[str]:
    """A two-faced word counts as part of a term, or where it is the noun that is asked about."""
    words = clause.split()
    asks = bool(_INQUIRY.match(clause)) or not content.isdisjoint(words)
    for place, word in enumerate(words):
        if word in content:
            yield word
        elif asks and word in TWO_FACED:
            in_a_term = not content.isdisjoint(words[max(place - 1, 0) : place + 2])
            if in_a_term or _ENDS_IN_A_NOUN.search(" ".join(words[max(place - 4, 0) : place + 1])):
                yield word


def _joins(word: str, subject: Collection[str]) -> bool:
    """Whether it is a pair of Chinese characters with one of the subject's, so perhaps a word."""
    return word >= small_talk.FIRST_UNSPACED and any(each in subject for each in word)
