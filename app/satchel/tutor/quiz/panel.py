"""The backends that are trusted to mark free text and to write questions."""

import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from satchel.base.workers import Stop
from satchel.routing.backends import backend_error
from satchel.routing.completion import complete
from satchel.routing.router import Router
from satchel_models.backend import Backend, Contact, PromptMessage, Request, Vouching
from satchel_models.errors import ModelError, Unavailable, Unreachable

MIN_REPLY_TOKENS = 160
MAX_REPLY_TOKENS = 4096  # a reasoning model spends most of them before it answers

NONE_IN_REACH = "No backend that may mark is in reach."
STOPPED = "The marking was stopped."


class Unheard(Exception):
    """No backend gave a reply. The text says why, for the learner."""

    @property
    def needs_mending(self) -> bool:
        return str(self) not in (NONE_IN_REACH, STOPPED)


class Opinion(NamedTuple):
    text: str
    grader: str  # the backend and its model
    tokens: int  # of the prompt and the reply


@dataclass(frozen=True, slots=True, kw_only=True)
class Summons:
    """Who may be asked, and how."""

    stop: Stop
    local_only: bool = False  # its text never leaves the process
    remote_only: bool = False
    only: str | None = None
    unasked: bool = False  # nobody waits, so a backend that is down is left alone
    background: bool = False  # it is no part of a turn, so it goes behind other people's
    scope: str | None = None  # whose token budget it spends
    max_tokens: int = MAX_REPLY_TOKENS
    temperature: float | None = 0


class Panel:
    def __init__(self, router: Router, trusted: Collection[str]) -> None:
        self._router = router
        self._trusted = trusted

    def members(self, summons: Summons) -> Iterator[tuple[str, Backend]]:
        """By preference. A server is asked whether it has such a model itself."""
        for name, backend in self._router.route(last_resort=not summons.unasked):
            barred = summons.remote_only if backend.on_device else summons.local_only
            allowed = summons.only in (None, name) and not barred
            if name in self._trusted and allowed and self._vouches(name, backend):
                yield name, backend

    def ask(
        self,
        prompts: Sequence[Sequence[PromptMessage]],
        grammar: str,
        summons: Summons,
    ) -> Opinion:
        """The first member's reply to the first prompt that fits it. Raises `Unheard`."""
        why = NONE_IN_REACH
        for name, backend in self.members(summons):
            began = time.monotonic()
            try:
                if opinion := _hear(name, backend, prompts, grammar, summons):
                    self._router.succeeded(name)
                    return opinion
                why = f"It is too long for {name}."
            except ModelError as error:
                self._router.failed(name, error, time.monotonic() - began)
                why = why if isinstance(error, Unavailable) else str(backend_error(error, name))
        raise Unheard(why)

    def _vouches(self, name: str, backend: Backend) -> bool:
        began = time.monotonic()
        try:
            return not isinstance(backend, Vouching) or backend.has_trusted_model()
        except ModelError as error:
            self._router.failed(name, error, time.monotonic() - began)
            return False


def _hear(
    name: str,
    backend: Backend,
    prompts: Sequence[Sequence[PromptMessage]],
    grammar: str,
    summons: Summons,
) -> Opinion | None:
    """None where no prompt fits."""
    window = backend.window()
    prompt = next((p for p in prompts if backend.count(p) <= window - MIN_REPLY_TOKENS), None)
    if prompt is None:
        return None
    stop = summons.stop.branch()

    def watch(contact: Contact) -> None:
        if contact == "lost":  # the answer is safe, so nobody waits out a dead link
            stop.set()

    size = backend.count(prompt)
    room = min(summons.max_tokens, window - size)
    request = Request(
        prompt,
        room,
        summons.temperature,
        summons.scope,
        grammar,
        trusted=True,
        background=summons.background,
        watch=watch,
    )
    if (completion := complete(backend, request, stop)) is None:
        if summons.stop.is_set():
            raise Unheard(STOPPED)
        raise Unreachable("The link went silent.")
    grader = f"{name}: {completion.model}" if completion.model else name
    return Opinion(completion.text, grader, completion.tokens or size + room)
