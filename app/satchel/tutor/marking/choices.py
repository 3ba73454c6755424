"""Marking a choice, of one option or of several."""

import re
from collections.abc import Sequence

from satchel.tutor.exercises import LETTERS, Exercise, Option
from satchel.tutor.marking.judgement import IsTerm, Judgement, UnclearAnswer, verdict_for
from satchel.tutor.marking.remarks import core, gives_up
from satchel.tutor.marking.spelling import plain, plain_key, slips, tokens

_LETTER = re.compile(
    r"(?is)(?:(?:option|choice|letter) )?[(\[]?([a-z])(?:[).:\]]\s*|\s+-\s+|$)(.*)"
)
_SEPARATOR = re.compile(r"(?i)((?:[,;\n&+/]|\b(?:and|or)\b| (?:y|et|und) )+)")
_TRUTHS = (
    {"true", "t", "yes", "y", "right", "correct", "verdadero", "si", "vrai", "oui", "wahr", "ja"},
    {"false", "f", "no", "n", "wrong", "incorrect", "not true", "falso", "faux", "falsch", "nein"},
)
_MAX_PIECES = 9  # that commas and "and" may cut one choice's text into


class Offer:
    """Texts that a learner can name, by their words or by their labels."""

    def __init__(self, texts: Sequence[str], is_term: IsTerm) -> None:
        self.texts = texts
        self._tokens = [tokens(each) for each in texts]
        self._is_term = is_term
        self._longest = 2 * max(map(len, texts)) + 20  # that may still name one

    def by_text(self, typed: str) -> int | None:
        """The one text that is meant, trying the strictest reading first."""
        if len(typed) > self._longest:
            return None
        for fold in (str.strip, plain, lambda text: plain(text).casefold()):
            same = [i for i, each in enumerate(self.texts) if fold(each) == fold(typed)]
            if len(same) == 1:
                return same[0]
        said = tokens(typed)
        counts = [-1 if said == each else slips(said, each, self._is_term) for each in self._tokens]
        fewest = min((count for count in counts if count is not None), default=None)
        return counts.index(fewest) if fewest is not None and counts.count(fewest) == 1 else None

    def by_letter(self, typed: str) -> int | None:
        """As in "b", "(B)" or "B. Friction"."""
        if not (match := _LETTER.fullmatch(typed.strip())):
            return None
        index = LETTERS.find(match[1].upper())
        agrees = not match[2] or self.by_text(match[2]) == index
        return index if 0 <= index < len(self.texts) and agrees else None

    def named(self, typed: str) -> int | None:
        for text in dict.fromkeys((typed, core(typed))):
            for find in (self.by_text, self._by_truth, self.by_letter):
                if (index := find(text)) is not None:
                    return index
        return None

    def _by_truth(self, typed: str) -> int | None:
        sides = [_truth(each) for each in self.texts]
        said = _truth(typed)
        return (
            sides.index(said) if len(sides) == 2 and {*sides} == {0, 1} and said in sides else None
        )


def judge_choice(exercise: Exercise, parts: Sequence[str], is_term: IsTerm) -> Judgement:
    offer = Offer(exercise.choices, is_term)
    found = [picks(offer, each) for each in parts]
    if not found or not all(found):
        typed = "; ".join(parts)
        if gives_up(typed):
            return Judgement("incorrect", key=plain_key(typed), text=typed)
        last = LETTERS[min(len(offer.texts), len(LETTERS)) - 1]
        more = " Put commas between several." if exercise.several else ""
        raise UnclearAnswer(
            f"That is none of the choices. Give a letter from A to {last}, or its text.{more}"
        )
    picked = [exercise.options[i] for i in sorted({i for each in found for i in each})]
    credit, note = (_of_several if exercise.several else _of_one)(picked, exercise.options)
    text = "; ".join(each.text for each in picked)
    return Judgement(verdict_for(credit), note, key=text, text=text)


def picks(offer: Offer, typed: str) -> list[int]:
    """Each text that is named, in order. None are, if any part names nothing."""
    if (whole := offer.named(typed)) is not None:
        return [whole]
    bare = core(typed)
    return _listed(offer, bare) or _run_of_letters(offer, bare)


def _listed(offer: Offer, typed: str) -> list[int]:
    pieces = _SEPARATOR.split(typed)  # with the separators, since a choice may hold some
    if len(pieces) > 4 * _MAX_PIECES + 4 * len(offer.texts):
        return []
    found, start = [], 0
    while start < len(pieces):
        if pieces[start].strip().lower() in ("", "both"):
            start += 2
            continue
        for end in reversed(range(start + 1, min(len(pieces), start + 2 * _MAX_PIECES) + 1, 2)):
            run = "".join(pieces[start:end]).strip().removeprefix("both ")
            if (index := offer.named(run)) is not None:
                found.append(index)
                start = end + 1
                break
        else:
            return []
    return found


def _run_of_letters(offer: Offer, typed: str) -> list[int]:
    """As in "A C" or "AC". Unspaced letters must be in order, so that "bad" is no answer."""
    letters = typed.upper().split()
    if len(letters) == 1:
        letters = list(letters[0]) if list(letters[0]) == sorted(set(letters[0])) else []
    offered = list(LETTERS[: len(offer.texts)])
    return [offered.index(each) for each in letters] if {*letters} <= {*offered} else []


def _of_one(picked: Sequence[Option], _: Sequence[Option]) -> tuple[float, str]:
    if len(picked) == 1 or all(each.credit == 1 for each in picked):
        return picked[0].credit, picked[0].feedback
    return 0, "Pick only one choice."


def _of_several(picked: Sequence[Option], options: Sequence[Option]) -> tuple[float, str]:
    right = [each for each in options if each.credit > 0]
    wrong_offered = len(options) - len(right)
    hits = [each for each in picked if each.credit > 0]
    misses = [each for each in picked if each.credit <= 0]
    credit = sum(each.credit for each in hits) / sum(each.credit for each in right)
    # Wrong choices with no penalty of their own share one that cancels all the credit.
    credit += sum(each.credit or -1 / wrong_offered for each in misses)
    feedback = " ".join(each.feedback for each in picked if each.feedback)
    if len(hits) == len(right) and not misses:
        return 1, feedback
    if len(picked) == len(options):
        return 0, "Picking every choice earns nothing."
    wrong = f", and {len(misses)} wrong" if misses else ""
    tally = f"You picked {len(hits)} of the {len(right)} right choices{wrong}."
    return min(credit, 0.9), feedback or tally


def _truth(text: str) -> int | None:
    key = plain_key(text)
    return next((side for side, names in enumerate(_TRUTHS) if key in names), None)
