"""`satchel models`."""

from __future__ import annotations

from argparse import Namespace
from contextlib import closing
from typing import TYPE_CHECKING

from satchel import NotFound
from satchel.cli.arguments import Commands, command, group
from satchel.cli.bars import Bars
from satchel.cli.output import print_listing, say

if TYPE_CHECKING:
    from pathlib import Path

    from satchel.client.models import Models

NAME_HELP = "a catalogue name, a hub repository or a .gguf path"


def register(commands: Commands) -> None:
    verbs = group(commands, "models", "fetch and manage local models")
    command(verbs, "list", _list, "list the catalogue and what is on disk", json=True)
    pulling = command(verbs, "pull", _pull, "download a model, converting it if need be")
    pulling.add_argument("name", nargs="?", default="default", help=NAME_HELP)
    command(verbs, "remove", _remove, "delete a model's file").add_argument("name", help=NAME_HELP)
    path = command(verbs, "path", _path, "print the path of a model's file")
    path.add_argument("name", nargs="?", default="default", help=NAME_HELP)


def pull(models: Models, name: str) -> Path:
    """Pull a model, with a progress bar on standard error."""
    with closing(Bars()) as bars:
        return models.pull(name, progress=bars.show, notice=say)


def _models() -> Models:
    from satchel.client.models import Models

    return Models()


def _list(args: Namespace) -> None:
    print_listing(
        args,
        _models().list(),
        lambda e: (e.name, f"{e.size / 1e6:,.0f} MB", "on disk" if e.path else "", e.description),
    )


def _pull(args: Namespace) -> None:
    say(f"Ready: {pull(_models(), args.name)}")


def _remove(args: Namespace) -> None:
    if not _models().remove(args.name):
        raise NotFound(f"{args.name} is not in the models folder. See: satchel models list")
    say(f"Removed {args.name}.")


def _path(args: Namespace) -> None:
    print(_models().path(args.name))
