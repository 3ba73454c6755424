from contextlib import ExitStack
from threading import Event

import pytest

from satchel.server.fair_queue import OVERDUE_SECONDS, FairQueue, Ticket


class Line:
    """A queue under a clock that moves only when told to."""

    def __init__(self):
        self.now = 0.0
        self.queue = FairQueue(lambda: self.now)
        self._places = {}

    def join(self, account, *, background=False):
        ticket = Ticket(account, background, self.now, Event())
        self._places[ticket] = place = ExitStack()
        place.enter_context(self.queue.holding(ticket))
        return ticket

    def leave(self, ticket):
        self._places.pop(ticket).close()

    def serve(self, turns, **seconds):
        """Who is served in the next turns, each taking a second unless it says otherwise."""
        served = ""
        for _ in range(turns):
            [ticket] = [each for each in self._places if each.called.is_set()]
            self.now += seconds.get(ticket.account, 1)
            self.leave(ticket)
            served += ticket.account
        return served


@pytest.fixture
def line():
    return Line()


def test_many_requests_get_an_account_no_more_turns_than_the_others(line):
    tickets = [line.join(account) for account in "aaaaaabbc"]
    assert [ticket.ahead for ticket in tickets] == [0, 3, 5, 6, 7, 8, 1, 4, 2]
    assert line.serve(9) == "abcabaaaa"


def test_long_replies_get_an_account_no_more_time_than_the_others(line):
    for account in "aaabbbbbbbb":
        line.join(account)
    assert line.serve(11, a=4) == "abbbbabbbba"


def test_an_account_that_comes_late_goes_next_but_has_saved_nothing_up(line):
    for account in "a" * 9:
        line.join(account)
    line.serve(5)
    for account in "bbb":
        line.join(account)
    assert line.serve(7) == "abababa"


def test_background_work_goes_behind_live_turns_and_gives_way_to_them(line):
    running = line.join("x", background=True)
    line.join("y", background=True)
    assert not running.stop.is_set()
    live = line.join("a")
    line.join("a")
    assert running.stop.is_set()
    assert line.queue.expected_wait(live) == 0
    assert line.serve(4) == "xaay"


def test_background_work_is_not_put_off_for_ever(line):
    for account in "aaaa":
        line.join(account)
    work = line.join("x", background=True)
    assert line.serve(2, a=OVERDUE_SECONDS / 2) == "aa"
    line.join("b")
    assert (work.called.is_set(), work.stop.is_set()) == (True, False)


def test_the_expected_wait_follows_the_turns_so_far_and_those_who_leave(line):
    line.join("a")
    line.serve(1, a=20)
    _, second, third = map(line.join, "abc")
    line.now += 5
    assert line.queue.expected_wait(third) == 35
    line.leave(second)
    assert line.queue.expected_wait(third) == 15
    line.now += 95
    assert line.queue.expected_wait(third) == 50
