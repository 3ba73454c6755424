"""The verbs of `satchel topics` that share progress with a teacher, and show it to them."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from satchel import InvalidInput
from satchel.cli.arguments import Commands, command, open_app
from satchel.cli.output import (
    counted,
    local_time,
    one_line,
    print_json,
    print_outcome,
    print_table,
    printable,
    say,
)

if TYPE_CHECKING:
    from satchel import ClassReport, LearnerReport, SharedAnswer

_SHOWN = 10  # of the missed questions, and of the gaps
_WAITS = "It waits in the outbox for the next sync or pack."


def register(verbs: Commands) -> None:
    for name, run, summary in (
        ("share", _share, "let a course's teacher see your progress"),
        ("unshare", _unshare, "withdraw your progress, which erases the teacher's copy"),
        ("shared", _shared, "show exactly what a course's teacher is given"),
    ):
        command(verbs, name, run, summary, json=True).add_argument("topic")
    report = command(verbs, "report", _report, "show how a course's learners stand", json=True)
    report.add_argument("topic")
    report.add_argument("--csv", action="store_true", help="print a table for a spreadsheet")
    report.add_argument(
        "--summary", action="store_true", help="only the steps, most missed questions and gaps"
    )
    answers = command(verbs, "answers", _answers, "list the answers that learners share", json=True)
    answers.add_argument("topic")
    answers.add_argument("learner", nargs="?", help="only this learner's")
    answers.add_argument("--pending", action="store_true", help="only those that need a mark")
    mark = command(verbs, "mark", _mark, "give or correct a shared answer's verdict", json=True)
    mark.add_argument("topic")
    mark.add_argument("answer", help="its id")
    mark.add_argument("verdict", type=str.lower, help="correct, partial or incorrect")
    mark.add_argument("--note", default="", help="a remark for the learner")


def _share(args: Namespace) -> None:
    with open_app(args) as app:
        now = app.progress.share(args.topic)
    notice = (
        f"Your progress in {now.topic} is shared with {now.teacher}, and your chats are not. "
        "`satchel topics shared` shows all of it."
    )
    print_outcome(args, now, f"{notice} {_WAITS}" if now.unsent else notice)


def _unshare(args: Namespace) -> None:
    with open_app(args) as app:
        withdrawn = app.progress.unshare(args.topic)
        now = app.progress.shared(args.topic)
    notice = "Your progress was not shared."
    if now.unsent:
        notice = f"Sharing has ended, but the server does not know yet. {_WAITS}"
    elif withdrawn:
        notice = f"Withdrawn. The devices of {now.teacher} erase it as they sync."
    print_outcome(args, {"topic": now.topic, "unshared": withdrawn, "unsent": now.unsent}, notice)


def _shared(args: Namespace) -> None:
    with open_app(args) as app:
        now = app.progress.shared(args.topic)
    if args.json:
        print_json(now)
    elif not now.shared:
        say(f"Nothing is shared with {now.teacher}. `satchel topics share` starts it.")
    else:
        print(printable(f"Shared with {now.teacher}: {counted(len(now.answers), 'answer')}"))
        _print_answers(now.answers)
        if now.gaps:
            print(printable(f"\nGaps: {', '.join(now.gaps)}"))


def _report(args: Namespace) -> None:
    if args.csv and (args.json or args.summary):
        raise InvalidInput("--csv prints each learner's row. Give it without --json or --summary.")
    with open_app(args) as app:
        report, status = app.topics.report(args.topic), app.status()
    if not status.online:
        say("The server is out of reach, so this is what the device last heard.")
    if args.json and args.summary:
        print_json({"steps": report.steps, "missed": report.missed, "gaps": report.gaps})
    elif args.json:
        print_json(report.learners)
    elif args.csv:
        _print_csv(report)
    elif report.learners:
        if not args.summary:
            _print_learners(report)
        _print_summary(report)
    else:
        say("Nobody is enrolled. `satchel topics enrol` adds learners.")


def _answers(args: Namespace) -> None:
    with open_app(args) as app:
        answers = app.topics.answers(args.topic, args.learner, pending=args.pending)
    if args.json:
        print_json(answers)
    elif answers:
        _print_answers(answers)
    else:
        say("No shared answer needs a mark." if args.pending else "No answer is shared.")


def _mark(args: Namespace) -> None:
    with open_app(args) as app:
        answer = app.topics.mark(args.topic, args.answer, args.verdict, args.note)
    notice = f"Marked {answer.verdict}. The devices of {answer.learner} follow as they sync."
    print_outcome(args, answer, notice)


def _print_csv(report: ClassReport) -> None:
    from satchel.tutor.reports.spreadsheet import as_csv

    print(as_csv(report), end="")


def _print_learners(report: ClassReport) -> None:
    heading = ("Learner", "Mastery", "Attempts", "To mark", "Last heard from", "Steps, 0 to 9")
    print_table([heading, *(_row(each, len(report.steps)) for each in report)])


def _print_summary(report: ClassReport) -> None:
    if sharing := [each for each in report if each.shared]:
        means = (
            (f"{n + 1}.", f"{sum(e.steps[n].mastery for e in sharing) / len(sharing):4.0%}", step)
            for n, step in enumerate(report.steps)
        )
        _print_section("Steps, on average", list(means))
    missed = [(counted(q.learners, "learner"), q.prompt) for q in report.missed[:_SHOWN]]
    _print_section("Most often missed", missed)
    gaps = [(counted(each.learners, "learner"), each.gap) for each in report.gaps[:_SHOWN]]
    _print_section("Common gaps", gaps)


def _row(learner: LearnerReport, steps: int) -> tuple[object, ...]:
    if learner.last_seen is None:
        return (learner.learner, "not shared", "", "", "", "")
    levels = (
        str(min(int(s.mastery * 10), 9)) if s.attempts else "." for s in learner.steps[:steps]
    )
    return (
        learner.learner,
        f"{learner.mastery:4.0%}",
        learner.attempts,
        learner.pending,
        _local(learner.last_seen),
        "".join(levels),
    )


def _print_section(title: str, rows: Sequence[Sequence[str]]) -> None:
    if rows:
        print(f"\n{title}")
        print_table((*row[:-1], one_line(row[-1], 90)) for row in rows)


def _print_answers(answers: list[SharedAnswer]) -> None:
    """What a learner wrote is indented, so that it cannot pass for another answer's heading."""
    for each in answers:
        verdict = f"{each.verdict} ({each.marked_by})" if each.marked_by else each.verdict
        print(printable(f"\n{each.id}  {each.learner}  {_local(each.created_at)}  {verdict}"))
        texts = {"Step": each.step, "Question": each.prompt, "Answer": each.answer}
        for label, text in (texts | {"Model answer": each.answer and each.model_answer}).items():
            if text:
                print(f"  {label}:", "\n    ".join(printable(text).splitlines()))


def _local(moment: datetime) -> str:
    return f"{local_time(moment):%Y-%m-%d %H:%M}"
