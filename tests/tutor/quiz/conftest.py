import json

import pytest

from satchel import Satchel
from satchel.base.prompts import Prompts
from tests.support.homes import cloud, config_text
from tests.support.provider import MockProvider

TEXT_ONLY = "[retrieval]\nvectors = false\n"
NOTES = """# Mechanics

## Friction

The force that opposes sliding between two surfaces is called friction. A rolling ball stops
because friction slows it.

## Inertia

The tendency of a body to keep its velocity is called inertia. A loaded truck has a mass of 9000 kg.
"""
WHY = ("Why does the ball stop?", ["Friction slows it down."])
UNSURE = "The ground rubs against the ball until it stops"


class Examiner(MockProvider):
    """Tells apart the three things that it is asked for."""

    def __init__(self):
        super().__init__(self._reply)
        self.verdict = {"verdict": "correct", "feedback": "That is the idea."}
        self.written = []
        self.said = "Go on."

    def asked(self, prompt):
        start = getattr(Prompts(), prompt)
        return [r for r in self.requests if r["messages"][0]["content"].startswith(start)]

    def _reply(self, request):
        for prompt, reply in (("grading", self.verdict), ("questions", self.written)):
            if request in self.asked(prompt):
                return reply if isinstance(reply, str) else json.dumps(reply)
        return self.said


@pytest.fixture
def provider():
    with Examiner() as mock:
        yield mock


def open_app(home, more="", *, background=False, order=None, **backends):
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text(config_text(order, **backends) + TEXT_ONLY + more)
    return Satchel(home, background=background)


@pytest.fixture
def app(tmp_path, provider):
    with open_app(tmp_path / "home", cloud=cloud(provider)) as opened:
        opened.topics.add_text("physics", NOTES, source="notes")
        yield opened


@pytest.fixture
def offline(tmp_path):
    """A laptop that has never been online: no provider, and no model."""
    with open_app(tmp_path / "offline", order=["proxy"]) as opened:
        opened.topics.add_text("physics", NOTES, source="notes")
        yield opened


def levels(app, topic="physics"):
    return {step.step: step.mastery for step in app.progress.get(topic).steps}
