"""Turns providers' refusals into this package's errors, and waits out the brief ones."""

import itertools
import json
import math
import re
from collections.abc import Callable, Generator, Mapping
from contextlib import closing, suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from threading import Event
from typing import Any, TypeVar

import tenacity

from satchel_models.errors import (
    BudgetSpent,
    ModelError,
    Rejected,
    Unauthorized,
    Unavailable,
)
from satchel_models.remote.overflows import over_rate_limit, overflow, tells_of_overflow

MAX_QUOTED = 400
MAX_GO_BETWEENS = 3
MAX_RETRY_AFTER = 3600.0
LONGEST_WAIT = 3.0  # a longer one is the router's business: another backend answers
ATTEMPTS = 3

Piece = TypeVar("Piece")
Pieces = Generator[Piece, None, None]

_NO_CREDIT = re.compile(r"insufficient_quota|credit balance is too low|billing_error")
_SPEND_LIMIT = re.compile(r"reached your (?:\w+ ){0,2}API usage limits|spend_limit_reached")
_WRONG_KEY = re.compile(r"API key not valid|valid API key")  # Gemini says so with a 400


def refusal(
    who: str, status: int, body: Any, headers: Mapping[str, str], *, key: str | None, key_fix: str
) -> ModelError:
    """The error for an answer that is not a reply. An error inside a stream has status 200."""
    fields = _cause(body)
    message = _wording(fields.get("message") or "")
    evidence = f"{fields.get('code')} {fields.get('type')} {fields.get('details')} {message}"
    quoted = " ".join((message.replace(key, "[key]") if key else message).split())[:MAX_QUOTED]
    said = f"{who} answered {status}" if status != 200 else f"{who} failed in mid-reply"
    said += f": {quoted.rstrip('.')}." if quoted else "."

    # Providers quote part of a wrong key, so their own words are left out.
    if status == 401 or (status == 400 and _WRONG_KEY.search(message)):
        return Unauthorized(f"{who} refused the API key. {key_fix}")
    if status == 402 or _NO_CREDIT.search(evidence):
        return BudgetSpent(f"{said} Add credit with the provider, or use another backend.")
    if _SPEND_LIMIT.search(evidence):  # a 400 for the user's own limit, a 429 for the tier's
        return BudgetSpent(f"{said} Raise the limit with the provider, or use another backend.")
    if too_large := over_rate_limit(said, message):
        return too_large
    if status == 413 or (status != 429 and tells_of_overflow(evidence)):
        return overflow(said, message, fields)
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


def _cause(body: Any) -> Mapping[str, Any]:
    """The error's fields. A go-between keeps the error that it was given inside its own."""
    fields = _error_fields(body)
    for _ in range(MAX_GO_BETWEENS):
        match fields:
            case {"metadata": {"raw": raw}} if raw:  # OpenRouter
                inner = _error_fields(_parsed(raw)) or {"message": raw}
            case {"message": str(message)}:  # Ollama, for its runner
                inner = _error_fields(_parsed(message))
            case _:
                break
        if not inner.get("message"):
            break
        fields = {**fields, "metadata": None, **inner}
    return fields


def _parsed(value: object) -> object:
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _wording(message: object) -> str:
    """Some servers give a list of messages, or an object that describes each wrong field."""
    if isinstance(message, dict):
        return ": ".join(filter(None, map(_wording, message.values())))
    if isinstance(message, list):
        return " ".join(filter(None, map(_wording, message)))
    return "" if message is None else str(message)
