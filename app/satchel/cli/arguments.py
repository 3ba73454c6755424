"""The shape that all commands share."""

from __future__ import annotations

import argparse
import glob
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from satchel import Satchel

Commands: TypeAlias = "argparse._SubParsersAction[CommandParser]"

USAGE_ERROR = 2  # as argparse exits


class CommandParser(argparse.ArgumentParser):
    """A group may have a verb that is meant where none is given."""

    verbs: Commands
    implied: str | None = None

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        if self.implied:
            common = argparse.ArgumentParser(self.prog, add_help=False)
            common.add_argument("--home")
            _, own = common.parse_known_args(args)
            if own and own[0] not in (*self.verbs.choices, "-h", "--help"):
                args = [self.implied, *args]
        return super().parse_known_args(args, namespace)


class FileNames(argparse.Action):
    """The shells of Windows leave `*.pdf` for the program to expand."""

    def __call__(self, _parser: Any, namespace: Any, names: Any, _option: Any = None) -> None:
        if sys.platform == "win32":
            names = [match for name in names for match in expanded(name)]
        setattr(namespace, self.dest, names)


def expanded(name: str) -> list[str]:
    """Brackets are plain characters there. What matches nothing stays, to be refused by name."""
    return sorted(glob.glob(name.replace("[", "[[]"))) or [name]  # noqa: PTH207 (may be absolute)


def group(commands: Commands, name: str, summary: str, implied: str | None = None) -> Commands:
    def list_verbs(_: argparse.Namespace) -> int:
        parser.print_help(sys.stderr)
        return USAGE_ERROR

    parser = command(commands, name, list_verbs, summary)
    parser.verbs, parser.implied = parser.add_subparsers(metavar="COMMAND"), implied
    return parser.verbs


def command(
    commands: Commands,
    name: str,
    run: Callable[[argparse.Namespace], int | None],
    summary: str,
    *,
    json: bool = False,
) -> CommandParser:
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


def open_app(
    args: argparse.Namespace, *, background: bool = False, allow_closed: bool = False
) -> Satchel:
    """With `allow_closed`, a locked store's passphrase is asked for only once it is needed."""
    from satchel import Satchel
    from satchel.cli.stdin import ask_passphrase

    return Satchel(
        args.home, background=background, passphrase=ask_passphrase, allow_closed=allow_closed
    )
