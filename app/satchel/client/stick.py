"""A device's end of the memory stick: it makes packs, and opens answers and kits."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from satchel.base import tokens
from satchel.base.accounts import BY_STICK
from satchel.base.errors import InvalidInput, SignInError
from satchel.client.account import Account
from satchel.client.accounts import Seat
from satchel.transfer.packs import files, kits
from satchel.transfer.packs.results import Packed, Unpacked
from satchel_models.files.staging import Progress, ignore
from satchel_sync import Identity, followed
from satchel_sync.errors import BadPack
from satchel_sync.packs import device
from satchel_sync.packs.records import Inbound
from satchel_sync.packs.sealed import (
    PackHeader,
    PackKind,
    PackReader,
    PackWriter,
    key_name,
    read_header,
)

_REWOUND = "The server has lost changes that this device has. Make a new pack to bring them back."
_ASTRAY = (
    "It is out of order: it does not go on from what this device has, so some of it was left "
    "out. Make a new pack, and its answer will bring the rest."
)
_NO_NEWS = "It holds nothing new: it was opened before, or this device already has all of it."


def pack(seat: Seat, path: Path, home: Path) -> Packed:
    account, name, secret = _signed_in(seat)
    changes = account.syncer.status().pending
    with files.writing(path, home) as file:
        writer = PackWriter(file, PackKind.WORK, secret)
        writer.records(device.outbound(account.store.replica, name))
        return Packed(path=path, account=name, changes=changes, size=writer.finish())


def unpack(seat: Seat, path: Path, code: str | None, progress: Progress | None) -> Unpacked:
    with files.opening(path) as file:
        header = read_header(file)
        if header.kind == PackKind.KIT:
            return _open_kit(seat, _unlock(file, header, code), progress or ignore)
        if header.kind != PackKind.ANSWER:
            raise BadPack(files.PURPOSES[header.kind])
        account, name, secret = _signed_in(seat)
        if header.key_name != key_name(secret):
            raise BadPack(
                f"It is for another account than {name}, or for another sign-in of theirs. Open "
                "the answer to this device's own pack, or change with `satchel accounts switch`."
            )
        return _take_in(account, name, PackReader(file, secret).records(Inbound))


def _signed_in(seat: Seat) -> tuple[Account, str, bytes]:
    account, state = taken = seat.taken()
    if not (state.binding and (source := seat.token_source(taken))):
        raise SignInError(
            "Packs need an account, and this device is signed out. Open a kit from "
            "`satchel server kit` first, or sign in."
        )
    if tokens.claims(token := tokens.check_token(source())):
        raise SignInError(
            "A server keeps no JWTs, so it could not read this account's packs. Sync by network."
        )
    return account, state.binding.account, files.secret_of(token)


def _unlock(file: BinaryIO, header: PackHeader, code: str | None) -> PackReader:
    if not code:
        raise InvalidInput(
            "This is a kit, and it needs its code (--code CODE). Ask whoever made it for that."
        )
    if header.key_name != key_name(secret := kits.code_secret(code)):
        raise BadPack("The code is not this kit's. Check it for a slip: each kit has its own.")
    return PackReader(file, secret)


def _open_kit(seat: Seat, reader: PackReader, progress: Progress) -> Unpacked:
    if len(labels := list(reader.records(kits.KitLabel))) != 1:
        raise BadPack("It names no account. Have a new kit made.")
    label = labels[0]
    _sign_in(seat, label)
    account, state = seat.taken()
    if not state.binding or state.binding.account != label.account:
        raise SignInError("Another account signed in meanwhile. Open the kit again.")
    outcome = _take_in(account, label.account, reader.records(Inbound))
    models = [each.name for each in label.models if kits.install_model(reader, each, progress)]
    notice = None if outcome.notice == _NO_NEWS and models else outcome.notice
    return replace(outcome, kit=True, models=models, notice=notice)


def _sign_in(seat: Seat, label: kits.KitLabel) -> None:
    """Keep what this device has learnt since the kit was made: a later token, or address."""
    identity = Identity(label.account, label.server_id)
    url, certificate = (label.hub.url, label.hub.certificate) if label.hub else (BY_STICK, None)
    before = seat.sign_ins().bindings
    known = next((each for each in before if each.identity == identity), None)
    seen = next((each for each in before if each.has_seen(label.token)), None)
    if seen and seen.identity != identity:
        raise BadPack("A later kit or sign-in has replaced it on this device. Use the later one.")
    if seen and seen.token_place:
        seat.switch(seen.account, seen.url)
        if seat.token_source(seat.taken()):
            return
    if known and known.url != BY_STICK and certificate in (None, known.certificate):
        url, certificate = known.url, known.certificate
    seat.sign_in(url, label.token, None, moved=False, certificate=certificate, identity=identity)
    if not known:  # if it took over a store, that store's server was wiped
        device.start_afresh(seat.taken().account.store.replica, label.account)


def _take_in(account: Account, name: str, records: Iterator[Inbound]) -> Unpacked:
    arrival = device.take_in(account.store.replica, name, records)
    notice = _REWOUND if arrival.rewound else _ASTRAY if arrival.astray else None
    status = account.syncer.note_arrival(level=arrival.is_news and not notice)
    with account.store.read() as conn:
        courses = followed(conn, writable=False)
    return Unpacked(
        account=name,
        kit=False,
        received=arrival.pulled,
        pending=status.pending,
        parked=status.parked,
        courses=courses,
        models=[],
        notice=notice or (None if arrival.is_news else _NO_NEWS),
    )
