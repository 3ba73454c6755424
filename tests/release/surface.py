"""Describes the public surface of the Satchel on the path, in the terms of `compatibility`.

`python -m tests.release.surface` prints it.
"""

import argparse
import inspect
import json
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields, is_dataclass
from inspect import Parameter
from pathlib import Path

import httpx

import satchel
import satchel.memory
from tests.release import internals
from tests.release.compatibility import LOWER_LIMITS, UPPER_LIMITS, as_text
from tests.release.processes import local_api, make_home, mcp_server, server_in
from tests.support.homes import cloud
from tests.support.provider import MockProvider

BUILT_BY_PROGRAMS = ("Satchel", "Chunk")  # only Satchel calls the other constructors
PARTS_OF_APP = ("sessions", "sync", "topics", "progress", "memory", "data", "models")
PROTOCOL_METHODS = ("__enter__", "__exit__", "__iter__", "__next__")
TAKE_TURN_OPTIONS = ("edit", "regenerate", "answer")


def python(folder):
    modules = (satchel, satchel.memory)
    surface = {f"python {m.__name__}": {name: {} for name in m.__all__} for m in modules}
    exported = {name: getattr(module, name) for module in modules for name in module.__all__}
    with (
        MockProvider() as provider,
        satchel.Satchel(make_home(folder, ["cloud"], cloud=cloud(provider))) as app,
    ):
        # Instances, since a class does not show the attributes that its constructor sets.
        app.memory.checkpoint()
        chat = app.session()
        stream = chat.stream("Hello")
        stream.reply()
        live = {"Satchel": app, "Chat": chat, "ReplyStream": stream, "Memory": app.memory}
        live |= {"Snapshot": app.memory.snapshot(), "app.memory.named()": app.memory.named("a")}
        live |= {f"app.{name}": getattr(app, name) for name in PARTS_OF_APP}
        for name, thing in (exported | live).items():
            if inspect.isfunction(thing) or name in BUILT_BY_PROGRAMS:
                surface[f"python {name}()"] = arguments(exported[name])
            if not inspect.isfunction(thing):
                surface |= _object(name, thing, exported)
    options = {k: v for k, v in surface["python Chat.stream()"].items() if "position" not in v}
    for method in TAKE_TURN_OPTIONS:  # so that `**options` may be spelt out
        taken = surface.get(f"python Chat.{method}()", {})
        if taken.pop("**", None) is not None:
            taken |= options | taken
    return surface


def _object(name, thing, exported):
    kind = thing if inspect.isclass(thing) else type(thing)
    bases = [base.__name__ for base in kind.__mro__[1:-1] if base.__module__ == "builtins"]
    bases += [known for known, base in exported.items() if base in kind.__mro__]
    members = {f"kind of {base}": {} for base in bases if base != name}
    if is_dataclass(kind):
        members |= {"kind of dataclass": {}} | {field.name: {} for field in fields(kind)}
    methods = {}
    for each in dir(thing):
        if (each.startswith("_") and each not in PROTOCOL_METHODS) or hasattr(Exception, each):
            continue
        value = inspect.getattr_static(thing, each)
        if inspect.isfunction(value) and each not in PROTOCOL_METHODS:
            methods[f"python {name}.{each}()"] = arguments(value.__get__(thing))
        elif not each.startswith("_") or inspect.isfunction(value):
            members[each] = {}
    return {f"python {name}": members} | methods


def arguments(function):
    members = {}
    for position, each in enumerate(inspect.signature(function).parameters.values(), 1):
        if each.kind is Parameter.VAR_KEYWORD:
            members["**"] = {}
        elif each.kind is Parameter.VAR_POSITIONAL:
            members["*"] = {"position": str(position)}
        else:
            traits = members[each.name] = {}
            if each.kind is not Parameter.KEYWORD_ONLY:
                traits["position"] = str(position)
            if each.kind is not Parameter.POSITIONAL_ONLY:
                traits["keyword"] = ""
            if each.default is Parameter.empty:
                traits["required"] = ""
            else:
                traits["default"] = repr(each.default)
    return members


def command_line():
    slash = {name: {} for name in internals.slash_commands()}
    return commands("command satchel", internals.parser()) | {"slash commands": slash}


def commands(entry, parser):
    members, position = {}, 0
    surface = {entry: members}
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, child in action.choices.items():
                surface |= commands(f"{entry} {name}", child)
        elif action.option_strings and not isinstance(action, argparse._HelpAction):
            members |= dict.fromkeys(action.option_strings, _flag(action))
        elif not action.option_strings:
            position += 1
            name = (action.metavar or action.dest).upper()
            members[name] = {"position": str(position)} | _flag(action)
    return surface


def _flag(action):
    counts = {None: "1", "?": "0|1", "+": "1|many", "*": "0|1|many"}
    traits = {"count": counts.get(action.nargs, str(action.nargs))}
    if action.required and (action.option_strings or action.nargs != "*"):
        traits["required"] = ""
    if isinstance(action, argparse._AppendAction):
        traits["repeatable"] = ""
    if action.choices:
        traits["values"] = "|".join(map(str, action.choices))
    if action.default is not False and action.default not in (None, [], argparse.SUPPRESS):
        traits["default"] = str(action.default)
    return traits


def settings():
    # The prompts' wording is free to improve, so only their names count.
    prompts = {f"settings.prompts.{name}": {} for name in internals.prompt_names()}
    schemas = internals.settings_schemas().items()
    return {f"file {name}": shape("settings", each, "takes") | prompts for name, each in schemas}


def api(home):
    with local_api(home) as client:
        return routes("api", client.get("/openapi.json").json())


def server(folder):
    config = '[metrics]\ntoken_env = "METRICS_TOKEN"\n'
    with server_in(folder, config, {"METRICS_TOKEN": "made-up"}) as running:
        surface = routes("server", httpx.get(f"{running.url}/openapi.json", trust_env=False).json())
    for name, schema in internals.proxy_request_schemas().items():
        surface[f"proxy request {name}"] = shape("body", schema, "takes")
    for name, schema in internals.proxy_answer_schemas().items():
        surface[f"proxy {name}"] = shape(name, schema, "gives")
    return surface


def routes(prefix, document):
    surface = {}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            members = surface[f"{prefix} {method.upper()} {path}"] = {}
            for each in operation.get("parameters", []):
                if each["in"] != "path":
                    name = each["name"].lower() if each["in"] == "header" else each["name"]
                    members |= shape(
                        f"{each['in']} {name}", each["schema"], "takes", document, each["required"]
                    )
            body = operation.get("requestBody", {})
            for media, content in body.get("content", {}).items():
                name = "body" if media == "application/json" else f"body {media}"
                members |= shape(name, content["schema"], "takes", document, body.get("required"))
            for status, response in operation["responses"].items():
                if status.startswith("2"):
                    for media, content in response.get("content", {"": {}}).items():
                        name = status if media == "application/json" else f"{status} {media}"
                        members |= shape(name.strip(), content.get("schema", {}), "gives", document)
    return surface


def mcp(home):
    def tools(flags):
        with mcp_server(home, *flags) as request:
            listed = request("tools/list")["tools"]
        names = (" ".join(["mcp", *flags, tool["name"]]) for tool in listed)
        shapes = (shape("arguments", tool["inputSchema"], "takes") for tool in listed)
        return dict(zip(names, shapes, strict=True))

    with ThreadPoolExecutor() as pool:
        plain, reading, workspace = pool.map(tools, [[], ["--read-only"], ["--workspace"]])
    return plain | reading | workspace


def shape(name, schema, verb, document=None, required=False):
    """A JSON Schema as members. `verb` says whether Satchel `takes` or `gives` such a value."""
    document = document or schema
    options = list(_options(schema, document))
    leaves = [each for each in options if not {"$ref", "anyOf", "oneOf", "allOf"} & set(each)]
    traits = {}
    if leaves and all("type" in each for each in leaves):
        traits[verb] = "|".join(sorted({each["type"] for each in leaves}))
    leaves = [each for each in leaves if each.get("type") != "null"]
    if leaves and all({"enum", "const"} & set(each) for each in leaves):
        values = (value for each in leaves for value in each.get("enum") or [each["const"]])
        traits["values"] = "|".join(map(str, values))
    if verb == "takes":
        traits |= _demands(options) | ({"required": ""} if required else {})
    members = {name: traits}
    for option in options:
        for tag, ref in option.get("discriminator", {}).get("mapping", {}).items():
            members |= shape(f"{name}({tag})", {"$ref": ref}, verb, document)
            del members[f"{name}({tag}).{option['discriminator']['propertyName']}"]
        for key, part in option.get("properties", {}).items():
            needed = key in option.get("required", [])
            members |= shape(f"{name}.{key}", part, verb, document, needed)
        parts = {f"[{n}]": each for n, each in enumerate(option.get("prefixItems", []))}
        parts |= {"[]": option.get("items"), ".*": option.get("additionalProperties")}
        for suffix, part in parts.items():
            if part and isinstance(part, dict):
                members |= shape(name + suffix, part, verb, document)
    return members


def _options(schema, document):
    """A schema and all that it stands for. References are followed, so their names are free."""
    yield schema
    if "$ref" in schema:
        target = document
        for key in schema["$ref"].split("/")[1:]:
            target = target[key]
        yield from _options(target, document)
    for key in () if "discriminator" in schema else ("anyOf", "oneOf", "allOf"):
        for each in schema.get(key, []):
            yield from _options(each, document)


def _demands(options):
    traits = {}
    for option in options:
        for limit in (*LOWER_LIMITS, *UPPER_LIMITS):
            if limit in option:
                traits[limit] = str(option[limit]).removesuffix(".0")
        if option.get("default") not in (None, [], {}):
            traits["default"] = json.dumps(option["default"])
    return traits


def describe(folder):
    """Side by side, since most of the time goes on starting processes."""
    with satchel.Satchel(make_home(folder), background=False) as app:
        app.memory.checkpoint()  # for `mcp --read-only`
    with ThreadPoolExecutor() as pool:
        served = pool.map(lambda part: part(folder), (api, server, mcp))
        parts = [python(folder / "python"), command_line(), settings(), *served]
    return {entry: members for part in parts for entry, members in part.items()}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(as_text(describe(Path(scratch))), end="")
