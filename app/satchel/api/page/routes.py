"""Serves the page. Its own routes are no part of the public API."""

import hashlib
from pathlib import Path
from typing import Annotated

from fastapi import Response
from pydantic import Field

from satchel.api.errors import HttpRefusal
from satchel.api.page.markdown import render, render_formulas
from satchel.api.routes import App, Body, Segment, Text, group
from satchel.documents.formats import FORMATS
from satchel.tutor import question_files

routes = group("page")

MAX_TEXTS = 200

# Named here, since Windows takes media types from a registry that other programs rewrite.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
    ".woff2": "font/woff2",
}
_STATIC = Path(__file__).with_name("static")
_ASSETS = {
    f"/static/{file.relative_to(_STATIC).as_posix()}": file
    for file in _STATIC.rglob("*")
    if file.suffix in _MEDIA_TYPES
}


class Texts(Body):
    texts: Annotated[list[Text], Field(max_length=MAX_TEXTS)]


def is_asset(path: str) -> bool:
    return path == "/" or path in _ASSETS


@routes.get("/", include_in_schema=False)
def get_page() -> Response:
    return get_asset("index.html")


@routes.get("/static/{name:path}", include_in_schema=False)
def get_asset(name: str) -> Response:
    if file := _ASSETS.get(f"/static/{name}"):
        return Response(file.read_bytes(), media_type=_MEDIA_TYPES[file.suffix])
    raise HttpRefusal(404, "not_found", "The page has no such file.")


@routes.post("/page/render", include_in_schema=False)
def render_texts(body: Texts, markdown: bool = True) -> list[str]:
    return list(map(render if markdown else render_formulas, body.texts))


@routes.get("/page/topics/{topic}/question-count", include_in_schema=False)
def count_questions(app: App, topic: Segment) -> int:
    """The panel asks after every answer, and a topic may have thousands."""
    return len(app.quiz.list(topic))


@routes.get("/page/draft-key", include_in_schema=False)
def get_draft_key(app: App) -> dict[str, object]:
    key = app.data.draft_key()
    store = hashlib.sha256(key).hexdigest()[:16]
    return {"store": store, "secret": key.hex(), "locked": app.lock_status().locked}


@routes.get("/page/formats", include_in_schema=False)
def list_suffixes() -> dict[str, list[str]]:
    return {
        "material": [suffix for each in FORMATS for suffix in each.suffixes],
        "questions": list(question_files.SUFFIXES),
    }


@routes.get("/page/demo", include_in_schema=False)
def get_demo() -> None:
    """`satchel demo` answers this instead."""
