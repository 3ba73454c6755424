"""Results go to standard output and everything else to standard error, as harmless text."""

import sys
from argparse import Namespace
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from satchel.base.text import without_controls

T = TypeVar("T")
_OPTIONS = {"locked": "--password", "wrong_password": "--password", "encoding": "--encoding"}
_warned = deque[str](maxlen=16)


def printable(text: str) -> str:
    return without_controls(text.replace("\r", ""))


def one_line(text: str, width: int = 70) -> str:
    flat = " ".join(printable(text[: width * 20]).split())
    return flat if len(flat) <= width else flat[: width - 1] + "…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def say(notice: str, end: str = "\n") -> None:
    print(printable(notice), end=end, file=sys.stderr, flush=True)


def say_failure(failure: object, lead: str = "") -> None:
    """Unless it was just a warning: a turn warns of a wrong key before it knows that all fail."""
    if str(failure) not in _warned:
        say(lead + with_option(str(failure), getattr(failure, "reason", "")))


def with_option(refusal: str, reason: str) -> str:
    """The library's message names no option, since the page shows it too."""
    return f"{refusal.removesuffix('.')} ({_OPTIONS[reason]})." if reason in _OPTIONS else refusal


def print_json(result: object) -> None:
    from satchel.base.json_text import as_json

    print(as_json(result))


def print_table(rows: Iterable[Sequence[object]]) -> None:
    lines = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def print_listing(
    args: Namespace, items: Sequence[T], row: Callable[[T], Sequence[object]], none: str = ""
) -> None:
    """As JSON if that is asked for, or else as a table. `none` is said in place of an empty one."""
    if args.json:
        print_json(items)
    elif items:
        print_table(map(row, items))
    else:
        say(none)


def print_outcome(args: Namespace, result: object, notice: str) -> None:
    """As JSON if that is asked for, or else in words."""
    if args.json:
        print_json(result)
    else:
        say(notice)


def report_warnings() -> None:
    """Show the library's warnings as notices, with no traceback."""
    import logging

    class Notices(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            cause = f": {record.exc_info[1]}" if record.exc_info else ""
            _warned.append(warning := f"{record.getMessage()}{cause}")
            say(warning)

    _warned.clear()
    for package in ("satchel", "satchel_sync", "satchel_models"):
        logger = logging.getLogger(package)
        if not logger.handlers:
            logger.addHandler(Notices(logging.WARNING))
            logger.propagate = False
