"""Moodle's GIFT, read by the rules of Moodle's own importer."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

from satchel.base.errors import InvalidInput
from satchel.tutor.exercises import ARROW, Exercise, Kind, Option, is_term
from satchel.tutor.question_files.gift_notes import Parts, restored
from satchel.tutor.question_files.gift_sections import (
    CATEGORY,
    GiftSection,
    gift_sections,
    unmasked,
)
from satchel.tutor.question_files.markup import from_html, from_mixed, refuse_media
from satchel.tutor.question_files.outcomes import Outcome, outcome

GAP = "_____"
NUMBER = r"[-+]?(?:\d{1,40}(?:\.\d{1,40})?|\.\d{1,40})(?:[eE][-+]?\d{1,3})?"

_SIGNED_ANSWERS = re.compile(r"(?<!\\)\{\s*+(?:[=~#]|(?:T|F|TRUE|FALSE)\s*+[#}])")
_TITLE = re.compile(r"(?s)::(.*?)::")
_FORMAT = re.compile(r"\s*\[(html|markdown|moodle|plain)\]")
_WEIGHT = re.compile(r"\s*%\s*([-+]?\d{1,9}(?:[.,]\d{0,20})?)\s*%")
_TRUTH = re.compile(r"(?is)(T|TRUE|F|FALSE)\s*(?:#([^#]*)(?:#(.*))?)?")
_QUANTITY = re.compile(rf"({NUMBER})\.?(?:\s*:\s*({NUMBER})?)?")
_RANGE = re.compile(rf"({NUMBER})\s*\.\.\s*({NUMBER})")
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?!\d{3}(?!\d))(?=\d)|(?<=\b0),(?=\d)")
_ANY_SIGN = re.compile(r"(?=[=~])")
# Where each answer has its own line, the = of "F = ma" starts no other.
_LINE_SIGN = re.compile(r"(?m)(?=~)|^(?=[ \t]*=)|(?<=\S[ \t])(?==[^\s=])")
_SIGNED_LINE = re.compile(r"(?m)^[ \t]*[=~]")
_CLOZE = re.compile(r"\d*:[A-Z_]+:")
_WILDCARD = re.compile(r"[^\W\d_]\*|(?<!\\)\*[^\W\d_]")
_NO_STEP = re.compile(
    r"(?i)top|\$\w+\$|default(?: for .*)?|(?:défaut pour|standard für|por defecto en) .*"
)


@dataclass(frozen=True, slots=True)
class _GiftAnswer:
    sign: str
    credit: Fraction
    source: str  # still masked, and with its format's marker
    feedback: str


def count_questions(text: str) -> int:
    """Roughly, to tell GIFT from other text."""
    return len(_SIGNED_ANSWERS.findall(text))


def read_gift(text: str) -> Iterator[Outcome]:
    step = None
    for section in gift_sections(text):
        if CATEGORY.match(section.text):
            step = step_of(section)
        else:
            yield outcome(section.line, _exercise, section, step)


def step_of(category: GiftSection) -> str | None:
    path = unmasked(CATEGORY.sub("", category.text, count=1))
    names = [name.replace("//", "/").strip() for name in re.findall(r"(?://|[^/])+", path)]
    return names[-1] if names and names[-1] and not _NO_STEP.fullmatch(names[-1]) else None


def _exercise(section: GiftSection, step: str | None) -> Exercise:
    return restored(parts_of(section, step), section.comments)


def parts_of(section: GiftSection, step: str | None) -> Parts:
    text, title = section.text, ""
    if titled := _TITLE.match(text):
        text, title = text[titled.end() :].strip(), titled[1]
    before, answers, after = _around_answers(text)
    marked = _FORMAT.match(before)
    style = marked[1] if marked else "moodle"
    prompt = _essential(before + GAP + after if after else before, style) or _text(title, "plain")
    answers, explanation = answers.rsplit("####", 1) if "####" in answers else (answers, "")
    kind, options = _answers(answers.strip(), style)
    return {
        "kind": kind,
        "prompt": prompt,
        "options": tuple(options),
        "explanation": _text(explanation, style),
        "step": step,
    }


def _around_answers(text: str) -> tuple[str, str, str]:
    opened, closed = text.count("{"), text.count("}")
    if not opened and not closed:
        raise InvalidInput("This is a description, not a question. Add its answers in { }.")
    if opened != closed or text.find("}") < text.find("{"):
        fault = "A { is not closed. Add the }" if opened > closed else "A } has no {. Add the {"
        raise InvalidInput(fault + r", or write a brace that is text as \{ or \}.")
    before, _, rest = text.partition("{")
    if opened > 1 or _CLOZE.match(rest):
        raise InvalidInput(
            r"GIFT has one pair of { } to a question, and no Cloze gaps. Make each gap its own"
            r" question, and write a brace that is text as \{ or \}."
        )
    answers, _, after = rest.partition("}")
    return before, answers, after


def _text(source: str, style: str, *, essential: bool = False) -> str:
    if marked := _FORMAT.match(source):
        source, style = source[marked.end() :], marked[1]
    if style not in ("html", "markdown"):  # a line that is only wrapped, unlike one with \n
        source = " ".join(filter(None, map(str.strip, source.split("\n"))))
    text = unmasked(source).strip()
    if essential and style != "plain":
        refuse_media(text)
    return from_html(text) if style == "html" else from_mixed(text) if style == "moodle" else text


def _essential(source: str, style: str) -> str:
    """Text without which the question cannot be answered. Feedback can do without its picture."""
    return _text(source, style, essential=True)


def _answers(source: str, style: str) -> tuple[Kind, list[Option]]:
    if not source:
        return "text", []
    if source.startswith("#"):
        return "number", _numbers(source[1:].partition("~")[0], style)
    if truth := _TRUTH.fullmatch(source):
        if_wrong, if_right = (_text(each or "", style) for each in truth.groups()[1:])
        return "choice", [
            Option(name, 1.0, if_right)
            if name[0] == truth[1][0].upper()
            else Option(name, 0.0, if_wrong)
            for name in ("True", "False")
        ]
    if "~" in source:
        return "choice", _choices(_listed(source, style), style)
    if "=" in source and ARROW in source:
        return "match", [_pair(each, style) for each in _split(source)]
    return _short_answers(_listed(source, style), style)


def _split(source: str) -> list[str]:
    signs = _LINE_SIGN if len(_SIGNED_LINE.findall(source)) > 1 else _ANY_SIGN
    return [each.strip() for each in signs.split(source) if each.strip()]


def _listed(source: str, style: str) -> list[_GiftAnswer]:
    answers = []
    for each in _split(source):
        sign = each[0] if each[0] in "=~" else ""
        each = each.removeprefix(sign)
        credit = Fraction(sign == "=" or "~" not in source)
        if weight := _WEIGHT.match(each):
            credit, each = Fraction(weight[1].replace(",", ".")) / 100, each[weight.end() :]
        text, _, feedback = each.partition("#")
        answers.append(_GiftAnswer(sign, credit, text.strip(), _text(feedback, style)))
    return answers


def _choices(answers: list[_GiftAnswer], style: str) -> list[Option]:
    right = [each for each in answers if each.credit > 0]
    one_will_do = any(each.sign == "=" and each.credit == 1 for each in right)
    # Three times 33.3% are to make a whole.
    whole = Fraction(1) if one_will_do or len(right) < 2 else sum(each.credit for each in right)
    if len(right) == 1:
        _need_full_credit(right)
    return [
        Option(
            _essential(each.source, style),
            float(each.credit / whole if 0 < each.credit <= 1 else each.credit),
            each.feedback,
        )
        for each in answers
    ]


def _pair(source: str, style: str) -> Option:
    item, arrow, partner = source.removeprefix("=").partition(ARROW)
    if not arrow:
        raise InvalidInput(f"Each answer of a match needs an arrow: =item {ARROW} partner.")
    return Option(_essential(item, style), partner=_text(partner, _unless_html(style)))


def _short_answers(answers: list[_GiftAnswer], style: str) -> tuple[Kind, list[Option]]:
    answers = _without_catch_all(answers)
    # Even in an HTML question these are typed, so that <br> may be the answer.
    typed = [_essential(each.source, _unless_html(style)) for each in answers]
    typed = [re.sub(r"^\*([^*]*[^*\\])\*$", r"\1", each).strip() for each in typed]
    options = [
        Option(text.replace(r"\*", "*"), float(each.credit), each.feedback)
        for text, each in zip(typed, answers, strict=True)
    ]
    # A rule would fail the answers that a wildcard lets through.
    right = [text for text, each in zip(typed, answers, strict=True) if each.credit == 1]
    by_rule = all(is_term(text) and not _WILDCARD.search(text) for text in right)
    return "term" if by_rule else "text", options


def _unless_html(style: str) -> str:
    return "moodle" if style == "html" else style


def _numbers(source: str, style: str) -> list[Option]:
    return [_number(each) for each in _without_catch_all(_listed(source, style))]


def _number(answer: _GiftAnswer) -> Option:
    text = _DECIMAL_COMMA.sub(".", unmasked(answer.source).replace("\u2212", "-"))
    if span := _RANGE.fullmatch(text):
        low, high = sorted(map(Decimal, span.groups()))
        value, tolerance = f"{(low + high) / 2:f}", (high - low) / 2
    elif quantity := _QUANTITY.fullmatch(text):
        value, tolerance = quantity[1], Decimal(quantity[2] or 0)
    else:
        raise InvalidInput(
            f"The answer {text!r:.60} is no plain number. Write it as 1500, 1.5:0.1 or 1..2,"
            " and name any unit in the question."
        )
    return Option(value, float(answer.credit), answer.feedback, float(tolerance))


def _without_catch_all(answers: list[_GiftAnswer]) -> list[_GiftAnswer]:
    answers = [each for each in answers if each.source != "*" or each.credit == 1]
    _need_full_credit(answers)
    return answers


def _need_full_credit(answers: list[_GiftAnswer]) -> None:
    if not any(each.credit >= 1 for each in answers):
        raise InvalidInput("No answer earns full credit. Put = before the right one.")
