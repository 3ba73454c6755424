"""`satchel import`, `export`, `backup` and `doctor`."""

from satchel.cli.parsing import Commands


def register(commands: Commands) -> None:
    pass
