"""Fitting a prompt to a window. Pure: the same contents and counter give the same plan."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from satchel.prompt import results
from satchel.prompt.layout import Contents, Turn, facts_text, lay_out, material_text
from satchel.prompt.material import Chunk
from satchel_models.backend import Counter, PromptMessage

TRIM_TO = 0.55  # of the window: a big step, so that trims and the work they cause are rare
REFILL_BELOW = 0.45  # a trim point that leaves less than this belongs to another branch or window
MAX_OVERCOUNT = 1.45  # beyond this, making up for a cautious counter would leave no step to trim by
MAX_MATERIAL_TOKENS = 12_500
MAX_FACT_TOKENS = 2000
MAX_DEFAULT_REPLY_TOKENS = 4096
MIN_REPLY_TOKENS = 16


@dataclass(frozen=True, slots=True, kw_only=True)
class Context:
    """What a prompt held and what it lacked. All zero where no prompt was built."""

    window: int = 0
    prompt_tokens: int = 0  # cached ones included
    cached_tokens: int = 0
    dropped_messages: int = 0  # earlier messages of the thread that the prompt lacks
    chunks: list[Chunk] = field(default_factory=list)
    facts: list[Chunk] = field(default_factory=list)  # each with its `fN` handle as the source
    abridged: bool = False  # it lacks part of the tool results that the reply is to go on from


@dataclass(frozen=True, slots=True, kw_only=True)
class Fitted:
    """What a turn keeps of its prompt, whether the device or the proxy built it."""

    context: Context
    citations: list[Chunk]
    fact_ids: list[str]  # of those recalled for this question
    trim_point: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    kept: Contents
    messages: list[PromptMessage]
    window: int
    prompt_tokens: int
    max_tokens: int
    trim_point: int  # the depth from which recent turns are kept

    @property
    def dropped_messages(self) -> int:
        turns = (*self.kept.first, *self.kept.recent)
        held = len(self.kept.opening) + sum(len(turn.messages) for turn in turns)
        return self.kept.earlier_messages - held

    def fitted(self) -> Fitted:
        turns, asked = self.kept.turns, self.kept.question or Turn(0, ())
        context = Context(
            window=self.window,
            prompt_tokens=self.prompt_tokens,
            dropped_messages=self.dropped_messages,
            chunks=list({chunk.id: chunk for turn in turns for chunk in turn.chunks}.values()),
            facts=list({fact.id: fact for turn in turns for fact in turn.facts}.values()),
            abridged=asked.abridged,
        )
        return Fitted(
            context=context,
            citations=list(asked.chunks),
            fact_ids=[fact.id for fact in asked.facts],
            trim_point=self.trim_point,
        )


class TooLarge(Exception):
    """The question, with what is never cut, leaves no room for a reply."""

    def __init__(self, tokens: int, window: int) -> None:
        super().__init__(tokens, window)
        self.tokens = tokens
        self.window = window


def fit(
    contents: Contents,
    window: int,
    count: Counter,
    *,
    max_tokens: int | None = None,
    trim_point: int = 0,
    overcount: float = 1.0,
) -> Plan:
    """The prompt for a question, or the start of the next one where there is no question yet.

    The system prompt, pins, context block, question and start of the reply are never cut. Then
    come, in order of claim: room for the reply, the question's tool results, its facts and
    material, the summary, the newest turn, the first exchange, and the other turns from the newest
    back.

    `overcount` is how far `count` is thought to exceed the truth. It makes trims shallower, so
    that half the real window stays in use, and never lets a prompt be larger.
    """
    budget = _Budget(window, count, max_tokens)
    kept = budget.essentials(contents)
    if contents.question is None:
        budget.limit -= budget.next_question_size(contents.recent or contents.first)
    kept, trim_point = budget.add_history(kept, contents, trim_point, overcount)
    messages = lay_out(kept)
    tokens = count(messages)
    wanted = max_tokens or min(window // 4, MAX_DEFAULT_REPLY_TOKENS)
    return Plan(
        kept=kept,
        messages=messages,
        window=window,
        prompt_tokens=tokens,
        max_tokens=min(wanted, window - tokens),
        trim_point=trim_point,
    )


def material_share(window: int) -> int:
    """The most tokens that one question's material may take."""
    return min(window // 4, MAX_MATERIAL_TOKENS)


def shares(plan: Plan, count: Counter) -> dict[str, int]:
    """Where the prompt's tokens went: what each part adds to those before it."""
    kept = plan.kept
    empty = Contents()
    stages = {"system": replace(empty, system=kept.system, opening=kept.opening)}
    stages["pins"] = replace(stages["system"], pins=kept.pins)
    stages["summary"] = replace(stages["pins"], summary=kept.summary)
    stages["history"] = replace(stages["summary"], recent=[turn.bare() for turn in kept.turns])
    stages["facts"] = replace(
        stages["summary"], recent=[replace(turn, chunks=()) for turn in kept.turns]
    )
    stages["material"] = kept
    totals = [count(lay_out(stage)) for stage in stages.values()]
    return {
        name: total - before
        for name, total, before in zip(stages, totals, [0, *totals], strict=False)
    }


class _Budget:
    def __init__(self, window: int, count: Counter, max_tokens: int | None) -> None:
        self.window = window
        self.count = count
        self.least_reply = min(max_tokens or MIN_REPLY_TOKENS, MIN_REPLY_TOKENS)
        default_room = max(min(window // 8, MAX_DEFAULT_REPLY_TOKENS), MIN_REPLY_TOKENS)
        self.limit = window - max(min(max_tokens or default_room, window // 2), self.least_reply)
        self.framing = count([PromptMessage("user", "")])
        self.pack = cache(self._pack)

    def size(self, contents: Contents) -> int:
        return self.count(lay_out(contents))

    def fits(self, contents: Contents) -> bool:
        return self.size(contents) <= self.limit

    def essentials(self, contents: Contents) -> Contents:
        kept = replace(
            contents,
            opening=[message for message in contents.opening if message.role == "system"],
            summary="",
            first=(),
            recent=(),
        )
        if question := contents.question:
            question = results.squeezed(
                question, lambda turn: self.fits(replace(kept, question=turn.bare()))
            )
            kept = replace(kept, question=question.bare())
        if (tokens := self.size(kept)) > self.window - self.least_reply:
            raise TooLarge(tokens, self.window)
        if question:
            packed = self.pack(question, self.limit - tokens)
            while packed != question.bare() and not self.fits(replace(kept, question=packed)):
                facts = packed.facts if packed.chunks else packed.facts[:-1]
                packed = replace(packed, chunks=packed.chunks[:-1], facts=facts)
            kept = replace(kept, question=packed)
        if contents.summary and self.fits(fuller := replace(kept, summary=contents.summary)):
            kept = fuller
        if contents.opening and self.fits(fuller := replace(kept, opening=contents.opening)):
            kept = fuller
        return kept

    def next_question_size(self, turns: Sequence[Turn]) -> int:
        """Room to leave, so that a trim happens while the user reads and not when they ask."""
        asked = [replace(self.pack(turn), messages=turn.messages[:1]) for turn in turns[-4:]]
        largest = max((self.size(Contents(question=turn)) for turn in asked), default=0)
        return min(max(largest - self.count([]), 0) * 3 // 2, self.window // 4)

    def add_history(
        self, kept: Contents, contents: Contents, trim_point: int, overcount: float
    ) -> tuple[Contents, int]:
        free = self.limit - self.size(kept)
        turns = self._that_could_fit(contents.recent, kept, free)
        first = [self.pack(turn) for turn in self._that_could_fit(contents.first, kept, free)]
        newest = [self.pack(turn) for turn in turns[-1:]]
        for candidate in (first, [turn.bare() for turn in first]):
            if first and self.fits(replace(kept, first=candidate, recent=newest)):
                kept = replace(kept, first=candidate)
                break

        def starting_at(index: int) -> Contents:
            return replace(kept, recent=[self.pack(turn) for turn in turns[index:]])

        @cache
        def size_from(index: int) -> int:
            return self.size(starting_at(index))

        full = self.window * min(max(overcount, 1), MAX_OVERCOUNT)
        start = bisect_left(turns, trim_point, key=lambda turn: turn.depth)
        if start and size_from(start) < min(full * REFILL_BELOW, self.limit * 0.9):
            start = 0
        if size_from(start) > self.limit:
            target = min(full * TRIM_TO, self.limit)
            start = bisect_left(range(len(turns)), True, key=lambda i: size_from(i) <= target)
            while start and size_from(start - 1) <= self.limit:
                messages = sum(len(turn.messages) for turn in turns[start:])
                if messages >= contents.keep_messages and size_from(start) >= full / 2:
                    break
                start -= 1
        if start == 0:
            return starting_at(0), 0
        return starting_at(start), turns[start - 1].depth + 1

    def _pack(self, turn: Turn, room: int | None = None) -> Turn:
        """Give a turn's material and facts their shares, as far as `room` allows."""
        room = self.window if room is None else room
        fact_share = min(self.window // 16, MAX_FACT_TOKENS)
        return replace(
            turn,
            chunks=self._take(turn.chunks, material_text, min(material_share(self.window), room)),
            facts=self._take(turn.facts, facts_text, min(fact_share, room)),
        )

    def _take(
        self, chunks: Sequence[Chunk], text_of: Callable[[list[Chunk]], str], room: int
    ) -> tuple[Chunk, ...]:
        """Whole chunks, best first, skipping one that does not fit."""
        taken: dict[str, Chunk] = {}
        for chunk in chunks:
            cost = self.count([PromptMessage("user", text_of([chunk]))]) - self.framing
            if cost <= room and chunk.id not in taken:
                taken[chunk.id] = chunk
                room -= cost
        return tuple(taken.values())

    def _that_could_fit(self, turns: Sequence[Turn], kept: Contents, free: int) -> list[Turn]:
        """A turn too large even alone loses most of its tool results, or else is passed over.

        It is not allowed to end the history.
        """
        fitting = []
        for turn in turns:
            if self._could_fit(turn, kept, free):
                fitting.append(turn)
            elif (short := results.capped(turn, results.LEAST_CHARS)).abridged:
                fitting += [short] if self._could_fit(short, kept, free) else []
        return fitting

    def _could_fit(self, turn: Turn, kept: Contents, free: int) -> bool:
        characters = sum(
            len(message.content) + sum(len(call.arguments) for call in message.tool_calls)
            for message in turn.messages
        )
        return characters * 4 < free or self.fits(replace(kept, recent=[self.pack(turn)]))
