"""`app.hub` and `app.join`: inviting to a hub, and joining one."""

from __future__ import annotations

import hashlib
import io
import secrets
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from pydantic import BaseModel

import satchel_sync
from satchel.base.accounts import Registry, check_account
from satchel.base.errors import InvalidInput, NotPermitted, SignInError, StoreError
from satchel.base.files import write_private
from satchel.base.places import device_name
from satchel.client.finder import given_hub, invited_to
from satchel.hub import wire
from satchel.hub.addresses import check_hub_url
from satchel.hub.card import NOWHERE, HubCard, own_hub
from satchel.hub.codes import JoinCode
from satchel_sync import Identity, Remote

if TYPE_CHECKING:
    from segno import QRCode

    from satchel.client.accounts import Seat

JOIN_ATTEMPTS = 3

_Answer = TypeVar("_Answer", bound=BaseModel)


@dataclass(frozen=True, slots=True, kw_only=True)
class Invitation:
    name: str  # of the account
    teacher: bool
    code: str = field(repr=False)
    expires_at: datetime
    qr: str = field(repr=False)  # the code as an SVG document


@dataclass(frozen=True, slots=True, kw_only=True)
class HubInfo:
    own: bool  # this home is the hub's
    joined: bool  # the account in use is one of a hub's
    may_invite: bool
    url: str | None  # where the hub last was
    fingerprint: str | None  # the SHA-256 of its certificate


class Hub:
    """The hub that this home runs or, if it runs none, the one that its account is on."""

    def __init__(self, home: Path, seat: Seat) -> None:
        self._home = home
        self._seat = seat

    def info(self) -> HubInfo:
        """Uses no network, and answers while the store is locked."""
        own = own_hub(self._home) if invites_at_home(self._home) else None
        joined = _joined(self._home)
        card = own or joined
        return HubInfo(
            own=bool(own),
            joined=bool(joined),
            may_invite=bool(own or (joined and self._is_teacher())),
            url=card.url if card and card.url != NOWHERE else None,
            fingerprint=card.fingerprint if card else None,
        )

    def invite(self, name: str, teacher: bool = False) -> Invitation:
        """A code with which one device joins as `name`. A home with no hub becomes a hub's."""
        if invites_at_home(self._home):
            return invite_here(self._home, name, teacher)
        from satchel.server.accounts import check_account_name

        name = check_account_name(check_account(name).strip())
        request = wire.InviteRequest(name=name, teacher=bool(teacher))
        if not (remote := self._seat.reach()):
            raise SignInError("This device is signed out of its hub. Join it again, as a teacher.")
        return _invitation(_ask(remote, wire.INVITE_PATH, request, wire.Invited), teacher)

    def locate(self, url: str) -> HubInfo:
        """Say where the account's hub is, on a network that passes on no announcements."""
        url = check_hub_url(url)
        if not (joined := _joined(self._home)):
            raise SignInError("The account in use is not on a hub. Join one: `satchel join CODE`.")
        given_hub(url, joined.certificate.__eq__, "this account's hub")
        Registry(self._home).readdress(joined.certificate, url)
        return self.info()

    def _is_teacher(self) -> bool:
        _, _, is_open = self._seat.glance()
        if not is_open:
            return False
        account, state = self._seat.taken()
        with account.store.read() as conn:
            member = satchel_sync.read_member(conn)
        return bool(state.signed_in and member and member.may_share)


def invites_at_home(home: Path) -> bool:
    """Whether `invite_here` is the way, which opens no account's store."""
    own, joined = own_hub(home), _joined(home)
    return not joined or (own is not None and own.url != NOWHERE)


def invite_here(home: Path, name: str, teacher: bool) -> Invitation:
    from satchel.server.invitations import invite_at_home

    return _invitation(invite_at_home(home, check_account(name).strip(), teacher=teacher), teacher)


def join(home: Path, seat: Seat, typed: str, url: str | None, *, moved: bool) -> str:
    code = JoinCode.read(typed)
    hub = invited_to(home, code, None if url is None else check_hub_url(url))
    # Kept until the sign-in is saved, so that neither a lost answer nor a crash spends the code.
    kept = home / f"join-{code.digest()[:16]}"
    is_closed = not seat.glance()[2]  # the last learner's store need not open for a new one
    device = device_name(home) if is_closed else seat.taken().account.store.device or ""
    request = wire.JoinRequest(code=code.text, claim=_claim(kept), device=device)
    remote = Remote(hub.url, "", lambda: "", certificate=hub.certificate)
    try:
        admission = _ask(remote, wire.JOIN_PATH, request, wire.Admission, JOIN_ATTEMPTS)
    except NotPermitted as refusal:
        kept.unlink(missing_ok=True)
        raise SignInError(str(refusal)) from None
    identity = Identity(admission.account, admission.server_id)
    seat.sign_in(
        hub.url, admission.token, None, moved=moved, certificate=hub.certificate, identity=identity
    )
    kept.unlink(missing_ok=True)
    return admission.account


def qr_code(code: str) -> QRCode:
    import segno

    return segno.make_qr(code, error="m")


def _invitation(invited: wire.Invited, teacher: bool) -> Invitation:
    svg = io.BytesIO()
    qr_code(invited.code).save(svg, kind="svg", scale=8, light="white", xmldecl=False, nl=False)
    return Invitation(**dict(invited), teacher=bool(teacher), qr=svg.getvalue().decode())


def _joined(home: Path) -> HubCard | None:
    binding = Registry(home).read().binding
    return HubCard(binding.certificate, binding.url) if binding and binding.certificate else None


def _claim(kept: Path) -> str:
    try:
        if not kept.exists():
            write_private(kept, secrets.token_hex(32))
        return hashlib.sha256(kept.read_bytes()).hexdigest()
    except OSError as error:
        raise StoreError(f"Cannot write {kept}: {error.strerror}. Check the disk.") from None


def _ask(
    remote: Remote, path: str, request: BaseModel, expected: type[_Answer], attempts: int = 1
) -> _Answer:
    """Raises `NotPermitted` where the hub refuses for good."""
    import httpx
    from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_fixed

    from satchel.client.calls import server_client

    again = Retrying(
        retry=retry_if_exception_type(httpx.TransportError),
        stop=stop_after_attempt(attempts),
        wait=wait_fixed(0.2),
        reraise=True,
    )
    try:
        with server_client(remote) as client:
            response = again(client.post, path, json=request.model_dump())
        if response.is_success:
            return expected.model_validate_json(response.content)
        cause = str(response.json()["detail"])
    except (httpx.HTTPError, ValueError, KeyError, TypeError):
        raise SignInError(
            f"No answer came from the hub at {remote.url}. Check that it is running and that both "
            "computers are on the same network, and try the same again."
        ) from None
    kinds = {400: InvalidInput, 403: NotPermitted, 404: NotPermitted}
    raise kinds.get(response.status_code, SignInError)(cause)
