"""The chat screen on a real pseudo-terminal, with the real small model standing in."""

import io
from concurrent.futures import ThreadPoolExecutor

import pytest
from prompt_toolkit.application import create_app_session
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.output import DummyOutput
from rich.console import Console

from satchel import Chat
from satchel.cli.rendering import render
from satchel.cli.terminal import Terminal
from tests.cli.screen import on_screen
from tests.support.homes import cloud, configure, local
from tests.support.waiting import eventually


@pytest.fixture
def screen(tmp_path, provider, model_file):
    home = configure(tmp_path / "home", cloud=cloud(provider), local=local(model_file))
    with on_screen(home, "chat", "--max-tokens", "16", "--temperature", "0") as shown:
        yield shown


def test_a_broken_reply_shows_its_seam_and_can_be_improved_later(screen, provider):
    provider.reply, provider.hold_after = "One, two, three, four, five, six", 4
    screen.wait_for("/help", ">")
    screen.enter("Count to eight.")
    screen.wait_for("four,")
    provider.stop()
    screen.wait_for("One, two, three, four, [→ local] five", "cloud → local · fallback")

    provider.release()
    provider.reply = "A better reply."
    provider.start()
    screen.wait_for("cloud is in reach. /improve")
    screen.enter("/improve")
    screen.wait_for("A better reply.", "cloud")


def test_a_pause_in_typing_sends_a_draft_but_not_of_a_command(app, monkeypatch):
    drafts = []
    monkeypatch.setattr(Chat, "draft", lambda _, text, **options: drafts.append((text, options)))
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    options = {"max_tokens": 5, "backend": None}

    def chat():
        with create_app_session(keys, DummyOutput()):
            Terminal(app, app.session("s"), options).run()

    with create_pipe_input() as keys, ThreadPoolExecutor() as pool:
        running = pool.submit(chat)
        keys.send_text("/history\rWhat is mome")
        try:
            eventually(lambda: drafts or running.done())
        finally:
            keys.send_text("\x15/quit\r")
        running.result()
    assert (drafts, app.sessions.list()) == ([("What is mome", options)], [])


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Mass times |velocity.", "Mass times [→ local] velocity."),
        ("Mass times velo|city matters.", "Mass times velocity [→ local] matters."),
        ("It is **very| much** so.", "It is [→ local] very much so."),
        ("Use `m *| a` here.", "Use [→ local] m * a here."),
    ],
)
def test_a_seam_splits_no_word_and_no_markup(text, shown):
    console = Console(file=io.StringIO())
    console.print(render(text.replace("|", ""), [(text.index("|"), "local")]))
    assert console.file.getvalue().strip() == shown
