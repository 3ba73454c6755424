"""The real small model, taking over from a mock provider or from the real proxy."""

from contextlib import ExitStack

import pytest

from satchel import Chunk, InvalidInput, NotFound, Satchel
from satchel.chat import race
from satchel_models.llama import LlamaBackend
from tests.support.homes import cloud, config_text, holds, local
from tests.support.waiting import eventually

BRIEF = {"max_tokens": 12, "temperature": 0}
HISTORY = [
    {"role": role, "content": f"{words} {n}."}
    for n in range(6)
    for role, words in [("user", "Name the number after"), ("assistant", "It is one more than")]
]
COUNTING = "One, two, three, four, five, six, seven, eight"


@pytest.fixture
def device(tmp_path, provider, model_file):
    """Opens a device that prefers the provider. It is unhurried unless a test says otherwise."""

    def open(on_break="continue", background=False, **settings):
        settings = {"standby": "always", "first_token_seconds": 0, **settings}
        text = config_text(cloud=cloud(provider), local=local(model_file) | settings)
        (tmp_path / "config.toml").write_text(text.replace("\n", f'\non_break = "{on_break}"\n', 1))
        return stack.enter_context(Satchel(tmp_path, background=background))

    with ExitStack() as stack:
        yield open


def model(app):
    return app._current().router.backends["local"]


def fresh_tokens(reply):
    return reply.context.prompt_tokens - reply.context.cached_tokens


def cut_in_mid_reply(chat, provider, words=4, **options):
    provider.hold_after = words
    stream = chat.stream("Count to eight.", **BRIEF | options)
    events = [next(stream) for _ in range(1 + words)]
    provider.stop()
    return [*events, *stream]


@pytest.fixture
def reads(monkeypatch):
    """The requests that the model has finished reading ahead."""
    finished, read_ahead = [], LlamaBackend.read_ahead

    def noting(self, request, stop, **options):
        read_ahead(self, request, stop, **options)
        if not stop.is_set():
            finished.append(request)

    monkeypatch.setattr(LlamaBackend, "read_ahead", noting)
    return finished


# Standby


def test_after_standby_a_cut_link_leaves_only_the_question_to_read(device, provider):
    app = device(first_token_seconds=600)
    app.sessions.save("s", HISTORY)
    chat = app.session("s")
    assert not chat.send("And after six?", **BRIEF).fallback
    chat.warm()
    provider.stop()
    reply = chat.send("And after seven?", **BRIEF)
    assert (reply.backends, reply.fallback, reply.context.dropped_messages) == (["local"], True, 0)
    assert fresh_tokens(reply) < 15 < reply.context.cached_tokens
    assert [m.fallback for m in chat.messages()[-3::2]] == [False, True]


def test_standby_happens_by_itself_after_a_remote_reply(device, tmp_path):
    device(background=True).session("s").send("Hi")
    assert eventually(lambda: list((tmp_path / "cache" / "kv").glob("*.kv")))


def test_never_standing_by_loads_nothing_while_a_remote_backend_answers(device, provider):
    app = device(standby="never", background=True)
    chat = app.session("s")
    chat.draft("Hi")
    chat.send("Hi")
    chat.warm()
    assert not model(app).loaded
    provider.stop()
    assert chat.send("Still there?", **BRIEF).backend == "local"


# A budget in seconds


def test_a_stand_in_out_of_time_drops_history_and_has_it_all_for_the_next_turn(device, provider):
    app = device(standby="never", first_token_seconds=0.001)
    app.sessions.save("s", HISTORY)
    chat = app.session("s")
    provider.stop()
    assert chat.send("And after six?", **BRIEF).context.dropped_messages == len(HISTORY) - 2
    chat.warm()
    assert chat.send("And after seven?", **BRIEF).context.dropped_messages == 0


def test_a_model_that_was_asked_for_by_name_is_not_hurried(device):
    app = device(first_token_seconds=0.001)
    app.sessions.save("s", HISTORY)
    reply = app.session("s").send("And after six?", backend="local", **BRIEF)
    assert (reply.context.dropped_messages, reply.fallback) == (0, False)


# Continuing


def test_a_reply_that_is_cut_goes_on_from_the_words_that_were_shown(device, provider, tmp_path):
    provider.reply = COUNTING
    app = device()
    chat = app.session("s")
    events = cut_in_mid_reply(chat, provider, max_tokens=20)
    reply, shown = events[-1].reply, "One, two, three, four,"
    assert [e.backend for e in events if e.type in ("backend", "restart")] == ["cloud", "local"]
    assert "".join(event.text for event in events) == reply.text
    assert reply.text.startswith(f"{shown} five")
    assert (reply.backend, reply.backends) == ("local", ["cloud", "local"])
    assert (reply.breaks, reply.fallback) == ([len(shown)], True)
    assert reply.completion_tokens <= 20

    app.data.export(tmp_path / "export.jsonl")
    with Satchel(tmp_path / "other", background=False) as other:
        other.data.import_(tmp_path / "export.jsonl")
        for stored in chat.messages()[-1], other.session("s").messages()[-1]:
            assert (stored.content, stored.breaks) == (reply.text, reply.breaks)
            assert (stored.backends, stored.fallback) == (reply.backends, True)


def test_an_application_may_ask_for_a_restart_instead(device, provider):
    provider.reply = "Zebra zebra zebra zebra zebra"
    events = cut_in_mid_reply(device(on_break="restart").session(), provider)
    assert [event.backend for event in events if event.type == "restart"] == ["cloud"]
    assert ("ebra" in events[-1].reply.text, events[-1].reply.backends) == (False, ["local"])


def test_a_gap_tag_before_the_break_counts_and_stays_hidden(device, provider):
    app = device(context_window=1024)
    app.topics.add_text("counting", "Counting goes one, two, three.", source="notes")
    provider.reply, provider.fault = f"[PREREQUISITE_GAP: digits] {COUNTING}", "cut"
    reply = app.session(topic="counting").send("How does counting go?", max_tokens=30)
    assert reply.text.startswith("One, two, three,")
    assert (reply.backends, reply.prerequisite_gaps[0]) == (["cloud", "local"], "digits")
    assert [chunk.source for chunk in reply.citations] == ["notes"]


def test_stopping_after_the_break_keeps_both_parts(device, provider):
    provider.reply, provider.fault = COUNTING, "cut"
    stream = device().session().stream("Count to a hundred.", temperature=0)
    next(event for event in stream if (event.type, event.backend) == ("token", "local"))
    stream.stop()
    assert stream.reply().text.startswith("One, two, three, four, ")
    assert stream.reply().backends == ["cloud", "local"]


# The race


def test_a_silent_provider_loses_to_a_model_that_has_read_the_question(
    device, provider, monkeypatch
):
    monkeypatch.setattr(race, "GRACE_SECONDS", 600)
    app = device()
    chat = app.session("s")
    chat.send("Hi")
    provider.fault = "hang"
    events = list(chat.stream("Are you there?", **BRIEF))
    assert {event.backend for event in events if event.type == "token"} == {"local"}
    assert fresh_tokens(events[-1].reply) <= 1
    assert app.status().backends_down == ["cloud"]


def test_a_reply_that_stalls_while_the_provider_lives_is_finished_by_the_model(device, provider):
    provider.reply, provider.hold_after = COUNTING, 4
    reply = device().session().send("Count to eight.", max_tokens=20, temperature=0)
    assert reply.text.startswith("One, two, three, four, five")
    assert reply.backends == ["cloud", "local"]
    assert provider.abandoned.wait(30)


def test_a_provider_that_thinks_keeps_its_turn_although_the_model_is_ready(device, provider, reads):
    chat = device().session("s")
    chat.warm()
    provider.hold_after = 0
    stream = chat.stream("Think hard.")
    eventually(lambda: reads)
    provider.release()
    assert (stream.reply().text, stream.reply().backends) == (provider.reply, ["cloud"])


# Drafts


class Notes:
    def search(self, question):
        return self.resolve([word for word in ("apple", "pear") if word in question])

    def resolve(self, ids):
        return [Chunk(id, f"The {id} is a fruit that grows on a tree in an orchard.") for id in ids]


@pytest.mark.parametrize(
    "strategy", [{"type": "full"}, {"type": "sliding_window", "window_size": 2}]
)
def test_a_draft_reads_the_very_prompt_that_sending_it_builds(device, reads, strategy):
    app = device()
    app.sessions.save("s", HISTORY[:4])
    app.memory.remember("The learner likes fruit.")
    chat = app.session("s", material=Notes())
    chat.set_memory_strategy(strategy)
    options = {"backend": "local", "max_tokens": 4, "context": "Page 7 is open."}
    for typed in "What is a pear", "What is an apple?":
        chat.draft(typed, **options)
    eventually(lambda: reads and reads[-1].messages[-1].content.endswith("apple?"))
    reply = chat.send("What is an apple?", **options)
    assert [chunk.id for chunk in reply.citations] == ["apple"]
    assert fresh_tokens(reply) <= 1


def test_a_draft_in_a_lesson_that_is_not_stored_yet_reads_its_passages(device, reads):
    app = device(context_window=1024)
    app.topics.add_text("fruit", "An apple grows on a tree.", source="notes")
    chat = app.session("s", topic="fruit")
    chat.draft("Where does an apple grow?", backend="local")
    eventually(lambda: reads)
    assert app.sessions.list() == []
    reply = chat.send("Where does an apple grow?", backend="local", **BRIEF)
    assert (len(reply.citations), fresh_tokens(reply) <= 1) == (1, True)


def test_a_draft_is_neither_stored_nor_sent(device, provider, reads, tmp_path):
    app = device()
    app.sessions.save("s", HISTORY[:2])
    chat = app.session("s")
    chat.warm()
    saved = [path.stat().st_size for path in tmp_path.rglob("*.kv")]
    chat.draft("A secret that I shall never send. " * 3)
    eventually(lambda: reads)
    app.close()
    assert (provider.requests, holds(tmp_path, "secret")) == ([], [])
    assert [path.stat().st_size for path in tmp_path.rglob("*.kv")] == saved != []


def test_a_draft_is_checked_like_a_message(app):
    with pytest.raises(InvalidInput, match="draft"):
        app.session().draft(7)
    with pytest.raises(InvalidInput, match="one of: cloud"):
        app.session().draft("Hi", backend="clowd")


# Improving


def test_improving_asks_the_preferred_backend_now_or_when_it_is_back(device, provider):
    app = device()
    chat = app.session("s")
    provider.stop()
    first = chat.send("Hi", **BRIEF)
    assert chat.improve(first.id).reply().status == "queued"
    assert chat.messages()[-1].id == first.id
    provider.start()
    [better] = eventually(app.answer_queued)
    assert (better.text, better.backend, better.fallback) == (provider.reply, "cloud", False)
    assert [m.id for m in chat.branches()] == [first.id, better.id]
    assert chat.messages()[-1].id == better.id
    assert chat.improve(first.id).reply().backend == "cloud"


def test_only_a_reply_can_be_improved(app):
    chat = app.session("s")
    chat.send("Hi")
    with pytest.raises(InvalidInput, match="no reply"):
        chat.improve(chat.messages()[0].id)
    with pytest.raises(NotFound):
        chat.improve("missing")
