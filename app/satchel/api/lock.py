"""The passphrase of the store in use. While that is closed, routes that need it answer 423."""

from satchel import LockStatus
from satchel.api.routes import App, Body, group

routes = group("device", "/lock")


class GivenPassphrase(Body):
    passphrase: str


class NewPassphrase(GivenPassphrase):
    current: str | None = None
    remember: bool | None = None


@routes.get("")
def get_lock(app: App) -> LockStatus:
    return app.lock_status()


@routes.put("")
def lock_store(app: App, body: NewPassphrase) -> LockStatus:
    """Encrypt it or, with `current`, change its passphrase."""
    return app.lock(body.passphrase, current=body.current, remember=body.remember)


@routes.post("/remove")
def unlock_store(app: App, body: GivenPassphrase) -> LockStatus:
    """Make it plain again."""
    return app.unlock(body.passphrase)


@routes.post("/open")
def open_store(app: App, body: GivenPassphrase) -> LockStatus:
    app.open_store(body.passphrase)
    return app.lock_status()


@routes.post("/close")
def close_store(app: App) -> LockStatus:
    """Forget its key, until `POST /lock/open`."""
    app.close_store()
    return app.lock_status()
