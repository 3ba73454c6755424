"""Questions, answers and marks."""

from typing import Annotated

from fastapi import Depends, Request
from fastapi.responses import PlainTextResponse
from pydantic import Field

from satchel import Mark, NotFound, Question, QuizReport
from satchel.api.routes import FILE_BODY, App, Body, Name, Segment, group
from satchel.api.tutor import Ruling
from satchel.chat.study import Kind
from satchel.client.quiz import format_of
from satchel.tutor.question_files import MAX_FILE_BYTES
from satchel_sync.server.bodies import read_body

routes = group("quiz")


class NewQuestion(Body):
    prompt: str
    answers: list[str] | dict[str, str]
    kind: Kind | None = None
    choices: list[str] | None = None
    step: str | None = None
    explanation: str = ""


class Commission(Body):
    count: int = 20


class Wish(Body):
    step: str | None = None
    skip: list[Name] = Field(default_factory=list)


class GivenAnswer(Body):
    answer: str | list[str] | dict[str, str]


async def _upload(request: Request) -> bytes:
    return await read_body(request, MAX_FILE_BYTES)


@routes.get("/topics/{topic}/questions")
def list_questions(app: App, topic: Segment) -> list[Question]:
    return app.quiz.list(topic)


@routes.post("/topics/{topic}/questions", status_code=201)
def add_question(app: App, topic: Segment, body: NewQuestion) -> Question:
    return app.quiz.add(topic, **body.model_dump())


@routes.put("/topics/{topic}/question-files/{name}", openapi_extra=FILE_BODY)
def add_question_file(
    app: App,
    topic: Segment,
    name: Segment,
    data: Annotated[bytes, Depends(_upload)],
    encoding: str | None = None,
) -> QuizReport:
    """The body is the file, and the ending of `name` its format."""
    return app.quiz.add_bytes(topic, data, name, encoding=encoding)


@routes.get("/topics/{topic}/question-files/{name}", response_class=PlainTextResponse)
def export_questions(app: App, topic: Segment, name: Segment) -> PlainTextResponse:
    """GIFT where `name` ends in `.gift`, and for Anki where it ends in `.tsv` or `.txt`."""
    return PlainTextResponse(app.quiz.export_text(topic, format_of(name)))


@routes.post("/topics/{topic}/questions/generate")
def generate_questions(app: App, topic: Segment, body: Commission | None = None) -> list[Question]:
    return app.quiz.generate(topic, (body or Commission()).count)


@routes.post("/topics/{topic}/questions/next")
def next_question(app: App, topic: Segment, body: Wish | None = None) -> Question | None:
    """May make questions by rule. Null if the topic has nothing to ask from."""
    wish = body or Wish()
    return app.quiz.next(topic, wish.step, skip=wish.skip)


@routes.get("/questions/{id}")
def get_question(app: App, id: Segment) -> Question:
    return app.quiz.get(id)


@routes.delete("/questions/{id}", status_code=204)
def remove_question(app: App, id: Segment) -> None:
    if not app.quiz.remove(id):
        raise NotFound(f"There is no question {id!r}.")


@routes.post("/questions/{id}/answers")
def answer_question(app: App, id: Segment, body: GivenAnswer) -> Mark:
    return app.quiz.answer(id, body.answer)


@routes.get("/progress/{topic}/marks")
def list_marks(app: App, topic: Segment) -> list[Mark]:
    return app.quiz.marks(topic)


@routes.get("/marks/pending")
def list_pending(app: App, topic: Name | None = None) -> list[Mark]:
    return app.quiz.pending(topic)


@routes.post("/marks/pending")
def mark_pending(app: App) -> list[Mark]:
    """Mark them now, as the background would in time. Gives those that got a verdict."""
    return app.quiz.mark_pending()


@routes.patch("/marks/{id}")
def override_mark(app: App, id: Segment, body: Ruling) -> Mark:
    return app.quiz.override(id, body.verdict)
