"""`satchel lock` and `unlock`."""

from __future__ import annotations

from argparse import Namespace
from typing import TYPE_CHECKING

from satchel import InvalidInput
from satchel.cli.arguments import Commands, command, open_app
from satchel.cli.output import print_outcome, say
from satchel.cli.stdin import PASSPHRASE, ask_passphrase, read_secret

if TYPE_CHECKING:
    from satchel import LockStatus

NEW_PASSPHRASE = "SATCHEL_NEW_PASSPHRASE"


def register(commands: Commands) -> None:
    lock = command(commands, "lock", _lock, "encrypt the store with a passphrase", json=True)
    lock.add_argument(
        "--change", action="store_true", help=f"to another, which is asked for or ${NEW_PASSPHRASE}"
    )
    keyring = lock.add_mutually_exclusive_group()
    keyring.add_argument("--remember", action="store_true", help="have the keyring remember it")
    keyring.add_argument("--forget", action="store_true", help="have the keyring forget it")
    command(commands, "unlock", _unlock, "make a locked store plain again", json=True)


def _lock(args: Namespace) -> None:
    from satchel.base.databases import sqlcipher

    sqlcipher()  # if it is missing, say so before anyone types
    remember = args.remember if args.remember or args.forget else None
    with open_app(args, allow_closed=True) as app:
        before = app.lock_status()
        if not before.locked and (args.change or args.forget):
            raise InvalidInput(f"{_whose(before)} has no passphrase. To set one, run: satchel lock")
        if not before.locked:
            status = app.lock(_choose(PASSPHRASE), remember=remember)
        elif args.change:
            current = _current(before)
            app.open_store(current)
            status = app.lock(_choose(NEW_PASSPHRASE), current=current, remember=remember)
        else:
            status = app.lock(_current(before), remember=remember)
    notice = f"{_whose(status)} is locked."
    if status.remembered:
        notice += " The keyring opens it for whoever uses this login."
    if args.change:
        notice += " Earlier backups keep their former passphrase."
    elif not before.locked:
        notice += " Exports, and backups outside the home, are as readable as they were."
    print_outcome(args, status, notice)
    if status.uncovered:
        say(
            "This home is also a server's or a hub's. The lock does not cover "
            f"{' or '.join(status.uncovered)}, where all that is synced to it can be read."
        )


def _unlock(args: Namespace) -> None:
    with open_app(args, allow_closed=True) as app:
        status = app.lock_status()
        if status.locked:
            status = app.unlock(_current(status))
    print_outcome(args, status, f"{_whose(status)} is not locked. Whoever opens it can read it.")


def _whose(status: LockStatus) -> str:
    return f"The store of {status.account}" if status.account else "The store"


def _current(status: LockStatus) -> str:
    return _needed(ask_passphrase(status.account), PASSPHRASE)


def _choose(variable: str) -> str:
    prompt = "Nobody can recover a passphrase that is forgotten.\nNew passphrase: "
    chosen = _needed(read_secret(variable, prompt), variable)
    if read_secret(variable, "The same again: ") != chosen:
        raise InvalidInput("The two passphrases differ, and nothing was changed. Try again.")
    return chosen


def _needed(passphrase: str | None, variable: str) -> str:
    if passphrase is None:
        raise InvalidInput(f"There is no terminal to ask for the passphrase on. Set {variable}.")
    return passphrase
