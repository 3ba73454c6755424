"""Finding a hub: the one that a code is for, or an account's own after it has moved."""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from satchel.base.accounts import Registry
from satchel.base.errors import SignInError, StoreError
from satchel.base.events import Events
from satchel.base.settings import PROXY
from satchel.base.workers import Worker
from satchel.hub.addresses import is_on_this_computer
from satchel.hub.card import NOWHERE, HubCard, own_hub
from satchel.hub.codes import JoinCode
from satchel.hub.discovery import announced_hubs, hub_at
from satchel.routing.router import LinkLost
from satchel_sync import SyncStatus

if TYPE_CHECKING:
    from satchel.client.accounts import Seat

GIVEN_SECONDS = 10.0  # for an address that the user typed
KNOWN_SECONDS = 2.0  # for the one at which a hub last was
SEARCH_SECONDS = 3.0
JOIN_SEARCH_SECONDS = 8.0
MAX_PAUSE_SECONDS = 30.0

_ONLY_OTHERS = ", only one with another certificate, which was sent nothing"


def invited_to(home: Path, code: JoinCode, url: str | None) -> HubCard:
    """The hub whose certificate the code pins. No other host learns the code."""
    if url:
        return given_hub(url, code.pins, "the hub that made this code")
    known = [each for each in _known_hubs(home) if code.pins(each.certificate)]
    found, others = (
        (find_again(home, known[0]), 0) if known else _search(code.pins, JOIN_SEARCH_SECONDS)
    )
    if found:
        return found
    raise SignInError(
        f"The hub that made this code was not found{_ONLY_OTHERS if others else ''}. Check that "
        "`satchel hub` is running, and that both computers are on the same network. Some networks "
        "pass on no announcements: then give the hub's address with --url."
    )


def given_hub(url: str, wanted: Callable[[str], bool], which: str) -> HubCard:
    if not (card := hub_at(url, GIVEN_SECONDS)):
        raise SignInError(
            f"No hub answers at {url}. Check the address, that `satchel hub` is running, and "
            "that both computers are on the same network."
        )
    if not wanted(card.certificate):
        raise SignInError(
            f"The host at {url} does not have the certificate of {which}, so it was sent nothing. "
            "Check the address: the room may have more than one hub."
        )
    return card


def find_again(home: Path, last: HubCard) -> HubCard | None:
    """One that was on this very computer is not looked for on the network."""
    own = own_hub(home)
    for card in dict.fromkeys(
        [own, last] if own and own.certificate == last.certificate else [last]
    ):
        if card.url != NOWHERE and hub_at(card.url, KNOWN_SECONDS) == card:
            return card
    if is_on_this_computer(last.url):
        return None
    return _search(last.certificate.__eq__, SEARCH_SECONDS)[0]


def pin_for(home: Path, url: str) -> str | None:
    """The certificate for a sign-in by token, if the address is that of a hub which is known."""
    if not (known := _known_hubs(home)) or not url.startswith("https:"):
        return None
    there = hub_at(url, KNOWN_SECONDS)
    if there and any(each.certificate == there.certificate for each in known):
        return there.certificate
    return next((each.certificate for each in reversed(known) if each.url == url), None)


class HubFinder:
    """Looks for the account's hub while it is out of reach, away from any turn."""

    def __init__(self, seat: "Seat", events: Events) -> None:
        self._seat = seat
        self._pauses = _pauses()
        self._worker = Worker("finder", self._step)
        events.subscribe(LinkLost, self._hear_of_link)
        events.subscribe(SyncStatus, self._hear_of_sync)

    def close(self) -> None:
        self._worker.close(timeout=0)  # a search changes nothing once the seat is closed

    def _hear_of_link(self, lost: LinkLost) -> None:
        if lost.backend == PROXY:
            self._worker.nudge()

    def _hear_of_sync(self, status: SyncStatus) -> None:
        if _is_cut_off(status):
            self._worker.nudge()

    def _step(self) -> float | None:
        with suppress(StoreError):  # closed meanwhile, or a fault that the next call reports
            _, _, is_open = self._seat.glance()
            if not is_open:
                return None  # locked, and this thread must not ask for a passphrase
            account, state = self._seat.taken()
            if state.signed_in and state.binding and state.binding.certificate:
                self._seat.reach()
                if _is_cut_off(account.syncer.status()):
                    return next(self._pauses)
        self._pauses = _pauses()
        return None


def _is_cut_off(status: SyncStatus) -> bool:
    return bool(status.last_error) and not (status.online or status.paused)


def _pauses() -> Iterator[float]:
    return (min(seconds, MAX_PAUSE_SECONDS) for seconds in count(1))


def _known_hubs(home: Path) -> list[HubCard]:
    bindings = Registry(home).read().bindings
    joined = [HubCard(each.certificate, each.url) for each in bindings if each.certificate]
    return [*joined, own] if (own := own_hub(home)) else joined


def _search(wanted: Callable[[str], bool], seconds: float) -> tuple[HubCard | None, int]:
    """Also counts the addresses that had another certificate."""
    others = 0
    with closing(announced_hubs(seconds)) as cards:
        for card in cards:
            if wanted(card.certificate):
                return card, others
            others += 1
    return None, others
