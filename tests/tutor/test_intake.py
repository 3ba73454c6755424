"""Mirroring folders, uploads whose name is taken, and what is reported while files go in."""

import json
import os

import pytest

from satchel import FileWarning, InvalidInput, Satchel
from satchel.cli import main
from tests.documents.makers import lines, pdf
from tests.support.slow_reader import WARNING, slow_reader
from tests.tutor.test_topics import write

CELLS = """# Cells

Osmosis is the movement of water across a membrane from a dilute solution to a stronger one.

A ribosome is a small structure that builds proteins from amino acids.
"""


@pytest.fixture
def app(tmp_path):
    with Satchel(tmp_path / "home", background=False) as opened:
        yield opened


@pytest.fixture
def folder(app, tmp_path):
    write(tmp_path / "course/cells.md", CELLS)
    write(tmp_path / "course/week2/waves.txt", "Waves carry energy.")
    app.topics.add("t", tmp_path / "course")
    return tmp_path / "course"


def held(app):
    return {chunk.source: chunk.text for chunk in app.topics.chunks("t")}


def test_a_mirror_of_a_new_edition_takes_the_old_ones_place(app, folder, tmp_path):
    app.topics.add_text("t", "Pasted.")
    write(tmp_path / "new/cells.md", "Cells divide.")
    write(tmp_path / "new/light.md", "Light bends.")
    report = app.topics.add("t", tmp_path / "new", mirror=True)
    assert (report.added, report.replaced) == (["light.md"], ["cells.md"])
    assert report.removed == ["text", "waves.txt"]
    assert held(app) == {"cells.md": "Cells divide.", "light.md": "Light bends."}
    assert app.topics.add("t", tmp_path / "new", mirror=True).unchanged == ["cells.md", "light.md"]


@pytest.mark.parametrize("name", ["course", "moved"])
def test_a_file_that_cannot_be_read_keeps_its_text_in_a_mirror(app, folder, name):
    before, folder = held(app), folder.rename(folder.with_name(name))
    (folder / "week2/waves.txt").write_bytes(b"")
    report = app.topics.add("t", folder, mirror=True)
    assert ([each.reason for each in report.refused], report.removed) == (["empty"], [])
    assert held(app) == before


@pytest.mark.parametrize("other", ["missing", "empty", "course/cells.md"])
def test_a_mirror_of_what_is_no_folder_of_material_changes_nothing(app, folder, tmp_path, other):
    before = held(app)
    (tmp_path / "empty").mkdir()
    with pytest.raises(InvalidInput, match="nothing was changed"):
        app.topics.add("t", folder / "week2", tmp_path / other, mirror=True)
    assert held(app) == before


def test_a_folder_that_cannot_be_listed_stops_all_removal(app, folder, monkeypatch):
    def scandir(path, real=os.scandir):
        if path == folder / "week2":  # permissions do not bind root
            raise PermissionError(13, "Permission denied")
        return real(path)

    monkeypatch.setattr(os, "scandir", scandir)
    report = app.topics.add("t", folder, mirror=True)
    assert (report.removed, "nothing was removed" in report.warnings[0].message) == ([], True)


def test_a_renamed_file_keeps_its_questions_and_a_removed_one_does_not(app, folder):
    made = [each.id for each in app.quiz.generate("t", count=2)]
    (folder / "cells.md").rename(folder / "01-cells.md")
    assert app.topics.add("t", folder, mirror=True).removed == ["cells.md"]
    kept = app.quiz.list("t")
    assert [each.id for each in kept] == made != []
    assert {each.chunk_id for each in kept} <= {chunk.id for chunk in app.topics.chunks("t")}
    (folder / "01-cells.md").unlink()
    app.topics.add("t", folder, mirror=True)
    assert app.quiz.list("t") == []


def test_an_upload_whose_name_is_taken_is_refused_or_kept_beside_it(app, monkeypatch):
    def add(data, if_exists):
        return app.topics.add_bytes("t", data, "notes.txt", if_exists=if_exists)

    read = slow_reader(monkeypatch)
    assert add(b"One.", "refuse").added == add(b"One.", "refuse").unchanged == ["notes.txt"]
    assert add(b"Two.", "refuse").refused[0].reason == "exists"
    assert add(b"Two.", "keep_both").added == ["notes (2).txt"]
    assert read.count(b"Two.") == 1
    assert add(b"Two.", "refuse").unchanged == ["notes (2).txt"]
    assert app.topics.add_bytes("t", b"Three.", "notes.txt").replaced == ["notes.txt"]
    assert held(app) == {"notes.txt": "Three.", "notes (2).txt": "Two."}
    with pytest.raises(InvalidInput, match="keep_both"):
        add(b"Four.", "keep")


def test_pages_are_reported_apart_from_files(app, folder, monkeypatch):
    slow_reader(monkeypatch)
    files, pages, slow = [], [], str(folder / "week2/waves.txt")
    report = app.topics.add(
        "t", folder, progress=lambda *a: files.append(a), page_progress=lambda *a: pages.append(a)
    )
    assert files == [(str(folder / "cells.md"), 0, 2), (slow, 1, 2)]
    assert pages == [(slow, 1, 2), (slow, 2, 2)]
    assert report.warnings == [FileWarning(slow, *WARNING)]


def test_the_command_shows_pages_warnings_and_removals(app, folder, monkeypatch, capsys):
    slow_reader(monkeypatch)
    week = folder / "week2"
    command = ["--home", str(app.home), "topics", "add", "t", str(week), "--mirror", "--no-wait"]
    assert main(command) == 0
    out, err = capsys.readouterr()
    assert out.split() == ["unchanged", "waves.txt", "removed", "cells.md"]
    assert f"pages: 2 of 2\nWarning: {week / 'waves.txt'}, page 2: {WARNING[1]}\n" in err
    main([*command, "--json"])
    assert json.loads(capsys.readouterr().out)["warnings"][0]["location"] == "page 2"


def test_the_route_streams_progress_and_names_the_reason_of_a_refusal(api, monkeypatch):
    def streamed(name, content):
        said = api.put(f"/topics/t/sources/{name}?stream=true", content=content).text
        return [json.loads(line[6:]) for line in said.splitlines() if line.startswith("data: ")]

    slow_reader(monkeypatch)
    first, _, last = streamed("a.txt", b"One.")
    assert first == {"type": "progress", "done": 1, "total": 2}
    assert last["report"]["warnings"][0]["message"] == WARNING[1]
    locked = pdf(lines("Secret."), password="open")
    assert [(e["type"], e["reason"]) for e in streamed("b.pdf", locked)] == [("error", "locked")]
    assert api.put("/topics/t/sources/b.pdf", content=locked).json()["error"]["reason"] == "locked"
