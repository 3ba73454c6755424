"""`satchel login`, `logout`, `sync`, `status` and `outbox`."""

from __future__ import annotations

import sys
from argparse import Namespace
from typing import TYPE_CHECKING

from satchel.cli.arguments import Commands, command, group, open_app
from satchel.cli.output import counted, print_json, print_listing, print_table, say

if TYPE_CHECKING:
    from satchel import Status, SyncStatus


def register(commands: Commands) -> None:
    login = command(commands, "login", _login, "sign in to a server")
    login.add_argument("url")
    login.add_argument("--token", help="from `satchel server add-user`; asked for if left out")
    login.add_argument("--moved", action="store_true", help="this URL replaces the server in use")
    login.add_argument(
        "--allow-http", action="store_true", help="allow plain HTTP to a server on another computer"
    )
    command(commands, "logout", _logout, "sign out, keeping the store and its outbox")
    command(commands, "sync", _sync, "push, pull and answer queued questions now", json=True)
    command(commands, "status", _status, "show the sign-in, outbox and backends", json=True)
    verbs = group(commands, "outbox", "see and retry what the server does not have yet")
    listing = command(verbs, "list", _outbox, "list parked ops, then pending ones", json=True)
    listing.add_argument("--limit", type=int, default=100, help="default: %(default)s")
    command(verbs, "retry", _retry, "offer the parked ops again", json=True)


def _login(args: Namespace) -> None:
    from getpass import getpass

    token = args.token
    if token is None:
        token = getpass("Token: ") if sys.stdin.isatty() else sys.stdin.readline()
    with open_app(args) as app:
        account = app.login(args.url, token, moved=args.moved, allow_http=args.allow_http)
    say(f"Signed in as {account}. `satchel chat` syncs as it runs; `satchel sync` does it now.")


def _logout(args: Namespace) -> None:
    with open_app(args) as app:
        app.logout()
        pending = app.sync.status().pending
    kept = f" The outbox keeps {counted(pending, 'change')} for the next sign-in."
    say(f"Signed out.{kept if pending else ''}")


def _sync(args: Namespace) -> None:
    with open_app(args) as app:
        app.sync.subscribe(_progress)
        app.sync.now()
        if replies := app.answer_queued():
            for reply in replies:
                say(f"{reply.backend} answered the queued question in {reply.session_id}.")
            app.sync.now()
        _report(app.status(), args)


def _progress(status: SyncStatus) -> None:
    if status.pulled < status.total:
        say(f"Pulled {status.pulled:,} of {status.total:,}")


def _status(args: Namespace) -> None:
    with open_app(args) as app:
        _report(app.status(), args)


def _report(status: Status, args: Namespace) -> None:
    if args.json:
        print_json(status)
        return
    signed_in = f"{status.account} at {status.server}"
    rows = [
        ("Account", signed_in if status.server else "none; run: satchel login URL"),
        ("Last sync", connection(status)),
        ("Outbox", f"{status.pending} pending, {status.parked} parked"),
        ("Questions", f"{status.queued} queued"),
        (
            "Backends",
            ", ".join(f"{b} (down)" if b in status.backends_down else b for b in status.backends),
        ),
    ]
    print_table([*rows, ("Problem", status.last_error)] if status.last_error else rows)


def connection(status: Status) -> str:
    if status.server is None:
        return "not signed in"
    return "paused" if status.paused else "online" if status.online else "offline"


def _outbox(args: Namespace) -> None:
    with open_app(args) as app:
        entries = app.sync.outbox(args.limit)
    print_listing(
        args,
        entries,
        lambda e: (e.id, e.kind, "parked" if e.parked else "pending", e.error or ""),
        "The outbox is empty.",
    )


def _retry(args: Namespace) -> None:
    with open_app(args) as app:
        say(f"Offering {counted(app.sync.retry(), 'parked op')} again.")
        app.sync.now()
        _report(app.status(), args)
