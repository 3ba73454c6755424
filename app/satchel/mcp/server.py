"""The verbs as MCP tools, over standard input and output."""

import io
from importlib.metadata import version
from typing import Any, BinaryIO

import anyio
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from satchel import InvalidInput, SatchelError
from satchel.memory import formats, wording
from satchel.memory.verbs import Verb, Verbs, arguments_schema

PREFIX = "satchel_"
MAX_LINE_CHARS = 32_000_000


class _RequestLines(io.TextIOWrapper):
    """The SDK's own reader takes a line of any length."""

    def readline(self, _size: int = -1, /) -> str:  # type: ignore[override]
        line = super().readline(MAX_LINE_CHARS + 1)
        if len(line.removesuffix("\n")) > MAX_LINE_CHARS:
            raise InvalidInput(
                f"A line of standard input is over the limit of {MAX_LINE_CHARS:,} characters. "
                "Import a large export with `satchel memory import FILE`."
            )
        return line


def build(verbs: Verbs) -> Server[Any]:
    async def list_tools(
        _context: ServerRequestContext[Any], _params: types.PaginatedRequestParams | None
    ) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_tool(*each) for each in verbs.offered().items()])

    async def call_tool(
        _context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        try:
            text = await anyio.to_thread.run_sync(_call, verbs, params.name, params.arguments or {})
        except SatchelError as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        return types.CallToolResult(content=[types.TextContent(text=text)])

    return Server(
        "satchel",
        version=version("satchel"),
        instructions=wording.ABOUT,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def serve(verbs: Verbs, stdin: BinaryIO) -> None:
    """Returns when the client closes standard input."""
    server = build(verbs)
    lines = _RequestLines(stdin, "utf-8-sig", "replace")

    async def run() -> None:
        async with stdio_server(anyio.wrap_file(lines)) as (requests, answers):
            await server.run(requests, answers, server.create_initialization_options())

    try:
        anyio.run(run)
    except* InvalidInput as refusals:
        raise refusals.exceptions[0] from None


def _call(verbs: Verbs, tool: str, given: dict[str, Any]) -> str:
    arguments = dict(given)
    form = arguments.pop("format", None) or "json"
    if form not in ("json", "human"):
        raise InvalidInput("format must be json or human.")
    result = verbs.call(tool.removeprefix(PREFIX), arguments)
    return formats.as_json(result) if form == "json" else formats.as_human(result)


def _tool(name: str, verb: Verb) -> types.Tool:
    return types.Tool(
        name=PREFIX + name,
        description=wording.VERBS[name],
        input_schema=arguments_schema(verb._replace(optional=(*verb.optional, "format"))),
        annotations=types.ToolAnnotations(
            read_only_hint=not verb.writes,
            destructive_hint=verb.effect == "erases",
            open_world_hint=False,
        ),
    )
