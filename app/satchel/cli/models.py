"""`satchel models`."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING

from satchel import NotFound, SatchelError
from satchel.cli.arguments import Commands, command, group, open_app
from satchel.cli.bars import Bars
from satchel.cli.output import print_listing, say

if TYPE_CHECKING:
    from pathlib import Path

    from satchel.client.models import Models
    from satchel_models.files import ModelEntry

NAME_HELP = "a catalogue name, a hub repository or a .gguf path"


def register(commands: Commands) -> None:
    verbs = group(commands, "models", "fetch and manage local models")
    command(
        verbs, "list", _list, "list the catalogue, and what is on disk or on the server", json=True
    )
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


@contextmanager
def _with_server(args: Namespace) -> Iterator[Models]:
    """The home is opened only for its sign-in, and one that does not open stops no download."""
    from satchel.base.accounts import Registry
    from satchel.base.places import home_dir

    with ExitStack() as stack:
        models = _models()
        try:
            if Registry(home_dir(args.home)).read().signed_in:
                models = stack.enter_context(open_app(args)).models
        except SatchelError as error:
            say(f"The server is not asked for its models. {error}")
        yield models


def _list(args: Namespace) -> None:
    def row(entry: ModelEntry) -> tuple[str, ...]:
        place = "on disk" if entry.path else "on the server" if entry.offered else ""
        return entry.name, f"{entry.size / 1e6:,.0f} MB", place, entry.description

    with _with_server(args) as models:
        print_listing(args, models.list(), row)


def _pull(args: Namespace) -> None:
    with _with_server(args) as models:
        say(f"Ready: {pull(models, args.name)}")


def _remove(args: Namespace) -> None:
    if not _models().remove(args.name):
        raise NotFound(f"{args.name} is not in the models folder. See: satchel models list")
    say(f"Removed {args.name}.")


def _path(args: Namespace) -> None:
    print(_models().path(args.name))
