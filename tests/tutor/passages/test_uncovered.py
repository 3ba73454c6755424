"""Where the course has nothing, the model is told so beside the question."""

import pytest

from satchel.base.prompts import Prompts
from satchel_models.llama import LlamaBackend
from tests.support.homes import cloud, config_text, local
from tests.support.server import ServerProcess
from tests.support.waiting import eventually
from tests.tutor.test_lessons import RUBRIC, TEXT_ONLY, add_course, open_app, prompt

OFF_TOPIC = "Who won the 1998 World Cup?"
UNCOVERED = Prompts().uncovered


@pytest.fixture
def app(tmp_path, provider):
    with open_app(tmp_path / "home", cloud=cloud(provider)) as opened:
        add_course(opened)
        yield opened


def test_the_excuse_ends_the_context_block_and_leaves_the_history_as_it_was(app, provider):
    chat = app.session(topic="physics")
    assert chat.send(OFF_TOPIC, context="tired").citations == []
    assert prompt(provider)[-1].endswith(f"tired\n{UNCOVERED}\n</ctx>\n\n{OFF_TOPIC}")
    chat.send("What is inertia?")
    assert prompt(provider)[:2] == [prompt(provider, 0)[0], OFF_TOPIC]
    assert UNCOVERED not in str(prompt(provider))


@pytest.mark.parametrize(
    ("lesson", "text"),
    [
        ({"topic": "physics"}, "Thanks, that was helpful!"),
        ({"topic": "physics", "mode": "quiz"}, "Bananas are yellow"),
        ({"topic": "physics", "validation_target": RUBRIC[0]}, "Bananas are yellow"),
        ({"mode": "explain"}, OFF_TOPIC),
    ],
)
def test_small_talk_answers_and_lessons_without_a_course_get_none(app, provider, lesson, text):
    app.session(**lesson).send(text)
    assert UNCOVERED not in str(provider.requests)


def test_the_server_excuses_as_the_device_does_with_or_without_the_topic(tmp_path, provider):
    config = config_text(upstream=cloud(provider)) + TEXT_ONLY
    with (
        ServerProcess(tmp_path / "server", config=config) as server,
        open_app(tmp_path / "home", ["proxy", "cloud"], cloud=cloud(provider)) as app,
    ):
        app.login(server.url, server.add_user("learner"))
        add_course(app)
        for backend in ("cloud", "proxy", "proxy"):
            app.session(topic="physics").send(OFF_TOPIC, backend=backend, context="tired")
            if backend == "proxy":
                app.sync.now()
    assert prompt(provider, 0) == prompt(provider, 1) == prompt(provider, 2)
    assert prompt(provider)[-1].count(UNCOVERED) == 1


def test_a_draft_reads_the_excuse_too(tmp_path, model_file, monkeypatch):
    read, read_ahead = [], LlamaBackend.read_ahead

    def noting(self, request, stop, **options):
        read_ahead(self, request, stop, **options)
        read.append(request.messages[-1].content)

    monkeypatch.setattr(LlamaBackend, "read_ahead", noting)
    with open_app(tmp_path / "home", local=local(model_file)) as app:
        add_course(app)
        chat = app.session(topic="physics")
        chat.draft(OFF_TOPIC, max_tokens=1)
        eventually(lambda: read)
        reply = chat.send(OFF_TOPIC, max_tokens=1)
    assert UNCOVERED in read[0]
    assert reply.context.prompt_tokens - reply.context.cached_tokens <= 1
    assert reply.grounded is False
