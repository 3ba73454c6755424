"""One turn. Start reading at `LiveTurn.steps`."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any, cast

from satchel.base.errors import BackendError, InputTooLarge, NotFound, ReplyNotStored, StoreError
from satchel.chat import sessions, tool_calls
from satchel.chat.enforcement import before_stop, enforced, may_go_on, was_closed_early
from satchel.chat.extension import Pieces, ReadyReply, TurnExtension
from satchel.chat.journal import Journal, Staged
from satchel.chat.manuscript import Manuscript, Part
from satchel.chat.payloads import ReplyDetails
from satchel.chat.planner import Planner, Script
from satchel.chat.race import Race, Understudy
from satchel.chat.records import MessageStatus
from satchel.chat.reply import Event, LiveReply, Reply
from satchel.chat.sessions import SessionEditor
from satchel.prompt.budget import Context, Fitted
from satchel.routing.backends import backend_error
from satchel.routing.router import Router
from satchel.store import Store
from satchel_models.backend import Backend, Caching, Finish, Queued, Reasoning, Retraction, Text
from satchel_models.errors import Busy, ContextOverflow, ModelError, Rejected, Unsupported

log = logging.getLogger(__name__)

MAX_REFITS = 3
NO_BACKEND = (
    "No backend may answer this. The proxy needs `satchel login`, and a local-only session needs "
    "a llama backend in [chat] backends."
)
ANSWERED_ELSEWHERE = "This one goes to the next backend, to save you the wait."
CHANGE_IT = "Ask again with other options, or add a backend that can."
CLOSED_EARLY = "The JSON used all of max_tokens, so a text or list in it may be cut short."
ABRIDGED = "The tool results did not fit the window, so the model saw only part of them."
TOOLS_UNSEEN = "This reply was ready without a model, so none was offered the tools."
KEPT_IN_MEMORY = "The reply is stored as soon as that is mended, if Satchel stays open until then."

Stage = Callable[[SessionEditor], Staged]


class LiveTurn:
    """Stopping a queued question's answer that nobody watches only puts the question back."""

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
        self.live = LiveReply(watched=watched)
        self.obstacle = ""  # what the user must mend before it can be answered
        self._store = store
        self._journal = journal
        self._router = router
        self._planner = planner
        self._manuscript = Manuscript(self.live, on_text)
        self._failures: list[BackendError] = []
        self._unable: list[BackendError] = []  # those that could not honour the controls
        self._heard_at = 0.0  # the backend's last sign of life
        self._preferred: str | None = None
        self._understudy: Understudy | None = None
        self._cannot_continue: set[str] = set()
        self._closed_early = False
        self._unstored: Reply | None = None
        self._extensions: list[TurnExtension] = []

    @property
    def is_staged(self) -> bool:
        return hasattr(self, "staged")

    def steps(self, session_id: str, local_only: bool, stage: Stage) -> Iterator[Reply | None]:
        """Yields twice: when the question is on disk, and then the reply.

        The caller's thread takes the first step, and a thread of the turn's own the second.
        """
        # Stage: one transaction stores the question, its op, and that a reply is owed.
        with sessions.edit(self._store, session_id, local_only=local_only) as session:
            self.staged = stage(session)
        yield None

        # Route: by preference, passing over what is known to be down. Some replies need no model.
        if ready := self._prepare():
            yield self._commit_ready(ready)
            return
        route = self._route()
        for place, (name, backend) in enumerate(route):
            self._heard_at, others = time.monotonic(), route[place + 1 :]
            for refits in range(MAX_REFITS + 1):
                if self.live.stop.is_set():
                    yield self._commit(None)
                    return
                try:
                    # Budget: fit the prompt to this window, here or on the backend's server.
                    with self._race(backend, others) as race:
                        script = self._script(name, backend, self._patience(others))
                        # Stream: listeners get each piece, and the text so far is saved.
                        finish = self._stream(script, race)
                except (ModelError, InputTooLarge) as error:
                    if self._is_ending():
                        finish = None
                    elif refits < MAX_REFITS and self._make_room(name, backend, error):
                        continue
                    else:
                        self._fail_over(name, error)
                        if isinstance(error, Busy) and route.count((name, backend)) == 1:
                            route.append((name, backend))  # should the others fail, it waits
                        break
                # Commit: one transaction stores the reply and its op, and that nothing is owed.
                yield self._commit(finish)
                return
        yield self._give_up()

    def close(self) -> None:
        if self._understudy:
            self._understudy.close()

    def settle(self) -> None:
        """After a failure, store a reply that found no room, or else queue the question."""
        if self._unstored:
            with suppress(NotFound):
                self._store_reply(self._unstored)
        else:
            self._journal.queue(self.staged)

    def _prepare(self) -> ReadyReply | None:
        self._extensions = self._planner.extensions(self.staged.session_id)
        offers = (each.prepare(self.staged, self.live.stop) for each in self._extensions)
        return next(filter(None, offers), None)

    def _commit_ready(self, ready: ReadyReply) -> Reply:
        self._preferred = ready.author
        fitted = Fitted(context=Context(), citations=ready.citations, fact_ids=[], trim_point=0)
        self._manuscript.offer(Part(ready.author, fitted, [], continues=False))
        controls = self.staged.options.controls
        self._manuscript.write(before_stop(controls, ready.text))
        reply = self._commit(Finish("stop"))
        return replace(reply, notices=[TOOLS_UNSEEN]) if controls.tools else reply

    def _route(self) -> list[tuple[str, Backend]]:
        session_id, only = self.staged.session_id, self.staged.options.backend
        self._preferred = self._planner.preferred(session_id, only)
        return list(self._planner.route(session_id, only, last_resort=True))

    @contextmanager
    def _race(self, backend: Backend, others: Sequence[tuple[str, Backend]]) -> Iterator[Race]:
        """Nobody waits for a queued question's answer, so that has no understudy."""
        if backend.on_device:
            self.close()
        elif self.live.watched and not self._understudy:
            self._understudy = self._find_understudy(others)
        down = self._router.down()
        successor = any(name not in down for name, _ in others)
        with Race(self.live.stop, self._understudy, successor=successor) as race:
            yield race

    def _find_understudy(self, others: Sequence[tuple[str, Backend]]) -> Understudy | None:
        for name, other in others:
            if isinstance(other, Caching) and other.may_race():
                prepare = partial(self._planner.script, self.staged, name, other)
                return Understudy(self._planner, other, prepare, partial(self._said, name, other))
        return None

    def _patience(self, others: Sequence[tuple[str, Backend]]) -> float | None:
        """A turn leaves a server's queue only for a backend that can answer now."""
        down = self._router.down()
        ready = (
            name not in down and (not isinstance(other, Caching) or other.has_model())
            for name, other in others
        )
        return self._planner.patience if any(ready) else None

    def _said(self, name: str, backend: Backend) -> str:
        """The text that a backend would go on from."""
        able = self._planner.continues and name not in self._cannot_continue
        safe = may_go_on(self.staged.options.controls, self._manuscript.raw)
        return self._manuscript.said if able and safe and backend.can_continue else ""

    def _script(self, name: str, backend: Backend, patience: float | None) -> Script:
        said, understudy = self._said(name, backend), self._understudy
        if understudy and understudy.backend is backend:
            self._understudy = None
            if rehearsed := understudy.script_from(said):
                return rehearsed
        script = self._planner.script(self.staged, name, backend, patience)
        if script.brief.delegate:
            return script
        stands_in = self.live.watched and name != self._preferred
        return self._planner.revise(script, said, self._heard_at if stands_in else None)

    def _ask(self, script: Script, race: Race) -> Pieces:
        brief, request = script.brief, replace(script.request(), watch=race.watch)
        assert script.plan
        yield script.plan.fitted()
        with closing(brief.backend.stream(request, race.stop)) as pieces:
            for piece in pieces:
                if isinstance(piece, Finish):
                    self._closed_early = was_closed_early(request, piece)
                    self._router.overcounts.learn(brief.name, brief.backend, request, piece)
                yield piece

    def _stream(self, script: Script, race: Race) -> Finish | None:
        """None if the turn was stopped."""
        brief, manuscript = script.brief, self._manuscript
        pieces = (
            brief.delegate(race.stop, race.watch) if brief.delegate else self._ask(script, race)
        )
        with closing(enforced(brief.controls, pieces)) as checked:
            for piece in checked:
                self._heard_at = time.monotonic()
                match piece:
                    case Fitted():
                        self._planner.keep_trim(brief, piece.trim_point)
                        self._planner.keep_tools(self.staged.scope, brief.controls)
                        continues, is_json = bool(script.said), bool(brief.controls.json)
                        manuscript.offer(
                            Part(brief.name, piece, script.extensions, continues, is_json)
                        )
                    case Queued(ahead):
                        self.live.emit(Event("waiting", _place(ahead), brief.name))
                    case Text(text):
                        manuscript.write(text)
                        if self._understudy:
                            self._understudy.follow(len(manuscript.raw))
                    case Reasoning(text):
                        manuscript.think(text)
                    case Retraction():
                        manuscript.retract()
                    case Finish(completion_tokens=tokens):
                        manuscript.accept()
                        self._router.succeeded(brief.name)
                        total = None if tokens is None else tokens + script.said_tokens
                        return replace(piece, completion_tokens=total)
        race.raise_if_lost()
        return None

    def _is_ending(self) -> bool:
        # As the interpreter exits, a local model closes before the turn is told to stop.
        return self.live.stop.is_set() or not threading.main_thread().is_alive()

    def _make_room(self, name: str, backend: Backend, error: ModelError | InputTooLarge) -> bool:
        """Whether the same backend may yet take a smaller or plainer prompt."""
        self._manuscript.break_off()
        if isinstance(error, ContextOverflow):  # failing a summary, the refit trims
            with suppress(ModelError):
                session_id = self.staged.session_id
                self._planner.summarise(session_id, backend, self.live.stop, at_once=True)
            return True
        if isinstance(error, Rejected | InputTooLarge) and self._said(name, backend):
            self._cannot_continue.add(name)
            return True
        return False

    def _fail_over(self, name: str, error: ModelError | InputTooLarge) -> None:
        if isinstance(error, ModelError):
            self._router.failed(name, error, time.monotonic() - self._heard_at)
        if isinstance(error, Busy):
            error = Busy(f"{error} {ANSWERED_ELSEWHERE}")
        failure = backend_error(error, name) if isinstance(error, ModelError) else error
        self._manuscript.break_off()
        self._failures.append(failure)
        if isinstance(error, Unsupported):
            self._unable.append(failure)
        if is_warned_of(failure) or isinstance(error, Busy):
            log.warning("%s", failure)
            self.live.emit(Event("error", backend=failure.backend, exception=failure))
        else:
            log.info("%s", failure)

    def _commit(self, finish: Finish | None) -> Reply:
        self.close()
        status: MessageStatus = "interrupted"
        if finish:
            status = "truncated" if finish.reason == "length" else "complete"
        elif not self.live.watched:
            return self._queue()
        self._manuscript.flush(whole=status == "complete")
        reply = self._described(self._reply(status, finish or Finish("stop")))
        try:
            return self._store_reply(reply)
        except StoreError as error:
            self._unstored = reply
            raise ReplyNotStored(f"{error} {KEPT_IN_MEMORY}") from error

    def _store_reply(self, reply: Reply) -> Reply:
        staged, manuscript, status = self.staged, self._manuscript, reply.status
        with sessions.edit(self._store, staged.session_id) as session:
            is_blank = status == "interrupted" and not reply.text.strip()
            if is_blank and self._journal.call_off(session, staged):
                return reply  # an empty version would hide the reply, and all that follows it
            details = _details(reply, manuscript.fact_ids)
            id = self._journal.commit(
                session, staged, reply.text, status, details, reply.tool_calls
            )
            if not id:
                raise NotFound(f"Session {session.id!r} was deleted while being answered.")
            reply = replace(reply, id=id)
            for extension in manuscript.extensions:
                reply = extension.at_commit(session, reply)
        if manuscript.raw != reply.text:
            self._planner.keep_raw(staged.scope, id, manuscript.raw)
        return reply

    def _described(self, reply: Reply) -> Reply:
        for extension in self._extensions:
            reply = extension.describe(reply)
        return reply

    def _reply(self, status: MessageStatus, usage: Finish) -> Reply:
        parts = self._manuscript.parts
        context = parts[-1].fitted.context if parts else Context()
        caveats = {ABRIDGED: context.abridged, CLOSED_EARLY: self._closed_early}
        return Reply(
            session_id=self.staged.session_id,
            status=status,
            text=self.live.text,
            reasoning=self.live.reasoning,
            backend=self.live.backend,
            backends=[part.backend for part in parts],
            breaks=self._manuscript.breaks,
            fallback=any(part.backend != self._preferred for part in parts),
            completion_tokens=usage.completion_tokens,
            citations=self._manuscript.citations,
            context=replace(
                context,
                prompt_tokens=usage.prompt_tokens or context.prompt_tokens,
                cached_tokens=usage.cached_tokens or 0,
            ),
            notices=[*self._notices(), *(text for text, holds in caveats.items() if holds)],
            tool_calls=[*map(tool_calls.as_plain, usage.tool_calls)],
        )

    def _give_up(self) -> Reply:
        """No backend answered. Wait for one, unless none ever could."""
        self._manuscript.discard()
        allowed = self._planner.allowed(self.staged.session_id, self.staged.options.backend)
        refusals = [failure for failure in self._failures if failure.code != "unavailable"]
        self.obstacle = " ".join(map(str, refusals)) if allowed else NO_BACKEND
        if not allowed:
            return replace(self._queue(), notices=[NO_BACKEND])
        if len(refusals) < len(allowed):
            return self._queue()
        if fixable := [f for f in refusals if f.code not in ("context_overflow", "rejected")]:
            self._journal.queue(self.staged)
            raise fixable[0]
        self._journal.abandon(self.staged)
        if self._unable:
            message = f"No backend can honour this request. {self.obstacle} {CHANGE_IT}"
            raise BackendError(message, code="rejected", backend=self._unable[0].backend)
        raise max(refusals, key=lambda failure: getattr(failure, "window", 0))

    def _queue(self) -> Reply:
        self._journal.queue(self.staged)
        if self.staged.options.opens:
            cause = self.obstacle or "No backend is in reach to open the conversation."
            raise BackendError(f"{cause} A message that you send is kept.", code="unavailable")
        queued = Reply(session_id=self.staged.session_id, status="queued", notices=self._notices())
        return self._described(queued)

    def _notices(self) -> list[str]:
        return [str(failure) for failure in self._failures]


def is_warned_of(error: Exception) -> bool:
    """An outage needs nothing from the user. A wrong key or a spent budget does."""
    return isinstance(error, BackendError) and error.code not in ("unavailable", "context_overflow")


def _place(ahead: int) -> str:
    questions = "1 question is" if ahead == 1 else f"{ahead} questions are"
    return f"Waiting for the server's model: {questions} ahead." if ahead else ""


def _details(reply: Reply, fact_ids: list[str]) -> ReplyDetails:
    known: dict[str, Any] = {
        "backend": reply.backend,
        "prompt_tokens": reply.context.prompt_tokens,
        "completion_tokens": reply.completion_tokens,
        "reasoning": reply.reasoning,
        "chunk_ids": [chunk.id for chunk in reply.citations],
        "fact_ids": fact_ids,
        "backends": reply.breaks and reply.backends,
        "breaks": reply.breaks,
        "fallback": reply.fallback,
        "asked": reply.question and reply.question.id,
    }
    details = cast(ReplyDetails, {key: value for key, value in known.items() if value})
    return details if reply.grounded is None else details | {"grounded": reply.grounded}
