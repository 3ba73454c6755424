"""A hub's routes for inviting and joining."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, TypeVar

from fastapi import APIRouter, Depends, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ValidationError

from satchel.base.errors import InvalidInput, NotFound, NotPermitted
from satchel.hub import wire
from satchel.server.authentication import Authenticator
from satchel.server.invitations import Invitations
from satchel_sync.server.bodies import read_body

MAX_GUESSES = 5
GUESS_SECONDS = 60.0

_STATUSES = {InvalidInput: 400, NotPermitted: 403, NotFound: 404}

_Body = TypeVar("_Body", bound=BaseModel)


class Guesses:
    """Counts wrong codes by address. Right ones cost nothing, so a class can join at once."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._wrong: list[tuple[float, str]] = []

    @contextmanager
    def attempt(self, address: str) -> Iterator[None]:
        """One at a time, or guesses that came together would all pass before any was counted."""
        with self._lock:
            now = self._clock()
            self._wrong = [each for each in self._wrong if now - each[0] < GUESS_SECONDS]
            times = [at for at, whose in self._wrong if whose == address]
            if len(times) >= MAX_GUESSES:
                wait = math.ceil(times[0] + GUESS_SECONDS - now)
                cause = f"This computer has tried too many wrong codes. Try again in {wait} s."
                raise HTTPException(429, cause, {"Retry-After": str(wait)})
            try:
                yield
            except (InvalidInput, NotFound):
                self._wrong.append((now, address))
                raise


def admission_routes(invitations: Invitations, authenticate: Authenticator) -> APIRouter:
    routes, guesses = APIRouter(tags=["hub"]), Guesses()

    @routes.post(wire.JOIN_PATH)
    async def join(http: Request) -> wire.Admission:
        """Exchange a join code for a token."""
        request = await _body(http, wire.JoinRequest)

        def redeem() -> wire.Admission:
            with _refusals(), guesses.attempt(http.client.host if http.client else ""):
                return invitations.redeem(request)

        return await run_in_threadpool(redeem)

    @routes.post(wire.INVITE_PATH)
    async def invite(http: Request, by: Annotated[str, Depends(authenticate)]) -> wire.Invited:
        """Make a join code, as a teacher."""
        request = await _body(http, wire.InviteRequest)
        with _refusals():
            return await run_in_threadpool(
                invitations.invite, request.name, teacher=request.teacher, by=by
            )

    return routes


async def _body(http: Request, expected: type[_Body]) -> _Body:
    try:
        return expected.model_validate_json(await read_body(http, wire.MAX_BODY_BYTES))
    except ValidationError:
        fields = ", ".join(expected.model_fields)
        raise HTTPException(400, f"The body must be a JSON object with {fields}.") from None


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except (InvalidInput, NotPermitted, NotFound) as refusal:
        raise HTTPException(_STATUSES[type(refusal)], str(refusal)) from None
