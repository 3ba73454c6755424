"""Home folders with a config, and the command line run against them."""

import json
import subprocess
import sys


def cloud(provider, window=4096, **more):
    table = {"kind": "openai", "base_url": provider.base_url, "model": provider.model, **more}
    return table | ({"context_window": window} if window else {})


def local(model_file, window=512):
    return {"kind": "llama", "model": str(model_file), "context_window": window}


def config_text(order=None, **backends):
    lines = ["[chat]", f"backends = {json.dumps(order or list(backends))}"]
    for name, table in backends.items():
        lines += [f"[backends.{name}]", *(f"{k} = {json.dumps(v)}" for k, v in table.items())]
    return "\n".join(lines) + "\n"


def configure(home, order=None, **backends):
    home.mkdir(parents=True, exist_ok=True)
    (home / "config.toml").write_text(config_text(order, **backends))
    return home


def command(home, *args):
    return [sys.executable, "-m", "satchel", "--home", str(home), *args]


def satchel(home, *args, input=""):
    return subprocess.run(command(home, *args), input=input, capture_output=True, encoding="utf-8")


def holds(folder, text):
    """The files under a folder whose bytes contain a text."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return [path.name for path in files if text.encode() in path.read_bytes()]
