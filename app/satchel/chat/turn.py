"""Answering one staged question: route, budget, stream, commit."""

import logging
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field

from satchel.backends import backend_error
from satchel.chat.budget import Plan
from satchel.chat.planner import Planner
from satchel.chat.reply import Context, Event, Reply
from satchel.chat.routing import Router
from satchel.chat.stream import Draft
from satchel.chat.summary import summarise
from satchel.errors import BackendError, InputTooLarge, NotFound
from satchel.store.changes import ReplyDetails
from satchel.store.records import Status
from satchel.store.store import Store
from satchel.store.turns import Staged, Turns
from satchel_models.backend import Backend, Finish, Reasoning, Request, Text
from satchel_models.errors import ContextOverflow, ModelError

log = logging.getLogger(__name__)

MAX_REFITS = 3


@dataclass
class Answering:
    store: Store
    turns: Turns
    router: Router
    planner: Planner
    staged: Staged
    draft: Draft
    on_text: Callable[[], None]
    # Nobody watches a queued question being answered, so stopping it only puts it back.
    watched: bool = True
    plan: Plan | None = None
    heard_at: float = 0.0  # the backend's last sign of life
    failures: list[BackendError] = field(default_factory=list)

    def run(self) -> Reply:
        staged = self.staged
        route = self.planner.route(staged.session_id, staged.options.backend, last_resort=True)
        for name, backend in route:
            self.heard_at = time.monotonic()
            try:
                finish = self._generate(name, backend)
            except InputTooLarge as error:
                self._fail_over(error)
            except ModelError as error:
                self.router.failed(name, error, time.monotonic() - self.heard_at)
                self._fail_over(backend_error(error, name))
            else:
                if finish:
                    self.router.succeeded(name)
                return self._commit(finish)
        return self._give_up()

    def _generate(self, name: str, backend: Backend) -> Finish | None:
        """Fit the prompt and stream, refitting when a refusal shows the window to be smaller."""
        for _ in range(MAX_REFITS):
            try:
                return self._stream(name, backend)
            except ContextOverflow:
                self._discard_text()
                with suppress(ModelError):  # the refit then trims instead
                    session_id = self.staged.session_id
                    summarise(self.store, session_id, backend, self.draft.stop, at_once=True)
        return self._stream(name, backend)

    def _stream(self, name: str, backend: Backend) -> Finish | None:
        if self.draft.stop.is_set():
            return None
        self.plan = plan = self.planner.for_turn(self.staged, name, backend)
        if self.draft.backend != name:
            self.draft.emit(Event("backend", backend=name))
        temperature = self.staged.options.temperature
        request = Request(plan.messages, plan.max_tokens, temperature, self.staged.scope)
        with closing(backend.stream(request, self.draft.stop)) as pieces:
            for piece in pieces:
                self.heard_at = time.monotonic()
                match piece:
                    case Text(text):
                        self.draft.emit(Event("token", text, name))
                        self.on_text()
                    case Reasoning(text):
                        self.draft.emit(Event("reasoning", text, name))
                    case Finish():
                        self.planner.overcounts.learn(name, backend, plan, piece)
                        return piece
        return None

    def _fail_over(self, failure: BackendError) -> None:
        self._discard_text()
        self.failures.append(failure)
        self.plan = self.draft.backend = None
        # An outage needs nothing from the user. A wrong key or a spent budget does.
        if failure.code in ("unavailable", "context_overflow"):
            log.info("%s", failure)
        else:
            log.warning("%s", failure)
            self.draft.emit(Event("error", backend=failure.backend, exception=failure))

    def _discard_text(self) -> None:
        if self.draft.text or self.draft.reasoning:
            self.draft.emit(Event("restart", backend=self.draft.backend))
            self.on_text()

    def _commit(self, finish: Finish | None) -> Reply:
        draft, plan = self.draft, self.plan
        status: Status = "interrupted"
        if finish:
            status = "truncated" if finish.reason == "length" else "complete"
        elif not self.watched:
            return self._queue()
        usage = finish or Finish("stop")
        citations = list(plan.kept.question.chunks) if plan and plan.kept.question else []
        context = _context(plan, usage) if plan else Context()
        details = ReplyDetails(backend=draft.backend) if draft.backend else ReplyDetails()
        if plan:
            details["prompt_tokens"] = context.prompt_tokens
        if usage.completion_tokens is not None:
            details["completion_tokens"] = usage.completion_tokens
        if draft.reasoning:
            details["reasoning"] = draft.reasoning
        if citations:
            details["chunk_ids"] = [chunk.id for chunk in citations]
        reply_id = self.turns.commit(self.staged, draft.text, status, details)
        if reply_id is None:
            raise NotFound(f"Session {self.staged.session_id!r} was deleted while being answered.")
        return Reply(
            session_id=self.staged.session_id,
            id=reply_id,
            status=status,
            text=draft.text,
            reasoning=draft.reasoning,
            backend=draft.backend,
            completion_tokens=usage.completion_tokens,
            citations=citations,
            context=context,
            notices=self._notices(),
        )

    def _give_up(self) -> Reply:
        """No backend answered. Wait for one, unless none ever could."""
        allowed = self.planner.allowed(self.staged.session_id, self.staged.options.backend)
        refusals = [failure for failure in self.failures if failure.code != "unavailable"]
        if len(refusals) < len(allowed) or not refusals:
            return self._queue()
        if fixable := [f for f in refusals if f.code not in ("context_overflow", "rejected")]:
            self.turns.queue(self.staged)
            raise fixable[0]
        self.turns.abandon(self.staged)
        raise max(refusals, key=lambda failure: getattr(failure, "window", 0))

    def _queue(self) -> Reply:
        self.turns.queue(self.staged)
        return Reply(session_id=self.staged.session_id, status="queued", notices=self._notices())

    def _notices(self) -> list[str]:
        return [str(failure) for failure in self.failures]


def _context(plan: Plan, usage: Finish) -> Context:
    return Context(
        window=plan.window,
        prompt_tokens=usage.prompt_tokens or plan.prompt_tokens,
        cached_tokens=usage.cached_tokens or 0,
        dropped_messages=plan.dropped_messages,
        chunks=plan.chunks,
    )
