"""The rolling summary of a `summarized` session. The messages that it covers stay as they are."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from threading import Event

from satchel.chat import history, sessions
from satchel.chat.history import Summary
from satchel.chat.records import Message
from satchel.chat.tool_calls import text_with_calls
from satchel.prompt.layout import summary_request
from satchel.prompt.results import abridged
from satchel.routing.completion import complete
from satchel.store import Store
from satchel_models.backend import Backend, PromptMessage, Request
from satchel_models.errors import ContextOverflow, Rejected

MAX_SUMMARY_TOKENS = 600
MIN_STEP_MESSAGES = 4  # each new summary changes the prefix, so they come in steps
MAX_OVERFLOWS = 3
MAX_RESULT_CHARS = 1000  # of a tool's, since the reply after it says what mattered

Ask = Callable[[str, str], list[PromptMessage]]  # from a summary and a transcript


def summarise(
    store: Store,
    session_id: str,
    instructions: str,
    backend: Backend,
    stop: Event,
    *,
    at_once: bool = False,
) -> None:
    """Fold the messages that are due into the summary, saving it after each piece.

    Raises `ModelError`, and the prompt is then trimmed instead.
    """
    with sessions.view(store, session_id) as seen:
        keep, leaf = history.strategy_of(seen).recent_messages_to_keep, seen.leaf
        if not (keep and leaf):
            return
        summary = history.summary_of(seen, leaf)
        thread = seen.thread(leaf.id, from_depth=summary.depth + 1 if summary else 0)
    due = _older_than(thread, keep + (thread[-1].role == "user" if thread else 0))
    if len(due) < (1 if at_once else max(MIN_STEP_MESSAGES, keep // 2)):
        return
    text = summary.text if summary else ""
    ask = partial(summary_request, instructions)
    while due:
        size = _piece_size(due, ask, backend)
        piece, due = due[:size], due[size:]
        folded = _fold(
            text, _transcript(piece), ask, backend, leaf.scope, stop, background=not at_once
        )
        if folded is None:
            return
        text = folded
        with sessions.edit(store, session_id) as session:
            if not session.node(piece[-1].id):
                return  # deleted meanwhile, and its summary must not bring it back
            session.set_field(
                sessions.SUMMARY, asdict(Summary(text, piece[-1].id, piece[-1].depth))
            )


def _older_than(thread: Sequence[Message], keep: int) -> Sequence[Message]:
    """The whole turns that leave at least `keep` messages after them."""
    starts = (i for i in range(len(thread) - keep, 0, -1) if thread[i].role == "user")
    return thread[: next(starts, 0)]


def _piece_size(due: Sequence[Message], ask: Ask, backend: Backend) -> int:
    """How many messages to take: whole turns, about half a window of them, and at least one."""
    window = backend.window()
    ends = [i for i, message in enumerate(due[:window]) if i and message.role == "user"]
    ends.append(len(due))
    fitting = bisect_right(
        ends, window // 2, key=lambda end: backend.count(ask("", _transcript(due[:end])))
    )
    return ends[max(fitting - 1, 0)]


def _transcript(piece: Sequence[Message]) -> str:
    told = ((m.role, text_with_calls(m)) for m in piece if m.role != "system")
    return "\n".join(
        f"{role}: {abridged(text, MAX_RESULT_CHARS) if role == 'tool' else text}"
        for role, text in told
        if text
    )


def _fold(
    summary: str,
    transcript: str,
    ask: Ask,
    backend: Backend,
    scope: str,
    stop: Event,
    *,
    background: bool,
) -> str | None:
    """The summary with a transcript folded in, in as many calls as the window needs."""
    overflows = 0
    while transcript:
        room = min(backend.window() // 8, MAX_SUMMARY_TOKENS)
        limit = backend.window() - room
        size = min(len(transcript), limit * history.BYTES_PER_TOKEN)
        while size and backend.count(ask(summary, transcript[:size])) > limit:
            size = size * 3 // 4
        if size < min(len(transcript), room):
            raise Rejected("the summary so far leaves too little of the window")
        try:
            request = Request(
                ask(summary, transcript[:size]), room, scope=scope, background=background
            )
            answer = complete(backend, request, stop)
        except ContextOverflow:
            if (overflows := overflows + 1) > MAX_OVERFLOWS:
                raise
            continue
        if answer is None:
            return None
        if not answer.text:
            raise Rejected("the summary came back empty")
        summary, transcript = answer.text, transcript[size:]
    return summary
