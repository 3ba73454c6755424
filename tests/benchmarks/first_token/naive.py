"""The usual layout: material in the system prompt, and the oldest messages dropped to fit."""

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
        prompt = [_system(paragraphs), *self._history]
        while self._count(prompt) > self._limit:
            del prompt[1]
        return prompt

    def record(self, answer: str) -> None:
        self._history.append({"role": "assistant", "content": answer})


def _system(paragraphs):
    return {"role": "system", "content": "\n\n".join([SYSTEM_PROMPT, *paragraphs])}
