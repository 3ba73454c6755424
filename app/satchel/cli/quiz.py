"""`satchel quiz`."""

from __future__ import annotations

from argparse import Namespace
from typing import TYPE_CHECKING

from satchel import NotFound, SatchelError
from satchel.cli.arguments import Commands, FileNames, between, command, group, open_app
from satchel.cli.conversation import SYNC_SECONDS
from satchel.cli.marks import model_answer_lines
from satchel.cli.output import (
    counted,
    one_line,
    print_json,
    print_listing,
    print_outcome,
    printable,
    say,
    say_failure,
)

if TYPE_CHECKING:
    from satchel import Question

MAX_COUNT = 10_000


def register(commands: Commands) -> None:
    verbs = group(commands, "quiz", "answer a topic's questions, and manage them", implied="study")
    summary = "answer questions and see each mark; the same as `satchel quiz TOPIC`"
    study = command(verbs, "study", _study, summary, json=True)
    study.add_argument("topic")
    study.add_argument("--step", help="only this step, by its number, id or text")
    study.add_argument(
        "--count", type=between(1, MAX_COUNT), metavar="N", help="stop after this many questions"
    )
    add = command(verbs, "add", _add, "add questions from GIFT, Aiken, CSV or XLSX", json=True)
    add.add_argument("topic")
    add.add_argument("paths", nargs="+", action=FileNames, metavar="FILE")
    add.add_argument("--encoding", help="the encoding of text files, such as cp1252")
    generate = command(verbs, "generate", _generate, "make questions from the material", json=True)
    generate.add_argument("topic")
    generate.add_argument(
        "--count", type=int, default=20, metavar="N", help="how many (default: %(default)s)"
    )
    command(verbs, "list", _list, "list a topic's questions", json=True).add_argument("topic")
    export = command(verbs, "export", _export, "write a topic's questions to a file", json=True)
    export.add_argument("topic")
    export.add_argument("path", metavar="FILE", help=".gift for Moodle, or .tsv or .txt for Anki")
    remove = command(verbs, "remove", _remove, "remove a question on every device", json=True)
    remove.add_argument("id", help="as `satchel quiz list` shows it")
    pending = command(verbs, "pending", _pending, "list answers that wait for a mark", json=True)
    pending.add_argument("topic", nargs="?", help="only this topic's")
    pending.add_argument(
        "--mark", action="store_true", help="first have a trusted backend mark all that wait"
    )
    override = command(verbs, "override", _override, "give an answer its verdict", json=True)
    override.add_argument("mark", help="the id that is shown with a mark or a pending answer")
    override.add_argument("verdict", help="correct, partial or incorrect")


def _study(args: Namespace) -> None:
    from satchel.cli.study import Sitting

    with open_app(args) as app:
        Sitting(app, args.topic, as_json=args.json).run(args.step, args.count)
        app.sync.flush(SYNC_SECONDS)


def _add(args: Namespace) -> int:
    reports = []
    with open_app(args) as app:
        for path in args.paths:
            try:
                report = app.quiz.add_file(args.topic, path, encoding=args.encoding)
            except SatchelError as error:
                say_failure(error, "Refused ")
                continue
            reports.append(report)
            for skipped in report.skipped:
                say(f"Skipped {path}, line {skipped.line}: {skipped.reason}")
            if not args.json:
                tally = f"{report.unchanged} unchanged, {len(report.skipped)} skipped"
                print(printable(f"{path}: {counted(len(report.added), 'question')} added, {tally}"))
            else:
                print_json(report)
    return 1 if len(reports) < len(args.paths) else 0


def _generate(args: Namespace) -> None:
    with open_app(args) as app:
        made = app.quiz.generate(args.topic, count=args.count)
    none = "The material gave no new question. Add more of it, or use `satchel quiz add`."
    print_listing(args, made, _question_row, none)


def _list(args: Namespace) -> None:
    with open_app(args) as app:
        questions = app.quiz.list(args.topic)
    none = "No questions yet. `satchel quiz generate` makes some, and `quiz add` reads a file."
    print_listing(args, questions, _question_row, none)


def _question_row(question: Question) -> list[str]:
    answers = one_line("; ".join(question.answers), 30)
    return [question.id, question.kind, one_line(question.prompt, 60), answers]


def _export(args: Namespace) -> None:
    with open_app(args) as app:
        written = app.quiz.export(args.topic, args.path)
    result = {"topic": args.topic, "path": args.path, "questions": written}
    print_outcome(args, result, f"Wrote {counted(written, 'question')} to {args.path}.")


def _remove(args: Namespace) -> None:
    with open_app(args) as app:
        if not app.quiz.remove(args.id):
            raise NotFound(f"There is no question {args.id!r}. `satchel quiz list` shows the ids.")
    notice = f"Removed {args.id}. Other devices follow at the next sync."
    print_outcome(args, {"id": args.id, "removed": True}, notice)


def _pending(args: Namespace) -> None:
    with open_app(args) as app:
        for mark in app.quiz.mark_pending() if args.mark else ():
            say(f"Marked {mark.id} {mark.verdict}: {one_line(mark.prompt)}")
        pending = app.quiz.pending(args.topic)
    if args.json:
        print_json(pending)
        return
    for mark in pending:
        lines = [f"[{mark.id} · {mark.topic}]", mark.prompt, f"Answer: {mark.answer}"]
        print(printable("\n".join([*lines, *model_answer_lines(mark)])), end="\n\n")
    if not pending:
        say("No answer waits for a mark.")
    elif args.mark:
        say(
            "No trusted backend marked these. To do it yourself: satchel quiz override MARK VERDICT"
        )


def _override(args: Namespace) -> None:
    with open_app(args) as app:
        mark = app.quiz.override(args.mark, args.verdict)
    print_outcome(args, mark, f"Marked {mark.id} {mark.verdict}: {one_line(mark.prompt)}")
