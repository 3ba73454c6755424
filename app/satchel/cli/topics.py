"""`satchel topics`."""

from __future__ import annotations

from argparse import Namespace
from contextlib import closing
from typing import TYPE_CHECKING

from satchel import InvalidInput, NotFound
from satchel.cli import reports
from satchel.cli.arguments import Commands, FileNames, command, group, open_app
from satchel.cli.bars import Bars
from satchel.cli.output import (
    counted,
    one_line,
    print_json,
    print_listing,
    print_outcome,
    print_table,
    printable,
    say,
    with_option,
)

if TYPE_CHECKING:
    from satchel import AddReport, Chunk, Satchel, Topic

NO_TOPICS = "No topics yet. Try: satchel topics add physics --sample"


def register(commands: Commands) -> None:
    verbs = group(commands, "topics", "add, search, publish and remove course material")
    add = command(verbs, "add", _add, "add files or folders to a topic", json=True)
    add.add_argument("topic")
    add.add_argument("paths", nargs="*", action=FileNames, metavar="FILE")
    add.add_argument("--sample", action="store_true", help="add the sample course instead")
    add.add_argument("--mirror", action="store_true", help="remove sources that the folders lack")
    add.add_argument("--password", help="the password of locked PDFs")
    add.add_argument("--encoding", help="the encoding of text files, such as cp1252")
    add.add_argument("--no-wait", action="store_true", help="leave embedding to a later run")
    command(verbs, "list", _list, "list topics", json=True)
    show = command(verbs, "show", _show, "print a topic's steps and sources", json=True)
    show.add_argument("topic")
    show.add_argument("--text", action="store_true", help="print its chunks instead")
    search = command(verbs, "search", _search, "find passages in a topic", json=True)
    search.add_argument("topic")
    search.add_argument("query")
    search.add_argument("-k", type=int, default=8, help="how many (default: %(default)s)")
    remove = command(verbs, "remove", _remove, "erase a source or a topic everywhere", json=True)
    remove.add_argument("topic")
    remove.add_argument("source", nargs="?", help="without one, the whole topic")
    describe = command(verbs, "describe", _describe, "set a topic's title or rubric", json=True)
    describe.add_argument("topic")
    describe.add_argument("--title", help="the name that learners see")
    describe.add_argument("--rubric", nargs="*", metavar="STEP", help="all the steps, in order")
    leave = command(verbs, "leave", _leave, "take a course off your devices", json=True)
    leave.add_argument("topic")
    _register_for_teachers(verbs)
    reports.register(verbs)


def _add(args: Namespace) -> int:
    if bool(args.paths) == args.sample:
        raise InvalidInput("Name the files or folders to add, or else use --sample.")
    if args.mirror and args.sample:
        raise InvalidInput("--mirror needs a folder, and not --sample.")
    with open_app(args) as app:
        report = app.topics.add_sample(args.topic) if args.sample else _read(app, args)
        for refused in report.refused:
            say(f"Refused {with_option(refused.message, refused.reason)}")
        for each in report.warnings:
            say(f"Warning: {', '.join(filter(None, [each.path, each.location]))}: {each.message}")
        if args.json:
            print_json(report)
        else:
            outcomes = ("added", "replaced", "unchanged", "removed")
            print_table((what, name) for what in outcomes for name in getattr(report, what))
        if not args.no_wait and (report.added or report.replaced):
            app.wait_indexed(progress=lambda left: say(f"Embedding: {left:,} to go"))
    return 1 if report.refused else 0


def _read(app: Satchel, args: Namespace) -> AddReport:
    from satchel import UnreadableFile

    def begin(path: str, done: int, total: int) -> None:
        bars.close()
        say(f"[{done + 1}/{total}] {path}")

    try:
        with closing(Bars()) as bars:
            return app.topics.add(
                args.topic,
                *args.paths,
                password=args.password,
                encoding=args.encoding,
                progress=begin,
                page_progress=lambda _, done, total: bars.show("Reading pages", done, total),
                mirror=args.mirror,
            )
    except UnreadableFile as error:
        first = with_option(str(error), error.reason)
        raise InvalidInput("\n".join([first, *getattr(error, "__notes__", ())])) from None


def _list(args: Namespace) -> None:
    with open_app(args) as app:
        print_listing(args, app.topics.list(), _topic_row, NO_TOPICS)


def _topic_row(topic: Topic) -> list[str]:
    course = f"course by {topic.teacher}" if topic.teacher else ""
    return [topic.name, counted(len(topic.sources), "source"), topic.title, course]


def _show(args: Namespace) -> None:
    with open_app(args) as app:
        if args.text:
            _print_chunks(app.topics.chunks(args.topic), args)
        else:
            _print_topic(app.topics.get(args.topic), args)


def _search(args: Namespace) -> None:
    with open_app(args) as app:
        found = app.topics.search(args.topic, args.query, args.k)
    _print_chunks(found, args)
    if not found:
        say("No passage has those words.")


def _remove(args: Namespace) -> None:
    with open_app(args) as app:
        if not app.topics.remove(args.topic, args.source):
            app.topics.get(args.topic)
            raise NotFound(
                f"Topic {args.topic!r} has no source {args.source!r}. "
                "`satchel topics show` lists those it has."
            )
    notice = f"Removed {args.source or args.topic}. Other devices follow at the next sync."
    print_outcome(args, {"topic": args.topic, "source": args.source, "removed": True}, notice)


def _describe(args: Namespace) -> None:
    if args.title is None and args.rubric is None:
        raise InvalidInput("Give --title, --rubric or both.")
    with open_app(args) as app:
        _print_topic(app.topics.describe(args.topic, title=args.title, rubric=args.rubric), args)


def _leave(args: Namespace) -> None:
    with open_app(args) as app:
        app.topics.leave(args.topic)
        waits = app.sync.now().pending
    notice = f"Left {args.topic}. Your sessions and progress stay."
    later = " The server hears of it at the next sync, or from your next pack." if waits else ""
    print_outcome(args, {"topic": args.topic, "left": True}, notice + later)


def _print_topic(topic: Topic, args: Namespace) -> None:
    if args.json:
        print_json(topic)
        return
    print(printable(topic.title))
    for number, step in enumerate(topic.steps, 1):
        print(printable(f"  {number}. {step.text}"))
    print_table((source.name, counted(source.chunks, "chunk")) for source in topic.sources)


def _print_chunks(chunks: list[Chunk], args: Namespace) -> None:
    if args.json:
        print_json(chunks)
        return
    for chunk in chunks:
        label = " · ".join(filter(None, [chunk.source, chunk.location]))
        print(f"[{one_line(label, 200)}]\n{printable(chunk.text)}\n")


def _register_for_teachers(verbs: Commands) -> None:
    for name, run, summary in (
        ("publish", _publish, "give a topic, as it now is, to its learners"),
        ("unpublish", _unpublish, "take a course off its learners' devices"),
        ("learners", _learners, "list a course's learners"),
    ):
        command(verbs, name, run, summary, json=True).add_argument("topic")
    for name, run, summary in (
        ("enrol", _enrol, "give accounts a published topic"),
        ("unenrol", _unenrol, "take a course off accounts' devices"),
    ):
        roster = command(verbs, name, run, summary, json=True)
        roster.add_argument("topic")
        roster.add_argument("accounts", nargs="+", metavar="ACCOUNT")
    command(verbs, "published", _published, "list the topics that you publish", json=True)


def _publish(args: Namespace) -> None:
    with open_app(args) as app:
        course = app.topics.publish(args.topic)
    waiting = f"{course.name} waits in the outbox for the next sync. `satchel status` says why."
    done = f"Published {course.name}. `satchel topics enrol` adds learners."
    print_outcome(args, course, waiting if course.pending else done)


def _unpublish(args: Namespace) -> None:
    with open_app(args) as app:
        if not app.topics.unpublish(args.topic):
            raise NotFound(f"{args.topic!r} is not published. See `satchel topics published`.")
    notice = f"Unpublished {args.topic}. Learners' devices follow as they sync."
    print_outcome(args, {"topic": args.topic, "unpublished": True}, notice)


def _published(args: Namespace) -> None:
    with open_app(args) as app:
        courses = app.topics.published()
    states = {True: "up to date", False: "changed since"}
    print_listing(args, courses, lambda c: (c.topic, states[c.up_to_date]), "Nothing is published.")


def _learners(args: Namespace) -> None:
    with open_app(args) as app:
        _print_learners(app.topics.learners(args.topic), args)


def _enrol(args: Namespace) -> None:
    with open_app(args) as app:
        _print_learners(app.topics.enrol(args.topic, *args.accounts), args)


def _unenrol(args: Namespace) -> None:
    with open_app(args) as app:
        _print_learners(app.topics.unenrol(args.topic, *args.accounts), args)


def _print_learners(learners: list[str], args: Namespace) -> None:
    print_listing(args, learners, lambda name: [name], "Nobody is enrolled.")
