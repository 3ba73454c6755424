"""Reading a session's messages, storing some without a model, and moving among branches."""

from dataclasses import dataclass, fields
from typing import Annotated, Any

from fastapi import Query
from pydantic import AwareDatetime, Field

from satchel import Chunk, Message
from satchel.api.routes import App, Body, Name, Segment, group
from satchel.api.sessions import existing
from satchel.chat.records import Delivery

routes = group("messages", "/sessions/{id}")


class NewMessage(Body):
    role: Name
    content: Any
    created_at: Annotated[AwareDatetime, Field(strict=False)] | None = None


class Place(Body):
    message_id: Name


@dataclass(frozen=True, slots=True, kw_only=True)
class ShownMessage(Message):
    delivery: Delivery
    citations: list[Chunk]
    versions: list[str]  # the ids of all messages in this place, its own included, oldest first


@routes.get("/messages")
def list_messages(
    app: App,
    id: Segment,
    all_branches: bool = False,
    last: Annotated[int | None, Query(ge=1, description="Only this many, from the end.")] = None,
) -> list[ShownMessage]:
    """The active thread, oldest first; or the whole tree."""
    chat = existing(app, id)
    listed = chat.messages(all_branches)
    versions: dict[str | None, list[str]] = {}
    for message in listed if all_branches else chat.messages(all_branches=True):
        versions.setdefault(message.parent_id, []).append(message.id)
    delivery = chat.delivery()
    return [
        ShownMessage(
            **{field.name: getattr(message, field.name) for field in fields(message)},
            delivery=delivery[message.id],
            citations=chat.citations(message),
            versions=versions.get(message.parent_id, []),
        )
        for message in (listed[-last:] if last else listed)
        if message.id in delivery  # or else it was deleted meanwhile
    ]


@routes.post("/append", status_code=201)
def append_message(app: App, id: Segment, body: NewMessage) -> Message:
    """Store one message. Calls no model."""
    return app.session(id).append(body.role, body.content, body.created_at)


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
    """Make active the newest branch that runs through a message."""
    existing(app, id).switch(body.message_id)


@routes.put("/checkpoints/{name}", status_code=204)
def set_checkpoint(app: App, id: Segment, name: Segment) -> None:
    existing(app, id).checkpoint(name)


@routes.post("/checkpoints/{name}/restore", status_code=204)
def restore_checkpoint(app: App, id: Segment, name: Segment) -> None:
    existing(app, id).restore(name)
