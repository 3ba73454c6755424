"""The manual's examples run, and its links lead somewhere."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from satchel.cli import slash
from tests.support.homes import configure, local

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PROGRAMS = [
    pytest.param(code, id=page.name)
    for page in PAGES
    for code in re.findall(r"```python\n(from satchel .*?)```", page.read_text("utf-8"), re.DOTALL)
]


@pytest.mark.parametrize("code", PROGRAMS)
def test_an_example_runs_on_the_real_model(code, tmp_path, model_file, monkeypatch, capsys):
    home = configure(tmp_path / "home", local=local(model_file, 1024))
    monkeypatch.setenv("SATCHEL_HOME", str(home))
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    assert capsys.readouterr().out.strip()


@pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed.")
def test_the_javascript_example_starts_the_sidecar_and_gets_a_reply(home, monkeypatch):
    manual = (ROOT / "docs" / "embedding.md").read_text("utf-8")
    (code,) = re.findall(r"```js\n(.*?)```", manual, re.DOTALL)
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


def test_the_manual_lists_every_chat_command():
    listed = set(re.findall(r"`(/[a-z-]+)", (ROOT / "docs" / "cli.md").read_text("utf-8")))
    assert listed == {*slash.names(), "/quit"}
