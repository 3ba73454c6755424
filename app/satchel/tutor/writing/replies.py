"""Reading the questions in a backend's reply, however it has laid them out."""

import json
import re
from collections.abc import Iterator, Mapping
from itertools import islice

from satchel.base.errors import InvalidInput
from satchel.prompt.material import Chunk
from satchel.tutor.exercises import LETTERS, MAX_OPTIONS, Exercise, exercise
from satchel.tutor.writing.blanks import shuffled
from satchel.tutor.writing.support import Grounds, Written

MAX_REPLY_CHARS = 100_000  # after any reasoning
MAX_WRITTEN = 50  # questions in a reply

_MOST_OBJECTS = 500  # that are tried, as each failure costs time
_LONGEST_MENDED = 3000  # characters
_REASONING = re.compile(r"<(/?)(?:think|thinking|reasoning)>")
_OBJECT_START = re.compile(r'\{\s*"')
# A string, so that its inside is left alone, or a comma that JSON does not allow.
_STRING_OR_COMMA = re.compile(r'("(?:[^"\\]|\\.)*+")|,(?=\s*[\]}])', re.DOTALL)
_BACKSLASH = re.compile(r'(\\(?:["\\/nt]|u[0-9a-fA-F]{4}))|\\')
_DECODER = json.JSONDecoder(strict=False, parse_float=str, parse_int=str)
_LABEL = re.compile(r"\(?([A-Za-z])[).:]\s+")
_LETTER = re.compile(r"(?i)(?:option |choice )?\(?([a-z])[).]?")
_CATCH_ALL = re.compile(r"(?i)(?:all|none|both|neither) of (?:the above|these|them)")

# What models call each part.
_PROMPT = ("question", "prompt", "q", "stem")
_ANSWERS = (
    "answers",
    "answer",
    "acceptedanswers",
    "correctanswers",
    "correctanswer",
    "correct",
    "a",
)
_CHOICES = ("choices", "options")
_WRONG = ("wrong", "distractors", "wronganswers", "incorrectanswers")
_QUOTE = ("quote", "evidence", "support", "sentence", "supportingsentence")
_KIND = ("kind", "type")

_Fields = Mapping[str, object]


def read_written(reply: str, chunk: Chunk) -> list[Exercise]:
    """The questions that the passage supports. Never raises."""
    grounds = Grounds(chunk)
    found: dict[str, Exercise] = {}
    for fields in islice(_questions(_without_reasoning(reply)[:MAX_REPLY_CHARS]), MAX_WRITTEN):
        if not (written := grounds.supported(_written(fields))):
            continue
        choices = [*written.answers, *written.wrong] if written.wrong else []
        try:
            made = exercise(
                written.prompt,
                written.answers,
                kind=written.kind,
                choices=shuffled(written.prompt, choices),
                explanation=written.quote,
                chunk_id=chunk.id,
            )
        except InvalidInput:
            continue
        found.setdefault(made.prompt.casefold(), made)
    return list(found.values())


def _without_reasoning(reply: str) -> str:
    """Reasoning may hold drafts. Some templates open it themselves, so only its end shows."""
    if not (tags := list(_REASONING.finditer(reply))):
        return reply
    return reply[tags[-1].end() :] if tags[-1][1] else reply[: tags[-1].start()]


def _questions(text: str) -> Iterator[_Fields]:
    """Every whole object that has a question, whatever stands around it or is cut off after it."""
    end = 0
    for start in islice(_OBJECT_START.finditer(text), _MOST_OBJECTS):
        if start.start() < end:
            continue
        found, length = _object_at(text[start.start() :])
        fields = {re.sub(r"[\W_]", "", key.lower()): value for key, value in found.items()}
        if _texts(_field(fields, _PROMPT)) and not isinstance(_field(fields, _PROMPT), dict):
            end = start.start() + length
            yield fields


def _object_at(text: str) -> tuple[_Fields, int]:
    """And how much of the text it is known to take."""
    try:
        return _DECODER.raw_decode(text)
    except (ValueError, RecursionError):
        pass
    # The commonest slips are a last comma, and TeX with single backslashes.
    mended = _BACKSLASH.sub(lambda found: found[1] or "\\\\", text[:_LONGEST_MENDED])
    try:
        return _DECODER.raw_decode(_STRING_OR_COMMA.sub(r"\1", mended))[0], 0
    except (ValueError, RecursionError):
        return {}, 0


def _written(fields: _Fields) -> Written:
    answers, listed = _texts(_field(fields, _ANSWERS)), _field(fields, _CHOICES)
    choices = _unlabelled(_texts(listed))
    if choices:
        answers = [_chosen(each, choices) for each in answers] or _ticked(listed, choices)
    # A right answer that is none of the choices would be added to them, beside its own rewording.
    if choices and not set(answers) <= set(choices):
        answers = []
    right = {each.casefold() for each in answers}
    others = {each.casefold(): each for each in choices or _texts(_field(fields, _WRONG))}
    said = "".join(_texts(_field(fields, _KIND))).lower()
    wrong = [text for key, text in others.items() if key not in right and not _CATCH_ALL.match(key)]
    if others and not choices:
        answers = answers[:1]  # any more are other forms of it
    return Written(
        prompt=_texts(_field(fields, _PROMPT))[0],
        answers=list(dict.fromkeys(answers)),
        wrong=wrong,
        quote=" ".join(_texts(_field(fields, _QUOTE))),
        kind="choice" if others else "text" if "text" in said else None,
    )


def _field(fields: _Fields, names: tuple[str, ...]) -> object:
    return next((fields[name] for name in names if fields.get(name)), None)


def _texts(value: object) -> list[str]:
    """Of one value, a list, an object by letter, or a list of objects that each have a `text`."""
    if isinstance(value, dict):
        value = list(value.values())
    listed = value[:MAX_OPTIONS] if isinstance(value, list) else [value]
    texts = (each.get("text") if isinstance(each, dict) else each for each in listed)
    return [" ".join(each.split()) for each in texts if isinstance(each, str) and each.strip()]


def _unlabelled(choices: list[str]) -> list[str]:
    """Without "A) ", but only if they are lettered in turn: "E. coli" is a choice's own text."""
    labels = [found for each in choices if (found := _LABEL.match(each))]
    if "".join(label[1] for label in labels).upper() != LETTERS[: len(choices)]:
        return choices
    return [label.string[label.end() :] for label in labels]


def _chosen(answer: str, choices: list[str]) -> str:
    """The choice that an answer names by its text, its letter or both."""
    by_text = {each.casefold().rstrip("."): each for each in choices}
    label = _LABEL.match(answer)
    for text in (answer, answer[label.end() :] if label else answer):
        if named := by_text.get(text.casefold().rstrip(".")):
            return named
    letter = _LETTER.fullmatch(answer)
    return dict(zip(LETTERS, choices, strict=False)).get(letter[1].upper(), "") if letter else ""


def _ticked(listed: object, choices: list[str]) -> list[str]:
    """The choices that say of themselves that they are right."""
    if not isinstance(listed, list) or len(listed) != len(choices):
        return []
    return [
        choice
        for choice, each in zip(choices, listed, strict=True)
        if isinstance(each, dict) and True in (each.get("correct"), each.get("is_correct"))
    ]
