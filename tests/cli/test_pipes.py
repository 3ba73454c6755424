"""Standard input that never ends, and progress on standard error."""

import io
import re

import pytest

from satchel import InvalidInput, Satchel
from satchel.base.limits import MAX_TEXT_CHARS
from satchel.cli import main
from satchel.cli.bars import LINE_SECONDS, Bars
from satchel.cli.stdin import read_lines
from tests.support.homes import configure, satchel
from tests.support.server import ServerProcess


class Endless(io.RawIOBase):
    given = 0

    def readable(self):
        return True

    def readinto(self, buffer):
        assert self.given < 5 * MAX_TEXT_CHARS
        buffer[:] = b"y" * len(buffer)
        self.given += len(buffer)
        return len(buffer)


@pytest.fixture
def endless(monkeypatch):
    monkeypatch.setattr("satchel.cli.report_warnings", lambda: None)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BufferedReader(Endless())))


@pytest.mark.parametrize(
    ("args", "limit"),
    [(["ask", "-"], "2,000,000 characters"), (["login", "http://127.0.0.1:8700"], "8,192 visible")],
)
def test_an_endless_pipe_is_refused_with_its_limit(endless, capsys, args, limit):
    assert (main(args), limit in capsys.readouterr().err) == (1, True)


def test_an_endless_line_is_refused_with_its_limit(endless):
    with pytest.raises(InvalidInput, match="2,000,000 characters"):
        next(read_lines())


def test_a_log_gets_a_line_now_and_then_and_the_last(capsys):
    now = 0.0
    bars = Bars(lambda: now)
    for done in range(101):
        now = done * LINE_SECONDS / 64
        bars.show("Pushing", done, 100)
    bars.close()
    assert capsys.readouterr().err.splitlines() == [f"Pushing: {n} of 100" for n in (0, 64, 100)]


def test_a_terminal_gets_a_bar(capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    bars = Bars()
    bars.show("Pulling", 1, 4)
    bars.close()
    assert re.search(r"Pulling .*(━|---).* 25%", capsys.readouterr().err, re.DOTALL)


def test_sync_counts_what_it_pushes_and_what_it_pulls(tmp_path):
    with ServerProcess(tmp_path / "server") as server:
        token, said = server.add_user("learner"), []
        for name, count in (("first", 5), ("second", 3)):
            with Satchel(configure(tmp_path / name, ["proxy"]), background=False) as app:
                app.login(server.url, token)
                for _ in range(count):
                    app.session(name).append("user", "hi")
            said.append(satchel(app.home, "sync").stderr.splitlines())
        assert satchel(app.home, "sync").stderr == ""
    assert said[0] == ["Pushing: 0 of 5", "Pushing: 5 of 5"]
    assert said[1][-2:] == ["Pushing: 3 of 3", "Pulling: 5 of 5"]
