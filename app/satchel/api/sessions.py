"""Sessions and their settings."""

import hashlib
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Annotated, Any

from pydantic import AfterValidator

from satchel import Chat, ContextReport, Message, NotFound, Satchel, SessionHit, SessionInfo
from satchel.api.routes import App, Body, IdempotencyKey, Name, Segment, Text, group
from satchel.chat import strategy
from satchel.chat.strategy import check_metadata
from satchel.search.excerpts import marks_in
from satchel.tutor.lesson import Mode

routes = group("sessions")

Strategy = Annotated[dict[str, Any], AfterValidator(lambda given: strategy.parse(given).as_dict())]


def _storable(metadata: dict[str, Any]) -> dict[str, Any]:
    """Checked ahead, since its keys are written one by one."""
    for key, value in metadata.items():
        check_metadata(key, value)
    return metadata


class Settings(Body):
    """What is absent or null stays as it is."""

    title: Name | None = None
    topic: Name | None = None
    mode: Mode | None = None
    validation_target: str | None = None
    memory: bool | None = None
    memory_strategy: Strategy | None = None
    metadata: Annotated[dict[Name, Any], AfterValidator(_storable)] | None = None


class NewSession(Settings):
    id: Name | None = None
    local_only: bool = False


class ShownText(Body):
    text: Text
    query: Text


class Pin(Body):
    text: Text


@dataclass(frozen=True, slots=True, kw_only=True)
class Session(SessionInfo):
    memory_strategy: dict[str, Any]
    metadata: dict[str, Any]
    pins: dict[str, str]
    checkpoints: dict[str, str]
    summary: str | None
    prerequisite_gaps: list[str]
    replying: bool  # there is a reply to attach to


def existing(app: Satchel, id: str) -> Chat:
    return app.session(app.sessions.get(id).id)


def id_for(idempotency_key: str | None) -> str | None:
    """The id of the session that a request with this key creates, so that its retry finds it."""
    return hashlib.sha256(idempotency_key.encode()).hexdigest()[:24] if idempotency_key else None


@routes.post("/sessions", status_code=201)
def create_session(
    app: App, body: NewSession | None = None, idempotency_key: IdempotencyKey = None
) -> Session:
    """With an id that is in use, this changes that session's settings."""
    body = body or NewSession()
    id = body.id or id_for(idempotency_key)
    if id and not body.id:
        with suppress(NotFound):  # a repeat must not undo what was changed since
            return get_session(app, id)
    return _configure(app, id, body, local_only=body.local_only)


@routes.get("/sessions")
def list_sessions(app: App) -> list[SessionInfo]:
    """The most recently changed first."""
    return app.sessions.list()


@routes.get("/sessions/{id}")
def get_session(app: App, id: Segment) -> Session:
    info, chat = app.sessions.get(id), app.session(id)
    return Session(
        **asdict(info),
        memory_strategy=chat.memory_strategy(),
        metadata=chat.metadata(),
        pins=chat.pins(),
        checkpoints=chat.checkpoints(),
        summary=chat.summary(),
        prerequisite_gaps=chat.prerequisite_gaps(),
        replying=chat.listen() is not None,
    )


@routes.patch("/sessions/{id}")
def change_session(app: App, id: Segment, body: Settings) -> Session:
    """`metadata` is merged by key, and a null there removes its key."""
    return _configure(app, existing(app, id).id, body)


@routes.delete("/sessions/{id}", status_code=204)
def delete_session(app: App, id: Segment) -> None:
    """On every device and the server."""
    app.sessions.clear(existing(app, id).id)


@routes.delete("/sessions/{id}/lesson")
def end_lesson(app: App, id: Segment) -> Session:
    """Make it a plain chat again, with no topic, mode or target."""
    existing(app, id).end_lesson()
    return get_session(app, id)


@routes.post("/sessions/{id}/keep")
def keep_session(app: App, id: Segment) -> Session:
    """Let a session that was rescued from another device's delete sync like any other."""
    app.sessions.keep(id)
    return get_session(app, id)


@routes.get("/search")
def search_messages(app: App, q: str, k: int = 10) -> list[Message]:
    """Messages of any session and branch, best first."""
    return app.sessions.search(q, k)


@routes.get("/search/hits")
def list_hits(app: App, q: str, k: int = 10) -> list[SessionHit]:
    """Titles and messages, also by the start of a word, with the places that match."""
    return app.sessions.hits(q, k)


@routes.post("/page/marks", include_in_schema=False)
def mark_text(body: ShownText) -> dict[str, object]:
    """For a message as the page shows it, whose places are not those of its Markdown."""
    marks, place = marks_in(body.text, body.query)
    return {"marks": marks, "place": place}


@routes.get("/sessions/{id}/context")
def get_context(app: App, id: Segment, backend: str | None = None) -> ContextReport:
    """Where the window of the next turn goes."""
    return existing(app, id).context(backend=backend)


@routes.post("/sessions/{id}/warm", status_code=204)
def warm_session(app: App, id: Segment, wait: bool = False) -> None:
    """Do the idle work now, so that the next first token comes sooner."""
    existing(app, id).warm(wait=wait)


@routes.put("/sessions/{id}/pins/{name}", status_code=204)
def set_pin(app: App, id: Segment, name: Segment, body: Pin) -> None:
    existing(app, id).pin(name, body.text)


@routes.delete("/sessions/{id}/pins/{name}", status_code=204)
def delete_pin(app: App, id: Segment, name: Segment) -> None:
    existing(app, id).unpin(name)


def _configure(
    app: Satchel, id: str | None, settings: Settings, *, local_only: bool = False
) -> Session:
    chat = app.session(
        id,
        topic=settings.topic,
        mode=settings.mode,
        validation_target=settings.validation_target,
        memory=settings.memory,
        local_only=local_only,
    )
    for key, value in (settings.metadata or {}).items():
        chat.set_metadata(key, value)
    if settings.title:
        chat.rename(settings.title)
    if settings.memory_strategy:
        chat.set_memory_strategy(settings.memory_strategy)
    chat.save()
    return get_session(app, chat.id)
