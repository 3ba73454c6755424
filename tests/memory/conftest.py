import pytest

from satchel import Satchel


def open_home(home):
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text("[retrieval]\nvectors = false\n")
    return Satchel(home, background=False)


def texts(recalled):
    return [fact.text for fact in recalled.facts]


@pytest.fixture
def app(tmp_path):
    with open_home(tmp_path / "home") as opened:
        yield opened


@pytest.fixture
def memory(app):
    return app.memory


@pytest.fixture
def other(tmp_path):
    with open_home(tmp_path / "other") as opened:
        yield opened
