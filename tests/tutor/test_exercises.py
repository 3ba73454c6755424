import pytest

from satchel.base.errors import InvalidInput
from satchel.tutor.exercises import MAX_OPTIONS, Exercise, Option, exercise

NUMBERS = (
    "42|-3.5|−3|.5|3,5|1,500|1 500 000|1.234,5|1/2|1 1/2|6.02e23|3 x 10^8 m/s|50%|$4.50|1.5 km|5kg"
    "|9.8 m/s²|9.8 m/s^2|9.8 m s^-2|9.8 m / s|100 °C|20 degrees Celsius|60 miles per hour|12 N·m|7."
)
NAMES = "1st|2nd law|1990s|3D|2x|2x+1|4 July|44 BC|1, 2, 3|1/2/2020|1.2.3|3:4|2H2O|1939-1945|H2O"


@pytest.mark.parametrize("answer", NUMBERS.split("|"))
def test_a_number_is_known_however_it_is_written(answer):
    assert exercise("What is it?", [answer]).kind == "number"


@pytest.mark.parametrize("answer", NAMES.split("|"))
def test_digits_alone_make_no_number(answer):
    assert exercise("What is it?", [answer]).kind == "term"


@pytest.mark.parametrize(
    ("prompt", "answers", "kind"),
    [
        ("What slows the ball?", ["friction", "air resistance"], "term"),
        ("What slows the ball?", ["Friction slows it."], "text"),
        ("What does that tell you?", ["the fuse has blown"], "text"),
        ("Why does it stop?", ["friction"], "text"),
        ("How many legs?", ["four", "4"], "term"),
        ("什么使球变慢？", ["摩擦力"], "term"),
        ("什么使球变慢？", ["球和地面之间的摩擦力使它变慢"], "text"),
        ("Discuss.", [], "text"),
        ("Pair them.", ["a -> 1", "b -> 2"], "match"),
        ("Pair them.", {"a": "1", "b": "2"}, "match"),
    ],
)
def test_the_kind_is_worked_out(prompt, answers, kind):
    assert exercise(prompt, answers).kind == kind


def test_a_choice_is_named_by_its_text_before_its_letter():
    assert exercise("Which?", ["b"], choices=["Rome", "Paris"]).answers == ["Paris"]
    assert exercise("Which group?", ["A"], choices=["B", "A"]).answers == ["A"]


def test_several_right_choices_share_the_credit():
    asked = exercise("Which are even?", [2, 4], choices=[2, 3, 4])
    assert (asked.several, asked.answers) == (True, ["2", "4"])
    assert [each.credit for each in asked.options] == [0.5, 0, 0.5]


def test_partial_credit_makes_no_accepted_answer():
    asked = Exercise(kind="choice", prompt="Where?", options=(Option("a"), Option("b", 0.5)))
    assert (asked.several, asked.answers) == (False, ["a"])


def test_the_order_of_partners_gives_nothing_away():
    asked = exercise("Pair them.", ["Italy -> Rome", "France -> Paris", " -> oslo"])
    assert (asked.choices, asked.answers) == (["Italy", "France"], ["Rome", "Paris"])
    assert asked.partners == ["oslo", "Paris", "Rome"]


@pytest.mark.parametrize(
    ("prompt", "answers", "more", "cause"),
    [
        (" ", ["a"], {}, "no text"),
        ("x" * 10_001, ["a"], {}, "limit is 10,000"),
        ("\ud83d", ["a"], {}, "half of a character"),
        ("Q?", None, {}, "list of strings"),
        ("Q?", [""], {}, "no text"),
        ("Q?", [], {"kind": "term"}, "no right answer"),
        ("Q?", ["a"], {"kind": "riddle"}, "no kind 'riddle'"),
        ("Q?", ["ten"], {"kind": "number"}, "no number"),
        ("Q?", ["z"], {"choices": ["x", "y"]}, "none of the choices"),
        ("Q?", ["x"], {"choices": ["x"]}, "at least two"),
        ("Q?", ["x"], {"choices": ["x", "x"]}, "are the same"),
        ("Q?", ["x"], {"choices": ["x", "y"], "kind": "term"}, "has no choices"),
        ("Q?", ["a -> 1", "b"], {"kind": "match"}, "no partner"),
        ("Q?", ["1"], {"kind": "match", "choices": ["a", "b"]}, "one answer for each"),
        ("Q?", list(range(MAX_OPTIONS + 1)), {}, "at most 50"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_what_cannot_be_asked_is_refused_with_the_cause(prompt, answers, more, cause):
    with pytest.raises(InvalidInput, match=cause):
        exercise(prompt, answers, **more)


@pytest.mark.parametrize(
    "option", [Option("1", 1.5), Option("1", tolerance=-1), Option("1", tolerance=float("nan"))]
)
def test_credit_and_tolerance_have_bounds(option):
    with pytest.raises(InvalidInput, match="must be"):
        Exercise(kind="number", prompt="Q?", options=(option,))
