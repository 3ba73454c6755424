"""Shortening a turn's tool results, which nobody typed and which can be of any size. Pure."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace

from satchel.prompt.layout import Turn

LEAST_CHARS = 200  # that are kept of a result
GROWTH = 1.2  # between the sizes that are tried


def abridged(result: str, chars: int) -> str:
    """Its start and its end, and how much is missing, lest the model take it for all."""
    head, tail = result[: chars - chars // 4], result[len(result) - chars // 4 :]
    short = f"{head}\n[{len(result) - chars:,} characters left out]\n{tail}"
    return short if len(short) < len(result) else result


def capped(turn: Turn, chars: int) -> Turn:
    """With about `chars` of each result."""
    messages = tuple(
        replace(m, content=abridged(m.content, chars)) if m.role == "tool" else m
        for m in turn.messages
    )
    return replace(turn, messages=messages, abridged=turn.abridged or messages != turn.messages)


def squeezed(turn: Turn, fits: Callable[[Turn], bool]) -> Turn:
    """The most of its results that fits, or else the least that can be sent.

    The longest are cut first. Only then do the oldest calls go, each with its result.
    """
    longest = max((len(m.content) for m in turn.messages if m.role == "tool"), default=None)
    if longest is None or fits(turn):
        return turn
    rounds = [index for index, message in enumerate(turn.messages) if message.tool_calls]
    choices = [(start, LEAST_CHARS) for start in reversed(rounds[1:])] + [(1, LEAST_CHARS)]
    while (more := int(choices[-1][1] * GROWTH)) < longest:
        choices.append((1, more))

    def chosen(start: int, chars: int) -> Turn:
        kept = (turn.messages[0], *turn.messages[start:])
        return capped(replace(turn, messages=kept, abridged=start > 1), chars)

    too_large = bisect_left(choices, True, lo=1, key=lambda each: not fits(chosen(*each)))
    return chosen(*choices[too_large - 1])
