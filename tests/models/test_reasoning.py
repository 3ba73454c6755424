import pytest
from hypothesis import given
from hypothesis import strategies as st

from satchel_models.backend import Finish, Reasoning, Text
from satchel_models.reasoning import split_reasoning

ANALYSIS, FINAL = "<|channel|>analysis<|message|>", "<|channel|>final<|message|>"
NEXT = "<|end|><|start|>assistant"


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
        ("[THINK]a </think>[/THINK]Yes.", "a </think>", "Yes."),
        ("[1] says so.", "", "[1] says so."),
        ("<|channel>thought\nhm<channel|>Yes.", "\nhm", "Yes."),
        ("<|channel><|channel>thought<channel|>Yes.", "", "Yes."),
        (f"{ANALYSIS}a <| b{NEXT}{FINAL}Yes.", "a <| b", "Yes."),
        (f"{ANALYSIS}a{NEXT}<|channel|>commentary<|message|>b{NEXT}{FINAL}Yes.", "ab", "Yes."),
        ("<|channel|>final <|constrain|>json<|message|>{}", "", "{}"),
        (f"<|channel|>commentary to=assistant{FINAL}Yes.", "", "Yes."),
        (f"{ANALYSIS}cut off{NEXT}<|channel|>fin", "cut off", ""),
        ("<|start|>" + "x" * 200, "", "<|start|>" + "x" * 200),
    ],
)
@given(cuts=st.sets(st.integers(0, 140)))
def test_the_split_does_not_depend_on_where_tokens_end(text, reasoning, answer, cuts):
    edges = [0, *sorted(cuts), None]
    parts = [text[edges[i] : edges[i + 1]] for i in range(len(edges) - 1)]
    assert split(parts) == split(text) == (reasoning, answer)


@pytest.mark.parametrize("close", ["</think>", "<channel|>"])
def test_a_template_may_open_the_block_itself(close):
    assert split(["hm" + close[:4], close[4:] + "\nYes."], opened=True) == ("hm", "Yes.")


def test_channel_tokens_are_taken_out_of_an_answer_but_their_spelling_stays():
    late = ["Yes", "<|channel>", "thought", "hm", "<channel|>", " indeed.", "<channel|>"]
    assert split(late) == ("hm", "Yes indeed.")
    assert split(["Write ", "<|", "channel", ">", "thought"]) == ("", "Write <|channel>thought")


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
