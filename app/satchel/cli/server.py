"""`satchel server`: run it, and administer its accounts, courses and audit."""

from __future__ import annotations

import argparse
import json
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from satchel.cli.parsing import between

if TYPE_CHECKING:
    from sqlalchemy import Engine

DEFAULT_PORT = 8700
DATABASE_VARIABLE = "SATCHEL_SERVER_DB"


def register(commands: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    server = commands.add_parser("server", help="run the sync and proxy server, and administer it")
    verbs = server.add_subparsers(required=True, metavar="COMMAND")

    def verb(
        name: str, run: Callable[[argparse.Namespace], None], summary: str
    ) -> argparse.ArgumentParser:
        parser = verbs.add_parser(name, help=summary, description=summary)
        parser.add_argument(
            "--db",
            metavar="URL",
            help=f"SQLAlchemy URL (default: ${DATABASE_VARIABLE}, or SQLite in the home folder)",
        )
        parser.set_defaults(run=run)
        return parser

    run = verb("run", _run, "serve sync and the model proxy")
    run.add_argument("--host", default="127.0.0.1", help="address to bind (default: %(default)s)")
    run.add_argument(
        "--port", type=between(0, 65535), default=DEFAULT_PORT, help="default: %(default)s"
    )
    run.add_argument("--workers", type=between(1, 256), default=1, metavar="N", help="processes")
    run.add_argument("--config", type=Path, metavar="FILE", help="upstreams, budgets and limits")

    add_user = verb("add-user", _add_user, "print a new token for an account, new or not")
    add_user.add_argument("name")
    add_user.add_argument("--device", default="", help="a label for the list of tokens")
    add_user.add_argument("--teacher", action="store_true", help="let it publish courses")

    teacher = verb("teacher", _teacher, "let an existing or JWT account publish courses")
    teacher.add_argument("name", help="an account's name, or jwt:SUBJECT")
    teacher.add_argument("--revoke", action="store_true", help="take the role away instead")
    for roster in (
        verb("enrol", _enrol, "give accounts a course"),
        verb("unenrol", _unenrol, "take a course off accounts' devices"),
    ):
        roster.add_argument("course", type=_printable, help="TEACHER/TOPIC, as `courses` lists it")
        roster.add_argument("learners", nargs="+", metavar="ACCOUNT")
    courses = verb("courses", _courses, "list courses and their learners")
    courses.add_argument("--json", action="store_true", help="print JSON")

    tokens = verb("tokens", _tokens, "list tokens")
    verb("revoke", _revoke, "revoke a token").add_argument(
        "id", type=_printable, help="as `tokens` lists it"
    )
    usage = verb("usage", _usage, "total the proxy's calls and tokens by account")
    audit = verb("audit", _audit, "list the proxy's calls, newest first")
    audit.add_argument("--limit", type=between(1, 10**6), default=50, help="default: %(default)s")
    for report in (usage, audit):
        report.add_argument(
            "--days", type=between(1, 36500), default=30, help="default: %(default)s"
        )
    for listing in (tokens, usage, audit):
        listing.add_argument("account", nargs="?", type=_printable, help="only this account")
        listing.add_argument("--json", action="store_true", help="print JSON")


def _run(args: argparse.Namespace) -> None:
    from satchel.places import home_dir
    from satchel.server.serving import serve
    from satchel.server.settings import load_server_config

    config = load_server_config(args.config)
    upstreams = ", ".join(config.order) or "none, so it only syncs (add some with --config)"
    serve(
        _database_url(args),
        config,
        home_dir(args.home) / "server-cache",
        host=args.host,
        port=args.port,
        workers=args.workers,
        on_listening=lambda url: print(
            f"Satchel server on {url}. Upstreams: {upstreams}.", file=sys.stderr
        ),
    )


def _add_user(args: argparse.Namespace) -> None:
    from satchel.server.accounts import Accounts
    from satchel.server.courses import Courses

    with _database(args) as engine:
        token = Accounts(engine).issue(args.name, args.device)
        if args.teacher:
            Courses(engine).set_teacher(args.name, True)
    print(token)


def _teacher(args: argparse.Namespace) -> None:
    from satchel.server.courses import Courses

    with _database(args) as engine:
        Courses(engine).set_teacher(args.name, not args.revoke)
    print(f"{args.name} can {'no longer' if args.revoke else 'now'} publish.", file=sys.stderr)


def _enrol(args: argparse.Namespace) -> None:
    from satchel.server.courses import Courses

    with _database(args) as engine:
        learners = Courses(engine).change(args.course, enrol=args.learners)
    print(f"Learners in {args.course}: {len(learners):,}.", file=sys.stderr)


def _unenrol(args: argparse.Namespace) -> None:
    from satchel.server.courses import Courses

    with _database(args) as engine:
        learners = Courses(engine).change(args.course, unenrol=args.learners)
    print(f"Learners in {args.course}: {len(learners):,}.", file=sys.stderr)


def _courses(args: argparse.Namespace) -> None:
    from satchel.server.courses import Courses

    with _database(args) as engine:
        rosters = Courses(engine).rosters()
    _show([{"course": name, "learners": each} for name, each in rosters.items()], args, "courses")


def _tokens(args: argparse.Namespace) -> None:
    from satchel.server.accounts import Accounts

    with _database(args) as engine:
        tokens = Accounts(engine).tokens(args.account)
    fields = ("id", "account", "device", "created_at", "last_used_at", "revoked_at")
    _show([{name: getattr(token, name) for name in fields} for token in tokens], args, "tokens")


def _revoke(args: argparse.Namespace) -> None:
    from satchel.server.accounts import Accounts

    with _database(args) as engine:
        Accounts(engine).revoke(args.id)
    print(f"Revoked {args.id}.", file=sys.stderr)


def _usage(args: argparse.Namespace) -> None:
    from dataclasses import asdict

    from satchel.server import reports

    with _database(args) as engine:
        totals = reports.usage(engine, _since(args), args.account)
    _show([asdict(total) for total in totals], args, "calls in that time")


def _audit(args: argparse.Namespace) -> None:
    from satchel.server import reports

    with _database(args) as engine:
        calls = reports.audit(engine, _since(args), args.account, args.limit)
    fields = [name for name in reports.AUDIT_FIELDS if args.json or name not in ("id", "session")]
    _show(
        [{name: getattr(call, name) for name in fields} for call in calls],
        args,
        "calls in that time",
    )


def _database(args: argparse.Namespace) -> AbstractContextManager[Engine]:
    from satchel.server.database import open_database

    return open_database(_database_url(args))


def _database_url(args: argparse.Namespace) -> str:
    from satchel.places import home_dir
    from satchel.server.database import default_url

    return args.db or os.environ.get(DATABASE_VARIABLE) or default_url(home_dir(args.home))


def _since(args: argparse.Namespace) -> datetime:
    return datetime.now(UTC) - timedelta(days=args.days)


def _show(rows: Sequence[Mapping[str, object]], args: argparse.Namespace, what: str) -> None:
    if args.json:
        print(json.dumps(rows, default=datetime.isoformat))
    elif not rows:
        print(f"No {what}.", file=sys.stderr)
    else:
        lines = [list(rows[0]), *([_cell(value) for value in row.values()] for row in rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        for line in lines:
            print("  ".join(map(str.ljust, line, widths)).rstrip())


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%dT%H:%M:%SZ}"
    if isinstance(value, list):
        value = ", ".join(value)
    return "-" if value is None or value == "" else str(value)


def _printable(text: str) -> str:
    if not text.isprintable():
        raise argparse.ArgumentTypeError("must be printable text")
    return text
