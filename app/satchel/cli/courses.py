"""The verbs of `satchel topics` that a teacher uses."""

from argparse import Namespace

from satchel.base.errors import NotFound
from satchel.cli.arguments import Commands, command, open_app
from satchel.cli.output import print_json, print_table, say


def register(verbs: Commands) -> None:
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
    if args.json:
        print_json(course)
    elif course.pending:
        say(f"{course.name} waits in the outbox for the next sync. `satchel status` says why.")
    else:
        say(f"Published {course.name}. `satchel topics enrol` adds learners.")


def _unpublish(args: Namespace) -> None:
    with open_app(args) as app:
        if not app.topics.unpublish(args.topic):
            raise NotFound(f"{args.topic!r} is not published. See `satchel topics published`.")
    if args.json:
        print_json({"topic": args.topic, "unpublished": True})
    else:
        say(f"Unpublished {args.topic}. Learners' devices follow as they sync.")


def _published(args: Namespace) -> None:
    with open_app(args) as app:
        courses = app.topics.published()
    if args.json:
        print_json(courses)
    elif courses:
        print_table(
            (each.topic, "up to date" if each.up_to_date else "changed since") for each in courses
        )
    else:
        say("Nothing is published.")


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
    if args.json:
        print_json(learners)
    elif learners:
        print_table([name] for name in learners)
    else:
        say("Nobody is enrolled.")
