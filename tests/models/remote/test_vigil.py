"""When a request counts as quiet, lost or stalled, with the real constants on a made-up clock."""

import random
from dataclasses import dataclass, field

import pytest

from satchel_models.backend import Reasoning, Text
from satchel_models.errors import Unavailable, Unreachable
from satchel_models.remote.vigil import Patience, RoundTrip, Vigil

STEP = 0.05
PROVIDER = Patience(first_piece=120)
PROXY = Patience(line=20, heartbeats=True)
WORD, THOUGHT, BEAT = Text("word"), Reasoning("hmm"), None


@dataclass
class Outcome:
    first: dict = field(default_factory=dict)  # when each contact was first reported
    contacts: list = field(default_factory=list)
    checks: int = 0
    failure: Unavailable | None = None
    ended: float = 0.0


def every(seconds, start, end, line):
    return [(start + n * seconds, line) for n in range(round((end - start) / seconds))]


def known(seconds):
    round_trip = RoundTrip()
    round_trip.took(seconds)
    return round_trip


def run(lines, patience, round_trip, *, check_takes=lambda _: 0.02, ends=True):
    """`lines` are the moments at which each arrives. Unless the reply `ends`, silence follows."""
    vigil, outcome = Vigil("host", round_trip, patience, 500, 0.0), Outcome()
    lines, now, began, takes = list(lines), 0.0, 0.0, 0.0
    while (lines or not ends) and not outcome.failure:
        now += STEP
        while lines and lines[0][0] <= now:
            vigil.received_line(now)
            if piece := lines.pop(0)[1]:
                vigil.received_piece(piece, now)
        if vigil.is_checking:
            if now - began >= takes:
                vigil.check_answered(takes, now)
        elif vigil.begin_check(now):
            began, takes = now, check_takes(now)
            outcome.checks += 1
        if (contact := vigil.contact(now)) and [contact] != outcome.contacts[-1:]:
            outcome.contacts.append(contact)
            outcome.first.setdefault(contact, now)
        outcome.failure, outcome.ended = vigil.failure(now), now
    return outcome


def silent_from(moment):
    return lambda now: 0.02 if now < moment else float("inf")


@pytest.mark.parametrize("patience", [PROVIDER, PROXY])
@pytest.mark.parametrize(
    ("lines", "moment"),
    [
        ([], 0),
        (every(0.25, 0, 10, BEAT), 10),
        ([(0, BEAT), *every(0.05, 30, 30.3, WORD)], 30.3),
        ([*every(1, 0, 10, BEAT), *every(0.05, 10, 13, WORD)], 13),
    ],
    ids=["at once", "between heartbeats", "after thinking", "after an older server's heartbeats"],
)
def test_a_quick_link_that_goes_silent_is_soon_lost(patience, lines, moment):
    patience = PROVIDER if moment > 20 else patience
    outcome = run(lines, patience, known(0.02), check_takes=silent_from(moment), ends=False)

    assert outcome.contacts[-2:] == ["quiet", "lost"]
    assert moment < outcome.first["quiet"] < moment + 1
    assert moment + 1 < outcome.first["lost"] < moment + 1.8
    assert isinstance(outcome.failure, Unreachable)
    assert outcome.ended < moment + 5


@pytest.mark.parametrize("delay", [0.4, 0.8], ids=["there and back", "each way"])
@pytest.mark.parametrize("beat", [None, 0.25, 1], ids=["provider", "proxy", "older proxy"])
def test_a_slow_link_and_a_thinking_model_keep_their_turn(delay, beat):
    chance, round_trip = random.Random(1), RoundTrip()

    def one_way():
        return delay * chance.uniform(0.5, 1.5)

    for turn in range(100):
        sent, arrived, lines = one_way(), 0.0, []
        for moment, line in [
            *(every(beat, 0, 30, BEAT) if beat else []),
            *every(0.1, 30, 32, WORD),
        ]:
            lines.append((arrived := max(arrived, sent + moment + one_way()), line))
        round_trip = round_trip if turn % 3 else RoundTrip()  # every third has no history
        patience = PROXY if beat else PROVIDER
        outcome = run(lines, patience, round_trip, check_takes=lambda _: one_way() + one_way())

        assert not {"lost", "stalled"} & outcome.first.keys()
        assert outcome.failure is None
        assert outcome.checks <= 12


def test_a_delay_that_has_just_grown_is_learnt_from_the_first_check():
    outcome = run([(30, WORD)], PROVIDER, known(0.02), check_takes=lambda now: 1.1 + (now > 2))

    assert outcome.contacts == ["quiet", "heard"]


@pytest.mark.parametrize("gap", [0.25, 0.5, 1, 3])
def test_a_steady_rhythm_needs_no_checks(gap):
    outcome = run(every(gap, 0, 60, WORD), PROVIDER, known(0.02))

    assert outcome.contacts == ["heard"]
    assert outcome.checks <= 6


@pytest.mark.parametrize(
    ("patience", "lines", "stalled", "failed"),
    [
        (PROVIDER, every(0.05, 0, 1, WORD), 6, 61),
        (PROXY, [*every(0.05, 0, 1, WORD), *every(0.25, 1, 99, BEAT)], 6, 61),
        (PROXY, every(0.25, 0, 1, BEAT), 6, 21),
        (PROXY, [], 5, 20),
        (PROVIDER, every(3, 0, 12, WORD), 18, 69),
        (PROVIDER, [(0, THOUGHT), (30, WORD)], 35, 90),
        (PROVIDER, [(0, THOUGHT)], 45, 120),
    ],
    ids=["text", "upstream", "heartbeats", "head", "slow model", "after a pause", "reasoning"],
)
def test_a_reply_stalls_while_its_server_lives(patience, lines, stalled, failed):
    outcome = run(lines, patience, known(0.02), ends=False)

    assert outcome.contacts == ["heard", "stalled"]
    assert outcome.first["stalled"] == pytest.approx(stalled, abs=0.5)
    assert outcome.ended == pytest.approx(failed, abs=0.5)
    assert type(outcome.failure) is Unavailable


def test_an_upload_that_moves_has_no_deadline():
    vigil = Vigil("host", known(0.02), PROXY, 500, 0.0)
    for second in range(1, 300):
        vigil.begin_check(second - 0.6)  # which waits behind the upload, and is never answered
        assert vigil.contact(second) != "lost"
        assert vigil.failure(second) is None
        vigil.uploaded(second)
