"""Models that cannot cut their state back: Qwen3.5's hybrid architecture, and Mamba."""

from threading import Event

import pytest

from satchel_models.llama.context import CPU_BATCH
from satchel_models.llama.library import library
from satchel_models.llama.pace import Pace
from tests.models.llama.support import (
    SYSTEM,
    ask,
    distance,
    evaluated,
    letters,
    odds,
    request,
    turns,
    user,
)

HISTORY = [SYSTEM, *turns(1, 2)]
ASKED, ANSWERED = turns(3, size=20)
NEXT = [*HISTORY, ASKED, ANSWERED, user("Why?")]


@pytest.fixture(params=["qwen35", "mamba"])
def model(request, tiny):
    return tiny(request.param)


@pytest.fixture
def cached(start):
    """How much of a prompt was cached, having checked that the outcome is that of a fresh read."""

    def cached(backend, messages, **fields):
        fresh = start(cache_dir=None)
        ask(fresh, messages)
        _, finish = ask(backend, messages, **fields)
        assert distance(odds(backend), odds(fresh)) < 2e-3
        return finish.cached_tokens

    return cached


def boundary(backend, messages):
    return len(backend._engine.model.prompts.encode_start(messages))


@pytest.mark.parametrize("between", ["nothing", "another scope", "a restart"])
def test_only_the_last_turn_is_read_again(start, cached, monkeypatch, between):
    backend = start()
    ask(backend, [*HISTORY, ASKED], max_tokens=5)
    expected = boundary(backend, HISTORY)
    if between == "another scope":
        ask(backend, [user("Elsewhere")], "b")
    elif between == "a restart":
        backend.close()
        backend = start()
    else:
        monkeypatch.setattr(Pace, "seconds", lambda _pace, depth, _size: depth)
        assert backend.seconds_to_read(request(NEXT)) == expected
    assert cached(backend, NEXT) == expected


def test_after_idle_work_only_the_question_is_read_however_often_it_is_retyped(start, cached):
    backend = start()
    ask(backend, [*HISTORY, ASKED], max_tokens=5)
    backend.prefill(NEXT[:-1], "a", Event())
    for draft in "W", letters(300), "What":
        backend.read_ahead(request([*NEXT[:-1], user(draft)]), Event())
    assert cached(backend, NEXT) == boundary(backend, NEXT[:-1])


def test_a_draft_is_not_saved_and_the_history_is(start, cached):
    backend = start()
    ask(backend, [*HISTORY, ASKED])
    backend.read_ahead(request(NEXT), Event())
    expected = boundary(backend, HISTORY)
    backend.close()
    assert cached(start(), NEXT) == expected


def test_an_aborted_batch_loses_only_itself(start, cached, monkeypatch):
    backend, decode, calls = start(), library().llama_decode, []

    def abort_the_third(*given):
        calls.append(given)
        if len(calls) == 3:
            backend._engine._interruption.set()
        return decode(*given)

    monkeypatch.setattr(library(), "llama_decode", abort_the_third)
    backend.prefill(HISTORY, "a", Event())
    assert cached(backend, NEXT) == 2 * CPU_BATCH


def test_a_trim_or_an_erasure_is_read_from_the_start(start, cached):
    backend = start()
    ask(backend, NEXT)
    assert cached(backend, [SYSTEM, *NEXT[3:]], trimmed=True) == 0
    backend.forget("a")
    assert not backend._engine._relay._active._checkpoints._states
    assert evaluated(backend, NEXT) == backend.count(NEXT)
