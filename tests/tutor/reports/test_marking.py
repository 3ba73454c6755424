"""A teacher's verdicts on their way to one learner."""

import pytest

from satchel import InvalidInput, NotFound
from tests.support.homes import holds
from tests.tutor.reports.conftest import VAGUE, standing, sync


def verdicts(app):
    return [(mark.verdict, mark.grader, mark.note) for mark in app.quiz.marks("physics")]


def test_a_mark_reaches_that_learner_alone_and_moves_mastery_on_all_their_devices(form):
    ana, other, ben = form.device("ana"), form.device("ana"), form.device("ben")
    topics = form.teacher.topics
    assert ana.quiz.answer(form.why, VAGUE).verdict == "pending"
    ana.progress.share("physics")
    (waiting,) = topics.answers("physics", pending=True)
    assert (waiting.answer, waiting.prompt) == (VAGUE, "Why does the ball stop?")

    form.teacher.logout()
    typed = f" {waiting.id[:7]}-{waiting.id[7:]} ".upper()
    topics.mark("physics", typed, "correct", note="Nicely put.")
    assert (topics.answers("physics", pending=True), form.row("ana").pending) == ([], 0)
    assert topics.answers("physics")[0].on_its_way
    form.online(form.teacher, "lee")
    sync(ana, other, ben, ana)

    for app in (ana, other):
        assert verdicts(app) == [("correct", "teacher", "Nicely put.")]
        assert (app.quiz.pending(), len(app.progress.attempts("physics"))) == ([], 1)
        assert standing(app.progress.get("physics")) == standing(form.row("ana"))
    assert form.row("ana").mastery == 0.25
    assert not topics.answers("physics")[0].on_its_way
    assert holds(ben.home, "Nicely put.") == []


def test_the_teachers_last_verdict_stands_until_the_learner_sets_their_own_in_view(form):
    ana, topics = form.device("ana"), form.teacher.topics
    mark = ana.quiz.answer(form.term, "friction")
    ana.progress.record("physics", "Friction", "incorrect")
    ana.progress.share("physics")
    for verdict in ("correct", "partial"):
        for answer in topics.answers("physics", form.name("ANA")):
            topics.mark("physics", answer.id, verdict)
        sync(ana)
        assert [each.verdict for each in ana.progress.attempts("physics")] == [verdict] * 2
    ana.quiz.override(mark.id, "correct")
    sync(ana)
    marked = [(each.verdict, each.marked_by) for each in topics.answers("physics")]
    assert marked == [("correct", "learner"), ("partial", "teacher")]

    for change in (topics.unenrol, topics.enrol):  # which erases the verdicts sent so far
        change("physics", form.name("ana"))
    sync(ana)
    ana.progress.share("physics")
    topics.mark("physics", topics.answers("physics")[1].id, "incorrect")
    sync(ana)
    assert ana.progress.attempts("physics")[1].verdict == "incorrect"

    with pytest.raises(InvalidInput, match="correct, partial, incorrect"):
        topics.mark("physics", answer.id, "good")
    ana.progress.unshare("physics")
    sync(form.teacher)
    with pytest.raises(NotFound, match="withdrawn"):
        topics.mark("physics", answer.id, "correct")


def test_sharing_marking_and_withdrawing_all_go_by_stick(form, monkeypatch):
    ana, teacher = form.device("ana"), form.teacher
    monkeypatch.setattr("satchel_sync.Syncer._sync", lambda *_, **__: None)  # no network at all
    ana.quiz.answer(form.why, words := "A stoat leans on it")
    ana.progress.share("physics")
    form.by_stick(ana)
    form.by_stick(teacher)
    (waiting,) = teacher.topics.answers("physics", pending=True)
    teacher.topics.mark("physics", waiting.id, "partial")
    for app in (teacher, ana, ana, teacher):
        form.by_stick(app)
    assert verdicts(ana) == [("partial", "teacher", "")]
    assert standing(form.row("ana")) == standing(ana.progress.get("physics"))

    ana.progress.unshare("physics")
    form.by_stick(ana)
    form.by_stick(teacher)
    assert (ana.status().pending, form.row("ana").shared) == (0, False)
    assert holds(teacher.home, words) == []
