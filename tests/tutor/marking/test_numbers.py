import subprocess
import sys

import pytest

from satchel.tutor.exercises import Exercise, Option, exercise
from satchel.tutor.marking import judge, model_answer


def mark(accepted, given, prompt="What is the value?"):
    return judge(exercise(prompt, [accepted], kind="number"), given)


def pairs(table):
    rows = (line.split(" | ") for line in table.strip().splitlines())
    return [(accepted.strip(), each) for accepted, *given in rows for each in given]


RIGHT = """
    1.5 km | 1500 m | 1,500 m | 1 500 metres | 1,5 km | 1.5km | 1.5 KM | 1.5e3 m | 1½ km | 3/2 km
    1.5 km | 1.5 kilometres. | about 1.5 km | 1.5 km (1500 m) | 1500 m long | one and a half km
    1.5 km | 1500 M | 1 km 500 m | it is 1.5 km, I think
    6 N | F = 6 N | 6 newtons | F = 2 * 3 = 6 N | 6 n | 6 kg m/s^2 | six newtons | 0.006 kN
    6 N | 6 N to the left | F=6N | The force is 6 N. | 6 kg·m·s⁻²
    3 m/s | the answer is 3 m/s | 10.8 km/h | 3 metres per second | 3 m s^-1 | 3 ms⁻¹ | 3 m s-1
    9.8 m/s² | 9.8 m/s^2 | 9.8 m/s2 | 9.81 m/s/s | 9.8 metres per second squared | 980 cm/s**2
    100 °C | 100°C | 100 C | 100 degrees Celsius | 212 °F | 373.15 K | 373 K | 100 degrees | 100℃
    -40 °C | −40 °C | minus forty celsius | -40 F
    50% | 50 % | 50 percent | 50 | 0.5 | fifty per cent | 1/2
    0.5 | 1/2 | .5 | 0,5 | 50% | a half | ½ | 0.500 | 5e-1 | zero point five
    $1,250.50 | 1250.5 | 1250.50 dollars | $ 1.250,50 | 1250.5 USD
    46 chromosomes | 46 | forty-six | 46 Chromosomes
    5 mW | 0.005 W | 5 milliwatts
    3e8 m/s | 3 x 10^8 m/s | 3×10⁸ m/s | 300,000 km/s | 299,792,458 m/s | 300 million m/s
    1000000 | 10^6 | 1,000,000 | 1.000.000 | 10,00,000 | one million | 1'000'000 | 10**6
    1945 | 1945. | in 1945 | 1945 AD | nineteen forty-five
    1945 | one thousand nine hundred and forty-five
    3.14159 | 3.14 | 3.142 | 3,14
    1/3 | 0.333 | 0.33 | one third | 2/6
    90 min | 1 h 30 min | 1.5 hours | 5400 s
    12 N m | 12 Nm | 12 J
    5 kHz | 5000 hz | 5 khz
    90° | 90 | 90 degrees
    0 | zero | 0.0 | -0
    2x | 2x | 2 x
    44 BC | 44 BCE
    3:1 | 3:1 | 3 : 1
    2^10 | 2¹⁰
"""
WRONG = """
    1.5 km | 1.5 m | 1500 km | 1.5 kg | 1.6 km | 1510 m | -1.5 km | 15 km | 1500 | far
    6 N | 6 or 7 N | 5, 6, 7 | 5-6 N | not 6 N | more than 6 N | 6 J | F = 5 N or F = 6 N | 6 kN
    9 | 9**9**9 | 9^9 | 9 * 9 | 9 squared | √9 | 1e999 | 9/0 | 9 million | 8,9,10 | eight nine
    9 | I don't know | -9 | 9.4 | <9 | 9e9999999 | between 9 and 10
    1822 | 1823 | 1821 | 1822.4 | 1.8e2
    12345678901 | 12345678902
    5 mW | 5 MW | 5 W
    100 °C | 100 °F | 100 K
    $12.49 | $12.50 | €12.49
    0.5 | 0.54 | 5 | 0.5 or 2
    3.14159 | 3 | 3.1 | 3.15
    3 m/s | 3 m/s² | 3 m | 3 km/h
    1000 | 10² | 103
    44 BC | 44 AD
    3:1 | 1:3 | 3
    2^10 | 2
"""


@pytest.mark.parametrize(("accepted", "given"), pairs(RIGHT))
def test_the_same_quantity_is_correct(accepted, given):
    assert mark(accepted, given).verdict == "correct"


@pytest.mark.parametrize(("accepted", "given"), pairs(WRONG))
def test_another_quantity_or_a_hedge_is_incorrect(accepted, given):
    assert mark(accepted, given).verdict == "incorrect"


@pytest.mark.parametrize(
    ("accepted", "given"),
    pairs("""
        1.5 km | 1,500 km
        1500 | 1.500
        9 | x = 8, x = 9 | 9x | 9 not
        46 chromosomes | 46 pairs
        6 N | The 2 kg mass feels 6 N | 6 N is wrong | 6 N or more | 6 m**9**9**9 | 6 dB a
    """),
)
def test_what_can_be_read_two_ways_never_counts_as_right(accepted, given):
    assert mark(accepted, given).verdict in ("pending", "incorrect")


def test_an_ambiguous_separator_is_never_read_in_silence():
    assert mark("1500", "1,500").note == "That is read as 1500."
    doubt = mark("1.5", "1,500")
    assert (doubt.verdict, doubt.note) == ("pending", "That could be 1500 or 1.5.")
    assert mark("1,5", "1,500", "Wie weit ist das?").verdict == "correct"


def test_a_missing_unit_is_partial_unless_the_question_names_it():
    bare = mark("6 N", "6")
    assert (bare.verdict, bare.note) == ("partial", "The unit is missing.")
    assert mark("6 N", "6", "What is the force, in newtons?").verdict == "correct"
    assert mark("6 N", "6", "The force is _____ N.").verdict == "correct"
    assert mark("2x", "2").verdict == "partial"


def test_the_question_supplies_a_unit_that_the_answer_lacks():
    verdicts = [mark("1.5", each, "How far is it in km?").verdict for each in ("1500 m", "1.5 m")]
    assert verdicts == ["correct", "incorrect"]


def test_no_rounding_is_allowed_where_precision_is_asked_for():
    assert mark("3.142", "3.14", "Give pi to 3 decimal places.").verdict == "incorrect"


def test_tolerance_and_partial_credit():
    options = (Option("2 km", tolerance=0.1), Option("2 km", 0.5, "Roughly.", tolerance=0.5))
    asked = Exercise(kind="number", prompt="How far is it?", options=options)
    marks = [judge(asked, each) for each in ("2.1 km", "1900 m", "2.4 km", "2.6 km")]
    assert [each.verdict for each in marks] == ["correct", "correct", "partial", "incorrect"]
    assert marks[2].note == "Roughly."
    assert model_answer(asked) == "2 km ± 0.1 km"
    assert judge(asked, model_answer(asked)).verdict == "correct"


def test_a_known_wrong_number_brings_its_feedback():
    options = (Option("6"), Option("5", 0, "You added."))
    wrong = judge(Exercise(kind="number", prompt="2 times 3?", options=options), "5")
    assert (wrong.verdict, wrong.note) == ("incorrect", "You added.")


def test_the_same_quantity_has_the_same_key():
    keys = [mark("1.5 km", each).key for each in ("1.5 km", "1500 m", "2 km", "2000 m")]
    assert keys[0] == keys[1] != keys[2] == keys[3]


def test_pint_is_not_loaded_for_units_that_are_spelt_alike():
    program = """
import sys
from satchel.tutor.exercises import exercise
from satchel.tutor.marking import judge
assert judge(exercise("How fast?", ["9.8 m/s²"]), "9.8 m/s^2").verdict == "correct"
assert "pint" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
