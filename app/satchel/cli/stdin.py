"""Reading standard input, always within a limit, since a pipe may never end."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from satchel import InvalidInput
from satchel.base.text import Undecodable, decode
from satchel.cli.output import one_line

PASSPHRASE = "SATCHEL_PASSPHRASE"

_BYTES_A_CHAR = 4  # at most, in any encoding
_STD_INPUT_HANDLE = -10  # of Windows


def is_typed() -> bool:
    """Whether a person could answer a prompt."""
    if sys.stdin is None or not sys.stdin.isatty():
        return False
    # On Windows, NUL claims to be a terminal. Python reads a real console through another class.
    raw = getattr(getattr(sys.stdin, "buffer", None), "raw", None)
    return not (sys.platform == "win32" and isinstance(raw, io.FileIO))


def claim_stdin() -> TextIO:
    """Standard input, where waiting for it holds up nothing else."""
    if (stream := sys.stdin) is None:
        raise InvalidInput("Standard input is closed. Start the command with a pipe or a terminal.")
    if sys.stdin is sys.__stdin__ and not is_typed():
        sys.stdin = _set_aside(stream)
    return sys.stdin


def read_question() -> str:
    from satchel.base.limits import MAX_TEXT_CHARS

    most = _BYTES_A_CHAR * (MAX_TEXT_CHARS + 1)  # with a byte-order mark
    if len(data := claim_stdin().buffer.read(most + 1)) > most:
        raise InvalidInput(
            f"Standard input is over a question's limit of {MAX_TEXT_CHARS:,} characters. "
            "Split it, or add the file to a topic with `satchel topics add`."
        )
    try:
        return decode(data)
    except Undecodable as error:
        raise InvalidInput(f"Standard input: {error}. Send it as UTF-8 text.") from None


def read_token() -> str:
    """Of a line that is too long, enough for `login` to refuse it and name the limit."""
    from getpass import getpass

    from satchel.base.tokens import MAX_TOKEN_CHARS

    try:
        if is_typed():
            return getpass("Token: ")
        with _as_utf8() as stream:
            return stream.readline(2 * MAX_TOKEN_CHARS)
    except EOFError:
        return ""


def ask_passphrase(account: str | None) -> str | None:
    return read_secret(PASSPHRASE, f"Passphrase{f' of {one_line(account)}' if account else ''}: ")


def read_secret(variable: str, prompt: str) -> str | None:
    """From the environment or else the terminal. Never from a pipe, which carries other things."""
    from getpass import getpass

    if given := os.environ.get(variable):
        return given
    try:
        return getpass(prompt) if is_typed() else None
    except EOFError:
        return ""
    except UnicodeDecodeError as error:
        raise InvalidInput(f"The terminal did not send {error.encoding}. Set {variable}.") from None


def read_lines() -> Iterator[str]:
    from satchel.base.limits import MAX_TEXT_CHARS

    with _as_utf8() as stream:
        while line := stream.readline(MAX_TEXT_CHARS + len("\r\n") + 1):
            if len(line.rstrip("\r\n")) > MAX_TEXT_CHARS:
                raise InvalidInput(
                    f"A line of standard input is over the limit of {MAX_TEXT_CHARS:,} "
                    "characters. Split it."
                )
            yield line


def _set_aside(stream: TextIO) -> TextIO:
    """Move it to a descriptor that nothing else knows of, and leave an empty one in its place.

    Windows serves one call at a time on a pipe. A DLL such as numpy's looks at standard input as
    it loads, and so does a child process. Both would wait for a read that is under way to end.
    """
    private, empty = os.dup(stream.fileno()), os.open(os.devnull, os.O_RDONLY)
    os.dup2(empty, stream.fileno())
    os.close(empty)
    if sys.platform == "win32":  # `dup2` does this only in a console program
        import ctypes
        import msvcrt

        handle = ctypes.c_void_p(msvcrt.get_osfhandle(stream.fileno()))
        ctypes.windll.kernel32.SetStdHandle(_STD_INPUT_HANDLE, handle)
    return open(private, encoding=stream.encoding, newline="\n", closefd=False)


@contextmanager
def _as_utf8() -> Iterator[TextIO]:
    """As `keep_all_text` writes it, where Windows would read a pipe in its code page."""
    stream = claim_stdin()
    if isinstance(stream, io.TextIOWrapper) and stream.encoding != "utf-8-sig":
        stream.reconfigure(encoding="utf-8-sig")  # which is possible only before the first read
    try:
        yield stream
    except UnicodeDecodeError:
        raise InvalidInput("Standard input is not UTF-8 text. Save or send it as UTF-8.") from None
