"""The verbs as MCP tools, over standard input and output."""

from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import anyio
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from satchel.errors import InvalidInput, SatchelError
from satchel.memory import formats, inputs, wording
from satchel.memory.maintenance import MODES
from satchel.memory.verbs import Verb, Verbs

PREFIX = "satchel_"

_STRING = {"type": "string"}
_INTEGER = {"type": "integer"}
_BOOLEAN = {"type": "boolean"}
_LINK = {
    "type": "object",
    "properties": {"rel": _STRING, "entity": _STRING},
    "required": ["rel", "entity"],
}
# These only describe. The library checks, so that every face refuses in the same words.
_NOT_STRINGS: dict[str, Mapping[str, Any]] = {
    "tags": {"type": "array", "items": _STRING, "maxItems": inputs.MAX_TAGS},
    "links": {"type": "array", "items": _LINK, "maxItems": inputs.MAX_LINKS},
    "metadata": {"type": "object", "additionalProperties": _STRING},
    "entities": {"type": "array", "items": _STRING, "maxItems": inputs.MAX_ANCHORS},
    "range": {"type": "array", "items": _INTEGER, "minItems": 2, "maxItems": 2},
    "k": {**_INTEGER, "minimum": 0, "maximum": inputs.MAX_K},
    "id": {"anyOf": [_INTEGER, _STRING]},
    "data": {"anyOf": [_STRING, {"type": "array", "items": {"type": "object"}}]},
    "mode": {**_STRING, "enum": list(MODES)},
    "format": {**_STRING, "enum": ["json", "human"]},
    **dict.fromkeys(("valid_from", "as_of", "token_budget"), _INTEGER),
    **dict.fromkeys(("closed", "history", "local_only"), _BOOLEAN),
}


def build(verbs: Verbs) -> Server[Any]:
    async def list_tools(
        _context: ServerRequestContext[Any], _params: types.PaginatedRequestParams | None
    ) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_tool(*each) for each in verbs.offered().items()])

    async def call_tool(
        _context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        arguments = dict(params.arguments or {})
        try:
            text, failed = (
                await anyio.to_thread.run_sync(_call, verbs, params.name, arguments),
                False,
            )
        except SatchelError as error:
            text, failed = str(error), True
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)

    return Server(
        "satchel",
        version=version("satchel"),
        instructions=wording.ABOUT,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def serve(verbs: Verbs) -> None:
    """Returns when the client closes standard input."""
    server = build(verbs)

    async def run() -> None:
        async with stdio_server() as (requests, answers):
            await server.run(requests, answers, server.create_initialization_options())

    anyio.run(run)


def _call(verbs: Verbs, tool: str, arguments: dict[str, Any]) -> str:
    form = arguments.pop("format", None) or "json"
    if form not in ("json", "human"):
        raise InvalidInput("format must be json or human.")
    result = verbs.call(tool.removeprefix(PREFIX), arguments)
    return formats.as_json(result) if form == "json" else formats.as_human(result)


def _tool(name: str, verb: Verb) -> types.Tool:
    properties = {
        key: {**_NOT_STRINGS.get(key, _STRING), "description": wording.ARGUMENTS[key]}
        for key in (*verb.required, *verb.optional, "format")
    }
    return types.Tool(
        name=PREFIX + name,
        description=wording.VERBS[name],
        input_schema={
            "type": "object",
            "properties": properties,
            "required": list(verb.required),
            "additionalProperties": False,
        },
        annotations=types.ToolAnnotations(
            read_only_hint=not verb.writes,
            destructive_hint=verb.effect == "erases",
            open_world_hint=False,
        ),
    )
