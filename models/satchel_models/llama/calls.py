"""How a model is told of tools and of a schema, and how it writes a call.

The form is the one that Qwen, Hermes and Granite models are trained on.
"""

import json
import secrets
from collections.abc import Iterator, Sequence
from typing import Any

from satchel_models.backend import ToolCall
from satchel_models.controls import Controls, JsonFormat, Tool

OPEN, CLOSE = "<tool_call>", "</tool_call>"


def offered(controls: Controls) -> list[Tool]:
    """The tools that the model may call now."""
    if controls.tool_choice == "none":
        return []
    return [tool for tool in controls.tools if controls.forced_tool in (None, tool.name)]


def described(tool: Tool) -> dict[str, Any]:
    parameters = tool.parameters or {"type": "object", "properties": {}}
    return {"name": tool.name, "description": tool.description, "parameters": parameters}


def tools_text(tools: Sequence[Tool]) -> str:
    """For a model whose template cannot say this."""
    lines = (_json(described(tool)) for tool in tools)
    example = call_text("the function's name", '{"a parameter": "its value"}')
    return "\n".join(["You can call these functions:", *lines, "To call one, write:", example])


def format_text(wanted: JsonFormat) -> str:
    if wanted.schema is None:
        demand = "Answer with one JSON object."
    else:
        demand = f"Answer with JSON that follows this schema: {_json(wanted.schema)}"
    return f"{wanted.description}\n{demand}".lstrip()


def call_text(name: str, arguments: str) -> str:
    return f'{OPEN}\n{{"name": {_json(name)}, "arguments": {arguments}}}\n{CLOSE}'


def result_text(result: str) -> str:
    return f"<tool_response>\n{result}\n</tool_response>"


def read_calls(written: str) -> Iterator[ToolCall]:
    """The calls in a text that the grammar has passed. Their arguments stay as written."""
    decoder, at = json.JSONDecoder(), 0
    while (at := written.find(OPEN, at)) >= 0:
        name, at = decoder.raw_decode(written, written.index(": ", at) + 2)
        start = written.index("{", at)
        _, at = decoder.raw_decode(written, start)
        yield ToolCall(f"call_{secrets.token_hex(12)}", name, written[start:at])


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
