"""Putting a staged question to one backend. A lesson's prompt is built by the proxy itself."""

from collections.abc import Generator
from contextlib import closing
from threading import Event

from satchel.chat.planner import Planner
from satchel.chat.reply import Fitted
from satchel.store.turns import Staged
from satchel_models.backend import Backend, Delegating, Finish, Piece, Request


def ask(
    planner: Planner, staged: Staged, name: str, backend: Backend, stop: Event
) -> Generator[Fitted | Piece, None, None]:
    """Yield what the prompt held, and then the pieces of the reply."""
    gathered = planner.gather(staged.session_id, name, backend, staged)
    if gathered.lesson and isinstance(backend, Delegating):
        from satchel.chat.delegation import delegate  # loads httpx, which a local turn is spared

        yield from delegate(planner, gathered, staged, name, backend, stop)
        return
    plan = planner.fit(gathered, name, backend)
    yield plan.fitted()
    request = Request(plan.messages, plan.max_tokens, staged.options.temperature, staged.scope)
    with closing(backend.stream(request, stop)) as pieces:
        for piece in pieces:
            if isinstance(piece, Finish):
                planner.overcounts.learn(name, backend, plan.messages, piece)
            yield piece
