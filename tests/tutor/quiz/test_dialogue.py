"""Quiz, review and validation sessions, and what the tutor says in a lesson."""

import pytest

from satchel import BackendError
from satchel.base.prompts import Prompts
from tests.support.homes import holds
from tests.tutor.quiz.conftest import UNSURE, WHY, levels

SESSIONS = [{"mode": "quiz"}, {"mode": "review"}, {"validation_target": "Friction"}]
CHOICE = {"answers": ["Friction"], "choices": ["Gravity", "Friction"], "step": "Friction"}


@pytest.mark.parametrize("kind", SESSIONS)
def test_a_session_asks_marks_and_goes_on_with_no_backend(offline, kind):
    first = offline.quiz.add("physics", "What slows a ball?", **CHOICE)
    second = offline.quiz.add("physics", *WHY)
    chat = offline.session("s", topic="physics", **kind)
    opening = chat.start().reply()
    assert (opening.backend, opening.question) == ("tutor", first)
    assert opening.text == "What slows a ball?\n\n- A. Gravity\n- B. Friction"

    reply = chat.send("a")
    assert reply.text == f"Incorrect. The answer: Friction\n\n{second.prompt}"
    assert (reply.grade.verdict, reply.question, reply.fallback) == ("incorrect", second, False)
    reply = chat.send(UNSURE)
    assert (reply.mark.verdict, reply.grade) == ("pending", None)
    assert WHY[1][0] in reply.text

    stored = offline.session("s").messages()
    assert [m.role for m in stored] == ["assistant", "user", "assistant", "user", "assistant"]
    assert (chat.question(stored[0]), chat.mark(stored[3])) == (first, reply.mark)


def test_help_skipping_and_an_unclear_answer_are_not_marked(app, provider):
    first = app.quiz.add("physics", "What slows a ball?", **CHOICE)
    second = app.quiz.add("physics", *WHY)
    chat = app.session(topic="physics", mode="quiz")
    assert chat.send("Quiz me").question == first
    hint = chat.send("Can you give me a hint?")
    assert (hint.backend, hint.text, hint.question) == ("cloud", "Go on.", first)
    assert chat.send("purple").question == first
    assert chat.send("skip").question == second
    assert "the limit is 5,000" in chat.send("It rubs. " * 600).text
    assert app.quiz.marks("physics") == []


def test_an_answer_is_never_booked_on_another_topic_than_its_questions(app):
    app.quiz.add("physics", *WHY)
    other = app.quiz.add("art", "Who painted Guernica?", ["Picasso"])
    app.session("s", topic="physics", mode="quiz").start().reply()
    reply = app.session("s", topic="art").send(UNSURE)
    assert (reply.mark, reply.question, app.quiz.marks("art")) == (None, other, [])


def test_an_answer_is_marked_once_however_often_it_is_replied_to(app, provider):
    app.quiz.add("physics", *WHY)
    chat = app.session(topic="physics", mode="quiz")
    chat.start().reply()
    first = chat.send(UNSURE, idempotency_key="k")
    assert (first.grade.verdict, first.grade.feedback) == ("correct", "That is the idea.")
    assert chat.send(UNSURE, idempotency_key="k").mark == first.mark
    assert chat.regenerate().reply().mark == first.mark
    assert chat.send(UNSURE).grade is None
    assert (len(provider.requests), levels(app)["Friction"]) == (1, 0.5)


def test_a_model_is_told_the_mark_and_cannot_speak_against_it(app, provider):
    provider.verdict = {"verdict": "incorrect", "feedback": "Partially correct. Name the force."}
    chat = app.session(topic="physics", mode="quiz")
    provider.said = "Why does a rolling ball stop?"
    assert chat.send("Quiz me").mark is None
    provider.said = "That is partially correct! Friction slows it. What is inertia?"
    reply = chat.send("It gets tired")
    assert (reply.text, reply.mark.feedback) == (
        "Friction slows it. What is inertia?",
        "Name the force.",
    )
    grading, replying = (each["messages"][-1]["content"] for each in provider.requests[-2:])
    assert "question: Why does a rolling ball stop?" in grading
    assert f"mark: incorrect. Name the force.\n{Prompts().marked}" in replying


def test_a_failed_marking_says_why_and_is_made_up_for(app, provider):
    provider.verdict, verdict = "Splendid!", provider.verdict
    chat = app.session(topic="physics", validation_target="Friction")
    reply = chat.send(UNSURE)
    assert (reply.mark.verdict, reply.grade) == ("pending", None)
    assert "gave no verdict that could be read" in reply.mark.feedback
    provider.verdict = verdict
    app.quiz.mark_pending()
    assert chat.mark(chat.messages()[0]).feedback == "That is the idea."


def test_an_answer_is_pending_even_where_its_reply_is_queued(offline):
    reply = offline.session(validation_target="Recite a poem").send("The owl and the pussycat")
    assert (reply.status, reply.mark.verdict) == ("queued", "pending")


def test_a_private_answer_reaches_no_provider_and_no_outbox(app, provider):
    app.quiz.add("physics", *WHY)
    unsent = app.status().pending
    chat = app.session(topic="physics", mode="quiz", local_only=True)
    chat.start().reply()
    mark = chat.send(UNSURE).mark
    assert (app.quiz.mark_pending(), provider.requests) == ([], [])
    app.quiz.override(mark.id, "correct")
    assert (levels(app)["Friction"], app.status().pending) == (0.5, unsent)


def test_deleting_a_session_erases_its_answers_and_keeps_its_mastery(app):
    app.quiz.add("physics", *WHY)
    chat = app.session("s", topic="physics", mode="quiz")
    chat.start().reply()
    chat.send(UNSURE)
    app.sessions.clear("s")
    assert (app.quiz.marks("physics"), levels(app)["Friction"]) == ([], 0.5)
    assert not holds(app.home, UNSURE) + holds(app.home, "That is the idea.")


def test_the_tutor_opens_an_explanation_with_no_message_from_the_learner(app, provider):
    chat = app.session("s", topic="physics")
    reply = chat.start().reply()
    assert [(m.role, m.content) for m in chat.messages()] == [("assistant", "Go on.")]
    assert provider.requests[0]["messages"][-1]["content"].endswith(Prompts().opening)
    assert "is called friction" in reply.citations[0].text


def test_an_opening_that_no_backend_can_give_is_not_queued(app, provider):
    provider.stop()
    with pytest.raises(BackendError, match="No backend is in reach"):
        app.session("s", topic="physics").start().reply()
    assert (app.status().queued, app.session("s").messages()) == (0, [])


def test_a_reply_says_whether_the_course_gave_anything(app):
    chat = app.session(topic="physics")
    asked = ["What is inertia?", "Who won the World Cup in 1998?", "Thanks!"]
    assert [chat.send(each).grounded for each in asked] == [True, False, None]
    assert [m.grounded for m in chat.messages()[1::2]] == [True, False, None]
    assert app.session().send("What is inertia?").grounded is None


def test_a_gap_tag_is_taken_out_of_reasoning_too(app, provider):
    provider.said = "<think>Maybe [PREREQUISITE_GAP: vectors] applies</think>Go on."
    reply = app.session(topic="physics").send("What is inertia?")
    assert (reply.reasoning, reply.prerequisite_gaps) == ("Maybe applies", [])


def test_another_topic_ends_a_validation_and_a_lesson_can_become_a_chat(app):
    app.session("s", topic="physics", validation_target="2").save()
    app.session("s", topic="physics").save()
    assert app.sessions.get("s").validation_target == "Inertia"
    app.session("s", topic="art").save()
    assert app.sessions.get("s").type == "explain"
    app.session("s").end_lesson()
    assert (app.sessions.get("s").type, app.sessions.get("s").topic) == ("chat", None)
