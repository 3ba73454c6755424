import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import satchel
from satchel.cli import build_parser
from tests.support import homes


def test_help_imports_nothing_heavy():
    program = "import sys, satchel.cli as c; c.build_parser(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"sqlalchemy", "pydantic", "httpx", "rich", "llama_cpp", "fastapi"} & set(loaded)


def test_every_public_name_resolves_and_every_error_has_one_root():
    public = [getattr(satchel, name) for name in satchel.__all__]
    errors = [each for each in public if isinstance(each, type) and issubclass(each, Exception)]
    assert all(issubclass(error, satchel.SatchelError) for error in errors)


def test_ask_prints_the_reply_alone_or_its_fields_as_json(run, provider):
    assert run("ask", "Hi")[:2] == (0, f"{provider.reply}\n")
    reply = json.loads(run("ask", "-", "--json", "--session", "s", typed="From a pipe")[1])
    assert (reply["text"], reply["backend"], reply["status"]) == (
        provider.reply,
        "cloud",
        "complete",
    )
    assert reply["context"]["window"] == 4096
    assert json.loads(run("sessions", "list", "--json")[1])[0]["title"] == "From a pipe"


def test_an_offline_question_is_queued_and_sync_answers_it(run, provider):
    provider.stop()
    code, out, err = run("ask", "Hi", "--session", "s")
    assert (code, out, "will be answered" in err) == (0, "", True)
    assert json.loads(run("status", "--json")[1])["queued"] == 1
    assert "message/1" in run("outbox", "list")[1]
    provider.start()
    run("sync")
    assert provider.reply in run("sessions", "show", "s")[1]


@pytest.mark.parametrize(("args", "code"), [(("ask", "Hi"), 1), (("chat",), 0)])
def test_a_wrong_key_is_explained_once(home, provider, args, code):
    provider.api_key = "another"
    done = homes.satchel(home, *args, input="Hi\n")
    assert (done.returncode, done.stderr.count("refused the API key")) == (code, 1)
    retried = homes.satchel(home, "sync").stderr
    assert (retried.count("refused the API key"), "got no answer" in retried) == (1, True)


def test_a_group_without_a_verb_lists_its_verbs(run):
    code, out, err = run("sessions")
    assert (code, out, "delete a session" in err) == (2, "", True)


def test_the_guide_mentions_every_command():
    guide = (Path(__file__).parents[2] / "docs" / "cli.md").read_text("utf-8")
    (commands,) = build_parser()._subparsers._group_actions
    first_cells = "".join(re.findall(r"^\| (`.*?) \|", guide, re.MULTILINE))
    assert "serve" in commands.choices
    assert set(commands.choices) <= set(re.findall(r"`([a-z]+)", first_cells))


def test_text_cannot_drive_the_terminal(run, provider):
    provider.reply = "\x1b]0;title\x07 \x9b2J [bold]kept[/bold]"
    outputs = [
        run("ask", "\x1b[31m red", "--session", "s"),
        run("sessions", "list"),
        run("sessions", "show", "s"),
        run("sessions", "search", "kept"),
        run("chat", "--session", "s", typed="/history\n"),
    ]
    assert not set("\x1b\x07\x9b") & set("".join(out for _, out, _ in outputs))
    assert "[bold]kept[/bold]" in outputs[-1][1]


@pytest.mark.parametrize(
    ("args", "fix"),
    [
        (("sessions", "show", "absent"), "satchel sessions list"),
        (("sessions", "delete", "absent"), "satchel sessions list"),
        (("models", "path", "default"), "satchel models pull"),
        (("ask", "Hi", "--backend", "nope"), "Use one of"),
        (("login", "nowhere", "--token", "t"), "must look like"),
    ],
)
def test_a_failure_names_its_fix_and_exits_non_zero(run, args, fix):
    code, out, err = run(*args)
    assert (code, out, fix in err) == (1, "", True)


def test_the_chat_commands_edit_branch_pin_and_report(run, home, provider):
    lines = [
        "First",
        "/checkpoint one",
        "Second",
        "/edit Better",
        "/regenerate",
        "/restore one",
        "/pin Use SI units",
        "/strategy sliding_window 0",
        "/strategy sliding_window 2",
        "/context",
        "/nope",
        "/switch 9",
        "/switch 1",
        "/usr/bin is a folder",
        "/help",
        "/quit",
    ]
    code, out, err = run("chat", "--session", "s", typed="\n".join(lines))
    assert code == 0
    assert "of 4,096 tokens" in out
    assert [word in err for word in ("window_size", "no /nope", "from 1 to 3")] == [True] * 3
    system, *sent = (message["content"] for message in provider.requests[-1]["messages"])
    assert "Use SI units" in system
    assert sent == ["Second", provider.reply, "/usr/bin is a folder"]
