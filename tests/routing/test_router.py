import pytest

from satchel.routing.router import Router
from satchel_models.errors import Unauthorized, Unavailable


class Probed:
    def __init__(self):
        self.up = True

    def probe(self):
        if not self.up:
            raise Unavailable("down")

    def close(self):
        pass


class Rig:
    """A router on a clock that the test turns, with no prober thread."""

    def __init__(self, **options):
        self.now = 0.0
        self.first = Probed()
        backends = {"first": self.first, "second": Probed()}
        self.router = Router(backends, clock=lambda: self.now, **options)
        self.router.close()

    def order(self):
        return [name for name, _ in self.router.route()]

    def seconds_until_back(self):
        start = self.now
        while self.router.down():
            self.now += 0.5
            self.router.probe()
        return self.now - start


@pytest.fixture
def rig():
    return Rig()


def test_an_outage_that_was_slow_to_find_is_not_paid_for_again(rig):
    rig.router.failed("first", Unavailable("silent"), seconds=4)
    assert rig.order() == ["second"]


def test_a_quick_refusal_is_tried_again_only_as_a_last_resort(rig):
    rig.router.failed("first", Unavailable("refused"), seconds=0.01)
    assert rig.order() == ["second", "first"]


def test_a_wrong_key_is_no_outage(rig):
    rig.router.failed("first", Unauthorized("wrong"), seconds=4)
    assert rig.order() == ["first", "second"]


def test_a_link_that_comes_and_goes_does_not_bring_a_backend_back(rig):
    rig.router.failed("first", Unavailable("down"), seconds=4)
    for rig.first.up in [True, False] * 5:
        rig.now += 10
        rig.router.probe()
        assert rig.order()[0] == "second"
    rig.first.up = True
    rig.seconds_until_back()
    assert rig.order()[0] == "first"


def test_a_backend_that_passes_probes_but_fails_turns_waits_longer_each_time(rig):
    waits = []
    for _ in range(4):
        rig.router.failed("first", Unavailable("500"), seconds=0.01)
        waits.append(rig.seconds_until_back())
    assert waits == [2, 3, 5, 9]


def test_retry_after_is_honoured(rig):
    rig.router.failed("first", Unavailable("429", retry_after=30), seconds=0.01)
    assert rig.order() == ["second"]
    assert rig.seconds_until_back() >= 30


def test_the_next_process_inherits_an_outage_until_one_probe_succeeds(tmp_path):
    Rig(outage_dir=tmp_path).router.failed("first", Unavailable("silent"), seconds=4)
    heir = Rig(outage_dir=tmp_path)
    assert heir.order() == ["second"]
    heir.router.probe()
    assert heir.order() == Rig(outage_dir=tmp_path).order() == ["first", "second"]
