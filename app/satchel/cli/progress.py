"""`satchel progress`."""

from __future__ import annotations

from argparse import Namespace
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from satchel.cli.arguments import Commands, command, open_app
from satchel.cli.marks import waiting
from satchel.cli.output import local_time, one_line, print_json, print_table, printable, say
from satchel.cli.topics import NO_TOPICS

if TYPE_CHECKING:
    from satchel import Satchel, TopicProgress


def register(commands: Commands) -> None:
    parser = command(commands, "progress", _progress, "show mastery, gaps and reviews", json=True)
    parser.add_argument("topic", nargs="?", help="only this topic, with its attempts")
    parser.add_argument(
        "--override",
        nargs=2,
        metavar=("ATTEMPT", "VERDICT"),
        help="first change a verdict to correct, partial or incorrect",
    )


def _progress(args: Namespace) -> None:
    with open_app(args) as app:
        if args.override:
            app.progress.override(*args.override)
        topics = app.progress.list() if args.topic is None else [app.progress.get(args.topic)]
        attempts = [] if args.topic is None else app.progress.attempts(args.topic)
        if args.json:
            print_json(topics)
            return
        show_progress(app, topics)
    print_table(
        (a.id, f"{local_time(a.created_at):%Y-%m-%d}", a.verdict, a.grader, one_line(a.step, 40))
        for a in attempts
    )


def show_progress(app: Satchel, topics: list[TopicProgress]) -> None:
    if not topics:
        say(NO_TOPICS)
    pending = app.quiz.pending()
    for topic in topics:
        _show(topic)
        if own := [mark for mark in pending if mark.topic == topic.topic]:
            print(waiting(own))
        print()


def _show(topic: TopicProgress) -> None:
    print(printable(f"{topic.title or 'No topic'}: {topic.mastery:.0%} mastered"))
    print_table(
        (
            ">" if step.step == topic.current_step else " ",
            f"{number}." if step.id else "",  # what `--target` and `--step` take
            f"{step.mastery:4.0%}",
            _when(step.due_at),
            one_line(step.step, 90),
        )
        for number, step in enumerate(topic.steps, 1)
    )
    if topic.gaps:
        print(printable(f"Gaps: {', '.join(topic.gaps)}"))


def _when(due: datetime | None) -> str:
    if due is None:
        return "not tried"
    return "due now" if due <= datetime.now(UTC) else f"due {local_time(due):%Y-%m-%d %H:%M}"
