"""Syncing by memory stick. A pack is sealed, so it may wait in the home folder on its way."""

import json
from pathlib import Path
from typing import Annotated

from fastapi import Header, Response
from fastapi.responses import FileResponse
from pydantic import Field

from satchel import InvalidInput, Unpacked
from satchel.api.data import Scratch, Upload
from satchel.api.routes import FILE_BODY, App, Body, Name, group

routes = group("packs", "/packs")

RESULT_HEADER = "Satchel-Result"


class KitOrder(Body):
    name: Name
    models: list[str] = Field(default=[], description="Names as in GET /models.")


@routes.post("", response_class=FileResponse)
def make_pack(app: App, scratch: Scratch) -> Response:
    """Download this device's work, to carry to the server."""
    packed = app.packs.make(scratch / "pack")
    return _download(packed.path, f"{packed.account}.pack", changes=packed.changes)


@routes.post("/open", openapi_extra=FILE_BODY)
def open_pack(
    app: App,
    upload: Upload,
    kit_code: Annotated[str | None, Header(description="Of a kit.")] = None,
) -> Unpacked:
    """The body is the server's answer, or a kit."""
    return app.packs.open(upload.rename(upload.with_name("the pack")), kit_code)


@routes.post("/answer", response_class=FileResponse, openapi_extra=FILE_BODY)
def answer_pack(app: App, upload: Upload) -> Response:
    """On the server's home. The body is one pack, and the download is its answer."""
    report = app.packs.answer(upload, out=upload.parent)
    if report.refused:
        raise InvalidInput(f"Cannot answer the pack. {report.refused[0].reason}")
    (done,) = report.answered
    counts = {"accepted": done.accepted, "repeated": done.repeated, "rejected": done.rejected}
    name = f"{done.account}.pack"
    return _download(done.path, name, account=done.account, notice=done.notice, **counts)


@routes.post("/kits", response_class=FileResponse)
def make_kit(app: App, scratch: Scratch, order: KitOrder) -> Response:
    """On the server's home. Download a kit. Its `code` is in the header Satchel-Result."""
    kit = app.packs.kit(order.name, scratch / "kit", order.models)
    facts = {"code": kit.code, "new_account": kit.new_account, "notice": kit.notice}
    return _download(kit.path, f"{kit.account}.kit", account=kit.account, **facts)


def _download(path: Path, name: str, **result: object) -> Response:
    headers = {RESULT_HEADER: json.dumps(result), "Cache-Control": "no-store"}
    return FileResponse(path, headers=headers, media_type="application/octet-stream", filename=name)
