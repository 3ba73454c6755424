"""SRT and WebVTT subtitles, as a transcript that says each thing once."""

import html
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from pysubs2 import SSAFile

from satchel.documents.blocks import BREAK, SMALL, Block, size, unwrap
from satchel.documents.formats import CourseFile
from satchel.documents.locations import place
from satchel.documents.readers.office.runs import StyledRun, plain_text
from satchel.documents.readers.omissions import Omissions
from satchel.documents.refusals import FileFault

_SILENCE = 10_000  # milliseconds that end a passage
_TOUCHING = 1000  # milliseconds within which a caption can roll on into the next
_ROLLING = 1 / 3  # of captions; where fewer repeat the one before, the speaker does
_SENTENCES = 30  # tokens, after which the end of a sentence ends the paragraph
_LONGEST_CAPTION = 1000  # characters that are compared

_TIME = r"(?:\d{1,2}:)?\d\d?:\d\d?[.,]\d{1,3}"
_CUE_START = re.compile(rf"(?m)^(?: *\d+ *\n)? *({_TIME}) *-+> *({_TIME}).*")
_ASIDE = re.compile(r"(?s)(?:\AWEBVTT|\n\n(?:NOTE|STYLE|REGION))(?!\S)(?:(?!\n\n|\n[^\n]*-->).)*")
_CUE_NAME = re.compile(rf"(?<=\n\n)(?!.*-->).+\n(?={_TIME} *-->)")
_WORD_TIME = re.compile(rf"<{_TIME}>")
_TAG = re.compile(
    r"(?i)<(/?)(su[bp]|s|rt|[biuc]|ruby|font|span|br|lang|v)(?:\.[\w.-]*)?(?: [^<>=]+=[^<>]*| ?/)?>"
    r"|<v(?:\.[\w.-]*)? ([^<>]+)>|<lang [\w-]+>|\{\\[^{}]*\}"
)
_SENTENCE_END = re.compile(r"[.!?…。\uff01\uff1f।؟][\"”\u2019)]?\Z")


class _Caption(NamedTuple):
    start: int
    end: int
    text: str

    @property
    def second(self) -> int:
        return self.start // 1000 + 1


def read(file: CourseFile) -> Iterator[Block]:
    omissions = Omissions()
    captions = _unrolled(_captions(file.text(), omissions))
    said, anchor, last = "", None, None
    for caption in captions:
        silence = last is not None and caption.start - last.end > _SILENCE
        if silence or size(said) > (_SENTENCES if _SENTENCE_END.search(said) else SMALL):
            yield from (Block(said, anchor=anchor), *[BREAK] * silence)
            said = ""
        anchor = anchor if said else caption.second
        said, last = unwrap(f"{said}\n{caption.text}"), caption
    yield Block(said, anchor=anchor)
    omissions.report(file.warn)


def _captions(text: str, omissions: Omissions) -> list[_Caption]:
    """pysubs2 takes comments and the names of cues for speech, so it is given plain SRT."""
    text = re.sub(r"\n\s*\n", "\n\n", text.lstrip())  # it is very slow on many empty lines
    if text.startswith("WEBVTT"):
        text = _WORD_TIME.sub("", _ASIDE.sub("", _CUE_NAME.sub("", text)))
    text, count = _CUE_START.subn(lambda cue: _cue_start(*cue.groups()), f"\n{text}")
    if not count and text.strip():
        raise FileFault(
            "damaged", "the file has no timed captions. If it is text, save it as .txt."
        )
    # It also drops what comes before the first cue, and a number that ends the last.
    empty = _cue_start("0:0,0", "0:0,0")
    cues = SSAFile.from_string(f"{empty}\n{text}{empty}", format_="srt", keep_html_tags=True)
    captions = []
    for cue in sorted(cues, key=lambda cue: cue.start):
        omissions.place = place("second", cue.start // 1000 + 1)
        if said := _spoken(cue.text.replace(r"\N", "\n"), omissions):
            captions.append(_Caption(cue.start, cue.end, said))
    return captions


def _cue_start(*times: str) -> str:
    return "\n\n0\n" + " --> ".join("0:" * (2 - each.count(":")) + each for each in times)


def _spoken(markup: str, omissions: Omissions) -> str:
    """Only known tags are taken out: `x <y and y> z` is text."""
    runs, within, start = [], set[str](), 0
    for tag in (*_TAG.finditer(markup), None):
        text = html.unescape(markup[start : tag.start() if tag else None])
        height = ("sup" in within) - ("sub" in within)
        runs.append(StyledRun(text * ("rt" not in within), "", height, "s" in within))
        if tag:
            closes, word, speaker = tag[1], (tag[2] or "").lower(), tag[3]
            within = within - {word} if closes else within | {word}
            runs.append(StyledRun(f"{speaker}: " if speaker else "\n" * (word == "br")))
            start = tag.end()
    lines = plain_text((run for run in runs if run.text), omissions).split("\n")
    return "\n".join(filter(None, map(unwrap, lines)))


def _unrolled(captions: Sequence[_Caption]) -> Sequence[_Caption]:
    """Live and automatic captions scroll, so that each opens with the end of the one before."""
    repeats = [0, *(_repeated(*pair) for pair in pairwise(captions))]
    if sum(map(bool, repeats)) < _ROLLING * (len(captions) - 1) or not captions:
        return captions
    pairs = zip(captions, repeats, strict=True)
    return [caption._replace(text=caption.text[length:]) for caption, length in pairs]


def _repeated(before: _Caption, caption: _Caption) -> int:
    """How many characters it takes over: a whole line or more, or at least two words."""
    if caption.start - before.end > _TOUCHING:
        return 0
    old, new = before.text[-_LONGEST_CAPTION:], caption.text.replace("\n", " ")
    for word in re.finditer(r"(?m)^|(?<= )(?=\S+\s)", old):
        end = old[word.start() :].replace("\n", " ")
        if new.startswith(end) and not re.match("[A-Za-z0-9]", new[len(end) :]):
            return len(end)
    return 0
