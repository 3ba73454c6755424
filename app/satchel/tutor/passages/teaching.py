"""The passages that teach a step, as opposed to those that announce it or ask about it."""

import re
from collections.abc import Sequence
from itertools import pairwise

from satchel.prompt.material import Chunk
from satchel.search import analysis
from satchel.tutor.library import Library
from satchel.tutor.passages.queries import ChunkSpot, outline_of

CANDIDATES = 24  # beyond those wanted, since the best matches are often lists and exercises
NEAR = 0.5  # of the best passage's worth
LEAST_PROSE = 0.3  # of a passage, or it teaches nothing
RESTATED = 0.75  # the overlap in words at which a line is the step itself
ECHO = 0.5  # what is left of a score that the step's own words have raised
ANNOUNCED_HERE = 1.3  # a source that lists a step among its objectives goes on to teach it

# Objectives and exercises open with these. They say what to do, and not with what.
TASK_VERBS = frozenset(
    analysis.words(
        """
        analyse analyze apply assess calculate classify compare compute construct contrast convert
        define demonstrate derive describe determine discuss distinguish establish estimate evaluate
        examine explain express find identify illustrate interpret justify know learn list name
        observe outline predict prove recall recognise recognize relate show sketch solve state
        study summarise summarize tell understand use verify write
        """
    )
)
_ITEM = re.compile(r"\s*(?:[•◦▪●■\uf0b7]|(?:[-*\u2013]|\(?\w{1,2}[.)])\s)")


def teaching_passages(library: Library, topic: str, step: str, count: int) -> list[Chunk]:
    """At most `count`, the best first. For a step that is a heading, those under it, in order."""
    under = [spot.id for spot in _under(outline_of(library, topic), step)]
    section = library.resolve(topic, under[: count + CANDIDATES])
    teaching = [each for each in section if _prose_share(each, step) >= LEAST_PROSE]
    return (teaching or _best_matches(library, topic, step, count))[:count]


def _under(outline: Sequence[ChunkSpot], step: str) -> list[ChunkSpot]:
    wanted = analysis.words(step)
    headings = {heading for spot in outline for heading in spot.headings}
    named = {heading for heading in headings if analysis.words(heading) == wanted}
    return [spot for spot in outline if named.intersection(spot.headings)]


def _best_matches(library: Library, topic: str, step: str, count: int) -> list[Chunk]:
    # Only where a verb can stand, since "state" and "list" are subjects too.
    pairs = pairwise(["to", *analysis.words(step)])
    verbs = TASK_VERBS.intersection(word for before, word in pairs if before in ("to", "and", "or"))
    found = [chunk for chunk, _ in library.search(topic, step, count + CANDIDATES, ignoring=verbs)]
    echoes = {each for each in found if _lists(each, step)}
    announcing = {each.source for each in echoes}
    worth = {
        each: each.score
        * share
        * (ECHO if each in echoes else 1)
        * (ANNOUNCED_HERE if each.source in announcing else 1)
        for each in found
        if (share := _prose_share(each, step)) >= LEAST_PROSE
    } or {each: each.score for each in found}
    ranked = sorted(worth, key=worth.__getitem__, reverse=True)
    return [each for each in ranked if worth[each] >= NEAR * worth[ranked[0]]]


def _prose_share(chunk: Chunk, step: str) -> float:
    """How much of a passage is neither a heading, nor an objective, nor a question."""
    objectives = _lists(chunk, step)
    lines = [line for line in map(str.strip, chunk.text.splitlines()) if line]
    prose = (
        line
        for line in lines
        if not (
            line in chunk.location
            or _sets_a_task(line)
            or (objectives and (_ITEM.match(line) or _restates(line, step)))
        )
    )
    return sum(map(len, prose)) / (sum(map(len, lines)) or 1)


def _lists(chunk: Chunk, step: str) -> bool:
    lines = chunk.text.splitlines()
    return len(lines) > 1 and any(
        _restates(line, step) and line.strip() not in chunk.location for line in lines
    )


def _restates(line: str, step: str) -> bool:
    said, wanted = set(_words(line)), set(_words(step))
    return bool(said) and len(said & wanted) >= RESTATED * len(said | wanted)


def _sets_a_task(line: str) -> bool:
    return line.endswith(("?", "\uff1f")) or not TASK_VERBS.isdisjoint(_words(line)[:1])


def _words(line: str) -> list[str]:
    marker = _ITEM.match(line)
    return analysis.words(line[marker.end() :] if marker else line)
