"""The shape that all commands share."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from satchel import Satchel

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"

USAGE_ERROR = 2  # as argparse exits


def group(commands: Commands, name: str, summary: str) -> Commands:
    def list_verbs(_: argparse.Namespace) -> int:
        parser.print_help(sys.stderr)
        return USAGE_ERROR

    parser = command(commands, name, list_verbs, summary)
    return parser.add_subparsers(metavar="COMMAND")


def command(
    commands: Commands,
    name: str,
    run: Callable[[argparse.Namespace], int | None],
    summary: str,
    *,
    json: bool = False,
) -> argparse.ArgumentParser:
    parser = commands.add_parser(name, help=summary, description=summary)
    parser.set_defaults(run=run)
    if json:
        parser.add_argument("--json", action="store_true", help="print JSON")
    return parser


def between(low: int, high: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not low <= int(text) <= high:
            raise argparse.ArgumentTypeError(f"must be from {low} to {high}")
        return int(text)

    return number


def open_app(args: argparse.Namespace, *, background: bool = False) -> Satchel:
    from satchel import Satchel

    return Satchel(args.home, background=background)
