from hypothesis import given
from hypothesis import strategies as st

from satchel.prompt.budget import fit
from satchel.prompt.haste import hasten
from satchel.prompt.layout import Contents, Turn
from satchel_models.backend import PromptMessage, ToolCall
from tests.prompt.test_budget import count

sizes = st.sampled_from([0, 30, 900, 50_000])
loops = st.lists(st.lists(sizes, min_size=1, max_size=3), min_size=1, max_size=8)


def looping(depth, rounds):
    """A turn whose rounds have results of these sizes."""
    messages = [PromptMessage("user", "Look it up.")]
    for number, lengths in enumerate(rounds):
        calls = {ToolCall(f"{depth}.{number}.{n}", "f", "{}"): z for n, z in enumerate(lengths)}
        messages.append(PromptMessage("assistant", "", tuple(calls)))
        messages += [PromptMessage("tool", "x" * size, (), c.id) for c, size in calls.items()]
    return Turn(depth, tuple(messages))


@given(st.lists(loops, min_size=1, max_size=5), st.integers(300, 8000), st.floats(0, 5000))
def test_results_of_any_size_fit_and_stay_with_their_calls(turns, window, seconds):
    *recent, question = (looping(100 * n, rounds) for n, rounds in enumerate(turns))
    whole = fit(Contents(recent=recent, question=question), window, count)
    for plan in (whole, hasten(whole, count, count, count, seconds)):
        results = [m.tool_call_id for m in plan.messages if m.role == "tool"]
        assert [call.id for m in plan.messages for call in m.tool_calls] == results
        assert results[-1] == question.messages[-1].tool_call_id
        assert plan.prompt_tokens + plan.max_tokens <= window
        assert plan.fitted().context.abridged == (plan.kept.question.messages != question.messages)


def test_the_longest_result_is_cut_first_and_the_oldest_round_goes_last():
    def lengths(rounds, window):
        plan = fit(Contents(question=looping(0, rounds)), window, count)
        return [len(m.content) for m in plan.messages if m.role == "tool"]

    short, long = lengths([[900], [50_000]], 2000)
    assert short == 900
    assert 4000 < long < 7000
    assert len(lengths([[900]] * 30, 1000)) == 13
