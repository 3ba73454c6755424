"""Questions by rule, with no model."""

import re
from collections.abc import Sequence
from itertools import pairwise

from satchel.documents.passages import sentence_ends
from satchel.prompt.material import Chunk
from satchel.tutor.exercises import Exercise, exercise


def by_rule(chunks: Sequence[Chunk]) -> list[Exercise]:
    """The best first. The same passages always give the same questions."""
    found = []
    for chunk in chunks:
        for line in chunk.text.splitlines():
            for start, end in pairwise([0, *sentence_ends(line), len(line)]):
                sentence = line[start:end].strip()
                words = re.findall(r"\w+", sentence)
                if len(words) > 3 and sentence.endswith("."):
                    term = max(words, key=len)
                    prompt = sentence.replace(term, "_____")
                    found.append(exercise(prompt, [term], kind="term", chunk_id=chunk.id))
    return found
