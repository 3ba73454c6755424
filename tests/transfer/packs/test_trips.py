"""Work going up and news coming down, on a stick that is lost, late and opened twice."""

import shutil
from contextlib import ExitStack

import pytest

from satchel import InvalidInput, SignInError
from satchel_sync import wire
from tests.support.homes import holds
from tests.sync.simulation import copy_database
from tests.transfer.packs.conftest import INERTIA, School, note, notes, topics


def test_one_trip_carries_everything_both_ways(school, laptop, blank, answer, stick, monkeypatch):
    monkeypatch.setattr(wire, "MAX_BATCH_OPS", 4)
    app, at_home = laptop(name := school.learner()), blank()
    at_home.login(school.url, school.accounts.issue(name))
    at_home.session("home").append("user", "From the network.")
    at_home.sync.now()
    written = [*(f"Private note {number}" for number in range(9)), "long " * 400_000]
    for text in written:
        note(app, text)
    school.enrol(name)

    opened = app.packs.open(answer(app))

    assert (opened.pending, opened.courses, opened.notice) == (0, ["lee/physics"], None)
    assert app.session("home").messages()[0].content == "From the network."
    assert [chunk.text for chunk in app.topics.chunks("physics")] == [INERTIA]
    assert app.status().last_synced_at
    at_home.sync.now()
    assert notes(at_home) == written
    assert holds(stick, "Private note") == holds(stick, name) == []
    assert max(path.stat().st_size for path in stick.rglob("*.pack")) < 50_000


def test_a_lost_pack_and_a_lost_answer_lose_nothing(school, laptop, answer, stick):
    app = laptop(name := school.learner())
    note(app, "one")
    app.packs.make(stick / "lost.pack")
    note(app, "two")
    answer(app)
    assert app.status().pending
    note(app, "three")
    assert app.packs.open(answer(app)).pending == 0
    late = school.packs.answer(stick / "lost.pack", out=stick / "late").answered[0]
    assert (late.accepted, late.repeated) == (0, 1)
    assert notes(laptop(name)) == ["one", "two", "three"]


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_answers_may_be_opened_in_any_order_and_again(laptop, answer, order):
    app, answers = laptop(), []
    for text in ("one", "two"):
        note(app, text)
        answers.append(answer(app))
    for index in order:
        app.packs.open(answers[index])
    again = app.packs.open(answers[0])
    assert (again.received, again.pending, notes(app)) == (0, 0, ["one", "two"])
    assert "nothing new" in again.notice


def test_a_late_answer_neither_takes_a_course_away_nor_brings_one_back(school, laptop, answer):
    app = laptop(name := school.learner())
    school.enrol(name)
    app.packs.open(enrolled := answer(app))
    school.unenrol(name)
    app.packs.open(unenrolled := answer(app))
    app.packs.open(enrolled)
    assert topics(app) == []
    school.enrol(name)
    app.packs.open(answer(app))
    app.packs.open(unenrolled)
    assert topics(app) == ["physics"]


def test_leaving_a_course_goes_by_stick(school, laptop, answer):
    school.enrol(name := school.learner())
    app = laptop(name)
    earlier = answer(app)
    app.topics.leave("physics")
    assert app.packs.open(earlier).courses == app.packs.open(answer(app)).courses == []
    assert name not in school.accounts.rosters()["lee/physics"]


def test_a_teacher_hears_by_stick_of_a_report_and_of_its_end(school, laptop, answer):
    school.enrol(name := school.learner())
    app, teacher = laptop(name), laptop("lee")
    app.progress.share("physics")
    app.quiz.answer(app.quiz.list("physics")[0].id, "inertia")
    answer(app)

    def sharers():
        teacher.packs.open(answer(teacher))
        return {row.learner: row.shared for row in teacher.topics.report("physics")}

    assert sharers()[name]
    school.unenrol(name)
    assert name not in sharers()


def test_a_rejected_op_is_parked_and_the_rest_arrive(laptop, answer):
    app = laptop()
    note(app, "one")
    store = app._current().store
    with store.write() as conn:
        store.replica.record(conn, "title/1", "scope", "{}", f"{app.status().account}/unasked")
    opened = app.packs.open(answer(app))
    assert (opened.pending, opened.parked) == (0, 1)
    assert "may not publish" in app.sync.outbox()[0].error


def test_an_answer_that_skips_ahead_of_a_device_is_left_out(laptop, answer, blank):
    app, rolled_back = laptop(), blank()
    for path in [app.home / "accounts.json", app.home / "token"]:
        shutil.copy(path, rolled_back.home)
    note(app, "one")
    app.packs.open(answer(app))
    note(app, "two")
    assert "out of order" in rolled_back.packs.open(answer(app)).notice
    assert notes(rolled_back) == []
    rolled_back.packs.open(answer(rolled_back))
    assert notes(rolled_back) == ["one", "two"]


def test_a_restored_server_is_refilled_by_the_next_pack(school, laptop, blank, answer, stick):
    app, restored = laptop(name := school.learner()), blank()
    copy_database(school.home / "server.db", restored.home / "server.db")
    note(app, "one")
    app.packs.open(answer(app))
    note(app, "two")
    assert "Make a new pack" in app.packs.open(answer(app, restored)).notice
    assert app.packs.open(answer(app, restored)).pending == 0
    assert notes(laptop(name, restored)) == ["one", "two"]


def test_a_wiped_server_is_refilled_after_a_new_kit(school, laptop, blank, answer, stick, tmp_path):
    old = school.packs.kit(name := school.learner(), stick / "old.kit")
    (app := blank()).packs.open(old.path, old.code)
    note(app, "one")
    app.packs.open(answer(app))
    with ExitStack() as stack:
        wiped = School(tmp_path / "wiped", stack)
        report = wiped.packs.answer(app.packs.make(stick / "a.pack").path, out=stick)
        assert "new kit" in report.refused[0].reason
        new = wiped.packs.kit(name, stick / "new.kit")
        app.packs.open(new.path, new.code)
        with pytest.raises(InvalidInput, match="later kit"):
            app.packs.open(old.path, old.code)
        assert app.packs.open(answer(app, wiped)).pending == 0
        assert notes(laptop(name, wiped)) == notes(app) == ["one"]


def test_a_device_that_signed_in_by_network_can_use_a_stick_too(school, blank, answer):
    (app := blank()).login(school.url, school.accounts.issue(school.learner()))
    note(app, "one")
    late = answer(app)
    note(app, "two")
    app.sync.now()
    assert app.packs.open(late).received == 0
    note(app, "three")
    assert app.packs.open(answer(app)).received == 1
    assert app.sync.now().pending == 0


def test_a_pack_in_the_wrong_hands_says_where_it_belongs(school, laptop, blank, answer, stick):
    app, other = laptop(), laptop()
    note(app, "one")
    answered = answer(app)
    with pytest.raises(InvalidInput, match="another account"):
        other.packs.open(answered)
    with pytest.raises(InvalidInput, match="satchel server answer"):
        app.packs.open(app.packs.make(stick / "mine.pack").path)
    with pytest.raises(SignInError, match="Open a kit"):
        blank().packs.make(stick / "nobody.pack")
    assert "satchel unpack" in school.packs.answer(answered, out=stick).refused[0].reason
    assert notes(other) == []


def test_a_cut_off_pack_has_no_effect_at_either_end(school, laptop, answer, stick):
    app = laptop(name := school.learner())
    note(app, "one")
    path = app.packs.make(stick / "cut.pack").path
    path.write_bytes(path.read_bytes()[:-1])
    assert "cut off" in school.packs.answer(path, out=stick / "out").refused[0].reason
    assert notes(laptop(name)) == []
    path.write_bytes(answer(app).read_bytes()[:-1])
    with pytest.raises(InvalidInput, match=r"cut\.pack\. It is cut off"):
        app.packs.open(path)
    assert app.status().pending == 1


def test_revoking_a_token_ends_its_packs(school, laptop, answer, stick):
    app = laptop(name := school.learner())
    answer(app)
    token = school.accounts.tokens(name)[-1]
    assert token.last_used_at
    school.accounts.revoke(token.id)
    report = school.packs.answer(app.packs.make(stick / "a.pack").path, out=stick)
    assert "is revoked" in report.refused[0].reason
