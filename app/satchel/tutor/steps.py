"""A topic's steps. Pure, so that every device books an attempt on the same one.

Attempts and questions name a step by its text, which is all that an older Satchel knows. A step
remembers its former wordings, and so keeps them when it is reworded.
"""

import hashlib
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from satchel.base.errors import InvalidInput
from satchel.base.limits import check_text
from satchel.documents.locations import heading_in
from satchel.search import analysis

MAX_STEPS = 5000
MAX_STEP_CHARS = 1000
MAX_FORMER_WORDINGS = 8
GENERAL = "General questions"  # where an answer is booked that fits no step
PATH_SEPARATOR = " > "

KEPT_WORDS = 0.6  # of a step that is lengthened or shortened, and still the same step
_OPPOSING = frozenset(["not", "no", "non", "never", "without", "inverse"])
# Headings of a book's apparatus, which teach nothing of their own.
_APPARATUS = re.compile(
    r"(?i)[\W\d]*((table of )?contents|(section |chapter )?(summary|review)|glossary|key terms"
    r"|(section )?learning (objectives|outcomes)|(\w+ )?(exercises|problems|questions)|index"
    r"|references|bibliography|footnotes|see also|further reading|external links"
    r"|abstract|acknowledge?ments|copyright|solution|discussion|strategy"
    r"|slide \d+|thank you|thanks)\W*"
)


@dataclass(frozen=True, slots=True)
class Step:
    id: str  # stays when the step is reworded
    text: str
    former: tuple[str, ...] = ()  # its earlier wordings


class Outline:
    """Finds the step that a text names or is about."""

    def __init__(self, steps: Sequence[Step]) -> None:
        self.steps = steps
        wordings = [(text, step) for step in steps for text in step.former]
        wordings += [(step.text, step) for step in reversed(steps)]
        self._loosely = {_key(text): step for text, step in wordings}
        self._exactly = {step.id: step for step in steps} | {step.text: step for step in steps}

    def find(self, name: str) -> Step | None:
        return self._exactly.get(name) or self._loosely.get(_key(name))

    def wording(self, name: str) -> str:
        """Today's, or the name itself where it is no step."""
        return step.text if (step := self.find(name)) else name

    def chosen(self, name: str) -> str:
        """Like `wording`, for what a person types, which may be a step's number."""
        if self.find(name) or not re.fullmatch(r"[0-9]{1,6}\.?", name):
            return self.wording(name)
        if not 1 <= (number := int(name.rstrip("."))) <= len(self.steps):
            raise InvalidInput(
                f"There is no step {number}, since the topic has {len(self.steps)}. "
                "`satchel progress` lists them."
            )
        return self.steps[number - 1].text

    def place(self, text: str, location: str = "") -> str | None:
        """The step that is a heading above its passage, or else shares its rarest words."""
        for heading in reversed(heading_in(location).split(PATH_SEPARATOR)):
            if step := self.find(heading):
                return step.text
        scores: dict[int, float] = defaultdict(float)
        for stem in sorted(content_stems(f"{text} {location}")):
            for number in (sharing := self._numbers.get(stem, ())):
                scores[number] += math.log(1 + len(self.steps) / len(sharing))
        return self.steps[max(sorted(scores), key=scores.__getitem__)].text if scores else None

    @cached_property
    def _numbers(self) -> dict[str, list[int]]:
        numbers = defaultdict(list)
        for number, step in enumerate(self.steps):
            for stem in content_stems(step.text):
                numbers[stem].append(number)
        return numbers


@lru_cache(maxsize=32)
def outline(steps: tuple[Step, ...]) -> Outline:
    return Outline(steps)


def check_rubric(rubric: Sequence[str | Step]) -> list[Step]:
    """A step that is given as text alone has an empty id."""
    if isinstance(rubric, str) or not isinstance(rubric, Sequence) or len(rubric) > MAX_STEPS:
        raise InvalidInput(f"The rubric must be a list of at most {MAX_STEPS:,} steps.")
    steps: dict[str, Step] = {}
    for number, given in enumerate(rubric, 1):
        id, text = (given.id, given.text) if isinstance(given, Step) else ("", given)
        text = " ".join(check_text("rubric step", text).split())
        if not 0 < len(text) <= MAX_STEP_CHARS or text.encode(errors="replace").decode() != text:
            raise InvalidInput(
                f"Rubric step {number} must be 1 to {MAX_STEP_CHARS:,} valid characters."
            )
        if text in steps:
            raise InvalidInput(f"Rubric step {number} repeats an earlier one. Reword or drop it.")
        steps[text] = Step(id, text)
    return list(steps.values())


def carried_over(before: Sequence[Step], wanted: Sequence[Step]) -> tuple[Step, ...]:
    """Each wanted step, as the one before that it names by id, repeats or lightly rewords."""
    free, heirs = {step.id: step for step in before}, dict[str, Step]()
    by_text, former = {step.text: step for step in before}, Outline(before)
    if strays := [step.id for step in wanted if step.id and step.id not in free]:
        raise InvalidInput(f"The topic has no step with the id {strays[0]!r:.40}. Give its text.")
    finders: list[Callable[[Step], Step | None]] = [
        lambda step: free.get(step.id),
        lambda step: by_text.get(step.text),
        lambda step: former.find(step.text),
        lambda step: _reworded(step.text, free.values()),
    ]
    for find in finders:
        for step in wanted:
            if step.text not in heirs and (old := find(step)) and free.pop(old.id, None):
                wordings = dict.fromkeys(each for each in (*old.former, old.text))
                earlier = tuple(each for each in wordings if each != step.text)
                heirs[step.text] = Step(old.id, step.text, earlier[-MAX_FORMER_WORDINGS:])
    return identified((step.text for step in wanted), heirs)


def identified(texts: Iterable[str], known: Mapping[str, Step]) -> tuple[Step, ...]:
    """Those that are not known get an id from their text."""
    steps, taken = [], {step.id for step in known.values()}
    for text in texts:
        id = _id(_key(text))
        while id in taken:
            id = _id(id)
        steps.append(known.get(text) or Step(id, text))
        taken.add(steps[-1].id)
    return tuple(steps)


@lru_cache(maxsize=32)
def from_headings(sources: tuple[tuple[str, ...], ...]) -> tuple[Step, ...]:
    """Each source is its passages' heading paths. Its sections are steps, or else its title."""
    titles: dict[str, str] = {}
    for paths in sources:
        for title in _sections([path.split(PATH_SEPARATOR) for path in paths if path]):
            titles.setdefault(_key(title), title[:MAX_STEP_CHARS])
    return identified(list(titles.values())[:MAX_STEPS], {})


def _sections(paths: Sequence[Sequence[str]]) -> list[str]:
    tops = [top for top in dict.fromkeys(p[0] for p in paths) if not _APPARATUS.fullmatch(top)]
    if len(tops) == 1:
        below = _sections([path[1:] for path in paths if path[0] == tops[0] and path[1:]])
        return below if len(below) > 1 else tops
    return tops


def _reworded(text: str, candidates: Iterable[Step]) -> Step | None:
    """The only one that differs by a slip or a few more words. "First" for "third" is neither."""
    from rapidfuzz.distance import OSA

    new, close = _words(text), []
    for step in candidates:
        old = _words(step.text)
        if len(old.keys() - new.keys()) > 1 and len(new.keys() - old.keys()) > 1:
            continue  # the usual case, told cheaply
        lost, gained = list(old - new), list(new - old)
        if any(word in _OPPOSING or not word.isalpha() for word in (*lost, *gained)):
            continue
        if lost and gained:
            words = (*lost, *gained)
            same = len(words) == 2 and min(map(len, words)) > 6 and OSA.distance(*words) == 1
        else:
            same = (old & new).total() >= KEPT_WORDS * max((old | new).total(), 1)
        close += [step] * same
    return close[0] if len(close) == 1 else None


def _key(text: str) -> str:
    return " ".join(text.casefold().replace("\u2019", "'").split()).rstrip(" .:;!?\u3002")


@lru_cache(maxsize=MAX_STEPS)
def _words(text: str) -> Counter[str]:
    return Counter(re.findall(r"[^\s,;:()]+", _key(text)))


def _id(key: str) -> str:
    return hashlib.sha256(ascii(key).encode()).hexdigest()[:12]


def content_stems(text: str) -> set[str]:
    words = analysis.words(text)
    return set(analysis.stems(analysis.content_words(words), "english"))
