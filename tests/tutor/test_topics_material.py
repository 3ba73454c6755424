from contextlib import closing

import pytest

from satchel.documents import Passage
from satchel.search import Searcher
from satchel.store.store import Store
from satchel.tutor.editor import put_source
from satchel.tutor.library import Library
from satchel.tutor.passages.selection import Selection
from satchel.tutor.topic_ops import TOPICS

COURSE = {
    "friction": "Friction opposes sliding. A good example is a box that slows on a rough floor.",
    "gravity": "Gravity pulls each mass towards the Earth, which explains why an apple falls.",
    "momentum": "Momentum is mass times velocity, and it is conserved in a collision.",
    "waves": "A wave carries energy across the world without carrying matter.",
}
TALK = ["What is friction?", "Friction opposes sliding on a rough floor."]


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    with closing(Store(tmp_path_factory.mktemp("material") / "course.db", [TOPICS])) as store:
        for source, text in COURSE.items():
            put_source(store, "t", source, None, [Passage(text)])
        drills = [Passage(f"Drill {number} is about torque.") for number in range(40)]
        put_source(store, "drills", "drills", None, drills)
        yield Library(store, Searcher(None))


def material(library, topic="t", *, mode="explain", earlier=(), focus=None, limit=1024):
    return Selection(library, topic, mode, earlier, focus, limit)


def sent(library, question, topic="t", **options):
    return [chunk.source for chunk in material(library, topic, **options).search(question)]


def test_a_question_gets_only_what_is_near_the_best(library):
    assert sent(library, "Could you please explain momentum and mass with an example?") == [
        "momentum"
    ]
    assert sent(library, "Why does an apple fall?", earlier=TALK) == ["gravity"]


@pytest.mark.parametrize(
    "text",
    [
        "And what is momentum? Keep it short, in plain sentences.",
        "My exam is on Tuesday and my notes are lost. What is momentum?",
        "Explain momentum. Keep it short, in plain sentences.",
    ],
)
def test_remarks_around_a_question_do_not_hide_its_subject(library, text):
    assert sent(library, text) == ["momentum"]


@pytest.mark.parametrize(
    "text",
    ["Hi!", "Good morning, how are you?", "Thanks!", "谢谢", "Who won the World Cup in 2018?"],
)
def test_greetings_and_other_subjects_get_nothing(library, text):
    assert sent(library, text) == sent(library, text, earlier=TALK, focus="Define momentum") == []


@pytest.mark.parametrize(
    "text",
    ["Why?", "?", "I don't understand", "Give me an example", "Does it happen on ice?", "为什么"],
)
def test_a_follow_up_gets_what_was_being_discussed(library, text):
    assert sent(library, text, earlier=[*TALK, "ok"]) == ["friction"]


def test_a_quiz_starts_from_the_focus_and_an_answer_keeps_its_question(library):
    quiz = {"mode": "quiz", "focus": "Define momentum"}
    assert sent(library, "Quiz me", **quiz) == ["momentum"]
    assert sent(library, "Next question", earlier=TALK, **quiz) == ["momentum"]
    assert sent(library, "Maybe 12", earlier=["What opposes sliding?"], **quiz) == ["friction"]


def test_a_wordy_focus_still_finds_its_passage(library):
    focus = "Predict, justify and calculate the outcome of a collision between two carts"
    assert sent(library, "Quiz me", mode="quiz", focus=focus) == ["momentum"]


def test_a_quiz_without_a_focus_moves_through_the_topic(library):
    rounds = [
        material(library, "drills", mode="quiz", earlier=[str(n)]).search("another")
        for n in range(4)
    ]
    assert all(rounds)
    assert len({chunks[0].id for chunks in rounds}) > 1


def test_the_limit_sets_how_many_chunks_go(library):
    counts = [len(sent(library, "torque", "drills", limit=n)) for n in (0, 128, 1024, 12_500)]
    assert counts == [0, 1, 8, 24]


def test_ids_resolve_in_order_and_only_in_their_topic(library):
    first, second, *_ = library.chunks("t")
    assert material(library).resolve([second.id, "gone", first.id]) == [second, first]
    assert material(library, "drills").resolve([first.id]) == []
    assert sent(library, "quiz me", "absent", mode="quiz") == []
