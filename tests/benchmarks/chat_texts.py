"""Varied English texts of a fixed size, which compress like prose and not like filler."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pydoc_data.topics import topics


def chat_texts(size: int = 400, seed: int = 0) -> Iterator[str]:
    """Walk at random over the word pairs of the language reference that ships with Python."""
    words = re.findall(r"[A-Za-z]+[,.?]?", " ".join(topics.values()))
    followers = defaultdict(list)
    for word, follower in pairwise([*words, words[0]]):
        followers[word].append(follower)
    rng = random.Random(seed)
    while True:
        text = word = rng.choice(words)
        while len(text) < size:
            word = rng.choice(followers[word])
            text += f" {word}"
        yield text[:size]
