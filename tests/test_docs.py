"""The manual's examples run, and its links lead somewhere."""

import io
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from satchel.cli import slash
from tests.support.homes import configure, local
from tests.support.server import ServerProcess

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TUTORIAL = ROOT / "docs" / "tutorial.md"  # its steps build on each other, so it has its own tests


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


PROGRAMS = [
    pytest.param(code, id=page.name)
    for page in PAGES
    for code in blocks(page, "python")
    if code.startswith("from satchel ") and page != TUTORIAL
]


@pytest.mark.parametrize("code", PROGRAMS)
def test_an_example_runs_on_the_real_model(code, tmp_path, model_file, monkeypatch, capsys):
    home = configure(tmp_path / "home", local=local(model_file, 1024))
    monkeypatch.setenv("SATCHEL_HOME", str(home))
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    assert capsys.readouterr().out.strip()


@pytest.fixture
def tutorial_server(tmp_path, model_file, monkeypatch):
    """An empty folder, the small model as `default`, and the tutorial's server, not yet started."""
    models = Path(os.environ["SATCHEL_MODELS_DIR"])
    models.mkdir()
    (models / model_file.name).symlink_to(model_file)
    monkeypatch.chdir(tmp_path)
    (config,) = blocks(TUTORIAL, "toml")
    return ServerProcess(tmp_path / "server-home", config=config)


def test_the_tutorial_teaches_goes_offline_and_comes_back(tutorial_server, capsys):
    *steps, _ = blocks(TUTORIAL, "python")
    topic, lesson, exam, fact, sign_in, offline, back = steps
    names = {}

    def enter(code):
        exec(code.replace("http://127.0.0.1:8700", tutorial_server.url), names)
        return capsys.readouterr().out

    try:
        assert enter(topic) == "['Inertia', 'Force']\n"
        assert "Source: notes - Inertia" in enter(lesson)
        assert re.search(r"^[1-9]\d% Explain inertia", enter(exam), re.MULTILINE)
        assert "'The learner plays ice hockey.'" in enter(fact)
        with tutorial_server as server:
            Path("learner.token").write_text(server.add_user("learner") + "\n")
            assert re.search(r"After: 0 pending.*\[proxy, ", enter(sign_in), re.DOTALL)
        assert re.search(r"\[local, .*Online: False Pending: [1-9]", enter(offline), re.DOTALL)
        with tutorial_server:
            assert enter(back) == "Pending: 0\n['local', 'local', 'proxy', 'local']\n"
    finally:
        if "app" in names:
            names["app"].close()


def test_the_tutorials_whole_program_takes_each_of_its_commands(
    tutorial_server, monkeypatch, capsys
):
    with tutorial_server as server:
        typed = [
            "What is inertia?",
            "/test",
            "A body keeps its velocity unless a net force acts on it.",
            "/remember The learner plays ice hockey.",
            "/login nowhere token",
            f"/login {server.url} {server.add_user('learner')}",
        ]
        monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(typed) + "\n\n"))
        exec(blocks(TUTORIAL, "python")[-1], {})
    said = capsys.readouterr().out
    for line in ("Source: notes - Inertia", "Verdict: ", "must look like", "Signed in as learner"):
        assert line in said


@pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed.")
def test_the_javascript_example_starts_the_sidecar_and_gets_a_reply(home, monkeypatch):
    (code,) = blocks(ROOT / "docs" / "embedding.md", "js")
    monkeypatch.setenv("SATCHEL_HOME", str(home))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    said = subprocess.check_output(["node", "--input-type=module"], input=code, encoding="utf-8")
    assert said == "cloud: Hello from the provider.\n"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_within_the_project_leads_somewhere(page):
    prose = re.sub(r"`[^`]*`", "", page.read_text("utf-8"))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        text = (page.parent / path if path else page).read_text("utf-8", errors="replace")
        headings = re.findall(r"^#+ (.*)", text.lower(), re.MULTILINE)
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings
        ]


def test_the_readme_leads_to_every_page():
    linked = re.findall(r"\]\(docs/([\w-]+\.md)\)", PAGES[0].read_text("utf-8"))
    assert {page.name for page in PAGES[1:]} <= set(linked)


def test_the_manual_lists_every_chat_command():
    listed = set(re.findall(r"`(/[a-z-]+)", (ROOT / "docs" / "cli.md").read_text("utf-8")))
    assert listed == {*slash.names(), *slash.QUIT}
