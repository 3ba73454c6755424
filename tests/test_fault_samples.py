"""Inputs of kinds that users of similar products have reported give the right value."""

import json
import os
from pathlib import Path

import pytest

from satchel import Satchel
from tests.support.homes import cloud, configure
from tests.support.provider import MockProvider

if not os.environ.get("SATCHEL_SAMPLE_DATA"):
    pytest.skip("SATCHEL_SAMPLE_DATA does not name the sample data", allow_module_level=True)

FOLDER = Path(os.environ["SATCHEL_SAMPLE_DATA"], "faults")
CASES = json.loads((FOLDER / "cases.json").read_text(encoding="utf-8"))


def extracted(home, path, query):
    with Satchel(home) as app:
        app.topics.add("course", path)
        assert not query or app.topics.search("course", query)
        return " ".join(chunk.text for chunk in app.topics.chunks("course"))


def first_hit(home, path, query):
    with Satchel(home) as app:
        app.topics.add("course", path)
        return app.topics.search("course", query)[0].text


def imported(home, path, _):
    with Satchel(home) as app:
        app.data.import_(path)
        chats = [app.session(each.id) for each in app.sessions.list()]
        return " ".join(message.content for chat in chats for message in chat.messages())


def replied(home, path, _):
    with MockProvider("") as provider:
        provider.opening = lambda *_: []
        provider.closing = lambda *_: [path.read_bytes()]
        with Satchel(configure(home, cloud=cloud(provider))) as app:
            chat = app.session("s")
            assert chat.send("Work it out.").text == chat.messages()[-1].content
            return chat.messages()[-1].content


OUTCOMES = {"document": extracted, "search": first_hit, "export": imported, "stream": replied}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_a_reported_fault_is_absent(case, tmp_path):
    outcome = OUTCOMES[case["kind"]](tmp_path / "home", FOLDER / case["file"], case.get("query"))
    text = " ".join(outcome.split())
    assert [phrase for phrase in case["must_contain"] if phrase not in text] == []
    assert [phrase for phrase in case["must_not_contain"] if phrase in text] == []
