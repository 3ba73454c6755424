"""Holds a reply to the turn's controls, since a backend may take them and then ignore them."""

import json
import re
from collections.abc import Iterator
from contextlib import closing
from typing import NoReturn

from satchel.chat.extension import Pieces
from satchel_models.backend import Finish, Request, Retraction, Text, ToolCall
from satchel_models.controls import Controls, JsonSchema
from satchel_models.errors import Unsupported
from satchel_models.reasoning import begun_tag, first_tag_at

_ANY_OBJECT = {"type": "object"}
_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)


def has_form(controls: Controls) -> bool:
    """Whether the reply must be JSON or a call, and so cannot be prose."""
    return controls.json is not None or controls.tool_choice == "required"


def may_go_on(controls: Controls, text: str) -> bool:
    """Whether another backend could finish this. It would not see a stop text that began here."""
    return not (has_form(controls) or (controls.stop and begun_tag(text, controls.stop)))


def before_stop(controls: Controls, text: str) -> str:
    return text[: first_tag_at(text, controls.stop)]


def was_closed_early(request: Request, finish: Finish) -> bool:
    """A grammar closes JSON with the last tokens, so that it is valid but may lack something."""
    is_json = bool(request.controls.json or finish.tool_calls)
    return is_json and finish.reason == "stop" and finish.completion_tokens == request.max_tokens


def enforced(controls: Controls, pieces: Pieces) -> Pieces:
    """Raises `Unsupported` in place of the finish of a wrong reply.

    Text that is probably wrong is held until then, so that it need not be taken back.
    """
    shown = held = ""
    with closing(pieces):
        for piece in pieces:
            if isinstance(piece, Text):
                held += piece.text
                if shown or _begins_well(controls, held):
                    yield Text(held)
                    shown, held = shown + held, ""
            elif isinstance(piece, Finish):
                yield from _ending(controls, shown, held, piece)
            else:
                if isinstance(piece, Retraction):
                    shown = held = ""
                yield piece


def _begins_well(controls: Controls, text: str) -> bool:
    if controls.tool_choice == "required":
        return False  # only its end shows whether a call follows
    return not controls.json or text.lstrip().startswith(("{", "["))


def _ending(controls: Controls, shown: str, held: str, finish: Finish) -> Iterator[Text | Finish]:
    """A reply that was cut at its length limit says so, and is not judged."""
    for call in finish.tool_calls:
        _check_call(controls, call)
    if finish.reason == "stop" and not finish.tool_calls:
        if controls.tool_choice == "required":
            raise Unsupported("It answered without the call that tool_choice requires.")
        if controls.json:
            if fenced := _FENCED.fullmatch(held.strip()):
                held = fenced[1].strip()
            schema = controls.json.schema
            _check("Its reply", shown + held, _ANY_OBJECT if schema is None else schema)
    if held:
        yield Text(held)
    yield finish


def _check_call(controls: Controls, call: ToolCall) -> None:
    """Arguments that are not `strict` are left to the application, which can ask for better."""
    tool = next((tool for tool in controls.tools if tool.name == call.name), None)
    if not tool or controls.tool_choice == "none" or controls.forced_tool not in (None, tool.name):
        raise Unsupported(f"It called {call.name[:80]!r}, which is not a tool that it may call.")
    if tool.strict and tool.parameters:
        _check(f"Its call of {tool.name}", call.arguments, tool.parameters)


def _check(what: str, text: str, schema: JsonSchema) -> None:
    from satchel.chat import schemas  # a turn without one is spared jsonschema

    try:
        value = json.loads(text, parse_constant=_refuse)
    except (ValueError, RecursionError):
        raise Unsupported(f"{what} is not the JSON that was asked for.") from None
    if rule := schemas.mismatch(value, schema):
        raise Unsupported(f"{what} breaks the schema's rule at {rule}.")


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is Python's, and not JSON")
