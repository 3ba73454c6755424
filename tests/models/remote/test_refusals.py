"""Providers' real refusals, from a mock on loopback."""

import json
import time

import pytest

from satchel_models.backend import PromptMessage
from satchel_models.errors import (
    BudgetSpent,
    ContextOverflow,
    OverRateLimit,
    Rejected,
    Unavailable,
)
from satchel_models.remote import gauge, provider_backend
from tests.support.provider import MockProvider, sse
from tests.support.replies import ask

WINDOW = 128_000
OPENAI_TOO_LARGE = (
    "Request too large for gpt-4o in organization org-x on tokens per min (TPM): Limit {}, "
    "Requested {}. The input or output tokens must be reduced in order to run successfully."
)
GROQ_TOO_LARGE = (
    "Request too large for model `llama-3.3-70b-versatile` in organization `org_x` service tier "
    "`on_demand` on {}tokens per minute (TPM): Limit {}, Requested {}, please reduce your message "
    "size and try again."
)
RUNNER_OVERFLOW = {
    "code": 400,
    "message": "request (9000 tokens) exceeds the available context size (8192 tokens)",
    "type": "exceed_context_size_error",
    "n_prompt_tokens": 9000,
    "n_ctx": 8192,
}


def rate_error(message):
    return {"error": {"message": message, "type": "tokens", "code": "rate_limit_exceeded"}}


def anthropic_error(kind, message, **more):
    return {"type": "error", "error": {"type": kind, "message": message, **more}}


def routed(raw, code=400):
    metadata = {"raw": raw, "provider_name": "Example"}
    return {"error": {"message": "Provider returned error", "code": code, "metadata": metadata}}


@pytest.fixture(scope="module")
def provider():
    with MockProvider() as mock:
        yield mock


def backend_of(provider, **more):
    table = {"model": provider.model, "base_url": provider.base_url, "context_window": WINDOW}
    return provider_backend("openai", **table, **more)


def refused(provider, status, body, backend=None, headers=None):
    provider.refusals = [(status, headers or {}, body)]
    with pytest.raises((Rejected, Unavailable, BudgetSpent, ContextOverflow)) as caught:
        ask(backend or backend_of(provider))
    return caught.value


OVERFLOWS = [
    # LM Studio
    (
        "Trying to keep the first 111490 tokens when context the overflows. However, the model is "
        "loaded with context length of only 32768 tokens, which is not enough.",
        (32768, None),
    ),
    (
        "The number of tokens to keep from the initial prompt is greater than the context length "
        "(n_keep: 10247 >= n_ctx: 4096). Try to load the model with a larger context length.",
        (4096, None),
    ),
    (
        "The number of tokens to keep from the initial prompt is greater than the context length.",
        (None, None),
    ),
    ("Cannot truncate prompt with n_keep (15028) >= n_ctx (7424)", (7424, None)),
    (
        "Reached context length of 4096 tokens with model (arch: gpt-oss) that does not currently "
        "support mid-generation context overflow.",
        (4096, None),
    ),
    ("Context size has been exceeded.", (None, None)),
    # Ollama, on this machine and hosted
    ("the input length exceeds the context length", (None, None)),
    ("the prompt is longer than the context length currently available to the model", (None, None)),
    ("input exceeds maximum context length and cannot be truncated further", (None, None)),
    (
        "input length (9533 tokens) exceeds the model's maximum context length (2048 tokens)",
        (2048, 9533),
    ),
    ("prompt too long; exceeded max context length by 100918 tokens", (None, None)),
    ("The prompt is too long: 267657, model maximum context length: 262143", (262143, 267657)),
    (RUNNER_OVERFLOW["message"], (8192, 9000)),
    (json.dumps({"error": RUNNER_OVERFLOW | {"message": "Too large"}}), (8192, 9000)),
]


@pytest.mark.parametrize(("message", "figures"), OVERFLOWS, ids=lambda each: str(each)[:24])
def test_an_overflow_is_known_in_each_wording_and_wrapping(provider, message, figures):
    inner = {"error": {"message": message, "type": "invalid_request_error"}}
    in_stream = sse(inner | {"message": message}, "error")
    for status, body, headers in [
        (400, {"error": message}, None),
        (500, inner, None),
        (400, routed(json.dumps(inner)), None),
        (200, in_stream, {"Content-Type": "text/event-stream"}),
    ]:
        error = refused(provider, status, body, headers=headers)
        assert type(error) is ContextOverflow
        assert (error.window, error.prompt_tokens) == figures


@pytest.mark.parametrize(
    ("status", "raw", "kind", "shown"),
    [
        (429, "It is temporarily rate-limited upstream.", Unavailable, "rate-limited upstream"),
        (400, json.dumps({"error": {"message": "One image at most."}}), Rejected, "One image"),
        (400, {"error": {"message": "prompt is too long: 9 > 8"}}, ContextOverflow, "too long"),
        (400, json.dumps([{"error": {"message": "No such field."}}]), Rejected, "No such field"),
        (400, None, Rejected, "Provider returned error"),
        (400, "[" * 9999, Rejected, "answered 400"),
    ],
    ids=lambda each: str(each)[:24],
)
def test_openrouter_is_judged_by_the_cause_that_it_passes_on(provider, status, raw, kind, shown):
    error = refused(provider, status, routed(raw, status))
    assert type(error) is kind
    assert shown in str(error)


@pytest.mark.parametrize(
    ("status", "message", "fix"),
    [
        (400, "You have reached your specified API usage limits.", "Raise the limit"),
        (400, "You have reached your specified workspace API usage limits.", "Raise the limit"),
        (429, "You have reached your API usage limits: your organization has…", "Raise the limit"),
        (400, "Your credit balance is too low to access the Anthropic API.", "Add credit"),
    ],
)
def test_anthropics_spend_limits_are_a_spent_budget(provider, status, message, fix):
    kind = "rate_limit_error" if status == 429 else "invalid_request_error"
    body = anthropic_error(kind, f"{message} You will regain access on 2030-01-01 at 00:00 UTC.")
    error = refused(provider, status, body)
    assert type(error) is BudgetSpent
    assert fix in str(error)
    assert "2030-01-01" in str(error)


def test_a_spend_limit_is_known_by_its_code_alone(provider):
    details = {"error_code": "enforced_spend_limit_reached"}
    body = anthropic_error("rate_limit_error", "Paused.", details=details)
    assert type(refused(provider, 429, body)) is BudgetSpent


@pytest.mark.parametrize(
    ("status", "message", "kind"),
    [
        (429, OPENAI_TOO_LARGE.format(30000, 30601), OverRateLimit),
        (413, GROQ_TOO_LARGE.format("", 6000, 12328), OverRateLimit),
        (413, GROQ_TOO_LARGE.format("input ", 7000, 9000), OverRateLimit),
        (429, GROQ_TOO_LARGE.format("output ", 1000, 1456), Rejected),
        (429, OPENAI_TOO_LARGE.format(0, 40), BudgetSpent),
        (
            429,
            "Rate limit reached for gpt-4o in organization org-x on tokens per min (TPM): Limit "
            "30000, Used 29000, Requested 1443. Please try again in 4.77s.",
            Unavailable,
        ),
    ],
    ids=["openai", "groq", "input", "output", "no allowance", "a wait"],
)
def test_only_a_request_that_no_wait_would_admit_lowers_the_window(provider, status, message, kind):
    backend = backend_of(provider)
    assert type(refused(provider, status, rate_error(message), backend)) is kind
    assert (backend.window() < WINDOW) == (kind is OverRateLimit)


def test_a_rate_limit_outlives_the_process_but_not_the_hour(provider, tmp_path, monkeypatch):
    prompt = [PromptMessage("user", "The ball rolls down the slope. " * 5000)]
    first = backend_of(provider, learned_dir=tmp_path)
    count = first.count(prompt)
    provider.refusals = [(429, {}, rate_error(OPENAI_TOO_LARGE.format(30000, 31000)))]
    with pytest.raises(OverRateLimit):
        ask(first, prompt)

    later = backend_of(provider, learned_dir=tmp_path)
    assert (later.window(), later.count(prompt)) == (30000, count)
    expired = time.time() + gauge.RATE_LIFETIME
    monkeypatch.setattr(gauge.time, "time", lambda: expired)
    assert later.window() == WINDOW
