"""The memory over MCP, with the SDK's own client."""

import io
import json
import os
import subprocess

import anyio
import pytest
from mcp import Client, StdioServerParameters

from satchel.base.errors import InvalidInput
from satchel.mcp.server import build, serve
from satchel.memory.verbs import VERBS, Verbs
from tests.memory.conftest import open_home
from tests.support.homes import command


@pytest.fixture
def app(tmp_path):
    with open_home(tmp_path / "home") as opened:
        yield opened


@pytest.fixture
def memory(app):
    return app.memory


def talk(server, script):
    """Run `script(call, tools)` with the SDK's client. `call` gives JSON, or an error's text."""

    async def session():
        async with Client(server) as client:

            async def call(verb, **arguments):
                result = await client.call_tool(f"satchel_{verb}", arguments)
                text = result.content[0].text
                if result.is_error or arguments.get("format") == "human":
                    return f"error: {text}" if result.is_error else text
                return json.loads(text)

            await script(call, {tool.name: tool for tool in (await client.list_tools()).tools})

    anyio.run(session)


def in_process(memory, read_only=False, workspace=False):
    return build(Verbs(memory, read_only=read_only, workspace=workspace))


def test_an_agent_uses_every_verb_over_stdio(app):
    async def script(call, tools):
        assert set(tools) == {f"satchel_{v}" for v in VERBS if v not in ("generation", "refresh")}
        links = [{"rel": "at", "entity": "Acme"}]
        first = await call("remember", text="in Lisbon", entity="Ana", links=links, valid_from=5)
        new = await call("revise", id=f"f{first['id']}", text="in Berlin", valid_from=9)
        assert (await call("show", id=first["id"]))["valid_to"] == 9
        assert f"[f{new['id']}] Ana: in Berlin" in await call("recall", query="ana", format="human")
        assert (await call("unlink", src="Ana", rel="at", dst="Acme"))["closed"]
        assert (await call("link", src="Ana", rel="at", dst="Initech"))["opened"]
        assert (await call("import", data=await call("export"), db="copy"))["facts"] == 1
        await call("workspace_describe", db="copy", description="A spare", owner="Bo")
        assert [each["db"] for each in await call("workspace_find", query="bo")] == ["copy"]
        assert (await call("forget", id=new["id"]))["forgotten"]
        assert (await call("maintain", mode="compact"))["purged"] == 1
        for verb, expected in {
            "checkpoint": "generation: 1",
            "verify": "ok: true",
            "stats": "closed: 1",
            "version": "version: ",
            "about": "long-term memory",
            "settings_help": "[retrieval] vectors: boolean = true",
            "workspace_list": "copy, 1 fact. A spare (owner: Bo)",
        }.items():
            assert expected in await call(verb, format="human")

    program, *args = command(app.home, "mcp", "--workspace")
    talk(StdioServerParameters(command=program, args=args, env=dict(os.environ)), script)


def test_the_oldest_protocol_is_accepted(app):
    client = {"name": "old", "version": "1"}
    params = {"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": client}
    hello = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command(app.home, "mcp"), text=True, **pipes) as server:
        print(json.dumps(hello), file=server.stdin, flush=True)
        answer = json.loads(server.stdout.readline())
    assert (answer["result"]["protocolVersion"], server.returncode) == ("2024-11-05", 0)


def test_a_line_over_the_limit_ends_the_server_with_the_limit(memory, monkeypatch):
    monkeypatch.setattr("satchel.mcp.server.MAX_LINE_CHARS", 1000)
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(io.BytesIO()))
    ping = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"})
    verbs = Verbs(memory, read_only=False, workspace=False)
    serve(verbs, io.BytesIO(f"{ping:1000}\r\n".encode()))
    with pytest.raises(InvalidInput, match="limit of 1,000 characters"):
        serve(verbs, io.BytesIO(f"{ping:1001}\r\n".encode()))


def test_a_bad_argument_is_a_tool_error_that_names_the_field(memory):
    async def script(call, _tools):
        for verb, arguments, field in [
            ("remember", {}, "text"),
            ("remember", {"text": "x", "tag": "a"}, "'tag'"),
            ("recall", {"k": 65}, "k must"),
            ("recall", {"range": [2, 1]}, "range"),
            ("recall", {"as_of": "yesterday"}, "as_of"),
            ("recall", {"format": "xml"}, "format"),
            ("recall", {"db": "../elsewhere"}, "db must"),
            ("recall", {"db": "typo"}, "db names no"),
            ("show", {"id": 7}, "id 7"),
            ("link", {"src": "a", "rel": "", "dst": "b"}, "rel"),
            ("maintain", {"mode": ["full"]}, "mode"),
        ]:
            answer = await call(verb, **arguments)
            assert answer.startswith("error: ")
            assert field in answer

    talk(in_process(memory, workspace=True), script)


def test_a_read_only_server_refuses_writes_and_moves_only_on_refresh(memory):
    async def script(call, tools):
        assert "satchel_remember" not in tools
        assert "--read-only" in await call("remember", text="no")
        memory.remember("green tea")
        memory.checkpoint()
        assert (await call("generation"), (await call("stats"))["facts"]) == ({"generation": 1}, 0)
        assert await call("refresh") == {"generation": 2, "refreshed": True}
        assert len((await call("recall", query="tea"))["facts"]) == 1

    memory.checkpoint()
    talk(in_process(memory, read_only=True), script)
    with pytest.raises(InvalidInput, match="--workspace"):
        in_process(memory, read_only=True, workspace=True)
