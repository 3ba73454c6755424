"""Every error that the library raises. Each message names the cause and, where known, the fix.

SatchelError
    InvalidInput        an argument is of the wrong kind or over its limit (also a ValueError)
        UnreadableFile  a course file cannot be read (in `documents`)
    NotPermitted        a course is not this account's to change
    NotFound            no such session, message, checkpoint or pin
    ConfigError         a config file cannot be used
    StoreError          a database cannot be opened, read or written
        StoreTooNew     it was written by a newer Satchel, and was left untouched
        StoreLocked     it needs its passphrase
            WrongPassphrase
        ReplyNotStored  the reply waits in memory until there is room
    SignInError         the server is out of reach or refuses the token
    BackendError        a backend could not answer; `code` says why
        InputTooLarge   the input alone exceeds the window

Being offline is a state, not an error.
"""

from typing import Literal

BackendErrorCode = Literal[
    "unavailable", "unauthorized", "budget_spent", "context_overflow", "rejected", "model_file"
]


class SatchelError(Exception):
    """Base of every error that Satchel raises."""


class InvalidInput(SatchelError, ValueError):
    """An argument is of the wrong kind or over its limit."""


class NotFound(SatchelError):
    """No such session, message, checkpoint or pin."""


class NotPermitted(SatchelError):
    """Only a teacher publishes, and only its teacher changes a course."""


class ConfigError(SatchelError):
    """A config file cannot be used."""


class StoreError(SatchelError):
    """A database cannot be opened, read or written."""


class StoreTooNew(StoreError):
    """The database was written by a newer Satchel, and was left untouched."""


class StoreLocked(StoreError):
    """The store is encrypted, and has not been given its passphrase."""


class WrongPassphrase(StoreLocked):
    """The passphrase does not open the store, which was left untouched."""


class ReplyNotStored(StoreError):
    """A reply could not be written. It is, as soon as the store can be."""


class SignInError(SatchelError):
    """The server is out of reach or refuses the token."""


class BackendError(SatchelError):
    """A backend could not answer."""

    def __init__(self, message: str, *, code: BackendErrorCode, backend: str | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.backend = backend


MESSAGE_KEPT = "The message is kept."


class InputTooLarge(BackendError):
    """The input, with what must go with it, exceeds the window. The input is kept."""

    def __init__(self, *, tokens: int, window: int, backend: str) -> None:
        super().__init__(
            f"context_overflow: the input needs {tokens} tokens, plus room for a reply, and the "
            f"window of {backend} is {window}. {MESSAGE_KEPT} Send it in smaller parts, "
            "remove pins or tools, or use a backend with a larger context_window.",
            code="context_overflow",
            backend=backend,
        )
        self.tokens = tokens
        self.window = window
