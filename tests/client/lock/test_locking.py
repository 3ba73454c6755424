"""Setting, giving, changing and removing a passphrase."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
import sqlcipher3

from satchel import InvalidInput, StoreError, StoreLocked, WrongPassphrase, diagnose
from satchel.base import keys
from satchel.store import queries
from tests.client.lock.conftest import (
    PHRASE,
    ROUNDS,
    SECRET,
    TOKEN,
    contents,
    opened,
    sign_in,
    texts,
    token_of,
)
from tests.release.releases import RELEASES, Source
from tests.support.homes import command, holds


def rows(home):
    with closing(sqlite3.connect(home / "satchel.db")) as db:
        schema = sorted(db.execute("SELECT name, sql FROM sqlite_master"), key=str)
        tables = [row[1] for row in db.execute("PRAGMA table_list") if row[2] != "virtual"]
        tables = [name for name in tables if not name.endswith("_schema")]
        found = {name: db.execute(f"SELECT * FROM {name}").fetchall() for name in tables}
        return schema, found, db.execute("PRAGMA user_version").fetchone()


def test_locking_and_unlocking_give_back_every_row_and_the_token(home):
    before = rows(home)
    with opened(home) as app:
        assert app.lock(PHRASE).locked
        assert holds(home, SECRET) == holds(home, TOKEN) == []
        assert (texts(app), token_of(app)) == ([SECRET], TOKEN)
        assert not app.unlock(PHRASE).locked
    assert (rows(home), holds(home, TOKEN)) == (before, ["token"])
    assert json.loads((home / "accounts.json").read_text())["format"] == 1


def test_a_wrong_or_missing_passphrase_changes_no_byte_even_after_a_crash(locked, tmp_path, capfd):
    with opened(locked, PHRASE) as app:
        app.sessions.save("late", [{"role": "user", "content": "In the WAL"}])
        home = shutil.copytree(locked, tmp_path / "crashed")
    before = contents(home)
    with pytest.raises(StoreLocked, match="'ada' is locked"):
        opened(home)
    with pytest.raises(WrongPassphrase):
        opened(home, "wrong")
    with opened(home, allow_closed=True) as app:
        for attempt in (app.open_store, app.unlock, lambda old: app.lock("new", current=old)):
            with pytest.raises(WrongPassphrase):
                attempt("wrong")
    assert (contents(home), capfd.readouterr().err) == (before, "")
    with opened(home, PHRASE) as app:
        assert app.session("late").messages()


def test_any_sqlcipher_opens_it_and_the_key_is_derived_once(home, monkeypatch):
    monkeypatch.setattr(keys, "_ROUNDS", ROUNDS)
    derive, calls = keys.hashlib.pbkdf2_hmac, []
    monkeypatch.setattr(keys.hashlib, "pbkdf2_hmac", lambda *a: calls.append(1) or derive(*a))
    with opened(home) as app:
        app.lock(PHRASE)
        assert app.memory.snapshot().recall("termites").facts
    with closing(sqlcipher3.connect(home / "satchel.db")) as db:
        db.execute(f"PRAGMA key = '{PHRASE}'")
        assert queries.first_own_op(db)
    assert len(calls) == 1


def test_a_changed_passphrase_keeps_the_token_and_ends_the_old_one(locked):
    with opened(locked, PHRASE) as app:
        with pytest.raises(InvalidInput, match="already locked"):
            app.lock("another")
        app.lock("cafe\u0301 ｃrème", current=PHRASE)
    with pytest.raises(WrongPassphrase):
        opened(locked, PHRASE)
    with opened(locked, "café crème") as app:
        assert (texts(app), token_of(app)) == ([SECRET], TOKEN)
    assert len(list(locked.glob("token*"))) == 1


@pytest.mark.parametrize("passphrase", ["", "  ", "a\nb", "\ud800", "x" * 1025, b"bytes", None])
def test_a_passphrase_that_cannot_be_typed_is_refused(tmp_path, passphrase):
    with opened(tmp_path) as app:
        with pytest.raises(InvalidInput, match="passphrase"):
            app.lock(passphrase)
        assert not app.lock_status().locked


def test_the_keyring_remembers_only_on_request_and_never_the_token(ring, home):
    assert list(ring.values()) == [TOKEN]
    with opened(home) as app:
        assert (app.lock(PHRASE).remembered, ring) == (False, {})
        app.lock(PHRASE, remember=True)
        assert app.lock("new", current=PHRASE).remembered
    with opened(home) as app:
        assert (texts(app), len(ring)) == ([SECRET], 1)
        app.close_store()
        with pytest.raises(StoreLocked):
            texts(app)
        app.lock("new", remember=False)
    assert ring == {}


def test_without_a_keyring_or_the_extra_nothing_is_locked(home, monkeypatch):
    with opened(home) as app:
        with pytest.raises(StoreError, match="no keyring"):
            app.lock(PHRASE, remember=True)
        monkeypatch.setitem(sys.modules, "sqlcipher3", None)
        with pytest.raises(StoreError, match="`lock` extra"):
            app.lock(PHRASE)
        assert not app.lock_status().locked


def test_a_store_that_another_program_has_open_is_not_converted(home):
    hold = "import sqlite3, sys; db = sqlite3.connect(sys.argv[1]); "
    hold += "db.execute('PRAGMA schema_version'); print(flush=True); input()"
    program = [sys.executable, "-c", hold, home / "satchel.db"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with opened(home) as app:
        with subprocess.Popen(program, **pipes) as other:
            other.stdout.readline()
            with pytest.raises(StoreError, match="Another program"):
                app.lock(PHRASE)
            other.communicate(b"\n")
        app.lock(PHRASE)
        with opened(home, PHRASE), pytest.raises(StoreError, match="Another program"):
            app.unlock(PHRASE)
        assert texts(app) == [SECRET]


def test_a_backup_is_locked_and_restores_with_its_passphrase(locked, tmp_path):
    (restored := tmp_path / "restored").mkdir()
    with opened(locked, PHRASE) as app:
        app.data.backup(restored / "satchel.db")
        with pytest.raises(InvalidInput, match="locked backup"):
            app.data.import_(restored / "satchel.db")
    assert holds(restored, SECRET) == []
    with pytest.raises(StoreLocked):
        opened(restored)
    with opened(restored, PHRASE) as app:
        assert texts(app) == [SECRET]


def test_sqlciphers_errors_are_satchels(locked):
    with (locked / "satchel.db").open("r+b") as file:
        file.seek(4096)
        file.write(bytes(range(256)) * 64)
    with pytest.raises(StoreError, match="Restore a backup"), opened(locked, PHRASE) as app:
        app.data.backup(locked / "copy")


def test_the_doctor_says_what_it_cannot_check_and_what_is_not_covered(locked, monkeypatch):
    def store_findings(**options):
        return [each for each in diagnose(locked, **options) if each.check == "store"]

    monkeypatch.setattr("satchel.transfer.doctor._check_backends", lambda *_: [])
    with opened(locked, PHRASE) as app:
        app.logout()  # or it would call the server
    (locked / "server.db").touch()
    assert [each.status for each in store_findings()] == ["warning"]
    sound, hub = store_findings(passphrase=PHRASE)
    assert "sound and locked" in sound.message
    assert "server.db" in hub.message


def test_the_next_learner_needs_nothing_of_the_last(locked):
    with opened(locked, allow_closed=True) as app:
        assert [(each.name, each.locked) for each in app.accounts.list()] == [("ada", True)]
        sign_in(app, "ben")
        assert texts(app) == []
        app.lock("of ben")
        for passphrase in (None, "of ben"):
            with pytest.raises(StoreLocked):
                app.accounts.switch("ada", passphrase=passphrase)
        assert token_of(app) == "token-of-ben"
        app.accounts.switch("ada", passphrase=PHRASE)
        with pytest.raises(StoreLocked):
            app.accounts.switch("ben")
        with pytest.raises(StoreLocked, match="--force"):
            app.accounts.remove("ben")
        app.accounts.remove("ben", force=True)
        assert (texts(app), list((locked / "accounts").iterdir())) == ([SECRET], [])


def test_a_process_closes_its_store_when_another_switches_to_a_locked_one(locked):
    with opened(locked, allow_closed=True) as first:
        sign_in(first, "ben")
        with opened(locked) as second:
            second.accounts.switch("ada", passphrase=PHRASE)
        with pytest.raises(StoreLocked):
            texts(first)
        first.open_store(PHRASE)
        assert texts(first) == [SECRET]


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.folder.name)
def test_a_release_refuses_a_locked_home_and_leaves_it_whole(
    locked, release, tmp_path, monkeypatch
):
    source = Source.extract(release.facts["commit"], tmp_path / "source")
    for name, value in (source or pytest.skip("Git's history lacks the release.")).env.items():
        monkeypatch.setenv(name, value)
    before = contents(locked)
    done = subprocess.run(command(locked, "status"), capture_output=True, text=True)
    assert (done.returncode, "newer Satchel" in done.stderr) == (1, True)
    assert contents(locked) == before
