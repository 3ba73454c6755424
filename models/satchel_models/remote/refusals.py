"""Turns providers' refusals into this package's errors, and waits out the brief ones."""

import itertools
import math
import re
from collections.abc import Callable, Generator, Mapping
from contextlib import closing
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from threading import Event
from typing import Any, TypeVar

import tenacity

from satchel_models.errors import (
    BudgetSpent,
    ContextOverflow,
    ModelError,
    Rejected,
    Unauthorized,
    Unavailable,
)

MAX_QUOTED = 400
MAX_RETRY_AFTER = 3600.0
LONGEST_WAIT = 3.0  # a longer one is the router's business: another backend answers
ATTEMPTS = 3

Piece = TypeVar("Piece")
Pieces = Generator[Piece, None, None]

_N = r"(\d[\d,]{0,12})"
_OVERFLOW = re.compile(
    r"context_length_exceeded|exceed_context_size|maximum context length|prompt is too long"
    r"|exceeds? (?:the )?(?:available )?context (?:window|limit|size)|configured limit of"
    r"|exceeds the maximum number of tokens allowed|context size has been exceeded",
    re.IGNORECASE,
)
_WINDOW = re.compile(
    rf"maximum context length is {_N}|configured limit of {_N}|> {_N} maximum"
    rf"|tokens allowed \(?{_N}|context limit: \d+ \+ \d+ > {_N}"
)
_PROMPT_TOKENS = re.compile(
    rf"{_N} in the messages|resulted in {_N}|has {_N} input tokens|too long: {_N}"
    rf"|token count \({_N}|context limit: {_N}"
)
_NO_CREDIT = re.compile(r"insufficient_quota|credit balance is too low")
_WRONG_KEY = re.compile(r"API key not valid|valid API key")  # Gemini says so with a 400


def refusal(
    who: str, status: int, body: Any, headers: Mapping[str, str], *, key: str | None, key_fix: str
) -> ModelError:
    """The error for an answer that is not a reply. An error inside a stream has status 200."""
    fields = _error_fields(body)
    message = _wording(fields.get("message") or "")
    evidence = f"{fields.get('code')} {fields.get('type')} {message}"
    quoted = " ".join((message.replace(key, "[key]") if key else message).split())[:MAX_QUOTED]
    said = f"{who} answered {status}" if status != 200 else f"{who} failed in mid-reply"
    said += f": {quoted.rstrip('.')}." if quoted else "."

    # Providers quote part of a wrong key, so their own words are left out.
    if status == 401 or (status == 400 and _WRONG_KEY.search(message)):
        return Unauthorized(f"{who} refused the API key. {key_fix}")
    if status == 402 or _NO_CREDIT.search(evidence):
        return BudgetSpent(f"{said} Add credit with the provider, or use another backend.")
    if status == 413 or (status != 429 and _OVERFLOW.search(evidence)):
        return ContextOverflow(
            said,
            window=_figure(fields.get("n_ctx"), _WINDOW, message),
            prompt_tokens=_figure(fields.get("n_prompt_tokens"), _PROMPT_TOKENS, message),
        )
    if status in (200, 408, 409, 429) or status >= 500:
        return Unavailable(said, retry_after=retry_after(headers))
    if not fields or status < 400:
        return Unavailable(f"{said} That is not the API: look for a login page or a wrong URL.")
    if status == 403:
        return Unauthorized(f"{said} {key_fix}")
    return Rejected(f"{said} Check the backend's `model` and `base_url`.")


def retry_after(headers: Mapping[str, str]) -> float | None:
    try:
        if milliseconds := headers.get("retry-after-ms"):
            seconds = float(milliseconds) / 1000
        elif ":" in (value := headers.get("retry-after", "")):
            seconds = (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds()
        else:
            seconds = float(value)
    except (ValueError, TypeError):
        return None
    return None if math.isnan(seconds) else min(max(seconds, 0.0), MAX_RETRY_AFTER)


def honouring_retry_after(attempt: Callable[[], Pieces[Piece]], stop: Event) -> Pieces[Piece]:
    """Only the wait for the first piece is retried, so no text is ever repeated."""

    def begin() -> tuple[list[Piece], Pieces[Piece]]:
        pieces = attempt()
        return list(itertools.islice(pieces, 1)), pieces

    first, rest = tenacity.Retrying(
        retry=lambda state: _asked_wait(state) <= LONGEST_WAIT,
        wait=_asked_wait,
        stop=tenacity.stop_after_attempt(ATTEMPTS),
        sleep=tenacity.sleep_using_event(stop),
        reraise=True,
    )(begin)
    with closing(rest):
        yield from first
        yield from rest


def _asked_wait(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    if isinstance(error, Unavailable) and error.retry_after is not None:
        return error.retry_after
    return float("inf")


def _error_fields(body: Any) -> Mapping[str, Any]:
    if isinstance(body, list) and body:  # Gemini
        body = body[0]
    if not isinstance(body, dict):
        return {}
    error = body.get("error") or body.get("detail") or body
    return error if isinstance(error, dict) else {"message": error}


def _figure(field: object, pattern: re.Pattern[str], message: str) -> int | None:
    if isinstance(field, int) and field > 0:
        return field
    if match := pattern.search(message):
        return int(next(filter(None, match.groups())).replace(",", "")) or None
    return None


def _wording(message: object) -> str:
    """Some servers give a list of messages, or an object that describes each wrong field."""
    if isinstance(message, dict):
        return ": ".join(filter(None, map(_wording, message.values())))
    if isinstance(message, list):
        return " ".join(filter(None, map(_wording, message)))
    return "" if message is None else str(message)
