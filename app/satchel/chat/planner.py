"""Building a session's prompt for one backend: the store's contents through the budget."""

from collections.abc import Iterator
from dataclasses import replace

from satchel.chat import budget, history
from satchel.chat.budget import Plan
from satchel.chat.material import MaterialSource
from satchel.chat.overcount import Overcounts
from satchel.chat.routing import Router
from satchel.errors import InputTooLarge, NotFound
from satchel.store import messages, sessions, trims
from satchel.store.store import Store
from satchel.store.turns import Staged
from satchel_models.backend import Backend


class Planner:
    def __init__(self, store: Store, router: Router, system_prompt: str) -> None:
        self.materials: dict[str, MaterialSource] = {}
        self.overcounts = Overcounts()
        self._db = store.db
        self._router = router
        self._system_prompt = system_prompt

    def allowed(self, session_id: str, only: str | None = None) -> list[str]:
        """The backends that may see a session. A local-only one never leaves the process."""
        with self._db.read() as conn:
            generation = sessions.current(conn, session_id)
        private = generation is not None and generation.local_only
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

    def for_turn(self, staged: Staged, name: str, backend: Backend) -> Plan:
        return self._plan(staged.session_id, staged.question_id, name, backend, staged)

    def ahead(self, session_id: str, name: str, backend: Backend) -> Plan:
        """The start of the next prompt, already trimmed if the next question would force that."""
        with self._db.read() as conn:
            leaf_id = sessions.leaf_id(conn, session_id)
        return self._plan(session_id, leaf_id, name, backend, None)

    def _plan(
        self,
        session_id: str,
        leaf_id: str | None,
        name: str,
        backend: Backend,
        staged: Staged | None,
    ) -> Plan:
        window = backend.window()
        material = self.materials.get(session_id)
        with self._db.read() as conn:
            leaf = messages.node(conn, session_id, leaf_id)
            if staged and not leaf:
                raise NotFound(f"Session {session_id!r} was deleted before it was answered.")
            last = trims.load(conn, leaf.scope, name) if leaf else trims.Trim()
            contents = history.gather(
                conn,
                session_id,
                leaf,
                asked=staged is not None,
                window=window,
                system=self._system_prompt,
                material=material,
            )
        max_tokens = last.max_tokens
        if staged:
            max_tokens = staged.options.max_tokens
            contents = replace(contents, context_block=staged.options.context or "")
            contents = history.with_material(contents, material)
        try:
            plan = budget.fit(
                contents,
                window,
                backend.count,
                max_tokens=max_tokens,
                trim_point=last.depth,
                overcount=self.overcounts.of(name, backend),
            )
        except budget.TooLarge as error:
            raise InputTooLarge(tokens=error.tokens, window=error.window, backend=name) from None
        if leaf and (trim := trims.Trim(plan.trim_point, max_tokens)) != last:
            trims.save(self._db, leaf.scope, name, trim)
        return plan
