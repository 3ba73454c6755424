"""Anki's text files: a card a line, under headers that begin with #."""

import html
import re
from collections.abc import Iterable, Iterator

from satchel.base.errors import InvalidInput
from satchel.documents.blocks import clean
from satchel.tutor.exercises import ARROW, LETTERS, Exercise, exercise
from satchel.tutor.question_files.cells import alternatives
from satchel.tutor.question_files.delimited import likeliest_separator, split_rows
from satchel.tutor.question_files.gift import GAP
from satchel.tutor.question_files.markup import from_html, from_mixed, refuse_media
from satchel.tutor.question_files.outcomes import Outcome, outcome
from satchel.tutor.records import SkippedQuestion

_HEADERS = re.compile(r"(?:#.*\n)*+")
_KNOWN_HEADER = re.compile(r"(?im)^#(?:separator|html|(?:deck|notetype|guid|tags)(?: column)?):")
_SEPARATORS = {"tab": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "colon": ":", "space": " "}
_NOT_FIELDS = ("guid column", "notetype column", "deck column", "tags column")
_CLOZE = re.compile(r"(?s)\{\{c(\d{1,3})::((?:(?!\{\{c).){0,5000}?)(?:::[^{}]{0,500})?\}\}")
_EXPLANATION = "<div class=explanation>"
# A spreadsheet would run the one as a formula, and Anki takes the other for a comment.
_NOT_TEXT = re.compile(r"(?:^|(?<=[,;]))[-=+@]|^#")


def has_headers(text: str) -> bool:
    return bool(_KNOWN_HEADER.search(_head(text + "\n")))


def read_anki(text: str) -> Iterator[Outcome]:
    head = _head(text + "\n") if has_headers(text) else ""
    pairs = (line[1:].partition(":") for line in head.split("\n"))
    headers = {key.strip().lower(): value for key, _, value in pairs}
    body = "\n" * head.count("\n") + text[len(head) :]
    named = headers.get("separator", "")
    separator = _SEPARATORS.get(named.strip().lower(), named[:1])
    if not separator or separator not in body:  # as after a spreadsheet has saved it again
        separator = likeliest_separator(body)
    others = {headers.get(key, "").strip() for key in _NOT_FIELDS}
    is_html = {"true": True, "false": False}.get(headers.get("html", "").strip().lower())
    for row in split_rows(body, separator):
        fields = [cell for column, cell in enumerate(row.cells, 1) if str(column) not in others]
        front, back, *_ = *fields, "", ""
        if row.fault:
            yield SkippedQuestion(row.line, row.fault)
        elif gaps := sorted({int(gap[1]) for gap in _CLOZE.finditer(front)}):
            yield from (outcome(row.line, _cloze, front, back, gap, is_html) for gap in gaps)
        else:
            yield outcome(row.line, _card, front, back, is_html)


def _head(text: str) -> str:
    found = _HEADERS.match(text)
    return found[0] if found else ""


def _plain(field: str, is_html: bool | None) -> str:
    if is_html is None:
        return from_mixed(field)
    return from_html(field) if is_html else field.strip()


def _card(front: str, back: str, is_html: bool | None) -> Exercise:
    refuse_media(front)
    back, explained, explanation = back.partition(_EXPLANATION)
    answer = _plain(re.sub(r"\[sound:[^\[\]]*\]", "", back), is_html)
    if not answer and not explained:
        refuse_media(back)
        raise InvalidInput("The card has nothing on its back. Write the answer there.")
    return exercise(
        _plain(front, is_html), alternatives(answer), explanation=from_html(explanation)
    )


def _cloze(text: str, extra: str, number: int, is_html: bool | None) -> Exercise:
    refuse_media(text)
    hidden = [_plain(gap[2], is_html) for gap in _CLOZE.finditer(text) if int(gap[1]) == number]
    prompt = _CLOZE.sub(lambda gap: GAP if int(gap[1]) == number else gap[2], text)
    answer = ", ".join(dict.fromkeys(hidden))
    return exercise(_plain(prompt, is_html), [answer], explanation=_plain(extra, is_html))


def to_anki(exercises: Iterable[Exercise], deck: str) -> str:
    name = re.sub(r"(?<=[,;])(?=[-=+@])", " ", " ".join(clean(deck).split()))
    headers = ("separator:tab", "html:true", "notetype:Basic", f"deck:{name}", "tags column:3")
    cards = ("\t".join((_field(_front(each)), _back(each), _tag(each))) for each in exercises)
    return "".join(f"{line}\n" for line in (*(f"#{each}" for each in headers), *cards))


def _front(asked: Exercise) -> str:
    lettered = asked.partners if asked.kind == "match" else asked.choices
    items = [f"{n}. {item}" for n, item in enumerate(asked.choices, 1) if asked.kind == "match"]
    labels = (*LETTERS, *(f"A{letter}" for letter in LETTERS))
    return "\n".join([asked.prompt, *items, *map("{}. {}".format, labels, lettered)])


def _back(asked: Exercise) -> str:
    if asked.kind == "match":
        answer = "\n".join(map(f"{{}} {ARROW} {{}}".format, asked.choices, asked.answers))
    else:
        answer = ("\n" if asked.several else " | ").join(asked.answers)
    explained = asked.explanation or not answer
    return _field(answer) + (
        f"<br>{_EXPLANATION}{_field(asked.explanation)}</div>" if explained else ""
    )


def _field(text: str) -> str:
    """HTML with no tab, line end or quotation mark, so that it needs no quoting."""
    markup = html.escape(clean(text).strip().expandtabs(4), quote=False).replace('"', "&quot;")
    markup = re.sub(r"(?<=[ \n]) ", "&nbsp;", markup).replace("\n", "<br>")
    markup = (
        markup.replace("[sound:", "&#91;sound:").replace("{{", "{&#123;").replace("![", "!&#91;")
    )
    return _NOT_TEXT.sub(lambda sign: f"&#{ord(sign[0])};", markup)


def _tag(asked: Exercise) -> str:
    return "_".join(re.findall(r"\w+", asked.step or ""))
