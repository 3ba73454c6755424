"""Tools and schemas in a lesson."""

import json

from tests.support.provider import Call
from tests.support.tools import json_format, result, tool
from tests.tutor.quiz.test_dialogue import CHOICE

ANY_OBJECT = {"response_format": json_format({"type": "object"})}


def quiz(app):
    question = app.quiz.add("physics", "What slows a ball?", **CHOICE)
    chat = app.session(topic="physics", mode="quiz")
    chat.start().reply()
    return chat, question


def test_a_model_writes_json_where_the_quiz_had_prose_ready_and_no_filter_touches_it(app, provider):
    provider.said = (
        json.dumps({"say": "That is correct!  [PREREQUISITE_GAP: mass] Next."}, indent=1) + "\n"
    )
    reply = quiz(app)[0].send("a", **ANY_OBJECT)
    assert (reply.backend, reply.text) == ("cloud", provider.said)
    assert (reply.mark.verdict, reply.question, reply.prerequisite_gaps) == ("incorrect", None, [])


def test_a_ready_reply_heeds_stop_and_says_that_it_saw_no_tools(app):
    reply = quiz(app)[0].send("a", tools=[tool()], stop=" The answer")
    assert (reply.backend, reply.text) == ("tutor", "Incorrect.")
    assert "none was offered the tools" in reply.notices[0]


def test_a_question_stays_open_through_a_tool_loop(app, provider):
    chat, question = quiz(app)
    provider.said = Call("weather", id="c1")
    chat.send("Can you give me a hint?", tools=[tool()])
    provider.said = "Think of rubbing."
    assert chat.answer([result()], tools=[tool()]).reply().question == question
    assert chat.send("b").mark.verdict == "correct"


def test_the_model_is_still_told_the_mark_after_a_result(app, provider):
    chat, _ = quiz(app)
    provider.said = Call("weather", id="c1")
    chat.send("a", tools=[tool()], tool_choice="required")
    provider.said = "Not so."
    chat.answer([result()]).reply()
    assert "mark: incorrect" in str(provider.requests[-1]["messages"])
