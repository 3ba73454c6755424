"""Prometheus metrics. No label names an account."""

import os
import secrets
import time

from fastapi import APIRouter, HTTPException, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Counter, Histogram
from prometheus_client import generate_latest as render
from prometheus_client.multiprocess import MultiProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from satchel.base.errors import ConfigError
from satchel.server.authentication import Bearer
from satchel.server.ledger import Usage
from satchel.server.settings import MetricsSettings

# Where worker processes share their figures. prometheus_client reads it when first imported.
SHARED_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"

_registry = CollectorRegistry()
_responses = Histogram(
    "satchel_response_seconds",
    "Time until the response's headers.",
    ["route", "status"],
    registry=_registry,
)
_calls = Counter("satchel_proxy_calls", "Proxy calls.", ["outcome"], registry=_registry)
_tokens = Counter("satchel_proxy_tokens", "Tokens charged.", ["part"], registry=_registry)


def count_call(outcome: str, usage: Usage) -> None:
    _calls.labels(outcome).inc()
    _tokens.labels("prompt").inc(usage.prompt_tokens)
    _tokens.labels("completion").inc(usage.completion_tokens)


class TimeResponses:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began = time.perf_counter()

        async def timing_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "path", "other")  # never the raw path
                _responses.labels(route, message["status"]).observe(time.perf_counter() - began)
            await send(message)

        await self._app(scope, receive, timing_send)


def metrics_routes(settings: MetricsSettings) -> APIRouter:
    token = os.fsencode(os.environ.get(settings.token_env, "").strip())
    if not token:
        raise ConfigError(f"Set the environment variable {settings.token_env} to a metrics token.")
    registry = _registry
    if SHARED_FOLDER_VARIABLE in os.environ:
        registry = CollectorRegistry()
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    router = APIRouter()

    @router.get("/metrics", response_class=Response)
    def metrics(bearer: Bearer) -> Response:
        """Prometheus metrics, summed over this replica's workers."""
        if bearer is None or not secrets.compare_digest(bearer.credentials.encode(), token):
            raise HTTPException(
                401, "This takes the metrics token.", {"WWW-Authenticate": "Bearer"}
            )
        return Response(render(registry), media_type=CONTENT_TYPE_LATEST)

    return router
