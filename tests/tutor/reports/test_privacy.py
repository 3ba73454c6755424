"""What never reaches the teacher, and what a modified learner's client cannot do there."""

import json

import pytest

from satchel import Satchel
from satchel.tutor.reports.disclosure import quotes
from satchel_sync import Private, new_id, wire
from satchel_sync.op import MAX_COUNTER
from satchel_sync.server import Log
from tests.support.homes import holds
from tests.tutor.reports.conftest import standing, sync


def test_no_word_of_a_chat_is_on_a_shared_stream_or_the_teachers_device(form, provider):
    ana = form.device("ana")
    ana.progress.share("physics")
    named = [
        "Fractions",
        "worry that uncle gambles nightly",
        "locker 90817",
        "the learner seems troubled by okapi matters at home",
    ]
    provider.reply = "Tapir. " + " ".join(f"[PREREQUISITE_GAP: {gap}]" for gap in named)
    ana.session("talk", topic="physics").send("My uncle gambles nightly. Fractions! Locker 90817")
    provider.reply = "[PREREQUISITE_GAP: Ocelots] What about the lemur?"
    ana.session(topic="physics", local_only=True).append("user", "Private gecko")
    ana.session().send("A plain chat about a narwhal")
    quiz = ana.session(topic="physics", mode="quiz")
    list(quiz.start())
    for typed in ("it is the quokka effect", "a quokka pushes against it all day"):
        assert quiz.send(typed).mark
    provider.reply = "Tell me about the lemur."
    check = ana.session(topic="physics", validation_target="My pangolin troubles")
    check.send("Ready")
    check.send("The wombat keeps on moving at one speed")
    sync(ana)
    assert form.teacher.topics.answers("physics", pending=True) == []
    for mark in ana.quiz.pending():
        ana.quiz.override(mark.id, "partial")
    sync(ana)

    row, own = form.row("ana"), ana.progress.get("physics")
    assert (row.gaps, row.mastery) == (["Fractions"], own.mastery)
    assert row.attempts == len(ana.progress.attempts("physics")) >= 3
    secrets = "tapir uncle 90817 okapi ocelot lemur gecko narwhal quokka pangolin wombat"
    for secret in secrets.split():
        assert secret not in form.server.shared_text().lower()
        assert holds(form.teacher.home, secret) == holds(form.teacher.home, secret.title()) == []

    ana.sessions.clear("talk")
    sync(ana)
    assert (form.row("ana").gaps, holds(form.teacher.home, "Fractions")) == ([], [])
    assert "Fractions" not in form.server.shared_text()


def test_the_text_of_an_answer_goes_only_where_the_teacher_may_have_to_judge_it(form):
    ana = form.device("ana")
    picked = form.teacher.quiz.add("physics", "Which?", ["This"], choices=["This", "That"])
    form.teacher.topics.publish("physics")
    sync(ana)
    for question, answer in [(form.term, "inertia"), (picked.id, "That"), (form.term, "friction")]:
        ana.quiz.answer(question, answer)
    shared = ana.progress.share("physics").answers
    assert [each.answer for each in shared] == [None, None, "friction"]


@pytest.mark.parametrize(
    ("name", "quoted"),
    [
        ("order of operations", False),
        ("3D shapes", False),
        ("Sam's brother stole money", True),
        ("room 12", True),
        ("牛顿第二定律", False),
        ("哥哥昨天偷了家里的钱", True),
    ],
)
def test_a_concept_may_share_words_with_the_chat_but_no_phrase_or_number(name, quoted):
    typed = "I don't get the order of operations, since my brother stole money in room 12."
    typed += "我不懂牛顿第二定律。我哥哥昨天偷了家里的钱。"
    assert quotes(name, typed) == quoted


def test_a_modified_client_changes_nothing_but_its_own_report(form):
    ana, eve, teacher = form.device("ana"), form.device("eve"), form.teacher
    ana.quiz.answer(form.term, "friction")
    ana.progress.share("physics")
    eve.close()
    before = teacher.topics.list(), teacher.quiz.list("physics"), form.row("ana")
    entry = {"key": "k", "version": 1, "step": "\x1b[2J\0", "verdict": "incorrect", "by": "rule"}
    entry |= {"at": 3 * 10**16, "order": 0, "question": form.term}
    asked = {form.term: {"prompt": "Defaced", "model_answer": ""}}
    good = {"at": 3 * 10**16, "entries": [entry], "questions": asked}
    flaws = [{"at": -(10**30)}, {"step": "\ud83d"}, {"verdict": "best"}, {"text": "x" * 99_999}]
    written = [
        ("topic-title/1", {"topic": "physics", "value": "Defaced"}),
        ("attempt/1", {"topic": "physics", "step": "s", "verdict": "correct", "grader": "me"}),
        ("ruling/1", {"key": "k", "version": 0, "verdict": "correct", "note": ""}),
        ("report-gap/1", {"spell": "s", "at": float("nan"), "gap": 7}),
        *(("report/1", good | {"entries": [entry | flaw]}) for flaw in flaws),
        *(("report/1", junk) for junk in ([], None, {"entries": "x"}, good)),
    ]
    stream = Private("up", form.course, form.name("eve")).name
    texts = [(kind, json.dumps(payload)) for kind, payload in written]
    texts.append(("report/1", "[" * 100_000))
    ops = [[new_id(), kind, "s", MAX_COUNTER, text] for kind, text in texts]
    request = {"nonce": "n", "account": form.name("eve"), "cursor": wire.START, "page_bytes": 1}
    answer = Log(form.server.engine).serve(wire.Exchange(stream=stream, ops=ops, **request))
    assert set(answer.verdicts) == {"accepted"}
    sync(teacher)
    teacher.close()

    with Satchel(teacher.home, background=False) as again:
        assert (again.topics.list(), again.quiz.list("physics"), form.row("ana", again)) == before
        assert (again.progress.attempts("physics"), again.sessions.list()) == ([], [])
        report = again.topics.report("physics")
        assert [each.prompt for each in report.missed] == ["What resists a change?"]
        assert report[1].last_seen.year < 2900
        assert standing(report[1])[0] == 0
        answer = again.topics.answers("physics", form.name("eve"))[0]
        assert again.topics.mark("physics", answer.id, "correct").on_its_way
        sync(again)
