import csv
import re
from dataclasses import replace

import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

from satchel.base.errors import InvalidInput
from satchel.tutor.exercises import Exercise, Option, exercise
from satchel.tutor.question_files import to_anki, to_gift
from tests.tutor.question_files.reading import good, only, pairs, read

AWKWARD = [
    *"{}=~#%*:\\/[]<>&$^_\n\r\t\xa0\u2028\x00\ufdd0 a1é?",
    *("::", "->", "####", "//", "%50%", "[html]", "<img src=", "</b>", "&amp;", "\\n", "True"),
    *("$CATEGORY:", "\n\n", "top", "1.5", " km", "\\frac", "![", "](", "1/2", "e999"),
]
TEXTS = st.lists(st.sampled_from(AWKWARD), max_size=6).map("".join) | st.text(max_size=5)
WORDS = TEXTS.filter(str.strip)


@st.composite
def exercises(draw):
    kind = draw(st.sampled_from(["choice", "number", "term", "match", "text"]))
    options = st.builds(
        Option,
        TEXTS.map("1{}".format) if kind == "number" else WORDS,
        credit=st.sampled_from([1.0, 0.0, 0.5]) | st.floats(-1, 1),
        feedback=TEXTS,
        tolerance=st.none() | st.floats(0, 1e30),
        partner=WORDS if kind == "match" else st.just(""),
    )
    try:
        return Exercise(
            kind=kind,
            prompt=draw(WORDS),
            options=tuple(draw(st.lists(options, min_size=2 * (kind != "text"), max_size=4))),
            explanation=draw(TEXTS),
            step=draw(st.none() | TEXTS),
        )
    except InvalidInput:
        reject()


def as_moodle_reads(exercises):
    """Without the comments."""
    return good("a.gift", re.sub(r"(?m)^//.*\n", "", to_gift(exercises)))


@settings(max_examples=100)
@given(st.lists(exercises(), min_size=1, max_size=3))
def test_gift_reads_back_to_equal_exercises(written):
    assert good("a.gift", to_gift(written)) == written


def test_ordinary_questions_need_no_comment():
    written = [
        exercise("Is F = ma?", ["True"], choices=["True", "False"], step="Force in kg m/s²"),
        exercise("Which?", ["a", "b", "c"], choices=["a", "b", "c", "<d>"], explanation="See: 2."),
        exercise("Pair.", {"mass": "kg", "force": "N"}),
        exercise("What slows\na ball?", ["drag", "friction"]),
        exercise("Discuss.", []),
        Exercise(kind="number", prompt="g?", options=(Option("9.8", 1, "Yes", 0.1),)),
    ]
    assert as_moodle_reads(written) == written
    assert "// satchel" not in to_gift(written)


def test_moodle_gets_the_unit_in_the_prompt_and_model_answers_as_feedback():
    far, odd, why = as_moodle_reads(
        [
            exercise("How far?", ["1.5 km"]),
            exercise("How far?", ["1.5 km", "1500 m"]),
            exercise("Why?", ["Friction slows it."], explanation="See page 2."),
        ]
    )
    assert (far.kind, far.prompt, far.answers) == ("number", "How far? (in km)", ["1.5"])
    assert (odd.kind, odd.answers) == ("term", ["1.5 km", "1500 m"])
    assert (why.options, why.explanation) == ((), "Friction slows it.\nSee page 2.")


@pytest.mark.parametrize("count", [2, 3, 7, 11, 19, 25])
def test_weights_are_among_those_that_moodle_takes(count):
    right = [f"r{n}" for n in range(count)]
    text = to_gift([exercise("Which?", right, choices=[*right, "w"])])
    weights = re.findall(r"~%([\d.]+)%", text)
    assert set(weights) <= {"50", "33.33333", "14.28571", "10", "5"}
    assert sum(map(float, weights)) == pytest.approx(100)


def test_a_teachers_edit_outranks_the_comment():
    text = to_gift([replace(exercise("How far?", ["1.5 km"]), chunk_id="c1")])
    assert only("a.gift", text.replace("\n", "\r\n")).answers == ["1.5 km"]
    assert only("a.gift", text.replace("=1.5", "=2")).answers == ["2"]
    _, (skipped,) = read("a.gift", text.replace('"1.5 km"', "[]"))
    assert "comment" in skipped.reason


def test_anki_cards_read_back_as_plain_questions():
    written = [
        exercise('Is "a" <b> & c\nso?', ["-5", "=5"], explanation="See <this>."),
        exercise("#1: which?", ["y"], choices=["x", "y"]),
        exercise("Pair.", {"mass": "kg", "force": "N"}),
        exercise("Discuss {{c1::this}}.", []),
    ]
    text = to_anki(written, "Year 9\nPhysics")
    assert text.startswith("#separator:tab\n#html:true\n#notetype:Basic\n#deck:Year 9 Physics\n")
    cards = good("a.tsv", text)
    assert pairs(cards) == [
        ('Is "a" <b> & c\nso?', ["-5", "=5"]),
        ("#1: which?\nA. x\nB. y", ["y"]),
        ("Pair.\n1. mass\n2. force\nA. kg\nB. N", ["mass -> kg\nforce -> N"]),
        ("Discuss {{c1::this}}.", []),
    ]
    assert cards[0].explanation == "See <this>."


@pytest.mark.parametrize("text", ["=1+1", " @SUM(A1)", "+1", "-1", '"=1', "a\t=1", "a,=1", "a\r=1"])
def test_no_cell_of_an_anki_file_is_a_formula(text):
    lines = to_anki([exercise(text, [text], step=text)], text).splitlines()
    assert [len(row) for row in csv.reader(lines[5:], delimiter="\t")] == [3]
    cells = [cell for line in lines for cell in re.split("[\t,;]", line)]
    assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@", '"'))]


def test_the_separator_that_is_used_outranks_the_header():
    assert only("a.csv", "#separator:tab\nWhat slows it?;drag\n").answers == ["drag"]


def test_ankis_own_export():
    added, skipped = read(
        "Deck.txt",
        "#separator:tab\n#html:true\n#guid column:1\n#notetype column:2\n#tags column:5\n"
        'a1\tBasic\t"<div class=""q"">CO<sub>2</sub>?</div>"\tgas&nbsp;[sound:a.mp3]\tchem\n'
        '"#b"\tCloze\t{{c1::Mass::what}} is in {{c2::kg}}.\tSI\t\n'
        'c3\tBasic\t"<img src=""a.png"">"\tlever\t\n'
        "d4\tBasic\tFront only\t\ttag\n",
    )
    assert pairs(added) == [
        ("CO₂?", ["gas"]),
        ("_____ is in kg.", ["Mass"]),
        ("Mass is in _____.", ["kg"]),
    ]
    assert [(each.line, each.reason[:26]) for each in skipped] == [
        (8, "The question has a picture"),
        (9, "The card has nothing on it"),
    ]
