"""What is known about a remote model's window, tokenizer and link, remembered between runs."""

import contextlib
import hashlib
import secrets
import threading
import time
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel, Field

from satchel_models.backend import PromptMessage, Request
from satchel_models.controls import PLAIN, Controls
from satchel_models.errors import ContextOverflow, OverRateLimit
from satchel_models.remote.estimate import Calibration
from satchel_models.remote.uplink import Uplink, Upload, after_upload

MIN_WINDOW = 64
SHRINK = 0.6  # of a refused request, when the refusal names no window
CEILING_LIFETIME = 7 * 24 * 3600  # windows grow, and learning one again costs a single refusal
RATE_LIFETIME = 3600  # a tier rises as soon as its owner pays
RATE_MARGIN = 0.9


class _Ceiling(BaseModel):
    """A window taught by a refusal. It stands only while the claim that it corrected does."""

    window: int = Field(ge=MIN_WINDOW)
    claimed: int
    learned_at: float
    lifetime: float = CEILING_LIFETIME


class _Learned(BaseModel):
    calibration: Calibration = Calibration()
    ceiling: _Ceiling | None = None
    uplink: Uplink | None = None


class Gauge:
    def __init__(self, folder: Path | None, identity: str) -> None:
        digest = hashlib.sha256(identity.encode("utf-8", "surrogatepass")).hexdigest()
        self._path = folder / f"{digest[:24]}.json" if folder else None
        self._lock = threading.Lock()

    def window(self, claimed: int) -> int:
        """The window that was configured, reported or assumed, unless a refusal corrected it."""
        ceiling = self._learned.ceiling
        if not ceiling or ceiling.claimed != claimed:
            return claimed
        fresh = abs(time.time() - ceiling.learned_at) < ceiling.lifetime
        return min(claimed, ceiling.window) if fresh else claimed

    def count(self, messages: Sequence[PromptMessage], controls: Controls = PLAIN) -> int:
        return self._learned.calibration.count(messages, controls)

    def affords(self, messages: Sequence[PromptMessage]) -> bool:
        uplink = self._learned.uplink
        return uplink is None or uplink.affords(messages, time.time())

    def learn_upload(self, upload: Upload) -> None:
        with self._lock:
            uplink = after_upload(self._learned.uplink, upload, time.time())
            if uplink != self._learned.uplink:
                self._learned.uplink = uplink
                self._save()

    def learn_usage(
        self,
        messages: Sequence[PromptMessage],
        prompt_tokens: int | None,
        controls: Controls = PLAIN,
    ) -> None:
        if not prompt_tokens:
            return
        with self._lock:
            calibration = self._learned.calibration.observe(messages, prompt_tokens, controls)
            if calibration != self._learned.calibration:
                self._learned.calibration = calibration
                self._save()

    def learn_overflow(self, request: Request, overflow: ContextOverflow, claimed: int) -> None:
        """Afterwards the refused request no longer seems to fit."""
        messages, controls = request.messages, request.controls
        self.learn_usage(messages, overflow.prompt_tokens, controls)
        asked = self.count(messages, controls) + request.max_tokens
        if isinstance(overflow, OverRateLimit):
            # Its count is no tokenizer's, so it scales the limit and leaves the estimate alone.
            scale = min(1.0, RATE_MARGIN * asked / overflow.requested)
            self._lower(int(overflow.limit * scale), claimed, RATE_LIFETIME)
            return
        window = overflow.window or int(min(asked, self.window(claimed)) * SHRINK)
        if asked <= window:  # so the estimate was too low, by an amount that nobody told us
            self.learn_usage(messages, int((window - request.max_tokens) * 1.2) + 1, controls)
        self._lower(window, claimed, CEILING_LIFETIME)

    def _lower(self, window: int, claimed: int, lifetime: float) -> None:
        ceiling = _Ceiling(
            window=max(MIN_WINDOW, window),
            claimed=claimed,
            learned_at=time.time(),
            lifetime=lifetime,
        )
        with self._lock:
            self._learned.ceiling = ceiling
            self._save()

    @cached_property
    def _learned(self) -> _Learned:
        if self._path:
            with contextlib.suppress(OSError, ValueError):
                return _Learned.model_validate_json(self._path.read_bytes())
        return _Learned()

    def _save(self) -> None:
        if not self._path:
            return
        draft = self._path.with_suffix(f".{secrets.token_hex(4)}.tmp")
        with contextlib.suppress(OSError):  # a full disk must not cost the reply
            try:
                draft.parent.mkdir(parents=True, exist_ok=True)
                draft.write_text(self._learned.model_dump_json(), encoding="utf-8")
                draft.replace(self._path)
            finally:
                draft.unlink(missing_ok=True)
