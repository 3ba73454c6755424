"""A server in this process, on a real socket, with a models folder of its own."""

import tomllib

import httpx

from satchel import Satchel
from satchel.base.http import in_background, listen, url_of
from satchel.server import app as server_app
from satchel.server.accounts import Accounts
from satchel.server.database import open_database
from satchel.server.settings import ServerConfig
from satchel_models.remote import ProxyBackend


class School:
    def __init__(self, folder, stack, monkeypatch):
        self.folder, self.models = folder, folder / "server-models"
        self.models.mkdir()
        self._stack = stack
        monkeypatch.setattr(server_app, "models_dir", lambda: self.models)

    def open(self, config="", certificate=None):
        database = f"sqlite:///{self.folder / 'server.db'}"
        settings = ServerConfig.model_validate(tomllib.loads(config))
        app = server_app.create_app(
            database, settings, self.folder / "server-cache", certificate=certificate
        )
        listener = self._stack.enter_context(listen("127.0.0.1", 0))
        self.url = url_of(listener)
        self.engine = self._stack.enter_context(open_database(database))
        self._stack.enter_context(in_background(app, listener))
        return self

    def token(self, name):
        return Accounts(self.engine).issue(name)

    def proxy(self, name):
        token = self.token(name)
        return ProxyBackend(self.url, lambda: token)

    def client(self, name):
        headers = {"Authorization": f"Bearer {self.token(name)}"}
        client = httpx.Client(base_url=self.url, headers=headers, trust_env=False)
        return self._stack.enter_context(client)

    def device(self, name, config="", url=None):
        (home := self.folder / name).mkdir()
        (home / "config.toml").write_text(config)
        app = self._stack.enter_context(Satchel(home, background=False))
        app.login(url or self.url, self.token(name))
        return app
