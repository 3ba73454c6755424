"""Reading a session's messages, storing some without a model, and moving among branches."""

from dataclasses import dataclass, fields
from itertools import islice
from typing import Annotated, Any

from fastapi import Query
from pydantic import AwareDatetime, Field

from satchel import Chunk, Mark, Message, Question
from satchel.api.routes import App, Body, Name, Segment, group
from satchel.api.sessions import existing
from satchel.chat.records import Delivery

routes = group("messages", "/sessions/{id}")

NEARBY_VERSIONS = 10  # on each side, or a tree's answer would grow with the square of its versions


class NewMessage(Body):
    role: Name
    content: Any
    created_at: Annotated[AwareDatetime, Field(strict=False)] | None = None
    tool_calls: list[dict[str, Any]] | None = None
    tool_call_id: Name | None = None  # of the call whose result this is


class Place(Body):
    message_id: Name


@dataclass(frozen=True, slots=True, kw_only=True)
class ShownMessage(Message):
    delivery: Delivery
    citations: list[Chunk]
    versions: list[str]  # the ids of the messages in this place, its own included, oldest first
    version: int  # which of them it is, from 1
    version_count: int
    obstacle: str | None  # what must be mended before a queued question is answered
    mark: Mark | None  # of the answer that it gives
    question: Question | None  # the stored one that is open after it


@routes.get("/messages")
def list_messages(
    app: App,
    id: Segment,
    all_branches: bool = False,
    last: Annotated[int | None, Query(ge=1, description="Only this many, from the end.")] = None,
    through: Annotated[Name | None, Query(description="Read this message's thread.")] = None,
) -> list[ShownMessage]:
    """The active thread, oldest first; or the whole tree, which lists only nearby `versions`."""
    chat = existing(app, id)
    listed = chat.messages(all_branches, last=last, through=through)
    delivery = chat.delivery(message.id for message in listed)
    places: dict[str | None, dict[str, int]] = {}  # by parent, each version's index
    shown = []
    for message in listed:
        if message.parent_id not in places:
            places[message.parent_id] = {id: n for n, id in enumerate(chat.versions(message))}
        versions = places[message.parent_id]
        if message.id not in delivery or message.id not in versions:
            continue  # deleted or woven meanwhile
        at, reach = versions[message.id], NEARBY_VERSIONS if all_branches else len(versions)
        shown.append(
            ShownMessage(
                **{field.name: getattr(message, field.name) for field in fields(message)},
                delivery=delivery[message.id],
                citations=chat.citations(message),
                versions=list(islice(versions, max(at - reach, 0), at + reach + 1)),
                version=at + 1,
                version_count=len(versions),
                obstacle=chat.obstacle(message),
                mark=chat.mark(message),
                question=chat.question(message),
            )
        )
    return shown


@routes.post("/append", status_code=201)
def append_message(app: App, id: Segment, body: NewMessage) -> Message:
    """Store one message. Calls no model."""
    extra = {key: value for key in ("tool_calls", "tool_call_id") if (value := getattr(body, key))}
    return app.session(id).append(body.role, body.content, body.created_at, **extra)


@routes.get("/thread")
def load_thread(app: App, id: Segment) -> list[dict[str, Any]]:
    """The active thread as plain messages, extra keys included. Empty when absent."""
    return app.sessions.load(id)


@routes.put("/thread", status_code=204)
def save_thread(app: App, id: Segment, body: list[dict[str, Any]]) -> None:
    """Make these the active thread. The old one stays as a branch."""
    app.sessions.save(id, body)


@routes.get("/branches")
def list_branches(app: App, id: Segment) -> list[Message]:
    """The last message of each branch."""
    return existing(app, id).branches()


@routes.post("/branch", status_code=204)
def start_branch(app: App, id: Segment, body: Place) -> None:
    """End the active thread at a message, so that the next one starts a branch there."""
    existing(app, id).branch(body.message_id)


@routes.post("/switch", status_code=204)
def switch_branch(app: App, id: Segment, body: Place) -> None:
    """Open a branch through a message. Other devices follow only once it is written in."""
    existing(app, id).switch(body.message_id)


@routes.put("/checkpoints/{name}", status_code=204)
def set_checkpoint(app: App, id: Segment, name: Segment) -> None:
    existing(app, id).checkpoint(name)


@routes.post("/checkpoints/{name}/restore", status_code=204)
def restore_checkpoint(app: App, id: Segment, name: Segment) -> None:
    existing(app, id).restore(name)
