import pytest

from satchel.chat import placement, rescue
from tests.chat.simulation import find_failure, staged


@pytest.fixture(scope="module")
def stage():
    with staged() as ready:
        yield ready


def first_failure(stage, first):
    failures = (find_failure(seed, stage) for seed in range(first, first + 200, 2))
    return next(filter(None, failures), "every seed passed")


@pytest.mark.parametrize("seed", range(16))
def test_devices_that_chat_apart_end_with_one_session_and_lose_nothing(stage, seed):
    assert find_failure(seed, stage) is None


def test_the_simulation_fails_if_a_deleter_claims_to_have_seen_everything(stage, monkeypatch):
    monkeypatch.setattr(rescue, "_with_origins", lambda held, _: {each.number for each in held})
    assert "is there 0 times" in first_failure(stage, 1000)


def test_the_simulation_fails_if_a_shortcut_is_always_taken(stage, monkeypatch):
    monkeypatch.setattr(placement, "_take_plainly", lambda *_: True)
    assert "a shortcut" in first_failure(stage, 2000)
