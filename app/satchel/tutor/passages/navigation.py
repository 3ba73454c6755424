"""Questions that name a part of the material, or ask what it is all about. Pure."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, zip_longest
from pathlib import PurePosixPath

from satchel.search import analysis
from satchel.tutor.passages import numbering
from satchel.tutor.passages.intent import Intent
from satchel.tutor.passages.queries import ChunkSpot
from satchel.tutor.passages.small_talk import FIRST_UNSPACED

_OVERVIEW = re.compile(
    r"\b(?:summar(?:y|i[sz]e)|sum up|overview|outline|gist|tl ?dr|recap"
    r"|(?:main|key|important|central|big) (?:point|idea|topic|concept|theme|takeaway|thing)s?"
    r"|what\b.*\b(?:about|covers?|covered|contains?|says?|discuss(?:es)?)$"
    r"|what (?:is|s) (?:in|this$)|what (?:topics|subjects)"
    r"|de que (?:se )?trata|resum(?:e el|en|ir|eme)|de quoi parle|worum geht|zusammenfassung)\b"
    r"|总结|概括|主要内容|讲了什么|讲什么"
)
# What people call the material, and the words with which they ask what it holds.
_MATERIAL = """
    pdf doc docx document file text book ebook textbook epub notes material course class topic
    lesson paper article reading handout slides upload uploaded added attached chapter section part
    page heading content whole entire documento texto archivo libro dokument
    文档 文件 文章 这篇 这本书
"""
_ASKING_FOR = """
    summary summarise summarize sum overview outline gist tl dr tldr recap main key important
    central big point idea concept theme takeaway thing subject cover contain say discuss talk read
    walk learn happen write written brief short quick sentence paragraph bullet word called titled
    named trata resume resumen resumir resumeme parle geht worum zusammenfassung
    总结 概括 主要内容 讲
"""
_THE_FILE = re.compile(r"\b(?:the|this|these|that|my) (?:pdf|docx?|document|file|upload)s?\b")
_TELL_ME = re.compile(r"\b(?:explain|describe|tell me about) (?:this|these|my|the material)\b")
_MANNER = re.compile(  # as in "Summarise it in three lines"
    rf"\b(summary|overview|this|it|points|{'|'.join(_MATERIAL.split())}) "
    r"(?:(?:in|for) (?=an? |\d|one|two|three|four|five|ten|my |me\b)|as |like |using |so ).*"
)
_SUMS_UP = re.compile(
    r"\b(?:abstract|summary|overview|introduction|conclusions?|key points|resumen)\b|小结|摘要|总结"
)


def _stems(words: Sequence[str]) -> set[str]:
    return set(analysis.stems(words, "english"))


_MATERIAL_STEMS = _stems(analysis.words(_MATERIAL))
_FRAME = _MATERIAL_STEMS | _stems(analysis.words(_ASKING_FOR))


@dataclass(frozen=True, slots=True)
class NamedPlace:
    """The part of a topic that a question is about."""

    spots: Sequence[ChunkSpot]  # the most telling first; none where there is no such page
    subject: Sequence[str]  # what else the question names, to be looked for there


def locate(
    question: str, intent: Intent, outline: Callable[[], list[ChunkSpot]], *, in_conversation: bool
) -> NamedPlace | None:
    """None for an ordinary question, which mostly does not need the outline to be read."""
    text = question.casefold()
    words = analysis.words(text)
    folded = " ".join(words)
    overview = bool(_OVERVIEW.search(folded) or _OVERVIEW.search(text))  # Chinese, as typed
    material = not _MATERIAL_STEMS.isdisjoint(_stems(words))

    spots, rest = _in_named_file(text, outline) or (None, text)
    if mention := numbering.mention_in(rest):
        if (found := numbering.spots_at(mention, spots or outline())) is None:
            return None if spots is None else NamedPlace(spots, intent.subject)
        spots, rest = found, rest.replace(mention[0], " part ")
    left = set(analysis.words(_MANNER.sub(r"\1", rest) if overview else rest))
    subject = [word for word in intent.subject if word in left and not _frames(word)]

    if subject and (overview or material or "explain" in words):
        scope = outline() if spots is None else spots
        named = _under_heading(intent, subject, scope)
        if named := named or (_in_file_called(subject, scope) if overview else []):
            spots, subject = named, []
    if spots is not None:
        return NamedPlace(_digest(spots) if overview and not subject else spots, subject)
    if subject or not (
        overview or _THE_FILE.search(folded) or (material and _TELL_ME.search(folded))
    ):
        return None
    if in_conversation and not material and (intent.points_back or not intent.subject):
        return None  # "Summarise that" is about what has just been said
    of_kind = [each for each in outline() if PurePosixPath(each.source).suffix[1:].lower() in words]
    return NamedPlace(_digest(of_kind or outline()), [])


def _frames(word: str) -> bool:
    """Pairs of Chinese characters are judged by their characters."""
    return _stems([word]) <= _FRAME or (word >= FIRST_UNSPACED and set(word) <= _FRAME)


def _in_named_file(
    text: str, outline: Callable[[], list[ChunkSpot]]
) -> tuple[list[ChunkSpot], str] | None:
    """Its spots, and the text with the name gone. "Forces" alone does not name forces.md."""
    if not re.search(r"\w[._/-]\w", text):
        return None
    forms: dict[str, set[str]] = {}
    for source in {spot.source for spot in outline()}:
        path = PurePosixPath(source.casefold())
        for form in (str(path), path.name, path.stem):
            if form in text and re.search(r"\w[._/-]\w", form):
                forms.setdefault(form, set()).add(source)
    named: set[str] = set()
    for form in sorted(forms, key=lambda form: (-len(form), form)):
        text, times = re.subn(rf"(?<![\w-]){re.escape(form)}(?![\w-]|\.\w)", "file", text)
        named |= forms[form] if times else set()
    return ([spot for spot in outline() if spot.source in named], text) if named else None


def _in_file_called(subject: Sequence[str], spots: Sequence[ChunkSpot]) -> list[ChunkSpot]:
    """For a name that is said rather than spelt, as in "Summarise the alpine bees PDF"."""
    sources = {spot.source for spot in spots}
    named = {each for each in sources if _stems(subject) <= _stems(analysis.words(each))}
    return [spot for spot in spots if spot.source in named]


def _under_heading(
    intent: Intent, subject: Sequence[str], spots: Sequence[ChunkSpot]
) -> list[ChunkSpot]:
    """Those under a heading that the question holds whole, and that is all of its subject."""
    said, needed = _stems([*intent.subject, *intent.chatter]), _stems(subject)

    def is_named(heading: str) -> bool:
        words = [word for word in analysis.words(heading) if not word.isdecimal()]
        own = _stems(analysis.content_words(words))
        return needed <= own <= said

    named = set(filter(is_named, {heading for spot in spots for heading in spot.headings}))
    return [spot for spot in spots if not named.isdisjoint(spot.headings)]


def _digest(spots: Sequence[ChunkSpot]) -> list[ChunkSpot]:
    """In an order of which any start gives an idea of the whole. The sources take turns."""
    sources = [list(own) for _, own in groupby(spots, lambda spot: spot.source)]
    rounds = zip_longest(*(_telling_first(sources[each]) for each in _spread(len(sources))))
    return [spot for turn in rounds for spot in turn if spot]


def _telling_first(spots: Sequence[ChunkSpot]) -> list[ChunkSpot]:
    """What sums a source up, its opening, the openings of its sections, and then the rest."""
    openings = [next(section) for _, section in groupby(spots, lambda spot: spot.heading)]
    summaries = [
        each for each in openings if _SUMS_UP.search("".join(each.headings[-1:]).casefold())
    ]
    ordered = [*summaries[:1], spots[0]]
    for some in (summaries, openings, spots):
        ordered += [some[each] for each in _spread(len(some))]
    return list(dict.fromkeys(ordered))


def _spread(count: int) -> Iterator[int]:
    """Each index once: the first, the middle, the quarters, and so on."""
    return iter(sorted(range(count), key=lambda index: f"{index:032b}"[::-1]))
