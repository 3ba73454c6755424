"""A classroom's hub: joining it, and inviting to it."""

from satchel import HubInfo, Invitation, Status
from satchel.api.routes import App, Body, group

routes = group("hub")


class Joining(Body):
    code: str
    url: str | None = None
    moved: bool = False


class HubAddress(Body):
    url: str


class Invitee(Body):
    name: str
    teacher: bool = False


@routes.post("/account/join")
def join_hub(app: App, body: Joining) -> Status:
    """Without `url`, the hub is looked for on the network."""
    app.join(body.code, body.url, moved=body.moved)
    return app.status()


@routes.get("/hub")
def get_hub(app: App) -> HubInfo:
    """The hub that this home runs, or that its account is on. Uses no network."""
    return app.hub.info()


@routes.put("/hub/url")
def locate_hub(app: App, body: HubAddress) -> HubInfo:
    """Say where the account's hub is. It has to show its certificate there."""
    return app.hub.locate(body.url)


@routes.post("/hub/invitations", status_code=201)
def invite_to_hub(app: App, body: Invitee) -> Invitation:
    """On the hub's own home, or as a teacher who is signed in to a hub."""
    return app.hub.invite(body.name, body.teacher)
