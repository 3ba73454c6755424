"""Branches, pins, material, tool calls and memory strategies, as the model comes to see them."""

import re

import pytest

from satchel import Chunk, InvalidInput, NotFound, Satchel
from satchel.base.prompts import Prompts
from satchel.chat import sessions
from tests.support.homes import cloud, configure


def texts(messages):
    return [message.content for message in messages]


def prompt(provider):
    return [message.get("content") for message in provider.requests[-1]["messages"]]


def fill(app, turns, padding=0):
    thread = [
        {"role": role, "content": f"{role[0]}{n}" + " word" * padding}
        for n in range(turns)
        for role in ("user", "assistant")
    ]
    app.sessions.save("s", thread)
    return app.session("s")


def is_summary(request):
    return request["messages"][0]["content"] == Prompts().summary


def summarising(request):
    """Stands in for a model by listing the questions that it has been shown."""
    if not is_summary(request):
        return "ok"
    return ",".join(re.findall(r"\bu\d+", request["messages"][1]["content"])) or "nothing"


@pytest.fixture
def app(home):
    with Satchel(home, background=False) as opened:
        yield opened


def test_editing_and_regenerating_make_branches_and_overwrite_nothing(app, provider):
    chat = fill(app, 2)
    original = chat.messages()
    provider.reply = "again"
    chat.regenerate().reply()
    assert (texts(chat.messages())[-2:], prompt(provider)[-1]) == (["u1", "again"], "u1")
    chat.edit(original[2].id, "edited").reply()
    assert texts(chat.messages()) == ["u0", "a0", "edited", "again"]
    assert len(chat.branches()) == 3
    chat.switch(original[3].id)
    assert chat.messages() == original
    chat.switch(original[2].id)
    assert texts(chat.messages()) == ["u0", "a0", "u1", "again"]


def test_a_checkpoint_goes_back_and_keeps_what_came_after(app):
    chat = fill(app, 1)
    chat.checkpoint("start")
    chat.append("user", "detour")
    chat.restore("start")
    chat.append("user", "main road")
    assert texts(chat.messages()) == ["u0", "a0", "main road"]
    assert texts(chat.branches()) == ["detour", "main road"]
    with pytest.raises(NotFound, match="There are: start"):
        chat.restore("strat")


def test_a_message_of_another_session_is_not_found(app):
    stranger = app.session("other").append("user", "hi")
    with pytest.raises(NotFound):
        fill(app, 1).branch(stranger.id)


def test_pins_stay_in_every_prompt_and_count_against_the_budget(app, provider, tmp_path):
    chat = fill(app, 200, padding=30)
    unpinned = chat.context().dropped_messages
    (notes := tmp_path / "notes.txt").write_text("F = ma\r\n" * 150, encoding="utf-16", newline="")
    chat.pin_file(notes)
    assert chat.context().dropped_messages > unpinned
    chat.send("Hi")
    assert "F = ma\nF = ma" in prompt(provider)[0]
    assert chat.context().shares["pins"] > 300
    chat.unpin("notes.txt")
    chat.send("Hi")
    assert "F = ma" not in prompt(provider)[0]


def test_a_very_long_thread_keeps_its_own_first_exchange(app, provider):
    fill(app, 400, padding=30).append("user", "on the old branch")
    thread = app.sessions.load("s")[:-1]
    thread[0] = {"role": "user", "content": "another start"}
    app.sessions.save("s", [{"role": "system", "content": "Own rules."}, *thread])
    context = app.session("s").send("Hi").context
    assert prompt(provider)[:2] == ["Own rules.", "another start"]
    assert context.dropped_messages == 801 - (len(prompt(provider)) - 1)


def test_no_trim_separates_a_tool_call_from_its_result(app, provider):
    chat = app.session("s")
    for n in range(40):
        call = {"id": f"c{n}", "type": "function", "function": {"name": "f", "arguments": "{}"}}
        chat.append("user", "look it up")
        chat.append("assistant", None, tool_calls=[call, {**call, "id": "never-answered"}])
        chat.append("tool", "word " * (40 + 7 * n), tool_call_id=f"c{n}")
        chat.regenerate().reply()
        sent = provider.requests[-1]["messages"]
        calls = [call["id"] for message in sent for call in message.get("tool_calls", ())]
        assert calls == [m["tool_call_id"] for m in sent if m["role"] == "tool"]
        assert calls[-1] == f"c{n}"
    assert len(calls) < 40


def test_material_stays_with_its_turn_until_it_is_removed(app, provider):
    class Shelf(dict):
        def search(self, question):
            return self.resolve(question.split())

        def resolve(self, ids):
            return [Chunk(id, self[id]) for id in ids if id in self]

    shelf = Shelf(mass="Mass resists.", force="Force pushes.")
    chat = app.session("s", material=shelf)
    assert [chunk.id for chunk in chat.send("mass", context="step 1").citations] == ["mass"]
    assert prompt(provider)[-1].endswith("<ctx>\nstep 1\n</ctx>\n\nmass")
    chat.send("mass force")
    assert ["Mass resists." in text for text in prompt(provider)] == [False, True, False, False]
    del shelf["mass"]
    assert [chunk.id for chunk in chat.send("more").context.chunks] == ["force"]
    assert "Mass resists." not in str(prompt(provider))


@pytest.mark.parametrize(
    ("size", "kept"), [(1, []), (3, ["u9", "a9"]), (4, ["u8", "a8", "u9", "a9"])]
)
def test_a_sliding_window_holds_at_most_its_size(app, provider, size, kept):
    chat = fill(app, 10)
    chat.set_memory_strategy({"type": "sliding_window", "window_size": size})
    assert chat.send("Hi").context.dropped_messages == 20 - len(kept)
    assert prompt(provider)[1:-1] == kept


@pytest.mark.parametrize(
    ("strategy", "field"),
    [
        ({"type": "forgetful"}, "type"),
        ({"type": "sliding_window", "window_size": 0}, "window_size"),
        ({"type": "sliding_window", "window_size": True}, "window_size"),
        ({"type": "summarized"}, "recent_messages_to_keep"),
        ({"type": "summarized", "recent_messages_to_keep": 1}, "recent_messages_to_keep"),
        ({"type": "full", "window_size": 3}, "window_size"),
    ],
)
def test_a_bad_strategy_is_refused_with_its_field(app, strategy, field):
    with pytest.raises(InvalidInput, match=rf"memory_strategy\.{field}"):
        app.session().set_memory_strategy(strategy)


def test_a_strategy_leaves_other_keys_alone_and_a_damaged_one_means_full(app, provider):
    chat = fill(app, 5)
    chat.set_metadata("colour", "green")
    chat.set_memory_strategy({"type": "sliding_window", "window_size": 2})
    assert chat.metadata()["colour"] == "green"
    with sessions.edit(app._current().store, "s") as session:
        session.set_field(
            "metadata.memory_strategy", {"type": "sliding_window", "window_size": "x"}
        )
    assert chat.memory_strategy() == {"type": "full"}
    assert chat.send("Hi").context.dropped_messages == 0


def test_a_summary_is_made_in_pieces_off_the_turn_and_rolls_forward(app, provider):
    provider.reply, provider.window = summarising, 4096
    chat = fill(app, 60, padding=80)
    chat.set_memory_strategy({"type": "summarized", "recent_messages_to_keep": 4})
    chat.send("u60")
    assert not any(map(is_summary, provider.requests))
    chat.warm()
    assert sum(map(is_summary, provider.requests)) > 3
    assert chat.summary() == ",".join(f"u{n}" for n in range(59))
    chat.send("u61")
    system, *verbatim = prompt(provider)
    assert chat.summary() in system
    assert [text.split()[0] for text in verbatim] == ["u59", "a59", "u60", "ok", "u61"]
    chat.send("u62")
    chat.warm()
    assert chat.summary().endswith("u58,u59,u60")
    assert len(chat.messages()) == 126
    chat.set_memory_strategy({"type": "summarized", "recent_messages_to_keep": 8})
    chat.send("u63")
    assert len(prompt(provider)) == 1 + 8 + 1


def test_one_message_larger_than_the_window_is_summarised_too(app, provider):
    provider.reply, provider.window = summarising, 4096
    chat = app.session("s")
    chat.append("user", "u100 " + "word " * 9000 + "u101")
    for n in range(7):
        chat.append(("assistant", "user")[n % 2], "short")
    chat.set_memory_strategy({"type": "summarized", "recent_messages_to_keep": 2})
    chat.warm()
    assert chat.summary() == "u100,u101"


def test_a_summary_of_another_branch_is_not_used(app, provider):
    provider.reply = summarising
    chat = fill(app, 8)
    chat.set_memory_strategy({"type": "summarized", "recent_messages_to_keep": 2})
    chat.warm()
    assert "u5" in chat.summary()
    chat.edit(chat.messages()[2].id, "elsewhere").reply()
    assert "u5" not in str(prompt(provider))


def test_where_summarising_fails_the_prompt_is_trimmed(app, provider):
    provider.reply = lambda request: "" if is_summary(request) else "ok"
    chat = fill(app, 60, padding=80)
    chat.set_memory_strategy({"type": "summarized", "recent_messages_to_keep": 4})
    chat.warm()
    reply = chat.send("Hi")
    assert (chat.summary(), reply.status) == (None, "complete")
    assert reply.context.dropped_messages > 0


def test_an_overflow_under_the_summarized_strategy_summarises_within_the_turn(app, provider):
    provider.reply, provider.window = summarising, 900
    chat = fill(app, 12, padding=60)
    chat.set_memory_strategy({"type": "summarized", "recent_messages_to_keep": 2})
    assert chat.send("Hi").status == "complete"
    assert "u0,u1,u2" in prompt(provider)[0]


def test_a_local_only_session_makes_no_ops_and_reaches_no_cloud(tmp_path, provider):
    with Satchel(configure(tmp_path / "private", cloud=cloud(provider))) as app:
        app.session("diary", local_only=True)
        chat = app.session("diary")
        chat.set_memory_strategy({"type": "summarized", "recent_messages_to_keep": 2})
        for n in range(10):
            chat.append(("user", "assistant")[n % 2], "secret")
        assert chat.send("secret", backend="cloud").status == "queued"
        chat.warm()
        assert app.sessions.get("diary").local_only
        app.sessions.clear("diary")
        assert (provider.requests, app.sync.status().pending) == ([], 0)


def test_a_shared_session_cannot_become_local_only(app):
    fill(app, 1)
    with pytest.raises(InvalidInput, match="before its first write"):
        app.session("s", local_only=True)
