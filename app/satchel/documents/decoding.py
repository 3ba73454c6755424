"""A document's text, or the refusal that says why it has none."""

from satchel.base.text import COMMON, DECLARABLE, NotText, Undecodable
from satchel.base.text import decode as decode_bytes
from satchel.documents.blocks import clean
from satchel.documents.refusals import Refusal


def decode(data: bytes, encoding: str | None = None, *, markup: bool = False) -> str:
    try:
        return clean(decode_bytes(data, encoding, among=DECLARABLE if markup else COMMON))
    except Undecodable as error:
        raise Refusal(
            "damaged" if isinstance(error, NotText) else "encoding",
            f"{error}. Save the file as UTF-8, or name its encoding with --encoding.",
        ) from None
