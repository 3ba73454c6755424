"""With no byte free, all that only reads still works, and writing comes back with the space."""

import io
import json
import shutil
import subprocess
import sys

import pytest

from satchel import Satchel, StoreError
from satchel.store.database import REBUILD, due
from tests.support.homes import holds, satchel
from tests.support.small_disk import on_small_disk
from tests.support.waiting import eventually

THREAD = [{"role": "user", "content": "Why do apples fall?"}]


def furnished(disk):
    home = disk.path / "home"
    with Satchel(home, background=False) as app:
        app.sessions.save("s", THREAD)
        app.topics.add_text("physics", "Gravity pulls apples down.")
        app.memory.remember("The learner likes apples.")
        assert app.sessions.search("apples")
        app.session("later").append("user", "Apples that are not indexed yet")
    return home


@on_small_disk
def test_the_commands_that_read_work_on_a_full_disk(disk):
    home, copy = furnished(disk), disk.elsewhere / "copy"
    copy.mkdir()
    disk.fill()
    for command, expected in [
        (["sessions", "list"], "Why do apples fall?"),
        (["sessions", "show", "s"], "Why do apples fall?"),
        (["sessions", "search", "apples"], "Why do apples fall?"),
        (["topics", "search", "physics", "apples"], "Gravity"),
        (["export", str(disk.elsewhere / "all.jsonl")], ""),
        (["backup", str(copy / "satchel.db")], ""),
    ]:
        ended = satchel(home, *command)
        assert (ended.returncode, expected in ended.stdout) == (0, True), (command, ended)
    lines = (disk.elsewhere / "all.jsonl").read_text().splitlines()
    kinds = [json.loads(line)["type"] for line in lines]
    assert kinds == ["header", "topic", "memory", "session", "session", "end"]
    with Satchel(copy, background=False) as restored:
        assert restored.sessions.load("s") == THREAD


@on_small_disk
def test_a_store_that_was_opened_on_a_full_disk_writes_once_there_is_space(disk):
    home = furnished(disk)
    disk.fill()
    with Satchel(home) as app:
        with pytest.raises(StoreError, match="space"):
            app.session("s").append("user", "refused")
        assert app.sessions.load("s") == THREAD
        disk.free()
        app.session("s").append("user", "taken")
        assert [each["content"] for each in app.sessions.load("s")][1:] == ["taken"]


@on_small_disk
def test_a_disk_that_fills_under_an_open_store_loses_nothing(disk):
    with Satchel(furnished(disk), background=False) as app:
        app.session("gone").append("user", "xylophone")
        disk.fill()
        for write in (
            lambda: app.session("s").append("user", "x" * 100_000),
            lambda: app.topics.add_text("physics", "Another text. " * 10_000),
        ):
            with pytest.raises(StoreError, match="space"):
                write()
        assert app.sessions.load("s") == THREAD
        assert [m.session_id for m in app.sessions.search("fall")] == ["s"]
        disk.free()
        assert [c.text for c in app.topics.chunks("physics")] == ["Gravity pulls apples down."]
        assert app.sessions.clear("gone")
        assert holds(app.home, "xylophone") == []


@on_small_disk
def test_what_a_killed_process_left_in_the_wal_is_read_on_a_full_disk(disk):
    home = furnished(disk)
    program = "import os, sys, satchel; satchel.Satchel(sys.argv[1]).session('s')"
    subprocess.run([sys.executable, "-c", f"{program}.append('user', 'last'); os._exit(0)", home])
    (home / "satchel.db-shm").unlink()
    disk.fill()
    with Satchel(home, background=False) as app:
        assert app.sessions.load("s")[-1]["content"] == "last"


@on_small_disk
def test_an_export_from_a_full_disk_holds_up_no_other_reader_or_writer(disk):
    home = furnished(disk)
    disk.fill()
    seen = []

    class Pager(io.StringIO):
        def write(self, text):
            if not seen:
                seen.append(app.sessions.load("s"))
                seen.append(satchel(home, "sessions", "show", "s").returncode)
                disk.free()
                seen.append(satchel(home, "sessions", "delete", "s").returncode)
            return super().write(text)

    with Satchel(home, background=False) as app:
        app.data.export(pager := Pager())
        assert (seen, "Why do apples fall?" in pager.getvalue()) == ([THREAD, 0, 0], True)
        app.session("t").append("user", "Written after all")
        assert app.sessions.load("s") == []


@on_small_disk
def test_a_rebuild_with_no_room_gives_back_what_it_took_and_is_done_later(disk):
    with Satchel(disk.path / "home", background=False) as app:
        app.sessions.save("long", [{"role": "user", "content": "." * 1_500_000}] * 2)
        app.topics.add_text("t", "xylophone")
        store = app._current().store
        store.scrub()
        (disk.path / "ballast").write_bytes(bytes(1 << 20))
        disk.fill()
        (disk.path / "ballast").unlink()
        assert app.topics.remove("t")
        with store.read() as conn:
            assert due(conn) & REBUILD
        eventually(lambda: shutil.disk_usage(disk.path).free > 1 << 19)
        disk.free()
    with Satchel(app.home, background=False) as app, app._current().store.read() as conn:
        assert (due(conn), holds(app.home, "xylophone")) == (0, [])
