"""Locking, unlocking and changing the passphrase, ended at each of their steps."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from satchel import WrongPassphrase
from tests.client.lock.conftest import PHRASE, SECRET, TOKEN, contents, opened, texts, token_of
from tests.support.homes import holds

CHANGES = {
    "lock": lambda app: app.lock(PHRASE),
    "change": lambda app: app.lock("new", current=PHRASE),
    "unlock": lambda app: app.unlock(PHRASE),
}

KILLED_IN_THE_COPY = """
import os, sys
from satchel import Satchel
from satchel.base import keys
from satchel.store import queries

def export(source, *more, export=queries.export):
    source.set_progress_handler(lambda: os.path.getsize(more[0]) and os._exit(9), 1)
    export(source, *more)

keys._ROUNDS, queries.export = 1, export
Satchel(sys.argv[1], background=False, passphrase=sys.argv[2]).unlock(sys.argv[2])
"""


def check_whole(home):
    """Returns whether it is locked."""
    try:
        app = opened(home, PHRASE)
    except WrongPassphrase:
        app = opened(home, "new")
    with app:
        assert (texts(app), token_of(app)) == ([SECRET], TOKEN)
        assert app.memory.snapshot().recall("termites").facts
        is_locked = app.lock_status().locked
    assert len(list(home.glob("token*"))) == 1
    assert not is_locked or holds(home, SECRET) == holds(home, TOKEN) == []
    return is_locked


@pytest.mark.parametrize("change", CHANGES)
def test_whatever_a_kill_leaves_between_two_steps_opens_whole(home, tmp_path, monkeypatch, change):
    """A copy of the home, made just before a file is renamed or deleted, is what a kill leaves."""
    remains, seen = [], []

    def copying_first(step):
        def copy_and_step(*arguments, **options):
            if (now := contents(home)) not in seen:
                seen.append(now)
                remains.append(shutil.copytree(home, tmp_path / f"killed-{len(seen)}"))
            return step(*arguments, **options)

        return copy_and_step

    with opened(home) as app:
        if change != "lock":
            app.lock(PHRASE)
        with monkeypatch.context() as patch:
            for step in ("replace", "unlink"):
                patch.setattr(Path, step, copying_first(getattr(Path, step)))
            CHANGES[change](app)
    outcomes = {check_whole(each) for each in remains}
    assert len(remains) > 10
    assert outcomes == ({True} if change == "change" else {False, True})


def test_a_process_that_dies_while_unlocking_leaves_the_store_locked(locked):
    done = subprocess.run([sys.executable, "-c", KILLED_IN_THE_COPY, locked, PHRASE])
    assert (done.returncode, (locked / "satchel.db-next").exists()) == (9, True)
    assert check_whole(locked)
