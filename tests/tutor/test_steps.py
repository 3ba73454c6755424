"""Steps: where they come from, and that they keep their mastery."""

import io
from datetime import UTC, datetime, timedelta

import pytest

from satchel import InvalidInput, Step
from satchel.store import NewOp
from satchel.tutor.steps import from_headings
from satchel.tutor.topic_ops import RUBRIC
from tests.support.pairs import settle

LAW = "State Newton's second law"


def master(app, step):
    app.topics.describe("t", rubric=[step, "Define work"])
    for _ in range(2):
        app.progress.record("t", step, "correct")
    return app.progress.get("t").steps[0]


@pytest.mark.parametrize(
    ("before", "after", "same"),
    [
        (LAW, f"{LAW}.", True),
        (LAW, "state Newton’s Second Law", True),
        (LAW, f"{LAW} of motion", True),
        ("Describe photosynthsis", "Describe photosynthesis", True),
        (LAW, "State Newton's third law", False),
        ("Solve equations of type 1", "Solve equations of type 2", False),
        ("Name the ethane isomers", "Name the ethene isomers", False),
        ("Graph linear functions", "Graph non-linear functions", False),
        ("Use C", "Use C++", False),
    ],
)
def test_a_step_keeps_its_mastery_unless_it_becomes_another(app, before, after, same):
    id = master(app, before).id
    app.topics.describe("t", rubric=["Define work", after])
    step = app.progress.get("t").steps[1]
    assert (step.step, step.id == id, step.mastery) == (after, same, 0.75 * same)


def test_an_id_carries_a_step_through_any_rewording_sync_and_export(device, app, tmp_path):
    a, b = device("a"), device("b")
    id = master(a, LAW).id
    a.topics.describe("t", rubric=[Step(id, "Use F = ma")])
    settle(a, b)
    b.data.export(text := io.StringIO())
    (file := tmp_path / "all.jsonl").write_text(text.getvalue())
    app.data.import_(file)
    for each in (a, b, app):
        assert [(s.id, s.step, s.mastery) for s in each.progress.get("t").steps] == [
            (id, "Use F = ma", 0.75)
        ]
    with pytest.raises(InvalidInput, match="no step with the id"):
        a.topics.describe("t", rubric=[Step("gone", "Anything")])


def test_a_textbook_has_all_its_steps_and_an_older_device_may_still_change_them(device):
    a, b = device("a"), device("b")
    rubric = tuple(f"Objective {number}" for number in range(391))
    a.topics.describe("t", rubric=rubric)
    settle(a, b)
    assert b.topics.get("t").rubric == rubric
    with b._current().store.transaction() as transaction:
        transaction.record(NewOp(RUBRIC, "older", {"topic": "t", "value": ["Only this"]}))
    settle(b, a)
    assert a.topics.get("t").rubric == ("Only this",)


@pytest.mark.parametrize(
    ("sources", "steps"),
    [
        ([["Forces", "Forces > Weight", "Energy"]], ["Forces", "Energy"]),
        ([["Book", "Book > One", "Book > One > a", "Book > Two", "Book > Index"]], ["One", "Two"]),
        ([["Cells > Learning Objectives", "Cells > Walls"], ["", "Genes"]], ["Cells", "Genes"]),
        ([["Waves", "Light"], ["waves", "Sound"]], ["Waves", "Light", "Sound"]),
        ([[""]], []),
    ],
)
def test_steps_come_from_headings(sources, steps):
    assert [each.text for each in from_headings(tuple(map(tuple, sources)))] == steps


def test_a_rubric_takes_over_from_the_headings_with_their_mastery(app):
    app.topics.add_text("t", "# A. Writer\n\n# Waves\n\nThey travel.\n\n# Light\n\nIt shines.")
    app.progress.record("t", "2", "correct")
    assert (app.topics.get("t").rubric, app.progress.get("t").mastery) == ((), 0.25)
    app.topics.describe("t", rubric=["Light."])
    assert app.progress.get("t").mastery == 0.5


def test_a_removed_topic_has_no_reviews_due(app):
    master(app, LAW)
    app.progress.record("the application's own", "a", "correct")
    app.topics.remove("t")
    due = app.progress.due(datetime.now(UTC) + timedelta(days=999))
    assert [each.topic for each in due] == ["the application's own"]
