"""Building a session's prompt for one backend: the store's contents through the budget."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace

from satchel.routing.backends import backend_error
from satchel.chat import history, recall
from satchel.prompt import budget
from satchel.prompt.budget import Plan
from satchel.prompt.material import Chunk, MaterialSource
from satchel.chat.overcount import Overcounts
from satchel.prompt.layout import Contents, with_facts, with_material
from satchel.chat.reply import ContextReport
from satchel.routing.router import Router
from satchel.base.errors import BackendError, InputTooLarge, NotFound
from satchel.memory.prompting import PromptFacts
from satchel.base.prompts import Prompts
from satchel.store import messages, sessions, trims
from satchel.store.store import Store
from satchel.store.trims import Trim
from satchel.store.turns import Staged
from satchel.tutor.lesson import Lesson, material_for, teach
from satchel.tutor.tutor import Tutor
from satchel_models.backend import Backend
from satchel_models.errors import ModelError

MAX_RAW_REPLIES = 256


@dataclass(frozen=True, slots=True)
class Gathered:
    """What the store holds for one prompt, facts included, before any material is looked up."""

    session_id: str
    scope: str | None  # None while the session has no message
    contents: Contents
    lesson: Lesson | None
    trim: Trim
    max_tokens: int | None


class Planner:
    def __init__(
        self, store: Store, router: Router, tutor: Tutor, facts: PromptFacts, prompts: Prompts
    ) -> None:
        self.materials: dict[str, MaterialSource] = {}
        self.overcounts = Overcounts()
        self.facts = facts
        self.prompts = prompts
        self._db = store.db
        self._router = router
        self.tutor = tutor
        self._raw_replies: dict[str, str] = {}

    def allowed(self, session_id: str, only: str | None = None) -> list[str]:
        """The backends that may see a session. A local-only one never leaves the process."""
        with self._db.read() as conn:
            private = sessions.is_local_only(conn, session_id)
        return [
            name
            for name, backend in self._router.backends.items()
            if only in (None, name) and (backend.on_device or not private)
        ]

    def route(
        self, session_id: str, only: str | None = None, *, last_resort: bool = False
    ) -> Iterator[tuple[str, Backend]]:
        allowed = self.allowed(session_id, only)
        return (pair for pair in self._router.route(last_resort=last_resort) if pair[0] in allowed)

    def ahead(self, session_id: str, name: str, backend: Backend) -> Plan:
        """The start of the next prompt, already trimmed if the next question would force that."""
        return self.fit(self.gather(session_id, name, backend), name, backend)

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

    def gather(
        self, session_id: str, name: str, backend: Backend, staged: Staged | None = None
    ) -> Gathered:
        window = backend.window()
        with self._db.read() as conn:
            leaf_id = staged.question_id if staged else sessions.leaf_id(conn, session_id)
            leaf = messages.node(conn, session_id, leaf_id)
            if staged and not leaf:
                raise NotFound(f"Session {session_id!r} was deleted before it was answered.")
            trim = trims.load(conn, leaf.scope, name) if leaf else Trim()
            contents = history.gather(
                conn, session_id, leaf, asked=bool(staged), window=window, raw=self._raw_replies
            )
            private = sessions.is_local_only(conn, session_id)
            lesson = self.tutor.lesson(conn, session_id, private=private)
            remembers = recall.is_on(conn, session_id)
        if remembers:
            # A shared session's replies sync, so not even they may draw on a local-only fact.
            contents = with_facts(contents, recall.Recall(self.facts, private))
        if staged:
            contents = replace(contents, context_block=staged.options.context or "")
        max_tokens = staged.options.max_tokens if staged else trim.max_tokens
        return Gathered(
            session_id, leaf.scope if leaf else None, contents, lesson, trim, max_tokens
        )

    def furnish(self, gathered: Gathered, window: int) -> Contents:
        """Look up the material. An application's own source takes the place of the topic's."""
        source = self.materials.get(gathered.session_id)
        if source is None and gathered.lesson:
            source = material_for(gathered.contents, gathered.lesson, self.tutor.library, window)
        return with_material(gathered.contents, source)

    def passages(self, session_id: str, ids: Sequence[str]) -> list[Chunk]:
        """Those of a reply's citations that still exist."""
        if source := self.materials.get(session_id):
            return list(source.resolve(ids))
        if not ids:
            return []
        with self._db.read() as conn:
            topic = sessions.lesson(conn, session_id)[0]
        return self.tutor.library.resolve(topic, ids) if topic else []

    def fit(self, gathered: Gathered, name: str, backend: Backend) -> Plan:
        contents = self.furnish(gathered, backend.window())
        if gathered.lesson:
            contents = teach(contents, gathered.lesson, self.prompts)
        else:
            contents = replace(contents, system=self.prompts.system)
        try:
            plan = budget.fit(
                contents,
                backend.window(),
                backend.count,
                max_tokens=gathered.max_tokens,
                trim_point=gathered.trim.depth,
                overcount=self.overcounts.of(name, backend),
            )
        except budget.TooLarge as error:
            raise InputTooLarge(tokens=error.tokens, window=error.window, backend=name) from None
        self.keep_trim(gathered, name, plan.trim_point)
        return plan

    def keep_trim(self, gathered: Gathered, name: str, trim_point: int) -> None:
        if gathered.scope and (trim := Trim(trim_point, gathered.max_tokens)) != gathered.trim:
            trims.save(self._db, gathered.scope, name, trim)

    def keep_raw(self, reply_id: str, text: str) -> None:
        """Show the model its own gap tags again, for as long as this process lives."""
        self._raw_replies[reply_id] = text
        for stale in list(self._raw_replies)[:-MAX_RAW_REPLIES]:
            self._raw_replies.pop(stale, None)
