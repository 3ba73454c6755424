import sqlite3
from contextlib import closing

import pytest

from satchel import Satchel
from satchel.transfer import diagnose
from tests.support.homes import cloud, configure, local
from tests.support.provider import MockProvider
from tests.support.server import ServerProcess


@pytest.fixture
def provider():
    with MockProvider() as mock:
        yield mock


@pytest.fixture
def home(tmp_path, provider):
    folder = configure(tmp_path / "home", cloud=cloud(provider))
    with (folder / "config.toml").open("a") as config:
        config.write("[retrieval]\nvectors = false\n")
    Satchel(folder, background=False).close()
    return folder


def problems(home):
    """By check, as one text. Every check reports, and every problem has a fix."""
    findings = diagnose(home)
    assert {each.check for each in findings} == {"config", "store", "models", "backends", "server"}
    assert all(bool(each.fix) == (each.status != "ok") for each in findings)
    found = {}
    for each in filter(lambda each: each.fix, findings):
        found[each.check] = f"{found.get(each.check, '')}{each.status}: {each.message} {each.fix}\n"
    return found


def test_a_sound_home_has_no_problems(home):
    assert problems(home) == {}


def test_a_new_home_is_told_which_model_to_pull_and_is_not_created(tmp_path):
    assert "satchel models pull default" in problems(tmp_path / "new")["models"]
    assert not (tmp_path / "new").exists()


def test_a_broken_config_and_a_broken_store_are_both_named(home):
    (home / "config.toml").write_text("[sync]\nbackgruond = true")
    (home / "satchel.db").write_bytes(b"not a database" * 100)
    found = problems(home)
    assert "'backgruond'; did you mean 'background'" in found["config"]
    assert "Restore a backup" in found["store"]


def test_a_newer_store_and_a_damaged_registry_are_named(home):
    with closing(sqlite3.connect(home / "satchel.db")) as db, db:
        db.execute("UPDATE alembic_version SET version_num = '9999'")
    (home / "accounts.json").write_text("{")
    found = problems(home)["store"]
    assert "Upgrade Satchel" in found
    assert "accounts.json" in found


def test_a_home_that_is_a_file_is_named(tmp_path):
    (tmp_path / "file").touch()
    assert "not a folder" in problems(tmp_path / "file")["store"]


def test_a_config_that_notepad_named_txt_is_pointed_out(home):
    (home / "config.toml").rename(home / "config.toml.txt")
    assert "Rename it" in problems(home)["config"]


def test_a_missing_or_false_model_file_is_named(home, tmp_path):
    configure(home, local=local(tmp_path / "model.gguf"))
    assert "error: There is no file" in problems(home)["models"]
    (tmp_path / "model.gguf").write_text("<html>")
    assert "not a GGUF file" in problems(home)["models"]


def test_each_backend_is_judged_alone_and_no_key_is_shown(home, provider, monkeypatch):
    monkeypatch.setenv("GOOD_KEY", "sk-secret")
    with MockProvider() as stopped:
        down = cloud(stopped)
    keyless, good = (cloud(provider, api_key_env=name) for name in ("UNSET_KEY", "GOOD_KEY"))
    configure(home, down=down, keyless=keyless, good=good)
    first, second = problems(home)["backends"].splitlines()
    assert first.startswith("error: down: ")
    assert second.startswith("error: keyless: The environment variable UNSET_KEY")
    assert "sk-secret" not in str(diagnose(home))


def test_the_server_is_told_apart_from_its_token(home, tmp_path):
    with ServerProcess(tmp_path / "server") as server:
        with Satchel(home, background=False) as app:
            app.login(server.url, server.add_user("learner"))
        assert problems(home) == {}
        (home / "token").write_text("wrong")
        assert f"refuses the token. Run: satchel login {server.url}" in problems(home)["server"]
    assert problems(home)["server"].startswith(f"error: {server.url} is out of reach")
