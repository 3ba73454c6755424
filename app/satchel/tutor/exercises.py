"""What a question asks and what answers it, wherever it came from and wherever it is kept."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isfinite
from string import ascii_uppercase

from satchel.base.errors import InvalidInput
from satchel.base.limits import check_text, one_of
from satchel.chat.study import Kind as Kind

MAX_PROMPT_CHARS = 10_000
MAX_ANSWER_CHARS = 5000
MAX_OPTIONS = 50
MAX_STEP_CHARS = 2000
MAX_TERM_WORDS = 4
LETTERS = ascii_uppercase  # by which choices and partners can be named
ARROW = "->"  # between an item and its partner

_KIND = one_of(Kind)
_WHOLE = r"\d{1,3}(?:[,.' \u00a0\u202f]\d{3})++|\d++"
_DIGITS = rf"(?:\d++ )?\d++/\d++|(?:{_WHOLE})(?:[.,]\d++)?|[.,]\d++"
_POWER = r"[eE][-+]?\d++|\s*[x\u00d7*]\s*10\S++"
# What makes a name of a number: 1st, 1990s, 3D, 2x, 4 July, 44 BC, 5 pm.
_NO_UNIT = (
    r"(?:st|nd|rd|th|[Dxyn])\b|(?<=\d{3}0)'?s\b|\s*(?:BCE?|AD|CE|[ap]\.m|[AP]M)\b|\s*(?:January"
    r"|February|March|April|May|June|July|August|September|October|November|December)\b"
)
_UNIT_PART = r"(?:[^\W\d_]|[%°$£€])++(?:\^?[-\u207b]?[1-4\u00b9\u00b2\u00b3](?!\w))?"
_UNIT = rf"{_UNIT_PART}(?:(?: ?[/*\u00b7] ?| per ){_UNIT_PART}| [^\W\d_]{{1,3}}\^?[-\u207b]\S)*+"
_NUMBER = re.compile(
    rf"[-+\u2212]?[$£€]?(?:{_DIGITS})(?:{_POWER})?(?:(?!{_NO_UNIT})\s*(?:degrees )?{_UNIT})?\.?"
)
_WANTS_REASONS = re.compile(r"(?i)\W*(why|explain|describe|how(?! many| much))\b")
_STATES = re.compile(r"(?i)^(it|they) |\S (is|are|was|were|has|have|does|do|can|will) ")
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\s\u3040-\u9fff]+")


@dataclass(frozen=True, slots=True)
class Option:
    """A choice, an accepted answer, or an item to be matched."""

    text: str  # of a number, with its unit if it has one; empty for a partner that fits no item
    credit: float = 1.0  # from -1 to 1. Several right choices share 1 between them
    feedback: str = ""  # for a learner who gives this
    tolerance: float | None = None  # of a number, either way and in its unit
    partner: str = ""  # of an item in a match


@dataclass(frozen=True, slots=True, kw_only=True)
class Exercise:
    """Raises `InvalidInput`, with the cause and the fix, unless it can be asked and marked."""

    kind: Kind
    prompt: str
    options: tuple[Option, ...] = ()  # only free text may have none, and is then always pending
    explanation: str = ""  # shown with any mark
    step: str | None = None
    chunk_id: str | None = None  # the passage that it was made from

    def __post_init__(self) -> None:
        _check(self)

    @property
    def several(self) -> bool:
        """Whether the right choices are to be picked together."""
        credits = [each.credit for each in self.options if each.credit > 0]
        return self.kind == "choice" and len(credits) > 1 and max(credits) < 1

    @property
    def choices(self) -> list[str]:
        """What there is to pick from, or the items of a match."""
        listed = self.kind in ("choice", "match")
        return [each.text for each in self.options if listed and each.text]

    @property
    def partners(self) -> list[str]:
        """What the items of a match can go with, in an order that gives nothing away."""
        return sorted({each.partner for each in self.options if each.partner}, key=_by_alphabet)

    @property
    def answers(self) -> list[str]:
        """The accepted ones. In a match, the partner of each item in turn."""
        if self.kind == "match":
            return [each.partner for each in self.options if each.text]
        best = max((each.credit for each in self.options), default=1)
        return [
            o.text for o in self.options if (o.credit > 0 if self.several else o.credit == best)
        ]


def exercise(
    prompt: str,
    answers: Sequence[str] | Mapping[str, str],
    *,
    kind: Kind | None = None,
    choices: Sequence[str] | None = None,
    explanation: str = "",
    step: str | None = None,
    chunk_id: str | None = None,
) -> Exercise:
    """From the plain parts that people write. The kind is worked out where it is not given."""
    prompt = check_text("question", prompt, MAX_PROMPT_CHARS).strip()
    if isinstance(answers, Mapping):
        kind, choices, answers = kind or "match", list(answers), list(answers.values())
    accepted, offered = _texts("answer", answers), _texts("choice", choices or [])
    kind = _KIND("kind", kind) if kind else _kind_of(prompt, accepted, offered)
    if kind == "choice":
        options = _choices(accepted, offered)
    elif kind == "match":
        options = _pairs(accepted, offered)
    elif offered:
        raise InvalidInput(f"A {kind} question has no choices. Drop them, or make it a choice.")
    else:
        options = [Option(each) for each in dict.fromkeys(accepted)]
    return Exercise(
        kind=kind,
        prompt=prompt,
        options=tuple(options),
        explanation=explanation,
        step=step,
        chunk_id=chunk_id,
    )


def kind_of_typed(prompt: str, answers: Sequence[str]) -> Kind:
    """Of a question whose answer is typed."""
    if answers and all(_NUMBER.fullmatch(each) for each in answers):
        return "number"
    short = answers and all(map(is_term, answers))
    return "term" if short and not _WANTS_REASONS.match(prompt) else "text"


def _kind_of(prompt: str, answers: Sequence[str], choices: Sequence[str]) -> Kind:
    if choices:
        return "choice"
    if len(answers) > 1 and all(f" {ARROW} " in f" {each}" for each in answers):
        return "match"
    return kind_of_typed(prompt, answers)


def is_term(text: str) -> bool:
    """Whether it is short enough to be marked by rule, and no statement that could be reworded."""
    words = len(_WORD.findall(text))
    states = text.endswith((".", "!", "\u3002")) or _STATES.search(text)
    return words == 1 or (words <= MAX_TERM_WORDS and not states)


def _texts(what: str, values: object) -> list[str]:
    if isinstance(values, str | int | float):
        values = [values]
    if not isinstance(values, Sequence):
        raise InvalidInput(f"The {what}s must be a list of strings.")
    texts = (str(each) if isinstance(each, int | float) else each for each in values)
    return [check_text(what, each, MAX_ANSWER_CHARS).strip() for each in texts]


def _choices(answers: Sequence[str], choices: Sequence[str]) -> list[Option]:
    by_letter = dict(zip(LETTERS.lower(), choices, strict=False))
    named = by_letter | {each.casefold(): each for each in choices}
    right = {each if each in choices else named.get(each.casefold()) or "" for each in answers}
    if "" in right:
        stray = next(each for each in answers if each.casefold() not in named or not each)
        raise InvalidInput(f"The answer {stray!r:.60} is none of the choices. Give one's text.")
    return [Option(each, 1 / len(right) if each in right else 0.0) for each in choices]


def _pairs(answers: Sequence[str], items: Sequence[str]) -> list[Option]:
    if not items:
        parts = (each.partition(ARROW) for each in answers)
        return [Option(item.strip(), partner=partner.strip()) for item, _, partner in parts]
    if len(items) != len(answers):
        raise InvalidInput("A match needs one answer for each of its choices, in the same order.")
    return [Option(item, partner=partner) for item, partner in zip(items, answers, strict=True)]


def _by_alphabet(text: str) -> tuple[str, str]:
    return text.casefold(), text


def _check(asked: Exercise) -> None:
    _KIND("kind", asked.kind)
    if not _checked("question", asked.prompt, MAX_PROMPT_CHARS).strip():
        raise InvalidInput("The question has no text. Write what is asked.")
    _checked("explanation", asked.explanation, MAX_PROMPT_CHARS)
    _checked("step", asked.step or "", MAX_STEP_CHARS)
    if len(asked.options) > MAX_OPTIONS:
        raise InvalidInput(f"A question has at most {MAX_OPTIONS} choices or answers.")
    for each in asked.options:
        for text in (each.text, each.feedback, each.partner):
            _checked("answer", text, MAX_ANSWER_CHARS)
        if not (each.partner if asked.kind == "match" else each.text).strip():
            lacking = f"partner. Write it as item {ARROW} partner" if each.text else "text"
            raise InvalidInput(f"A choice or answer has no {lacking}.")
        if not -1 <= each.credit <= 1:
            raise InvalidInput("An answer's credit must be from -100% to 100%.")
        if each.tolerance is not None and not (isfinite(each.tolerance) and each.tolerance >= 0):
            raise InvalidInput("A number's tolerance must be zero or more.")
        if asked.kind == "number" and not any(map(str.isdigit, each.text)):
            raise InvalidInput(f"The answer {each.text!r:.60} is no number. Write it in digits.")
    if asked.kind in ("choice", "match"):
        if len(asked.choices) < 2:
            raise InvalidInput(f"A {asked.kind} question needs at least two choices.")
        if len(set(asked.choices)) < len(asked.choices):
            raise InvalidInput("Two of the choices are the same. Reword or drop one.")
    if (asked.options or asked.kind != "text") and not any(o.credit > 0 for o in asked.options):
        raise InvalidInput("The question has no right answer. Give at least one.")


def _checked(what: str, text: str, limit: int) -> str:
    if check_text(what, text, limit).encode(errors="replace").decode() != text:
        raise InvalidInput(f"The {what} holds half of a character. Type it again.")
    return text
