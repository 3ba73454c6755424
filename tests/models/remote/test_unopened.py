import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from satchel_models.backend import Finish, Reasoning, Retraction, Text
from satchel_models.reasoning import split_reasoning
from satchel_models.remote.unopened import HABITUAL, UnopenedReasoning


def stream(sorter, parts, reason="stop"):
    pieces = [Text(part) if isinstance(part, str) else part for part in parts]
    return list(sorter.split(split_reasoning(iter([*pieces, Finish(reason)]))))


def outcome(pieces):
    start = max((n for n, each in enumerate(pieces) if isinstance(each, Retraction)), default=0)
    return tuple(
        "".join(each.text for each in pieces[start:] if isinstance(each, kind))
        for kind in (Reasoning, Text)
    )


def habitual():
    sorter = UnopenedReasoning()
    for _ in range(HABITUAL):
        stream(sorter, ["Hm.</think>Yes."])
    return sorter


def splits(text, cuts):
    edges = [0, *sorted(cuts), None]
    parts = [text[edges[i] : edges[i + 1]] for i in range(len(edges) - 1)]
    sorters = (UnopenedReasoning, habitual)
    return {outcome(stream(sorter(), each)) for each in (parts, text) for sorter in sorters}


@pytest.mark.parametrize(
    ("reasoning", "tag", "answer"),
    [
        ("A sum.\n", "</think>\n\n", "It is five."),
        ("A sum, so 5", "</think>", "Five </think> more."),
        ("A sum. ", "</think> ", "It is five."),
        ("Try `a`:\n```py\na < b\n```\n", "</think>\n", "```py\nb\n```"),
        ("They ask about `</think>`.\n", "</think>\n", "It is `</think>`."),
        ("求和。", "</think>", "是五。"),
        ("Hm.", "[/THINK]", "Yes."),
        ("", "</think>\n\n", "Yes."),
    ],
)
@settings(max_examples=15)
@given(cuts=st.sets(st.integers(0, 60)))
def test_text_before_a_lone_closing_tag_ends_as_reasoning(reasoning, tag, answer, cuts):
    assert splits(reasoning + tag + answer, cuts) == {(reasoning, answer)}


@pytest.mark.parametrize(
    "answer",
    [
        "Split at `</think>` And keep the rest.",
        "Use ``a ` b.</think>`` Here.",
        "Like so:\n```\nHm.\n</think>\nYes.\n```\nSee?",
        "1. ~~~xml\n</think>\n~~~\nSee?",
        "Like so:\n\n    </think>\n\nSee?",
        "It ends with </think>\n\nThen comes the answer.",
        'It is "</think>" Or so.',
        "</think> is the closing tag.",
        "标签</think>表示结束。",
        "The tag:\n</think>\n",
        "a < b </thi",
    ],
)
@settings(max_examples=15)
@given(cuts=st.sets(st.integers(0, 60)))
def test_an_answer_that_mentions_the_tag_stays_whole(answer, cuts):
    assert splits(answer, cuts) == {("", answer)}


def test_a_tag_that_was_opened_or_follows_marked_reasoning_is_text():
    example = "Like so:\n<think>\nHm.\n</think>\nYes."
    assert outcome(stream(UnopenedReasoning(), [example])) == ("", example)
    marked = [Reasoning("Hm."), "</think>\n", "Yes.\n</think>\nNo."]
    assert outcome(stream(habitual(), marked)) == ("Hm.", "Yes.\n</think>\nNo.")


def test_an_ordinary_piece_is_passed_on_before_the_next_is_read():
    source = iter([Text("It is "), Text("five.")])
    assert next(UnopenedReasoning().split(source)) == Text("It is ")
    assert list(source) == [Text("five.")]


def test_a_model_that_always_reasons_so_is_expected_to_until_it_does_not():
    sorter = habitual()
    assert stream(sorter, ["Hm.", "</think>Yes."])[:-1] == [Reasoning("Hm."), Text("Yes.")]
    assert outcome(stream(sorter, ["Cut off"], "length")) == ("Cut off", "")
    assert outcome(stream(sorter, ["Plain."])) == ("", "Plain.")
    assert stream(sorter, ["Plain."])[:-1] == [Text("Plain.")]
