import io

from satchel.cli import main
from satchel.cli.terminal import Terminal
from tests.support.tools import call, result


def test_calls_and_results_are_shown_as_text(app, home, monkeypatch, capsys):
    called = {"role": "assistant", "content": None, "tool_calls": [call(arguments="[red]\x1b[2J")]}
    app.sessions.save("s", [{"role": "user", "content": "Weather?"}, called, result(content=[3])])
    monkeypatch.setattr("sys.stdin", io.StringIO("/history\n"))
    Terminal(app, app.session("s"), {"backend": None}).run()
    main(["--home", str(home), "sessions", "show", "s"])
    shown = capsys.readouterr().out
    assert (shown.count("Calls weather([red]"), shown.count("[3]")) == (3, 3)
    assert "\x1b" not in shown
