"""Progress over years of use, and after importing on several devices."""

import io
from datetime import UTC, datetime, timedelta

import pytest
from fsrs import Scheduler
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from satchel import NotFound, Satchel
from satchel.base.times import to_micros
from satchel.chat.queries import SessionView
from satchel.store import NewOp
from satchel.tutor import attempt_queries, attempts, mastery
from satchel_sync import new_id
from tests.support.server import ServerProcess

SOME_DAY = datetime.now(UTC) + timedelta(days=100_000)


@pytest.fixture
def app(home):
    with Satchel(home, background=False) as opened:
        yield opened


@pytest.fixture
def work(monkeypatch):
    """The names of the costly things that were done."""
    done = []

    def count(owner, name):
        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, **k: done.append(name) or original(*a, **k))

    count(SessionView, "fields")
    count(Scheduler, "review_card")
    count(attempt_queries.Graded, "_make")
    return done


def graded(app, at, step="a", verdict="correct", topic="t"):
    """As a device whose clock says `at` would."""
    payload = {"topic": topic, "step": step, "verdict": verdict, "grader": "g", "at": at}
    with app._current().store.transaction() as transaction:
        return transaction.record(NewOp(attempts.ATTEMPT, new_id(), payload))


def test_what_is_due_reads_no_session_and_only_new_attempts(app, work):
    for number in range(20):
        app.session(f"s{number}", topic="t").append("user", "hi")
        app.progress.record("t", "a", "correct")
    app.progress.due()
    app.progress.record("t", "a", "partial")
    work.clear()
    assert [step.attempts for step in app.progress.due(SOME_DAY)] == [21]
    assert work == ["_make", "_make", "review_card"]
    work.clear()
    assert (len(app.progress.due(SOME_DAY)), work) == (1, [])


def test_a_list_goes_through_the_sessions_once_for_all_topics(app, work):
    app.session("s").append("user", "hi")
    costs = []
    for topic in "abc":
        app.progress.record(topic, "a", "correct")
        work.clear()
        app.progress.list()
        costs.append(work.count("fields"))
    assert len(set(costs)) == 1


def test_recording_and_overriding_read_no_other_attempt(app, work):
    first, *_ = [app.progress.record("t", "a", "correct") for _ in range(20)]
    work.clear()
    changed = [app.progress.override(first.id, verdict) for verdict in ("partial", "incorrect")]
    added = app.progress.record("t", "a", "partial")
    assert work == ["_make"] * 5
    made = app.progress.attempts("t")
    assert (made[0], made[-1], made[0].verdict) == (changed[-1], added, "incorrect")
    with pytest.raises(NotFound, match="no attempt"):
        app.progress.override("missing", "correct")


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.tuples(st.sampled_from("ab!"), st.sampled_from([*mastery.SCORES]), st.integers(1, 9)),
        max_size=12,
    )
)
def test_what_is_kept_in_memory_equals_a_replay(app, changes):
    topic, made = new_id(), []
    for step, verdict, day in changes:
        if step != "!":
            made.append(graded(app, day * 86_400_000_000, step, verdict, topic))
        elif made:
            app.progress.override(made[day % len(made)], verdict)
        due = {each.step: each.due_at for each in app.progress.due(SOME_DAY) if each.topic == topic}
        assert due == mastery.due_dates(app.progress.attempts(topic), datetime.now(UTC))


def test_an_attempt_from_the_future_puts_no_review_off(app):
    graded(app, to_micros(SOME_DAY))
    assert len(app.progress.due(datetime.now(UTC) + timedelta(days=1))) == 1


def test_an_erased_attempt_is_no_longer_counted(app):
    first, _ = graded(app, 1), graded(app, 2)
    assert app.progress.get("t").steps[0].attempts == 2
    with app._current().store.transaction() as transaction:
        transaction.erase([attempt_queries.find(transaction.conn, first).scope])
    graded(app, 3, "b")
    assert [step.attempts for step in app.progress.get("t").steps] == [1, 1]


def test_devices_that_import_one_export_count_each_attempt_once(app, tmp_path):
    first, *_ = [graded(app, at) for at in (1, 2, 2)]  # a coarse clock made two alike
    app.progress.override(first, "partial")
    app.data.export(text := io.StringIO())
    (file := tmp_path / "export.jsonl").write_text(text.getvalue())
    with (
        ServerProcess(tmp_path / "server") as server,
        Satchel(tmp_path / "a", background=False) as a,
        Satchel(tmp_path / "b", background=False) as b,
    ):
        token = server.add_user("learner")
        for device in (a, b):
            assert device.data.import_(file).attempts == 3
        b.progress.override(b.progress.attempts("t")[0].id, "incorrect")
        for device in (a, b, app, a, b):  # `app` has the originals
            device.login(server.url, token)
            device.sync.now()
        for device in (a, b, app):
            made = device.progress.attempts("t")
            assert [each.verdict for each in made] == ["incorrect", "correct", "correct"]
            assert (made, device.progress.get("t").steps[0].attempts) == (
                a.progress.attempts("t"),
                3,
            )
        assert a.data.import_(file).attempts == 0
