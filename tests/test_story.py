"""The main job from end to end: real processes, the real model, and a mock only as the upstream."""

import json
import subprocess

from satchel import Satchel
from tests.support.homes import cloud, command, config_text, configure, local, satchel
from tests.support.server import ServerProcess
from tests.support.waiting import eventually


def chat_in(home):
    arguments = ("chat", "--session", "s", "--max-tokens", "24", "--temperature", "0")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen(command(home, *arguments), encoding="utf-8", **pipes)


def type_in(chat, line):
    print(line, file=chat.stdin, flush=True)


def read_until_signed_by(chat, backend):
    shown = ""
    for line in chat.stdout:
        shown += line
        if line.partition("·")[0].strip() == backend:
            return shown
    raise AssertionError(f"The chat ended before {backend} answered:\n{shown}")


def thread_of(home):
    return json.loads(satchel(home, "sessions", "show", "s", "--json").stdout)


def test_the_conversation_survives_the_server_and_the_client_dying(tmp_path, provider, model_file):
    laptop = configure(tmp_path / "laptop", ["proxy", "local"], local=local(model_file, 512))
    upstream = config_text(upstream=cloud(provider, 8192))
    with ServerProcess(tmp_path / "server", config=upstream) as server, chat_in(laptop) as chat:
        type_in(chat, "What is the capital of France?")
        assert "Paris" in read_until_signed_by(chat, "local")

        token = server.add_user("learner")
        assert satchel(laptop, "login", server.url, "--token", token).returncode == 0
        for n in range(4):
            type_in(chat, f"Note {n}: " + "rivers run down to the sea and " * 20)
            assert provider.reply in read_until_signed_by(chat, "proxy")

        provider.hold_after = 2
        type_in(chat, "What is the capital of Italy?")
        assert chat.stdout.read(len("\nHello from")).strip() == "Hello from"
        server.kill()
        assert "earlier messages left out" in read_until_signed_by(chat, "proxy → local")
        chat.kill()
        chat.wait()

        thread = thread_of(laptop)
        assert [m["backend"] for m in thread[1::2]] == ["local", *["proxy"] * 4, "local"]
        assert (
            thread[-1]["prompt_tokens"] <= 512 - 24 < provider.prompt_tokens(provider.requests[-1])
        )
        assert thread[-1]["content"].startswith("Hello from")
        assert (thread[-1]["backends"], thread[-1]["fallback"]) == (["proxy", "local"], True)

        provider.release()
        with chat_in(laptop) as reopened, Satchel(laptop, background=False) as onlooker:
            assert "capital of France" not in read_until_signed_by(reopened, "proxy")
            assert onlooker.sync.status().pending > 0
            server.start()
            eventually(lambda: onlooker.sync.status().pending == 0)
            reopened.communicate("/quit\n")

        desktop = tmp_path / "desktop"
        satchel(desktop, "login", server.url, "--token", server.add_user("learner"))
        assert json.loads(satchel(desktop, "sync", "--json").stdout)["online"]
        assert thread_of(desktop) == thread


def test_a_spent_budget_is_explained_and_the_next_backend_answers(tmp_path, provider, spare):
    upstream = config_text(upstream=cloud(provider)) + "[proxy]\nsession_token_budget = 300\n"
    home = configure(tmp_path / "home", ["proxy", "spare"], spare=cloud(spare))
    with ServerProcess(tmp_path / "server", config=upstream) as server, Satchel(home) as app:
        app.login(server.url, server.add_user("learner"))
        replies = [app.session("s").send("word " * 40, max_tokens=20) for _ in range(5)]
        assert (replies[0].backend, replies[-1].backend) == ("proxy", "spare")
        assert "budget" in replies[-1].notices[0]
        assert app.session("fresh").send("Hi", max_tokens=20).backend == "proxy"


def test_only_the_device_that_asked_answers_and_settings_travel(tmp_path, provider, spare):
    asker = configure(tmp_path / "asker", cloud=cloud(provider))
    other = configure(tmp_path / "other", spare=cloud(spare))
    provider.stop()
    with ServerProcess(tmp_path / "server") as server, Satchel(asker) as a, Satchel(other) as b:
        for app in (a, b):
            app.login(server.url, server.add_user("learner"))
        strategy = {"type": "summarized", "recent_messages_to_keep": 2}
        a.session("s").set_memory_strategy(strategy)
        a.session("diary", local_only=True).append("user", "private")
        for n in range(6):
            a.session("s").append(("user", "assistant")[n % 2], "earlier")
        assert a.session("s").send("Hi").status == "queued"
        eventually(lambda: len(b.sessions.load("s")) == 7)
        assert b.answer_queued() == []
        provider.start()
        eventually(lambda: len(b.sessions.load("s")) == 8 and b.session("s").summary())
        assert (b.session("s").memory_strategy(), spare.requests) == (strategy, [])
        assert [session.id for session in b.sessions.list()] == ["s"]
