"""The grammar of a whole reply: perhaps some thinking, and then text, JSON or calls."""

from collections.abc import Iterator

from satchel_models.controls import Controls, Tool
from satchel_models.errors import Rejected, Unsupported
from satchel_models.llama import calls
from satchel_models.llama.grammar.rules import (
    EMPTY,
    NEVER,
    Path,
    Syntax,
    either,
    optional,
    repeat,
    sequence,
    text,
)
from satchel_models.llama.grammar.schemas import OBJECT, json_value, spelt
from satchel_models.llama.prompts import Prompt
from satchel_models.reasoning import THINKING_TAGS

MAX_CALLS = 16
_THOUGHT_BYTES_PER_TOKEN = 2  # so that thinking takes about half of the reply at most
_BREAK = text("", "\n", " ")


def reply_form(controls: Controls, prompt: Prompt, limit: int) -> Syntax:
    """For a request with tools or a JSON format, and `limit` tokens to answer it in."""
    tools = calls.offered(controls)
    most = 1 if controls.parallel_calls is False or controls.forced_tool else MAX_CALLS
    call = sequence(_BREAK, either(*map(_call, tools)), _BREAK, text(calls.CLOSE))
    more = repeat(sequence(_BREAK, text(calls.OPEN), call), 0, most - 1)
    opened = sequence(call, more, _BREAK if most > 1 else EMPTY)
    if controls.tool_choice == "required":
        if not tools:
            raise Rejected("tool_choice asks for a tool that is not among the tools.")
        answer = sequence(text(calls.OPEN), opened)
    elif controls.json:
        schema = OBJECT if controls.json.schema is None else controls.json.schema
        answer = either(json_value(schema), sequence(text(calls.OPEN), opened))
    else:
        answer = _Prose(calls.OPEN.encode(), opened)

    def thought(closing: str) -> Syntax:
        room = _THOUGHT_BYTES_PER_TOKEN * limit
        return _Thought(closing.encode(), text("", "\n", "\n\n"), room)

    if prompt.open_reasoning:
        return sequence(thought(prompt.open_reasoning), answer)
    blocks = (sequence(text(tag), thought(THINKING_TAGS[tag])) for tag in prompt.thinking_tags)
    return sequence(optional(either(*blocks)), answer)


def _call(tool: Tool) -> Syntax:
    try:
        arguments = json_value(tool.parameters, OBJECT) if tool.parameters else text("{}")
    except Unsupported as error:
        raise Unsupported(f"{error} That is in the tool {tool.name!r}.") from error
    return sequence(text(f'{{"name": {spelt(tool.name)}, "arguments": '), arguments, text("}"))


def _matched(mark: bytes, count: int, byte: int) -> int:
    """How much of a mark ends the text after this byte. No mark has its first byte twice."""
    return count + 1 if byte == mark[count] else int(byte == mark[0])


class _Prose(Syntax):
    """Any text, except that a mark must be followed by `then`."""

    def __init__(
        self, mark: bytes, then: Syntax, count: int = 0, start: Syntax | None = None
    ) -> None:
        super().__init__(b"")
        self._mark, self._then, self._count, self._start = mark, then, count, start or self

    def _read(self, byte: int) -> Iterator[Path]:
        count = _matched(self._mark, self._count, byte)
        if count < len(self._mark):
            yield (_Prose(self._mark, self._then, count, self._start) if count else self._start,)
        elif self._then is not NEVER:
            yield (self._then,)


class _Thought(Syntax):
    """Up to `room` bytes of any text, and then a mark and `then`."""

    def __init__(self, mark: bytes, then: Syntax, room: int, count: int = 0) -> None:
        super().__init__(mark[count:] + then.shortest)
        self._mark, self._then, self._room, self._count = mark, then, room, count

    def _read(self, byte: int) -> Iterator[Path]:
        count = _matched(self._mark, self._count, byte)
        if count == len(self._mark):
            yield (self._then,)
        elif self._room > 0 or count > self._count:
            yield (_Thought(self._mark, self._then, self._room - 1, count),)
