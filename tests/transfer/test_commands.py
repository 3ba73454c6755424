import json

from tests.support.homes import satchel
from tests.transfer.exports import chatgpt, texts


def test_an_import_names_what_it_skipped_as_harmless_text(app, file_of):
    done = satchel(app.home, "import", file_of([chatgpt("c", "Hi"), {"id": "\x1b[2J"}]))
    assert (done.returncode, texts(app, "c")) == (0, ["Hi"])
    assert done.stdout.startswith("Sessions: 1 added, 0 updated, 0 unchanged, 1 skipped.")
    assert done.stderr.startswith("Skipped \ufffd[2J in ")


def test_a_file_that_is_cut_off_is_a_failure_with_a_report(app, file_of):
    done = satchel(app.home, "import", "--json", file_of(json.dumps([chatgpt("c", "Hi")])[:-1]))
    assert (done.returncode, json.loads(done.stdout)["added"]) == (1, 1)
    assert "cut off" in done.stderr


def test_an_export_goes_to_standard_output_or_by_its_name_to_markdown(
    app, other, file_of, tmp_path
):
    app.session("s").append("user", "¿Qué? 🙂")
    other.data.import_(file_of(satchel(app.home, "export").stdout))
    assert texts(other, "s") == ["¿Qué? 🙂"]
    satchel(app.home, "export", tmp_path / "chat.md", "--session", "s")
    assert (tmp_path / "chat.md").read_text("utf-8").startswith("# ¿Qué? 🙂\n")


def test_the_doctor_passes_a_backup_and_fails_a_broken_config(app, tmp_path):
    copy = tmp_path / "copy"
    copy.mkdir()
    assert satchel(app.home, "backup", copy / "satchel.db").returncode == 0
    (copy / "config.toml").write_text("[chats]")
    done = satchel(copy, "doctor", "--json")
    statuses = {each["check"]: each["status"] for each in json.loads(done.stdout)}
    assert (done.returncode, statuses["config"], statuses["store"]) == (1, "error", "ok")
