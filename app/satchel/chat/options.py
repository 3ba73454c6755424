"""Checking the options of a turn."""

from collections.abc import Sequence

from satchel.base.errors import InvalidInput
from satchel.base.limits import check_text
from satchel.store.turns import TurnOptions

MAX_REPLY_TOKENS = 1_000_000


def checked_options(
    backends: Sequence[str],
    max_tokens: int | None = None,
    temperature: float | None = None,
    backend: str | None = None,
    context: str | None = None,
) -> TurnOptions:
    if max_tokens is not None and not (
        type(max_tokens) is int and 0 < max_tokens <= MAX_REPLY_TOKENS
    ):
        raise InvalidInput(f"max_tokens must be a whole number from 1 to {MAX_REPLY_TOKENS:,}.")
    if temperature is not None and not (
        isinstance(temperature, int | float) and 0 <= temperature <= 2
    ):
        raise InvalidInput("temperature must be a number from 0 to 2.")
    if backend is not None and backend not in backends:
        raise InvalidInput(f"There is no backend {backend!r}. Use one of: {', '.join(backends)}.")
    if context is not None:
        check_text("context", context)
    return TurnOptions(max_tokens, temperature, backend, context)
