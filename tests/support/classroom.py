"""A real hub on loopback, which announces nothing, served on a thread of the test's process."""

from contextlib import ExitStack

from satchel.base.http import in_background, listen
from satchel.hub.card import KEY_FILE, make_hub, note_address
from satchel.server.app import create_app
from satchel.server.database import default_url
from satchel.server.hub import hub_setup
from satchel.server.invitations import invite_at_home


class LoopbackHub:
    """It reads the `config.toml` of its home at every start."""

    def __init__(self, home):
        self.home = home
        self.certificate = make_hub(home).certificate
        self._running = ExitStack()

    def start(self, port=0):
        listener = self._running.enter_context(listen("127.0.0.1", port))
        self.port = listener.getsockname()[1]
        self.url = f"https://127.0.0.1:{self.port}"
        note_address(self.home, self.url)
        config, cache = hub_setup(self.home, None).config, self.home / "server-cache"
        self.app = create_app(default_url(self.home), config, cache, certificate=self.certificate)
        self._running.enter_context(in_background(self.app, listener, self.home / KEY_FILE))
        return self

    def stop(self):
        self._running.close()

    def invite(self, name, teacher=False):
        return invite_at_home(self.home, name, teacher=teacher).code

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()
