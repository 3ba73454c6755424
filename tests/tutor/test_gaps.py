import pytest
from hypothesis import given
from hypothesis import strategies as st

from satchel.tutor.gaps import GapFilter


def filtered(pieces, whole=True):
    gaps = GapFilter()
    return "".join(map(gaps.feed, pieces)) + gaps.finish(whole=whole), gaps.concepts


@pytest.mark.parametrize(
    ("raw", "shown", "concepts"),
    [
        ("See this. [PREREQUISITE_GAP: vectors]", "See this.", ["vectors"]),
        ("[prerequisite_gap:a[i]] Start", "Start", ["a[i]"]),
        ("A [PREREQUISITE_GAP: Sine] B [PREREQUISITE_GAP:  sine ]\n\nC", "A B\n\nC", ["Sine"]),
        ("[[PREREQUISITE_GAP: x]]", "[]", ["x"]),
        ("A [PREREQUISITE_GAP: limits\nB", "A\nB", ["limits"]),
        ("A [PREREQUISITE_GAP: limits", "A", ["limits"]),
        ("A [PREREQUISITE_GAP:]", "A", []),
    ],
)
def test_a_tag_is_taken_out_wherever_the_tokens_split_it(raw, shown, concepts):
    for cut in range(len(raw)):
        assert filtered([raw[:cut], raw[cut:]]) == (shown, concepts)


@given(st.lists(st.sampled_from(["[", "]", "[PRE", "[PREREQUISITE]", "a[0]", " ", "\n", "ß"])))
def test_ordinary_brackets_and_spaces_are_untouched(pieces):
    assert filtered(pieces) == ("".join(pieces), [])


def test_a_reply_cut_off_inside_a_tag_shows_none_of_it():
    assert filtered(["A [PREREQUISITE_GAP: vec"], whole=False) == ("A", [])
    assert filtered(["A [PREREQ"], whole=False) == ("A", [])


def test_a_tag_that_never_closes_does_not_swallow_the_answer():
    assert filtered(["[PREREQUISITE_GAP: " + "word " * 40])[0] == "word " * 40
