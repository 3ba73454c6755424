"""A learner's progress reaching the teacher, and leaving them again."""

import pytest

from satchel import InvalidInput, NotFound, NotPermitted
from tests.support.homes import holds
from tests.support.waiting import eventually
from tests.tutor.reports.conftest import VAGUE, standing, sync


def test_the_teacher_sees_what_was_done_before_sharing_on_any_device_and_what_follows(form):
    ana, other, ben = form.device("ana"), form.device("ana"), form.device("ben")
    for app in (ana, other, ben):
        app.quiz.answer(form.term, "friction")
    other.progress.record("physics", "Friction", "partial")
    sync(other, ben)
    assert not form.row("ana").shared

    ana.logout()
    offline = ana.progress.share("physics")
    assert (offline.shared, len(offline.answers), offline.unsent > 0) == (True, 1, True)
    form.online(ana, "ana")
    assert form.row("ana").attempts == 3

    other.quiz.answer(form.term, "inertia")  # before it has heard of the sharing
    other.progress.override(other.progress.attempts("physics")[0].id, "correct")
    sync(other, ana)
    assert standing(form.row("ana")) == standing(ana.progress.get("physics"))
    assert ana.progress.shared("physics").answers == form.teacher.topics.answers("physics")

    form.teacher.logout()
    sharing, silent = report = form.teacher.topics.report("physics")
    assert (sharing.shared, sharing.attempts, sharing.last_seen is None) == (True, 4, False)
    assert (silent.learner, silent.shared, silent.mastery) == (form.name("ben"), False, None)
    assert report.steps == ["Inertia", "Friction"]
    assert holds(ben.home, form.name("ana")) == []


def test_mastery_follows_the_course_as_published_and_not_the_teachers_draft(form):
    ana, topics = form.device("ana"), form.teacher.topics
    for step, verdict in [("Inertia", "correct"), ("Extra", "correct"), ("Friction", "partial")]:
        ana.progress.record("physics", step, verdict)
    ana.progress.share("physics")
    topics.describe("physics", rubric=["Inertia", "Momentum"])
    assert standing(form.row("ana")) == standing(before := ana.progress.get("physics"))
    topics.publish("physics")
    sync(ana)
    assert standing(form.row("ana")) == standing(ana.progress.get("physics")) != standing(before)


def test_the_report_ranks_missed_questions_and_gaps_by_their_learners(form, provider):
    for who, gaps in [("ana", ["Vectors", "Ratios"]), ("ben", ["vectors"])]:
        app = form.device(who)
        app.progress.share("physics")
        app.quiz.answer(form.term, "friction")
        app.quiz.answer(form.term, "inertia")
        provider.reply = "Well. " + " ".join(f"[PREREQUISITE_GAP: {gap}]" for gap in gaps)
        app.session(topic="physics").send("I am lost with vectors")
        sync(app)
    app.quiz.override(app.quiz.answer(form.why, VAGUE).id, "partial")
    sync(app)
    report = form.teacher.topics.report("physics")
    missed = [(each.prompt, each.learners, each.misses, each.attempts) for each in report.missed]
    assert missed == [("What resists a change?", 2, 2, 4), ("Why does the ball stop?", 1, 1, 1)]
    assert [(each.gap, each.learners) for each in report.gaps] == [("Vectors", 2), ("Ratios", 1)]


def test_withdrawing_erases_it_also_what_a_late_device_adds_and_sharing_again_works(form, provider):
    ana, late = form.device("ana"), form.device("ana")
    ana.quiz.answer(form.why, words := "A grumpy walrus sat on it")
    ana.progress.share("physics")
    sync(late)
    assert form.row("ana").pending == 1
    assert holds(form.teacher.home, words)

    assert (ana.progress.unshare("physics"), ana.progress.unshare("physics")) == (True, False)
    late.quiz.answer(form.why, f"{words} twice")
    provider.reply = "So. [PREREQUISITE_GAP: Walruses]"
    late.session(topic="physics").send("Why?")
    sync(late)
    assert not (form.row("ana").shared)
    assert not (late.progress.shared("physics").shared)
    assert "walrus" not in form.server.shared_text().lower()
    assert holds(form.teacher.home, words) == []

    sync(ana)
    ana.progress.share("physics")
    assert (form.row("ana").pending, form.row("ana").gaps) == (2, ["Walruses"])


@pytest.mark.parametrize("ending", ["unenrolled", "left", "removed"])
def test_the_end_of_an_enrolment_ends_the_sharing_for_good(form, ending):
    ana, name, words = form.device("ana"), form.name("ana"), f"A heron {ending} stood on it"
    ana.quiz.answer(form.why, words)
    ana.progress.share("physics")
    asleep = form.device("lee", enrol=False)
    assert form.row("ana").shared
    assert holds(asleep.home, words)
    if ending == "unenrolled":
        form.teacher.topics.unenrol("physics", name)
    elif ending == "left":
        ana.topics.leave("physics")
        sync(ana)
    else:
        form.server.accounts.remove(name)
    assert words not in form.server.shared_text()
    assert list(form.teacher.topics.report("physics")) == []
    assert holds(form.teacher.home, words) == []

    if ending == "removed":
        ana = form.device("ana")
    form.teacher.topics.enrol("physics", name)
    sync(ana)
    assert not (ana.progress.shared("physics").shared)
    assert not (form.row("ana", asleep).shared)
    assert holds(asleep.home, words) == []


def test_leaving_an_unpublished_course_by_stick_withdraws_the_report(form):
    ana, words = form.device("ana"), "An egret stood on it"
    ana.quiz.answer(form.why, words)
    ana.progress.share("physics")
    form.teacher.topics.unpublish("physics")
    earlier = form.by_stick(ana)
    ana.topics.leave("physics")
    ana.packs.open(earlier)
    assert (
        ana.packs.open(form.by_stick(ana)).courses == form.teacher.topics.learners("physics") == []
    )
    assert words not in form.server.shared_text()
    assert ana.sync.status().pending == ana.sync.status().parked == 0


def test_a_removed_teachers_namesake_gets_no_report_from_a_device_that_was_away(form):
    ana, words = form.device("ana"), "A stork stood on it"
    ana.progress.share("physics")
    ana.quiz.answer(form.why, words)  # and this waits in her outbox
    form.server.accounts.remove(form.name("lee"))
    namesake = form.device("lee", enrol=False)
    form.server.accounts.set_teacher(form.name("lee"), True)
    namesake.topics.add_text("physics", "Another course.")
    namesake.topics.publish("physics")
    namesake.topics.enrol("physics", form.name("ana"))
    sync(ana)
    assert not form.row("ana", namesake).shared
    assert words not in form.server.shared_text()


def test_a_late_answer_pack_brings_no_unenrolled_learner_back(form):
    ana, teacher = form.device("ana"), form.teacher
    ana.quiz.answer(form.why, words := "A badger was in the way")
    ana.progress.share("physics")
    late = form.by_stick(teacher)
    assert holds(teacher.home, words)
    form.server.accounts.change_roster(form.course, unenrol=[form.name("ana")])
    form.by_stick(teacher)
    assert holds(teacher.home, words) == []
    teacher.packs.open(late)
    assert holds(teacher.home, words) == []


def test_a_waiting_teacher_hears_of_each_answer_unasked(form):
    teacher = form.device("lee", enrol=False, background=True)
    ana = form.device("ana", background=True)
    ana.progress.share("physics")
    ana.quiz.answer(form.why, words := "A newt slowed it down")
    eventually(lambda: holds(teacher.home, words))


def test_an_unpublished_course_can_still_be_withdrawn_from_and_mistakes_name_their_fix(form):
    ana = form.device("ana")
    ana.topics.add_text("diary", "Mine.")
    with pytest.raises(InvalidInput, match="your own topic"):
        ana.progress.share("diary")
    with pytest.raises(NotFound, match="no course 'maths'"):
        ana.progress.share("maths")
    with pytest.raises(NotFound, match="not published"):
        form.teacher.topics.report("maths")
    with pytest.raises(NotPermitted, match="Only its teacher"):
        ana.topics.report("physics")
    ana.progress.share(form.course)
    form.teacher.topics.unpublish("physics")
    sync(ana)
    assert form.row("ana").shared
    assert ana.progress.unshare("physics")
    assert not form.row("ana").shared
