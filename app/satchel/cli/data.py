"""`satchel import`, `export`, `backup` and `doctor`."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from satchel import InvalidInput
from satchel.cli.arguments import Commands, FileNames, command, open_app
from satchel.cli.output import (
    counted,
    one_line,
    print_json,
    print_outcome,
    print_table,
    say,
)
from satchel.cli.stdin import ask_passphrase

if TYPE_CHECKING:
    from satchel import ExportReport, ImportReport


def register(commands: Commands) -> None:
    summary = "add chats from ChatGPT, Claude, a message list or a Satchel export"
    importing = command(commands, "import", _import, summary, json=True)
    importing.add_argument(
        "files", nargs="+", action=FileNames, metavar="FILE", help="ZIP, JSON, JSONL or a folder"
    )
    export = command(commands, "export", _export, "write your data as JSONL or Markdown", json=True)
    export.add_argument("file", nargs="?", default="-", help="default: standard output")
    export.add_argument(
        "--format", choices=["jsonl", "markdown"], help="default: jsonl, or markdown for FILE.md"
    )
    export.add_argument(
        "--session", action="append", metavar="ID", help="only this session; may be repeated"
    )
    backup = command(commands, "backup", _backup, "copy the store, even while in use", json=True)
    backup.add_argument("file")
    summary = "check the config, store, models, backends and server"
    command(commands, "doctor", _doctor, summary, json=True)


def _import(args: Namespace) -> int:
    with open_app(args) as app, progress_bar() as progress:
        report = app.data.import_(*args.files, progress=progress)
    for each in report.skipped:
        title = f" ({one_line(each.title)})" if each.title else ""
        say(f"Skipped {one_line(each.name)}{title} in {each.file}: {each.reason}")
    for file, reason in report.unread.items():
        say(f"satchel: {file}: {reason}")
    if args.json:
        print_json(report)
    else:
        print(
            f"Sessions: {report.added:,} added, {report.updated:,} updated, "
            f"{report.unchanged:,} unchanged, {len(report.skipped):,} skipped. "
            f"New: {_contents(report)}."
        )
        if report.left_out:
            counts = (f"{kind.replace('_', ' ')} ({n:,})" for kind, n in report.left_out.items())
            print(f"Left out: {', '.join(counts)}.")
        if "formulas" in report.left_out:
            say("An earlier import lost those formulas. Delete their sessions, and import again.")
    return 1 if report.unread else 0


def _export(args: Namespace) -> None:
    piped = args.file == "-"
    if piped and args.json:
        raise InvalidInput("--json prints the report, so name a file for the export itself.")
    args.format = args.format or ("markdown" if args.file.lower().endswith(".md") else "jsonl")
    with open_app(args) as app:
        file = sys.stdout if piped else args.file
        report = app.data.export(file, format=args.format, sessions=args.session)
    notice = f"Exported {counted(report.sessions, 'session')}: {_contents(report)}."
    print_outcome(args, report, notice)


def _backup(args: Namespace) -> None:
    with open_app(args) as app:
        path, is_locked = app.data.backup(args.file), app.lock_status().locked
    notice = f"Saved {path}. To restore it, copy it into an empty home as satchel.db."
    if is_locked:
        notice += " It opens with the passphrase that the store has today."
    print_outcome(args, {"path": path}, notice)


def _doctor(args: Namespace) -> int:
    from satchel import diagnose

    findings = diagnose(args.home, passphrase=ask_passphrase)
    if args.json:
        print_json(findings)
    else:
        rows: list[tuple[str, str, str]] = []
        for each in findings:
            rows.append((each.status, each.check, each.message))
            if each.fix:
                rows.append(("", "", f"Fix: {each.fix}"))
        print_table(rows)
    return 1 if any(each.status == "error" for each in findings) else 0


def _contents(report: ImportReport | ExportReport) -> str:
    others = {"topic": report.topics, "attempt": report.attempts, "fact": report.facts}
    counts = [counted(number, noun) for noun, number in others.items() if number]
    return ", ".join([counted(report.messages, "message"), *counts])


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), DownloadColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=None)
        yield lambda name, done, total: bar.update(
            task, description=one_line(name[-40:]), completed=done, total=total or None
        )
