"""A teacher's laptop and a learner's, in network namespaces with a cable and no router."""

import json
import subprocess
from contextlib import closing, contextmanager

import pytest

from satchel import Satchel, SignInError
from satchel.base.http import in_background, listen
from satchel.cli import main
from satchel.client import finder
from satchel.hub import discovery
from satchel.hub.announcer import Announcer
from satchel.hub.card import KEY_FILE, make_hub, own_hub
from satchel.server.invitations import invite_at_home
from tests.hub.conftest import eavesdropper
from tests.support.homes import command, configure
from tests.support.namespaces import two_computers
from tests.support.waiting import eventually


@pytest.fixture
def teachers(monkeypatch):
    """The teacher's laptop. The test itself runs on the learner's."""
    with two_computers() as (teachers, learners), learners.inside():
        monkeypatch.setattr(finder, "announced_hubs", discovery.announced_hubs)
        teachers.take_address("10.15.0.1")
        learners.take_address("10.15.0.2")
        yield teachers


@contextmanager
def running_hub(computer, home):
    with computer.inside():
        process = subprocess.Popen(
            command(home, "hub", "--port", "0"),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )
    with process:
        try:
            yield json.loads(process.stdout.readline())["url"]
        finally:
            process.terminate()
        printed, said = process.communicate()
    assert (process.returncode, printed) == (0, "")
    assert "it only syncs" in said
    assert "Traceback" not in said


@contextmanager
def impostor(computer, home, port=0):
    """It announces itself as a hub does, under another certificate. Yields what it was sent."""
    make_hub(home)
    app, heard = eavesdropper()
    with computer.inside(), listen("0.0.0.0", port) as listener:
        announcer = Announcer("0.0.0.0", listener.getsockname()[1], lambda _: None)
        with closing(announcer), in_background(app, listener, home / KEY_FILE):
            announcer.start()
            yield heard


def test_devices_find_the_hub_and_follow_it_past_an_impostor(teachers, tmp_path, capsys):
    home, ana, ben = tmp_path / "hub", tmp_path / "ana", tmp_path / "ben"
    for_ana, for_ben = (invite_at_home(home, name, teacher=False).code for name in ("ana", "ben"))
    with Satchel(configure(ana, ["proxy"])) as app:
        with running_hub(teachers, home) as url:
            assert url.startswith("https://10.15.0.1:")
            assert app.join(for_ana) == "ana"
            assert main(["join", for_ben, "--home", str(ben)]) == 0
            assert f"at {url} as ben" in capsys.readouterr().err

            # The router gives the running hub another address, and its old one to someone else.
            teachers.take_address("10.15.0.7")
            moved = url.replace("10.15.0.1", "10.15.0.7")
            eventually(lambda: own_hub(home).url == moved)
            assert main(["sync", "--json", "--home", str(ben)]) == 0
            status = json.loads(capsys.readouterr().out)
            assert (status["server"], status["online"]) == (moved, True)
            teachers.ip("address add 10.15.0.1/24 dev wifi")

        # It starts again on another port, and the impostor takes the one that ana knows.
        with impostor(teachers, tmp_path / "impostor", int(url.rpartition(":")[2])) as heard:
            app.session("s").append("user", "Written while the hub was away.")
            with running_hub(teachers, home) as again:
                # Only the file is watched, so that no call prompts the device to look.
                eventually(lambda: again.rpartition(":")[2] in (ana / "accounts.json").read_text())
                eventually(lambda: app.status().online and not app.status().pending)
        assert heard == []
        assert [each.name for each in app.accounts.list()] == ["ana"]
        assert len(app.session("s").messages()) == 1


def test_a_code_is_not_given_to_another_hub_on_the_network(teachers, tmp_path, monkeypatch):
    code = invite_at_home(tmp_path / "hub", "ana", teacher=False).code
    monkeypatch.setattr(finder, "JOIN_SEARCH_SECONDS", 3)
    with impostor(teachers, tmp_path / "impostor") as heard, Satchel(tmp_path / "ana") as app:
        eventually(lambda: list(discovery.announced_hubs(1)))
        with pytest.raises(SignInError, match=r"only one with another certificate.*--url"):
            app.join(code)
    assert heard == []


def test_a_hub_that_starts_without_a_network_is_announced_once_it_has_one(teachers, tmp_path):
    teachers.ip("address flush dev wifi")
    with impostor(teachers, tmp_path / "late"):
        assert list(discovery.announced_hubs(0.2)) == []
        teachers.take_address("10.15.0.9")
        found, *_ = eventually(lambda: list(discovery.announced_hubs(1.5)))
    assert found.url.startswith("https://10.15.0.9:")
    assert found.certificate == own_hub(tmp_path / "late").certificate
