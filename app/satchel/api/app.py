"""Puts the local API and its page together."""

from importlib.metadata import version

from fastapi import APIRouter, FastAPI
from fastapi.middleware.cors import CORSMiddleware

from satchel import Satchel
from satchel.api import (
    data,
    device,
    embeddings,
    errors,
    events,
    hub,
    lock,
    memory,
    messages,
    openai,
    packs,
    quiz,
    reports,
    responses,
    sessions,
    turns,
    tutor,
)
from satchel.api.guard import Access, Guard
from satchel.api.openai_turns import SESSION_HEADER
from satchel.api.page import routes as page
from satchel.base.http import add_routes, healthz

_GROUPS = (
    sessions,
    messages,
    turns,
    tutor,
    quiz,
    reports,
    memory,
    device,
    hub,
    lock,
    events,
    data,
    packs,
    openai,
    responses,
    embeddings,
    page,
)


def create_api(app: Satchel, access: Access, *more: APIRouter) -> FastAPI:
    # FastAPI's own documentation pages would load their scripts from the network.
    api = FastAPI(
        title="Satchel",
        version=version("satchel"),
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
    )
    api.state.satchel = app
    errors.install(api)
    api.get("/healthz")(healthz)
    add_routes(api, *more, *(group.routes for group in _GROUPS))
    api.add_middleware(Guard, access=access, is_public=_is_public)
    if access.origins:
        api.add_middleware(
            CORSMiddleware,
            allow_origins=access.origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=[SESSION_HEADER, turns.QUESTION_HEADER, packs.RESULT_HEADER],
        )
    return api


def _is_public(path: str) -> bool:
    return path in ("/healthz", "/openapi.json") or page.is_asset(path)
