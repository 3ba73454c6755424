"""How long a prompt would take to read."""

from threading import Event

import pytest

from satchel_models.llama.pace import KEPT_TIMINGS, Pace, Timing
from satchel_models.llama.saved import SavedCaches
from tests.models.llama.support import SYSTEM, ask, letters, request, turns, user

HISTORY = [SYSTEM, *turns(1, 2)]
PROMPT = [*HISTORY, user("Why?")]


def taught(seconds_a_token, depths, folder=None, identity="model"):
    pace = Pace(2000, folder, identity)
    for depth in depths:
        pace.learn(Timing(depth, 128, 128 * seconds_a_token(depth + 64)))
    return pace


@pytest.mark.parametrize("doubling", [1000, 2000, 20_000])
def test_it_follows_the_measured_growth_with_depth(doubling):
    def rate(depth):
        return 0.002 * (1 + depth / doubling)

    pace = taught(rate, range(0, 4096, 128))
    for depth, size in (0, 4000), (0, 500), (3000, 500):
        assert pace.seconds(depth, size) == pytest.approx(size * rate(depth + size / 2), rel=0.15)
    assert pace.seconds(3000, 0) == 0


def test_a_depth_never_reached_is_taken_to_be_slower():
    pace = taught(lambda _: 0.002, [0])
    assert pace.seconds(2000, 128) == pytest.approx(2 * pace.seconds(0, 128), rel=0.05)


def test_one_slow_batch_changes_nothing_and_a_slower_machine_does():
    pace = taught(lambda _: 0.01, [0] * 5)
    pace.learn(Timing(0, 128, 50))
    assert pace.seconds(0, 128) == pytest.approx(1.28)
    for seconds in 3.0, 3.1, 3.2:
        pace.learn(Timing(0, 128, seconds))
    assert pace.seconds(0, 128) == pytest.approx(3.1)


def test_short_questions_do_not_push_out_what_long_prompts_taught():
    pace = taught(lambda _: 0.01, [0])
    for number in range(3 * KEPT_TIMINGS):
        pace.learn(Timing(number, 20, 1))
    assert pace.seconds(0, 128) == pytest.approx(1.28)
    assert len(pace._timings) == 1 + KEPT_TIMINGS


@pytest.mark.parametrize("damage", ["", "{}", "[[1, 2]]", "[[0, 8, NaN]]", '[[0, 8, "1"]]', "3"])
def test_it_is_kept_for_one_model_and_damage_is_ignored(tmp_path, damage):
    taught(lambda _: 0.01, [0], tmp_path).save()
    assert Pace(2000, tmp_path, "model").seconds(0, 128) == pytest.approx(1.28)
    assert not Pace(2000, tmp_path, "another").known.is_set()
    [file] = tmp_path.glob("*.json")
    file.write_text(damage)
    assert not Pace(2000, tmp_path, "model").known.is_set()


def test_it_calibrates_briefly_once_and_leaves_the_cache_alone(start, batches, tmp_path):
    backend = start(learned_dir=tmp_path / "learned")
    backend.prefill(HISTORY, "a", Event(), gently=True)  # which teaches it nothing
    batches.finished.clear()
    long = request([*HISTORY, user(letters(500))])
    assert 0 < backend.seconds_to_read(request(PROMPT)) < backend.seconds_to_read(long)
    assert batches.finished == [1, 16]
    seconds = backend.seconds_to_read(request(PROMPT, "b"))
    backend.close()
    assert start(learned_dir=tmp_path / "learned").seconds_to_read(request(PROMPT)) >= seconds
    assert batches.finished == [1, 16]


@pytest.mark.parametrize("place", ["in place", "parked", "disk"])
def test_what_is_cached_anywhere_is_not_counted(start, monkeypatch, place):
    backend = start() if place == "disk" else start(cache_dir=None)
    backend.prefill(HISTORY, "a", Event())
    if place != "in place":
        ask(backend, [user("Elsewhere")], "b")
    with monkeypatch.context() as patch:
        patch.setattr(Pace, "seconds", lambda _pace, _depth, size: size)
        patch.delattr(SavedCaches, "load")
        tokens = backend.seconds_to_read(request(PROMPT))
    _, finish = ask(backend, PROMPT)
    restoring = 0 if place == "in place" else finish.cached_tokens // 64
    assert tokens == len("Why?") + len("assistant\n") + 2 + restoring
    assert tokens == finish.prompt_tokens - finish.cached_tokens + restoring
