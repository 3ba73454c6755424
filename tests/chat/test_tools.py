"""The tool loop, and replies that must be JSON."""

import json

import pytest

from satchel import BackendError, InputTooLarge, InvalidInput, Satchel
from tests.support.homes import cloud, configure, local
from tests.support.provider import Call
from tests.support.sidecar import events
from tests.support.tools import call, json_format, result, tool

TOOLS = {"tools": [tool()]}
OSLO = Call("weather", {"city": "Oslo"}, "c1")
ASKED = {"role": "user", "content": "Weather?"}
CALLED = {"role": "assistant", "content": None, "tool_calls": [call()]}
ANSWERED = {"role": "assistant", "content": "It rains."}


def sent(provider):
    return provider.requests[-1]["messages"][1:]


@pytest.fixture
def provider(provider):
    provider.reply = lambda body: "It rains." if body["messages"][-1]["role"] == "tool" else OSLO
    return provider


@pytest.fixture
def two(tmp_path, provider, spare):
    with Satchel(configure(tmp_path / "two", cloud=cloud(provider), spare=cloud(spare))) as app:
        yield app


# The loop


def test_every_option_reaches_the_provider(app, provider):
    given = {"tools": [tool(description="Looks it up.", strict=True)], "parallel_tool_calls": False}
    given |= {"tool_choice": {"type": "function", "function": {"name": "weather"}}, "seed": 0}
    given |= {"response_format": json_format(strict=True), "stop": ["END"], "top_p": 0.5}
    app.session().send("Weather?", **given)
    assert {key: provider.requests[0][key] for key in given} == given


def by_appending(chat):
    chat.append("tool", "Rain.", tool_call_id="c1")
    return chat.regenerate(**TOOLS)


@pytest.mark.parametrize(
    "go_on",
    [
        by_appending,
        lambda chat: chat.answer([result()], **TOOLS),
        lambda chat: chat.answer([ASKED, CALLED, result()], **TOOLS),
    ],
)
def test_a_loop_makes_one_thread(app, provider, go_on):
    chat = app.session("s")
    reply = chat.send("Weather?", **TOOLS)
    assert (reply.status, reply.text, reply.tool_calls) == ("complete", "", [call()])
    assert go_on(chat).reply().tool_calls == []
    assert sent(provider)[1]["tool_calls"] == [call()]
    assert sent(provider)[2] == result()
    assert app.sessions.load("s") == [ASKED, CALLED, result(), ANSWERED]
    assert len(chat.branches()) == 1


def test_a_result_may_be_any_json_and_may_lack_its_id(app, provider):
    chat = app.session()
    chat.send("Weather?", **TOOLS)
    chat.append("tool", {"°C": [3], "note": "</ctx>"})
    chat.start(**TOOLS).reply()
    assert sent(provider)[-1] == result(content='{"°C": [3], "note": "&lt;/ctx>"}')


def test_results_that_no_call_awaits_are_refused_together(app):
    chat = app.session("s")
    chat.send("Weather?", **TOOLS)
    for results in ([result("c2")], [result(), result()]):
        with pytest.raises(InvalidInput, match="awaits a result"):
            chat.answer(results)
    assert app.sessions.load("s") == [ASKED, CALLED]


def test_open_calls_and_stray_results_are_not_sent_as_such(app, provider):
    both = CALLED | {"tool_calls": [call("open"), call(), "junk"]}
    app.sessions.save("s", [ASKED, CALLED, ASKED, both, result("stray", "Snow."), result()])
    app.session("s").send("Well?", **TOOLS)
    assert [m["role"] for m in sent(provider)] == ["user", "assistant", "tool", "user"]
    assert sent(provider)[1]["tool_calls"] == [call()]
    assert sent(provider)[3]["content"] == "Tool result: Snow.\n\nWell?"


def test_a_queued_question_keeps_its_tools_and_a_repeat_gets_its_calls(home, provider):
    provider.stop()
    options = {**TOOLS, "idempotency_key": "k"}
    with Satchel(home, background=False) as app:
        assert app.session("s").send("Weather?", **options).status == "queued"
    provider.start()
    with Satchel(home, background=False) as app:
        assert [reply.tool_calls for reply in app.answer_queued()] == [[call()]]
        assert app.session("s").send("Weather?", **options).tool_calls == [call()]
    assert [request["tools"] for request in provider.requests] == [[tool()]]


def test_an_export_holds_a_call_so_that_another_home_finishes_the_loop(app, two, tmp_path):
    app.session("s").send("Weather?", **TOOLS)
    app.data.export(tmp_path / "all.json")
    two.data.import_(tmp_path / "all.json")
    two.session("s").answer([result()], **TOOLS).reply()
    assert two.sessions.load("s") == [ASKED, CALLED, result(), ANSWERED]


def test_the_local_api_runs_a_loop(api):
    *_, done = events(api.post("/sessions/s/messages", json={"content": "Weather?", **TOOLS}))
    assert done["reply"]["tool_calls"] == [call()]
    api.post("/sessions/s/append", json=result()).raise_for_status()
    *_, done = events(api.post("/sessions/s/regenerate", json=TOOLS))
    assert api.get("/sessions/s/thread").json() == [ASKED, CALLED, result(), ANSWERED]
    assert api.post("/sessions/s/regenerate", json={"tool_choice": "required"}).status_code == 400


# The window


def test_tools_take_their_room_from_the_history(app, provider):
    provider.window, provider.reply = 4096, "Fine."
    app.sessions.save("s", [ASKED, ANSWERED | {"content": "word " * 100}] * 8)
    chat = app.session("s")
    assert chat.send("Hi").context.dropped_messages == 0
    many = [tool(f"t{n}", description="word " * 200) for n in range(12)]
    assert chat.send("Hi", tools=many[:3]).context.dropped_messages > 0
    assert len(provider.requests) == 2
    with pytest.raises(InputTooLarge, match="tools"):
        chat.send("Hi", tools=[*many, tool(description="word " * 2000)])
    assert chat.context().prompt_tokens < 4096


def test_a_huge_result_is_shortened_for_the_model_and_stored_whole(app, provider):
    provider.window, huge = 4096, f"First {'word ' * 100_000}last"
    chat = app.session("s")
    reply = chat.answer([ASKED, CALLED, result(content=huge)], **TOOLS).reply()
    seen = sent(provider)[-1]["content"]
    assert (seen[:5], seen[-4:], "characters left out" in seen) == ("First", "last", True)
    assert len(seen) > 5000
    assert reply.context.abridged
    assert "only part" in reply.notices[0]
    later = chat.send("Sure?", **TOOLS)
    assert (later.context.dropped_messages, later.notices) == (0, [])
    assert chat.messages()[2].content == huge


def test_a_loop_larger_than_the_window_stays_in_the_next_prompt(app, provider):
    loop = [{"role": "user", "content": "Look."}, *[CALLED, result(content="word " * 4000)] * 4]
    app.sessions.save("s", [ASKED, ANSWERED, *loop, ANSWERED])
    assert app.session("s").send("Sure?", **TOOLS).context.dropped_messages == 0
    assert sent(provider)[2] == loop[0]


def test_a_summary_tells_of_calls_and_leaves_the_open_turn_alone(app, provider):
    provider.reply = "Summed up."
    loop = [ASKED, CALLED, result(content="word " * 5000), ANSWERED]
    app.sessions.save("s", [*loop, ASKED, *[CALLED, result()] * 3])
    chat = app.session("s")
    chat.set_memory_strategy({"type": "summarized", "recent_messages_to_keep": 2})
    chat.warm()
    (asked,) = (request["messages"][-1]["content"] for request in provider.requests)
    assert 'Calls weather({"city": "Oslo"})' in asked
    assert len(asked) < 1500
    chat.regenerate(**TOOLS).reply()
    assert [m["role"] for m in sent(provider)] == ["user", *["assistant", "tool"] * 3]


def test_material_is_found_for_the_question_and_not_for_a_result(app):
    class Shelf(list):
        def search(self, question):
            self.append(question)
            return []

    app.session(material=(shelf := Shelf())).answer([ASKED, CALLED, result()], **TOOLS).reply()
    assert set(shelf) == {"Weather?"}


# A backend that cannot


@pytest.mark.parametrize(
    ("options", "wrong", "notice"),
    [
        ({"response_format": json_format()}, "It is Oslo.", "not the JSON"),
        ({"response_format": json_format()}, '{"city": "Secret"}', "at properties/city/enum"),
        ({"response_format": {"type": "json_object"}}, '{"n": NaN}', "not the JSON"),
        ({"response_format": {"type": "json_object"}}, "[]", "at type"),
        ({**TOOLS, "tool_choice": "required"}, "No need.", "without the call"),
        ({**TOOLS, "tool_choice": "none"}, OSLO, "not a tool that it may call"),
        (TOOLS, Call("other"), "not a tool that it may call"),
        ({"tools": [tool(strict=True)]}, Call("weather"), "at required"),
    ],
)
def test_a_backend_that_ignores_a_control_is_passed_over(
    two, provider, spare, options, wrong, notice
):
    provider.reply = wrong
    spare.reply = OSLO if options.get("tool_choice") == "required" else '{"city": "Lima"}'
    reply = two.session().send("Where?", **options)
    (said,) = reply.notices
    assert said.startswith("cloud: ")
    assert notice in said
    assert "Secret" not in said
    assert (reply.backends, two.status().backends_down) == (["spare"], [])
    assert reply.text in ("", spare.reply)


def test_prose_in_the_place_of_json_is_never_shown(two, provider, spare):
    provider.reply, spare.reply = "It is Oslo.", '```json\n{"city": "Lima"}\n```'
    stream = two.session().stream("Where?", response_format=json_format())
    assert [event.text for event in stream if event.text] == ['{"city": "Lima"}']


def test_json_that_ran_out_of_tokens_is_truncated_and_not_wrong(app, provider):
    provider.reply = '{"city": "Oslo"}'
    reply = app.session().send("Where?", response_format=json_format(), max_tokens=1)
    assert (reply.status, reply.text) == ("truncated", '{"city":')


def test_if_no_backend_can_the_error_gives_each_reason_and_the_question_is_kept(two, provider):
    provider.reply = "{}"
    chat = two.session("s")
    with pytest.raises(BackendError, match=r"No backend can honour.*cloud: .*spare: "):
        chat.send("Weather?", response_format=json_format())
    assert (two.sessions.load("s"), two.status().queued) == ([ASKED], 0)
    assert chat.regenerate().reply().text == "{}"


# The real small model takes over


@pytest.fixture
def stand_in(tmp_path, provider, model_file):
    model = local(model_file, 1024) | {"standby": "always", "first_token_seconds": 0}
    with Satchel(configure(tmp_path, cloud=cloud(provider), local=model), background=False) as app:
        yield app.session()


def test_the_local_model_stands_by_with_the_tools_and_goes_on_from_a_result(stand_in, provider):
    options = {**TOOLS, "max_tokens": 4, "temperature": 0}
    stand_in.send("Weather?", **options)
    stand_in.warm()
    provider.stop()
    reply = stand_in.answer([result()], **options).reply()
    assert reply.backends == ["local"]
    assert reply.context.cached_tokens > reply.context.prompt_tokens / 2


def test_half_of_a_json_reply_is_not_continued(stand_in, provider):
    provider.reply, provider.hold_after = '{"city": "Oslo"}', 1
    stream = stand_in.stream("Where?", response_format=json_format())
    assert next(event.text for event in stream if event.text) == '{"city":'
    provider.stop()
    assert "restart" in [event.type for event in stream]
    reply = stream.reply()
    assert reply.backends == ["local"]
    assert json.loads(reply.text)["city"] in ("Oslo", "Lima")


@pytest.mark.parametrize(("said", "backends"), [("One,", ["cloud", "local"]), ("Onn", ["local"])])
def test_text_is_continued_unless_a_stop_text_could_span_the_break(
    stand_in, provider, said, backends
):
    provider.reply, provider.hold_after = f"{said} two", 1
    stream = stand_in.stream("Count.", stop="ne!", max_tokens=3, temperature=0)
    next(event for event in stream if event.text)
    provider.stop()
    assert stream.reply().backends == backends


def test_json_that_the_local_model_had_to_close_is_valid_and_has_a_notice(stand_in):
    def ask(story):
        schema = {"type": "object", "properties": {"story": story}, "required": ["story"]}
        options = {"backend": "local", "max_tokens": 9, "temperature": 0}
        text = "Tell a long story."
        return stand_in.send(text, response_format=json_format(schema), **options)

    long = ask({"type": "string"})
    assert json.loads(long.text)["story"]
    assert ["cut short" in notice for notice in long.notices] == [True]
    assert ask({"type": "boolean"}).notices == []
