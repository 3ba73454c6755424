"""Version 1 of the wire format. Fields may be added; none may be removed or change meaning."""

import hashlib
import json
import secrets
import zlib
from collections.abc import Iterable
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from satchel_sync.op import MAX_COUNTER, MAX_PAYLOAD_BYTES, find_flaw
from satchel_sync.streams import OWN_STREAM, Private, private_streams

WHOAMI_PATH = "/sync/v1/whoami"
EXCHANGE_PATH = "/sync/v1/exchange"
WAIT_PATH = "/sync/v1/wait"
READERS_PATH = "/sync/v1/readers"

MAX_BATCH_OPS = 1000
MAX_BATCH_BYTES = 1024 * 1024  # an op that is larger travels in pieces, or else alone
MIN_PIECE_BYTES = 1024  # except for an op's last piece
MAX_BODY_BYTES = 2 * MAX_PAYLOAD_BYTES + MAX_BATCH_BYTES  # quoting can double a payload
MAX_NAMED_READERS = 1000  # in one request
MAX_WAIT_SECONDS = 25.0  # below the idle timeout of common load balancers
BUCKETS = 64  # into which an account's pairings fall

_OP_OVERHEAD_BYTES = 100
_SLOW_LINK_BYTES = 128 * 1024
_GZIP = 16 + zlib.MAX_WBITS

WireOp = tuple[str, str, str, int, str | None]  # id, kind, scope, counter, payload
Verdict = Literal["accepted", "duplicate", "retry", "rejected"]
Access = Literal["write", "read", "revoked"]


class Cursor(NamedTuple):
    """A place in a stream, and a hash of the op ids up to there."""

    sequence: Annotated[int, Field(ge=0, le=MAX_COUNTER)]
    chain: str

    def after(self, op_id: str) -> "Cursor":
        return Cursor(self.sequence + 1, link(self.chain, op_id))


START = Cursor(0, "")


class Piece(NamedTuple):
    """Part of an op's payload, which is ASCII and so can be cut anywhere."""

    id: str
    kind: str
    scope: str
    counter: int
    size: int  # of the whole payload
    offset: int
    text: str

    @property
    def reach(self) -> int:
        return self.offset + len(self.text)

    def beyond(self, held: int) -> str:
        """What this adds to the first `held` characters of the payload."""
        return self.text[held - self.offset :] if self.offset <= held else ""

    def op(self, payload: str | None) -> WireOp:
        return (self.id, self.kind, self.scope, self.counter, payload)

    def find_flaw(self) -> str | None:
        if self.offset < 0 or not max(self.reach, 1) <= self.size <= MAX_PAYLOAD_BYTES:
            return f"a piece must lie within a payload of 1 to {MAX_PAYLOAD_BYTES:,} bytes"
        return find_flaw(*self.op(self.text))


class Resume(NamedTuple):
    """How much a device has of the op that follows its cursor."""

    id: str
    offset: Annotated[int, Field(ge=0, le=MAX_PAYLOAD_BYTES)]


class Grant(NamedTuple):
    stream: str
    access: Access
    since: Annotated[int, Field(ge=0, le=MAX_COUNTER)]  # higher for an account's later grants
    end: Cursor


class Pairing(NamedTuple):
    """One reader of a shared stream, and where their private streams with its owner end."""

    stream: str
    reader: str
    up: Cursor
    down: Cursor

    def ends(self) -> Iterable[tuple[Private, Cursor]]:
        return zip(private_streams(self.stream, self.reader), (self.up, self.down), strict=True)


Bucket = Annotated[int, Field(ge=0, lt=BUCKETS)]


def _optional() -> Any:
    """A field that is left out while it is unset, so that an older peer is sent nothing new."""
    return Field(default=None, repr=False, exclude_if=lambda value: value is None)


class Survey(BaseModel):
    """An account's rights over shared streams, and where those streams end."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    may_share: bool = False
    grants: list[Grant] = []
    pairings: dict[Bucket, list[Pairing]] | None = _optional()  # the buckets that have changed
    news: Annotated[int, Field(ge=0, le=MAX_COUNTER)] | None = _optional()  # counts their changes

    @property
    def edition(self) -> int:
        """Rises with each change of the grants or pairings, unless the server is restored."""
        return max((grant.since for grant in self.grants), default=0) + (self.news or 0)

    def digest(self) -> str:
        """Empty for an account that has nothing to do with shared streams."""
        if not (self.may_share or self.grants):
            return ""
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:32]


class Envelope(BaseModel):
    """Any request or answer. An answer repeats the nonce of its request."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    nonce: str = Field(max_length=64)


class Whoami(Envelope):
    account: str
    server_id: str


class Refusal(Envelope):
    detail: str


class AccountRequest(Envelope):
    account: str  # whom the device believes it is syncing with; the token must agree


class Exchange(AccountRequest):
    """Push `ops`, then pull about `page_bytes` of what follows the cursor."""

    stream: str = OWN_STREAM
    cursor: Cursor
    ops: list[Any] = Field(repr=False)  # each a WireOp, unchecked so that each is judged alone
    page_bytes: int = Field(ge=1)
    survey: bool = False  # whether the answer should bring one
    buckets: dict[Bucket, str] | None = _optional()  # digests of the pairings that the device has
    piece: Piece | None = _optional()  # counts as one more op, after `ops`
    takes_pieces: bool = False  # whether the answer may bring one
    resume: Resume | None = _optional()


class Exchanged(Envelope):
    diverged: bool  # the cursor is not a place in this stream; nothing was pushed or pulled
    verdicts: list[Verdict]  # one for each op pushed; none for a piece while more are needed
    reasons: dict[int, str]  # by index, for each "retry" and "rejected"
    page: list[WireOp | int] = Field(repr=False)  # a number stands for that op of the request
    cursor: Cursor  # at the end of the page
    head: int  # the length of the stream
    survey: Survey | None = None
    received: int | None = _optional()  # how much the server has of the piece's op
    piece: Piece | None = _optional()  # of the op after the cursor, in place of a page


class Wait(AccountRequest):
    """Answer as soon as the own stream's end or the survey is not as given, or after `seconds`."""

    cursor: Cursor
    digest: str = ""  # of the survey
    seconds: float = Field(ge=0)


class Waited(Envelope):
    end: Cursor
    digest: str = ""


class ChangeReaders(AccountRequest):
    """With no names, this only lists them."""

    stream: str
    admit: list[str] = Field(default=[], max_length=MAX_NAMED_READERS)
    dismiss: list[str] = Field(default=[], max_length=MAX_NAMED_READERS)


class Readers(Envelope):
    readers: list[str]


class BodyTooLarge(ValueError):
    """A body is over the limit, as sent or once unzipped."""


def new_nonce() -> str:
    return secrets.token_hex(8)


def weight(payload_bytes: int) -> int:
    """What an op counts for against the size of a batch or a page."""
    return payload_bytes + _OP_OVERHEAD_BYTES


def link(chain: str, op_id: str) -> str:
    return hashlib.sha256(f"{chain}{op_id}".encode()).hexdigest()[:32]


def advance(cursor: Cursor, op_ids: Iterable[str]) -> Cursor:
    sequence, chain = cursor
    for op_id in op_ids:
        sequence, chain = sequence + 1, link(chain, op_id)
    return Cursor(sequence, chain)


def in_buckets(pairings: Iterable[Pairing]) -> dict[int, list[Pairing]]:
    """So that news of one reader in thousands costs little, and the server remembers no device."""
    buckets: dict[int, list[Pairing]] = {}
    for each in sorted(pairings):
        number = zlib.crc32(f"{each.reader}/{each.stream}".encode()) % BUCKETS
        buckets.setdefault(number, []).append(each)
    return buckets


def bucket_digest(bucket: list[Pairing]) -> str:
    return hashlib.sha256(json.dumps(bucket, separators=(",", ":")).encode()).hexdigest()[:16]


def encode(message: Envelope) -> bytes:
    return message.model_dump_json().encode()


def gzip(body: bytes) -> bytes:
    """A body is small where the link is slow and bytes are dear. Elsewhere, time is."""
    return zlib.compress(body, level=9 if len(body) < _SLOW_LINK_BYTES else 2, wbits=_GZIP)


def unzip(body: bytes, limit: int = MAX_BODY_BYTES) -> bytes:
    """Undo gzip without ever holding more than the limit. Raises ValueError on a bad body."""
    inflater = zlib.decompressobj(_GZIP)
    try:
        plain = inflater.decompress(body, limit + 1)
    except zlib.error as error:
        raise ValueError("the body is not gzip") from error
    if len(plain) > limit:
        raise BodyTooLarge(f"the body unzips to over {limit:,} bytes")
    if not inflater.eof:
        raise ValueError("the gzip body is cut short")
    return plain
