"""A class's packs at the server, by command and through the local API."""

import json
import re
import shutil

import pytest

from satchel.cli import main
from tests.support.sidecar import serving
from tests.transfer.packs.conftest import note


@pytest.fixture
def run(capsys, monkeypatch):
    monkeypatch.setattr("satchel.cli.report_warnings", lambda: None)
    return lambda home, *args: (main([*map(str, args), "--home", str(home)]), *capsys.readouterr())


def test_the_commands_take_a_laptop_from_its_kit_to_its_first_answer(
    run, stick, tmp_path, database_url, monkeypatch
):
    monkeypatch.setenv("SATCHEL_SERVER_DB", database_url)
    server, home = tmp_path / "server", tmp_path / "laptop"
    status, code, said = run(server, "server", "kit", "ana", stick / "ana.kit")
    assert re.fullmatch(r"(\w{4}-){4}\w{4}\n", code)
    assert (status, "Made the new account ana." in said) == (0, True)
    assert "new account" not in run(server, "server", "kit", "ana", stick / "spare.kit")[2]
    assert "ana is a different" in run(server, "server", "kit", "Ana", stick / "spare.kit")[2]
    assert "--code" in run(home, "unpack", stick / "ana.kit")[2]
    assert "Signed in as ana." in run(home, "unpack", stick / "ana.kit", "--code", code)[2]
    assert "ana by memory stick" in run(home, "status")[1]
    run(home, "memory", "remember", "Ana plays chess.")
    assert json.loads(run(home, "pack", stick / "ana.pack", "--json")[1])["changes"] == 1

    status, _, said = run(server, "server", "answer", stick, "--out", stick)

    assert (status, "from ana: 1 new change." in said) == (0, True)
    assert json.loads(run(home, "unpack", stick / "ana.pack", "--json")[1])["pending"] == 0
    assert "no pack to answer" in run(server, "server", "answer", stick, "--out", stick)[2]


def test_a_bad_pack_is_named_and_holds_up_no_other(run, school, laptop, stick, tmp_path):
    apps = {name: laptop() for name in ("a.pack", "c.pack")}
    for name, app in apps.items():
        note(app, name)
        app.packs.make(stick / name)
    (stick / "b.pack").write_bytes(bytes(100))
    (stick / "essay.txt").write_text("An essay.")
    (stick / "._a.pack").write_text("What a Mac leaves on a stick.")
    out = tmp_path / "new" / "answers"

    status, printed, said = run(
        school.home, "server", "answer", stick, stick / "gone.pack", "--out", out, "--json"
    )

    assert status == 1
    assert re.findall(r"Cannot answer .*?(\w+\.pack)\. ", said) == ["b.pack", "gone.pack"]
    assert [each["pack"] for each in json.loads(printed)["skipped"]] == [str(stick / "essay.txt")]
    assert [app.packs.open(out / name).pending for name, app in apps.items()] == [0, 0]


def test_an_answer_replaces_no_pack_but_its_own(school, laptop, stick, tmp_path):
    ana, ben = laptop(), laptop()
    (out := tmp_path / "out").mkdir()
    anas, bens = ana.packs.make(stick / "work").path, ben.packs.make(out / "work").path
    before = bens.read_bytes()
    assert "another file" in school.packs.answer(anas, out=out).refused[0].reason
    assert bens.read_bytes() == before

    report = school.packs.answer(anas, bens, out=tmp_path / "both")
    assert (report.refused[0].pack, "Rename" in report.refused[0].reason) == (bens, True)
    assert ana.packs.open(tmp_path / "both" / "work").account == ana.status().account

    shutil.copy(anas, bens)
    for _ in range(2):  # over its own copy, and then over its earlier answer
        assert school.packs.answer(anas, out=out).refused == []


def test_the_local_api_makes_answers_and_opens_packs(school, blank):
    app = blank()
    with serving(school.teacher) as teacher, serving(app) as learner:
        assert learner.post("/packs/kits", json={"name": "zoë"}).status_code == 403
        kit = teacher.post("/packs/kits", json={"name": "zoë"})
        code = {"Kit-Code": json.loads(kit.headers["Satchel-Result"])["code"]}
        assert learner.post("/packs/open", content=kit.content).status_code == 400
        assert learner.post("/packs/open", content=kit.content, headers=code).json()["kit"]
        note(app, "By the page.")
        pack = learner.post("/packs").content
        cut = teacher.post("/packs/answer", content=pack[:-1])
        assert (cut.status_code, "cut off" in cut.text) == (400, True)
        answer = teacher.post("/packs/answer", content=pack)
        assert json.loads(answer.headers["Satchel-Result"])["accepted"] == 1
        assert learner.post("/packs/open", content=answer.content).json()["pending"] == 0
