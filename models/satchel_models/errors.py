"""What can go wrong with a model. Each message names the cause and, where known, the fix.

ModelError
    Unavailable        out of reach for now; worth trying again later
        Unreachable    the server itself did not answer, as when the link is down
        Busy           the server is well, but its model's queue is longer than the request allows
    Unauthorized       the key or token is missing or wrong
    BudgetSpent        a token budget or a provider's quota is used up
    ContextOverflow    the prompt is larger than the real window
        OverRateLimit  or than all the tokens that the account may send in a minute
    Rejected           the backend will never answer this request
        Unsupported    it cannot honour one of the request's controls, which another may
    ModelFileError     a model cannot be fetched, converted or loaded as configured
        HubRefused     the hub answered, and will not serve this repository
"""


class ModelError(Exception):
    """Base of every error that this package raises."""


class Unavailable(ModelError):
    """Refusal, timeout, 5xx, rate limit, login page, or a stream without a finish reason."""

    def __init__(self, message: str, *, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Unreachable(Unavailable):
    """The server itself did not answer, as when the link is down."""


class Busy(Unavailable):
    """The server is well, but its model's queue is longer than the request allows."""


class Unauthorized(ModelError):
    """The key or token is missing or wrong."""


class BudgetSpent(ModelError):
    """A session's token budget or a provider's quota is used up."""


class ContextOverflow(ModelError):
    """The prompt is larger than the real window. Its text starts with `context_overflow:`."""

    def __init__(
        self, detail: str, *, window: int | None = None, prompt_tokens: int | None = None
    ) -> None:
        super().__init__(f"context_overflow: {detail}")
        self.detail = detail
        self.window = window
        self.prompt_tokens = prompt_tokens


class OverRateLimit(ContextOverflow):
    """No wait would help. `requested` is the provider's own guess, with the reply's limit in it."""

    def __init__(self, detail: str, *, limit: int, requested: int) -> None:
        super().__init__(detail, window=limit)
        self.limit = limit
        self.requested = requested


class Rejected(ModelError):
    """The backend will never answer this request."""


class Unsupported(Rejected):
    """The backend cannot honour one of the request's controls, which another may."""


class ModelFileError(ModelError):
    """A model cannot be fetched, converted or loaded as configured."""


class HubRefused(ModelFileError):
    """The hub answered, and will not serve this repository."""
