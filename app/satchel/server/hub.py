"""A hub: the server on a home's own database and certificate, announced to the network."""

import gc
import logging
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from satchel.base.http import listen, run_until_told
from satchel.base.places import models_dir
from satchel.base.settings import PROXY, ChatSettings, load_config
from satchel.hub.announcer import Announcer
from satchel.hub.card import KEY_FILE, make_hub, note_address
from satchel.server.app import create_app
from satchel.server.database import default_url
from satchel.server.settings import ServerConfig, load_server_config
from satchel_models.errors import ModelError
from satchel_models.files import ModelFiles
from satchel_models.llama.library import missing_extra


class HubSetup(NamedTuple):
    config: ServerConfig
    left_out: list[str]  # why each local model that it does not use cannot be used


def hub_setup(home: Path, file: Path | None) -> HubSetup:
    """The upstreams are the providers, and then the local models that can run here and now."""
    config = load_server_config(file) if file else load_config(home / "config.toml", ServerConfig)
    # The teacher's own device may share the file, and name only the proxy, which is this hub.
    names = config.order or list(config.backends)
    providers = [name for name in names if config.backend(name).kind != "llama"]
    obstacles = {
        name: _obstacle(config.backend(name).model or "")
        for name in [name for name in names if name not in providers] or _local_names(config)
    }
    upstreams = providers + [name for name, obstacle in obstacles.items() if not obstacle]
    chat = ChatSettings(backends=upstreams or [PROXY])
    left_out = list(dict.fromkeys(filter(None, obstacles.values())))
    return HubSetup(config.model_copy(update={"chat": chat}), left_out)


def run_hub(
    home: Path, config: ServerConfig, host: str, port: int, on_address: Callable[[str], None]
) -> None:
    """Serve until interrupted. `on_address` gets the URL once it listens, and at each change."""

    def tell(url: str) -> None:
        note_address(home, url)
        on_address(url)

    # It would print a traceback for its farewell from an address that has gone.
    logging.getLogger("zeroconf").setLevel(logging.ERROR)
    with listen(host, port) as listener:
        certificate = make_hub(home).certificate
        app = create_app(default_url(home), config, home / "server-cache", certificate=certificate)
        gc.freeze()  # or each full collection would stall requests to walk all that was imported
        bound, port = listener.getsockname()[:2]
        with closing(Announcer(bound, port, tell)) as announcer:
            tell(announcer.url)
            announcer.start()
            run_until_told(app, listener, key_file=home / KEY_FILE)


def _local_names(config: ServerConfig) -> list[str]:
    tables = [name for name, table in config.backends.items() if table.kind == "llama"]
    return tables or ([] if "local" in config.backends else ["local"])


def _obstacle(model: str) -> str | None:
    """A model that is not on disk is not fetched: a learner's turn would wait for the download."""
    try:
        absent = not ModelFiles(models_dir()).find(model)
    except ModelError as error:
        return str(error)
    fetch = f"The model {model} is not on this computer. Get it with `satchel models pull {model}`."
    return missing_extra() or (fetch if absent else None)
