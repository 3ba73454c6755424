"""Which choices an answer cell names: by their text, their letters or their numbers."""

import re
from collections.abc import Iterable, Mapping
from typing import Literal

from satchel.base.errors import InvalidInput
from satchel.tutor.exercises import LETTERS
from satchel.tutor.question_files.cells import alternatives, narrowed

Naming = Literal["text", "letter", "number", "from zero"]
Choices = Mapping[int, str]  # by their place from 0, which an empty cell keeps

_LABEL = re.compile(r"(?i)(?:(option|choice|answer) ?)?\(?([a-z]|\d{1,2})(?:\.0)?[.)]?")
_BETWEEN_LABELS = re.compile(r"\s*[,;|&+\n]\s*|\s+and\s+|(?<=\b\w) (?=\w\b)")
_LABEL_AND_TEXT = re.compile(r"(?is)\(?([a-z])(?:[.):]| -)\s*(.+)")


class AnswerKey:
    """A sheet's habit, by which to read the 2 that is one choice's text and another's number."""

    def __init__(self, questions: Iterable[tuple[str, Choices]], labels: Iterable[str]) -> None:
        self._habits: set[Naming] = set()
        for answer, choices in questions:
            if len(readings := _readings(answer, choices)) == 1:
                self._habits |= readings.keys()
            elif not readings and answer == "0" and choices:
                self._habits.add("from zero")
        if not self._habits:  # then the header's own labels are as likely as the text
            self._habits = {"text", *(_naming(label) for label in labels)}

    def picked(self, answer: str, choices: Choices) -> list[str]:
        readings = _readings(answer, choices)
        usual = {naming: each for naming, each in readings.items() if naming in self._habits}
        if not usual and "text" in readings:
            usual = {"text": readings["text"]}
        meant = usual or readings
        if not meant:
            raise InvalidInput(
                f"The answer {answer!r:.60} is none of the choices. Give one's letter or text."
            )
        if "number" in meant and "from zero" in self._habits:
            raise InvalidInput("Choices seem to be counted from 0. Give the answer as a letter.")
        first, *others = meant.values()
        if any(each != first for each in others):
            label = "letter" if "letter" in meant else "number"
            raise InvalidInput(
                f"The answer {answer!r:.60} is one choice's text and another's {label}."
                ' Write it as "Option A", with the right letter.'
            )
        return [choices[place] for place in sorted(first)]


def _readings(answer: str, choices: Choices) -> dict[Naming, set[int]]:
    readings: dict[Naming, set[int]] = {}
    for parts in ([answer], *(alternatives(answer, each) for each in "|;\n,")):
        places = [_by_text(part, choices) for part in parts]
        if places and None not in places:
            readings["text"] = {place for place in places if place is not None}
            break
    named = _BETWEEN_LABELS.split(narrowed(answer[:200]))
    if not readings and re.fullmatch("[A-H]{2,8}", answer) and list(answer) == sorted({*answer}):
        named = list(answer)
    labels = [found[2] for each in named if (found := _LABEL.fullmatch(each))]
    if len(labels) == len(named):
        labelled = {
            int(each) - 1 if each.isdigit() else LETTERS.find(each.upper()) for each in labels
        }
        if labelled <= choices.keys():
            readings[_naming(labels[0])] = labelled
    return readings


def _naming(label: str) -> Naming:
    return "number" if label.isdigit() else "letter"


def _by_text(answer: str, choices: Choices) -> int | None:
    for fold in (str, _loosely):
        if found := [place for place, text in choices.items() if fold(text) == fold(answer)]:
            return found[0]
    if both := _LABEL_AND_TEXT.fullmatch(answer):
        place = LETTERS.find(both[1].upper())
        return place if _loosely(choices.get(place, "")) == _loosely(both[2]) else None
    return None


def _loosely(text: str) -> str:
    return " ".join(text.casefold().split()).removesuffix(".")
