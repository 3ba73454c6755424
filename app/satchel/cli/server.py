"""`satchel server`: run it, and administer its accounts, courses and audit."""

from __future__ import annotations

import os
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from satchel import InvalidInput
from satchel.cli import packs
from satchel.cli.arguments import Commands, between, command, group
from satchel.cli.output import counted, print_json, print_outcome, print_table, say
from satchel.cli.stdin import is_typed

if TYPE_CHECKING:
    from sqlalchemy import Engine

    from satchel.server.accounts import Accounts, AccountSummary

DEFAULT_PORT = 8700
CACHE_FOLDER = "server-cache"
DATABASE_VARIABLE = "SATCHEL_SERVER_DB"


def register(commands: Commands) -> None:
    verbs = group(commands, "server", "run the sync and proxy server, and administer it")

    def verb(
        name: str, run: Callable[[Namespace], None], summary: str, *, json: bool = False
    ) -> ArgumentParser:
        parser = command(verbs, name, run, summary, json=json)
        parser.add_argument(
            "--db",
            metavar="URL",
            help=f"SQLAlchemy URL (default: ${DATABASE_VARIABLE}, or SQLite in the home folder)",
        )
        return parser

    run = verb("run", _run, "serve sync and the model proxy")
    run.add_argument("--host", default="127.0.0.1", help="address to bind (default: %(default)s)")
    run.add_argument(
        "--port", type=between(0, 65535), default=DEFAULT_PORT, help="default: %(default)s"
    )
    run.add_argument(
        "--workers", type=between(1, 256), default=1, metavar="N", help="how many processes to run"
    )
    run.add_argument("--config", type=Path, metavar="FILE", help="upstreams, budgets and limits")

    add_user = verb("add-user", _add_user, "print a new token for an account, new or not")
    add_user.add_argument("name")
    add_user.add_argument("--device", default="", help="a label for the list of tokens")
    add_user.add_argument("--teacher", action="store_true", help="let it publish courses")
    verb("users", _users, "list accounts", json=True)
    remove_user = verb("remove-user", _remove_user, "erase an account and all its data", json=True)
    remove_user.add_argument("name", type=_printable, help="as `users` lists it")
    remove_user.add_argument("--yes", action="store_true", help="do not ask first in a terminal")

    teacher = verb("teacher", _teacher, "let an existing or JWT account publish courses")
    teacher.add_argument("name", help="an account's name, or jwt:SUBJECT")
    teacher.add_argument("--revoke", action="store_true", help="take the role away instead")
    for roster in (
        verb("enrol", _enrol, "give accounts a course"),
        verb("unenrol", _unenrol, "take a course off accounts' devices"),
    ):
        roster.add_argument("course", type=_printable, help="TEACHER/TOPIC, as `courses` lists it")
        roster.add_argument("learners", nargs="+", metavar="ACCOUNT")
    verb("courses", _courses, "list courses and their learners", json=True)

    packs.register_on_server(verb, _database)

    tokens = verb("tokens", _tokens, "list tokens", json=True)
    revoke = verb("revoke", _revoke, "revoke a token")
    revoke.add_argument("id", type=_printable, help="as `tokens` lists it")
    usage = verb("usage", _usage, "total the proxy's calls and tokens by account", json=True)
    audit = verb("audit", _audit, "list the proxy's calls, newest first", json=True)
    audit.add_argument("--limit", type=between(1, 10**6), default=50, help="default: %(default)s")
    for report in (usage, audit):
        report.add_argument(
            "--days", type=between(1, 36500), default=30, help="default: %(default)s"
        )
    for listing in (tokens, usage, audit):
        listing.add_argument("account", nargs="?", type=_printable, help="only this account")


def _run(args: Namespace) -> None:
    from satchel.base.places import home_dir
    from satchel.server.process import serve
    from satchel.server.settings import load_server_config

    config = load_server_config(args.config)
    upstreams = ", ".join(config.order) or "none, so it only syncs (add some with --config)"
    serve(
        _database_url(args),
        config,
        home_dir(args.home) / CACHE_FOLDER,
        host=args.host,
        port=args.port,
        workers=args.workers,
        on_listening=lambda url: say(f"Satchel server on {url}. Upstreams: {upstreams}."),
    )


def _add_user(args: Namespace) -> None:
    from satchel.server.jwts import ACCOUNT_PREFIX

    with _accounts(args) as accounts:
        is_jwt = args.name.startswith(ACCOUNT_PREFIX) and args.name.isprintable()
        if is_jwt and accounts.is_removed(args.name):
            accounts.reopen(args.name)
            say(f"Made a new account, {args.name}. It needs no token: its JWTs are accepted again.")
        else:
            _issue(accounts, args.name, args.device)
        if args.teacher:
            accounts.set_teacher(args.name, True)


def _issue(accounts: Accounts, typed: str, device: str) -> None:
    from satchel.server.accounts import check_account_name, lookalikes

    name, known = check_account_name(typed), accounts.names()
    print(accounts.issue(name, device))
    if name in known:
        say(f"Made another token for {name}.")
        return
    say(f"Made a new account, {name}.")
    for other in lookalikes(name, known):
        say(
            f"{other} is a different account, since letter case counts. If you meant that one, "
            f"undo this with: satchel server remove-user {name}"
        )


def _users(args: Namespace) -> None:
    from dataclasses import asdict

    with _accounts(args) as accounts:
        summaries = accounts.summaries()
    _show([asdict(each) for each in summaries], args, "accounts")


def _remove_user(args: Namespace) -> None:
    from satchel.base.places import home_dir
    from satchel.server.libraries import erase_copies

    with _accounts(args) as accounts:
        if accounts.is_removed(args.name):
            accounts.scrub()  # the run that removed it may have been cut off
        found = accounts.summary(args.name)
        if not args.yes and is_typed():
            _confirm_removal(found)
        erase_copies(home_dir(args.home) / CACHE_FOLDER, accounts.remove(found.account))
        accounts.scrub()
    notice = f"Removed {found.account}. Its devices stop syncing, and keep what they hold."
    print_outcome(args, {"removed": found.account}, notice)


def _confirm_removal(found: AccountSummary) -> None:
    holds = f"{counted(found.tokens, 'token')} and {counted(len(found.courses), 'course')}"
    say(f"Erase the {found.role} {found.account}, with {holds}, for good? [y/N]", end=" ")
    if sys.stdin.readline(80).strip().lower() not in ("y", "yes"):
        raise InvalidInput("Nothing was removed.")


def _teacher(args: Namespace) -> None:
    with _accounts(args) as accounts:
        accounts.set_teacher(args.name, not args.revoke)
    say(f"{args.name} can {'no longer' if args.revoke else 'now'} publish.")


def _enrol(args: Namespace) -> None:
    _change_roster(args, enrol=args.learners)


def _unenrol(args: Namespace) -> None:
    _change_roster(args, unenrol=args.learners)


def _change_roster(args: Namespace, **change: Sequence[str]) -> None:
    with _accounts(args) as accounts:
        learners = accounts.change_roster(args.course, **change)
    say(f"Learners in {args.course}: {len(learners):,}.")


def _courses(args: Namespace) -> None:
    with _accounts(args) as accounts:
        rosters = accounts.rosters()
    _show([{"course": name, "learners": each} for name, each in rosters.items()], args, "courses")


def _tokens(args: Namespace) -> None:
    with _accounts(args) as accounts:
        tokens = accounts.tokens(args.account)
    fields = ("id", "account", "device", "created_at", "last_used_at", "revoked_at")
    _show([{name: getattr(token, name) for name in fields} for token in tokens], args, "tokens")


def _revoke(args: Namespace) -> None:
    with _accounts(args) as accounts:
        accounts.revoke(args.id)
    say(f"Revoked {args.id}.")


def _usage(args: Namespace) -> None:
    from dataclasses import asdict

    from satchel.server import queries

    with _database(args) as engine:
        totals = queries.usage(engine, _since(args), args.account)
    _show([asdict(total) for total in totals], args, "calls in that time")


def _audit(args: Namespace) -> None:
    from satchel.server import queries

    with _database(args) as engine:
        calls = queries.audit(engine, _since(args), args.account, args.limit)
    fields = [name for name in queries.AUDIT_FIELDS if args.json or name not in ("id", "session")]
    rows = [{name: getattr(call, name) for name in fields} for call in calls]
    _show(rows, args, "calls in that time")


@contextmanager
def _accounts(args: Namespace) -> Iterator[Accounts]:
    from satchel.server.accounts import Accounts

    with _database(args) as engine:
        yield Accounts(engine)


def _database(args: Namespace) -> AbstractContextManager[Engine]:
    from satchel.server.database import open_database

    return open_database(_database_url(args))


def _database_url(args: Namespace) -> str:
    from satchel.base.places import home_dir
    from satchel.server.database import default_url

    return args.db or os.environ.get(DATABASE_VARIABLE) or default_url(home_dir(args.home))


def _since(args: Namespace) -> datetime:
    return datetime.now(UTC) - timedelta(days=args.days)


def _show(rows: Sequence[Mapping[str, object]], args: Namespace, what: str) -> None:
    if args.json:
        print_json(rows)
    elif not rows:
        say(f"No {what}.")
    else:
        print_table([list(rows[0]), *([_cell(value) for value in row.values()] for row in rows)])


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%dT%H:%M:%SZ}"
    if isinstance(value, list):
        value = ", ".join(value)
    return "-" if value is None or value == "" else str(value)


def _printable(text: str) -> str:
    if not text.isprintable():
        raise ArgumentTypeError("must be printable text")
    return text
