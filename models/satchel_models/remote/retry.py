"""Waits out a short Retry-After. A long one is the router's business: another backend answers."""

import itertools
from collections.abc import Callable, Generator
from contextlib import closing
from threading import Event
from typing import TypeVar

import tenacity

from satchel_models.errors import Unavailable

LONGEST_WAIT = 3.0
ATTEMPTS = 3

Piece = TypeVar("Piece")
Pieces = Generator[Piece, None, None]


def honouring_retry_after(attempt: Callable[[], Pieces[Piece]], stop: Event) -> Pieces[Piece]:
    """Only the wait for the first piece is retried, so no text is ever repeated."""

    def begin() -> tuple[list[Piece], Pieces[Piece]]:
        pieces = attempt()
        return list(itertools.islice(pieces, 1)), pieces

    first, rest = tenacity.Retrying(
        retry=lambda state: _asked_wait(state) <= LONGEST_WAIT,
        wait=_asked_wait,
        stop=tenacity.stop_after_attempt(ATTEMPTS),
        sleep=tenacity.sleep_using_event(stop),
        reraise=True,
    )(begin)
    with closing(rest):
        yield from first
        yield from rest


def _asked_wait(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    if isinstance(error, Unavailable) and error.retry_after is not None:
        return error.retry_after
    return float("inf")
