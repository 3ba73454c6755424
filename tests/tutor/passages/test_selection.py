"""Which passages a message gets: in its own words, by place, or none."""

import pytest

from satchel.documents import Passage
from satchel.tutor.passages.selection import Selection
from tests.support.libraries import library_of

BOOK = """
# Chapter 1: Light

Light travels in straight lines.

## 1.1 Shadows

A shadow forms behind an opaque body.

## 1.2 Day and night

There is night on the side of the Earth that faces away from the Sun.

# Chapter 2: Averages

## 2.1 The mean

The mean is the sum divided by the count.

## 2.2 Comparing groups

A t-test compares two groups.

## 2.3 Fit

A chi-squared test is a test of fit, and the test needs counts.

## Summary

Averages describe data.
"""
PAPER = [
    Passage("Bees of the Alps", 1, "Bees"),
    Passage("We counted bees in ten valleys.", 1, "Bees > Abstract"),
    Passage("Traps stood in meadows.", 2, "Bees > Method"),
    Passage("Rain spoilt one week.", 2, "Bees > Method"),
    Passage("Bumblebees were commonest.", 3, "Bees > Results"),
]
CLUB = {
    "joining": "Anyone may join the choir. We won't turn a beginner away.",
    "rehearsals": "The choir rehearses on Tuesdays in the old library.",
    "dress": "The choir wears black at concerts.",
    "fees": "The choir costs ten pounds a term.",
    "tours": "We sing around the world, and travel by train.",
    "food": "There is tea in the break.",
}


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    topics = {
        "book": {"book.md": BOOK},
        "mixed": {"book.md": BOOK, "alpine_bees.pdf": PAPER},
        "weeks": {"01-motion.md": "Things move.", "02-forces.md": "Forces push."},
        "zh": {"微积分.md": "# 第一章 导数\n\n导数是变化率。\n\n# 第二章 积分\n\n积分是面积。"},
        "club": CLUB,
    }
    with library_of(tmp_path_factory.mktemp("selection"), **topics) as opened:
        yield opened


def selection(library, topic, mode="explain", earlier=(), focus=None):
    return Selection(library, topic, mode, earlier, focus, 1024, "Nothing.")


def sent(library, topic, question, **options):
    """The last word of each passage."""
    chunks = selection(library, topic, **options).search(question)
    return " ".join(chunk.text.split()[-1].strip(".。") for chunk in chunks)


@pytest.mark.parametrize(
    ("question", "first"),
    [
        ("What is the mean?", "count"),
        ("Why is there night?", "Sun"),
        ("What is a t-test?", "groups"),
    ],
)
def test_a_subject_that_looks_like_small_talk_is_found(library, question, first):
    assert sent(library, "book", question, earlier=["What is a shadow?"]).split()[0] == first


def test_a_sure_hit_goes_alone_and_an_unsure_one_comes_first_among_others(library):
    assert sent(library, "club", "Does the choir rehearse on Tuesdays?") == "library"
    unsure = sent(library, "club", "Does the choir travel to concerts in winter?").split()
    assert unsure[0] == "concerts"
    assert len(unsure) > 1


@pytest.mark.parametrize("topic", ["club", "mixed"])
@pytest.mark.parametrize("mode", ["explain", "socratic", "quiz"])
@pytest.mark.parametrize(
    "question",
    [
        "Who won the 1998 World Cup?",
        "I want to know who won the 1998 World Cup",
        "How do I bake sourdough bread?",
        "Why is there life on Mars?",
        "Summarise Hamlet",
    ],
)
def test_another_subject_gets_an_excuse_and_no_passages(library, topic, mode, question):
    material = selection(library, topic, mode, ["Why do we sing, and what is a shadow?"], "Light")
    assert (material.search(question), material.excuse(question)) == ([], "Nothing.")


def test_small_talk_and_answers_need_no_excuse(library):
    assert selection(library, "club").excuse("Thanks, see you later!") == ""
    assert selection(library, "club").excuse("Why?") == ""
    assert selection(library, "club", "quiz").excuse("Is it bananas?") == ""


@pytest.mark.parametrize(
    ("topic", "question", "expected"),
    [
        ("mixed", "What is this PDF about?", "valleys Alps meadows commonest week"),
        ("mixed", "Summarise Alpine_Bees.pdf", "valleys Alps meadows commonest week"),
        ("mixed", "tl;dr of alpine_bees please", "valleys Alps meadows commonest week"),
        ("mixed", "Sum up the bees PDF for a child", "valleys Alps meadows commonest week"),
        ("mixed", "Can you explain the abstract?", "valleys"),
        ("mixed", "Explain page 1", "Alps valleys"),
        ("mixed", "What's on p. 3?", "commonest"),
        ("mixed", "Explain pages 2-3", "meadows week commonest"),
        ("mixed", "Explain the last page", "commonest"),
        ("mixed", "What does page 2 say about rain?", "week"),
        ("mixed", "What does alpine_bees.pdf say about counting?", "valleys"),
        ("mixed", "Explain page 99", ""),
        ("mixed", "What is p3?", ""),
        ("weeks", "Explain the part I missed", ""),
        ("book", "Is the shadow in chapter 2?", "body count groups counts data"),
        ("mixed", "Summarise missing_file.pdf", ""),
        ("mixed", "Summarise the Method section", "meadows week"),
        ("book", "Explain chapter 1", "lines body Sun"),
        ("book", "What is chapter two about?", "data count counts groups"),
        ("book", "Teach me the first chapter", "lines body Sun"),
        ("book", "Explain section 2.2", "groups"),
        ("book", "Summarise the chapter on light", "lines Sun body"),
        ("book", "Summarise chapter 9", ""),
        ("weeks", "What is in lesson 2?", "push"),
        ("zh", "总结第二章", "积分是面积"),
        ("zh", "这个文档讲了什么", "导数是变化率 积分是面积"),
    ],
)
def test_a_named_part_is_what_is_sent(library, topic, question, expected):
    assert sent(library, topic, question) == expected


@pytest.mark.parametrize(
    "question",
    [
        "What are the main points?",
        "What is this about?",
        "What does this course cover?",
        "Give me an overview",
        "Summarize",
        "what is the material about?? thanks",
        "What is this document about? Keep it short.",
        "Give me a summary in three sentences",
        "What should I learn from these files?",
        "Can you give me a short summary of my notes?",
        "Tell me about the document",
        "¿De qué trata el documento?",
    ],
)
def test_an_overview_starts_with_what_sums_up_each_source(library, question):
    assert sent(library, "mixed", question).split()[:4] == ["valleys", "data", "Alps", "lines"]


def test_summing_up_a_conversation_is_no_overview(library):
    talk = ["What is a shadow?"]
    assert sent(library, "book", "Summarise that", earlier=talk) == "body"
    assert sent(library, "book", "What are the main points?", earlier=talk).startswith("data")


def test_a_quiz_on_a_heading_gets_its_section(library):
    assert sent(library, "mixed", "Quiz me", mode="quiz", focus="Method") == "meadows week"
