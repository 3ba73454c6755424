"""A place in a text where a gap could be left, and whether it would be a fair one."""

import re
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Literal

from satchel.search.analysis import stems, words
from satchel.tutor.writing.sentences import HAS_UNSPACED, length
from satchel.tutor.writing.wordlists import FUNCTION_WORDS

GAP = "_____"

_OTHER_FORM = re.compile(
    r" ?[(\uff08](?:(?:abbreviated|or|also|symbol|also called|also known as) )?"
    r"([^\W\d][\w./·&' -]{0,40})[)\uff09]"
)
_ALIAS = re.compile(r",? (?:or|also (?:called|known as)) (?:an? |the )?([^\W\d][\w' -]{2,30}),")
_SYMBOL = re.compile(r", \w,| [b-z](?= (?:is|of) )")
_AFTERTHOUGHT = re.compile(r"[;:] |, (?:where|which|and|but|so) ")


@dataclass(frozen=True, slots=True, kw_only=True)
class Blank:
    before: str
    answers: tuple[str, ...]  # the first is what stood in the gap
    after: str
    worth: float  # how good a question it makes
    kind: Literal["term", "number"] = "term"
    defined: bool = False  # whether the text says what the answer is
    year: bool = False  # for which near is not enough

    @property
    def prompt(self) -> str:
        return f"{self.before}{GAP}{self.after}"


def term_blank(text: str, start: int, end: int, worth: float, *, defined: bool = False) -> Blank:
    """Another form of the term that follows it goes into the gap too, and is accepted."""
    answers = [text[start:end]]
    other = _OTHER_FORM.match(text, end) or (_ALIAS.match(text, end) if defined else None)
    if other and _is_other_form(other, answers[0]):
        answers.append(other[1])
        end = other.end()
    elif defined and (symbol := _SYMBOL.match(text, end)):
        end = symbol.end()
    return Blank(
        before=text[:start], answers=tuple(answers), after=text[end:], worth=worth, defined=defined
    )


def fair(blank: Blank, language: str) -> Blank | None:
    """The blank, cut short if its end gives the answer away. None if that does not help."""
    if not any(gives_away(blank.prompt, each, language) for each in blank.answers):
        return blank
    cut = _AFTERTHOUGHT.search(blank.after)
    if cut and length(blank.before + blank.after[: cut.start()]) >= 5:
        return fair(replace(blank, after=blank.after[: cut.start()] + "."), language)
    return None


def gives_away(prompt: str, answer: str, language: str) -> bool:
    """Whether it holds the answer, all its words in any form, or its initials."""
    if HAS_UNSPACED.search(answer):
        return answer in prompt
    if answer[0].isdigit() or len(answer) < 3:
        return bool(re.search(rf"(?<!\w){re.escape(answer)}(?!\w)", prompt, re.ASCII))
    parts = words(answer)
    wanted = [word for word in parts if word not in FUNCTION_WORDS[language]] or parts
    initials = "".join(word[0] for word in wanted).upper()
    if answer.casefold() in prompt.casefold() or (len(wanted) > 1 and f" {initials} " in prompt):
        return True
    return set(stems(wanted, language)) <= set(stems(words(prompt), language))


def shuffled(prompt: str, choices: list[str]) -> list[str]:
    """In an order that is the same on every device, and has nothing to do with the right one."""
    return sorted(choices, key=lambda each: sha256(ascii((prompt, each)).encode()).digest())


def _is_other_form(other: re.Match[str], term: str) -> bool:
    """An abbreviation, a translation or a stated synonym, as opposed to a remark."""
    form = other[1]
    announced = not other[0].lstrip(" (\uff08").startswith(form)
    abbreviation = " " not in form and len(form) < len(term) and form[0].lower() in term.lower()
    short = form.isupper() or len(form) <= 5
    translation = HAS_UNSPACED.search(term) and form.isascii()
    return bool(announced or translation or (abbreviation and short))
