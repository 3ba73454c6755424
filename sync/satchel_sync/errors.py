"""The errors of replication.

SyncError
    Offline
        Interrupted
            TimedOut
        BatchRefused
    TokenRefused
    Refused
    BadPack
"""


class SyncError(Exception):
    """Replication could not do what was asked."""


class Offline(SyncError):
    """No trustworthy answer came from the server."""

    def __init__(self, message: str, *, retry_after: float = 0.0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Interrupted(Offline):
    """An exchange began and did not finish, so a smaller one might."""


class TimedOut(Interrupted):
    """The link fell silent, or slowed to a trickle."""


class BatchRefused(Offline):
    """The server, or something in front of it, answered 413 or 500 without judging any op."""

    def __init__(self, message: str, *, too_large: bool) -> None:
        super().__init__(message)
        self.too_large = too_large


class TokenRefused(SyncError):
    """The server refused the token, or the token is another account's."""


class Refused(SyncError):
    """The server understood a request about a shared stream, and will not grant it."""


class BadPack(SyncError):
    """A file is no pack that this version can read whole."""
