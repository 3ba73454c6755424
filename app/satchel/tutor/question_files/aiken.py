"""Aiken: a question, its lettered choices, and a line that names the right one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from satchel.base.errors import InvalidInput
from satchel.tutor.exercises import Exercise, exercise
from satchel.tutor.question_files.outcomes import Outcome, outcome

_CHOICE = re.compile(r"\(?([A-Za-z]) ?[.)](\s*)(.*)")
_ANSWER = re.compile(
    r"(?i)(?:(?:correct|right) +)?(?:answers?|ans)\s*(?:[:=\uff1a]|[-.]?(?=\s*\b[a-z]\W?$))\s*(.*)"
)
_EXPLANATION = re.compile(r"(?i)(?:explanation|feedback|rationale)\s*:\s*(.*)")
_NUMBERING = re.compile(r"(?i)(?:q(?:uestion)?\.? ?\d{0,4} ?[.):]|\(?\d{1,4} ?[.)](?!\d))\s*")
_HEADING = re.compile(r"[^=?]{0,100}[^=?.:!;]")
_LETTERS = re.compile(r"(?i)\(?[a-z][.)]?(?:(?:\s*[,;&]\s*|\s+and\s+|\s+)[a-z])*\.?")


@dataclass(slots=True)
class _AikenQuestion:
    prompt: list[tuple[int, str]] = field(default_factory=list)  # numbered lines, blank ones too
    choices: list[tuple[str, list[str]]] = field(default_factory=list)  # a letter and its lines
    answer: str | None = None
    explanation: str = ""


def count_questions(text: str) -> int:
    """Roughly, to tell Aiken from other text."""
    lines = map(str.strip, text.split("\n"))
    return sum("{" not in line and bool(_ANSWER.fullmatch(line)) for line in lines)


def read_aiken(text: str) -> Iterator[Outcome]:
    for index, question in enumerate(_questions(text)):
        lines = _without_heading(question.prompt, opens_file=not index)
        prompt = "\n".join(line for _, line in lines).strip()
        if numbered := _NUMBERING.match(prompt):
            prompt = prompt[numbered.end() :]
        yield outcome(lines[0][0], _exercise, prompt, question)


def _questions(text: str) -> Iterator[_AikenQuestion]:
    """Those between two ANSWER lines are parted where the lettering starts again."""
    done: list[_AikenQuestion] = []
    pending: list[tuple[int, str]] = []
    for number, line in enumerate(text.split("\n"), 1):
        if answer := _ANSWER.fullmatch(line.strip()):
            yield from done
            done, pending = _parted(pending or [(number, "")]), []
            done[-1].answer = answer[1]
        elif done and not pending and (explanation := _EXPLANATION.fullmatch(line.strip())):
            done[-1].explanation = explanation[1]
        elif pending or line.strip():
            pending.append((number, line.rstrip()))
    yield from done
    if pending:
        yield from _parted(pending)


def _parted(lines: list[tuple[int, str]]) -> list[_AikenQuestion]:
    questions = [current := _AikenQuestion()]
    since_choice: list[tuple[int, str]] = []
    # Under a) and b) a prompt may list statements, which the choices A. and B. then speak of.
    capitals = sum(line.lstrip(" \t(").startswith(("A.", "A)")) for _, line in lines[1:])
    for position, (number, line) in enumerate(lines):
        choice = _CHOICE.fullmatch(line.strip())
        if not (choice and position and _is_choice(choice, current, capitals=capitals > 0)):
            (since_choice if current.choices else current.prompt).append((number, line))
            continue
        if choice[1] in "Aa" and current.choices and any(text for _, text in since_choice):
            questions.append(current := _AikenQuestion(since_choice))
        elif current.choices:
            current.choices[-1][1].extend(text for _, text in since_choice)
        current.choices.append((choice[1].upper(), [choice[3]]))
        since_choice = []
    if (
        current.choices
        and [text for _, text in since_choice[:1]] == [""]
        and any(t for _, t in since_choice)
    ):
        questions.append(_AikenQuestion(since_choice))
    elif current.choices:
        current.choices[-1][1].extend(text for _, text in since_choice)
    return questions


def _is_choice(line: re.Match[str], question: _AikenQuestion, *, capitals: bool) -> bool:
    """Neither "E. coli" in a prompt is one, nor "e.g." in a wrapped line."""
    letter, space = line[1], line[2]
    if not question.choices:
        return letter == "A" or (letter == "a" and not capitals)
    step = ord(letter.upper()) - ord(question.choices[-1][0])
    return (step <= 2 and bool(space)) or (step == 1 and line[3][1:2] != ".") or letter == "A"


def _without_heading(lines: list[tuple[int, str]], *, opens_file: bool) -> list[tuple[int, str]]:
    """Drop the title of the quiz, or of a part of it."""
    written = [each for each in lines if each[1]] or lines
    for position, (number, line) in enumerate(written[:5]):
        apart = position and number > written[position - 1][0] + 1
        if _NUMBERING.match(line.strip()) and (not position or apart or opens_file):
            listed = any(_NUMBERING.match(text.strip()) for _, text in written[position + 1 :])
            start = written[0][0] if listed else number  # a numbered list belongs to the prompt
            break
        if opens_file and apart and all(_HEADING.fullmatch(t) for _, t in written[:position]):
            start = number
            break
    else:
        start = written[0][0]
    return [each for each in lines if each[0] >= start]


def _exercise(prompt: str, question: _AikenQuestion) -> Exercise:
    choices = {letter: " ".join(" ".join(lines).split()) for letter, lines in question.choices}
    if len(choices) < len(question.choices):
        raise InvalidInput("Two choices have the same letter. Letter them A, B, C and so on.")
    if not (answer := question.answer):
        raise InvalidInput("The question has no answer. End it with a line such as ANSWER: B.")
    if choices:
        answers = _picked(answer, choices)
    elif _LETTERS.fullmatch(answer):
        raise InvalidInput("The question has no choices. Start each on its own line, from A.")
    else:
        answers = [answer]
    return exercise(prompt, answers, choices=[*choices.values()], explanation=question.explanation)


def _picked(answer: str, choices: dict[str, str]) -> list[str]:
    if _LETTERS.fullmatch(answer):
        letters = re.findall(r"\b[A-Z]\b", answer.upper())
    elif answer.casefold() in map(str.casefold, choices.values()):
        return [answer]
    elif lettered := _CHOICE.fullmatch(answer):
        letters = [lettered[1].upper()]
    else:
        letters = [answer]
    if stray := [each for each in letters if each not in choices]:
        known = ", ".join(choices)
        raise InvalidInput(
            f"The answer {stray[0]!r:.60} is none of the choices. Give one of {known}."
        )
    return [choices[each] for each in letters]
