import inspect
import json
import os
import re
import subprocess
from typing import get_type_hints

import anyio
import pytest
from mcp import Client, StdioServerParameters

import satchel.memory
from satchel.cli import main
from satchel.base.settings import Config
from satchel.base.errors import InvalidInput
from satchel.memory import settings
from satchel.mcp.server import build
from satchel.memory.verbs import VERBS, Verbs
from satchel.base.prompts import Prompts
from tests.support.homes import command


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


def test_the_command_line_stores_finds_and_moves_facts(app, capsys, tmp_path):
    def run(*args, status=0):
        assert main(["--home", str(app.home), "memory", *args]) == status
        return capsys.readouterr().out

    options = ["--entity", "Ana", "--link", "at:Acme", "--meta", "a=b=c", "--tag", "t"]
    assert "f1" in run("remember", "red \x1b[31m tea", *options, "--valid-from", "2020-01-01")
    assert "\x1b" not in run("show", "f1") + run("recall", "tea")
    assert json.loads(run("show", "1", "--json"))["metadata"] == {"a": "b=c"}
    assert run("recall", "tea", "--as-of", "2019-06-01") == ""
    (tmp_path / "dump").write_text(run("export"), encoding="utf-8")
    assert "facts: 1" in run("import", str(tmp_path / "dump"), "--db", "copy")
    assert "Ana -at-> Acme" in run("recall", "--entity", "acme", "--db", "copy")
    assert run("checkpoint") == run("generation")
    for refused in (["show", "9"], ["forget", "1", "--read-only"], ["stats", "--db", "typo"]):
        assert run(*refused, status=1) == ""


def test_the_settings_catalogue_has_every_table_and_prompt():
    listed = {(each.table, each.key): each for each in settings.catalogue()}
    assert {table.removesuffix(".NAME") for table, _ in listed} == set(Config.model_fields)
    assert listed["prompts", "quiz"].default == Prompts().quiz
    assert listed["backends.NAME", "threads"].type == "integer from 1 to 512"
    assert listed["chat", "backends"].type == "array of string"


def test_every_type_that_a_verb_returns_is_exported():
    methods = (each for name, each in inspect.getmembers(satchel.memory.Memory) if name[0] != "_")
    hints = " ".join(repr(get_type_hints(each)["return"]) for each in methods)
    returned = set(re.findall(r"satchel\.[\w.]+\.(\w+)", hints))
    assert returned | {"Edge"} == set(satchel.memory.__all__)
