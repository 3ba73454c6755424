import shutil
import subprocess
import sys

import pytest

from satchel import Satchel, StoreError
from tests.support.homes import cloud, configure, holds
from tests.transfer.exports import texts

WRITER = """
import itertools, sys
from satchel import Satchel
chat = Satchel(sys.argv[1], background=False).session("s")
for number in itertools.count():
    chat.append("user", str(number))
    if number == 20:
        print("writing", flush=True)
"""


def restored(backup, home):
    home.mkdir(exist_ok=True)
    shutil.copy(backup, home / "satchel.db")
    return Satchel(home, background=False)


def test_a_backup_taken_while_another_process_writes_is_one_whole_moment(app, tmp_path):
    command = [sys.executable, "-c", WRITER, str(app.home)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as writer:
        try:
            writer.stdout.readline()
            backup = app.data.backup(tmp_path / "backup.db")
            assert writer.poll() is None
        finally:
            writer.kill()
    with restored(backup, tmp_path / "new") as again:
        thread = texts(again, "s")
        assert len(thread) > 20
        assert thread == list(map(str, range(len(thread))))
        assert again.sync.status().pending == len(thread)
        assert again.sessions.search("7")[0].content == "7"


def test_a_restored_device_catches_up_sends_its_outbox_and_doubles_nothing(app, server, tmp_path):
    token = server.add_user("restorer")
    app.login(server.url, token)
    app.session("kept").append("user", "Synced")
    app.session("deleted").append("user", "Deleted later")
    app.session("diary", local_only=True).append("user", "Private")
    app.sync.now()
    app.session("kept").append("user", "In the outbox")
    (tmp_path / "backups").mkdir()
    backup = app.data.backup(tmp_path / "backups" / "backup.db")
    assert holds(backup.parent, token) == []
    app.session("kept").append("user", "Written later")
    app.sessions.clear("deleted")
    app.sync.now()

    with restored(backup, tmp_path / "new") as again:
        assert again.status().server is None
        again.session("new").append("user", "Written after restoring")
        again.login(server.url, token)
        assert again.sync.now().pending == 0
        assert texts(again, "kept", all_branches=True) == [
            "Synced",
            "In the outbox",
            "Written later",
        ]
        assert (texts(again, "deleted"), texts(again, "diary")) == ([], ["Private"])
    app.sync.now()
    assert texts(app, "new") == ["Written after restoring"]


def test_a_question_that_was_queued_in_the_backup_is_answered_again(home, provider, tmp_path):
    provider.stop()
    with Satchel(home, background=False) as original:
        assert original.session("s").send("Hi").status == "queued"
        backup = original.data.backup(tmp_path / "backup.db")
        provider.start()
        assert len(original.answer_queued()) == 1
    with restored(backup, configure(tmp_path / "new", cloud=cloud(provider))) as again:
        assert again.status().queued == 1
        again.answer_queued()
        assert (texts(again, "s"), again.status().queued) == (["Hi", provider.reply], 0)


def test_a_damaged_store_does_not_replace_the_last_good_backup(app, tmp_path):
    app.session("s").append("user", "word " * 50_000)
    good = app.data.backup(tmp_path / "backup.db").read_bytes()
    app.close()
    with (app.home / "satchel.db").open("r+b") as file:
        file.seek(-40_960, 2)
        file.write(b"\xff" * 8192)
    with Satchel(app.home, background=False) as damaged, pytest.raises(StoreError, match="backup"):
        damaged.data.backup(tmp_path / "backup.db")
    assert (tmp_path / "backup.db").read_bytes() == good
