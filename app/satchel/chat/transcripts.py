"""A conversation, as a client without session ids sends it, laid onto what is stored.

It may be whole, or only its last messages, with or without the system messages in front of them.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum
from itertools import takewhile
from typing import Any, NamedTuple

from sqlalchemy import Connection

from satchel.base.errors import InvalidInput
from satchel.base.limits import check_message
from satchel.chat import queries
from satchel.chat.history import SYSTEM_ROLES
from satchel.chat.records import Node, Stored, text_of
from satchel.chat.sessions import SessionEditor

Plain = Mapping[str, Any]


class _Likeness(NamedTuple):
    """What must agree for two messages to be one. Clients trim text and add keys of their own."""

    role: str
    text: str
    calls: list[tuple[object, object, object]]  # the id, name and parsed arguments of each
    answers: object  # the id of a call


class _Fit(IntEnum):
    """How a conversation fits a stored thread, from the surest to the least sure."""

    WHOLE = 0
    LAST_MESSAGES = 1  # of the session
    EARLIER_MESSAGES = 2  # it asks again, or edits a question
    OTHER_INSTRUCTIONS = 3


def checked(thread: Iterable[Plain]) -> list[dict[str, Any]]:
    if isinstance(thread, str | bytes | Mapping) or not isinstance(thread, Iterable):
        raise InvalidInput("Give a list of messages, each a dict with a role.")
    return [check_message(f"message at index {i}", each) for i, each in enumerate(thread)]


def answerable(thread: Iterable[Plain]) -> list[dict[str, Any]]:
    """System messages may follow the question: agents use them for news, as of their tools."""
    plains = checked(thread)
    roles = [plain["role"] for plain in plains if plain["role"] not in SYSTEM_ROLES]
    if "user" not in roles or roles[-1] not in ("user", "tool"):
        raise InvalidInput("The messages must end with a question, or a tool's result for one.")
    return plains


def find_session(conn: Connection, thread: Sequence[Plain]) -> str | None:
    """The session that ends in the conversation's very question, or else holds its last reply.

    The reply must end its session or be one that a backend made, so that the examples in a few-shot
    prompt join nothing.
    """
    sent = [*map(_likeness, thread)]
    fits: dict[_Fit, list[str]] = defaultdict(list)
    for end in dict.fromkeys([len(sent), _through_last_reply(sent)]):
        if not any(each.role == "user" or each.calls for each in sent[:end]):
            continue  # a reply alone, such as "OK", could be anybody's
        last = sent[end - 1]
        clue = last.text or (str(last.calls[0][0]) if last.calls else "")
        for id, session_id, is_leaf in queries.thread_ends(conn, last.role, clue, end - 1):
            fit = _fit(sent[:end], queries.SessionView(conn, session_id), id, is_leaf=is_leaf)
            if fit is _Fit.WHOLE:
                return session_id
            if fit is not None:
                fits[fit].append(session_id)
    if not fits:
        return None
    found = fits[best := min(fits)]
    # Messages that were not sent would reach the prompt, so there must be no doubt whose they are.
    return found[0] if best is _Fit.OTHER_INSTRUCTIONS or len(set(found)) == 1 else None


def with_question(thread: Sequence[Plain], stored: Sequence[Plain]) -> list[Plain]:
    """The last messages of a long tool loop hold no question. This puts back what came before."""
    sent, held = [*map(_likeness, thread)], [*map(_likeness, stored)]
    lead = len(_lead(sent))
    starts = [index for index, each in enumerate(held) if [each] == sent[lead : lead + 1]]
    before = stored[len(_lead(held)) : starts[-1]] if starts else []
    return [*thread[:lead], *before, *thread[lead:]]


def graft(session: SessionEditor, thread: Sequence[dict[str, Any]]) -> Node:
    """Make the conversation the end of the active thread, storing only what no branch has yet."""
    id, shared = _Tree(session.stored_tree()).joint([*map(_likeness, thread)], session.leaf_id)
    leaf = session.node(id)
    for number, plain in enumerate(thread[shared:], shared + 1):
        session.withdraw_queued(leaf)
        leaf = session.append(plain, leaf, asks=number == len(thread))
    session.move_leaf(leaf)
    assert leaf is not None  # the conversation is not empty
    return leaf


class _Tree:
    def __init__(self, parents_first: Sequence[Stored]) -> None:
        self._like = {each.message.id: _likeness(each.plain) for each in parents_first}
        self._children: dict[str | None, list[str]] = defaultdict(list)
        self._leads: dict[str | None, list[_Likeness]] = {None: []}  # of each message's thread
        for message, _ in parents_first:
            self._children[message.parent_id].append(message.id)
            lead, like = self._leads.get(message.parent_id, []), self._like[message.id]
            goes_on = like.role in SYSTEM_ROLES and message.depth == len(lead)
            self._leads[message.id] = [*lead, like] if goes_on else lead

    def joint(self, sent: Sequence[_Likeness], leaf_id: str | None) -> tuple[str | None, int]:
        """The stored message from which the conversation goes on, and how many that accounts for.

        Where texts repeat, it fits in several places. Then the active leaf wins, and next the root.
        """
        lead = _lead(sent)
        anywhere = [id for id, its in self._leads.items() if not lead or its == lead]
        whole, part = self._walk([None], sent, 0), self._walk(anywhere, sent, len(lead))
        replies = [count for count, each in enumerate(sent, 1) if each.role == "assistant"]
        # A question alone does not say where in a thread it was asked.
        part = {count: ids for count, ids in part.items() if replies and count >= replies[0]}
        for count in sorted(part, reverse=True):
            if count >= replies[-1] and leaf_id in part[count]:
                return leaf_id, count
        reached = part | whole
        ids = reached[count := max(reached)]
        return leaf_id if leaf_id in ids else ids[-1], count

    def _walk(
        self, start: Sequence[str | None], sent: Sequence[_Likeness], skipped: int
    ) -> dict[int, Sequence[str | None]]:
        """For each number of sent messages, the stored ones at which so many end."""
        reached = {skipped: start}
        for count, wanted in enumerate(sent[skipped:], skipped):
            following = (id for at in reached[count] for id in self._children.get(at, ()))
            if not (alike := [id for id in following if self._like[id] == wanted]):
                break
            reached[count + 1] = alike
        return reached


def _fit(
    sent: Sequence[_Likeness], session: queries.SessionView, end_id: str, *, is_leaf: bool
) -> _Fit | None:
    lead = _lead(sent)
    body, depth = sent[len(lead) :], session.known_node(end_id).depth
    tail = session.stored_thread(end_id, from_depth=depth - 2 * len(sent))  # with system messages
    held = [_likeness(each.plain) for each in tail]
    if held and sent[-1].role == "assistant" and held[-1].text.startswith(sent[-1].text):
        held[-1] = held[-1]._replace(text=sent[-1].text)  # a client may have stopped early
    if held == sent and len(sent) == depth + 1:
        return _Fit.WHOLE
    # A question alone says too little to allow differences.
    if not (_through_last_reply(sent) and _ends_alike(held, body)):
        return None
    opening = [_likeness({"role": m.role, "content": m.content}) for m in session.opening(end_id)]
    if held[-len(body) :] != body or (lead and lead != _lead(opening)):
        return _Fit.OTHER_INSTRUCTIONS
    return _Fit.LAST_MESSAGES if is_leaf else _Fit.EARLIER_MESSAGES


def _ends_alike(held: Sequence[_Likeness], sent: Sequence[_Likeness]) -> bool:
    """Leaving system messages aside."""
    ours, theirs = ([m for m in each if m.role not in SYSTEM_ROLES] for each in (held, sent))
    return ours[-len(theirs) :] == theirs


def _lead(thread: Sequence[_Likeness]) -> list[_Likeness]:
    """The system messages in front."""
    return [*takewhile(lambda each: each.role in SYSTEM_ROLES, thread)]


def _through_last_reply(thread: Sequence[_Likeness]) -> int:
    return max((n for n, each in enumerate(thread, 1) if each.role == "assistant"), default=0)


def _likeness(plain: Plain) -> _Likeness:
    listed = plain.get("tool_calls")
    calls = [*map(_call, listed)] if isinstance(listed, list) else []
    text = text_of(plain.get("content")).strip()
    return _Likeness(plain["role"], text, calls, plain.get("tool_call_id"))


def _call(call: object) -> tuple[object, object, object]:
    """Clients parse a call's arguments, and write them out again in their own way."""
    match call:
        case {"id": id, "function": {"name": name, **function}}:
            arguments = function.get("arguments") or {}
            try:
                return id, name, json.loads(arguments) if isinstance(arguments, str) else arguments
            except (ValueError, RecursionError):
                return id, name, arguments
    return "", None, call
