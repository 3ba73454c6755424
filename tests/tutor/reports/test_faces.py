"""Reports in the terminal, in a spreadsheet and through the local API."""

import csv
import io
import json
from dataclasses import fields
from datetime import UTC, datetime

from fastapi.testclient import TestClient

from satchel import ClassReport, LearnerReport, StepMastery
from satchel.api.app import create_api
from satchel.api.guard import Access
from satchel.cli import main
from satchel.tutor.reports.spreadsheet import as_csv
from tests.tutor.reports.conftest import VAGUE, sync


def test_the_commands_share_report_mark_and_withdraw(form, capsys):
    ana, teacher = form.device("ana"), form.teacher
    form.server.accounts.issue(form.name("ben"))
    teacher.topics.enrol("physics", form.name("ben"))
    ana.quiz.answer(form.term, "friction")
    ana.quiz.answer(form.why, f"{VAGUE}\x1b[2J")

    def run(app, verb, *args):
        assert not main(["--home", str(app.home), "topics", verb, "physics", *args])
        return "".join(capsys.readouterr())

    assert "your chats are not" in run(ana, "share")
    assert f"Answer: {VAGUE}\ufffd[2J" in run(ana, "shared")
    (waiting,) = json.loads(run(teacher, "answers", "--pending", "--json"))
    assert "Marked correct" in run(teacher, "mark", waiting["id"], "Correct")
    sync(ana)
    table = run(teacher, "report")
    assert all(each in table for each in ("25%", "not shared", "1 learner  What resists a change?"))
    printed = json.loads(run(teacher, "report", "--json"))
    assert [list(row) for row in printed] == [[field.name for field in fields(LearnerReport)]] * 2
    summary = json.loads(run(teacher, "report", "--summary", "--json"))
    assert [each["prompt"] for each in summary["missed"]] == ["What resists a change?"]
    assert "not shared" not in run(teacher, "report", "--summary")
    rows = list(csv.DictReader(io.StringIO(run(teacher, "report", "--csv").lstrip("\ufeff"))))
    assert [(row["shared"], row["Friction"]) for row in rows] == [("yes", "50%"), ("no", "")]
    assert "Withdrawn" in run(ana, "unshare")


def test_the_local_api_does_the_same(form):
    ana = form.device("ana")
    ana.quiz.answer(form.why, VAGUE)
    learner, teacher = (
        TestClient(
            create_api(app, Access(token="key")),
            base_url="http://127.0.0.1/topics/physics",
            headers={"Authorization": "Bearer key"},
        )
        for app in (ana, form.teacher)
    )
    assert learner.put("sharing").json() == learner.get("sharing").json()
    (waiting,) = teacher.get("answers", params={"pending": True}).json()
    assert teacher.put(f"answers/{waiting['id']}", json={"verdict": "partial"}).json()["on_its_way"]
    assert teacher.get("report.csv").content.startswith(b'\xef\xbb\xbf"learner"')
    assert learner.get("report").status_code == 403
    assert learner.delete("sharing").status_code == 204
    assert teacher.get("report").json()["learners"][0]["shared"] is False


def test_no_cell_can_be_taken_for_a_formula_whichever_separator_the_spreadsheet_expects():
    texts = ["=1+1", " +1", "\t-1", "\r@SUM(A1)", "\uff1d1", 'a;=1;"=2', "x\n=1", "Größe"]
    learners = [
        LearnerReport(
            learner=text,
            shared=True,
            mastery=0.5,
            steps=[StepMastery(step, 0.5, 1) for step in texts],
            gaps=[text, text],
            last_seen=datetime(2026, 1, 2, 3, 4, 5, 6, UTC),
            attempts=1,
            pending=0,
        )
        for text in texts
    ]
    written = as_csv(ClassReport(topic="t", steps=texts, learners=learners, missed=[], gaps=[]))
    assert written.endswith(
        '"Größe","yes","50%","1","0","2026-01-02 03:04:05","Größe, Größe"' + ',"50%"' * 8 + "\r\n"
    )
    for separator in ",;\t":
        rows = list(csv.reader(io.StringIO(written[1:], newline=""), delimiter=separator))
        assert len(rows) == 1 + len(texts)
        assert not any(cell.strip().startswith(tuple("=+-@\uff1d")) for row in rows for cell in row)
