"""A passage as lines and sentences, and which of those can be read on their own."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from satchel.documents.blocks import unwrap
from satchel.documents.locations import heading_in
from satchel.documents.passages import sentence_ends
from satchel.prompt.material import Chunk
from satchel.search.analysis import language_of
from satchel.tutor.writing.wordlists import (
    ARTICLES,
    COMMANDS,
    LEANING_OPENERS,
    POINTERS,
    PRONOUNS,
    VERBS,
)

UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # kana and Han, for use in a character class
_LETTER = rf"(?:[^\W_{UNSPACED}]++|[\u0300-\u036f\u064b-\u065f\u0900-\u0963\u0966-\u0dff])"
WORD = re.compile(rf"{_LETTER}++(?:['\u2019-]{_LETTER}++)*+")
HAS_UNSPACED = re.compile(f"[{UNSPACED}]")
EMPHASIS = re.compile(r"(?<![A-Za-z0-9*_])(\*{1,3}|_{1,2})([^\W\d_][^*_\n]{0,60})(?<! )\1(?![a-z])")

_FEWEST_WORDS, _MOST_WORDS = 5, 45
_WRAPPED = 55  # characters; a shorter line was ended on purpose
_BULLET = re.compile(r"\s*(?:[-*•▪●○\u2013]|\d{1,3}[.)])\s+")
_ENTRY_START = re.compile(r"[^.,:]{1,40}(?::| [-\u2013—=]) ")
_FULL_STOP = re.compile(r"[.。।][\"”\u2019)]?$")
# A full stop after a unit or a symbol, which `sentence_ends` takes for an initial's.
_AFTER_SYMBOL = re.compile(
    r"\. (?=[A-Z][a-z ])(?:(?<=[\d/][A-Za-z]\. )|(?<=\d [A-Za-z]\. )|(?<= [a-oq-uw-z]\. ))"
)
_NO_STUDY = re.compile(
    r"(?i)[\W\d]*(?:(?:\w+ )?(?:references|bibliography|contents|exercises|objectives|outcomes)"
    r"|(?:further|required|recommended|suggested|optional) (?:readings?|materials?|texts?)\b.*"
    r"|(?:review|conceptual|practice|discussion|study) (?:questions|problems)|problems.{0,15}"
    r"|table of contents|see also|external links|works cited|readings|index|acknowledge?ments"
    r"|(?:worked )?example [\d.]+.*|solutions?|copyright|licen[cs]e|footnotes"
    r"|bibliograf[ií]a|referencias|índice|ejercicios|références|exercices|参考文献|目录|练习|习题)\W*"
)
_NOTE_MARKS = re.compile(r"\[(?:\d[\d,\u2013 -]{0,12}|[a-z]|\w+ \d+|citation needed)\](?::\s?\d+)?")
_ASIDE = re.compile(
    r" ?\((?:(?:[Ss]ee|[Cc]f\.|Fig|Table|pp?\.)[^()]{0,60}"
    r"|[A-Z][^()\d]{1,50}(?:,|al\.) (?:19|20)\d\d[^()]{0,60})\)"
)
_CONNECTIVE = re.compile(
    r"(?:(?:However|Thus|Therefore|Hence|Moreover|Furthermore|Additionally|Nevertheless|Indeed"
    r"|Consequently|In addition|In fact|In general|In other words|In contrast|For example|For "
    r"instance|As a result|On the other hand|Sin embargo|Además|Por ejemplo|Por tanto),? (?!to )"
    r"|But |(?:Note|Recall|Remember) that |(?:因此|但是|然而|此外|所以|例如|不过|事实上)[\uff0c,]?)"
)
_RUN_IN_LABEL = re.compile(r"[A-Z][\w&/' -]{1,40}: (?=[A-Z]\w* [a-z])")
_DEBRIS = re.compile(
    r"[\\{}<>|@#\[\]_*©^\ufffd]|://|www\.|\.\.|…| [.,] |\$\$|:[a-z]+:|\([a-h]\)|\w\(\)|[?\uff1f]"
)
_REFERENCE = re.compile(
    r"\b(?:(?:fig(?:ure|ura)?s?|tabl[ea]s?|eq(?:uation)?s?|chapters?|sections?|pages?|pp?|vol"
    r"|examples?|exercises?|problems?|appendix|slides?|steps?|parts?)\.? ?\(?\d"
    r"|the (?:figure|diagram|graph|table|picture|image|above|following|next \w+ section)\b"
    r"|(?:above|below|earlier|as follows)[.,:)]|(?:will|should) be able to|et al\b|isbn|doi\b"
    r"|all rights reserved|retrieved |archived from|represented by|such (?!as|that))"
)
_CITATION = re.compile(r"[A-Z][\w-]+, [A-Z]\.|\((?:19|20)\d\d[a-z]?\)[.,]|\d\(\d+\)")
_OWN_COURSE = re.compile(r"\bthis (?=course|class\b|semester)")
_HARKS_BACK = re.compile(
    r"The (?:answer|other|same|remaining|rest|result|(?:first|second|last) (?:one|two|is|was))\b"
    r"|(?:\w+ ){1,2}(?:then|again|instead|likewise) "
)
_UNSPACED_LEANING = re.compile(
    r"^.{0,8}(?:[他她它其该此]|另)|[这该我]|那[些个里]|本[节章书文]|[上下]述|如[图下表]|[上下][图面]|以下|[前后]者"
    r"|^(?:而|但|也|并|同[时样]|[然随之]后|假设|注意|请|现在|それ|これ|この|その)"
)
_WORKING = re.compile(
    r"\d ?[-+\u00d7*/÷] ?\(?\d[^=]{0,25}=|=[^=,;]{1,40}=|\d[^?]{0,200}\?|Calculate |Suppose "
)
_SUPPOSED = re.compile(r"(?:An?|The|You \w+ an?) [\d.,]+[ -][a-zA-Z]{1,2} |If .*\d")
_PICTURE = re.compile(r"\(a\) |.*? (?:(?:is|are) shown|labell?ed as|is labell?ed|by an arrow)\b")
_DIGIT = re.compile(r"\d")
_SUMMING_UP = re.compile(r"(?:This|These|Such an?|Est[aeo]s?|Cette|Ce|Diese[rs]?) |这")
_BRACKETS = (("(", ")"), ("“", "”"), ("«", "»"), ("\uff08", "\uff09"))
_CLAUSE_OPENERS = frozenset({"when", "if", "because", "although", "as", "once", "while"})
_PEOPLE = frozenset({"he", "she", "him", "her", "his"})


@dataclass(frozen=True, slots=True)
class Sentence:
    text: str  # without its bullet, note marks and emphasis
    alone: bool  # whether it makes sense without its neighbours
    complete: bool  # whether it has its full stop
    lead: str  # the sentence before, where this one says "This ..." of it and needs nothing else
    stressed: tuple[str, ...]  # what was bold or italic


@dataclass(frozen=True, slots=True, eq=False)
class Excerpt:
    """A passage, taken apart."""

    chunk_id: str
    source: str
    language: str
    heading: str  # the nearest
    lines: list[str]  # paragraphs, list items and table rows, without the headings
    sentences: list[Sentence]
    for_study: bool  # False for a bibliography, a set of exercises and the like


def read(chunk: Chunk) -> Excerpt:
    headings = heading_in(chunk.location).split(" > ")
    language = language_of(chunk.text[:600].lower().split())
    lines = [line for line in lines_of(chunk.text) if line not in headings]
    sentences = [each for line in lines for each in _sentences(line, language)]
    for_study = not _NO_STUDY.fullmatch(headings[-1])
    return Excerpt(chunk.id, chunk.source, language, headings[-1], lines, sentences, for_study)


def lines_of(text: str) -> Iterator[str]:
    """With wrapped lines joined, and without bullets and note marks."""
    for paragraph in _NOTE_MARKS.sub("", text).split("\n\n"):
        groups: list[list[str]] = []
        for line in paragraph.splitlines():
            if groups and _runs_on(groups[-1][-1], line):
                groups[-1].append(line)
            elif line.strip():
                groups.append([line])
        for group in groups:
            start = bullet.end() if (bullet := _BULLET.match(group[0])) else 0
            yield unwrap("\n".join(group)[start:]) if group[1:] else group[0][start:].strip()


def split(line: str) -> list[str]:
    ends = sorted([*sentence_ends(line), *(stop.end() for stop in _AFTER_SYMBOL.finditer(line))])
    parts = (line[start:end].strip() for start, end in pairwise([0, *ends, len(line)]))
    return [part for part in parts if part]


def length(text: str) -> int:
    """In words, of which one is about two characters of Chinese or Japanese."""
    unspaced = 0 if text.isascii() else len(HAS_UNSPACED.findall(text))
    return text.count(" ") + 1 + unspaced // 2


def plain(text: str) -> str:
    return EMPHASIS.sub(r"\2", text) if "*" in text or "_" in text else text


def is_clean(text: str) -> bool:
    """Whether it is free of markup, code, links, references and cut formulas."""
    return not (
        _DEBRIS.search(text)
        or _REFERENCE.search(text.lower())
        or _CITATION.search(text)
        or any(text.count(left) != text.count(right) for left, right in _BRACKETS)
        or text.count('"') % 2
    )


def _runs_on(before: str, line: str) -> bool:
    if _BULLET.match(line) or " | " in line or " | " in before or _ENTRY_START.match(line):
        return False
    wide = len(before) * (2 if HAS_UNSPACED.search(before) else 1) >= _WRAPPED
    return wide or line.lstrip()[:1].islower()


def _sentences(line: str, language: str) -> Iterator[Sentence]:
    numbered = _DIGIT.search(line)
    apparatus = _CITATION.match(line) or _PICTURE.match(line)
    worked = numbered and _WORKING.search(line)
    before = ""
    for marked in split(line):
        text = _trimmed(plain(marked))
        # The figures of a worked example are made up, and say nothing without the rest of it.
        made_up = _DIGIT.search(text) if worked else _SUPPOSED.match(text)
        alone = not (apparatus or made_up) and _stands_alone(text, language)
        sums_up = before and _SUMMING_UP.match(text) and length(text) < 20 and is_clean(text)
        yield Sentence(
            text,
            alone=alone,
            complete=bool(_FULL_STOP.search(text[-2:])),
            lead=before if sums_up else "",
            stressed=() if text == marked else tuple(m[2] for m in EMPHASIS.finditer(marked)),
        )
        before = text if alone else ""


def _trimmed(text: str) -> str:
    """Without what ties it to its place and adds nothing."""
    text = _ASIDE.sub("", text) if "(" in text else text
    if lead := _CONNECTIVE.match(text) or _RUN_IN_LABEL.match(text):
        rest = text[lead.end() :]
        return rest[:1].upper() + rest[1:] if rest[1:2] != " " or rest[0] == "a" else rest
    return text


def _stands_alone(text: str, language: str) -> bool:
    if not _FEWEST_WORDS <= length(text) <= _MOST_WORDS or text.endswith((":", ",", ";", "!")):
        return False
    if text[0].islower() or not text[0].isalnum():
        return False
    if HAS_UNSPACED.search(text):
        return not _UNSPACED_LEANING.search(text) and is_clean(text)
    words = WORD.findall(_OWN_COURSE.sub("", text.lower().replace("'", " ").replace("\u2019", " ")))
    return bool(words) and not (
        words[0] in LEANING_OPENERS[language]
        or (words[0] in COMMANDS and words[1:2] not in (["is"], ["are"], ["of"]))
        or not POINTERS[language].isdisjoint(words)
        or _HARKS_BACK.match(text)
        or _has_loose_pronoun(text, words, language)
        or _is_title(text, words, language)
        or not is_clean(text)
    )


def _is_title(text: str, words: list[str], language: str) -> bool:
    """Or a caption: most of it has capitals, or none of it could be a verb."""
    if sum(map(str.islower, text.split())) * 2 < len(words) - 2:
        return True
    verbless = VERBS.isdisjoint(words) and not any(word.endswith(("s", "ed")) for word in words)
    return verbless and language == "english" and not ARTICLES.isdisjoint(words)


def _has_loose_pronoun(text: str, words: list[str], language: str) -> bool:
    """Whether one comes too early to stand for anything in the sentence."""
    pronouns = PRONOUNS[language]
    if pronouns.isdisjoint(words):
        return False
    # "In 1905, he ..." starts only after its comma.
    rest = text.lower().partition(", ")[2] if words[0] not in _CLAUSE_OPENERS else ""
    early = not pronouns.isdisjoint([*words[:4], *WORD.findall(rest)[:1]])
    nobody_named = text[1:].islower() and not _PEOPLE.isdisjoint(words)
    return early or nobody_named
