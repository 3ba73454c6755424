"""Marking a word or a short phrase."""

import re
from collections.abc import Iterator, Sequence

from satchel.search.analysis import stems
from satchel.search.wordlists import BASE_FORMS
from satchel.tutor.exercises import Exercise, Option
from satchel.tutor.marking import english
from satchel.tutor.marking.judgement import IsTerm, Judgement, Outcome, every_word, verdict_for
from satchel.tutor.marking.remarks import besides_giving_up, core
from satchel.tutor.marking.spelling import plain, plain_key, same_word, slips, tokens

_FOREIGN_ARTICLE = re.compile(
    r"(?i)(?:(?:el|la|los|las|le|les|un|une|una|der|die|das|ein|eine|il|lo|het) |l')(?=\w\w)"
)
_ASIDE = re.compile(r"\s+\(([^()]+)\)")
_BETWEEN_GUESSES = re.compile(r"(?i)[,;/\n、]|\b(?:and|or)\b")
_ALTERNATIVE = re.compile(r"(?i)/|\bor\b")
# In lower case these could be two things: cobalt or carbon monoxide, or several genotypes.
_TWO_READINGS = re.compile(r"co|(?:([a-z])\1)+")
_HARMLESS = english.FUNCTION_WORDS - english.NEGATIONS - {"or", "but", "other", "than"}


def judge_term(exercise: Exercise, typed: str, is_term: IsTerm) -> Judgement:
    if known := recognised(exercise.options, typed, is_term):
        return known
    verdict: Outcome = "incorrect"
    key = plain_key(core(typed))
    accepted = [each for each in exercise.options if each.credit > 0]
    guesses = [each for each in _BETWEEN_GUESSES.split(core(typed)) if each.strip()]
    known_guesses = [recognised(accepted, each, is_term) for each in guesses[:20]]
    first = next(filter(None, known_guesses), None)
    if first and all(each and each.verdict == "correct" for each in known_guesses):
        return Judgement("correct", key=first.key, text=typed)
    if first and (_ALTERNATIVE.search(typed) or _is_list(guesses)):
        return Judgement("incorrect", "Give one answer, not several.", key, typed)
    for option in accepted:
        if _differs_in_capitals(core(typed), option.text):
            return Judgement("incorrect", "Capitals matter in a symbol.", plain(typed), typed)
        found = _in_other_words(typed, option, exercise.prompt, is_term)
        if found in ("correct", "partial"):
            return Judgement(found, option.feedback, plain_key(option.text), typed)
        if found == "pending":
            verdict = found
    return Judgement(verdict, key=key, text=typed)


def recognised(options: Sequence[Option], typed: str, is_term: IsTerm) -> Judgement | None:
    """The mark of the option that was typed, give or take a slip. The nearest one counts."""
    readings = [tokens(each) for each in dict.fromkeys((typed, core(typed), typed.lower()))]
    bare = tokens(_FOREIGN_ARTICLE.sub("", core(typed), 1)) if _has_article(core(typed)) else None
    found = []
    for option in options:
        if _differs_in_capitals(core(typed), option.text):
            continue
        for form in _forms(option.text, typed):
            meant = tokens(form)
            # One side may leave a foreign article out, but "die Hund" is not "der Hund".
            extra = [bare] if bare and not _has_article(option.text) else []
            for said in (*readings, *extra):
                if (count := slips(said, meant, is_term)) is not None:
                    exact = plain(typed) == plain(option.text)
                    found.append(((not exact, count, said != meant, -option.credit), option))
    if not found:
        return None
    (_, misspelt, *_), option = min(found, key=lambda each: each[0])
    note = option.feedback
    if misspelt and option.credit > 0 and not note:
        note = f"Mind the spelling: {option.text.rstrip('.')}."
    return Judgement(verdict_for(option.credit), note, plain_key(option.text), typed)


def _forms(accepted: str, typed: str) -> Iterator[str]:
    """Those of "Deoxyribonucleic acid (DNA)" include the words alone and the abbreviation."""
    yield accepted
    if re.search(r"\bA\b", accepted) and re.search(r"(?i)\ba\b", typed):
        yield accepted.lower()  # in which the A of "bulb A glows" reads as an article
    if (bare := core(accepted)) != plain(accepted):
        yield bare
    if _has_article(accepted):
        yield _FOREIGN_ARTICLE.sub("", accepted, 1)
    if (aside := _ASIDE.search(accepted)) and not re.fullmatch(r"[IVX]+|.*[\d+=].*", aside[1]):
        yield _ASIDE.sub("", accepted)
        if aside[1].isupper() and len(aside[1]) > 1 and aside.end() == len(accepted):
            yield aside[1]


def _has_article(text: str) -> bool:
    return _FOREIGN_ARTICLE.match(text) is not None


def _differs_in_capitals(typed: str, accepted: str) -> bool:
    """Whether these are two symbols, such as Co and CO, and not one typed carelessly."""
    accepted = core(accepted)
    folded = accepted.lower()
    if typed == accepted or typed.lower() != folded:
        return False
    if _TWO_READINGS.fullmatch(folded) and not re.fullmatch("ii|xx", folded):
        return True
    capitalised = typed != folded and accepted != folded
    return len(folded) == 2 and capitalised and folded not in english.FUNCTION_WORDS


def _is_list(guesses: Sequence[str]) -> bool:
    """Two parts may be one answer, as "Paris, France" is."""
    return len(guesses) > 2 and all(len(each.split()) <= 3 for each in guesses)


def _in_other_words(typed: str, option: Option, prompt: str, is_term: IsTerm) -> Outcome:
    """Of an answer that says more than the term, or less."""
    said, meant, asked = tokens(core(typed)), tokens(option.text), tokens(prompt)

    def is_given(word: str) -> bool:
        return (word in _HARMLESS and len(word) > 1) or any(same_word(word, w) for w in asked)

    # A question that names the term offers it among others, so its words are not harmless.
    offered = _place(meant, asked, every_word) is not None
    if (start := _place(meant, said, is_term)) is not None:
        before, after = said[:start], said[start + len(meant) :]
        if not all(word.isalnum() for word in before[-1:] + after[:1]):
            return "incorrect"  # C++ for C, or -x for x
        if {*before[-2:]} & english.NEGATIONS:
            return "incorrect"
        rest = before + after
        doubtful = offered or {*rest} & {"and", "or", *english.NEGATIONS}
        if not doubtful and all(map(is_given, rest)) and len(rest) < len(asked) + 3:
            return verdict_for(option.credit)
        return "pending"
    if besides_giving_up(typed) is not None or not all(word.isalnum() for word in said + meant):
        return "incorrect"
    if 0 < len(said) < len(meant) and (start := _place(said, meant, every_word)) is not None:
        left_out = meant[:start] + meant[start + len(said) :]
        if all(map(is_given, said)) or any(len(w) < 3 or w in english.NEGATIONS for w in left_out):
            return "incorrect"
        return verdict_for(option.credit) if all(map(is_given, left_out)) else "pending"
    another_term = len(said) == len(meant) and is_term(" ".join(said))
    return "pending" if _is_reworded(said, meant) and not another_term else "incorrect"


def _is_reworded(said: Sequence[str], meant: Sequence[str]) -> bool:
    """Whether it has each word of the term in some form, as "it evaporates" has "evaporation"."""
    wanted = [word for word in meant if word not in _HARMLESS or len(word) == 1]
    if not wanted or any(len(word) < 3 or word in BASE_FORMS for word in wanted):
        return False  # the very form is what is asked for
    used = {stem.removesuffix("al") for stem in stems(said, "english")}
    return all(stem.removesuffix("al") in used for stem in stems(wanted, "english"))


def _place(phrase: Sequence[str], text: Sequence[str], is_term: IsTerm) -> int | None:
    starts = range(len(text) - len(phrase) + 1)
    found = (i for i in starts if slips(text[i : i + len(phrase)], phrase, is_term) is not None)
    return next(found, None)
