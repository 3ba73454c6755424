"""The layout of a prompt.

What changes least comes first, so that each prompt starts with the one before it.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from satchel.prompt.material import Chunk, Excusing, MaterialSource
from satchel_models.backend import PromptMessage

GREETING_LEAD = "You opened the conversation with:"
TOOL_RESULT_LEAD = "Tool result:"

_OUR_TAG = re.compile(
    r"<(?=\s*/?\s*(?:reference_material|ctx|pinned|summary|answer|memory)\b)", re.IGNORECASE
)


@dataclass(frozen=True, slots=True)
class Turn:
    """A user message and all that follows it up to the next. A trim never splits one."""

    depth: int  # of its first message
    messages: tuple[PromptMessage, ...]  # one for each stored message
    chunks: tuple[Chunk, ...] = ()
    chunk_ids: tuple[str, ...] = ()  # what its reply recorded, to be resolved into `chunks`
    facts: tuple[Chunk, ...] = ()  # from the long-term memory
    fact_ids: tuple[str, ...] = ()
    abridged: bool = False  # part of its tool results is left out

    def bare(self) -> "Turn":
        return replace(self, chunks=(), facts=())


@dataclass(frozen=True, slots=True, kw_only=True)
class Contents:
    """All that a prompt could hold."""

    system: str = ""
    question: Turn | None = None  # None when looking ahead to a question not yet asked
    pins: Mapping[str, str] = field(default_factory=dict)
    summary: str = ""
    opening: Sequence[PromptMessage] = ()  # what came before the first user message
    first: Sequence[Turn] = ()  # the first exchange
    recent: Sequence[Turn] = ()  # oldest first
    context_block: str = ""
    reply_start: str = ""  # what another backend wrote before it broke off
    earlier_messages: int = 0  # in the whole thread before the question, loaded or not
    keep_messages: int = 1  # a trim leaves at least this many of the newest, if they fit

    @property
    def turns(self) -> list[Turn]:
        return [*self.first, *self.recent, *([self.question] if self.question else [])]


def with_material(contents: Contents, source: MaterialSource | None) -> Contents:
    """An excuse ends the context block, which later prompts lack anyway: it costs no cache."""
    contents = _furnish(contents, source, lambda t: t.chunk_ids, lambda t, c: replace(t, chunks=c))
    asked = contents.question
    if not asked or asked.chunks or not isinstance(source, Excusing):
        return contents
    lines = [contents.context_block, source.excuse(asked.messages[0].content)]
    return replace(contents, context_block="\n".join(filter(None, lines)))


def with_facts(contents: Contents, source: MaterialSource | None) -> Contents:
    return _furnish(contents, source, lambda t: t.fact_ids, lambda t, f: replace(t, facts=f))


def _furnish(
    contents: Contents,
    source: MaterialSource | None,
    ids_of: Callable[[Turn], Sequence[str]],
    put: Callable[[Turn, tuple[Chunk, ...]], Turn],
) -> Contents:
    """Search for the question, and give earlier turns what still exists of what they had."""
    if source is None:
        return contents
    ids = list(dict.fromkeys(id for turn in contents.turns for id in ids_of(turn)))
    known = {chunk.id: chunk for chunk in source.resolve(ids)} if ids else {}

    def resolved(turn: Turn) -> Turn:
        had = ids_of(turn)
        return put(turn, tuple(known[id] for id in had if id in known)) if had else turn

    asked = contents.question
    return replace(
        contents,
        first=[resolved(turn) for turn in contents.first],
        recent=[resolved(turn) for turn in contents.recent],
        question=asked and put(asked, tuple(source.search(asked.messages[0].content))),
    )


def lay_out(contents: Contents) -> list[PromptMessage]:
    """System prompt, first exchange, recent turns, question; the roles alternating."""
    prompt = [PromptMessage("system", system)] if (system := _system_text(contents)) else []
    turns = [(turn, "") for turn in (*contents.first, *contents.recent)]
    if contents.question:
        turns.append((contents.question, contents.context_block))
    sent: set[str] = set()
    for turn, context_block in turns:
        facts = facts_text(fact for fact in turn.facts if fact.id not in sent)
        material = material_text(chunk for chunk in turn.chunks if chunk.id not in sent)
        sent.update(each.id for each in (*turn.facts, *turn.chunks))
        asked, *rest = turn.messages
        ctx = tagged("ctx", context_block)
        text = _join([facts, material, ctx, _escape(asked.content)])
        for message in (replace(asked, content=text), *map(_inert, rest)):
            _add(prompt, message)
    _add(prompt, PromptMessage("assistant", contents.reply_start))
    return prompt


def material_text(chunks: Iterable[Chunk]) -> str:
    passages = (
        f"[{chunk.source}] {chunk.text}" if chunk.source else chunk.text for chunk in chunks
    )
    return tagged("reference_material", _join(passages))


def facts_text(facts: Iterable[Chunk]) -> str:
    return tagged("memory", "\n".join(f"[{fact.source}] {fact.text}" for fact in facts))


def summary_request(instructions: str, previous: str, transcript: str) -> list[PromptMessage]:
    task = _join([tagged("summary", previous), f"New messages:\n{_escape(transcript)}", "Summary:"])
    return [PromptMessage("system", instructions), PromptMessage("user", task)]


def _system_text(contents: Contents) -> str:
    # Many templates want the user to speak first, so a greeting is told, not replayed.
    own = [m.content for m in contents.opening if m.role == "system"]
    greetings = [m.content for m in contents.opening if m.role != "system" and m.content]
    return _join(
        [
            *(own or [contents.system]),
            *(tagged("pinned", f"{name}:\n{text}") for name, text in contents.pins.items()),
            *(f"{GREETING_LEAD} {_escape(greeting)}" for greeting in greetings),
            tagged("summary", contents.summary),
        ]
    )


def _inert(message: PromptMessage) -> PromptMessage:
    """A tool's result may be anybody's text, such as a web page."""
    is_reply = message.role == "assistant"
    return message if is_reply else replace(message, content=_escape(message.content))


def _add(prompt: list[PromptMessage], message: PromptMessage) -> None:
    last = prompt[-1] if prompt else None
    if message.role == "assistant" and not (message.content or message.tool_calls):
        return
    if last and last.role == message.role != "tool" and not last.tool_calls:
        prompt[-1] = replace(message, content=_join([last.content, message.content]))
    else:
        prompt.append(message)


def tagged(tag: str, text: str) -> str:
    return f"<{tag}>\n{_escape(text)}\n</{tag}>" if text else ""


def _escape(text: str) -> str:
    """Text can neither open nor close one of the prompt's own tags."""
    return _OUR_TAG.sub("&lt;", text)


def _join(parts: Iterable[str]) -> str:
    return "\n\n".join(part for part in parts if part)
