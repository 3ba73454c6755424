"""Drafts, races and gentle work."""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Event

import pytest

from satchel_models.backend import Finish, PromptMessage, Text
from satchel_models.errors import ContextOverflow, Unavailable
from satchel_models.llama import priority, worker
from satchel_models.llama.context import CPU_BATCH
from satchel_models.llama.interruption import EvaluationInterrupted
from satchel_models.llama.library import library
from satchel_models.llama.pace import Pace
from satchel_models.llama.saved import KvSnapshot, SavedCaches
from tests.models.llama.support import (
    DEADLINE,
    SYSTEM,
    ask,
    evaluated,
    letters,
    request,
    turns,
    user,
)

HISTORY = [SYSTEM, *turns(1)]
DRAFT = [*HISTORY, user(letters(200))]


@pytest.fixture
def start(start):
    """With one context, so that no trial of a second comes between the batches."""
    return partial(start, flash_attention=True)


def until(condition):
    deadline = time.monotonic() + DEADLINE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def overtake(backend, batches, first, second, *, batch=1):
    """Stop `first` as one of its batches starts, and have `second` arrive before that goes on."""
    stop = Event()
    batches.hold(batch)
    with ThreadPoolExecutor() as pool:
        earlier = pool.submit(first, stop)
        batches.wait()
        stop.set()
        earlier.result(DEADLINE)  # it does not wait for its batch
        later = pool.submit(second)
        until(lambda: backend._engine._worker._waiting)
        backend._engine._worker.is_replying()  # waits until the arrival has been dealt with
        batches.release()
        return later.result(DEADLINE)


def test_a_prompt_that_was_read_ahead_is_answered_without_reading(start, batches):
    expected, _ = ask(start(cache_dir=None), DRAFT, max_tokens=6)
    backend = start()
    backend.read_ahead(request(DRAFT), Event())
    backend.read_ahead(request(DRAFT), Event())
    batches.finished.clear()
    text, finish = ask(backend, DRAFT, max_tokens=6)
    assert (text, finish.cached_tokens) == (expected, finish.prompt_tokens)
    assert batches.finished == [1] * 5


def test_the_draft_of_a_session_without_a_scope_yet_serves_its_first_turn(start):
    backend = start()
    backend.read_ahead(request(DRAFT, None), Event())
    assert evaluated(backend, DRAFT, "new") == 0


def test_a_draft_too_long_for_the_window_is_refused(start):
    with pytest.raises(ContextOverflow):
        start(context_window=64).read_ahead(request(DRAFT), Event())


def test_a_reply_goes_on_from_words_that_were_read_along(start):
    backend = start()
    begun, longer = ([*DRAFT, PromptMessage("assistant", text)] for text in ("Once", "Once more"))
    backend.read_ahead(request(begun, continues=True), Event())
    assert evaluated(backend, longer, continues=True) == len(" more")


@pytest.mark.parametrize("then", ["close", "another scope", "prefill"])
def test_a_draft_is_never_saved_or_parked(start, then):
    backend = start()
    ask(backend, [SYSTEM, HISTORY[1]])
    backend.read_ahead(request(DRAFT), Event())
    confirmed = backend.count([SYSTEM, HISTORY[1]])
    if then == "another scope":
        ask(backend, [user("Hello")], None)
    if then == "prefill":
        backend.prefill(HISTORY, "a", Event())
        confirmed = len(backend._engine.model.prompts.encode_start(HISTORY))
    backend.close()
    assert ask(start(), DRAFT)[1].cached_tokens == confirmed


def test_a_draft_alone_leaves_no_file_and_spoils_none(start, cache_dir):
    backend = start()
    backend.prefill(HISTORY, "a", Event())
    [saved] = cache_dir.iterdir()
    before = saved.read_bytes()
    for scope in "a", "b":
        backend.read_ahead(request([SYSTEM, user("Never sent")], scope), Event())
    backend.close()
    assert (list(cache_dir.iterdir()), saved.read_bytes()) == ([saved], before)


def test_a_draft_that_is_sent_is_saved(start):
    backend = start()
    backend.read_ahead(request(DRAFT), Event())
    ask(backend, DRAFT)
    backend.close()
    assert evaluated(start(), DRAFT) == 1


def test_a_reply_waits_for_the_batch_that_it_needs(start, batches):
    backend = start()
    _, finish = overtake(
        backend,
        batches,
        lambda stop: backend.read_ahead(request(DRAFT), stop),
        lambda: ask(backend, DRAFT),
    )
    assert (finish.cached_tokens, batches.aborted) == (CPU_BATCH, [])


@pytest.mark.parametrize(("done", "aborted"), [(0.1, True), (0.9, False), (5, True)])
def test_a_batch_that_a_reply_half_needs_is_finished_if_it_nearly_is(
    start, batches, monkeypatch, done, aborted
):
    backend = start()
    ask(backend, [user("Hi")], None)
    monkeypatch.setattr(
        Pace, "seconds", lambda pace, *_: (time.perf_counter() - pace.in_progress.started) / done
    )
    overtake(
        backend,
        batches,
        lambda stop: backend.read_ahead(request([user(letters(120))]), stop),
        lambda: ask(backend, [user(letters(60))]),
    )
    assert bool(batches.aborted) == aborted


@pytest.mark.parametrize("gently", [False, True])
@pytest.mark.parametrize(("typed", "aborted"), [(letters(100) + "!", False), ("Other", True)])
def test_a_keystroke_spares_the_batch_that_it_mostly_shares(start, batches, gently, typed, aborted):
    backend = start()
    overtake(
        backend,
        batches,
        lambda stop: backend.read_ahead(request([user(letters(100))]), stop, gently=gently),
        lambda: backend.read_ahead(request([user(typed)]), Event(), gently=gently),
    )
    assert bool(batches.aborted) == aborted
    assert evaluated(backend, [user(typed)]) == 0


def test_gentle_work_gives_way_at_once_even_unasked(start, batches):
    backend = start()
    batches.hold(2)
    with ThreadPoolExecutor() as pool:
        gentle = pool.submit(backend.prefill, DRAFT, "a", Event(), gently=True)
        batches.wait()
        urgent = pool.submit(backend.read_ahead, request(DRAFT), Event())
        until(lambda: backend._engine._worker._waiting)
        backend._engine._worker.is_replying()
        batches.release()
    assert (gentle.result(), urgent.result(), batches.aborted) == (None, None, [CPU_BATCH])
    assert sum(size for size in batches.finished if size >= 64) == backend.count(DRAFT)


@pytest.mark.skipif(sys.platform != "linux" or os.nice(0) == 19, reason="needs a thread's niceness")
def test_only_gentle_work_is_nice(start, batches):
    backend, usual = start(), os.nice(0)
    backend.prefill(HISTORY, "a", Event(), gently=True)
    assert min(batches.niceness) > usual
    ask(backend, DRAFT)
    assert batches.niceness[-1] == os.nice(0) == usual


def test_where_it_cannot_be_nice_it_takes_half_the_threads(start, monkeypatch):
    monkeypatch.setattr(priority, "_nice", lambda: False)
    backend = start(threads=2)

    def threads_after(*, gently):
        backend.read_ahead(request([user(str(gently))]), Event(), gently=gently)
        return library().llama_n_threads_batch(backend._engine._relay._active._handle)

    assert (threads_after(gently=True), threads_after(gently=False)) == (1, 2)


def test_a_save_that_gives_way_leaves_the_old_file(cache_dir):
    saved, checks = SavedCaches(cache_dir, "model", 2**20), []
    saved.save("a", KvSnapshot([1], memoryview(b"old")))

    def give_way_while_writing():
        checks.append(None)
        if len(checks) == 2:
            raise EvaluationInterrupted

    with pytest.raises(EvaluationInterrupted):
        saved.save("a", KvSnapshot([1, 2], memoryview(b"new")), give_way_while_writing)
    assert (saved.load("a").state, len(list(cache_dir.iterdir()))) == (b"old", 1)


@pytest.mark.parametrize("options", [{}, {"cache_dir": None}], ids=["disk", "memory"])
@pytest.mark.parametrize("finished", [True, False])
def test_a_hasty_prompt_does_not_cost_standby_its_work(start, batches, options, finished):
    backend, history = start(**options), [SYSTEM, *turns(1, 2, 3, 4)]
    hasty = [SYSTEM, user("Quick?")]

    def stand_by(stop):
        backend.prefill(history, "a", stop, gently=True)

    if finished:
        stand_by(Event())
        ask(backend, hasty)
    else:
        overtake(backend, batches, stand_by, lambda: ask(backend, hasty), batch=5)
    assert ask(backend, [*history, hasty[1]])[1].cached_tokens >= 4 * CPU_BATCH


def test_tokens_come_in_bursts_but_the_first_at_once_and_none_is_lost(monkeypatch):
    monkeypatch.setattr(worker, "BURST_SECONDS", DEADLINE)
    failure, pieces = Unavailable("No more."), [Text("a"), Text("b"), Finish("stop")]

    def work():
        yield pieces[0]
        assert job.results.get_nowait() == pieces[:1]
        yield from pieces[1:]
        raise failure

    job = worker.Job("reply", work)
    worker._perform(job)
    assert [job.results.get_nowait() for _ in range(2)] == [pieces[1:], failure]
