"""`satchel sessions`."""

from argparse import Namespace

from satchel.cli.arguments import Commands, command, group, open_app
from satchel.cli.authorship import elsewhere, ending, writers
from satchel.cli.output import (
    local_time,
    one_line,
    print_json,
    print_listing,
    print_outcome,
    printable,
    say,
)


def register(commands: Commands) -> None:
    verbs = group(commands, "sessions", "list, show, search, delete and keep sessions")
    command(verbs, "list", _list, "list sessions, the most recently changed first", json=True)
    show = command(verbs, "show", _show, "print a session's messages", json=True)
    show.add_argument("id")
    show.add_argument("--all-branches", action="store_true", help="not just the active thread")
    search = command(verbs, "search", _search, "find messages and titles", json=True)
    search.add_argument("text")
    search.add_argument("-k", type=int, default=10, help="how many (default: %(default)s)")
    delete = command(verbs, "delete", _delete, "delete a session on every device", json=True)
    delete.add_argument("id")
    keep = command(verbs, "keep", _keep, "sync a session rescued from another's delete", json=True)
    keep.add_argument("id")


def _list(args: Namespace) -> None:
    with open_app(args) as app:
        sessions = app.sessions.list()
    print_listing(
        args,
        sessions,
        lambda s: (s.id, f"{local_time(s.updated_at):%Y-%m-%d %H:%M}", one_line(s.title)),
        "No sessions yet. Start one with: satchel chat",
    )
    for each in sessions:
        if each.rescued_from:
            say(
                f"{each.id} holds what you wrote in {each.rescued_from} before another device "
                "deleted that. `satchel sessions keep` syncs it, and `delete` discards it."
            )


def _show(args: Namespace) -> None:
    from satchel.chat.tool_calls import text_with_calls

    with open_app(args) as app:
        app.sessions.get(args.id)
        messages = app.session(args.id).messages(args.all_branches)
        device = app.status().device
    if args.json:
        print_json(messages)
        return
    for message in messages:
        notes = [writers(message), ending(message), elsewhere(message, device)]
        label = " · ".join([message.role, *filter(None, notes)])
        print(printable(f"[{label}]\n{text_with_calls(message)}\n"))


def _search(args: Namespace) -> None:
    with open_app(args) as app:
        hits = app.sessions.hits(args.text, args.k)
    if args.json:
        print_json([hit.message for hit in hits if hit.message])
        return
    rows = [
        (hit.session_id, hit.message.role if hit.message else "title", hit.snippet or hit.title)
        for hit in hits
    ]
    none = "No message or title has those words."
    print_listing(args, rows, lambda row: (*row[:2], one_line(row[2].text)), none)


def _delete(args: Namespace) -> None:
    with open_app(args) as app:
        app.sessions.get(args.id)
        app.sessions.clear(args.id)
    notice = f"Deleted {args.id}. Other devices follow at the next sync."
    print_outcome(args, {"id": args.id, "deleted": True}, notice)


def _keep(args: Namespace) -> None:
    with open_app(args) as app:
        app.sessions.keep(args.id)
    notice = f"Kept {args.id}. Other devices get it at the next sync."
    print_outcome(args, {"id": args.id, "kept": True}, notice)
