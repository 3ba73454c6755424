"""`satchel sessions`."""

from argparse import Namespace

from satchel.cli.arguments import Commands, command, group, open_app
from satchel.cli.authorship import writers
from satchel.cli.output import (
    one_line,
    print_json,
    print_listing,
    print_outcome,
    printable,
)


def register(commands: Commands) -> None:
    verbs = group(commands, "sessions", "list, show, search and delete sessions")
    command(verbs, "list", _list, "list sessions, the most recently changed first", json=True)
    show = command(verbs, "show", _show, "print a session's messages", json=True)
    show.add_argument("id")
    show.add_argument("--all-branches", action="store_true", help="not just the active thread")
    search = command(verbs, "search", _search, "find messages by their words", json=True)
    search.add_argument("text")
    search.add_argument("-k", type=int, default=10, help="how many (default: %(default)s)")
    delete = command(verbs, "delete", _delete, "delete a session on every device", json=True)
    delete.add_argument("id")


def _list(args: Namespace) -> None:
    with open_app(args) as app:
        sessions = app.sessions.list()
    print_listing(
        args,
        sessions,
        lambda s: (s.id, f"{s.updated_at.astimezone():%Y-%m-%d %H:%M}", one_line(s.title)),
        "No sessions yet. Start one with: satchel chat",
    )


def _show(args: Namespace) -> None:
    with open_app(args) as app:
        app.sessions.get(args.id)
        messages = app.session(args.id).messages(args.all_branches)
    if args.json:
        print_json(messages)
        return
    for message in messages:
        notes = [writers(message), message.status if message.status != "complete" else None]
        label = " · ".join([message.role, *filter(None, notes)])
        print(printable(f"[{label}]\n{message.content}\n"))


def _search(args: Namespace) -> None:
    with open_app(args) as app:
        found = app.sessions.search(args.text, args.k)
    none = "No message has those words."
    print_listing(args, found, lambda m: (m.session_id, m.role, one_line(m.content)), none)


def _delete(args: Namespace) -> None:
    with open_app(args) as app:
        app.sessions.get(args.id)
        app.sessions.clear(args.id)
    notice = f"Deleted {args.id}. Other devices follow at the next sync."
    print_outcome(args, {"id": args.id, "deleted": True}, notice)
