"""Import, export, backup and diagnosis. Files pass through the home folder, never memory."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

import anyio
from fastapi import Depends, Query, Request, Response
from fastapi.responses import FileResponse
from starlette.requests import ClientDisconnect

from satchel import Finding, ImportReport, diagnose
from satchel.api.errors import HttpRefusal
from satchel.api.routes import FILE_BODY, App, group

routes = group("data")

MAX_IMPORT_BYTES = 16 << 30


def _scratch(app: App) -> Iterator[Path]:
    with TemporaryDirectory(prefix="transfer-", dir=app.home) as folder:
        yield Path(folder)


Scratch = Annotated[Path, Depends(_scratch)]


async def _upload(request: Request, scratch: Scratch) -> Path:
    path = scratch / "upload"
    try:
        async with await anyio.open_file(path, "wb") as file:
            async for chunk in request.stream():
                if await file.tell() + len(chunk) > MAX_IMPORT_BYTES:
                    fix = "Use the `satchel` command for it."
                    raise HttpRefusal(413, "too_large", f"The body is over 16 GiB. {fix}")
                await file.write(chunk)
    except ClientDisconnect:
        raise HttpRefusal(400, "invalid_input", "The body is cut short.") from None
    except OSError as error:
        raise HttpRefusal(503, "failed", f"Cannot store the upload: {error.strerror}.") from None
    return path


Upload = Annotated[Path, Depends(_upload)]


@routes.post("/import", openapi_extra=FILE_BODY)
def import_history(app: App, upload: Upload) -> ImportReport:
    """The body is a ChatGPT, Claude or Satchel export, or a list of messages."""
    return app.data.import_(upload)


@routes.get("/export", response_class=FileResponse)
def export_history(
    app: App,
    scratch: Scratch,
    format: Literal["jsonl", "markdown"] = "jsonl",
    session: Annotated[list[str] | None, Query(description="Only these.")] = None,
) -> Response:
    path = scratch / ("satchel.jsonl" if format == "jsonl" else "satchel.md")
    app.data.export(path, format=format, sessions=session)
    return FileResponse(path, filename=path.name)


@routes.get("/backup", response_class=FileResponse)
def back_up(app: App, scratch: Scratch) -> Response:
    path = scratch / "satchel.backup"
    app.data.backup(path)
    return FileResponse(path, filename=path.name)


@routes.get("/doctor")
def run_doctor(app: App) -> list[Finding]:
    return diagnose(app.home)
