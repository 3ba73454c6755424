"""The sentences here are model-written and model-labelled."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from satchel.tutor.tact import MAX_SENTENCE_CHARS, VerdictFilter

VERDICTS = ("correct", "partial", "incorrect", "pending")

TRUE_OF = {
    "correct": [
        "**Correct!**",
        "Well done!",
        "Yes, exactly.",
        "✅ That\u2019s absolutely right! 🎉",
        "You're correct, friction slows it.",
        "Your answer of 1.5 km is correct because the units match.",
        "That's the right answer.",
        "Verdict: correct",
        "Friction it is, great job!",
        "You got it right.",
        "¡Muy bien!",
        "¡Correcto!",
        "C'est exact !",
        "Das ist richtig.",
        "回答正确。",
    ],
    "partial": [
        "That's partially correct!",
        "You're on the right track.",
        "Almost!",
        "The learner's answer is only partly right.",
        "That's correct, but incomplete.",
        "Tu respuesta es parcialmente correcta.",
        "Presque !",
        "Teilweise richtig.",
        "部分正确。",
    ],
    "incorrect": [
        "Incorrect.",
        "No, it is friction.",
        "I'm afraid that isn't right.",
        "Sorry, your answer is wrong.",
        "Unfortunately, that's not the correct answer.",
        "No es correcto.",
        "Ce n'est pas la bonne réponse.",
        "Leider falsch.",
        "你答错了。",
    ],
    "partial incorrect": [
        "Not quite.",
        "That's not quite right - think again.",
        "Good try!",
        "You forgot the unit.",
        "Pas tout à fait.",
        "Nicht ganz.",
        "不完全正确。",
    ],
    "correct partial": ["You correctly named the force.", "You're right that it slows."],
}

TEACHING = [
    "The correct answer is friction.",
    "Correct answer: friction.",
    "A right angle has 90°",
    "Which of these is correct?",
    "Is that right?",
    "Right angles are equal.",
    "That is a right triangle.",
    "The directions are left, right, up and down.",
    "It is wrong to divide by zero.",
    "If your answer is correct, the units will match.",
    "That is close to 10 m/s.",
    "No force acts on it.",
    "Almost all metals conduct.",
    "Exactly one force acts.",
    "Perfect squares end in 0, 1, 4, 5, 6 or 9.",
    "Correct the sign, then add.",
    "Option B is correct.",
    "Great question!",
    "Does it stop? Yes, because of friction.",
    "La respuesta correcta es la fricción.",
    "Si la masa crece, la fuerza crece.",
    "La bonne réponse est le frottement.",
    "Die richtige Antwort ist Reibung.",
    "正确答案是摩擦力。",
]


def filtered(verdict, pieces):
    tact = VerdictFilter(verdict)
    return "".join(map(tact.feed, pieces)) + tact.finish()


@pytest.mark.parametrize("marks", TRUE_OF)
def test_a_verdict_stays_only_where_it_is_true_of_the_mark(marks):
    for sentence in TRUE_OF[marks]:
        reply = f"{sentence}\nMass resists."
        shown = {verdict: filtered(verdict, [reply]) for verdict in VERDICTS}
        assert shown == {v: reply if v in marks.split() else "Mass resists." for v in VERDICTS}


@pytest.mark.parametrize("sentence", TEACHING)
def test_a_sentence_that_teaches_stays_whole(sentence):
    assert {filtered(verdict, [sentence]) for verdict in VERDICTS} == {sentence}


@pytest.mark.parametrize(
    ("reply", "shown"),
    [
        ("Correct! 🎉 It slows. Well done! Why?", "It slows. Why?"),
        ("It slows. Well done!\n\nWhy?\n", "It slows.\n\nWhy?\n"),
        ("It slows.\n\nWell done!\n", "It slows."),
        ("1. Correct!\n2. It slows.", "2. It slows."),
        ("**Correct! It slows.** Why?", "**It slows.** Why?"),
        ("**It slows. Well done!** Why?", "**It slows.** Why?"),
        ("**Yes! Well done!** Why?", "Why?"),
        ("答对了\uff01摩擦力使它减速。", "摩擦力使它减速。"),
    ],
)
def test_what_is_left_closes_up(reply, shown):
    assert filtered("incorrect", reply) == shown


PIECES = ["Correct", "Not quite", "mass", "1", ".", "!", "?", "。", ",", " ", "\n", "**", "🎉"]


@given(st.sampled_from(VERDICTS), st.lists(st.sampled_from([*PIECES, "and so on " * 40])))
def test_the_split_changes_nothing(verdict, pieces):
    whole = "".join(pieces)
    assert filtered(verdict, pieces) == filtered(verdict, whole) == filtered(verdict, [whole])


@given(st.lists(st.sampled_from(PIECES[2:])))
def test_a_reply_with_no_verdict_is_untouched(pieces):
    assert filtered("pending", pieces) == "".join(pieces)


def test_no_more_than_a_sentence_is_held_back():
    assert VerdictFilter("pending").feed("It slows. It st") == "It slows."
    assert len(VerdictFilter("pending").feed("on " * MAX_SENTENCE_CHARS)) > MAX_SENTENCE_CHARS
