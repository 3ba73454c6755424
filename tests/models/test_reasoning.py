import pytest
from hypothesis import given
from hypothesis import strategies as st

from satchel_models.backend import Finish, Reasoning, Text
from satchel_models.reasoning import split_reasoning


def split(parts, **options):
    pieces = list(split_reasoning(iter([*map(Text, parts), Finish("stop")]), **options))
    assert pieces[-1] == Finish("stop")
    return tuple(
        "".join(piece.text for piece in pieces if isinstance(piece, kind))
        for kind in (Reasoning, Text)
    )


@pytest.mark.parametrize(
    ("text", "reasoning", "answer"),
    [
        ("<think>a < b</think>\n\nYes.", "a < b", "Yes."),
        ("\n<think></think>Yes.", "", "Yes."),
        ("Write <think>x</think> first.", "", "Write <think>x</think> first."),
        ("<think>a</think>b <think>c</think>", "a", "b <think>c</think>"),
        ("  <thing>", "", "  <thing>"),
        ("<thi", "", "<thi"),
        ("<think>cut off </thi", "cut off </thi", ""),
    ],
)
@given(cuts=st.sets(st.integers(0, 40)))
def test_the_split_does_not_depend_on_where_tokens_end(text, reasoning, answer, cuts):
    edges = [0, *sorted(cuts), None]
    parts = [text[edges[i] : edges[i + 1]] for i in range(len(edges) - 1)]
    assert split(parts) == (reasoning, answer)


def test_a_template_may_open_the_block_itself():
    assert split(["hm</th", "ink>\nYes."], opened=True) == ("hm", "Yes.")


def test_an_answer_streams_at_once_and_closing_reaches_its_source():
    reached = []

    def source():
        try:
            yield Text("Hi")
            reached.append("second")
        finally:
            reached.append("closed")

    pieces = source()
    stream = split_reasoning(pieces)
    assert next(stream) == Text("Hi")
    stream.close()
    assert reached == ["closed"]
