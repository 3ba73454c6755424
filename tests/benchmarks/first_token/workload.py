"""The conversation and its material, made from XQuAD."""

import json
import random
import re
import sqlite3
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

SYSTEM_PROMPT = "You are a helpful assistant."
REPLY_TOKENS = 48
TOP_PARAGRAPHS = 3


@dataclass(frozen=True)
class Setup:
    model: Path
    window: int
    xquad: Path


@dataclass(frozen=True)
class Exchange:
    question: str
    answer: str  # the sentence that holds it
    paragraph: str

    @property
    def messages(self) -> list[dict[str, str]]:
        return [
            {"role": "user", "content": self.question},
            {"role": "assistant", "content": self.answer},
        ]

    def is_covered_by(self, material: str) -> bool:
        """Whether the answer's sentence is there, which also suits a paragraph split in chunks."""
        return _letters(self.answer) in _letters(material)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text)


class Corpus:
    def __init__(self, xquad: Path):
        articles = json.loads(xquad.read_bytes())["data"]
        self._entries = [entry for article in articles for entry in article["paragraphs"]]
        self.paragraphs = [entry["context"] for entry in self._entries]
        self._index = sqlite3.connect(":memory:", check_same_thread=False)
        self._index.execute("CREATE VIRTUAL TABLE paragraph USING fts5(text, tokenize=porter)")
        self._index.executemany(
            "INSERT INTO paragraph (rowid, text) VALUES (?, ?)", enumerate(self.paragraphs)
        )

    def exchanges(self):
        """Without end, in a fixed order, each about another paragraph than the 239 before it."""
        chance = random.Random(0)
        for entry in cycle(chance.sample(self._entries, len(self._entries))):
            asked, paragraph = chance.choice(entry["qas"]), entry["context"]
            at = asked["answers"][0]["answer_start"]
            sentence = paragraph[:at].rpartition(". ")[2] + paragraph[at:].partition(". ")[0]
            yield Exchange(asked["question"].strip(), sentence.rstrip(".") + ".", paragraph)

    def search(self, question: str) -> list[int]:
        words = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", question))
        rows = self._index.execute(
            "SELECT rowid FROM paragraph(?) ORDER BY rank LIMIT ?", (words, TOP_PARAGRAPHS)
        )
        return [number for (number,) in rows]
