"""One turn. Start reading at `LiveTurn.steps`."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any, cast

from satchel.base.errors import BackendError, InputTooLarge, NotFound
from satchel.chat import sessions
from satchel.chat.extension import Brief, Pieces, TurnExtension
from satchel.chat.journal import Journal, Staged
from satchel.chat.ops import ReplyDetails
from satchel.chat.planner import Planner
from satchel.chat.records import MessageStatus
from satchel.chat.reply import Draft, Event, Reply
from satchel.chat.sessions import SessionEditor
from satchel.prompt.budget import Context, Fitted, Plan
from satchel.routing.backends import backend_error
from satchel.routing.router import Router
from satchel.store import Store
from satchel_models.backend import Backend, Finish, Reasoning, Request, Text
from satchel_models.errors import ContextOverflow, ModelError

log = logging.getLogger(__name__)

MAX_REFITS = 3
NO_BACKEND = (
    "No backend may answer this. The proxy needs `satchel login`, and a local-only session needs "
    "a llama backend in [chat] backends."
)

Stage = Callable[[SessionEditor], Staged]


class LiveTurn:
    """Nobody watches a queued question being answered, so stopping that only puts it back."""

    staged: Staged  # from the moment that its question is written

    def __init__(
        self,
        store: Store,
        journal: Journal,
        router: Router,
        planner: Planner,
        *,
        watched: bool,
        on_text: Callable[[], None],
    ) -> None:
        self.draft = Draft()
        self.watched = watched
        self._store = store
        self._journal = journal
        self._router = router
        self._planner = planner
        self._on_text = on_text
        self._failures: list[BackendError] = []
        self._heard_at = 0.0  # the backend's last sign of life
        self._extensions: list[TurnExtension] = []
        self._fitted: Fitted | None = None
        self._raw = ""  # the text before any filter

    @property
    def is_staged(self) -> bool:
        return hasattr(self, "staged")

    def steps(self, session_id: str, local_only: bool, stage: Stage) -> Iterator[Reply | None]:
        """Yields twice: when the question is on disk, and then the reply.

        The caller's thread takes the first step, and a thread of the turn's own the second.
        """
        # Stage: one transaction stores the question, its op, and that a reply is owed.
        with sessions.edit(self._store, session_id, local_only=local_only) as session:
            self.staged = staged = stage(session)
        yield None

        # Route: by preference, passing over what is known to be down.
        planner, stop = self._planner, self.draft.stop
        for name, backend in planner.route(session_id, staged.options.backend, last_resort=True):
            self._heard_at = time.monotonic()
            for refits in range(MAX_REFITS + 1):
                if stop.is_set():
                    yield self._commit(None)
                    return
                try:
                    # Budget: fit the prompt to this window, here or on the backend's server.
                    brief, self._extensions = planner.brief(session_id, name, backend, staged)
                    if brief.delegate:
                        pieces = brief.delegate(stop)
                    else:
                        pieces = self._ask(brief, planner.fit(brief))
                    # Stream: listeners get each piece, and the text so far is saved.
                    finish = self._stream(brief, pieces)
                except (ModelError, InputTooLarge) as error:
                    if self._is_ending():
                        finish = None
                    elif isinstance(error, ContextOverflow) and refits < MAX_REFITS:
                        self._make_room(backend)
                        continue
                    else:
                        self._fail_over(name, error)
                        break
                # Commit: one transaction stores the reply and its op, and that nothing is owed.
                reply = self._commit(finish)
                yield self._after_commit(brief, reply) if finish else reply
                return
        yield self._give_up()

    def _ask(self, brief: Brief, plan: Plan) -> Pieces:
        yield plan.fitted()
        request = Request(plan.messages, plan.max_tokens, brief.temperature, brief.scope)
        with closing(brief.backend.stream(request, self.draft.stop)) as pieces:
            for piece in pieces:
                if isinstance(piece, Finish):
                    self._router.overcounts.learn(brief.name, brief.backend, plan.messages, piece)
                yield piece

    def _stream(self, brief: Brief, pieces: Pieces) -> Finish | None:
        """None if the turn was stopped."""
        with closing(pieces):
            for piece in pieces:
                self._heard_at = time.monotonic()
                match piece:
                    case Fitted():
                        self._fitted = piece
                        self._planner.keep_trim(brief, piece.trim_point)
                        if self.draft.backend != brief.name:
                            self.draft.emit(Event("backend", backend=brief.name))
                    case Text(text):
                        self._raw += text
                        for extension in reversed(self._extensions):
                            text = extension.filter(text)
                        self._say(text)
                    case Reasoning(text):
                        self.draft.emit(Event("reasoning", text, brief.name))
                    case Finish():
                        self._router.succeeded(brief.name)
                        return piece
        return None

    def _say(self, text: str) -> None:
        if text:
            self.draft.emit(Event("token", text, self.draft.backend))
            self._on_text()

    def _is_ending(self) -> bool:
        # As the interpreter exits, a local model closes before the turn is told to stop.
        return self.draft.stop.is_set() or not threading.main_thread().is_alive()

    def _make_room(self, backend: Backend) -> None:
        """A refusal has shown the window to be smaller. Failing a summary, the refit trims."""
        self._discard_text()
        with suppress(ModelError):
            self._planner.summarise(self.staged.session_id, backend, self.draft.stop, at_once=True)

    def _fail_over(self, name: str, error: ModelError | InputTooLarge) -> None:
        if isinstance(error, ModelError):
            self._router.failed(name, error, time.monotonic() - self._heard_at)
        failure = backend_error(error, name) if isinstance(error, ModelError) else error
        self._discard_text()
        self._failures.append(failure)
        self._fitted = self.draft.backend = None
        if is_warned_of(failure):
            log.warning("%s", failure)
            self.draft.emit(Event("error", backend=failure.backend, exception=failure))
        else:
            log.info("%s", failure)

    def _discard_text(self) -> None:
        self._extensions, self._raw = [], ""
        if self.draft.text or self.draft.reasoning:
            self.draft.emit(Event("restart", backend=self.draft.backend))
            self._on_text()

    def _commit(self, finish: Finish | None) -> Reply:
        status: MessageStatus = "interrupted"
        if finish:
            status = "truncated" if finish.reason == "length" else "complete"
        elif not self.watched:
            return self._queue()
        held = ""
        for extension in reversed(self._extensions):
            held = extension.filter(held) + extension.flush(whole=status == "complete")
        self._say(held)
        staged, reply = self.staged, self._reply(status, finish or Finish("stop"))
        with sessions.edit(self._store, staged.session_id) as session:
            details = _details(reply, self._fitted.fact_ids if self._fitted else [])
            if not (id := self._journal.commit(session, staged, reply.text, status, details)):
                raise NotFound(f"Session {session.id!r} was deleted while being answered.")
            reply = replace(reply, id=id)
            for extension in reversed(self._extensions):
                reply = extension.at_commit(session, reply)
        if self._raw != reply.text:
            self._planner.keep_raw(staged.scope, id, self._raw)
        return reply

    def _after_commit(self, brief: Brief, reply: Reply) -> Reply:
        for extension in reversed(self._extensions):
            reply = extension.after_commit(self.staged, brief, reply, self.draft.stop)
        return reply

    def _reply(self, status: MessageStatus, usage: Finish) -> Reply:
        context = self._fitted.context if self._fitted else Context()
        return Reply(
            session_id=self.staged.session_id,
            status=status,
            text=self.draft.text,
            reasoning=self.draft.reasoning,
            backend=self.draft.backend,
            completion_tokens=usage.completion_tokens,
            citations=self._fitted.citations if self._fitted else [],
            context=replace(
                context,
                prompt_tokens=usage.prompt_tokens or context.prompt_tokens,
                cached_tokens=usage.cached_tokens or 0,
            ),
            notices=self._notices(),
        )

    def _give_up(self) -> Reply:
        """No backend answered. Wait for one, unless none ever could."""
        allowed = self._planner.allowed(self.staged.session_id, self.staged.options.backend)
        refusals = [failure for failure in self._failures if failure.code != "unavailable"]
        if not allowed:
            return replace(self._queue(), notices=[NO_BACKEND])
        if len(refusals) < len(allowed):
            return self._queue()
        if fixable := [f for f in refusals if f.code not in ("context_overflow", "rejected")]:
            self._journal.queue(self.staged)
            raise fixable[0]
        self._journal.abandon(self.staged)
        raise max(refusals, key=lambda failure: getattr(failure, "window", 0))

    def _queue(self) -> Reply:
        self._journal.queue(self.staged)
        return Reply(session_id=self.staged.session_id, status="queued", notices=self._notices())

    def _notices(self) -> list[str]:
        return [str(failure) for failure in self._failures]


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
