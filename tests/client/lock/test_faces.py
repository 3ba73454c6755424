"""The passphrase at the command line and in the local API."""

import io
import json

import pytest

from satchel.cli import main
from tests.client.lock.conftest import PHRASE, SECRET, opened, texts
from tests.support.homes import holds
from tests.support.sidecar import serving


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def run(home, capsys, monkeypatch):
    monkeypatch.setattr("satchel.cli.report_warnings", lambda: None)

    def run(*args, typed=None):
        """With `typed`, on a terminal that must be asked for just those lines."""
        monkeypatch.setattr("sys.stdin", io.StringIO() if typed is None else Terminal())
        monkeypatch.setattr("getpass.getpass", lambda prompt: typed.pop(0))
        code = main([*args, "--home", str(home)])
        assert not typed
        return code, "".join(capsys.readouterr())

    return run


def test_a_terminal_asks_twice_to_lock_and_once_to_open(run, home):
    assert "differ" in run("lock", typed=[PHRASE, "slip"])[1]
    assert run("lock", typed=[PHRASE, PHRASE])[0] == 0
    assert SECRET in run("memory", "recall", "termites", typed=[PHRASE])[1]
    assert "locked" in run("accounts", "list", typed=[])[1]
    assert run("lock", "--change", typed=[PHRASE, "new", "new"])[0] == 0
    assert run("unlock", typed=[PHRASE])[0] == 1
    assert (run("unlock", typed=["new"])[0], bool(holds(home, SECRET))) == (0, True)


def test_a_script_gives_the_passphrase_in_the_environment(run, home, monkeypatch):
    assert "Set SATCHEL_PASSPHRASE" in run("lock")[1]
    monkeypatch.setenv("SATCHEL_PASSPHRASE", PHRASE)
    (home / "server.db").touch()
    assert "does not cover server.db" in run("lock")[1]
    assert json.loads(run("lock", "--json")[1].splitlines()[0])["locked"]
    assert run("status")[0] == 0
    monkeypatch.delenv("SATCHEL_PASSPHRASE")
    for command in ("status", "mcp", "export"):
        code, said = run(command)
        assert (code, "SATCHEL_PASSPHRASE" in said) == (1, True)


def test_a_kit_sets_up_a_new_learner_and_packs_work_under_a_lock(run, locked, tmp_path):
    with opened(tmp_path / "school") as school:
        school.hub.invite("ben")  # which makes its home a hub's
        kit = school.packs.kit("ben", tmp_path / "kit")
        assert run("unpack", str(kit.path), "--code", kit.code, typed=[])[0] == 0
        with opened(locked) as app:
            app.lock("of ben")
            app.memory.remember("Ben's")
            pack = app.packs.make(tmp_path / "pack")
            (answer,) = school.packs.answer(pack.path, out=tmp_path / "answers").answered
            assert app.packs.open(answer.path).pending == 0


def test_the_api_answers_423_until_it_is_given_the_passphrase(locked):
    with opened(locked, allow_closed=True) as app, serving(app) as api:
        for route in ("/sessions", "/status", "/events", "/export", "/page/draft-key"):
            assert api.get(route).status_code == 423
        assert api.get("/accounts").json()[0]["locked"]
        assert api.post("/lock/open", json={"passphrase": "wrong"}).status_code == 403
        assert api.post("/lock/open", json={"passphrase": PHRASE}).json()["open"]
        assert texts(app) == [SECRET]
        assert api.put("/lock", json={"passphrase": "new"}).status_code == 400
        assert api.post("/lock/remove", json={"passphrase": "wrong"}).status_code == 403
        assert not api.post("/lock/close").json()["open"]
        assert api.get("/sessions").status_code == 423
