"""Satchel in other processes, so that two versions of it can meet."""

import json
import os
import pickle
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.support.homes import command, config_text
from tests.support.server import ServerProcess
from tests.support.sidecar import client_of, started

TEXT_ONLY = "[retrieval]\nvectors = false\n"


def isolated(folder):
    """The environment that each test gets, for processes that outlive one test."""
    return {
        "SATCHEL_HOME": str(folder / "default-home"),
        "SATCHEL_MODELS_DIR": str(folder / "default-models"),
        "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
        "HF_HUB_OFFLINE": "1",
    }


def make_home(home, order=("proxy",), more="", **backends):
    home.mkdir(parents=True, exist_ok=True)
    (home / "config.toml").write_text(config_text(list(order), **backends) + TEXT_ONLY + more)
    return home


def server_in(folder, config=None, env=None):
    return ServerProcess(folder, config=config, env=isolated(folder) | (env or {}))


@contextmanager
def local_api(home):
    serve = command(home, "serve", "--port", "0")
    with (
        started(serve, **isolated(home)) as (_, told),
        client_of(told["url"], told["token"]) as api,
    ):
        yield api


@contextmanager
def mcp_server(home, *flags):
    """Gives a function that makes a request, in the oldest protocol, and returns its result."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    env = os.environ | isolated(home)
    with subprocess.Popen(command(home, "mcp", *flags), env=env, **pipes) as process:

        def tell(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)

        def request(method, **params):
            tell(id=method, method=method, params=params)
            return json.loads(process.stdout.readline())["result"]

        try:
            client = {"name": "test", "version": "1"}
            request("initialize", protocolVersion="2024-11-05", capabilities={}, clientInfo=client)
            tell(method="notifications/initialized")
            yield request
        finally:
            process.kill()


class Remote:
    """An object in a driver's process. Results come back as plain values and namespaces."""

    def __init__(self, process, number):
        self._process = process
        self._number = number

    def __getattr__(self, name):
        return self._request(name, (), {})

    def __call__(self, *args, **options):
        return self._request(None, args, options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def _request(self, name, args, options):
        pickle.dump((self._number, name, args, options), self._process.stdin)
        self._process.stdin.flush()
        kind, result = pickle.load(self._process.stdout)
        if kind == "error":
            raise RuntimeError(result)
        return Remote(self._process, result) if kind == "object" else result


class Driver(Remote):
    """Offers the methods of `child.Root`, on a release's source or else on today's code."""

    def __init__(self, folder, source=None, **env):
        self._source = source
        process = subprocess.Popen(
            [sys.executable, "-P", Path(__file__).with_name("child.py")],
            env=os.environ | isolated(folder) | (source.env if source else {}) | env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        super().__init__(process, 0)

    def check_imports(self):
        """Or the installed Satchel would be tested against itself."""
        files = self.imported_files()
        assert files
        assert [file for file in files if not Path(file).is_relative_to(self._source.folder)] == []

    def close(self):
        """As a crash does."""
        with self._process:
            self._process.kill()
