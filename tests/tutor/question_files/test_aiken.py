import pytest

from tests.tutor.question_files.reading import good, only, pairs, read

ONE = "What slows a ball?\nA. Mass\nB. Friction\nANSWER: B\n"
TWO = "What pulls it down?\nA. Gravity\nB. Air\nANSWER: A\n"
BOTH = [("What slows a ball?", ["Friction"]), ("What pulls it down?", ["Gravity"])]


@pytest.mark.parametrize(
    "text",
    [
        f"{ONE}\n{TWO}",
        ONE + TWO.strip(),
        f"1. {ONE}2) {TWO}",
        f"Question 1: {ONE}\nQ2. {TWO}",
        f"Forces quiz\nYear 9\n\n{ONE}\n{TWO}",
        f"Forces quiz\n1. {ONE}\nPart 2: falling\n\n2. {TWO}",
        (ONE + TWO).replace("\n", "\n\n"),
        (ONE + TWO).replace("\n", " \r\n  "),
        (ONE + TWO).replace("A. ", "a)").replace("B. ", "b)").replace("ANSWER: ", "answer :"),
        (ONE + TWO).replace("A. ", "(A)\t").replace("B. ", "(B)\t").replace("ANSWER:", "Answer"),
        ONE.replace(": B", ": b) Friction") + TWO.replace("ANSWER: A", "Correct answer: gravity"),
    ],
)
@pytest.mark.parametrize("name", ["quiz.txt", "quiz.gift"])
def test_the_ways_it_is_typed_give_the_same_questions(name, text):
    added = good(name, text)
    assert pairs(added) == BOTH
    assert added[0].choices == ["Mass", "Friction"]


@pytest.mark.parametrize(
    "prompt",
    [
        "A. Lincoln said what?",
        "Which holds for\nE. coli?",
        "Which hold?\n1. It rolls.\n2. It stops.",
        "Which hold?\na) It rolls.\nb) It stops.",
        "x = 1\n\nif x:\n    y = {}\nWhat is y?",
        "3.14 is what?",
    ],
)
def test_a_prompt_keeps_its_lines(prompt):
    asked = only("a.txt", f"{prompt}\nA. One,\ne.g. wrapped\nB. Two\nANSWER: A")
    assert (asked.prompt, asked.choices) == (prompt, ["One, e.g. wrapped", "Two"])


def test_several_answers_and_an_explanation():
    first, _ = good(
        "a.txt", f"Even?\nA. 2\nB. 3\nC. 4\nANSWER: A and C\nFeedback: Halve it.\n{ONE}"
    )
    assert (first.answers, first.several, first.explanation) == (["2", "4"], True, "Halve it.")


def test_a_question_without_choices_is_typed():
    assert only("a.txt", "What slows a ball?\nAnswer: friction").kind == "term"


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("Q?\nA. x\nB. y\n", "no answer"),
        ("Q?\nA. x\nB. y\n\n", "no answer"),
        ("Q?\nA. x\nB. y\nANSWER:\n", "no answer"),
        ("Q?\nA. x\nB. y\nANSWER: E\n", "none of the choices"),
        ("Q?\nA. x\nB. y\nB. z\nANSWER: B\n", "same letter"),
        ("Q?\nA. x\nANSWER: A\n", "at least two"),
        ("Q?\nANSWER: A\n", "no choices"),
        ("A. x\nB. y\nANSWER: A\n", "no choices"),
        ("ANSWER: A\n", "no choices"),
    ],
)
def test_a_bad_question_is_skipped_by_line(bad, cause):
    added, (skipped,) = read("a.txt", f"{ONE}\n{bad}{TWO}")
    assert pairs(added) == BOTH
    assert skipped.line == 6
    assert cause in skipped.reason
