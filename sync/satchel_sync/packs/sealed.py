"""A pack's file: a plain header, and then sections of records in libsodium's secretstream."""

import secrets
import struct
import zlib
from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import BinaryIO, NamedTuple, TypeVar

from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from nacl import bindings as sodium
from nacl.exceptions import CryptoError
from pydantic import BaseModel, ValidationError

from satchel_sync import wire
from satchel_sync.errors import BadPack

MAGIC = b"SATCHELPACK\n"
VERSION = 1
MAX_RATIO = 100  # of a record's size to its zipped size

_HEADER = struct.Struct(f">{len(MAGIC)}sBB16s16s")  # magic, version, kind, key's name, salt
_NUMBER = struct.Struct(">I")
_MAX_FRAME_BYTES = wire.MAX_BODY_BYTES + wire.MAX_BATCH_BYTES  # zipping can add a little
_PLAIN, _ZIPPED = b"p", b"z"
_RECORD = sodium.crypto_secretstream_xchacha20poly1305_TAG_MESSAGE
_SECTION_END = sodium.crypto_secretstream_xchacha20poly1305_TAG_PUSH
_END = sodium.crypto_secretstream_xchacha20poly1305_TAG_FINAL

_AGAIN = "Copy it again, or make a new one, and eject the stick before you pull it out."
_CUT_OFF = f"It is cut off. {_AGAIN}"
_ALTERED = f"It is damaged or was altered. {_AGAIN}"

_Model = TypeVar("_Model", bound=BaseModel)


class PackKind(IntEnum):
    WORK = 1  # from a device
    ANSWER = 2
    KIT = 3


class PackHeader(NamedTuple):
    kind: PackKind
    key_name: bytes  # tells whose secret opens it, to those who have that secret
    salt: bytes

    def encode(self) -> bytes:
        fields = _HEADER.pack(MAGIC, VERSION, *self)
        return fields + _NUMBER.pack(zlib.crc32(fields))

    def key(self, secret: bytes) -> bytes:
        return HKDF(SHA256(), 32, self.salt, b"satchel pack key").derive(secret)


def key_name(secret: bytes) -> bytes:
    return HKDF(SHA256(), 16, None, b"satchel pack key name").derive(secret)


def is_pack(file: BinaryIO) -> bool:
    """Whether it starts as one, as far as it goes."""
    file.seek(0)
    return MAGIC.startswith(file.read(len(MAGIC)))


def read_header(file: BinaryIO) -> PackHeader:
    """The checksum only tells damage from a wrong key. It is the frames that prove the header."""
    if not is_pack(file):
        raise BadPack("It is not a pack, or its start is damaged. Check that it is the right file.")
    if (version := _read(file, 1))[0] > VERSION:
        raise BadPack("It is from a newer version of Satchel. Upgrade this one to open it.")
    whole = MAGIC + version + _read(file, _HEADER.size + _NUMBER.size - file.tell())
    _, _, kind, name, salt = _HEADER.unpack_from(whole)
    if kind not in list(PackKind) or PackHeader(kind, name, salt).encode() != whole:
        raise BadPack(_ALTERED)
    return PackHeader(PackKind(kind), name, salt)


class PackWriter:
    """Holds one record at a time. Without `finish`, the file reads as cut off."""

    def __init__(self, file: BinaryIO, kind: PackKind, secret: bytes) -> None:
        header = PackHeader(kind, key_name(secret), secrets.token_bytes(16))
        self._file, self._header = file, header.encode()
        self._state = sodium.crypto_secretstream_xchacha20poly1305_state()
        key = header.key(secret)
        nonce = sodium.crypto_secretstream_xchacha20poly1305_init_push(self._state, key)
        file.write(self._header + nonce)

    def records(self, records: Iterable[BaseModel]) -> None:
        """Write a section of zipped JSON."""
        for record in records:
            text = record.model_dump_json().encode()
            # Padded, so that no honest record is refused for unzipping too far.
            self._frame(_ZIPPED + wire.gzip(text).ljust(len(text) // MAX_RATIO + 1, b"\0"), _RECORD)
        self._frame(b"", _SECTION_END)

    def chunks(self, chunks: Iterable[bytes]) -> None:
        """Write a section of bytes that zipping would not shrink."""
        for chunk in chunks:
            self._frame(_PLAIN + chunk, _RECORD)
        self._frame(b"", _SECTION_END)

    def finish(self) -> int:
        """Return the file's size."""
        self._frame(b"", _END)
        return self._file.tell()

    def _frame(self, body: bytes, tag: int) -> None:
        push = sodium.crypto_secretstream_xchacha20poly1305_push
        sealed = push(self._state, body, self._header, tag)
        self._file.write(_NUMBER.pack(len(sealed)))
        self._file.write(sealed)


class PackReader:
    """Reads the file through once before it gives anything, so that a bad pack has no effect."""

    def __init__(self, file: BinaryIO, secret: bytes) -> None:
        for _ in _frames(file, secret):
            pass
        self._frames = _frames(file, secret)

    def records(self, model: type[_Model]) -> Iterator[_Model]:
        """The next section."""
        for text in self.chunks():
            try:
                yield model.model_validate_json(text)
            except ValidationError:
                raise BadPack(_ALTERED) from None

    def chunks(self) -> Iterator[bytes]:
        """The next section."""
        for body in self._frames:
            if body is None:
                return
            yield body
        raise BadPack(_CUT_OFF)


def _frames(file: BinaryIO, secret: bytes) -> Iterator[bytes | None]:
    """Each record, and None at the end of each section."""
    header = read_header(file)
    state, proved = sodium.crypto_secretstream_xchacha20poly1305_state(), header.encode()
    nonce = _read(file, sodium.crypto_secretstream_xchacha20poly1305_HEADERBYTES)
    sodium.crypto_secretstream_xchacha20poly1305_init_pull(state, nonce, header.key(secret))
    while True:
        (size,) = _NUMBER.unpack(_read(file, _NUMBER.size))
        if size > _MAX_FRAME_BYTES:
            raise BadPack(_ALTERED)
        try:
            pull = sodium.crypto_secretstream_xchacha20poly1305_pull
            body, tag = pull(state, _read(file, size), proved)
        except CryptoError:
            raise BadPack(_ALTERED) from None
        if tag == _END:
            break
        yield None if tag == _SECTION_END else _unzipped(body)
    if file.read(1):
        raise BadPack(_ALTERED)


def _unzipped(body: bytes) -> bytes:
    if body[:1] == _PLAIN:
        return body[1:]
    try:
        return wire.unzip(body[1:], min(MAX_RATIO * len(body), wire.MAX_BODY_BYTES))
    except wire.BodyTooLarge:
        raise BadPack("It unzips to far more than Satchel ever packs. Make a new one.") from None
    except ValueError:
        raise BadPack(_ALTERED) from None


def _read(file: BinaryIO, size: int) -> bytes:
    if len(found := file.read(size)) < size:
        raise BadPack(_CUT_OFF)
    return found
