"""Files and databases, where Windows is stricter than other systems."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from satchel.base import files
from satchel.base.databases import read_only_uri


@pytest.fixture
def refusals(monkeypatch):
    """Each `replace` is refused while this list has an item left, as Windows would."""
    left, replace = [], Path.replace

    def unless_held(source, target):
        if left:
            raise left.pop()
        return replace(source, target)

    monkeypatch.setattr(files, "_PAUSES", (0, 0))
    monkeypatch.setattr(Path, "replace", unless_held)
    return left


def test_a_file_is_replaced_once_its_reader_lets_go(tmp_path, refusals):
    refusals += [PermissionError()] * 2
    files.write_private(tmp_path / "accounts.json", "new")
    assert (tmp_path / "accounts.json").read_text() == "new"


def test_a_file_that_stays_held_is_left_as_it_was(tmp_path, refusals):
    (tmp_path / "accounts.json").write_text("old")
    refusals += [PermissionError()] * 3
    with pytest.raises(PermissionError):
        files.write_private(tmp_path / "accounts.json", "new")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_database_is_found_by_any_path(tmp_path):
    path = tmp_path / "José #1 100%.db"
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 7")
    like_a_share = Path(f"\\\\?\\{path}" if os.name == "nt" else f"/{path}")
    for spelling in (path, like_a_share):
        uri = read_only_uri(spelling, "immutable")
        assert not urlsplit(uri).netloc
        with closing(sqlite3.connect(uri, uri=True)) as database:
            assert database.execute("PRAGMA user_version").fetchone() == (7,)
