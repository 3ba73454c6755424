"""The `satchel` command. A command imports what it needs when it runs, so that help is quick."""

import argparse
import atexit
import gc
import os
import sys
from collections.abc import Sequence

from satchel import SatchelError
from satchel.cli import (
    account,
    accounts,
    conversation,
    data,
    hub,
    lock,
    memory,
    models,
    packs,
    progress,
    quiz,
    server,
    sessions,
    sidecar,
    topics,
)
from satchel.cli.arguments import CommandParser
from satchel.cli.output import is_closed_pipe, keep_all_text, report_warnings, say_failure

INTERRUPTED = 130
_GROUPS = (
    conversation,
    sessions,
    topics,
    quiz,
    progress,
    memory,
    account,
    accounts,
    lock,
    models,
    data,
    packs,
    sidecar,
    hub,
    server,
)


def build_parser() -> argparse.ArgumentParser:
    parser = CommandParser(
        prog="satchel",
        description="Chat that goes on, and loses nothing, when the network doesn't.",
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(metavar="COMMAND")
    for group in _GROUPS:
        group.register(commands)
    _accept_home(parser)
    parser.set_defaults(home=None, run=None)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    keep_all_text()
    parser = build_parser()
    args = parser.parse_args(argv)
    if args.version:
        from importlib.metadata import version

        print(f"satchel {version('satchel')}")
        return 0
    if args.run is None:
        parser.print_help()
        return 0
    report_warnings()
    atexit.register(gc.freeze)  # collecting all that was imported is a fifth of a short command
    try:
        return args.run(args) or 0
    except SatchelError as error:
        say_failure(error, "satchel: ")
        return 1
    except KeyboardInterrupt:
        return INTERRUPTED
    except OSError as error:
        if not is_closed_pipe(error):
            raise
        # Or the last flush fails too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1


def _accept_home(parser: argparse.ArgumentParser) -> None:
    """Before or after any command."""
    parser.add_argument(
        "--home",
        metavar="DIR",
        default=argparse.SUPPRESS,
        help="the folder of the store and config.toml (default: $SATCHEL_HOME)",
    )
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for child in action.choices.values():
                _accept_home(child)
