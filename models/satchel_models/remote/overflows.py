"""The many ways in which providers say that a request is too large, and their figures. Pure."""

import re
from collections.abc import Mapping
from typing import Any

from satchel_models.errors import BudgetSpent, ContextOverflow, ModelError, OverRateLimit, Rejected

LEAST_USEFUL_RATE = 64

_N = r"(\d[\d,]{0,12})"
_OVERFLOW = re.compile(
    r"context[_ ]length[_ ]exceeded|exceed_context_size|maximum context length"
    r"|prompt (?:is )?too long|configured limit of|exceeds the maximum number of tokens allowed"
    r"|exceeds? (?:the )?(?:available )?context (?:window|limit|size|length)"
    r"|context size has been exceeded|(?:greater|longer) than the (?:model's )?context length"
    r"|context length of only|reached context length of|cannot truncate prompt",  # LM Studio
    re.IGNORECASE,
)
_WINDOW = re.compile(
    rf"maximum context length(?: is |: | \(){_N}|configured limit of {_N}|> {_N} maximum"
    rf"|tokens allowed \(?{_N}|context limit: \d+ \+ \d+ > {_N}|context (?:size|length) \({_N}"
    rf"|context length of (?:only )?{_N}|n_ctx(?:: | \(){_N}"
)
# LM Studio's count of the tokens "to keep" is left out, since it may be only the prompt's start.
_PROMPT_TOKENS = re.compile(
    rf"{_N} in the messages|resulted in {_N}|has {_N} input tokens|too long: {_N}"
    rf"|token count \({_N}|context limit: {_N}|(?:request|input|input length) \({_N} tokens"
)
# With "Used" between the figures it is the ordinary rate limit, which waiting cures.
_OVER_RATE = re.compile(
    rf"Request too large .{{0,300}}?(output )?tokens per \w+ \(\w+\): Limit {_N}, Requested {_N}"
)


def over_rate_limit(said: str, message: str) -> ModelError | None:
    """For a single request that is larger than all that the account may send in a minute."""
    if not (found := _OVER_RATE.search(message)):
        return None
    limit, requested = _number(found[2]), _number(found[3])
    if limit < LEAST_USEFUL_RATE:
        return BudgetSpent(f"{said} Raise the account's limit for this model, or use another.")
    if found[1]:
        return Rejected(f"{said} Ask for a `max_tokens` of at most {limit}.")
    return OverRateLimit(said, limit=limit, requested=max(requested, limit))


def tells_of_overflow(evidence: str) -> bool:
    return bool(_OVERFLOW.search(evidence))


def overflow(said: str, message: str, fields: Mapping[str, Any]) -> ContextOverflow:
    return ContextOverflow(
        said,
        window=_figure(fields.get("n_ctx"), _WINDOW, message),
        prompt_tokens=_figure(fields.get("n_prompt_tokens"), _PROMPT_TOKENS, message),
    )


def _figure(field: object, pattern: re.Pattern[str], message: str) -> int | None:
    if isinstance(field, int) and field > 0:
        return field
    if match := pattern.search(message):
        return _number(next(filter(None, match.groups()))) or None
    return None


def _number(digits: str) -> int:
    return int(digits.replace(",", ""))
