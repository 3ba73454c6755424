"""The size of an exchange, on links whose times are worked out and not measured."""

import pytest

from satchel_sync import wire
from satchel_sync.pace import START_BYTES, LinkPace


def exchanges(pace, count, *, bandwidth, round_trip):
    """The seconds that each of so many full exchanges takes."""
    times = []
    for _ in range(count):
        times.append(round_trip + pace.room / bandwidth)
        pace.carried(pace.room, times[-1])
    return times


def test_a_good_link_gets_the_largest_batch_at_the_third_exchange():
    pace = LinkPace()
    exchanges(pace, 2, bandwidth=50e6, round_trip=0.02)
    assert (pace.room, pace.is_quick) == (wire.MAX_BATCH_BYTES, True)


@pytest.mark.parametrize("bandwidth", [5_000, 20_000, 100_000])
@pytest.mark.parametrize("round_trip", [0.0, 0.3, 0.8, 2.0])
def test_exchanges_settle_short_and_keep_the_link_busy(bandwidth, round_trip):
    times = exchanges(LinkPace(), 8, bandwidth=bandwidth, round_trip=round_trip)
    assert 3 * round_trip <= times[-1] <= max(1.1, 4.1 * (round_trip + 1024 / bandwidth))
    assert times[-1] >= 0.9


def test_breaks_shrink_to_the_least_and_a_good_link_recovers():
    pace = LinkPace(wire.MAX_BATCH_BYTES)
    for _ in range(6):
        pace.broke(silently=False)
    assert pace.room == pace.start == wire.MIN_PIECE_BYTES
    exchanges(pace, 7, bandwidth=50e6, round_trip=0.02)
    assert (pace.room, pace.start) == (wire.MAX_BATCH_BYTES, START_BYTES)


def test_each_sync_starts_small_again():
    pace = LinkPace(wire.MAX_BATCH_BYTES)
    pace.begin()
    assert pace.room == START_BYTES
