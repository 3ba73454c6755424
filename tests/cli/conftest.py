import io

import pytest

from satchel.cli import main


@pytest.fixture
def run(home, capsys, monkeypatch):
    monkeypatch.setattr("satchel.cli.report_warnings", lambda: None)

    def run(*args, typed=""):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(typed.encode())))
        return (main([*args, "--home", str(home)]), *capsys.readouterr())

    return run
