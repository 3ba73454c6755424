"""Writing GIFT that Moodle accepts, and that reads back to the same exercises."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from fractions import Fraction

from satchel.documents.blocks import clean
from satchel.tutor.exercises import ARROW, Exercise, Option
from satchel.tutor.question_files.gift import NUMBER, parts_of, step_of
from satchel.tutor.question_files.gift_notes import note_for
from satchel.tutor.question_files.gift_sections import gift_sections

# Moodle refuses a whole file for one weight that is not in its list.
_GRADES = (
    0,
    1,
    0.9,
    5 / 6,
    0.8,
    0.75,
    0.7,
    2 / 3,
    0.6,
    0.4,
    0.3,
    0.05,
    *(1 / n for n in range(2, 11)),
)
_MAX_CATEGORY_CHARS = 250
_NO_CATEGORY = "Default for Satchel"  # GIFT has no way to leave a category but to name another
_RESERVED = re.compile(r"[\\:#=~{}]")
_READ_AS_MARKUP = re.compile(r"^[\[%/$]|[<&]|!\[|\[sound")
_QUANTITY = re.compile(
    rf"({NUMBER}|-?\d{{1,9}}/[1-9]\d{{0,8}})\s*((?![xX\u00d7*^]\s*\d)[^\d\s.,/].*)?"
)


def to_gift(exercises: Iterable[Exercise]) -> str:
    blocks: list[str] = []
    step = category_step = None
    for each in exercises:
        if each.step != step:
            blocks.append(_category(step := each.step))
            category_step = step_of(next(gift_sections(blocks[-1])))
        question = _question(each)
        read = parts_of(next(gift_sections(question)), category_step)
        blocks.append(note_for(each, read) + question)
    return "".join(f"{block}\n\n" for block in blocks)


def _category(step: str | None) -> str:
    name = " ".join(clean(step or "").split())[:_MAX_CATEGORY_CHARS].strip("/ ")
    return "$CATEGORY: " + (name.replace("\\", "\\\\").replace("/", "//") or _NO_CATEGORY)


def _question(asked: Exercise) -> str:
    prompt, explanation, opening = asked.prompt, asked.explanation, "{"
    numbers = _plain_numbers(asked.options) if asked.kind == "number" else None
    if asked.kind == "choice":
        answers = _true_or_false(asked) or _choices(asked)
    elif asked.kind == "match":
        answers = [
            f"={_text(o.text, arrows=False)} {ARROW} {_escaped(o.partner)}" for o in asked.options
        ]
    elif asked.kind == "text":  # as a short answer, Moodle would pass only the very same words
        answers, explanation = [], "\n".join([*asked.answers, explanation])
    elif numbers:
        values, unit = numbers
        opening, prompt = "{#", f"{prompt} (in {unit})" if unit else prompt
        answers = _typed(asked.options, values)
    else:
        typed = (_text(each.text, arrows=False).replace("*", r"\*") for each in asked.options)
        answers = _typed(asked.options, list(typed))
    if _text(explanation):
        answers.append(f"####{_text(explanation)}")
    body = "".join(f"\n\t{each}" for each in answers) + "\n" * bool(answers)
    if any(_READ_AS_MARKUP.search(each) for each in asked.partners):  # they take no marker
        return f"[plain]{_escaped(prompt)} {opening}{body}}}"
    return f"{_text(prompt)} {opening}{body}}}"


def _escaped(text: str) -> str:
    return _RESERVED.sub(r"\\\g<0>", clean(text).strip()).replace("\n", r"\n")


def _text(text: str, *, arrows: bool = True) -> str:
    """Outside a choice, an arrow in an answer makes a match, and cannot be escaped."""
    text = _escaped(text) if arrows else _escaped(text).replace(ARROW, "\u2192")
    return f"[plain]{text}" if _READ_AS_MARKUP.search(text) else text


def _feedback(option: Option, *, arrows: bool = True) -> str:
    return f" #{text}" if (text := _text(option.feedback, arrows=arrows)) else ""


def _true_or_false(asked: Exercise) -> list[str]:
    if asked.choices != ["True", "False"] or {each.credit for each in asked.options} != {0, 1}:
        return []
    wrong, right = sorted(asked.options, key=lambda each: each.credit)
    feedback = f" #{_text(wrong.feedback)} #{_text(right.feedback)}"
    return [right.text.upper() + (feedback if wrong.feedback or right.feedback else "")]


def _choices(asked: Exercise) -> list[str]:
    grades = _shared(asked.options) if asked.several else _grades(asked.options)
    signs = ["=" if grade == 1 else f"~{_weight(grade) if grade else ''}" for grade in grades]
    if set(signs) == {"="}:  # only a ~ makes it a choice
        signs[-1] = f"~{_weight(1)}"
    return [
        sign + _text(o.text) + _feedback(o) for sign, o in zip(signs, asked.options, strict=True)
    ]


def _typed(options: Sequence[Option], texts: Sequence[str]) -> list[str]:
    return [
        f"={'' if grade == 1 else _weight(grade)}{text}{_feedback(option, arrows=False)}"
        for option, text, grade in zip(options, texts, _grades(options), strict=True)
    ]


def _plain_numbers(options: Sequence[Option]) -> tuple[list[str], str] | None:
    """Each as GIFT writes it, and the one unit of them all. None if they do not come to that."""
    values, units = [], set()
    for each in options:
        if not (quantity := _QUANTITY.fullmatch(each.text)) or not each.text.isprintable():
            return None
        value = f"{float(Fraction(quantity[1])):.12g}" if "/" in quantity[1] else quantity[1]
        margin = f":{Decimal(f'{each.tolerance:.12g}')}" if each.tolerance else ""
        values.append(value + margin)
        units.add(quantity[2] or "")
    return (values, units.pop()) if len(units) == 1 and "".join(values).isascii() else None


def _grades(options: Sequence[Option]) -> list[float]:
    best = max(each.credit for each in options)
    return [1 if each.credit == best else _nearest(each.credit) for each in options]


def _shared(options: Sequence[Option]) -> list[float]:
    """The right choices' grades must add up to 1, and none is between a tenth and a twentieth."""
    grades = [_nearest(each.credit) for each in options]
    right = [index for index, each in enumerate(options) if each.credit > 0]
    if abs(sum(grades[index] for index in right) - 1) > 1e-6 or 1 in grades:
        count = len(right)
        tenths = max(0, 20 - count)
        shares = [1 / count] * count if count <= 10 else [0.1] * tenths + [0.05] * (20 - 2 * tenths)
        for rank, index in enumerate(right):
            grades[index] = shares[rank] if rank < len(shares) else 0
    return grades


def _nearest(credit: float) -> float:
    grade = min(_GRADES, key=lambda each: abs(each - abs(credit)))
    return -grade if credit < 0 and grade else grade


def _weight(grade: float) -> str:
    return f"%{grade * 100:.7g}%"
