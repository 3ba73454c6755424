import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from satchel.tutor.passages.intent import has_subject, intent_of


@pytest.mark.parametrize(
    ("text", "subject"),
    [
        ("What is the mean?", "mean"),
        ("what's a mean", "mean"),
        ("Define mean", "mean"),
        ("What does mean mean?", "mean"),
        ("What does inertia mean?", "inertia"),
        ("How do I find the mean?", "find mean"),
        ("Why is there night?", "night"),
        ("Why do we have night?", "night"),
        ("What is a t-test?", "t test"),
        ("What is vitamin D?", "vitamin d"),
        ("When is the next quiz?", "quiz"),
        ("Will there be a test?", "test"),
        ("What is a right angle?", "right angle"),
        ("What is a public good?", "public good"),
        ("How does a well work?", "well work"),
        ("What is work?", "work"),
        ("What is a sense?", "sense"),
        ("Explain war", "war"),
        ("Good morning! What is the morning star?", "morning star"),
        ("Thanks, but what is a lens?", "lens"),
        ("Hi, I missed the exam", "missed exam"),
        ("Hi explain friction", "friction"),
        ("Hello, friction?", "friction"),
        ("Thanks to gravity it falls", "gravity falls"),
        ("Quiz me on momentum", "momentum"),
        ("I don't understand friction", "friction"),
        ("请解释一下导数", "导 数 导数"),
    ],
)
def test_a_subject_is_not_taken_for_small_talk(text, subject):
    assert " ".join(intent_of(text).subject) == subject


@pytest.mark.parametrize(
    "text",
    [
        "Hi!",
        "Hello there, Sam",
        "Hey, how's it going?",
        "How are you?",
        "Good night",
        "Morning!",
        "Good morning, professor",
        "Hi, I'm Ana",
        "Thanks a lot",
        "Thanks, that was really helpful!",
        "Thank you so much for explaining momentum.",
        "Great, thanks, see you in class!",
        "Thanks! That makes sense now.",
        "Thank you. Have a good day.",
        "Muchas gracias",
        "Buenos días",
        "Vielen Dank",
        "谢谢你",
    ],
)
def test_greetings_and_thanks_are_only_that(text):
    assert intent_of(text).is_courtesy
    assert not has_subject(text)


@pytest.mark.parametrize(
    "text",
    [
        "What do you mean?",
        "What does that mean?",
        "Is that right?",
        "Right.",
        "Test me",
        "Give me a quiz",
        "What is the next question?",
        "Thanks, another example please",
        "I don't get it",
        "Can you explain that in simple terms?",
        "I have a question",
        "What are you talking about?",
        "Can you say more?",
        "I'm lost",
        "Good question",
        "Why?",
    ],
)
def test_steering_has_no_subject_and_is_no_courtesy(text):
    assert not has_subject(text)
    assert not intent_of(text).is_courtesy


@settings(max_examples=60)
@given(st.text())
def test_no_word_is_both_subject_and_chatter(text):
    intent = intent_of(text)
    assert intent.chatter.isdisjoint(intent.subject)
    assert intent.names <= set(intent.subject)
