from datetime import UTC, datetime, timedelta

import pytest

from satchel.tutor.mastery import MASTERED, Attempt, due_dates, mastery
from satchel.tutor.quiz.exam import read_verdict

NOW = datetime(2030, 1, 1, tzinfo=UTC)


def due_after(*history):
    attempts = [
        Attempt(id="", topic="t", step="s", verdict=v, grader="", created_at=NOW + timedelta(days))
        for days, v in history
    ]
    return due_dates(attempts, NOW)["s"] - NOW


def test_mastery_takes_two_correct_answers_and_a_wrong_one_loses_it():
    assert mastery(["correct"]) < MASTERED <= mastery(["incorrect", "correct", "correct"])
    assert mastery(["correct"] * 20 + ["incorrect"]) < MASTERED
    assert mastery(["partial"] * 20) < MASTERED


def test_reviews_spread_out_with_success_and_come_back_with_failure():
    learnt = [(-9, "correct"), (-8, "correct")]
    assert due_after(*learnt, (0, "correct")) > timedelta(days=7)
    assert due_after(*learnt, (0, "incorrect")) < timedelta(hours=1)


def test_a_clock_a_year_ahead_does_not_put_reviews_off():
    assert due_after((365, "correct"), (-3, "incorrect")) < timedelta(0)


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ('```json\n{"verdict": "Partial", "feedback": "Units."}\n```', "partial"),
        ('{"verdict": "no_answer"}', "no_answer"),
        ('Maybe {"verdict": "correct"}?</think>{"verdict": "incorrect"}', "incorrect"),
        ('{"verdict": ["correct"]}', None),
        ('{"verdict": "correct"} {"verdict": "incorrect"}', None),
        ("That is correct!", None),
    ],
)
def test_only_one_clear_verdict_is_read(text, verdict):
    grade = read_verdict(text)
    assert (grade and grade.verdict) == verdict
