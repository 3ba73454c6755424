import json

import pytest

from satchel import InvalidInput, NotFound, Satchel
from satchel.cli import main
from satchel.documents import UnreadableFile
from tests.support.homes import holds


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def topics(home):
    with Satchel(home, background=False) as app:
        yield app.topics


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def test_a_hit_names_its_source_and_heading(topics, tmp_path):
    topics.add(
        "t", write(tmp_path / "a.md", "# Forces\n\nPush.\n\n## Friction\n\nIt slows things.")
    )
    (hit,) = topics.search("t", "what slows a sledge?")
    assert (hit.source, hit.location, hit.score) == ("a.md", "Forces > Friction", 1)
    assert [chunk.id for chunk in topics.chunks("t")][1:] == [hit.id]


def test_adding_again_changes_nothing_and_a_change_erases_the_old_text(topics, tmp_path, home):
    notes = write(tmp_path / "notes.md", "A glockenspiel rings.")
    assert topics.add("t", notes).added == ["notes.md"]
    before = topics.get("t")
    assert topics.add("t", notes).unchanged == ["notes.md"]
    assert topics.get("t") == before
    assert topics.add("t", write(notes, "A drum booms.")).replaced == ["notes.md"]
    assert topics.get("t").version != before.version
    assert topics.search("t", "glockenspiel") == []
    assert holds(home, "glockenspiel") == []


def test_files_of_one_name_in_different_folders_both_stay(topics, tmp_path):
    one, two, three = (write(tmp_path / f"c/week{n}/notes.md", f"Week {n}.") for n in (1, 2, 3))
    assert topics.add("t", one, two).added == ["week1/notes.md", "week2/notes.md"]
    assert topics.add("t", three).added == ["notes.md"]
    write(one, "Changed.")
    report = topics.add("t", tmp_path / "c")
    assert (report.replaced, report.unchanged) == (
        ["week1/notes.md"],
        ["week2/notes.md", "notes.md"],
    )
    assert topics.add("t", write(tmp_path / "x/notes.md", "Other.")).added == ["x/notes.md"]
    assert topics.add("t", write(tmp_path / "copy/notes.md", "Week 3.")).unchanged == ["notes.md"]


def test_a_refused_file_is_reported_while_the_others_go_in(topics, tmp_path):
    good, bad = write(tmp_path / "good.md", "Fine."), write(tmp_path / "bad.pdf", "not a PDF")
    seen = []
    report = topics.add("t", good, bad, progress=lambda *step: seen.append(step))
    assert report.added == ["good.md"]
    assert [(each.path, each.reason) for each in report.refused] == [(str(bad), "damaged")]
    assert seen == [(str(bad), 0, 2), (str(good), 1, 2)]
    with pytest.raises(UnreadableFile, match=r"bad\.pdf"):
        topics.add("empty", bad)
    assert [topic.name for topic in topics.list()] == ["t"]


def test_removing_a_source_or_a_topic_leaves_no_trace(topics, home):
    topics.add_text("music", "A glockenspiel rings.", source="a")
    topics.add_text("music", "A marimba rings.", source="b")
    topics.describe("music", title="Percussion", rubric=["Name a vibraphone"])
    assert topics.remove("music", "a")
    assert not topics.remove("music", "a")
    assert [hit.source for hit in topics.search("music", "rings")] == ["b"]
    assert topics.remove("music")
    assert topics.list() == []
    assert [holds(home, word) for word in ("glockenspiel", "marimba", "vibraphone")] == [[]] * 3


def test_title_and_rubric_are_set_apart_and_change_the_version(topics):
    titled = topics.describe("t", title="Mechanics")
    both = topics.describe("t", rubric=["First", "Second"])
    assert (both.title, both.rubric) == ("Mechanics", ("First", "Second"))
    assert both.version != titled.version
    assert topics.describe("t", rubric=[]) == titled


def test_a_mistyped_topic_names_the_nearest(topics):
    topics.add_text("physics", "Mass.")
    for call in (topics.get, topics.chunks, lambda name: topics.search(name, "mass")):
        with pytest.raises(NotFound, match="Did you mean 'physics'"):
            call("physcis")


def test_bad_input_is_refused_before_anything_is_stored(topics, tmp_path):
    (tmp_path / "empty").mkdir()
    for call in (
        lambda: topics.add("t"),
        lambda: topics.add("t", [tmp_path]),
        lambda: topics.add("t", tmp_path / "empty"),
        lambda: topics.add_text("", "text"),
        lambda: topics.add_text("t", " "),
        lambda: topics.add_text("t", "text", source="a\nb"),
        lambda: topics.describe("t", title="Fine", rubric="one step"),
        lambda: topics.describe("t", rubric=["same", "same"]),
        lambda: topics.describe("t", rubric=["\ud83d"]),
        lambda: topics.describe("t", rubric=["x" * 1001]),
    ):
        with pytest.raises(InvalidInput):
            call()
    assert topics.list() == []


def test_half_an_emoji_does_not_cost_a_text(topics):
    assert topics.add_text("t", "Cut \ud83d off \0 here").added
    assert topics.search("t", "cut \ud83d")


def test_the_command_line_adds_shows_searches_and_removes(tmp_path, home, capsys):
    def run(*args, code=0):
        assert main(["--home", str(home), "topics", *map(str, args)]) == code
        return capsys.readouterr()

    good, bad = write(tmp_path / "good.md", "Quokkas smile."), write(tmp_path / "bad.pdf", "no")
    added = run("add", "t", good, bad, "--json", code=1)
    assert json.loads(added.out)["added"] == ["good.md"]
    assert "[2/2]" in added.err
    assert "Refused" in added.err
    neither = run("add", "t", bad, tmp_path / "absent.md", code=1).err
    assert "bad.pdf:" in neither
    assert "absent.md:" in neither
    run("add", "t", "--sample")
    shown = json.loads(run("show", "t", "--json").out)
    assert shown["rubric"]
    assert len(shown["sources"]) > 1
    assert "Quokkas smile." in run("show", "t", "--text").out
    assert json.loads(run("search", "t", "quokka", "--json").out)[0]["source"] == "good.md"
    assert "1. Only" in run("describe", "t", "--title", "Mine", "--rubric", "Only").out
    assert "Mine" in run("list").out
    assert "no source" in run("remove", "t", "absent.md", code=1).err
    run("remove", "t")
    assert json.loads(run("list", "--json").out) == []
