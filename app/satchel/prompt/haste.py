"""Cutting a prompt down to the time that there is: for a slow processor, or a slow link. Pure."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import replace

from satchel.prompt.budget import Plan
from satchel.prompt.layout import Contents, Turn, lay_out
from satchel_models.backend import Counter, PromptMessage

NEARLY_CACHED = 8  # tokens, such as those that close the last reply
HEAD_CHARS, TAIL_CHARS = 100, 300  # what is kept of a text that there is no time to read

Messages = Sequence[PromptMessage]


def hasten(
    plan: Plan,
    count: Counter,
    uncached: Counter,
    seconds: Callable[[Messages], float],
    allowed: float,
) -> Plan:
    """What can be read in `allowed` seconds, given how long each prompt would take.

    The instructions, the question, its best passage and the ends of the newest turn always go, and
    so do the oldest turns as far as they are cached. Then come, while there is time: the facts,
    the other turns from the newest back, and the other passages.
    """
    whole, question = plan.kept, plan.kept.question
    if question is None or seconds(plan.messages) <= allowed:
        return plan

    def in_time(contents: Contents) -> bool:
        return seconds(lay_out(contents)) <= allowed

    turns = [*whole.first, *whole.recent]
    cached = turns[: _cached_turns(whole, turns, uncached)]
    unread = [turn.bare() for turn in turns[len(cached) :]]
    asked = replace(question, chunks=question.chunks[:1], facts=())
    kept = replace(whole, first=(), recent=[*cached, *unread[-1:]], question=asked)
    if not in_time(kept):
        newest = [_abridged(turn) for turn in unread[-1:]]
        kept = replace(kept, recent=[*cached, *newest], reply_start=_ends(kept.reply_start))
        unread = []
    if in_time(fuller := replace(kept, question=replace(asked, facts=question.facts))):
        kept, asked = fuller, replace(asked, facts=question.facts)
    kept = _fullest(
        [kept, *(replace(kept, recent=[*cached, *unread[-n:]]) for n in range(2, len(unread) + 1))],
        in_time,
    )
    more = (replace(asked, chunks=question.chunks[:n]) for n in range(2, len(question.chunks) + 1))
    kept = _fullest([kept, *(replace(kept, question=each) for each in more)], in_time)
    messages = lay_out(kept)
    return replace(plan, kept=kept, messages=messages, prompt_tokens=count(messages))


def lighten(contents: Contents, affords: Callable[[Messages], bool]) -> Contents:
    """Without as many of its oldest turns as a link cannot afford. The newest always stays."""
    if affords(lay_out(contents)):
        return contents
    turns = [*contents.first, *contents.recent]
    choices = [replace(contents, first=(), recent=turns[-n:]) for n in range(1, len(turns) + 1)]
    return _fullest(choices or [contents], lambda each: affords(lay_out(each)))


def _cached_turns(whole: Contents, turns: Sequence[Turn], uncached: Counter) -> int:
    """Keeping these costs nothing, and spares the cache that idle work has built so far."""

    def cost(number: int) -> int:
        start = replace(whole, first=(), recent=turns[:number], question=None, reply_start="")
        return uncached(lay_out(start))

    free = cost(0) + NEARLY_CACHED
    return bisect_left(range(1, len(turns) + 1), True, key=lambda number: cost(number) > free)


def _fullest(choices: Sequence[Contents], allows: Callable[[Contents], bool]) -> Contents:
    """The last that is allowed of ever larger prompts, or else the first."""
    return choices[bisect_left(choices, True, lo=1, key=lambda each: not allows(each)) - 1]


def _abridged(turn: Turn) -> Turn:
    return replace(
        turn, messages=tuple(replace(m, content=_ends(m.content)) for m in turn.messages)
    )


def _ends(text: str) -> str:
    abridged = f"{text[:HEAD_CHARS]} … {text[-TAIL_CHARS:]}"
    return abridged if len(abridged) < len(text) else text
