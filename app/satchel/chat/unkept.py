"""Turns that leave no trace. Each is an ordinary turn, on a store of its own in memory."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

from satchel.base.errors import MESSAGE_KEPT, BackendError, InputTooLarge, SatchelError
from satchel.chat import transcripts
from satchel.chat.extension import Brief, Join, TurnExtension
from satchel.chat.journal import Journal, Staged
from satchel.chat.ops import SESSIONS
from satchel.chat.options import TurnOptions
from satchel.chat.planner import Planner
from satchel.chat.reply import Reply, ReplyStream
from satchel.chat.sessions import SessionEditor
from satchel.chat.turn import LiveTurn
from satchel.routing.router import Router
from satchel.store import Store
from satchel.store.scratch import ScratchDatabase

NO_SESSION = ""
CLOSING_SECONDS = 10.0


class UnkeptTurns:
    """They share the router with stored turns, and so what is known of outages and windows."""

    def __init__(self, router: Router, planner: Callable[[Store, Sequence[Join]], Planner]) -> None:
        self._router = router
        self._planner = planner
        self._running: dict[LiveTurn, threading.Thread] = {}

    def answer(self, thread: Sequence[dict[str, Any]], options: TurnOptions) -> ReplyStream:
        store = Store(ScratchDatabase(), [SESSIONS])
        journal = _UnsharedJournal(store)
        services = (store, journal, self._router, self._planner(store, [lambda _: _NoSavedCache()]))
        turn = LiveTurn(*services, watched=True, on_text=lambda: None)

        def stage(session: SessionEditor) -> Staged:
            return journal.stage(session, transcripts.graft(session, thread), options)

        steps = turn.steps("unkept", False, stage)
        try:
            next(steps)
        except BaseException:
            store.close()
            raise
        self._running[turn] = runner = threading.Thread(
            target=self._run, args=[store, turn, steps], name="satchel-turn", daemon=True
        )
        runner.start()
        return ReplyStream(turn.live, turn.staged.question_id)

    def close(self) -> None:
        running = dict(self._running)
        for turn in running:
            turn.live.stop.set()
        for runner in running.values():
            with suppress(RuntimeError):  # it has yet to start, and will stop at once
                runner.join(CLOSING_SECONDS)

    def _run(self, store: Store, turn: LiveTurn, steps: Iterator[Any]) -> None:
        outcome: Reply | SatchelError
        try:
            with closing(store), closing(turn):
                outcome = _delivered(next(steps))
        except InputTooLarge as error:
            error.args = (str(error).replace(MESSAGE_KEPT, "The message is not kept."),)
            outcome = error
        except SatchelError as error:
            outcome = error
        except BaseException as error:  # or its listeners would wait for ever
            outcome = SatchelError(f"The turn failed: {error!r}")
            outcome.__cause__ = error
        del self._running[turn]
        turn.live.finish(outcome)


class _UnsharedJournal(Journal):
    def _show_life(self) -> None:
        """No other process can see the store, so no lock file tells them that its owner lives."""


class _NoSavedCache(TurnExtension):
    """A local model saves the cache of each scope. A server only charges tokens to it."""

    def give_parts(self, brief: Brief) -> Brief:
        return replace(brief, scope=None) if brief.backend.on_device else brief


def _delivered(reply: Reply) -> Reply:
    if reply.status == "queued":
        cause = "No backend is in reach, and the question is not kept. Ask again when one is."
        raise BackendError(" ".join([cause, *reply.notices]), code="unavailable")
    return replace(reply, session_id=NO_SESSION, id=None)
