"""Satchel as users get it: installed outside the checkout, with no extra, in a new environment."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.sidecar import client_of, events, started

ROOT = Path(__file__).parents[1]
PACKAGES = ("satchel", "satchel_sync", "satchel_models")


def run(*command):
    return subprocess.run(command, capture_output=True, encoding="utf-8", input="")


def pip(*arguments):
    done = run(sys.executable, "-m", "pip", *arguments)
    assert done.returncode == 0, done.stderr


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run(sys.executable, "-m", "venv", "--without-pip", folder).check_returncode()
    return folder


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, environment):
    """The `satchel` command."""
    if request.param == "wheel":
        pip("wheel", "--no-deps", "--wheel-dir", environment, ROOT)
        (source,) = environment.glob("*.whl")
    elif (ROOT / ".git").exists():
        source = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("This is no git checkout.")
    pip("--python", environment, "uninstall", "--yes", "satchel")
    pip("--python", environment, "install", "--no-compile", source)
    return str(environment / ("Scripts" if os.name == "nt" else "bin") / "satchel")


@pytest.fixture(autouse=True)
def _outside_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)


def test_ask_and_the_demo_work(installed, environment, home):
    assert run(installed, "--home", home, "ask", "Hi").stdout == "Hello from the provider.\n"
    demo = [installed, "--home", home, "demo", "--no-browser"]
    with started(demo) as (_, told), client_of(told["url"], told["token"]) as api:
        assert "static/main.js" in api.get("/").text
        page = ROOT / "app/satchel/api/page"
        for asset in page.glob("static/**/*.*"):
            if asset.suffix != ".md":
                assert api.get(f"/{asset.relative_to(page).as_posix()}").status_code == 200
        assert "data-tex" in api.post("/page/render", json={"texts": ["$x$"]}).json()[0]
        api.post("/sessions", json={"id": "s", "topic": "mechanics"})
        *_, done = events(api.post("/sessions/s/messages", json={"content": "What is momentum?"}))
    assert (done["reply"]["backend"], bool(done["reply"]["citations"])) == ("proxy", True)
    assert {typed.parent.name for typed in environment.rglob("py.typed")} >= {*PACKAGES}


def test_a_feature_without_its_extra_says_what_to_install(installed):
    asked = run(installed, "ask", "Hi")
    assert "`local` extra" in asked.stderr
    served = run(installed, "server", "run", "--db", "postgresql+psycopg:///unused")
    assert "extra `postgres`" in served.stderr
    assert "vectors" in run(installed, "doctor").stdout
    assert "Traceback" not in asked.stderr + served.stderr
