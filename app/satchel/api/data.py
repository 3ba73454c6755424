"""Import, export, backup and diagnosis. Files pass through the home folder, never memory."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedRandom, TextIOWrapper
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

import anyio
from fastapi import Depends, Query, Request, Response
from fastapi.responses import FileResponse, StreamingResponse
from starlette.requests import ClientDisconnect

from satchel import Finding, ImportReport
from satchel.api.errors import HttpRefusal
from satchel.api.routes import FILE_BODY, App, group
from satchel.base.spools import open_spool

routes = group("data")

MAX_IMPORT_BYTES = 16 << 30
_EXPORTS = {
    "jsonl": ("satchel.jsonl", "application/octet-stream"),
    "markdown": ("satchel.md", "text/markdown"),
}


def _scratch(app: App) -> Iterator[Path]:
    with TemporaryDirectory(prefix="transfer-", dir=app.home) as folder:
        yield Path(folder)


Scratch = Annotated[Path, Depends(_scratch)]


@contextmanager
def _spooling(scratch: Path, *, sealed: bool) -> Iterator[BufferedRandom]:
    file = open_spool(scratch / "upload", sealed=sealed)
    try:
        yield file
    finally:
        with suppress(OSError):  # a full disk has been reported
            file.close()


def _spool(app: App, scratch: Scratch) -> Iterator[BufferedRandom]:
    with _spooling(scratch, sealed=app.lock_status().locked) as spool:
        yield spool


Spool = Annotated[BufferedRandom, Depends(_spool)]


async def _receive(request: Request, spool: Spool) -> BufferedRandom:
    file = anyio.wrap_file(spool)
    try:
        async for chunk in request.stream():
            if spool.tell() + len(chunk) > MAX_IMPORT_BYTES:
                fix = "Use the `satchel` command for it."
                raise HttpRefusal(413, "too_large", f"The body is over 16 GiB. {fix}")
            await file.write(chunk)
        await file.flush()
    except ClientDisconnect:
        raise HttpRefusal(400, "invalid_input", "The body is cut short.") from None
    except OSError as error:
        raise HttpRefusal(503, "failed", f"Cannot store the upload: {error.strerror}.") from None
    return spool


async def _upload(request: Request, scratch: Scratch) -> Path:
    """For a file that is encrypted already."""
    with _spooling(scratch, sealed=False) as spool:
        await _receive(request, spool)
    return Path(spool.name)


Upload = Annotated[Path, Depends(_upload)]


@routes.post("/import", openapi_extra=FILE_BODY)
def import_history(app: App, upload: Annotated[BufferedRandom, Depends(_receive)]) -> ImportReport:
    """The body is a ChatGPT, Claude or Satchel export, or a list of messages."""
    return app.data.import_(upload)


@routes.get("/export", response_class=FileResponse)
def export_history(
    app: App,
    spool: Spool,
    format: Literal["jsonl", "markdown"] = "jsonl",
    session: Annotated[list[str] | None, Query(description="Only these.")] = None,
) -> Response:
    text = TextIOWrapper(spool, "utf-8", newline="\n")
    app.data.export(text, format=format, sessions=session)
    size = text.detach().tell()
    spool.seek(0)
    name, kind = _EXPORTS[format]
    headers = {"Content-Disposition": f'attachment; filename="{name}"', "Content-Length": str(size)}
    return StreamingResponse(iter(lambda: spool.read(1 << 20), b""), 200, headers, kind)


@routes.get("/backup", response_class=FileResponse)
def back_up(app: App, scratch: Scratch) -> Response:
    path = scratch / "satchel.backup"
    app.data.backup(path)
    return FileResponse(path, filename=path.name)


@routes.get("/doctor")
def run_doctor(app: App) -> list[Finding]:
    return app.diagnose()
