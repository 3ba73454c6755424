"""`satchel memory` and `satchel mcp`."""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from satchel import InvalidInput
from satchel.cli.arguments import Commands, command, group, open_app
from satchel.cli.output import printable, say
from satchel.cli.stdin import claim_stdin

if TYPE_CHECKING:
    from satchel import Satchel
    from satchel.memory.verbs import Verbs

_WITHOUT_ARGUMENTS = {
    "checkpoint": "publish a generation for readers with --read-only",
    "verify": "check text, metadata, indexes, vectors and graph",
    "stats": "print counters and the store's id",
    "version": "print Satchel's version",
    "about": "say what the memory is for",
    "settings_help": "list the settings of config.toml",
    "generation": "print the generation that --read-only reads",
    "refresh": "move to the newest generation, as each command with --read-only does",
    "workspace_list": "list the named memories",
}


def register(commands: Commands) -> None:
    verbs = group(commands, "memory", "remember, recall and revise long-term facts")
    remember = _verb(verbs, "remember", "store a fact")
    _add_fact(remember)
    remember.add_argument("--local-only", action="store_true", help="keep it on this device")
    _add_recall(_verb(verbs, "recall", "find facts; with no query or entity, the newest"))
    revise = _verb(verbs, "revise", "close a fact and store its successor")
    revise.add_argument("id")
    _add_fact(revise)
    _verb(verbs, "forget", "hide a fact at once; maintain purges it").add_argument("id")
    _verb(verbs, "show", "print one fact, with its times and state").add_argument("id")
    for name, summary in (("link", "relate two entities"), ("unlink", "end a relation")):
        edge = _verb(verbs, name, summary)
        for part in ("src", "rel", "dst"):
            edge.add_argument(part)
    export = _verb(verbs, "export", "print the open facts and edges as JSONL")
    export.add_argument("--history", action="store_true", help="closed ones too")
    load = _verb(verbs, "import", "add an export, Satchel's or plugmem's")
    load.add_argument("file", help="JSON or JSONL; - for standard input")
    maintain = _verb(verbs, "maintain", "purge forgotten facts and look after the indexes")
    modes = "auto (the default), compact, reindex-text, optimize-vectors or full"
    maintain.add_argument("mode", nargs="?", help=modes)
    for name, summary in _WITHOUT_ARGUMENTS.items():
        _verb(verbs, name, summary)
    find = _verb(verbs, "workspace_find", "find a named memory by purpose or owner")
    find.add_argument("query")
    find.add_argument("-k", type=int, help="how many (default: 8)")
    describe = _verb(verbs, "workspace_describe", "say what the memory named by --db is for")
    describe.add_argument("description")
    describe.add_argument("--tag", dest="tags", action="append", metavar="TAG", help="a label")
    describe.add_argument("--owner", help="whose memory it is")
    _add_modes(command(commands, "mcp", _serve, "serve the memory to agents, over MCP on stdio"))


def _verb(verbs: Commands, name: str, summary: str) -> ArgumentParser:
    parser = command(verbs, name, _run, summary, json=True)
    parser.set_defaults(verb=name)
    _add_modes(parser)
    return parser


def _add_modes(parser: ArgumentParser) -> None:
    parser.add_argument("--db", default="default", metavar="NAME", help="a named memory")
    parser.add_argument("--read-only", action="store_true", help="read the newest checkpoint")
    parser.add_argument("--workspace", action="store_true", help="offer every named memory")


def _add_fact(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("text")
    add("--entity", help="whom or what it is about")
    add("--tag", dest="tags", action="append", metavar="TAG", help="a label")
    add(
        "--link",
        dest="links",
        action="append",
        type=_link,
        metavar="REL:ENTITY",
        help="a relation from the entity",
    )
    add("--meta", action="append", type=_setting, metavar="KEY=VALUE", help="kept, not searched")
    add("--valid-from", type=_time, metavar="TIME", help="ISO 8601 or Unix milliseconds")


def _add_recall(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("query", nargs="?")
    add("--tag", dest="tags", action="append", metavar="TAG", help="all must match")
    add("--entity", dest="entities", action="append", metavar="NAME", help="a graph anchor")
    add("--as-of", type=_time, metavar="TIME", help="ISO 8601 or Unix milliseconds")
    add("--range", type=_time, nargs=2, metavar=("FROM", "TO"), help="when it was recorded")
    add("-k", type=int, help="how many (default: 8)")
    add("--closed", action="store_true", help="revised facts too")
    add("--token-budget", type=int, metavar="N", help="for the printed block (default: 512)")


def _run(args: Namespace) -> None:
    from satchel.memory import formats
    from satchel.memory.verbs import VERBS

    verb = VERBS[args.verb]
    args.read_only |= verb.needs == "--read-only"
    args.workspace |= verb.needs == "--workspace"
    args.metadata = dict(args.meta) if getattr(args, "meta", None) else None
    args.data = _read(args.file) if args.verb == "import" else None
    arguments = {key: getattr(args, key) for key in (*verb.required, *verb.optional)}
    with open_app(args) as app:
        if verb.effect in ("reads", "erases") and not app.memory.named(args.db).exists():
            raise InvalidInput(f"--db names no memory: {args.db}. See workspace_list.")
        result = _verbs(app, args).call(args.verb, arguments)
    if args.json or args.verb == "export":
        if text := formats.as_json(result) if args.json else formats.as_human(result):
            print(text)
    elif text := formats.as_human(result):
        print(printable(text))
    elif not getattr(result, "truncated", False):
        say("Nothing found.")
    if getattr(result, "truncated", False) and not args.json:
        say("More was found than fits. Raise --token-budget, or use --json.")


def _serve(args: Namespace) -> None:
    from satchel.mcp.server import serve

    with open_app(args, background=not args.read_only) as app:
        serve(_verbs(app, args), claim_stdin().buffer)


def _verbs(app: Satchel, args: Namespace) -> Verbs:
    from satchel.memory.verbs import Verbs

    return Verbs(app.memory.named(args.db), read_only=args.read_only, workspace=args.workspace)


def _read(file: str) -> bytes:
    from satchel.memory.inputs import MAX_IMPORT_BYTES

    if file == "-":
        return claim_stdin().buffer.read(MAX_IMPORT_BYTES + 1)
    try:
        with Path(file).open("rb") as opened:
            return opened.read(MAX_IMPORT_BYTES + 1)
    except OSError as error:
        raise InvalidInput(f"Cannot read {file}: {error.strerror}. Check the path.") from None


def _time(text: str) -> int | datetime:
    """A time without a zone is local."""
    try:
        return (
            int(text) if text.lstrip("-").isdecimal() else datetime.fromisoformat(text).astimezone()
        )
    except (ValueError, OverflowError, OSError):
        raise ArgumentTypeError("give a time such as 2026-03-01, or Unix milliseconds") from None


def _link(text: str) -> tuple[str, str]:
    return _pair(text, ":", "works_at:Acme")


def _setting(text: str) -> tuple[str, str]:
    return _pair(text, "=", "source=chat")


def _pair(text: str, separator: str, example: str) -> tuple[str, str]:
    left, found, right = text.partition(separator)
    if not found:
        raise ArgumentTypeError(f"write it like {example}")
    return left, right
