"""`satchel accounts`."""

from __future__ import annotations

from argparse import Namespace
from typing import TYPE_CHECKING

from satchel.cli.arguments import Commands, command, group, open_app
from satchel.cli.output import print_listing, print_outcome

if TYPE_CHECKING:
    from satchel import AccountInfo


def register(commands: Commands) -> None:
    verbs = group(commands, "accounts", "change over between this device's accounts, even offline")
    command(verbs, "list", _list, "list the accounts that have a store here", json=True)
    switch = command(verbs, "switch", _switch, "open another account's store", json=True)
    remove = command(verbs, "remove", _remove, "erase an account's store here", json=True)
    for parser in (switch, remove):
        parser.add_argument("name")
        parser.add_argument("--server", metavar="URL", help="where two servers have that name")
    remove.add_argument("--force", action="store_true", help="also lose what the server lacks")


def _list(args: Namespace) -> None:
    with open_app(args, allow_closed=True) as app:
        accounts = app.accounts.list()
    print_listing(args, accounts, _row, "No account has signed in here. Run: satchel login URL")


def _row(account: AccountInfo) -> tuple[str, ...]:
    state = "signed in" if account.signed_in else "signed out"
    locked = ", locked" if account.locked else ""
    return "*" if account.in_use else " ", account.name, account.server, state + locked


def _switch(args: Namespace) -> None:
    with open_app(args, allow_closed=True) as app:
        account = app.accounts.switch(args.name, server=args.server)
    fix = f" It is signed out. To sync it, run: satchel login {account.server}"
    notice = f"The store of {account.name} is open.{'' if account.signed_in else fix}"
    print_outcome(args, account, notice)


def _remove(args: Namespace) -> None:
    with open_app(args, allow_closed=True) as app:
        app.accounts.remove(args.name, server=args.server, force=args.force)
    notice = f"Removed {args.name} from this device. The server keeps what it has."
    print_outcome(args, {"removed": args.name}, notice)
