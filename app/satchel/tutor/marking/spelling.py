"""When two typed texts say the same: case, accents, articles, plurals and slips aside."""

import re
import unicodedata
from collections.abc import Sequence

from rapidfuzz.distance import OSA, Indel

from satchel.search.analysis import words
from satchel.search.wordlists import BASE_FORMS
from satchel.tutor.marking import english
from satchel.tutor.marking.judgement import IsTerm

ONE_SLIP_FROM = 5  # letters
TWO_SLIPS_FROM = 9

_SUPERSCRIPTS = re.compile("[⁰¹²³⁴-⁹][⁰¹²³⁴-⁹]*(?![⁺⁻])|⁻[⁰¹²³⁴-⁹]+")
_MIXED_FRACTION = re.compile(r"(?<=\d)(?=[¼-¾⅐-⅞])")
_SIGNS = str.maketrans("\u2212\u2013\u2019\u2018`\u00d7\u2044", "--'''*/")
_NOT = re.compile(
    r"(?i)\b(?:(?:ca|wo|do|does|did|is|are|was|were|has|have|had|could|would|should)n['\"]?t"
    r"|cannot)\b"
)
_SHORTENED = re.compile(r"(?i)\b(it|that|there|what|he|she|they|we|you|i)['\"](s|re|m)\b")
_AUXILIARIES = {"ca": "can", "wo": "will", "cann": "can", "s": "is", "re": "are", "m": "am"}
_OPERATORS = r"+#=<>*/^%$£€°√÷±≤≥≠|~\u2190-\u21ff"
_TOKEN = re.compile(
    rf"(?P<exact>(?<!\w)\d*\.\d+|\d+\.\d+|[{_OPERATORS}]|!(?==)"
    r"|(?<![\w-])-(?=\w)|(?<=\w)-(?![\w-])|(?<=\b\w )-(?= \w\b))"  # a minus, and not a hyphen
    r"|(?P<bracket>[()])"
    rf"|\d+(?:st|nd|rd|th)?|[\u3040-\u9fff]|[^\s!-/:-@\[-`{{-~{_OPERATORS}\u3040-\u9fff]+"
)
_FORMULA = re.compile(r"[+*/^=]")
_ROMAN = re.compile(r"[ivxlc]+")
_SOUNDS = (("ph", "f"), ("ck", "k"), ("c", "k"), ("z", "s"), ("y", "i"), ("ae", "e"), ("oe", "e"))
_VOWELS = re.compile("[aeiou]")
_DOUBLED = re.compile(r"(.)\1")
_PLURALS = (
    *(("", "s"), ("", "es"), ("y", "ies"), ("f", "ves"), ("fe", "ves"), ("is", "es")),
    *(("um", "a"), ("on", "a"), ("a", "ae"), ("us", "i"), ("a", "ata"), ("al", "aux")),
)


def plain(text: str) -> str:
    """With one way to write each sign. NFKC alone would turn 10³ into 103, and 1½ into 11/2."""
    raised = _SUPERSCRIPTS.sub(r"^\g<0>", _MIXED_FRACTION.sub(" ", text))
    return unicodedata.normalize("NFKC", raised).translate(_SIGNS).strip()


def tokens(text: str) -> list[str]:
    """Folded words, numbers and signs, without articles."""
    typed = _NOT.sub(_spell_out_not, plain(text))
    typed = _SHORTENED.sub(lambda m: f"{m[1]} {_AUXILIARIES[m[2].lower()]}", typed)
    typed = re.sub(r"(?<=\w)['\"](?=s\b)|^[-*] ", "", typed).replace("&", " and ")
    formula = _FORMULA.search(typed) is not None
    found: list[str] = []
    capitals = set()
    for match in _TOKEN.finditer(typed):
        if match["exact"] or (match["bracket"] and formula):
            found.append(match[0])
        else:
            if match[0] == "A" and _names_something(typed, match.start()):
                capitals.add(len(found))
            found += words(match[0])
    kept = [
        english.DIGITS.get(word, word)
        for i, (word, after) in enumerate(zip(found, [*found[1:], ""], strict=False))
        if i in capitals or not _is_article(word, after)
    ]
    return kept or typed.split()


def plain_key(text: str) -> str:
    """Equal for texts that differ only in case, accents, articles and punctuation."""
    return " ".join(tokens(text))


def slips(typed: Sequence[str], meant: Sequence[str], is_term: IsTerm) -> int | None:
    """How many words are misspelt, or None if the typed words say something else."""
    if "".join(typed) == "".join(meant) and (typed == meant or _can_join(typed, meant)):
        return 0
    if len(typed) != len(meant):
        return None
    differing = [(a, b) for a, b in zip(typed, meant, strict=True) if not same_word(a, b)]
    return len(differing) if all(is_slip(a, b, is_term) for a, b in differing) else None


def same_word(one: str, other: str) -> bool:
    """Singular or plural."""
    if one == other:
        return True
    if min(len(one), len(other)) < 3 or not one.isalpha():
        return False
    return _is_plural(one, other) or _is_plural(other, one)


def is_slip(typed: str, meant: str, is_term: IsTerm) -> bool:
    shortest = min(len(typed), len(meant))
    if shortest < 3 or not (typed + meant).isalpha() or _ROMAN.fullmatch(meant):
        return False
    if abs(len(typed) - len(meant)) > 3 or not _looks_alike(typed, meant):
        return False
    return not (contrasts(typed, meant) or _swaps_ending(typed, meant) or is_term(typed))


def contrasts(one: str, other: str) -> bool:
    """Whether two words differ in a prefix that turns the meaning, as hyper- and hypo- do."""
    for prefixes in english.CONTRASTING_PREFIXES:
        mine, theirs = (
            {word.removeprefix(each): each for each in prefixes if word.startswith(each)}
            for word in (one, other)
        )
        if any(len(root) > 2 and theirs.get(root, each) != each for root, each in mine.items()):
            return True
    return False


def _looks_alike(typed: str, meant: str) -> bool:
    distance = OSA.distance(typed, meant)
    if distance == 1 and len(meant) >= 4 and sorted(typed) == sorted(meant):
        return True
    if len(meant) < ONE_SLIP_FROM:
        return False
    heard, said = _sound(typed), _sound(meant)
    # Few slips are in the first letter, and many terms differ there: ethane, methane.
    if heard[0] != said[0] and typed[0] != meant[0]:
        return False
    if distance == 1 or heard == said:
        return True
    if min(len(typed), len(meant)) < TWO_SLIPS_FROM or min(distance, OSA.distance(heard, said)) > 2:
        return False
    # Two changed letters make another word, as convection for conduction, unless they are vowels.
    return Indel.distance(heard, said) <= 2 or _VOWELS.sub("", heard) == _VOWELS.sub("", said)


def _swaps_ending(one: str, other: str) -> bool:
    one, other = one.removesuffix("s"), other.removesuffix("s")
    for endings in english.CONTRASTING_ENDINGS:
        used = {each for each in endings for word in (one, other) if word.endswith(each)}
        if len(used) > 1:
            return True
    return False


def _sound(word: str) -> str:
    for letters, sound in _SOUNDS:
        word = word.replace(letters, sound)
    return _DOUBLED.sub(r"\1", word)


def _is_plural(plural: str, singular: str) -> bool:
    if plural in english.IRREGULAR_PLURALS:
        return BASE_FORMS.get(plural) == singular
    return any(
        singular.endswith(one) and plural == singular.removesuffix(one) + many
        for one, many in _PLURALS
        if len(singular) > 4 or many.endswith("s")
    )


def _can_join(*phrases: Sequence[str]) -> bool:
    """A space or a hyphen inside a term means nothing, but between digits it does."""
    return not any(re.search(r"\d \d", " ".join(each)) for each in phrases)


def _spell_out_not(match: re.Match[str]) -> str:
    verb = re.sub(r"n['\"]?t$|ot$", "", match[0].lower())
    return f"{_AUXILIARIES.get(verb, verb)} not"


def _names_something(text: str, at: int) -> bool:
    """Whether this capital A is as in "vitamin A helps" or "A causes B"."""
    if text[at + 1 : at + 2] in ".),:":
        return True
    before = text[:at].rstrip()[-1:]
    if before in ".!?:":
        return re.search(r"\bB\b", text) is not None
    return not text.isupper()


def _is_article(word: str, after: str) -> bool:
    if word == "a":
        return after[:1].isalnum() and len(after) > 1 and after not in english.NEVER_AFTER_ARTICLE
    return word in ("an", "the") and bool(after)
