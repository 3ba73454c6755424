"""A laptop on which Ada has written something, with a key that is quick to derive."""

import pytest

from satchel import Satchel
from satchel.base import keys
from satchel_sync import Identity

SECRET, TOKEN, PHRASE = "xylophagous", "token-of-ada", "four words of mine"
ROUNDS = keys._ROUNDS


def opened(home, passphrase=None, **options):
    return Satchel(home, background=False, passphrase=passphrase, **options)


def sign_in(app, name):
    """As a kit does, with no server."""
    identity = Identity(name, "server")
    app._seat.sign_in(
        "http://127.0.0.1:1", f"token-of-{name}", None, moved=False, identity=identity
    )


def token_of(app):
    return app._seat.reach().token()


def texts(app):
    return [message.content for message in app.session("s").messages()]


def contents(home):
    return {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}


def write_something(home):
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text("[retrieval]\nvectors = false\n")
    with opened(home) as app:
        sign_in(app, "ada")
        app.sessions.save("s", [{"role": "user", "content": SECRET}])
        app.memory.remember(f"Termites are {SECRET}.")
        app.memory.checkpoint()
    return home


@pytest.fixture(autouse=True)
def _quick_keys(monkeypatch):
    monkeypatch.setattr(keys, "_ROUNDS", 1)
    monkeypatch.delenv("SATCHEL_PASSPHRASE", raising=False)


@pytest.fixture
def home(tmp_path):
    return write_something(tmp_path / "home")


@pytest.fixture
def locked(home):
    with opened(home) as app:
        app.lock(PHRASE)
    return home
