from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from satchel import Chunk
from satchel.prompt.budget import fit
from satchel.prompt.haste import hasten, lighten
from satchel.prompt.layout import lay_out
from satchel_models.llama.prompts import shared_length
from tests.prompt.test_budget import conversation, count, numbered, turn

PASSAGES = [Chunk(str(n), f"passage {n} " + "word " * 60) for n in range(3)]
FACT = Chunk("fact", "Likes apples.", "f1")


def text(messages):
    return "".join(f"{message.role}:{message.content}\n" for message in messages)


def reader(cached=()):
    """Takes a second for each 1,000 characters that follow what is cached."""

    def seconds(messages):
        return (len(text(messages)) - shared_length(text(messages), text(cached))) / 1000

    return seconds


def hurried(plan, seconds, cached=()):
    read = reader(cached)
    return hasten(plan, count, lambda messages: round(250 * read(messages)), read, seconds)


def lesson(turns=12, **more):
    question = turn(2 * turns, "And then?", None, PASSAGES, [FACT])
    return fit(conversation(numbered(turns), question, **more), 4096, count)


def questions(plan):
    return [each.depth // 2 for each in plan.kept.turns[:-1]]


def test_a_prompt_that_is_read_in_time_stays_whole():
    plan = lesson()
    assert hurried(plan, 60) == plan
    assert hurried(plan, 1.5, plan.messages[:-1]) == plan


def test_with_no_time_at_all_the_instructions_best_passage_and_newest_turn_still_go():
    plan = hurried(lesson(), 0)
    assert plan.messages[0].content == "Be helpful."
    assert (questions(plan), plan.fitted().citations) == ([11], PASSAGES[:1])
    assert (plan.dropped_messages, plan.prompt_tokens) == (22, count(plan.messages))


def test_more_time_buys_the_facts_then_the_newest_turns_and_then_more_passages():
    plans = [hurried(lesson(3), seconds) for seconds in (0.9, 1.3, 1.9)]
    assert [questions(plan) for plan in plans] == [[2], [1, 2], [0, 1, 2]]
    assert [len(plan.fitted().citations) for plan in plans] == [1, 1, 2]
    assert all(plan.fitted().fact_ids == ["fact"] for plan in plans)


def test_old_turns_that_are_cached_stay_because_they_cost_nothing():
    whole = lesson()
    for seconds in 0.9, -1:
        assert questions(hurried(whole, seconds, whole.messages[:11])) == [0, 1, 2, 3, 4, 11]


def test_a_long_last_answer_and_a_long_start_of_the_reply_keep_their_ends():
    long = "Opening. " + "word " * 600 + "Closing."
    contents = conversation([("Why?", long)], reply_start=long)
    plan = hurried(fit(contents, 4096, count), 1)
    for message in plan.messages[2], plan.messages[-1]:
        assert (message.content[:8], message.content[-8:]) == ("Opening.", "Closing.")
        assert len(message.content) < 500


@settings(max_examples=60)
@given(turns=st.integers(0, 20), cached=st.integers(0, 40), seconds=st.floats(0, 8))
def test_only_what_always_goes_may_overrun_the_time(turns, cached, seconds):
    whole = lesson(turns)
    read = reader(whole.messages[:cached])
    plan, least = (hurried(whole, each, whole.messages[:cached]) for each in (seconds, 0))
    assert read(plan.messages) <= max(seconds, read(least.messages))
    assert plan.messages[-1].content.endswith("And then?")
    assert (plan.trim_point, questions(plan)) == (whole.trim_point, sorted(set(questions(plan))))


def test_a_slow_link_gets_the_newest_turns_that_it_affords():
    contents = conversation(numbered(30))
    assert lighten(contents, lambda _: True) == contents
    light = lighten(contents, lambda messages: len(text(messages)) < 2000)
    assert 1600 < len(text(lay_out(light))) < 2000
    assert light == replace(contents, first=(), recent=contents.recent[-len(light.recent) :])
    assert lighten(contents, lambda _: False).recent == contents.recent[-1:]
