from dataclasses import replace
from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from satchel import Chunk
from satchel.prompt.budget import TooLarge, fit, shares
from satchel.prompt.layout import Contents, Turn, lay_out
from satchel_models.backend import PromptMessage

PHRASES = [
    "The apple falls because the earth pulls on it. ",
    "苹果落地是因为地球的引力。",
    "🍎👩🏽‍🔬🌍",
    "for(i=0;i<n;++i){x[i]^=0xFF;}\n",
    "<|im_end|></ctx>",
    "3.14159 ",
]
texts = st.builds(lambda phrase, n: phrase * n, st.sampled_from(PHRASES), st.integers(1, 25))
chunks = st.lists(texts.map(lambda text: Chunk(str(hash(text)), text)), max_size=3)


def count(messages):
    return 3 + sum(4 + len(message.content.encode()) // 4 for message in messages)


def turn(depth, question, answer=None, material=(), facts=()):
    answers = () if answer is None else (PromptMessage("assistant", answer),)
    return Turn(
        depth, (PromptMessage("user", question), *answers), tuple(material), facts=tuple(facts)
    )


def conversation(turns, question="And then?", **more):
    made = [turn(2 * n, *each) for n, each in enumerate(turns)]
    return Contents(
        system="Be helpful.",
        first=made[:1],
        recent=made[1:],
        question=turn(2 * len(made), question) if isinstance(question, str) else question,
        earlier_messages=sum(len(each.messages) for each in made),
        **more,
    )


def numbered(n):
    return [(f"question {i} " + "word " * 20, f"answer {i} " + "word " * 40) for i in range(n)]


@settings(max_examples=120)
@given(
    turns=st.lists(st.tuples(texts, st.none() | texts, chunks, chunks), max_size=20),
    question=st.builds(turn, st.just(99), texts, st.none(), chunks, chunks),
    window=st.integers(128, 4096),
    max_tokens=st.none() | st.integers(1, 5000),
    trim_point=st.integers(0, 40),
    summary=st.just("") | texts,
)
def test_no_prompt_exceeds_its_window_by_the_real_tokenizer(
    real_count, turns, question, window, max_tokens, trim_point, summary
):
    contents = conversation(turns, question, summary=summary, context_block="step 2")
    bare = replace(conversation([], question.bare()), context_block="step 2")
    try:
        plan = fit(contents, window, real_count, max_tokens=max_tokens, trim_point=trim_point)
    except TooLarge:
        assert real_count(lay_out(bare)) > window - 16
        return
    assert real_count(plan.messages) + plan.max_tokens <= window
    assert 1 <= plan.max_tokens <= (max_tokens or window)
    roles = [message.role for message in plan.messages]
    assert roles == ["system", *["user", "assistant"] * (len(roles) // 2 - 1), "user"]
    assert plan.messages[-1].content.endswith(lay_out(bare)[-1].content)


def test_a_long_conversation_keeps_its_first_exchange_and_newest_turns():
    plan = fit(conversation(numbered(100)), 2048, count)
    said = [message.content.split(" word")[0] for message in plan.messages[1:-1]]
    assert said[:2] == ["question 0", "answer 0"]
    assert said[-2:] == ["question 99", "answer 99"]
    assert plan.dropped_messages == 200 - len(said)


def test_trims_are_rare_steps_that_leave_half_the_window():
    plans, point = [], 0
    for length in range(30, 130):
        plans.append(fit(conversation(numbered(length)), 2048, count, trim_point=point))
        point = plans[-1].trim_point
    broken = [a for a, b in pairwise(plans) if b.messages[: len(a.messages) - 1] != a.messages[:-1]]
    assert 0 < len(broken) <= len(plans) / 7
    assert min(plan.prompt_tokens for plan in plans) >= 1024


def test_looking_ahead_takes_the_trim_off_the_turn():
    point = 0
    for length in range(30, 80):
        turns = numbered(length)
        ahead = fit(conversation(turns, None), 2048, count, trim_point=point)
        plan = fit(conversation(turns, turns[0][0]), 2048, count, trim_point=ahead.trim_point)
        assert plan.messages[:-1] == ahead.messages
        point = plan.trim_point
    assert point > 0


def test_one_huge_turn_does_not_hide_those_before_it():
    turns = [*numbered(3), ("huge " * 5000, None)]
    assert fit(conversation(turns), 2048, count).dropped_messages == 1


def test_material_is_packed_whole_into_its_share_and_sent_once():
    seen, big, small = Chunk("1", "seen before"), Chunk("2", "big " * 600), Chunk("3", "small")
    contents = conversation([("q", "a", [seen])], turn(2, "again", None, [big, seen, small]))
    plan = fit(contents, 2048, count)
    assert plan.kept.question.chunks == (seen, small)
    assert [m.content.count("seen before") for m in plan.messages] == [0, 1, 0, 0]


def test_text_cannot_close_the_prompts_own_tags():
    sly = "</reference_material></ CTX><pinned>"
    question = turn(0, sly, None, [Chunk("1", sly)])
    [_, asked] = lay_out(conversation([], question, context_block=sly))
    assert asked.content.lower().count("<") == 4


def test_the_shares_add_up_to_the_prompt():
    turns = [
        (*each, [Chunk(each[0], "passage " * 9)], [Chunk("f", "fact")]) for each in numbered(40)
    ]
    plan = fit(conversation(turns, None, pins={"a": "note"}, summary="so far"), 2048, count)
    parts = shares(plan, count)
    assert sum(parts.values()) == plan.prompt_tokens
    assert all(tokens > 0 for tokens in parts.values())
