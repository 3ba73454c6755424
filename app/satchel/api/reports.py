"""Sharing progress in a course, and what its teacher makes of it."""

from fastapi import Response

from satchel import ClassReport, SharedAnswer, SharedProgress
from satchel.api.routes import App, Name, Segment, Text, group
from satchel.api.tutor import Ruling
from satchel.tutor.reports.spreadsheet import as_csv

routes = group("reports")


class CsvResponse(Response):
    media_type = "text/csv"


class NotedRuling(Ruling):
    note: Text = ""


@routes.get("/topics/{topic}/sharing")
def get_sharing(app: App, topic: Segment) -> SharedProgress:
    return app.progress.shared(topic)


@routes.put("/topics/{topic}/sharing")
def share_progress(app: App, topic: Segment) -> SharedProgress:
    return app.progress.share(topic)


@routes.delete("/topics/{topic}/sharing", status_code=204)
def withdraw_progress(app: App, topic: Segment) -> None:
    app.progress.unshare(topic)


@routes.get("/topics/{topic}/report")
def get_report(app: App, topic: Segment) -> ClassReport:
    return app.topics.report(topic)


@routes.get("/topics/{topic}/report.csv", response_class=CsvResponse)
def export_report(app: App, topic: Segment) -> CsvResponse:
    return CsvResponse(as_csv(app.topics.report(topic)))


@routes.get("/topics/{topic}/answers")
def list_shared_answers(
    app: App, topic: Segment, learner: Name | None = None, pending: bool = False
) -> list[SharedAnswer]:
    return app.topics.answers(topic, learner, pending=pending)


@routes.put("/topics/{topic}/answers/{id}")
def mark_shared_answer(app: App, topic: Segment, id: Segment, body: NotedRuling) -> SharedAnswer:
    return app.topics.mark(topic, id, body.verdict, body.note)
