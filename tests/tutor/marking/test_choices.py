from itertools import permutations, product

import pytest

from satchel.tutor.exercises import Exercise, Option, exercise
from satchel.tutor.marking import UnclearAnswer, judge, model_answer

FORCE = exercise(
    "What slows it?", ["Friction"], choices=["Gravity", "Friction", "Salt, and pepper"]
)
GASES = exercise("Which are gases?", ["Neon", "Argon"], choices=["Neon", "Iron", "Argon", "Tin"])
CAPITALS = exercise(
    "Match them.", {"Italy": "Rome", "Japan": "Tokyo", "Guinea-Bissau": "Bissau", "Peru": "Lima"}
)


@pytest.mark.parametrize(
    "given",
    [
        *("B", "b", "(b)", "B.", "b)", "B. Friction", "option B", "I think it's B", "Is it B?"),
        *("friction", "The friction.", "frictoin", "the answer is friction", ["B"], "B, friction"),
    ],
)
def test_a_choice_is_named_by_letter_or_text(given):
    mark = judge(FORCE, given)
    assert (mark.verdict, mark.text, mark.key) == ("correct", "Friction", "Friction")


@pytest.mark.parametrize("given", ["A", "salt, and pepper", "A or B", "A, B, C", "I don't know"])
def test_a_wrong_choice_a_hedge_and_giving_up_are_incorrect(given):
    assert judge(FORCE, given).verdict == "incorrect"


@pytest.mark.parametrize("given", ["", "D", "tension", "not B", "A. Friction", "cab", [], "B, x"])
def test_what_is_not_on_offer_is_unclear(given):
    with pytest.raises(UnclearAnswer, match="A to C"):
        judge(FORCE, given)


def test_a_text_that_is_a_choice_wins_over_a_letter():
    group = exercise("Which blood group?", ["A"], choices=["O", "AB", "A", "B"])
    assert [judge(group, each).text for each in ("A", "b", "AB", "D")] == ["A", "B", "AB", "B"]


@pytest.mark.parametrize("choices", [["Co", "CO"], ["C", "C++"], ["-1", "1"], ["10³", "103"]])
def test_choices_that_differ_in_a_sign_or_a_capital_are_apart(choices):
    asked = exercise("Which?", choices[:1], choices=choices)
    assert [judge(asked, each).verdict for each in choices] == ["correct", "incorrect"]


def test_true_and_false_have_short_forms():
    asked = exercise("Ice floats.", ["True"], choices=["True", "False"])
    assert {judge(asked, each).verdict for each in ("t", "Yes", "TRUE.", "a")} == {"correct"}
    assert {judge(asked, each).verdict for each in ("F", "no", "it is false")} == {"incorrect"}


def test_a_choice_brings_its_credit_and_feedback():
    options = (Option("Nile"), Option("Amazon", 0.5, "Nearly as long."), Option("Po", -0.5))
    asked = Exercise(kind="choice", prompt="The longest river?", options=options)
    mark = judge(asked, "b")
    assert (mark.verdict, mark.note) == ("partial", "Nearly as long.")
    assert judge(asked, "c").verdict == "incorrect"


@pytest.mark.parametrize(
    "given", [["A", "C"], ["argon", "a"], "A, C", "a and c", "AC", "c a", "both neon and argon"]
)
def test_several_choices_are_a_list_or_a_phrase(given):
    mark = judge(GASES, given)
    assert (mark.verdict, mark.text) == ("correct", "Neon; Argon")
    assert judge(GASES, mark.text) == mark


@pytest.mark.parametrize(
    ("given", "verdict"),
    [("A", "partial"), ("A, A", "partial"), ("ABC", "partial"), ("AB", "incorrect")],
)
def test_a_wrong_tick_takes_credit_away(given, verdict):
    assert judge(GASES, given).verdict == verdict


@pytest.mark.parametrize("penalty", [0, -0.1, -1])
def test_ticking_everything_earns_nothing(penalty):
    options = (*(Option(each, 0.33333) for each in "xyz"), Option("w", penalty))
    asked = Exercise(kind="choice", prompt="Which?", options=options)
    assert judge(asked, "A B C").verdict == "correct"
    assert judge(asked, "A B C D").verdict == "incorrect"


@pytest.mark.parametrize(
    "given",
    [
        {"peru": "lima", "Italy": "Rome", "Japan": "D", "3": "Bissau"},
        ["Rome", "Tokyo", "Bissau", "Lima"],
        ["C", "D", "A", "B"],
        ["Peru -> Lima", "Italy -> Rome", "Japan -> Tokyo", "Guinea-Bissau -> Bissau"],
        "Italy → Rome\r\n2. Japan: Tokio\r\nGuinea-Bissau - Bissau\r\nLima = Peru\r\n",
        "Italy-Rome, Japan-Tokyo, Guinea-Bissau-Bissau, Peru-Lima",
        *("1C 2D 3A 4B", "4b, 3a, 2-d and 1=c", "1. Rome\n2. Tokyo\n3. Bissau\n4. Lima"),
        *("Rome, Tokyo, Bissau, Lima", "C D A B", "CDAB", model_answer(CAPITALS)),
    ],
)
def test_a_match_may_be_written_in_many_ways(given):
    mark = judge(CAPITALS, given)
    assert (mark.verdict, mark.text) == ("correct", model_answer(CAPITALS))


def test_some_right_pairs_are_counted():
    mark = judge(CAPITALS, "1C 2D 3B")
    assert (mark.verdict, mark.note) == ("partial", "2 of 4 pairs are right.")
    assert judge(CAPITALS, "1C 2C 3C 4C").verdict == "incorrect"
    assert judge(CAPITALS, "no idea").verdict == "incorrect"


@pytest.mark.parametrize("given", ["Rome", "5A", "1E", "1A 1B", {"Spain": "Rome"}, ["Rome"], {}])
def test_a_match_that_cannot_be_read_says_how_to_answer(given):
    with pytest.raises(UnclearAnswer, match="1B 2A"):
        judge(CAPITALS, given)


def test_guessing_a_match_earns_little():
    worth = {"correct": 1, "partial": 0.5, "incorrect": 0}
    for guesses in (list(permutations("ABCD")), list(product("ABCD", repeat=4))):
        assert sum(worth[judge(CAPITALS, each).verdict] for each in guesses) / len(guesses) < 0.2
