"""Reading standard input, always within a limit, since a pipe may never end."""

import os
import sys
from collections.abc import Iterator
from typing import TextIO

from satchel import InvalidInput
from satchel.base.text import Undecodable, decode
from satchel.cli.output import one_line

PASSPHRASE = "SATCHEL_PASSPHRASE"

_BYTES_A_CHAR = 4  # at most, in any encoding


def read_question() -> str:
    from satchel.base.limits import MAX_TEXT_CHARS

    most = _BYTES_A_CHAR * (MAX_TEXT_CHARS + 1)  # with a byte-order mark
    if len(data := _opened().buffer.read(most + 1)) > most:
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
        if _opened().isatty():
            return getpass("Token: ")
        return sys.stdin.buffer.readline(2 * MAX_TOKEN_CHARS).decode("utf-8-sig", "replace")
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
        return getpass(prompt) if sys.stdin and sys.stdin.isatty() else None
    except EOFError:
        return ""
    except UnicodeDecodeError as error:
        raise InvalidInput(f"The terminal did not send {error.encoding}. Set {variable}.") from None


def read_lines() -> Iterator[str]:
    from satchel.base.limits import MAX_TEXT_CHARS

    try:
        while line := _opened().readline(MAX_TEXT_CHARS + len("\r\n") + 1):
            if len(line.rstrip("\r\n")) > MAX_TEXT_CHARS:
                raise InvalidInput(
                    f"A line of standard input is over the limit of {MAX_TEXT_CHARS:,} "
                    "characters. Split it."
                )
            yield line
    except UnicodeDecodeError as error:
        raise InvalidInput(f"Standard input is not {error.encoding} text. Convert it.") from None


def _opened() -> TextIO:
    if sys.stdin is None:
        raise InvalidInput("Standard input is closed. Give the text as an argument instead.")
    return sys.stdin
