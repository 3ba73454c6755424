import pytest
from hypothesis import given
from hypothesis import strategies as st

from satchel.chat import sessions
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
        ("Try it [PREREQUISITE_GAP: sine (trig)].", "Try it.", ["sine (trig)"]),
        ("A [PREREQUISITE_GAP: .NET][PREREQUISITE_GAP: A*]", "A", [".NET", "A*"]),
        ("- a\n- [PREREQUISITE_GAP: x]\n- b", "- a\n- b", ["x"]),
        ("A\n\n  1. **Prerequisite gap:** x.\n\nB", "A\n\nB", ["x"]),
        ("> * [PREREQUISITE_GAP: x].", "", ["x"]),
        ("- [PREREQUISITE_GAP: x] Read on", "- Read on", ["x"]),
        ("**Look [PREREQUISITE_GAP: x]**", "**Look**", ["x"]),
        ("**Look.**[PREREQUISITE_GAP: x]", "**Look.**", ["x"]),
        ("**PREREQUISITE_GAP: x** Read on", "Read on", ["x"]),
        ("**PREREQUISITE_GAP:** the **chain** rule", "", ["the chain rule"]),
        ("So PREREQUISITE GAP: x, y\nB", "So\nB", ["x, y"]),
        ("A\n```text\n[PREREQUISITE_GAP: x]\n```\nB", "A\nB", ["x"]),
        ("```\nf()\n```\n[PREREQUISITE_GAP: x]", "```\nf()\n```", ["x"]),
    ],
)
def test_a_tag_is_taken_out_wherever_the_tokens_split_it(raw, shown, concepts):
    for cut in range(len(raw)):
        assert filtered([raw[:cut], raw[cut:]]) == (shown, concepts)


@pytest.mark.parametrize(
    "name",
    [
        "PREREQUISITE_GAP",
        "PREREQUISITE GAP",
        "PREREQUISITE\\_GAP",
        "Pre-requisite-Gap",
        "prerequisite gaps",
        "PrerequisiteGap",
    ],
)
def test_every_spelling_is_taken_out_with_its_emphasis(name):
    forms = ["[{}: {}]", "[ {} - {} ]", "\\[{}: {}\\]", "({}: {})", "【{}\uff1a{}】", "{}: {}"]
    tags = [form.format(name, "unit vectors") for form in forms]
    marks = [("", ""), ("**", "**"), ("*", "*"), ("__", "__"), ("`", "`"), ("**`", "`**")]
    spellings = [f"{left}{tag}{right}" for tag in tags for left, right in marks]
    spellings += [f"[**{name}:** unit vectors]", f"**{name}**: `unit vectors`"]
    spellings += [f"[{name}]: unit vectors"]
    for tag in spellings:
        assert filtered([f"See this. {tag}\nNext"]) == ("See this.\nNext", ["unit vectors"]), tag
        assert filtered([f"See this.\n\n- {tag}"]) == ("See this.", ["unit vectors"]), tag


@pytest.mark.parametrize(
    "nothing",
    ["none", "None.", "N/A", "**none**", "concept", "<concept>", "none identified", "no gaps", "…"],
)
def test_a_word_for_nothing_is_no_gap(nothing):
    assert filtered([f"A [PREREQUISITE_GAP: {nothing}]"]) == ("A", [])


@pytest.mark.parametrize("concept", ["Na", "null hypothesis", "concept of mass", "None in Python"])
def test_a_concept_that_starts_like_nothing_is_a_gap(concept):
    assert filtered([f"[PREREQUISITE_GAP: {concept}]"]) == ("", [concept])


def test_a_stored_word_for_nothing_is_not_listed(app, provider):
    chat = app.session("s", mode="explain")
    with sessions.edit(chat._engine().store, "s") as session:
        session.set_field("gap.none", [0, "none"])
        session.set_field("gap.vectors", [1, "vectors"])
    provider.reply = "Hm. [PREREQUISITE_GAP: algebra]"
    chat.send("Why?")
    assert chat.prerequisite_gaps() == ["vectors", "algebra"]


@pytest.mark.parametrize(
    "prose",
    [
        "A prerequisite gap is a missing idea.",
        "Prerequisite gaps are common (prerequisite gap or not).",
        "You have a **prerequisite gap**: revise vectors first.",
        "**Prerequisite gaps:**\n- vectors\n",
        "1. Press\n2. *Prepare*\n```python\nprint(1)\n```",
    ],
)
def test_prose_about_gaps_stays_whole(prose):
    assert filtered([prose]) == (prose, [])


@pytest.mark.parametrize(
    ("raw", "at_once"),
    [
        ("Keep it up", "Keep it up"),
        ("It is a prerequisite gap: you", "It is a prerequisite gap: you"),
        ("[PREREQUISITE_GAP: x] So", "So"),
        ("So **[PRE", "So"),
    ],
)
def test_only_what_may_yet_be_a_tag_is_held_back(raw, at_once):
    assert GapFilter().feed(raw) == at_once


ORDINARY = [
    "[",
    "]",
    "[PRE",
    "[PREREQUISITE]",
    "a[0]",
    " ",
    "\n",
    "ß",
    "**",
    "- ",
    "```",
    "\\",
    "1",
]


@given(st.lists(st.sampled_from([*ORDINARY, "PREREQUISITE_GAP:"])), st.booleans())
def test_the_split_changes_nothing_and_no_tag_is_left(pieces, whole):
    shown, concepts = filtered(pieces, whole)
    assert filtered(["".join(pieces)], whole) == (shown, concepts)
    assert "[PREREQUISITE_GAP:" not in shown


@given(st.lists(st.sampled_from(ORDINARY)))
def test_ordinary_brackets_and_spaces_are_untouched(pieces):
    assert filtered(pieces) == ("".join(pieces), [])


def test_a_reply_cut_off_inside_a_tag_shows_none_of_it():
    assert filtered(["A [PREREQUISITE_GAP: vec"], whole=False) == ("A", [])
    assert filtered(["A [PREREQ"], whole=False) == ("A", [])
    assert filtered(["A\n- **Prerequisite gap: vec"], whole=False) == ("A", [])
    assert filtered(["A **[PREREQUISITE_GAP: vectors]*"], whole=False) == ("A", ["vectors"])
    assert filtered(["A pre"], whole=False) == ("A pre", [])


def test_a_tag_that_never_closes_does_not_swallow_the_answer():
    assert filtered(["[PREREQUISITE_GAP: " + "word " * 40])[0] == "word " * 40
