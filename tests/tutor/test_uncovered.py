"""Where the course has nothing, the model is told so beside the question."""

import pytest

from satchel.base.prompts import Prompts
from tests.support.homes import cloud, config_text
from tests.support.server import ServerProcess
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
