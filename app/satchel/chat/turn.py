"""Answering one staged question: route, budget, stream, commit."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from typing import Any, cast

from satchel.routing.backends import backend_error
from satchel.chat.asking import ask
from satchel.chat.planner import Planner
from satchel.chat.recall import note_gaps
from satchel.chat.reply import Context, Event, Fitted, Reply
from satchel.routing.router import Router
from satchel.chat.stream import Draft
from satchel.chat.summary import summarise
from satchel.base.errors import BackendError, InputTooLarge, NotFound
from satchel.store.changes import ReplyDetails
from satchel.store.records import Status
from satchel.store.store import Store
from satchel.store.turns import Staged, Turns
from satchel.tutor import gaps
from satchel_models.backend import Backend, Finish, Reasoning, Text
from satchel_models.errors import ContextOverflow, ModelError

log = logging.getLogger(__name__)

MAX_REFITS = 3
NO_BACKEND = (
    "No backend may answer this. The proxy needs `satchel login`, and a local-only session needs "
    "a llama backend in [chat] backends."
)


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
    fitted: Fitted | None = None
    gap_filter: gaps.GapFilter = field(default_factory=gaps.GapFilter)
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
                # As the interpreter exits, a local model closes before the turn is told to stop.
                if self.draft.stop.is_set() or not threading.main_thread().is_alive():
                    return self._commit(None)
                self.router.failed(name, error, time.monotonic() - self.heard_at)
                self._fail_over(backend_error(error, name))
            else:
                if finish is None:
                    return self._commit(None)
                self.router.succeeded(name)
                return self._graded(self._commit(finish), name, backend)
        return self._give_up()

    def _generate(self, name: str, backend: Backend) -> Finish | None:
        """Fit the prompt and stream, refitting when a refusal shows the window to be smaller."""
        for _ in range(MAX_REFITS):
            try:
                return self._stream(name, backend)
            except ContextOverflow:
                self._discard_text()
                with suppress(ModelError):  # the refit then trims instead
                    id, instructions = self.staged.session_id, self.planner.prompts.summary
                    summarise(self.store, id, instructions, backend, self.draft.stop, at_once=True)
        return self._stream(name, backend)

    def _stream(self, name: str, backend: Backend) -> Finish | None:
        if self.draft.stop.is_set():
            return None
        with closing(ask(self.planner, self.staged, name, backend, self.draft.stop)) as pieces:
            for piece in pieces:
                self.heard_at = time.monotonic()
                match piece:
                    case Fitted():
                        self.fitted = piece
                        if self.draft.backend != name:
                            self.draft.emit(Event("backend", backend=name))
                    case Text(text):
                        self._say(self.gap_filter.feed(text))
                    case Reasoning(text):
                        self.draft.emit(Event("reasoning", text, name))
                    case Finish():
                        return piece
        return None

    def _say(self, text: str) -> None:
        if text:
            self.draft.emit(Event("token", text, self.draft.backend))
            self.on_text()

    def _fail_over(self, failure: BackendError) -> None:
        self._discard_text()
        self.failures.append(failure)
        self.fitted = self.draft.backend = None
        if is_warned_of(failure):
            log.warning("%s", failure)
            self.draft.emit(Event("error", backend=failure.backend, exception=failure))
        else:
            log.info("%s", failure)

    def _discard_text(self) -> None:
        self.gap_filter = gaps.GapFilter()
        if self.draft.text or self.draft.reasoning:
            self.draft.emit(Event("restart", backend=self.draft.backend))
            self.on_text()

    def _commit(self, finish: Finish | None) -> Reply:
        status: Status = "interrupted"
        if finish:
            status = "truncated" if finish.reason == "length" else "complete"
        elif not self.watched:
            return self._queue()
        self._say(self.gap_filter.finish(whole=status == "complete"))
        usage = finish or Finish("stop")
        context = self.fitted.context if self.fitted else Context()
        reply = Reply(
            session_id=self.staged.session_id,
            status=status,
            text=self.draft.text,
            reasoning=self.draft.reasoning,
            backend=self.draft.backend,
            completion_tokens=usage.completion_tokens,
            citations=self.fitted.citations if self.fitted else [],
            prerequisite_gaps=self.gap_filter.concepts,
            context=replace(
                context,
                prompt_tokens=usage.prompt_tokens or context.prompt_tokens,
                cached_tokens=usage.cached_tokens or 0,
            ),
            notices=self._notices(),
        )
        with self.store.edit(reply.session_id) as writer:
            details = _details(reply, self.fitted.fact_ids if self.fitted else [])
            reply_id = self.turns.commit(writer, self.staged, reply.text, status, details)
            if reply_id is None:
                raise NotFound(f"Session {reply.session_id!r} was deleted while being answered.")
            gaps.remember(writer, reply.prerequisite_gaps)
            note_gaps(self.planner.facts, writer, reply.prerequisite_gaps)
        if self.gap_filter.raw != reply.text:
            self.planner.keep_raw(reply_id, self.gap_filter.raw)
        return replace(reply, id=reply_id)

    def _graded(self, reply: Reply, name: str, backend: Backend) -> Reply:
        grade = self.planner.tutor.grade(
            self.staged, reply.citations, name, backend, self.draft.stop
        )
        return replace(reply, grade=grade)

    def _give_up(self) -> Reply:
        """No backend answered. Wait for one, unless none ever could."""
        allowed = self.planner.allowed(self.staged.session_id, self.staged.options.backend)
        refusals = [failure for failure in self.failures if failure.code != "unavailable"]
        if not allowed:
            return replace(self._queue(), notices=[NO_BACKEND])
        if len(refusals) < len(allowed):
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


def is_warned_of(error: Exception) -> bool:
    """An outage needs nothing from the user. A wrong key or a spent budget does."""
    return isinstance(error, BackendError) and error.code not in ("unavailable", "context_overflow")


def _details(reply: Reply, fact_ids: list[str]) -> ReplyDetails:
    known: dict[str, Any] = {
        "backend": reply.backend,
        "prompt_tokens": reply.context.prompt_tokens,
        "completion_tokens": reply.completion_tokens,
        "reasoning": reply.reasoning,
        "chunk_ids": [chunk.id for chunk in reply.citations],
        "fact_ids": fact_ids,
    }
    return cast(ReplyDetails, {key: value for key, value in known.items() if value})
