"""The names by which a client of `/v1` may ask for a backend."""

from dataclasses import dataclass

from satchel.base.errors import ConfigError
from satchel.base.schema import suggestion
from satchel.base.settings import PROXY, Config

AUTO = "auto"


@dataclass(frozen=True, slots=True)
class Serving:
    """What the settings offer at `/v1`."""

    models: dict[str, str | None]  # each name's backend; None routes and fails over
    listed: list[str]  # a backend is listed under its name, and not again under its model's
    memory: bool


def serving(config: Config) -> Serving:
    """A backend's name outranks an alias, and an alias outranks a backend's `model`."""
    names: dict[str, str | None] = {AUTO: None, **{n: n for n in config.order if n != AUTO}}
    tables = {name: config.backend(name) for name in reversed(config.order) if name != PROXY}
    targets = {table.model: name for name, table in tables.items() if table.model} | names
    aliases = {}
    for alias, target in config.serve.aliases.items():
        if target not in targets:
            fix = suggestion(target, list(targets)) or f"use one of {', '.join(names)}"
            raise ConfigError(
                f"serve.aliases leads {alias!r} to {target!r}, which is no backend in use; {fix}"
            )
        if names.get(alias, targets[target]) != targets[target]:
            raise ConfigError(f"serve.aliases has {alias!r}, a name that is taken; remove it")
        aliases[alias] = targets[target]
    return Serving(targets | aliases, list(names | aliases), config.serve.memory)
