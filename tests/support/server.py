"""A real `satchel server run` process."""

import os
import subprocess
import sys
import time
from pathlib import Path

import httpx

from satchel.server.accounts import Accounts
from satchel.server.database import open_database
from tests.support.postgres import free_port

START_SECONDS = 120


def upstream_config(provider, *, name="cloud", extra=""):
    """The config of a server that proxies to a mock provider. `extra` continues its table."""
    return (
        f'[backends.{name}]\nkind = "openai"\nmodel = "{provider.model}"\n'
        f'base_url = "{provider.base_url}"\n{extra}\n'
    )


class ServerProcess:
    """`config` is TOML text, and is read again at every start. Several may share one `db`."""

    def __init__(self, folder, *, db=None, config=None, workers=1, env=None):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.db = db or f"sqlite:///{self.folder / 'server.db'}"
        self.config = config
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.process = None
        self._workers = workers
        self._env = env or {}
        self._log = self.folder / f"server-{self.port}.log"

    @property
    def log(self):
        """All that the server has printed."""
        return self._log.read_text(encoding="utf-8", errors="replace")

    def add_user(self, name):
        with open_database(self.db) as engine:
            return Accounts(engine).issue(name)

    def start(self):
        command = [sys.executable, "-m", "satchel", "server", "run", "--db", self.db]
        command += ["--port", str(self.port), "--workers", str(self._workers)]
        if self.config is not None:
            path = self.folder / f"server-{self.port}.toml"
            path.write_text(self.config, encoding="utf-8")
            command += ["--config", str(path)]
        env = {**os.environ, "SATCHEL_HOME": str(self.folder / "server-home"), **self._env}
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(
                command, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        deadline = time.monotonic() + START_SECONDS
        with httpx.Client(trust_env=False, timeout=1) as client:
            while self.process.poll() is None and time.monotonic() < deadline:
                try:
                    client.get(f"{self.url}/healthz").raise_for_status()
                    return
                except httpx.TransportError:
                    time.sleep(0.03)
        self.kill()
        raise RuntimeError(f"The server did not start:\n{self.log}")

    def kill(self):
        """As `kill -9` does."""
        if self.process:
            self.process.kill()
            self.process.wait()

    def stop(self):
        """As a service manager does."""
        if self.process:
            self.process.terminate()
            try:
                self.process.wait(timeout=30)
            finally:
                self.kill()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        if self._workers == 1:
            self.kill()  # quicker, since it waits for no long poll
        else:
            self.stop()
