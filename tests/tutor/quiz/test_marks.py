"""Marks: what counts at once, what waits, and who may settle it."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from satchel.base.times import to_micros
from tests.support.homes import cloud, config_text, local
from tests.support.pairs import settle
from tests.support.server import ServerProcess
from tests.support.waiting import eventually
from tests.tutor.quiz.conftest import TEXT_ONLY, UNSURE, WHY, levels, open_app


def verdicts(app, topic="physics"):
    return [each.verdict for each in app.progress.attempts(topic)]


def test_nonsense_never_raises_mastery(app):
    mark = app.quiz.answer(app.quiz.add("physics", *WHY).id, "I have no idea. Bananas are yellow.")
    assert mark.verdict in ("incorrect", "pending")
    assert levels(app)["Friction"] == 0


def test_an_unsure_answer_waits_and_is_marked_once(app, provider):
    mark = app.quiz.answer(app.quiz.add("physics", *WHY).id, UNSURE)
    assert (mark.verdict, mark.counted, provider.requests) == ("pending", False, [])
    assert WHY[1][0] in mark.feedback
    assert (app.quiz.pending(), app.quiz.pending("art"), verdicts(app)) == ([mark], [], [])

    provider.stop()
    assert app.quiz.mark_pending() == []
    provider.start()
    with ThreadPoolExecutor(3) as pool:
        settled = max(pool.map(lambda _: app.quiz.mark_pending(), range(3)), key=len)
    assert [(m.verdict, m.feedback, m.grader) for m in settled] == [
        ("correct", "That is the idea.", "cloud: mock-model")
    ]
    [request] = provider.requests
    assert all(part in request["messages"][1]["content"] for part in (*WHY[1], WHY[0], UNSURE))
    assert (app.quiz.pending(), levels(app)["Friction"]) == ([], 0.5)


def test_the_background_marks_when_the_backend_returns(tmp_path, provider):
    provider.stop()
    with open_app(tmp_path / "a", background=True, cloud=cloud(provider)) as app:
        app.quiz.answer(app.quiz.add("physics", *WHY).id, UNSURE)
        eventually(lambda: app.status().backends_down)
        provider.start()
        eventually(lambda: verdicts(app) == ["correct"])


def test_a_late_verdict_counts_where_its_answer_was_given(app, provider):
    app.quiz.answer(app.quiz.add("physics", *WHY).id, UNSURE)
    app.progress.record("physics", "Friction", "correct")
    provider.verdict = {"verdict": "incorrect"}
    app.quiz.mark_pending()
    assert (verdicts(app), levels(app)["Friction"]) == (["incorrect", "correct"], 0.5)


def test_a_reasoning_model_has_room_to_think(app, provider):
    thought = 'Is it {"verdict": "incorrect"}? ' + "Hm. " * 900
    provider.verdict = f"<think>{thought}</think>{json.dumps({'verdict': 'Partially correct'})}"
    app.quiz.answer(app.quiz.add("physics", *WHY).id, UNSURE)
    assert [each.verdict for each in app.quiz.mark_pending()] == ["partial"]


def test_an_unreadable_verdict_is_reported_and_changes_nothing(app, provider, caplog):
    provider.verdict = "Splendid!"
    app.quiz.answer(app.quiz.add("physics", *WHY).id, UNSURE)
    assert (app.quiz.mark_pending(), len(app.quiz.pending())) == ([], 1)
    assert "gave no verdict that could be read" in caplog.text


def test_what_a_backend_takes_for_no_answer_stops_waiting_and_counts_for_nothing(app, provider):
    provider.verdict = {"verdict": "no_answer"}
    app.quiz.answer(app.quiz.add("physics", *WHY).id, UNSURE)
    [mark] = app.quiz.mark_pending()
    assert (mark.answered, mark.counted, app.quiz.pending(), verdicts(app)) == (
        False,
        False,
        [],
        [],
    )


def test_a_request_for_help_is_no_answer(app):
    mark = app.quiz.answer(app.quiz.add("physics", *WHY).id, "Can you give me a hint?")
    assert (mark.answered, app.quiz.marks("physics"), verdicts(app)) == (False, [], [])
    assert "Friction slows" not in mark.feedback


def test_the_same_answer_counts_again_only_when_its_review_is_due(app, monkeypatch):
    question = app.quiz.add("physics", "Which force opposes sliding?", ["friction"])
    marks = [app.quiz.answer(question.id, text) for text in ("friction", "The friction.")]
    assert [(m.verdict, m.counted) for m in marks] == [("correct", True), ("correct", False)]
    assert "does not count again" in marks[1].feedback
    tomorrow = to_micros(datetime.now(UTC) + timedelta(days=1))
    monkeypatch.setattr("satchel.tutor.quiz.judge.to_micros", lambda: tomorrow)
    assert app.quiz.answer(question.id, "friction").counted


def test_a_repeated_pending_answer_waits_once_and_shares_the_verdict(app, provider):
    question = app.quiz.add("physics", *WHY)
    for _ in range(3):
        app.quiz.answer(question.id, UNSURE)
    assert len(app.quiz.mark_pending()) == len(provider.requests) == len(verdicts(app)) == 1
    assert [each.verdict for each in app.quiz.marks("physics")] == ["correct"] * 3


def test_a_verdict_by_hand_settles_or_replaces_and_drops_a_note_against_it(app, provider):
    question = app.quiz.add("physics", *WHY)
    mark = app.quiz.override(app.quiz.answer(question.id, UNSURE).id, "partial")
    assert (mark.verdict, mark.grader, app.quiz.pending()) == ("partial", "application", [])
    app.quiz.answer(question.id, "It is rubbed by the ground, so the ball halts")
    changed = app.quiz.override(app.quiz.mark_pending()[0].id, "incorrect")
    assert (changed.overridden, changed.note) == (True, "")
    assert verdicts(app) == ["partial", "incorrect"]


@pytest.mark.parametrize("by_hand", [False, True])
def test_devices_that_mark_one_answer_count_it_once(device, provider, by_hand):
    a, b = device("a"), device("b")
    mark = a.quiz.answer(a.quiz.add("physics", *WHY).id, UNSURE)
    settle(a, b)
    a.quiz.mark_pending()
    provider.verdict = {"verdict": "incorrect", "feedback": "It names no force."}
    b.quiz.override(mark.id, "partial") if by_hand else b.quiz.mark_pending()
    settle(a, b)
    assert a.quiz.marks("physics") == b.quiz.marks("physics")
    assert verdicts(a) == verdicts(b) == [a.quiz.marks("physics")[0].verdict]
    assert not by_hand or verdicts(a) == ["partial"]


def test_a_backend_that_is_not_trusted_is_not_asked(tmp_path, provider, model_file):
    backends = {"cloud": cloud(provider, marks=False), "local": local(model_file)}
    with open_app(tmp_path / "a", **backends) as app:
        app.quiz.answer(app.quiz.add("physics", *WHY).id, UNSURE)
        assert (app.quiz.mark_pending(), provider.requests) == ([], [])
        assert not app._current().router.backends["local"].loaded


@pytest.mark.parametrize("has_provider", [False, True])
def test_behind_the_proxy_only_a_trusted_upstream_marks(
    tmp_path, provider, model_file, has_provider
):
    upstreams = {"small": local(model_file)} | ({"big": cloud(provider)} if has_provider else {})
    with (
        ServerProcess(tmp_path / "server", config=config_text(**upstreams) + TEXT_ONLY) as server,
        open_app(tmp_path / "a", order=["proxy"]) as app,
    ):
        app.login(server.url, server.add_user("learner"))
        app.quiz.answer(app.quiz.add("physics", *WHY).id, UNSURE)
        provider.stop()
        assert (app.quiz.mark_pending(), app.status().backends_down) == ([], [])
        provider.start()
        graders = [each.grader for each in app.quiz.mark_pending()]
        assert graders == ["proxy: mock-model"] * has_provider
