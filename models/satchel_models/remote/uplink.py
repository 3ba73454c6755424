"""How large a prompt a slow link takes in a few seconds. Pure.

Sizes are of the JSON before it is compressed, so a rate includes what compression gains.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel, Field

from satchel_models.backend import PromptMessage

UPLOAD_SECONDS = 4.0
SMALL_BYTES = 8000  # always afforded, and too little to show that a link is slow
LIFETIME = 3600.0  # a provider that thinks before it answers never shows that the link is fast
_PER_MESSAGE = 70  # bytes of JSON


@dataclass(frozen=True, slots=True)
class Upload:
    """What one request showed of its link."""

    size: float
    at_least: float  # seconds that so much took to go up
    at_most: float  # infinite if it never arrived


class Uplink(BaseModel, frozen=True):
    """A link that has been found slow."""

    bytes_per_second: float = Field(gt=0, allow_inf_nan=False)
    learned_at: float

    def affords(self, messages: Sequence[PromptMessage], now: float) -> bool:
        if abs(now - self.learned_at) > LIFETIME:
            return True
        return sum(map(_size, messages)) <= max(SMALL_BYTES, self.bytes_per_second * UPLOAD_SECONDS)


def after_upload(known: Uplink | None, upload: Upload, now: float) -> Uplink | None:
    if upload.size >= SMALL_BYTES and upload.at_least > UPLOAD_SECONDS / 2:
        return Uplink(bytes_per_second=upload.size / upload.at_least, learned_at=now)
    proven = upload.size / max(upload.at_most, 0.001)
    if known and proven > known.bytes_per_second:
        return known.model_copy(update={"bytes_per_second": proven})
    return known


def _size(message: PromptMessage) -> int:
    texts = (message.content, *(call.arguments for call in message.tool_calls))
    return sum(_PER_MESSAGE + len(json.dumps(text)) for text in texts)
