"""The usual layout: material in the system prompt, and the oldest messages dropped to fit."""

from bisect import bisect_left

from tests.benchmarks.first_token.workload import REPLY_TOKENS, SYSTEM_PROMPT, Corpus


class NaiveChat:
    def __init__(self, history, window: int, count, material: Corpus | None):
        self._history = list(history)
        self._limit = window - REPLY_TOKENS  # the room that Satchel leaves, too
        self._count = count
        self._material = material

    def ask(self, question: str) -> list[dict[str, str]]:
        """The prompt for the next question."""
        self._history.append({"role": "user", "content": question})
        corpus = self._material
        paragraphs = [corpus.paragraphs[i] for i in corpus.search(question)] if corpus else []
        while self._count([_system(paragraphs), self._history[-1]]) > self._limit:
            paragraphs.pop()

        def without(oldest: int):
            return [_system(paragraphs), *self._history[oldest:]]

        def fits(oldest: int) -> bool:
            return self._count(without(oldest)) <= self._limit

        return without(bisect_left(range(len(self._history)), True, key=fits))

    def record(self, answer: str) -> None:
        self._history.append({"role": "assistant", "content": answer})


def _system(paragraphs):
    return {"role": "system", "content": "\n\n".join([SYSTEM_PROMPT, *paragraphs])}
