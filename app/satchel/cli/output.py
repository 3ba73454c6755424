"""Results go to standard output and everything else to standard error, as harmless text."""

import errno
import io
import sys
from argparse import Namespace
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import TypeVar

from satchel.base.text import without_controls

T = TypeVar("T")
_OPTIONS = {"locked": "--password", "wrong_password": "--password", "encoding": "--encoding"}
_warned = deque[str](maxlen=16)


def keep_all_text() -> None:
    """A pipe or a file gets UTF-8, where Windows would choose a code page of 256 characters."""
    for stream, errors in ((sys.stdout, "replace"), (sys.stderr, "backslashreplace")):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=errors)  # a terminal may lack a character of the reply
            if not stream.isatty():
                stream.reconfigure(encoding="utf-8", errors=errors, newline="\n")


def is_closed_pipe(error: OSError) -> bool:
    """Windows calls a write to one an invalid argument."""
    is_invalid = error.errno == errno.EINVAL and error.filename is None
    return isinstance(error, BrokenPipeError) or (sys.platform == "win32" and is_invalid)


def printable(text: str) -> str:
    return without_controls(text.replace("\r", ""))


def one_line(text: str, width: int = 70) -> str:
    flat = " ".join(printable(text[: width * 20]).split())
    return flat if len(flat) <= width else flat[: width - 1] + "…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def local_time(moment: datetime) -> datetime:
    """Unchanged where the system cannot tell, as Windows cannot before 1970 or after 3000."""
    try:
        return moment.astimezone()
    except (OSError, OverflowError, ValueError):
        return moment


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
