"""Puts the server together."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from sqlalchemy import exc

from satchel.base.http import add_routes, healthz
from satchel.base.places import models_dir
from satchel.routing.backends import configured_backends
from satchel.routing.router import Router
from satchel.server.accounts import Accounts
from satchel.server.admission import admission_routes
from satchel.server.authentication import Authenticator
from satchel.server.database import open_database
from satchel.server.invitations import Invitations
from satchel.server.jwts import JwtVerifier
from satchel.server.lessons import Lessons
from satchel.server.libraries import Libraries
from satchel.server.limits import CallSlots, RateLimit
from satchel.server.metrics import TimeResponses, metrics_routes
from satchel.server.model_files import Offers, model_routes
from satchel.server.proxy import proxy_routes
from satchel.server.settings import ServerConfig
from satchel.server.upstreams import Upstreams
from satchel_sync.server import Log, routes

SETTLING_SECONDS = 5

log = logging.getLogger(__name__)


def create_app(
    database_url: str, config: ServerConfig, cache_dir: Path, *, certificate: str | None = None
) -> FastAPI:
    """The ASGI application, on a migrated database that it closes at shutdown.

    With the `certificate` that it is served under, it is a hub, and takes join codes.
    """
    with ExitStack() as stack:
        engine = stack.enter_context(open_database(database_url))
        router = Router(configured_backends(config, cache_dir))
        stack.callback(router.close)
        authenticate = Authenticator(
            accounts := Accounts(engine),
            JwtVerifier(config.jwt) if config.jwt else None,
            RateLimit(config.limits.requests_per_minute),
        )
        upstreams = Upstreams(router, engine, config.proxy, config.trusted)
        stack.callback(upstreams.close)
        slots = CallSlots(config.limits.concurrent_calls)
        sync_log = Log(engine, on_erasure=upstreams.forget)
        libraries = Libraries(sync_log, cache_dir, config.retrieval.embedder())
        stack.callback(libraries.close)
        lessons = Lessons(upstreams, libraries, config.prompts)
        groups = [
            routes(sync_log, authenticate, accounts.resolve),
            proxy_routes(upstreams, lessons, slots, authenticate),
            *([metrics_routes(config.metrics)] if config.metrics else []),
        ]
        if certificate:
            groups.append(admission_routes(Invitations(engine, certificate), authenticate))
        if config.lending.files or (certificate and config.lending.files is None):
            groups.append(model_routes(Offers(models_dir(), config), authenticate))
        resources = stack.pop_all()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with resources:
            upstreams.start()
            yield
            # Calls that the shutdown cut off are still writing their refunds.
            await asyncio.to_thread(slots.wait_until_free, SETTLING_SECONDS)

    app = FastAPI(title="Satchel server", version=version("satchel"), lifespan=lifespan)
    app.add_middleware(TimeResponses)
    app.add_exception_handler(exc.OperationalError, _database_down)
    app.add_exception_handler(exc.TimeoutError, _database_down)
    app.get("/healthz")(healthz)
    add_routes(app, *groups)
    return app


async def _database_down(_: Request, error: Exception) -> JSONResponse:
    log.error("The database failed: %s", getattr(error, "orig", error))
    return JSONResponse({"detail": "The server's database is failing."}, 503)
