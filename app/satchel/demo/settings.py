"""The demo's server and devices take their backends from the user's own `config.toml`."""

import json
from dataclasses import dataclass

from satchel.base.schema import Table
from satchel.base.settings import PROXY, Config, LlamaSettings, ProviderSettings
from satchel.server.settings import ServerConfig
from satchel_models.remote.presets import lacks_key

LOCAL = "local"


@dataclass(frozen=True, slots=True)
class DemoSettings:
    server: ServerConfig
    device: str  # the text of a `config.toml`
    local_model: str
    cloud_model: str | None  # None where the proxy runs on the local model


def derive(config: Config, model: str | None) -> DemoSettings:
    """The server gets the providers that have their key, and a local model to fall back on."""
    tables = {name: config.backend(name) for name in config.order if name != PROXY}
    local = next(
        (each for each in tables.values() if isinstance(each, LlamaSettings)),
        LlamaSettings(kind="llama"),
    )
    local = local.model_copy(update={"model": model or local.model})
    cloud = {
        name: each
        for name, each in tables.items()
        if isinstance(each, ProviderSettings)
        and not lacks_key(each.kind, each.base_url, each.api_key_env)
    }
    server = ServerConfig(
        backends={**cloud, "local model": local}, prompts=config.prompts, retrieval=config.retrieval
    )
    ready = local.model_copy(update={"standby": "always"})  # also on battery: it is what is shown
    device = _table(f"backends.{LOCAL}", ready) + _table("retrieval", config.retrieval)
    return DemoSettings(
        server,
        device + _table("prompts", config.prompts),
        local.model,
        next((each.model or name for name, each in cloud.items()), None),
    )


def _table(name: str, table: Table) -> str:
    values = table.model_dump(exclude_none=True, exclude_unset=True)
    # TOML reads JSON's strings, numbers and booleans alike.
    lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in values.items())
    return f"[{name}]\n{''.join(lines)}"
