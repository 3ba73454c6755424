"""From text to terms. Pure, so that every device and the server index a text alike."""

import re
import threading
import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence, Set
from functools import lru_cache
from typing import cast

import snowballstemmer

from satchel.search.folding import fold
from satchel.search.wordlists import BASE_FORMS, STOP_WORDS

MAX_WORD_CHARS = 64
MAX_QUERY_TERMS = 128
LONG_STEM_CHARS = 12  # few English stems are as long

# A text with too few stop words to tell, and with a word long enough to be a compound.
UNSURE = "unsure"
COMPOUNDING = ("german", "dutch", "swedish", "danish", "norwegian", UNSURE)

_STOP = {language: frozenset(listed.split()) for language, listed in STOP_WORDS.items()}
_ANY_STOP = frozenset[str]().union(*_STOP.values())
_STOP[UNSURE] = _STOP["english"]
_SCRIPT_STEMMERS = {
    "CYRILLIC": "russian",
    "GREEK": "greek",
    "ARABIC": "arabic",
    "DEVANAGARI": "hindi",
}
# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: spaces do not mark their words.
UNSPACED_CHARS = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\uf900-\ufaff\U00020000-\U0003ffff"
)
UNSPACED = re.compile(f"[{UNSPACED_CHARS}]+")
# Stop words only as the parts of "don't" and "c'est". Not so in "t-test" or "vitamin D".
_SYMBOL = re.compile(r"(?<![^\s(\"])[cdmst](?![\w'\u2019]|\.\w|[+#♯♭])", re.IGNORECASE)
# With "and", "so", "with", "as" or "to" before it. Snowball stems a word differently behind it.
_ARABIC_ARTICLE = re.compile("^[وف]?(?:[بك]?ال|لل)(?=...)")
# Folded or plural. Snowball knows it only as a teh marbuta.
_ARABIC_FEMININE = re.compile("(?:\u0647|(?<=...)\u0627\u062a)$")
_stemming = threading.Lock()  # a stemmer serves one thread at a time


def words(text: str) -> list[str]:
    """Folded words, with each character and each pair of an unspaced script as a word."""
    folded = fold(text)
    spaced = folded if folded.isascii() else UNSPACED.sub(_characters_and_pairs, folded)
    return [word[:MAX_WORD_CHARS] for word in spaced.split()]


def language_of(text_words: Sequence[str], among: Iterable[str] = STOP_WORDS) -> str:
    """The language with most of its stop words in the text."""
    distinct = _ANY_STOP.intersection(text_words)
    return max(among, key=lambda language: len(_STOP[language] & distinct))


def language_of_document(text_words: Sequence[str]) -> str:
    """Like `language_of`, but a heading or a note is not simply taken for English."""
    stop_words = [*_ANY_STOP.intersection(text_words)]
    language = language_of(stop_words)
    if language != "english" or len(_STOP[language].intersection(stop_words)) > 1:
        return language
    long = (word for word in text_words if len(word) >= LONG_STEM_CHARS and word.isalpha())
    return (
        UNSURE if any(len(_stem(word, language)) >= LONG_STEM_CHARS for word in long) else language
    )


def stems(text_words: Iterable[str], language: str) -> list[str]:
    return [_stem(word, language) for word in text_words]


def content_words(text_words: Sequence[str], languages: Collection[str] = STOP_WORDS) -> list[str]:
    """Without the stop words of whichever of these languages the text is in."""
    stop = _STOP[language_of(text_words, [each for each in STOP_WORDS if each in languages])]
    return [word for word in text_words if word not in stop]


def symbols(text: str) -> list[str]:
    """The letters that stand for something, although they are listed as stop words."""
    return [letter.lower() for letter in _SYMBOL.findall(text)]


def content_stems(text_stems: Sequence[str], language: str) -> set[str]:
    """The distinct ones that are not of stop words, or all if there is nothing else."""
    return set(text_stems) - _stop_stems(language) or set(text_stems)


def query_words(query: str, languages: Sequence[str], ignoring: Set[str]) -> list[str]:
    """One word for each term that a query has in a collection with these languages.

    Stop words count only where there is nothing else, as in "to be or not to be".
    """
    found = words(query)
    spoken = language_of(found)
    # One foreign stop word may be a word of ours, as in "die casting".
    certain = [spoken] if len(_STOP[spoken].intersection(found)) > 1 else []
    content = [*content_words(found, {"english", *languages, *certain}), *symbols(query)]
    wanted = [word for word in content if word not in ignoring] or found
    distinct: dict[tuple[str, ...], str] = {}
    for word in wanted:
        distinct.setdefault(variants(word, languages), word)
    return list(distinct.values())[:MAX_QUERY_TERMS]


def variants(word: str, languages: Sequence[str]) -> tuple[str, ...]:
    return tuple(sorted({_stem(word, each) for each in languages}))


def length_in_words(terms: Iterable[Sequence[str]]) -> float:
    """A character of an unspaced script makes two terms, and counts as one word."""
    return sum(0.5 if UNSPACED.match(term[0]) else 1 for term in terms)


def _characters_and_pairs(run: re.Match[str]) -> str:
    text = run.group()
    return f" {' '.join([*text, *(text[i : i + 2] for i in range(len(text) - 1))])} "


@lru_cache(maxsize=1 << 16)
def _stem(word: str, language: str) -> str:
    script = unicodedata.name(word[0], "").partition(" ")[0]
    if script == "LATIN":
        language = "english" if language in ("russian", UNSURE) else language
    elif not (language := _SCRIPT_STEMMERS.get(script, "")):
        return word
    if language == "english":
        word = BASE_FORMS.get(word, word)
    elif language == "arabic":
        word = _ARABIC_FEMININE.sub("\u0629", _ARABIC_ARTICLE.sub("", word))
    with _stemming:
        return _stemmer(language)(word) or word


@lru_cache
def _stop_stems(language: str) -> frozenset[str]:
    return frozenset(stems(_STOP[language], language))


@lru_cache
def _stemmer(language: str) -> Callable[[str], str]:
    stemmer = snowballstemmer.stemmer(language)  # PyStemmer's, which is in C, where that installs
    stemmer.maxCacheSize = 0
    return cast(Callable[[str], str], stemmer.stemWord)
