"""Keeping, making and choosing questions."""

import io
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from satchel import InvalidInput, NotFound, NotPermitted, UnreadableFile
from satchel.base.times import to_micros
from satchel.tutor import attempts
from tests.support.homes import cloud, holds, satchel
from tests.support.pairs import settle
from tests.support.sidecar import serving
from tests.support.waiting import eventually
from tests.tutor.quiz.conftest import NOTES, UNSURE, WHY, levels, open_app

SUPPORTED = {"question": "Which force opposes sliding between surfaces?", "answers": ["friction"]}
INVENTED = {"question": "Who first measured sliding between surfaces?", "answers": ["Napoleon"]}


def test_a_question_gets_its_kind_passage_and_step(app):
    added = [
        app.quiz.add("physics", *WHY),
        app.quiz.add("physics", "Mass of the loaded truck?", ["9000 kg"]),
        app.quiz.add("physics", "Pick one", ["b"], choices=["up", "down"], step="2"),
    ]
    assert app.quiz.list("physics") == added
    assert [(q.kind, q.step, q.answers) for q in added] == [
        ("text", "Friction", WHY[1]),
        ("number", "Inertia", ["9000 kg"]),
        ("choice", "Inertia", ["down"]),
    ]
    assert added[0].chunk_id == app.topics.chunks("physics")[0].id


def test_the_passage_of_a_question_is_the_one_that_holds_its_answer(app):
    app.topics.add_sample("sample")
    question = app.quiz.add("sample", "Why does a rolling ball stop on level ground?", WHY[1])
    assert "friction" in app.quiz.answer(question.id, UNSURE).citations[0].text.lower()


def test_adding_makes_the_topic_and_adding_again_changes_nothing(app):
    first = app.quiz.add("art", "Who painted Guernica?", ["Picasso"])
    assert app.quiz.add("art", "Who painted Guernica?", ["Picasso"]) == first
    assert (app.quiz.list("art"), first.step) == ([first], None)
    app.quiz.answer(first.id, "picasso")
    assert levels(app, "art") == {"General questions": 0.5}


def test_a_corrected_file_replaces_what_it_asked_before(app, tmp_path):
    file = tmp_path / "unit.gift"
    file.write_text("Capital of Peru? {=Quito}\n\nCapital of Chad? {=N'Djamena}\n")
    app.quiz.add_file("places", file)
    file.write_text("Capital of Peru? {=Lima}\n\nCapital of Chad? {=N'Djamena}\n")
    report = app.quiz.add_file("places", file)
    assert ([q.answers for q in report.added], report.unchanged) == ([["Lima"]], 1)
    assert [q.answers for q in app.quiz.list("places")] == [["N'Djamena"], ["Lima"]]


def test_questions_go_out_and_come_back_through_the_api(app):
    asked = {"prompt": "Pair them", "answers": {"mass": "kg", "force": "N"}}
    with serving(app) as api:
        question = api.post("/topics/physics/questions", json=asked).json()
        gift = api.get("/topics/physics/question-files/all.gift").content
        [copy] = api.put("/topics/copy/question-files/all.gift", content=gift).json()["added"]
        assert (copy["choices"], copy["answers"]) == (question["choices"], question["answers"])
        assert api.post("/topics/copy/questions/next").json() == copy
        mark = api.post(f"/questions/{copy['id']}/answers", json={"answer": ["N", "kg"]}).json()
        changed = api.patch(f"/marks/{mark['id']}", json={"verdict": "partial"}).json()
        assert (mark["verdict"], changed["verdict"]) == ("incorrect", "partial")
        assert api.get("/progress/copy/marks").json() == [changed]


def test_bad_input_names_its_cause(app, tmp_path):
    question = app.quiz.add("physics", *WHY)
    for call, error, cause in [
        (lambda: app.quiz.add_file("physics", tmp_path / "no.gift"), UnreadableFile, "No such"),
        (lambda: app.quiz.export("physics", tmp_path / "q.pdf"), InvalidInput, "must end in"),
        (lambda: app.quiz.answer(question.id, "  "), InvalidInput, "empty"),
        (lambda: app.quiz.answer(question.id, "x " * 2600), InvalidInput, "5,000"),
        (lambda: app.quiz.answer("missing", "x"), NotFound, "no question"),
        (lambda: app.quiz.override("missing", "correct"), NotFound, "no mark"),
        (lambda: app.quiz.next("physic"), NotFound, "Did you mean 'physics'"),
        (lambda: app.quiz.next("physics", "9"), InvalidInput, "no step 9"),
        (lambda: app.quiz.generate("physics", 0), InvalidInput, "count"),
    ]:
        with pytest.raises(error, match=cause):
            call()


def test_any_topic_can_be_studied_with_no_backend(offline):
    question = offline.quiz.next("physics")
    assert (question.origin, question.step) == ("rule", "Friction")
    mark = offline.quiz.answer(question.id, question.answers[0])
    assert (mark.verdict, mark.citations[0].id) == ("correct", question.chunk_id)
    assert levels(offline)["Friction"] == 0.5
    assert offline.quiz.next("physics") != question
    assert offline.quiz.next("physics", "Inertia").step == "Inertia"


def test_a_written_question_is_kept_only_if_its_passage_supports_it(app, provider):
    provider.written = [INVENTED, SUPPORTED]
    [kept] = app.quiz.generate("physics", 5)
    assert (kept.answers, kept.origin, kept.step) == (["friction"], "generated", "Friction")
    provider.stop()
    assert {each.origin for each in app.quiz.generate("physics", 2)} == {"rule"}


def test_made_questions_go_with_their_passage_and_all_go_with_the_topic(offline):
    given = offline.quiz.add("physics", "Name the zeppelin", ["Hindenburg"])
    offline.quiz.answer(given.id, "Akron the airship")
    assert offline.quiz.generate("physics")
    offline.topics.add_text("physics", "Light is fast.", source="notes")
    assert offline.quiz.list("physics") == [offline.quiz.get(given.id)]
    assert not holds(offline.home, "opposes sliding")
    offline.topics.remove("physics")
    offline.close()
    assert not holds(offline.home, "Hindenburg") + holds(offline.home, "Akron")


def test_the_next_question_is_what_is_due_and_then_what_is_weak(app):
    app.topics.describe("t", rubric=["one", "two", "three"])
    one, two, three = (app.quiz.add("t", f"{s}?", [s], step=s) for s in ("one", "two", "three"))
    assert app.quiz.next("t") == one
    assert app.quiz.next("t", skip=[one.id]) == two
    app.quiz.answer(two.id, "seven")
    app.quiz.answer(one.id, "one")
    assert app.quiz.next("t") == two
    long_ago = to_micros(datetime.now(UTC) - timedelta(days=9))
    body = {"topic": "t", "step": "three", "verdict": "correct", "grader": "g", "at": long_ago}
    with app._current().store.transaction() as transaction:
        attempts.record(transaction, body, local_only=False)
    assert app.quiz.next("t") == three


@pytest.mark.parametrize(("allowance", "calls"), [(20_000, 2), (1600, 1)])
def test_a_stock_is_written_ahead_within_the_allowance(tmp_path, provider, allowance, calls):
    provider.written = [SUPPORTED]
    settings = f"[quiz]\ndaily_tokens = {allowance}\n"
    with open_app(tmp_path / "a", settings, background=True, cloud=cloud(provider)) as app:
        app.topics.add_text("physics", NOTES, source="notes")
        app.quiz.next("physics")
        eventually(lambda: any(q.origin == "generated" for q in app.quiz.list("physics")))
        eventually(lambda: app._current().desk.stock._worker._resting)
    assert len(provider.asked("questions")) == calls


def test_questions_and_marks_survive_an_export(app, offline, tmp_path):
    why, name = app.quiz.add("physics", *WHY), app.quiz.add("physics", "Unit of force?", ["newton"])
    app.quiz.answer(why.id, UNSURE)
    app.quiz.mark_pending()
    app.quiz.override(app.quiz.answer(name.id, "joule").id, "partial")
    app.quiz.answer(why.id, "Something rubs it, I think, until it rests")
    chat = app.session("s", topic="physics", mode="quiz")
    chat.start().reply()
    chat.send("newton")
    app.data.export(text := io.StringIO())
    (file := tmp_path / "all.jsonl").write_text(text.getvalue())

    def marks(each):
        return [(m.verdict, m.feedback, m.answer, m.counted) for m in each.quiz.marks("physics")]

    for _ in range(2):
        assert not offline.data.import_(file).skipped
        assert offline.quiz.list("physics") == app.quiz.list("physics")
        assert (marks(offline), levels(offline)) == (marks(app), levels(app))
    _, answer, reply = (copy := offline.session("s")).messages()
    assert (copy.mark(answer).answer, bool(copy.question(reply))) == ("newton", True)


def test_a_course_carries_its_questions_and_has_one_gradebook(sync_server, device):
    teacher = device("teacher")
    school = teacher.status().account
    satchel(teacher.home, "server", "teacher", school, "--db", sync_server.db)
    teacher.topics.add_text("physics", NOTES, source="notes")
    kept, dropped = (teacher.quiz.add("physics", f"Say {w}", [w]) for w in ("friction", "inertia"))
    teacher.topics.publish("physics")
    with open_app(teacher.home.with_name("pupil"), order=["proxy"]) as pupil:
        teacher.topics.enrol("physics", pupil.login(sync_server.url, sync_server.add_user("pupil")))
        settle(pupil)
        assert pupil.quiz.list("physics") == [kept, dropped]
        for change in (lambda: pupil.quiz.remove(kept.id), lambda: pupil.quiz.add("physics", *WHY)):
            with pytest.raises(NotPermitted):
                change()

        pupil.quiz.answer(kept.id, "friction")
        pupil.progress.record(f"{school}/physics", "Friction", "correct")
        assert levels(pupil)["Friction"] == levels(pupil, f"{school}/physics")["Friction"] == 0.75
        assert [each.topic for each in pupil.progress.list()] == ["physics"]

        teacher.quiz.remove(dropped.id)
        assert not teacher.topics.published()[0].up_to_date
        teacher.topics.publish("physics")
        settle(pupil)
        assert pupil.quiz.list("physics") == [kept]
        assert {each.topic for each in pupil.quiz.generate("physics")} == {"physics"}


def test_opening_a_home_loads_no_rules_for_marking_writing_or_files(home):
    code = "import sys, satchel; satchel.Satchel(sys.argv[1]).close(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, home], text=True).split()
    packages = {f"satchel.tutor.{name}" for name in ("marking", "writing", "question_files")}
    assert packages.intersection(loaded) == set()
    assert "satchel.tutor.quiz" in loaded
