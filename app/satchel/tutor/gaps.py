"""Prerequisite gaps: taking a model's tags out of its text, and keeping the concepts."""

import re
from collections.abc import Iterable

from satchel.chat.queries import SessionView
from satchel.chat.sessions import SessionEditor
from satchel.tutor.elision import Elision

MAX_CONCEPT_CHARS = 120
MAX_GAPS_IN_A_REPLY = 16
FAMILY = "gap"  # of the session fields that hold them

_FIELD = f"{FAMILY}."


def _so_far(word: str) -> str:
    return "".join(rf"(?:{letter}|\Z)" for letter in word)


_MARKS = "*_`~"  # of emphasis and code
_MARK = f"[{_MARKS}]"
_OPEN, _CLOSE = r"\[(\uff08\uff3b\u3010", r"\])\uff09\uff3d\u3011"
_WORD = f"{_so_far('PRE')}-?{_so_far('REQUISITE')}"
_COLON = r"[ ]?(?:[:\uff1a=]|(?(bracket)[-\u2013\u2014]|\Z)|\Z)"

# The end of the text may stand in for any part, so a match that reaches it may yet be a tag.
_TAG = re.compile(
    rf"""
    (?P<mid_sentence>(?<=[\w,])|(?<=[\w,][ ]))?+
    (?P<fence>(?<=\n)```\w{{0,12}}(?:\n|\Z))?
    (?P<bullet>(?<=\n)(?:(?:[-*+•>]|\#{{1,6}}|\d\d?(?:[.)]|\Z))(?:[ ]{{1,4}}|\Z)){{1,3}})?
    (?P<marks>{_MARK}{{1,4}})?
    (?: (?P<bracket>\\?(?:[{_OPEN}]|\Z)[ ]?{_MARK}{{0,4}})
      | (?<![a-z])(?=(?-i:{_WORD})|{_WORD}\\?(?:_|\Z))  # capitals or an underscore are no prose
      | (?(mid_sentence)(?!))(?P<plain>)                # plain words must open a sentence
    )
    {_WORD}[-\\_ \u2010-\u2013]{{0,3}}{_so_far("GAP")}S?(?(bracket)\]?)
    (?: (?P<shut>{_MARK}{{1,4}}{_COLON}|{_COLON}{_MARK}{{1,4}}) | {_COLON} )
    (?(plain)(?![{_MARKS} ]*\n))                        # and be more than a heading
    (?: (?P<concept>(?:
          (?(bracket) (?:[^\n{_OPEN}{_CLOSE}]|[{_OPEN}][^\n{_CLOSE}]{{0,40}}[{_CLOSE}]?)
          | (?(shut)|(?!(?P=marks))). )
        ){{0,{MAX_CONCEPT_CHARS}}}+)
        (?: (?P<end>(?(bracket)[{_CLOSE}](?(marks)(?:{_MARK}{{1,4}}|\Z))|(?P=marks)))
          | (?=\n) | \Z )
      | (?=[^\n{_CLOSE}]{{{MAX_CONCEPT_CHARS}}})        # never closed, so the answer follows
    )
    (?(bullet)[ .]{{0,4}}(?=\n|\Z))
    (?(fence)\n?(?:```|`{{0,2}}\Z))
    """,
    re.VERBOSE | re.IGNORECASE,
)
_SURELY_BEGUN = re.compile(rf"PRERE|(?i:[{_OPEN}]\W*prere|prere.*[_:])")
# Emphasis, quotes and a full stop, but not the point of ".NET" or the star of "A*".
_WRAPPING = re.compile(r'^[*`~ "“<]+|(?:[`~ \\"”>.…。]|\*\*|(?<=\w\w)\*)+$|\*\*|\\(?=_)')
_NO_GAP = re.compile(
    r"""(?ix)
    [-?_\u2013\u2014]* | n/a | n\.a | (?-i:NA) | nil | null | no | unknown
    | not\ (applicable|needed) | tbd
    | (none|nothing)(\ ?[-,;.(\u2013\u2014].* | \ (\w+ed|found|apparent|yet|so|at|for|here)\b.*)?
    | no\ (\w+\ )?(gaps?|prerequisites?)\b.*
    | \[?((the|earlier|missing|insert)\ )*concept([\ _](name|here))?\]?
    | ningun[oa] | aucune? | keine? | 无 | 没有
    """
)


class GapFilter:
    """Gives the same text however it is split, holding back only what may yet be a tag."""

    def __init__(self) -> None:
        self._found: list[str] = []
        self._held = ""
        self._before = "\n"  # the end of what was shown, less its emphasis and indentation
        self._shown = Elision()

    @property
    def concepts(self) -> list[str]:
        return merge(self._found)[:MAX_GAPS_IN_A_REPLY]

    def feed(self, text: str) -> str:
        return "".join(map(self._take, text))

    def finish(self, *, whole: bool) -> str:
        """What was still held back. A reply that is not `whole` may end in part of a tag."""
        tag = self._tag()
        if not whole and tag and not tag["end"] and _SURELY_BEGUN.search(self._held):
            self._held = ""
            self._shown.cut()
        ending = "\n\n"  # after which nothing may yet be a tag
        return self.feed(ending) + self._shown.finish().removesuffix(ending)

    def _take(self, char: str) -> str:
        self._held += char
        shown = ""
        while self._held:
            if not (tag := self._tag()):
                shown += self._release()
            elif rest := tag.string[tag.end() :]:
                self._found.append((tag["concept"] or "")[:MAX_CONCEPT_CHARS])
                self._held = rest
                self._shown.cut()
            else:
                break
        return shown

    def _tag(self) -> re.Match[str] | None:
        return _TAG.match(self._before + self._held, len(self._before))

    def _release(self) -> str:
        char, self._held = self._held[0], self._held[1:]
        if char not in _MARKS and not (char in " \t" and self._before[-1].isspace()):
            self._before = self._before[-1] + char
        return self._shown.keep(char)


def merge(concepts: Iterable[str]) -> list[str]:
    """Each real concept once, whatever its case, in its first spelling and order."""
    merged: dict[str, str] = {}
    for concept in concepts:
        tidy = _WRAPPING.sub("", "".join(filter(str.isprintable, " ".join(concept.split()))))
        if not _NO_GAP.fullmatch(tidy):
            merged.setdefault(tidy.casefold(), tidy)
    return list(merged.values())


def of_session(session: SessionView) -> list[str]:
    found = []
    for value in session.fields(_FIELD).values():
        match value:
            case [int(order), str(concept)]:
                found.append((order, concept))
    return merge(concept for _, concept in sorted(found))


def remember(session: SessionEditor, concepts: Iterable[str]) -> None:
    """A field for each concept, so that those found on two devices add up."""
    known = of_session(session)
    new = merge([*known, *concepts])[len(known) :]
    for order, concept in enumerate(new, len(session.fields(_FIELD))):
        session.set_field(_FIELD + concept.casefold()[:MAX_CONCEPT_CHARS], [order, concept])
