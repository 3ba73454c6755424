"""`satchel login`, `logout`, `sync`, `status` and `outbox`."""

from __future__ import annotations

from argparse import Namespace
from contextlib import ExitStack, closing, suppress
from typing import TYPE_CHECKING

from satchel import StoreError
from satchel.cli.arguments import Commands, command, group, open_app
from satchel.cli.bars import Bars
from satchel.cli.output import (
    counted,
    local_time,
    print_json,
    print_listing,
    print_outcome,
    print_table,
    say,
)
from satchel.cli.stdin import read_token

if TYPE_CHECKING:
    from satchel import Satchel, Status, SyncStatus


def register(commands: Commands) -> None:
    login = command(commands, "login", _login, "sign in to a server", json=True)
    login.add_argument("url")
    login.add_argument("--token", help="from `satchel server add-user`; asked for if left out")
    login.add_argument(
        "--account", metavar="NAME", help="whose token it is; needed offline for a new token"
    )
    login.add_argument("--moved", action="store_true", help="this URL replaces the server in use")
    login.add_argument(
        "--allow-http", action="store_true", help="allow plain HTTP to a server on another computer"
    )
    command(commands, "logout", _logout, "sign out, keeping the store and its outbox", json=True)
    command(commands, "sync", _sync, "push, pull and answer queued questions now", json=True)
    command(commands, "status", _status, "show the sign-in, outbox and backends", json=True)
    verbs = group(commands, "outbox", "see and retry what the server does not have yet")
    listing = command(verbs, "list", _outbox, "list parked ops, then pending ones", json=True)
    listing.add_argument("--limit", type=int, default=100, help="default: %(default)s")
    command(verbs, "retry", _retry, "offer the parked ops again", json=True)


def _login(args: Namespace) -> None:
    token = read_token() if args.token is None else args.token
    with open_app(args, allow_closed=True) as app:
        app.login(
            args.url, token, account=args.account, moved=args.moved, allow_http=args.allow_http
        )
        status = app.status()
    hint = "`satchel chat` syncs as it runs; `satchel sync` does it now."
    print_outcome(args, status, f"Signed in as {status.account}. {hint}")


def _logout(args: Namespace) -> None:
    with open_app(args) as app:
        app.logout()
        status = app.status()
    notice = "Signed out."
    if status.owner:
        notice += (
            f" The store of {status.owner} stays open, and whatever is written now goes into it."
            " For someone else, run `satchel accounts switch NAME` or `satchel login URL`."
        )
    if status.pending:
        notice += f" The outbox keeps {counted(status.pending, 'change')} for the next sign-in."
    print_outcome(args, status, notice)


def _sync(args: Namespace) -> None:
    with open_app(args) as app:
        _sync_with_bars(app)
        if replies := app.answer_queued():
            for reply in replies:
                say(f"{reply.backend} answered the queued question in {reply.session_id}.")
            _sync_with_bars(app)
        with suppress(StoreError):  # on a full disk, the status still says what happened
            app.wait_indexed(vectors=False)
        _report(app.status(), args)


def _sync_with_bars(app: Satchel) -> None:
    before = app.status()
    bars, first, most = Bars(), before.pulled, before.pending

    def show(status: SyncStatus) -> None:
        nonlocal first, most
        # A wiped server starts the count again, and another process may add to the outbox.
        first, most = min(first, status.pulled), max(most, status.pending)
        pushed = most - status.pending
        if most:
            bars.show("Pushing", pushed, most)
        # What is pushed joins the server's count, and is no news to this device.
        if (news := status.total - first - pushed) > 0:
            bars.show("Pulling", max(status.pulled - first - pushed, 0), news)

    with closing(bars), ExitStack() as stack:
        stack.callback(app.sync.subscribe(show))
        if before.server and most and not _by_stick(before):
            bars.show("Pushing", 0, most)
        app.sync.now()


def _status(args: Namespace) -> None:
    with open_app(args) as app:
        _report(app.status(), args)


def _report(status: Status, args: Namespace) -> None:
    if args.json:
        print_json(status)
        return
    synced = status.last_synced_at
    rows = [
        ("Account", _account(status)),
        ("Device", status.device),
        ("Last sync", _link(status) if status.server else "not signed in"),
        ("Synced at", f"{local_time(synced):%Y-%m-%d %H:%M}" if synced else "never"),
        ("Outbox", f"{status.pending} pending, {status.parked} parked"),
        ("Questions", f"{status.queued} queued"),
        (
            "Backends",
            ", ".join(f"{b} (down)" if b in status.backends_down else b for b in status.backends),
        ),
    ]
    print_table([*rows, ("Problem", status.last_error)] if status.last_error else rows)


def _account(status: Status) -> str:
    if status.server:
        return f"{status.account} {'by' if _by_stick(status) else 'at'} {status.server}"
    whose = f"signed out, in the store of {status.owner}" if status.owner else "none"
    return f"{whose}; run: satchel login URL"


def connection(status: Status) -> str:
    """For the terminal's status line."""
    if status.server:
        return f"{status.account} · {_link(status)}"
    return f"store of {status.owner} · signed out" if status.owner else "not signed in"


def _by_stick(status: Status) -> bool:
    from satchel.base.accounts import BY_STICK

    return status.server == BY_STICK


def _link(status: Status) -> str:
    if _by_stick(status):
        return "by `satchel pack` and `unpack`"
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
        _sync_with_bars(app)
        _report(app.status(), args)
