"""A cautious token count for a text whose tokenizer is unknown, split by script."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache

ENGLISH = "english"
LATIN = "latin"  # other languages, identifiers, and anything else in ASCII letters
SYMBOLS = "symbols"  # digits, punctuation, emoji and layout

# Split at case changes too, so that camelCase and base64 cost what they do in a tokenizer.
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# Every character but letters, and the single spaces that tokenizers merge into the next word.
_ASCII_SYMBOL = re.compile(r"[\x00-\x1f!-@\[-`{-\x7f]| {2,8}| (?![!-/:-~])")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
# Frequent in English and rare elsewhere; "a", "in", "is", "to", "was" and the like are not.
_ENGLISH_WORD = re.compile(
    r"\b(?:the|and|of|that|with|you|your|it|this|for|from|are|were|have|has|had|not|what|which"
    r"|when|how|why|who|they|their|there|she|his|be|been|by|would|could|can|about|does|but|my)\b",
    re.IGNORECASE,
)
_ENGLISH_SHARE = 0.12


@lru_cache(maxsize=4096)  # a turn counts the same messages many times over
def costs_by_script(text: str) -> Mapping[str, float]:
    """What a small, English-centred vocabulary would spend on `text`, or a little more."""
    costs: defaultdict[str, float] = defaultdict(float)
    for line in text.split("\n"):
        if not (words := _WORD.findall(line)):
            continue
        if len(_ENGLISH_WORD.findall(line)) >= _ENGLISH_SHARE * len(words):
            costs[ENGLISH] += sum(map(_english_cost, words))
        else:
            costs[LATIN] += sum(map(_spelling_cost, words))
    costs[SYMBOLS] += len(_ASCII_SYMBOL.findall(text))
    if not text.isascii():
        for character in _NOT_ASCII.findall(text):
            script, cost = _classify(character)
            costs[script] += cost
    return dict(costs)


def _english_cost(word: str) -> float:
    if len(word) > 14 or word.isupper():
        return _spelling_cost(word)
    if word.istitle():  # often a name
        return 1 + 0.3 * max(0, len(word) - 3)
    return 1.05 + 0.25 * max(0, len(word) - 5)


def _spelling_cost(word: str) -> float:
    return 0.4 + len(word) * (0.7 if len(word) > 14 or word.isupper() else 0.62)


@lru_cache(maxsize=16384)
def _classify(character: str) -> tuple[str, int]:
    """No byte-level tokenizer spends more than a token on each byte."""
    size = len(character.encode("utf-8", "surrogatepass"))
    if size == 4 or unicodedata.category(character)[0] not in "LM":
        return SYMBOLS, size
    return unicodedata.name(character, SYMBOLS).split()[0].lower(), size
