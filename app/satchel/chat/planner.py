"""A session's prompt for one backend: its history and its extensions' parts, through the budget."""

from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from threading import Event

from satchel.base.errors import BackendError, InputTooLarge, NotFound
from satchel.base.prompts import Prompts
from satchel.chat import history, queries, sessions
from satchel.chat.extension import Brief, Join, TurnExtension
from satchel.chat.journal import Staged, TurnOptions
from satchel.chat.records import Trim
from satchel.chat.reply import ContextReport
from satchel.chat.summary import summarise
from satchel.prompt import budget
from satchel.prompt.budget import Plan
from satchel.prompt.layout import with_material
from satchel.routing.backends import backend_error
from satchel.routing.router import Router
from satchel.store import Store
from satchel_models.backend import Backend
from satchel_models.errors import ModelError

MAX_RAW_REPLIES = 256


class Planner:
    def __init__(
        self, store: Store, router: Router, prompts: Prompts, joins: Sequence[Join]
    ) -> None:
        self._store = store
        self._router = router
        self._prompts = prompts
        self._joins = joins
        self._raw_replies: dict[tuple[str, str], str] = {}  # by scope and id

    def allowed(self, session_id: str, only: str | None) -> list[str]:
        """The backends that may see a session. A local-only one never leaves the process."""
        with sessions.view(self._store, session_id) as session:
            private = session.local_only
        return [
            name
            for name, backend in self._router.backends.items()
            if only in (None, name) and (backend.on_device or not private)
        ]

    def route(
        self, session_id: str, only: str | None, *, last_resort: bool = False
    ) -> Iterator[tuple[str, Backend]]:
        allowed = self.allowed(session_id, only)
        return (pair for pair in self._router.route(last_resort=last_resort) if pair[0] in allowed)

    def brief(
        self, session_id: str, name: str, backend: Backend, staged: Staged | None = None
    ) -> tuple[Brief, list[TurnExtension]]:
        """For a staged question, or else for the start of the next prompt."""
        window = backend.window()
        with sessions.view(self._store, session_id) as session:
            leaf = session.node(staged.question_id) if staged else session.leaf
            if staged and not leaf:
                raise NotFound(f"Session {session_id!r} was deleted before it was answered.")
            raw = {id: text for (_, id), text in list(self._raw_replies.items())}
            contents = history.gather(session, leaf, asked=bool(staged), window=window, raw=raw)
            trim = queries.trim(session.conn, leaf.scope, name) if leaf else Trim()
            extensions = [found for join in self._joins if (found := join(session))]
        options = staged.options if staged else TurnOptions(max_tokens=trim.max_tokens)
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
        )
        for extension in extensions:
            brief = extension.give_parts(brief)
        return brief, extensions

    def fit(self, brief: Brief) -> Plan:
        try:
            return budget.fit(
                with_material(brief.contents, brief.material),
                brief.backend.window(),
                brief.backend.count,
                max_tokens=brief.max_tokens,
                trim_point=brief.last_trim.depth,
                overcount=self._router.overcounts.of(brief.name, brief.backend),
            )
        except budget.TooLarge as error:
            tokens, window = error.tokens, error.window
            raise InputTooLarge(tokens=tokens, window=window, backend=brief.name) from None

    def ahead(self, session_id: str, name: str, backend: Backend) -> Plan:
        """The start of the next prompt, already trimmed if the next question would force that."""
        brief, _ = self.brief(session_id, name, backend)
        plan = self.fit(brief)
        self.keep_trim(brief, plan.trim_point)
        return plan

    def report(self, session_id: str, only: str | None) -> ContextReport:
        """Where the next prompt's window goes, on the first backend that can say."""
        failure = BackendError("No backend is in reach to ask for its window.", code="unavailable")
        for name, backend in self.route(session_id, only, last_resort=True):
            try:
                plan = self.ahead(session_id, name, backend)
            except ModelError as error:
                failure = backend_error(error, name)
                continue
            context = plan.fitted().context
            parts = {field.name: getattr(context, field.name) for field in fields(context)}
            return ContextReport(**parts, backend=name, shares=budget.shares(plan, backend.count))
        raise failure

    def summarise(self, session_id: str, backend: Backend, stop: Event, *, at_once: bool) -> None:
        summarise(self._store, session_id, self._prompts.summary, backend, stop, at_once=at_once)

    def keep_trim(self, brief: Brief, depth: int) -> None:
        """So that the next prompt starts where this one did."""
        if brief.scope and (trim := Trim(depth, brief.max_tokens)) != brief.last_trim:
            with self._store.write() as conn:
                queries.save_trim(conn, brief.scope, brief.name, trim)

    def keep_raw(self, scope: str, reply_id: str, text: str) -> None:
        """Show the model a filtered reply as it wrote it, so that its cache still matches."""
        self._raw_replies[scope, reply_id] = text
        for stale in list(self._raw_replies)[:-MAX_RAW_REPLIES]:
            self._raw_replies.pop(stale, None)

    def forget(self, scope: str) -> None:
        for key in [key for key in list(self._raw_replies) if key[0] == scope]:
            self._raw_replies.pop(key, None)
