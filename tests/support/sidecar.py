"""The local API on a real socket: inside this process, or as a command of its own."""

import json
import os
import subprocess
from contextlib import contextmanager

import httpx

from satchel.api.app import create_api
from satchel.api.guard import Access
from satchel.base.http import in_background, listen, url_of

TOKEN = "test-token"


def client_of(url, token=TOKEN):
    headers = {"Authorization": f"Bearer {token}"}
    return httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=120)


@contextmanager
def serving(app, **access):
    """A client of this `Satchel`."""
    api = create_api(app, Access(TOKEN, **access))
    with (
        listen("127.0.0.1", 0) as listener,
        in_background(api, listener),
        client_of(url_of(listener)) as client,
    ):
        yield client


@contextmanager
def started(command, **env):
    """A `satchel serve` or `satchel demo` process, with the line that it prints for its parent."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, env=os.environ | env, **pipes) as process:
        try:
            yield process, json.loads(process.stdout.readline())
        finally:
            process.kill()


def events(response):
    response.raise_for_status()
    return (json.loads(line[6:]) for line in response.iter_lines() if line.startswith("data: "))
