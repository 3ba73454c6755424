"""Topics, their publishing, and progress."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Annotated

from fastapi import Depends, Header, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import AwareDatetime

from satchel import (
    AddReport,
    Attempt,
    Chunk,
    Course,
    NotFound,
    SatchelError,
    Step,
    StepProgress,
    Topic,
    TopicProgress,
)
from satchel.api import sse
from satchel.api.errors import HttpRefusal
from satchel.api.routes import FILE_BODY, App, Body, Name, Segment, Text, group
from satchel.base.http import relayed
from satchel.documents import MAX_FILE_BYTES
from satchel.tutor.editor import IfExists
from satchel.tutor.intake import FileProgress
from satchel.tutor.mastery import Verdict
from satchel_sync.server.bodies import read_body

routes = group("tutor")


class Description(Body):
    title: str | None = None
    rubric: list[str] | None = None
    steps: list[str | Step] | None = None  # in place of `rubric`, to reword steps by their ids


class Notes(Body):
    text: Text
    source: str = "text"


class Ruling(Body):
    verdict: Verdict


class NewAttempt(Ruling):
    step: str


class Learners(Body):
    accounts: list[Name]


async def _upload(request: Request) -> bytes:
    return await read_body(request, MAX_FILE_BYTES)


@routes.get("/topics")
def list_topics(app: App) -> list[Topic]:
    return app.topics.list()


@routes.get("/topics/{topic}")
def get_topic(app: App, topic: Segment) -> Topic:
    return app.topics.get(topic)


@routes.patch("/topics/{topic}")
def describe_topic(app: App, topic: Segment, body: Description) -> Topic:
    """Creates the topic if need be."""
    return app.topics.describe(topic, title=body.title, rubric=body.steps or body.rubric)


@routes.delete("/topics/{topic}", status_code=204)
def remove_topic(app: App, topic: Segment) -> None:
    app.topics.remove(app.topics.get(topic).name)


@routes.put(
    "/topics/{topic}/sources/{source}",
    openapi_extra=FILE_BODY,
    response_model=AddReport,
    responses={200: {"content": {sse.EventStream.media_type: {}}}},
)
def add_file(
    app: App,
    topic: Segment,
    source: Segment,
    data: Annotated[bytes, Depends(_upload)],
    encoding: str | None = None,
    if_exists: IfExists = "replace",
    stream: bool = False,
    x_password: Annotated[Segment | None, Header(description="Of a PDF, percent-encoded.")] = None,
) -> AddReport | Response:
    """The body is the file, and the ending of `source` its format.

    With `stream`, events give the `progress` of slow pages, and then `done` or `error`.
    """

    def add(page_progress: FileProgress | None = None) -> AddReport:
        return app.topics.add_bytes(
            topic,
            data,
            source,
            password=x_password,
            encoding=encoding,
            page_progress=page_progress,
            if_exists=if_exists,
        )

    return _with_progress(add) if stream else add()


def _with_progress(add: Callable[[FileProgress], AddReport]) -> Response:
    """The file goes in even if the client hangs up."""

    def work(put: Callable[[str], None]) -> None:
        def tell(_: str, done: int, total: int) -> None:
            put(sse.named({"type": "progress", "done": done, "total": total}))

        try:
            put(sse.named({"type": "done", "report": add(tell)}))
        except SatchelError as error:
            put(sse.named({"type": "error", **asdict(HttpRefusal.of(error).failure.error)}))

    frames = relayed("satchel-events", work, ":\n\n", sse.HEARTBEAT_SECONDS, daemon=True)
    return StreamingResponse(frames, media_type=sse.EventStream.media_type)


@routes.delete("/topics/{topic}/sources/{source}", status_code=204)
def remove_source(app: App, topic: Segment, source: Segment) -> None:
    if not app.topics.remove(topic, source):
        raise NotFound(f"The topic {topic!r} has no source {source!r}.")


@routes.post("/topics/{topic}/text")
def add_text(app: App, topic: Segment, body: Notes) -> AddReport:
    return app.topics.add_text(topic, body.text, body.source)


@routes.post("/topics/{topic}/sample")
def add_sample(app: App, topic: Segment) -> AddReport:
    """Add the course that ships with Satchel."""
    return app.topics.add_sample(topic)


@routes.get("/topics/{topic}/chunks")
def list_chunks(app: App, topic: Segment) -> list[Chunk]:
    return app.topics.chunks(topic)


@routes.get("/topics/{topic}/search")
def search_topic(app: App, topic: Segment, q: str, k: int = 8) -> list[Chunk]:
    return app.topics.search(topic, q, k)


@routes.post("/topics/{topic}/leave", status_code=204)
def leave_course(app: App, topic: Segment) -> None:
    """Take a course off this account's devices. Sessions and progress stay."""
    app.topics.leave(topic)


@routes.get("/courses")
def list_courses(app: App) -> list[Course]:
    """The topics that this account has published."""
    return app.topics.published()


@routes.put("/courses/{topic}")
def publish_topic(app: App, topic: Segment) -> Course:
    return app.topics.publish(topic)


@routes.delete("/courses/{topic}", status_code=204)
def unpublish_topic(app: App, topic: Segment) -> None:
    if not app.topics.unpublish(topic):
        raise NotFound(f"The topic {topic!r} is not published.")


@routes.get("/courses/{topic}/learners")
def list_learners(app: App, topic: Segment) -> list[str]:
    return app.topics.learners(topic)


@routes.post("/courses/{topic}/learners")
def enrol_learners(app: App, topic: Segment, body: Learners) -> list[str]:
    return app.topics.enrol(topic, *body.accounts)


@routes.delete("/courses/{topic}/learners/{account}")
def unenrol_learner(app: App, topic: Segment, account: Segment) -> list[str]:
    return app.topics.unenrol(topic, account)


@routes.get("/progress")
def list_progress(app: App) -> list[TopicProgress]:
    return app.progress.list()


@routes.get("/progress/{topic}")
def get_progress(app: App, topic: Segment) -> TopicProgress:
    return app.progress.get(topic)


@routes.get("/reviews")
def list_reviews(app: App, by: AwareDatetime | None = None) -> list[StepProgress]:
    """The steps to review by now, or by another time."""
    return app.progress.due(by)


@routes.get("/progress/{topic}/attempts")
def list_attempts(app: App, topic: Segment) -> list[Attempt]:
    return app.progress.attempts(topic)


@routes.post("/progress/{topic}/attempts", status_code=201)
def record_attempt(app: App, topic: Segment, body: NewAttempt) -> Attempt:
    """One that the application graded itself."""
    return app.progress.record(topic, body.step, body.verdict)


@routes.patch("/attempts/{id}")
def override_attempt(app: App, id: Segment, body: Ruling) -> Attempt:
    return app.progress.override(id, body.verdict)
