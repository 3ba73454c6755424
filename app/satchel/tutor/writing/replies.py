"""Reading the questions in a backend's reply."""

import json

from satchel.base.errors import InvalidInput
from satchel.prompt.material import Chunk
from satchel.search.analysis import words
from satchel.tutor.exercises import Exercise, exercise


def read_written(reply: str, chunk: Chunk) -> list[Exercise]:
    """The questions that the passage supports. Never raises."""
    try:
        listed = json.loads(reply[reply.index("[") : reply.rindex("]") + 1])
    except (ValueError, RecursionError):
        return []
    found = []
    for each in listed:
        try:
            answers, wrong = each["answers"], each.get("wrong")
            choices = sorted([*answers, *wrong]) if wrong else None
            made = exercise(each["question"], answers, choices=choices, chunk_id=chunk.id)
        except (InvalidInput, KeyError, TypeError):
            continue
        if made.answers and set(words(made.answers[0])) <= set(words(chunk.text)):
            found.append(made)
    return found
