"""Answers a proxy call from the first upstream that can, within the caller's budgets."""

import logging
import time
from collections.abc import Callable, Collection, Generator
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import TypeVar

from sqlalchemy import Engine

from satchel.base.workers import Stop, Worker
from satchel.routing.router import Router
from satchel.server import metrics
from satchel.server.ledger import Tab, Usage
from satchel.server.settings import Budgets
from satchel.server.shared_model import SharedModel
from satchel_models.backend import (
    Backend,
    Caching,
    Finish,
    Piece,
    PromptMessage,
    Queued,
    Request,
    Retraction,
)
from satchel_models.errors import (
    BudgetSpent,
    Busy,
    ContextOverflow,
    ModelError,
    Rejected,
    Unauthorized,
    Unavailable,
    Unsupported,
)
from satchel_models.remote import proxy_wire as wire

log = logging.getLogger(__name__)

LOOKOUT_SECONDS = 15.0

T = TypeVar("T")
Stream = Callable[[Request, Stop], Generator[Piece, None, None]]
Emit = Callable[[wire.Frame], None]
# The request for one upstream, and the window that its prompt was fitted to, if that is known.
Prepare = Callable[[str, Backend], tuple[Request, int | None]]


class Final(Exception):
    """Carries an error that is no upstream's fault, so that no other is tried."""

    def __init__(self, error: ModelError) -> None:
        self.error = error


class Upstreams:
    def __init__(
        self, router: Router, engine: Engine, budgets: Budgets, trusted: Collection[str]
    ) -> None:
        self.trusted = trusted
        self.overcounts = router.overcounts
        self._router = router
        self._engine = engine
        self._budgets = budgets
        self._shared = {
            name: SharedModel(backend)
            for name, backend in router.backends.items()
            if isinstance(backend, Caching)
        }
        self._lookout = Worker("lookout", self._look_out)

    def start(self) -> None:
        """Where the server's own model can stand in for providers, keep watch on those."""
        if 0 < len(self._shared) < len(self._router.backends):
            self._lookout.wake()

    def forget(self, account: str) -> None:
        """The account has erased something, which a model's cache may hold."""
        for model in self._shared.values():
            model.forget(account)

    def close(self) -> None:
        self._lookout.close(timeout=0)
        for model in self._shared.values():
            model.close()

    def window(self) -> int:
        """The window of the upstream that would answer now."""

        def attempt(name: str, backend: Backend) -> int:
            if name in self._router.down():
                backend.probe()  # a device takes this answer to mean that it can come back
            return backend.window()

        return self._with_failover(attempt)

    def chat(
        self,
        account: str,
        scope: str | None,
        prepare: Prepare,
        emit: Emit,
        stop: Stop,
        *,
        trusted: bool = False,
    ) -> None:
        """Emit a reply's frames, or raise. The call is settled before its last frame."""
        call = _Call(Tab(self._engine, self._budgets, account, scope), emit, stop)
        outcome = "error"

        def attempt(name: str, backend: Backend) -> wire.Done | None:
            asked, fitted_to = prepare(name, backend)
            shared = self._shared.get(name)
            stream: Stream = partial(shared.stream, account) if shared else backend.stream
            if not (finish := call.answer(asked, fitted_to, name, backend, stream)):
                return None
            self.overcounts.learn(name, backend, asked, finish)
            self._router.succeeded(name)
            return wire.Done(finish=wire.WireFinish.model_validate(finish), window=backend.window())

        try:
            # Once the device has shown some text, another upstream's cannot follow it.
            done = self._with_failover(attempt, may_go_on=lambda: not call.said, trusted=trusted)
            outcome = done.finish.reason if done else "disconnected"
        except ModelError as error:
            outcome = wire.FailureFrame.of(error).kind
            raise
        finally:
            call.tab.settle(outcome, call.usage)
            metrics.count_call(outcome, call.usage)
        if done:
            emit(done)

    def _look_out(self) -> float:
        self._router.look_out()
        return LOOKOUT_SECONDS

    def _with_failover(
        self,
        attempt: Callable[[str, Backend], T],
        may_go_on: Callable[[], bool] = lambda: True,
        *,
        trusted: bool = False,
    ) -> T:
        failures: list[ModelError] = []
        for name, backend in self._router.route():
            if trusted and name not in self.trusted:
                continue
            began = time.monotonic()
            try:
                return attempt(name, backend)
            except Final as final:
                raise final.error from None
            except Busy as busy:
                failures.insert(0, busy)  # the device must not take another's failure for an outage
            except ModelError as error:
                self._router.failed(name, error, time.monotonic() - began)
                if not isinstance(error, Rejected):  # whose text can quote the prompt
                    log.warning("Upstream %s failed: %s", name, error)
                if not may_go_on():
                    raise _for_the_device(name, error) from None
                failures.append(_for_the_device(name, error))
        if trusted and all(isinstance(each, Unavailable) for each in failures):
            # No outage, or the device would stop asking the upstreams that do answer.
            raise Rejected("The server has no model in reach whose marks count.")
        if others := [each for each in failures if not isinstance(each, Unsupported)]:
            raise others[0]
        if failures and not self._router.down():  # one that is down may yet honour the request
            raise failures[0]
        if self._router.backends:
            raise Unavailable("The server's upstream models are all out of reach.")
        raise Unavailable("The server has no upstream model. Its operator adds one with --config.")


class _Call:
    def __init__(self, tab: Tab, emit: Emit, stop: Stop) -> None:
        self.tab = tab
        self.usage = Usage()
        self.said: list[str] = []
        self._emit = emit
        self._stop = stop

    def answer(
        self, asked: Request, fitted_to: int | None, name: str, backend: Backend, stream: Stream
    ) -> Finish | None:
        """One upstream's attempt. None means that the device hung up."""
        window = backend.window()
        prompt_tokens = backend.count(asked.messages, asked.controls)
        # Some upstreams truncate in silence, so a prompt fitted to a larger one goes back.
        fitted = fitted_to is not None and fitted_to <= window
        if not fitted and prompt_tokens + asked.max_tokens > window:
            detail = f"the prompt needs about {prompt_tokens} tokens and the window is {window}"
            raise Final(ContextOverflow(detail, window=window, prompt_tokens=prompt_tokens))
        try:
            allowed = self.tab.reserve(name, prompt_tokens, asked.max_tokens)
        except BudgetSpent as spent:
            raise Final(spent) from None
        # No scope: a model on the server must save no conversation that a delete cannot reach.
        request = replace(asked, max_tokens=allowed, scope=None)
        finish = self._stream(backend, stream, request, prompt_tokens)
        if finish and finish.reason == "length" and allowed < asked.max_tokens:
            raise Final(self.tab.spent())
        return finish

    def _stream(
        self, backend: Backend, stream: Stream, request: Request, prompt_tokens: int
    ) -> Finish | None:
        finish, ahead = None, 0
        try:
            with closing(stream(request, self._stop)) as pieces:
                for piece in pieces:
                    if isinstance(piece, Finish):
                        finish = piece
                        continue
                    if isinstance(piece, Queued):
                        self._emit(wire.PlaceFrame(ahead=(ahead := piece.ahead)))
                        continue
                    if isinstance(piece, Retraction):
                        self.said.clear()  # it is said again, and must be charged once
                    self.said.append(piece.text)
                    self._emit(wire.Delta.of(piece))
        except ContextOverflow as overflow:
            overflow.window = backend.window()
            raise Final(overflow) from None
        finally:
            if finish or self.said or (self._stop.is_set() and not ahead):
                self.usage = self._measure(
                    backend, request, prompt_tokens, finish or Finish("stop")
                )
        return finish

    def _measure(
        self, backend: Backend, request: Request, prompt_tokens: int, reported: Finish
    ) -> Usage:
        if reported.prompt_tokens and reported.completion_tokens is not None:
            cached = reported.cached_tokens or 0
            return Usage(reported.prompt_tokens, reported.completion_tokens, cached)
        said = PromptMessage("assistant", "".join(self.said), reported.tool_calls)
        reply = backend.count([said]) - backend.count([])
        return Usage(prompt_tokens, min(reply, request.max_tokens), estimated=True)


def _for_the_device(name: str, error: ModelError) -> ModelError:
    """The details, such as addresses and variables, are for the operator's log."""
    upstream = f"The server's upstream {name!r}"
    if isinstance(error, Unavailable):
        return Unavailable(f"{upstream} is out of reach.", retry_after=error.retry_after)
    if isinstance(error, Unauthorized):
        return Unauthorized(f"{upstream} refused the server's API key. Tell its operator.")
    if isinstance(error, BudgetSpent):
        return BudgetSpent(f"{upstream} has used up its quota. Tell the server's operator.")
    if isinstance(error, Unsupported):
        return Unsupported(f"{upstream} cannot honour the request: {error}")
    return Rejected(f"{upstream} refused the request: {error}")
