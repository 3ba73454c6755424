"""From the store to a prompt's contents, in time that does not grow with the thread."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from satchel.chat import strategy, tool_calls
from satchel.chat.queries import SessionView
from satchel.chat.records import Message, Node
from satchel.chat.sessions import METADATA, PIN, SUMMARY
from satchel.chat.weave import HEAD_MESSAGES
from satchel.prompt.layout import Contents, Turn
from satchel_models.backend import PromptMessage

BYTES_PER_TOKEN = 7  # more than prose takes, so that what is loaded always fills the window
SYSTEM_ROLES = ("system", "developer")


@dataclass(frozen=True, slots=True)
class Summary:
    text: str
    through: str  # the id of the last message that it covers
    depth: int  # of that message


def strategy_of(session: SessionView) -> strategy.Strategy:
    return strategy.stored(session.field(METADATA + strategy.METADATA_KEY))


def summary_of(session: SessionView, leaf: Node) -> Summary | None:
    """The session's summary, unless it is damaged or tells of another branch."""
    match session.field(SUMMARY):
        case {"text": str(text), "through": str(through), "depth": int(depth)} if (
            0 <= depth < leaf.depth and session.ancestor(leaf.id, depth) == through
        ):
            return Summary(text, through, depth)
    return None


def gather(
    session: SessionView,
    leaf: Node | None,
    *,
    asked: bool,
    window: int,
    raw: Mapping[str, str],
) -> Contents:
    """What the session's strategy allows in a prompt. If `asked`, its last turn is the question.

    `raw` holds replies as the model wrote them, by id, where the stored text differs.
    """
    pinned = session.fields(PIN).items()
    pins = {name: text for name, text in pinned if isinstance(text, str)}
    if leaf is None:
        return Contents(pins=pins)
    rule = strategy_of(session)
    summary = summary_of(session, leaf) if rule.recent_messages_to_keep else None
    opening, early = _split(session.opening(leaf.id))
    # The summary may date from a smaller `recent_messages_to_keep`.
    verbatim_from = leaf.depth + (not asked) - (rule.recent_messages_to_keep or 0)
    from_depth = min(summary.depth + 1, verbatim_from) if summary else 0
    tail = session.thread(leaf.id, from_depth=from_depth, max_bytes=window * BYTES_PER_TOKEN)
    cut_off, turns = _split(tail)
    if cut_off and ((asked and not turns) or any(m.role == "tool" for m in cut_off)):
        turns[:0] = _whole_turn(session, cut_off, window)  # its results may yet be shortened
    question = turns.pop() if asked and turns else None
    end = question[0].depth if question else leaf.depth + 1

    if leaf.depth >= HEAD_MESSAGES:
        del early[-1:]  # it may go on beyond the head
    first = [] if summary or rule.window_size else _first_exchange(early, end)
    after = first[-1][-1].depth + 1 if first else 0
    if rule.window_size:
        after = end - rule.window_size
        opening = [m for m in opening if m.role in SYSTEM_ROLES or m.depth >= after]
    recent = [turn for turn in turns if turn[0].depth >= after]

    return Contents(
        pins=pins,
        summary=summary.text if summary else "",
        opening=[
            PromptMessage("system" if m.role in SYSTEM_ROLES else "assistant", m.content)
            for m in opening
        ],
        first=[_turn(turn, raw) for turn in first],
        recent=[_turn(turn, raw) for turn in recent],
        question=_turn(question, raw) if question else None,
        earlier_messages=end,
        keep_messages=rule.recent_messages_to_keep or 1,
    )


def _split(thread: Sequence[Message]) -> tuple[list[Message], list[list[Message]]]:
    """What precedes the first user message, and the turns."""
    groups: list[list[Message]] = [[]]
    for message in thread:
        if message.role == "user":
            groups.append([])
        groups[-1].append(message)
    return groups[0], groups[1:]


def _whole_turn(session: SessionView, end: list[Message], window: int) -> list[list[Message]]:
    """The turn that ends in these messages, or nothing if they precede the first question."""
    while earlier := session.thread(end[0].parent_id, max_bytes=window * BYTES_PER_TOKEN):
        _, turns = _split(end := earlier + end)
        if turns:
            return turns[-1:]
    return []


def _first_exchange(turns: Sequence[list[Message]], end: int) -> list[list[Message]]:
    """The turns up to the first that has an answer."""
    earlier = [turn for turn in turns if turn[0].depth < end]
    answered = next((index for index, turn in enumerate(earlier) if len(turn) > 1), 0)
    return earlier[: answered + 1]


def _turn(group: Sequence[Message], raw: Mapping[str, str]) -> Turn:
    said = [replace(m, content=text) if (text := raw.get(m.id)) else m for m in group]
    return Turn(
        group[0].depth,
        tuple(tool_calls.replay(said)),
        chunk_ids=tuple(id for message in group for id in message.chunk_ids),
        fact_ids=tuple(id for message in group for id in message.fact_ids),
    )
