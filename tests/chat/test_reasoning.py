"""What providers send in place of plain strings, as it is shown, stored and passed on."""

import json
from threading import Event

import pytest

from satchel import BackendError
from satchel.routing.completion import complete
from satchel_models.backend import Retraction
from satchel_models.remote import provider_backend, proxy_wire
from tests.support.replies import request

UNOPENED = "They want a sum. [PREREQUISITE_GAP: counting] Easy.\n</think>\n\nIt is five."


def test_content_in_parts_is_stored_as_its_words(app, provider):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Seven eights"}]}
    deltas = [
        {"content": [thinking], "reasoning": {"text": "Hm. "}},
        {"content": [{"type": "text", "text": "It is "}, {"type": "reference", "ids": [1]}]},
        {"content": 56},
        {"content": {"type": "text", "text": "."}},
        {"content": 0, "refusal": None},
    ]
    provider.reply, provider.opening = "", lambda _: map(provider.chunk, deltas)
    app.session("s").send("7 times 8?")
    stored = app.session("s").messages()[-1]
    assert (stored.reasoning, stored.content) == ("Hm. Seven eights", "It is 56.0")


def test_an_error_given_as_objects_is_quoted_as_words(app, provider):
    provider.refusals = [(400, {}, {"error": {"message": [{"loc": ["top_k"], "msg": "unknown"}]}})]
    with pytest.raises(BackendError, match="400: top_k: unknown"):
        app.session("s").send("Hi")


def test_unopened_reasoning_is_taken_back_and_stored_apart(app, provider):
    provider.reply = UNOPENED
    app.topics.add_text("sums", "Two and three make five.")
    chat = app.session("s", topic="sums", mode="socratic")
    events = list(chat.stream("What do two and three make?"))
    [restart] = [n for n, event in enumerate(events) if event.type == "restart"]
    assert (events[restart].cause, events[restart + 1].type) == ("reasoning", "backend")
    assert "".join(e.text for e in events[restart:] if e.type == "token") == "It is five."
    reply, stored = events[-1].reply, chat.messages()[-1]
    assert (stored.content, stored.reasoning.strip()) == ("It is five.", "They want a sum. Easy.")
    assert (reply.backends, reply.prerequisite_gaps) == (["cloud"], [])


def test_a_summary_or_a_verdict_is_without_it(provider):
    provider.reply = UNOPENED
    backend = provider_backend("openai", base_url=provider.base_url, context_window=4096)
    assert complete(backend, request(), Event()).text == "It is five."


def test_a_stream_that_cannot_take_it_back_gets_the_tag_until_it_is_expected(api, provider):
    def streamed(question):
        body = {
            "model": "auto",
            "stream": True,
            "messages": [{"role": "user", "content": question}],
        }
        lines = api.post("/v1/chat/completions", json=body).text.splitlines()
        chunks = [json.loads(line[6:]) for line in lines if line.startswith("data: {")]
        return "".join(chunk["choices"][0]["delta"].get("content", "") for chunk in chunks)

    provider.reply = "A sum.\n</think>\n\nFive."
    assert list(map(streamed, "abc")) == [provider.reply, provider.reply, "Five."]


def test_an_older_device_reads_a_retraction_as_the_tag():
    frame = json.loads(proxy_wire.encode(proxy_wire.Delta.of(Retraction("</think>"))))
    assert (frame["type"], frame["text"]) == ("text", "</think>")
