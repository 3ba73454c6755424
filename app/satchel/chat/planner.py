"""A session's prompt for one backend: its history and its extensions' parts, through the budget."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from threading import Event
from typing import Literal, TypeVar

from satchel.base.errors import BackendError, InputTooLarge, NotFound, StoreError
from satchel.base.prompts import Prompts
from satchel.chat import history, sessions
from satchel.chat.extension import Brief, Join, TurnExtension
from satchel.chat.journal import Staged
from satchel.chat.options import TurnOptions
from satchel.chat.queries import SessionPreview, SessionView, notes
from satchel.chat.records import Node, Trim
from satchel.chat.reply import ContextReport
from satchel.chat.summary import summarise
from satchel.prompt import budget, haste
from satchel.prompt.budget import Plan
from satchel.prompt.layout import Turn, with_material
from satchel.routing.backends import backend_error
from satchel.routing.router import Router
from satchel.store import Store
from satchel_models.backend import Backend, Caching, Metered, PromptMessage, Request
from satchel_models.controls import PLAIN, Controls
from satchel_models.errors import ModelError

MAX_REMEMBERED = 256
READING_SHARE = 0.8  # of `first_token_seconds`, since the machine's speed is only an estimate

K = TypeVar("K")
V = TypeVar("V")


@dataclass(frozen=True, slots=True)
class Draft:
    """A question that is still being typed."""

    session_id: str
    text: str
    options: TurnOptions
    fields: Mapping[str, object]  # of the session, which sending it would set


@dataclass(frozen=True, slots=True)
class Script:
    """One attempt's prompt. `plan` is None until it is fitted, and where a server will do that."""

    brief: Brief
    extensions: list[TurnExtension]
    plan: Plan | None = None
    said: str = ""  # of the reply, by the backends before this one
    said_tokens: int = 0

    def request(self) -> Request:
        brief, plan = self.brief, self.plan
        assert plan
        left = brief.max_tokens - self.said_tokens if brief.max_tokens else plan.max_tokens
        return Request(
            plan.messages,
            max(1, min(plan.max_tokens, left)),
            brief.temperature,
            brief.scope,
            continues=bool(self.said),
            trimmed=plan.trim_point > 0,
            patience=brief.patience,
            controls=brief.controls,
        )


class Planner:
    def __init__(
        self,
        store: Store,
        router: Router,
        prompts: Prompts,
        joins: Sequence[Join],
        *,
        on_break: Literal["continue", "restart"],
        patience: float,
    ) -> None:
        """`joins` make the extensions of each turn."""
        self.continues = on_break == "continue"
        self.patience = patience  # with a server's queue, while another backend could answer
        self._store = store
        self._router = router
        self._prompts = prompts
        self._joins = joins
        self._raw_replies: dict[tuple[str, str], str] = {}  # by scope and id
        self._tools: dict[str, Controls] = {}  # by scope

    def allowed(self, session_id: str, only: str | None) -> list[str]:
        """The backends that may see a session. A local-only one never leaves the process."""
        with sessions.view(self._store, session_id) as session:
            private = session.local_only
        return [
            name
            for name, backend in self._router.backends.items()
            if only in (None, name) and (backend.on_device or not private)
        ]

    def preferred(self, session_id: str, only: str | None) -> str | None:
        return next(iter(self.allowed(session_id, only)), None)

    def route(
        self, session_id: str, only: str | None, *, last_resort: bool = False
    ) -> Iterator[tuple[str, Backend]]:
        allowed = self.allowed(session_id, only)
        return (pair for pair in self._router.route(last_resort=last_resort) if pair[0] in allowed)

    def extensions(self, session_id: str) -> list[TurnExtension]:
        with sessions.view(self._store, session_id) as session:
            return self._joined(session)

    def script(
        self, staged: Staged, name: str, backend: Backend, patience: float | None = None
    ) -> Script:
        """All that the prompt for a staged question could hold."""
        window = backend.window()
        with sessions.view(self._store, staged.session_id) as session:
            if staged.options.opens:
                end, cue = session.node(staged.question_id), self._prompts.opening
                script = self._gather(
                    session, end, name, backend, window, staged.options, asked=False
                )
                script = _asking(script, end, cue)
            elif not (asked := session.node(staged.question_id)):
                raise NotFound(f"Session {session.id!r} was deleted before it was answered.")
            else:
                script = self._gather(session, asked, name, backend, window, staged.options)
        return _furnished(replace(script, brief=replace(script.brief, patience=patience)))

    def revise(self, script: Script, said: str = "", hurried_since: float | None = None) -> Script:
        """Fitted to the window, to go on from `said`, and to the time left if it is hurried."""
        brief, backend = script.brief, script.brief.backend
        start = _start_that_fits(said, backend)
        try:
            plan = budget.fit(
                replace(brief.contents, reply_start=start),
                backend.window(),
                brief.count,
                max_tokens=brief.max_tokens,
                trim_point=brief.last_trim.depth,
                overcount=self._router.overcounts.of(brief.name, backend),
            )
        except budget.TooLarge as error:
            tokens, window = error.tokens, error.window
            raise InputTooLarge(tokens=tokens, window=window, backend=brief.name) from None
        script = replace(script, plan=plan, said=said, said_tokens=_tokens(said, backend))
        if hurried_since and isinstance(backend, Caching) and backend.first_token_seconds:
            return _hurried(script, backend, hurried_since + backend.first_token_seconds)
        return script

    def rehearse(self, draft: Draft, name: str, backend: Backend) -> Request:
        """The request that sending a draft would make. Stores nothing."""
        window = backend.window()
        with self._store.read() as conn:
            session = SessionPreview(conn, draft.session_id, draft.fields)
            leaf = session.leaf
            script = self._gather(session, leaf, name, backend, window, draft.options, asked=False)
        return self.revise(_furnished(_asking(script, leaf, draft.text))).request()

    def ahead(self, session_id: str, name: str, backend: Backend) -> Script:
        """The start of the next prompt, already trimmed if the next question would force that."""
        window = backend.window()
        with sessions.view(self._store, session_id) as session:
            script = self._gather(session, session.leaf, name, backend, window, None, asked=False)
        script = self.revise(_furnished(script))
        assert script.plan
        self.keep_trim(script.brief, script.plan.trim_point)
        return script

    def report(self, session_id: str, only: str | None) -> ContextReport:
        """Where the next prompt's window goes, on the first backend that can say."""
        failure = BackendError("No backend is in reach to ask for its window.", code="unavailable")
        for name, backend in self.route(session_id, only, last_resort=True):
            try:
                script = self.ahead(session_id, name, backend)
            except ModelError as error:
                failure = backend_error(error, name)
                continue
            assert script.plan
            context = script.plan.fitted().context
            parts = {field.name: getattr(context, field.name) for field in fields(context)}
            shares = budget.shares(script.plan, script.brief.count)
            return ContextReport(**parts, backend=name, shares=shares)
        raise failure

    def summarise(self, session_id: str, backend: Backend, stop: Event, *, at_once: bool) -> None:
        summarise(self._store, session_id, self._prompts.summary, backend, stop, at_once=at_once)

    def keep_trim(self, brief: Brief, depth: int) -> None:
        """So that the next prompt starts where this one did."""
        if brief.scope and (trim := Trim(depth, brief.max_tokens)) != brief.last_trim:
            with suppress(StoreError), self._store.write() as conn:  # a full disk stops no reply
                notes.save_trim(conn, brief.scope, brief.name, trim)

    def keep_tools(self, scope: str, controls: Controls) -> None:
        """So that idle work leaves room for them, and reads them ahead."""
        _remember(self._tools, scope, Controls(controls.tools, controls.tool_choice))

    def keep_raw(self, scope: str, reply_id: str, text: str) -> None:
        """Show the model a filtered reply as it wrote it, so that its cache still matches."""
        _remember(self._raw_replies, (scope, reply_id), text)

    def forget(self, scope: str) -> None:
        self._tools.pop(scope, None)
        for key in [key for key in list(self._raw_replies) if key[0] == scope]:
            self._raw_replies.pop(key, None)

    def _gather(
        self,
        session: SessionView,
        leaf: Node | None,
        name: str,
        backend: Backend,
        window: int,
        options: TurnOptions | None,
        *,
        asked: bool = True,
    ) -> Script:
        """The history, with the extensions that have yet to add to it."""
        raw = {id: text for (_, id), text in list(self._raw_replies.items())}
        contents = history.gather(session, leaf, asked=asked, window=window, raw=raw)
        trim = notes.trim(session.conn, leaf.scope, name) if leaf else Trim()
        question = contents.question  # in a tool loop, it starts above the leaf
        controls = self._tools.get(leaf.scope, PLAIN) if leaf else PLAIN
        options = options or TurnOptions(max_tokens=trim.max_tokens, controls=controls)
        brief = Brief(
            name=name,
            backend=backend,
            scope=leaf and leaf.scope,
            contents=replace(
                contents, system=self._prompts.system, context_block=options.context or ""
            ),
            last_trim=trim,
            max_tokens=options.max_tokens,
            temperature=options.temperature,
            controls=options.controls,
            question_id=session.ancestor(leaf.id, question.depth) if leaf and question else None,
        )
        return Script(brief, self._joined(session))

    def _joined(self, session: SessionView) -> list[TurnExtension]:
        return [found for join in self._joins if (found := join(session))]


def _remember(newest: dict[K, V], key: K, value: V) -> None:
    newest.pop(key, None)
    newest[key] = value
    for stale in list(newest)[:-MAX_REMEMBERED]:
        newest.pop(stale, None)


def _asking(script: Script, leaf: Node | None, text: str) -> Script:
    """With a question that is not in the store."""
    asked = Turn(leaf.depth + 1 if leaf else 0, (PromptMessage("user", text),))
    brief = replace(script.brief, contents=replace(script.brief.contents, question=asked))
    return replace(script, brief=brief)


def _furnished(script: Script) -> Script:
    """With the extensions' parts, and with its material unless a server will search for that."""
    brief = script.brief
    if isinstance(brief.backend, Metered):
        brief = replace(brief, contents=haste.lighten(brief.contents, brief.backend.affords))
    for extension in script.extensions:
        brief = extension.give_parts(brief)
    if not (brief.delegate and brief.contents.question):
        brief = replace(brief, contents=with_material(brief.contents, brief.material))
    return replace(script, brief=brief)


def _hurried(script: Script, backend: Caching, deadline: float) -> Script:
    assert script.plan
    whole = script.request()

    def request(messages: Sequence[PromptMessage]) -> Request:
        continues = whole.continues and any(m.role == "assistant" for m in messages[-1:])
        return replace(whole, messages=messages, continues=continues)

    backend.seconds_to_read(whole)  # the very first estimate takes time itself
    plan = haste.hasten(
        script.plan,
        script.brief.count,
        lambda messages: backend.tokens_to_read(request(messages)),
        lambda messages: backend.seconds_to_read(request(messages)),
        (deadline - time.monotonic()) * READING_SHARE,
    )
    return replace(script, plan=plan)


def _start_that_fits(said: str, backend: Backend) -> str:
    """The end of a long reply. It is cut in big steps, so that a cache of it mostly holds."""
    window = backend.window()
    while _tokens(said, backend) > window // 2:
        said = said[min(window // 2, len(said) // 2 + 1) :]
    return said


def _tokens(text: str, backend: Backend) -> int:
    if not text:
        return 0
    whole, empty = (backend.count([PromptMessage("user", each)]) for each in (text, ""))
    return whole - empty
