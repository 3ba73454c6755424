"""Which passages ride with a question, if any. Each one costs prompt time, so few do."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from satchel.base.prompts import Prompts
from satchel.prompt.budget import material_share
from satchel.prompt.layout import Contents
from satchel.prompt.material import Chunk, MaterialSource
from satchel.search import Hit, analysis
from satchel.tutor.lesson import Lesson
from satchel.tutor.library import Library
from satchel.tutor.records import fingerprint

TOKENS_PER_CHUNK = 330  # a long one with its framing
MAX_CHUNKS = 24
EXCERPT_CHARS = 600
FOLLOW_UP_MESSAGES = 4

# How near the best score a chunk must come. A review ranges wider than an answer needs to.
_NEAR = {"review": 0.5}
_NEAR_DEFAULT = 0.7
# In these modes the tutor asks, so a message is mostly an answer to the one before it.
_ASKING = ("quiz", "review", "socratic")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[\u3002\uff01\uff1f])")


# Words that steer a conversation and say nothing of its subject.
_COURTESY = """
    hi hello hey thanks thank bye goodbye morning evening afternoon night welcome
    hola gracias adios bonjour salut merci revoir hallo danke tschuss ciao grazie ola obrigado
    obrigada привет здравствуйте спасибо пока 你好 您好 谢谢 再见 こんにちは ありがとう
"""
_FILLER = """
    ok okay good great cool nice fine please sorry yes yeah sure right well really lot lots got
    makes sense see today doing going now hmm oh favor vale plait oui bitte ja 好的 请问 吗 呢 吧
    是 了 我 你 什么 是什么 怎么
"""
_REQUEST = """
    why explain tell show give describe help mean means understand know get think want like
    need let again more example examples elaborate detail details simpler simply briefly hint
    question questions course topic lesson one something anything come go
    explica explicame ejemplo pourquoi explique exemple warum erklare beispiel почему объясни
    пример 为什么 解释 例子
"""
_ONWARD = """
    quiz test ask review teach another next continue start begin ready recap summarise summarize
    preguntame siguiente otra suivante weiter nachste дальше 继续 下一题 考考我
"""
_POINTING = """
    it its that this these those they them there instead eso esto cela ca 这个 那个 它
"""

COURTESY = frozenset(analysis.words(_COURTESY))
FILLER = frozenset(analysis.words(_FILLER))
ONWARD = frozenset(analysis.words(_ONWARD))
POINTING = frozenset(analysis.words(_POINTING))
CHATTER = COURTESY | FILLER | ONWARD | POINTING | frozenset(analysis.words(_REQUEST))


@dataclass(frozen=True, slots=True)
class Selection:
    """The `MaterialSource` of one turn."""

    library: Library
    topic: str
    mode: str
    earlier: Sequence[str]  # the texts of the last few messages, newest last
    focus: str | None  # the rubric step or validation target in hand
    limit: int  # in tokens

    def resolve(self, ids: Sequence[str]) -> list[Chunk]:
        return self.library.resolve(self.topic, ids)

    def search(self, question: str) -> list[Chunk]:
        question = question[-EXCERPT_CHARS * 4 :]
        words = analysis.words(question)
        content = set(analysis.content_words(words))
        if self.limit <= 0 or (content <= COURTESY | FILLER and content & COURTESY):
            return []
        for query in dict.fromkeys([question.strip(), _core(question)]):
            if has_subject(query) and (found := self._relevant(query)):
                return found
        if content <= CHATTER or self.mode in _ASKING:
            return next(filter(None, self._from_context(content)), [])
        if POINTING.intersection(words) and len(content - CHATTER) <= 2:
            return next(filter(None, self._from_earlier()), [])  # "Is it always so in water?"
        return []

    @property
    def _count(self) -> int:
        return min(max(self.limit // TOKENS_PER_CHUNK, 1), MAX_CHUNKS)

    def _from_context(self, content: set[str]) -> Iterator[list[Chunk]]:
        """Where to look, in order, for a message that has no subject in the topic."""
        examining = self.mode in ("quiz", "review")
        moves_on = bool(content & ONWARD) and content <= CHATTER
        if not (examining and moves_on):
            yield from self._from_earlier()
        if self.focus and (moves_on or self.mode in _ASKING):
            yield self._near_best(self._search(self.focus))  # a rubric is on topic by nature
        if examining or moves_on:
            yield self._next_stretch()

    def _from_earlier(self) -> Iterator[list[Chunk]]:
        for text in reversed(self.earlier):
            if has_subject(text[:EXCERPT_CHARS]):
                yield self._relevant(text[:EXCERPT_CHARS])

    def _relevant(self, query: str) -> list[Chunk]:
        found = self._search(query)
        return self._near_best(found) if any(hit.relevant for _, hit in found[:3]) else []

    def _search(self, query: str) -> list[tuple[Chunk, Hit]]:
        return self.library.search(self.topic, query, max(self._count, 3), ignoring=CHATTER)

    def _near_best(self, found: Sequence[tuple[Chunk, Hit]]) -> list[Chunk]:
        near = _NEAR.get(self.mode, _NEAR_DEFAULT)
        chunks = [chunk for chunk, hit in found if hit.score >= near * found[0][1].score]
        return chunks[: self._count]

    def _next_stretch(self) -> list[Chunk]:
        """Some consecutive chunks, at a place that changes as the conversation goes on."""
        topic = self.library.find(self.topic)
        total = sum(source.chunks for source in topic.sources) if topic else 0
        starts = max(total - self._count + 1, 1)
        start = int(fingerprint(list(self.earlier)), 16) % starts if self.earlier else 0
        return self.library.chunks(self.topic, start=start, limit=self._count)


def material_for(
    contents: Contents, lesson: Lesson, library: Library, window: int, prompts: Prompts
) -> MaterialSource | None:
    if not (lesson.topic and lesson.version):
        return None
    turns = [*contents.first, *contents.recent][-FOLLOW_UP_MESSAGES:]
    earlier = [message.content for turn in turns for message in turn.messages]
    return Selection(
        library,
        lesson.topic,
        mode="quiz" if lesson.target else lesson.mode,
        earlier=earlier[-FOLLOW_UP_MESSAGES:],
        focus=lesson.step,
        limit=material_share(window),
    )


def has_subject(text: str) -> bool:
    return not set(analysis.content_words(analysis.words(text))) <= CHATTER


def _core(message: str) -> str:
    """The sentences that ask, or else the first. A "Keep it short." would drown their few words."""
    sentences = _SENTENCE_END.split(message.strip())
    return " ".join(each for each in sentences if each.endswith(("?", "\uff1f"))) or sentences[0]
