"""The device as a whole: its status, account, outbox and models."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Query

from satchel import AccountInfo, Download, ModelEntry, NotFound, OutboxEntry, Status, SyncStatus
from satchel.api.events import started_downloads
from satchel.api.routes import App, Body, Name, Segment, group

routes = group("device")


class SignIn(Body):
    url: str
    token: str
    account: str | None = None
    moved: bool = False
    allow_http: bool = False


class WantedAccount(Body):
    name: str
    server: str | None = None
    passphrase: str | None = None


class WantedModel(Body):
    name: Name = "default"


@dataclass(frozen=True, slots=True)
class LocalModel:
    backend: str
    name: str
    on_disk: bool


@routes.get("/status")
def get_status(app: App) -> Status:
    return app.status()


@routes.put("/account")
def sign_in(app: App, body: SignIn) -> Status:
    app.login(
        body.url, body.token, account=body.account, moved=body.moved, allow_http=body.allow_http
    )
    return app.status()


@routes.delete("/account", status_code=204)
def sign_out(app: App) -> None:
    """The store and its outbox stay, for this account's next sign-in."""
    app.logout()


@routes.get("/accounts")
def list_accounts(app: App) -> list[AccountInfo]:
    """Those that have a store on this device."""
    return app.accounts.list()


@routes.post("/accounts/switch")
def switch_account(app: App, body: WantedAccount) -> AccountInfo:
    """Needs no network. `server` tells namesakes apart."""
    return app.accounts.switch(body.name, server=body.server, passphrase=body.passphrase)


@routes.delete("/accounts/{name}", status_code=204)
def remove_account(app: App, name: Segment, server: str | None = None, force: bool = False) -> None:
    """Erase its store and token here. Without `force`, only if the server has all of it."""
    app.accounts.remove(name, server=server, force=force)


@routes.post("/sync")
def sync_now(app: App) -> SyncStatus:
    """Push and pull at once. Being offline is no error."""
    return app.sync.now()


@routes.get("/outbox")
def list_outbox(app: App, limit: Annotated[int, Query(ge=1, le=10_000)] = 100) -> list[OutboxEntry]:
    return app.sync.outbox(limit)


@routes.post("/outbox/retry")
def retry_outbox(app: App) -> dict[str, int]:
    """Offer the parked ops again."""
    return {"retried": app.sync.retry()}


@routes.get("/models")
def list_models(app: App) -> list[ModelEntry]:
    """The catalogue, whatever else is on disk, and what the signed-in server offers."""
    return app.models.list()


@routes.get("/models/local")
def list_local_models(app: App) -> list[LocalModel]:
    """The model that each on-device backend is set to use."""
    wanted = app.local_models().items()
    return [LocalModel(backend, name, app.models.has(name)) for backend, name in wanted]


@routes.post("/models/downloads", status_code=202)
def start_download(app: App, body: WantedModel) -> Download:
    """It goes on in the background, and `/events` reports its progress."""
    download = app.models.start_pull(body.name)
    started_downloads.tell(download)
    return download


@routes.get("/models/downloads")
def list_downloads(app: App) -> list[Download]:
    return app.models.downloads()


@routes.delete("/models/{name}", status_code=204)
def remove_model(app: App, name: Segment) -> None:
    if not app.models.remove(name):
        raise NotFound(f"{name} is not in the models folder. GET /models lists what is.")
