"""Checking a home part by part, so that one broken part does not hide the state of the others."""

import os
import re
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import satchel_sync
from satchel.base import tokens
from satchel.base.accounts import BY_STICK, Registry, SignIns
from satchel.base.errors import SatchelError, StoreLocked
from satchel.base.keys import StoreKey
from satchel.base.places import home_dir, models_dir
from satchel.base.settings import PROXY, Config, LlamaSettings, load_config
from satchel.routing.backends import configured_backend
from satchel.store import Store
from satchel.store.keyholder import Keyholder, Passphrase
from satchel.transfer.reports import Check, Finding
from satchel_models.errors import ModelError
from satchel_models.files import ModelFiles

LOW_DISK_BYTES = 200 << 20

_SIGN_IN = "Run: satchel login {url}"
_SERVER_IS_PLAIN = Finding(
    "store",
    "warning",
    "The lock does not cover server.db, where all that is synced to this home can be read.",
    "Keep this computer from learners, and encrypt its disk.",
)
_TOKEN_IS_LOCKED = Finding(
    "server", "warning", "Not checked, since the token is locked.", "Give the passphrase."
)


def diagnose(
    home: str | os.PathLike[str] | None = None, *, passphrase: Passphrase | None = None
) -> list[Finding]:
    """Check the config, store, models, backends and server. Spends no tokens and syncs nothing."""
    return examine(home_dir(home), Keyholder(passphrase))


def examine(folder: Path, keys: Keyholder) -> list[Finding]:
    config, findings = _check_config(folder)
    try:
        state = Registry(folder).read()
    except SatchelError as error:
        state = SignIns()
        findings.append(_failure("store", error))
    key, is_closed = None, False
    try:
        owner = state.binding.account if state.binding else None
        key = keys.key_of(folder / state.folder / "satchel.db", owner)
        findings += _check_store(folder / state.folder, key)
    except SatchelError as error:
        is_closed, found = True, _failure("store", error)
        findings.append(replace(found, status="warning") if type(error) is StoreLocked else found)
    if key and (folder / "server.db").exists():
        findings.append(_SERVER_IS_PLAIN)
    token = tokens.fetch(folder, state.token_place, key) if state.token_place else None
    if config is None:
        unchecked = "Not checked, since the config cannot be read."
        for check in ("models", "backends"):
            findings.append(Finding(check, "warning", unchecked, "Correct the config first."))
    else:
        findings += _check_models(config)
        findings += _check_backends(config, folder / state.folder, state, token)
    unread = is_closed and state.token_place
    return [*findings, _TOKEN_IS_LOCKED if unread else _check_server(state, token)]


def _check_config(home: Path) -> tuple[Config | None, list[Finding]]:
    path = home / "config.toml"
    try:
        config = load_config(path)
    except SatchelError as error:
        return None, [_failure("config", error, "Correct that in the file.")]
    if os.path.exists(path):  # noqa: PTH110 (never raises)
        return config, [Finding("config", "ok", f"{path} is valid.")]
    for misnamed in home.glob("config*.txt"):  # Notepad adds the ending, and Explorer hides it
        message = f"{misnamed} is not read, because of its name."
        return config, [Finding("config", "warning", message, "Rename it to config.toml.")]
    return config, [Finding("config", "ok", f"There is no {path}, so the defaults apply.")]


def _check_store(folder: Path, key: StoreKey | None) -> Iterator[Finding]:
    path = folder / "satchel.db"
    nearest = next(each for each in (folder, *folder.parents) if os.path.exists(each))  # noqa: PTH110
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        fix = "Correct its permissions, or choose another home with --home or SATCHEL_HOME."
        yield Finding("store", "error", f"{nearest} is not a folder that can be written to.", fix)
        return
    if (free := shutil.disk_usage(nearest).free) < LOW_DISK_BYTES:
        yield Finding("store", "warning", f"Only {free >> 20} MiB are free.", "Free some space.")
    if not path.exists():
        yield Finding("store", "ok", f"There is no {path} yet; the first command makes it.")
        return
    try:
        with closing(Store(path, [], key)) as store:
            store.db.check()
            syncer = satchel_sync.Syncer(store.replica, folder / "sync.lock")
            with closing(syncer):
                outbox = syncer.status()
    except SatchelError as error:
        yield _failure("store", error)
        return
    size = f"{path.stat().st_size / 1e6:,.1f} MB"
    sound = "sound and locked" if key else "sound"
    yield Finding(
        "store", "ok", f"{path} is {sound}: {size}, {outbox.pending:,} ops not yet synced."
    )
    if outbox.parked:
        fix = "See why with `satchel outbox list`, then run: satchel outbox retry"
        yield Finding("store", "warning", f"The server rejected {outbox.parked:,} ops.", fix)


def _check_models(config: Config) -> Iterator[Finding]:
    for model in dict.fromkeys(config.local_models().values()):
        yield _check_model(model)
    embedder = config.retrieval.embedder()
    if not config.retrieval.vectors:
        yield Finding("models", "ok", "Search uses text alone, as the config says.")
    elif embedder is None:
        fix = "Install Satchel's `vectors` extra, or set vectors = false under [retrieval]."
        yield Finding("models", "warning", "Search uses text alone, for lack of fastembed.", fix)
    elif embedder.on_disk():
        yield Finding("models", "ok", f"The embedding model {embedder.name} is on disk.")
    else:
        message = f"The embedding model {embedder.name} is not on disk, so search uses text alone."
        fix = "Run `satchel chat` or `satchel topics add` while online, which fetch it."
        yield Finding("models", "warning", message, fix)


def _check_model(model: str) -> Finding:
    try:
        if path := ModelFiles(models_dir()).find(model):
            with path.open("rb") as file:
                if file.read(4) == b"GGUF":
                    return Finding("models", "ok", f"The model {model} is at {path}.")
            fix = "Delete it and pull it again, or name another model in config.toml."
            return Finding("models", "error", f"{path} is not a GGUF file.", fix)
    except (ModelError, OSError) as error:
        return _failure("models", error, "Check the model's name and its file's permissions.")
    if model.lower().endswith(".gguf") and ":" not in model[2:]:
        fix = "Correct the model's path in config.toml."
        return Finding("models", "error", f"There is no file {model}.", fix)
    message = f"The model {model} is not on disk, so it cannot answer offline."
    return Finding("models", "warning", message, f"Run: satchel models pull {model}")


def _check_backends(
    config: Config, folder: Path, state: SignIns, token: str | None
) -> list[Finding]:
    binding, remote = state.binding, None
    if binding and token and binding.url != BY_STICK:
        remote = satchel_sync.Remote(
            binding.url, binding.account, lambda: token, certificate=binding.certificate
        )
    names = [name for name in config.order if name != PROXY or remote]
    if not names:
        message = "The only backend is the proxy, and no token for its server is kept here."
        return [Finding("backends", "warning", message, _SIGN_IN.format(url="URL"))]
    with ThreadPoolExecutor(len(names)) as pool:  # each may wait for a timeout
        return list(pool.map(partial(_check_backend, config, folder, remote), names))


def _check_backend(
    config: Config, folder: Path, remote: satchel_sync.Remote | None, name: str
) -> Finding:
    from satchel_models.llama.library import library
    from satchel_models.remote import ProxyBackend

    try:
        if remote and name == PROXY:
            ProxyBackend(remote.url, remote.token, pinned=remote.tls).probe()
        elif isinstance(config.backend(name), LlamaSettings):
            library()  # a probe would ask the hub about a model that is not on disk
            return Finding("backends", "ok", f"{name}: llama.cpp loads.")
        else:
            with closing(configured_backend(config, name, folder / "cache")) as backend:
                backend.probe()
    except (ModelError, SatchelError) as error:
        setting = "the server's own backends" if name == PROXY else f"[backends.{name}]"
        found = _failure("backends", error, f"Check the network, the service and {setting}.")
        return replace(found, message=f"{name}: {found.message.removeprefix(f'{name}: ')}")
    return Finding("backends", "ok", f"{name}: answers.")


def _check_server(state: SignIns, token: str | None) -> Finding:
    binding = state.binding
    if not (binding and state.signed_in):
        return Finding("server", "ok", "Not signed in, so everything stays on this device.")
    if binding.url == BY_STICK and token:
        return Finding("server", "ok", f"Signed in as {binding.account}, to sync by memory stick.")
    sign_in = _SIGN_IN.format(url=binding.url)
    if state.token_place is None:
        return Finding("server", "ok", f"Not checked: your application signs in to {binding.url}.")
    if not token:
        fix = f"Unlock the keyring, or sign in again. {sign_in}"
        return Finding("server", "error", "The token cannot be found.", fix)
    try:
        account = satchel_sync.whoami(binding.url, token, binding.certificate).account
    except satchel_sync.Offline as error:
        fix = "Check the network and the server. Changes wait in the outbox meanwhile."
        if binding.certificate:
            fix += " If the hub has moved, `satchel sync` looks for it."
        return Finding("server", "error", f"{binding.url} is out of reach: {error}", fix)
    except satchel_sync.SyncError:
        return Finding("server", "error", f"{binding.url} refuses the token.", sign_in)
    if account != binding.account:
        message = f"The token is {account}'s, and the store {binding.account}'s."
        return Finding("server", "error", message, sign_in)
    return Finding("server", "ok", f"Signed in as {account} at {binding.url}.")


def _failure(check: Check, error: Exception, otherwise: str = "Restore a backup.") -> Finding:
    """An error's first sentence is its cause, and any others are its fix."""
    cause, *fix = re.split(r"(?<=\.) (?=[A-Z])", str(error), maxsplit=1)
    return Finding(check, "error", cause, fix[0] if fix else otherwise)
