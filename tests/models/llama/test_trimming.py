"""Closing the gap that a trim leaves in the cache."""

from threading import Event

import pytest

from satchel_models.backend import PromptMessage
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

BEFORE = [SYSTEM, *turns(1, 2, 3)]
AFTER = [SYSTEM, *turns(1, 3), user("Why?")]
QUESTION = len("Why?") + len("assistant\n") + 2


@pytest.mark.parametrize("restarted", [False, True])
def test_the_turns_after_a_trim_are_not_read_again(start, monkeypatch, restarted):
    backend = start()
    backend.prefill(BEFORE, "a", Event())
    if restarted:
        backend = start()
    else:
        monkeypatch.setattr(Pace, "seconds", lambda _pace, _depth, size: size)
        assert backend.seconds_to_read(request(AFTER, trimmed=True)) == QUESTION
    assert evaluated(backend, AFTER, trimmed=True) == QUESTION


def test_a_prefill_closes_the_gap_too_and_saves_the_result(start, batches):
    backend = start()
    backend.prefill(BEFORE, "a", Event())
    batches.finished.clear()
    backend.prefill(AFTER[:-1], "a", Event(), trimmed=True)
    assert batches.finished == [1]
    assert evaluated(start(), AFTER) == QUESTION


LONGER = PromptMessage("system", f"{SYSTEM.content} Never rhyme.")


@pytest.mark.parametrize(
    ("before", "after", "options"),
    [
        (BEFORE, AFTER, {}),
        (BEFORE, AFTER, {"trimmed": True, "scope": "b"}),
        ([LONGER, *BEFORE[1:]], AFTER, {"trimmed": True}),
        ([LONGER, *BEFORE[1:]], BEFORE, {"trimmed": True}),
        ([SYSTEM, user("Not " + letters(200))], [SYSTEM, user(letters(200))], {"trimmed": True}),
    ],
    ids=["no trim", "another scope", "trim and new instructions", "new instructions", "an edit"],
)
def test_nothing_else_is_moved(start, before, after, options):
    backend = start()
    backend.prefill(before, "a", Event())
    assert evaluated(backend, after, **options) > 200


def test_a_stop_during_the_shift_does_not_spoil_the_cache(start, monkeypatch):
    calm, stopped = start(cache_dir=None), start(cache_dir=None)
    for backend in calm, stopped:
        backend.prefill(BEFORE, "a", Event())
    ask(calm, AFTER, trimmed=True)
    decode = library().llama_decode
    with monkeypatch.context() as patch:
        interrupt = stopped._engine._interruption.set
        patch.setattr(library(), "llama_decode", lambda *given: interrupt() or decode(*given))
        stopped.read_ahead(request(AFTER, trimmed=True), Event())
    assert evaluated(stopped, AFTER, trimmed=True) == QUESTION
    assert distance(odds(calm), odds(stopped)) < 1e-3


def test_the_real_model_predicts_nearly_the_same_and_so_does_its_saved_cache(start, model_file):
    def exchange(question, answer):
        return [user(question), PromptMessage("assistant", answer)]

    old = exchange("Tell me about rivers.", "A river carries water down to the sea. " * 8)
    kept = [
        *exchange("My dog is called Biscuit.", "What a fine name for a dog! I will remember it."),
        *exchange("I live in Lisbon.", "Lisbon is a city of hills, trams and tiles by the sea."),
    ]
    asked = [SYSTEM, *kept, user("What is my dog called?")]
    begun = [*asked, PromptMessage("assistant", "Your dog is called")]
    shifted, fresh = start(model_file), start(model_file, cache_dir=None)
    shifted.prefill([SYSTEM, *old, *kept], "a", Event())
    shifted.prefill([SYSTEM, *kept], "a", Event(), trimmed=True)
    restored = start(model_file)
    assert evaluated(shifted, begun, continues=True) == evaluated(restored, begun, continues=True)
    ask(fresh, begun, continues=True)
    assert 0 < distance(odds(shifted), odds(fresh)) < 0.1
    assert distance(odds(shifted), odds(restored)) < 0.02
