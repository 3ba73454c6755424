from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from satchel.base.errors import InvalidInput
from satchel.tutor.exercises import MAX_ANSWER_CHARS, exercise
from satchel.tutor.marking import UnclearAnswer, intent, judge, model_answer

EXERCISES = [
    exercise("Which?", ["x", "y"], choices=["x", "y", "z"]),
    exercise("How far, in km?", ["1.5 km"]),
    exercise("How many?", ["2"]),
    exercise("What?", ["la friction (F)"]),
    exercise("Match.", {"x": "1", "y": "2"}),
    exercise("Why is that?", ["Friction slows it down."]),
]
PIECES = """
    1 0 2 1.5 10 999 , . / ^ ** e - -> ( ) = % ° $ ² ½ ٣ ① km m s C dB A b x and or not the point
    half hundred million twenty thirds friction slows it is ſix İ 不 \ud800 \0
"""
texts = st.text() | st.lists(st.sampled_from([*PIECES.split(), *" " * 20, "\n"])).map("".join)


@settings(max_examples=150)
@given(texts)
def test_any_text_gets_a_mark_or_is_unclear(text):
    for asked in EXERCISES:
        assert intent(text, asked) in ("answer", "help", "next", "chat")
        with suppress(UnclearAnswer):
            mark = judge(asked, text)
            assert mark.key
            assert judge(asked, mark.text).verdict == mark.verdict


@given(texts.filter(str.strip), st.sampled_from(["term", "text"]))
def test_the_model_answer_is_always_correct(text, kind):
    with suppress(InvalidInput):
        asked = exercise("What is it?", [text], kind=kind)
        assert judge(asked, model_answer(asked)).verdict == "correct"


@pytest.mark.parametrize("piece", ["9", "9**", "1,", " ", "a, ", "so ", "hi ", "one ", "(", "x-"])
def test_the_longest_answer_ends(piece):
    text = (piece * MAX_ANSWER_CHARS)[: MAX_ANSWER_CHARS - 1] + "q"
    for asked in EXERCISES:
        assert intent(text, asked) == "answer"
        with suppress(UnclearAnswer):
            assert judge(asked, text).verdict != "correct"


@pytest.mark.parametrize("bad", [None, b"x", [["x"]], "x" * 5001, ["x"] * 51, {"x": None}, " "])
def test_bad_input_is_refused(bad):
    for asked in EXERCISES:
        with pytest.raises(InvalidInput):
            judge(asked, bad)
