"""The backend for a Satchel server's proxy."""

import secrets
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path
from ssl import SSLContext
from threading import Event
from typing import Any

from pydantic import ValidationError

from satchel_models.backend import (
    Finish,
    Piece,
    PromptMessage,
    Queued,
    Report,
    Request,
    Watch,
    unwatched,
)
from satchel_models.controls import PLAIN, Controls
from satchel_models.errors import (
    ContextOverflow,
    ModelError,
    Rejected,
    Unauthorized,
    Unavailable,
    Unreachable,
    Unsupported,
)
from satchel_models.remote import proxy_wire as wire
from satchel_models.remote.endpoint import BRIEF, Endpoint, HttpAnswer, Stopped
from satchel_models.remote.gauge import Gauge
from satchel_models.remote.refusals import honouring_retry_after, retry_after
from satchel_models.remote.vigil import Patience

_FOR_A_REPLY = Patience(line=20, heartbeats=True)  # the server limits the wait for a first token


class ProxyBackend:
    """`token` is called for every request, and once more if the server refuses its answer.

    With `pinned`, that alone decides whom to trust, and no proxy of the environment is used.
    """

    on_device = False
    can_continue = False

    def __init__(
        self,
        url: str,
        token: Callable[[], str],
        *,
        learned_dir: Path | None = None,
        pinned: SSLContext | None = None,
    ) -> None:
        self._pinned = pinned
        self._url = url
        self._token = token
        self._gauge = Gauge(learned_dir, f"proxy {url}")
        self._told: int | None = None
        self._unzips = False  # as the server last said
        self._takes_controls = False
        self._marks = False

    def window(self) -> int:
        return self._gauge.window(self._told or self._ask_window())

    def count(self, messages: Sequence[PromptMessage], controls: Controls = PLAIN) -> int:
        return self._gauge.count(messages, controls)

    def affords(self, messages: Sequence[PromptMessage]) -> bool:
        return self._gauge.affords(messages)

    def stream(self, request: Request, stop: Event) -> Generator[Piece, None, None]:
        if request.continues:
            raise Rejected("The proxy cannot go on from the start of a reply.")
        try:
            with suppress(Stopped):
                yield from honouring_retry_after(lambda: self._ask(request, stop), stop)
        except ContextOverflow as overflow:
            self._told = overflow.window or self._told
            if self._told:
                self._gauge.learn_overflow(request, overflow, self._told)
            raise

    def delegate(
        self, path: str, body: Mapping[str, Any], stop: Event, watch: Watch = unwatched
    ) -> Generator[Piece | Report, None, None]:
        with suppress(Stopped):
            yield from honouring_retry_after(lambda: self._pieces(path, body, stop, watch), stop)

    def has_trusted_model(self) -> bool:
        if not self._marks:
            self._ask_window()
        return self._marks

    def probe(self) -> None:
        self._ask_window()

    def close(self) -> None:
        """Nothing stays open between requests."""

    @cached_property
    def _endpoint(self) -> Endpoint:
        return Endpoint(
            self._url,
            health_path="healthz",
            on_upload=self._gauge.learn_upload,
            pinned=self._pinned,
        )

    def _ask_window(self, stop: Event | None = None, watch: Watch = unwatched) -> int:
        with closing(self._frames(wire.WINDOW_PATH, None, stop or Event(), watch)) as frames:
            for frame in frames:
                if isinstance(frame, wire.Window):
                    self._told, self._marks = frame.window, frame.marks
                    return frame.window
        raise self._ended_early()

    def _ask(self, request: Request, stop: Event) -> Generator[Piece, None, None]:
        # Its limits are left to the server, whose refusal lets the turn fail over.
        body = wire.ChatRequest.model_construct(
            messages=[wire.WireMessage.model_validate(each) for each in request.messages],
            max_tokens=request.max_tokens,
            temperature=request.temperature,
            scope=request.scope,
            trusted=request.trusted,
            background=request.background,
            patience=request.patience,
            window=self._told and self._gauge.window(self._told),
        ).model_dump(exclude={"controls"})
        if request.controls != PLAIN:
            if not self._takes_controls:  # it may have been upgraded since it last spoke
                self._ask_window(stop, request.watch)
            if not self._takes_controls:
                raise self._too_old()
            body["controls"] = _outward(request.controls)
        with closing(self._pieces(wire.CHAT_PATH, body, stop, request.watch)) as pieces:
            for piece in pieces:
                if isinstance(piece, Finish):
                    self._gauge.learn_usage(request.messages, piece.prompt_tokens, request.controls)
                if not isinstance(piece, Report):
                    yield piece

    def _pieces(
        self, path: str, body: Mapping[str, Any], stop: Event, watch: Watch
    ) -> Generator[Piece | Report, None, None]:
        with closing(self._frames(path, body, stop, watch)) as frames:
            for frame in frames:
                if isinstance(frame, wire.Hello) and "controls" in body and not frame.controls:
                    raise self._too_old()  # such as one replica among newer ones
                if isinstance(frame, wire.Delta):
                    yield frame.piece()
                elif isinstance(frame, wire.PlaceFrame):
                    yield Queued(frame.ahead)
                elif isinstance(frame, wire.ReportFrame):
                    yield Report(frame.fields)
                elif isinstance(frame, wire.Done):
                    self._told = frame.window
                    yield frame.finish.inward(Finish)
                    return
        raise self._ended_early()

    def _frames(
        self, path: str, body: Mapping[str, Any] | None, stop: Event, watch: Watch
    ) -> Generator[wire.Frame, None, None]:
        # A tool call is written unseen, however long it is, so only the server can tell a stall.
        may_pause = body is not None and "tools" in body.get("controls", ())
        for may_retry in (True, False):
            nonce, zipped = secrets.token_hex(12), self._unzips
            with self._endpoint.open(
                f"{path}?nonce={nonce}",
                self._headers(),
                body,
                stop=stop,
                patience=BRIEF if body is None else _FOR_A_REPLY,
                watch=watch,
                zipped=zipped,
            ) as answer:
                for frame in self._trusted(answer, nonce):
                    if isinstance(frame, wire.Hello):
                        self._unzips, self._takes_controls = frame.unzips, frame.controls
                    elif isinstance(frame, wire.Delta) and not may_pause:
                        answer.note(frame.piece())
                    if not isinstance(frame, wire.FailureFrame):
                        yield frame
                    elif may_retry and answer.status == 401:
                        break
                    elif may_retry and answer.status == 400 and zipped:
                        self._unzips = False  # an older server may have taken its place
                        break
                    else:
                        raise frame.error()
                else:
                    return

    def _trusted(self, answer: HttpAnswer, nonce: str) -> Iterator[wire.Frame]:
        frames = map(wire.decode, answer.lines())
        with suppress(ValueError, RecursionError):
            first = next(frames, None)
            if isinstance(first, wire.Hello | wire.FailureFrame) and first.nonce == nonce:
                yield first
                yield from frames
                return
        raise Unreachable(
            f"The answer from {self._endpoint.name} (HTTP {answer.status}) is not a Satchel "
            "server's. The server may be down, or the network may want you to sign in.",
            retry_after=retry_after(answer.headers),
        )

    def _headers(self) -> dict[str, str]:
        try:
            token = self._token().strip()
        except ModelError:
            raise
        except Exception as error:  # the application's own sign-in, which may be offline too
            raise Unavailable(f"Getting a token failed with {type(error).__name__}.") from error
        if not (token and token.isascii() and token.isprintable()):
            raise Unauthorized("There is no usable token. Sign in again with `satchel login`.")
        return {"Authorization": f"Bearer {token}"}

    def _ended_early(self) -> Unavailable:
        return Unavailable(f"The answer from {self._endpoint.name} ended before it was complete.")

    def _too_old(self) -> Unsupported:
        return Unsupported(
            f"The server at {self._endpoint.name} is too old for tools, schemas, `stop`, `seed` "
            "and `top_p`. Ask its operator to upgrade the server."
        )


def _outward(controls: Controls) -> dict[str, Any]:
    try:
        return wire.WireControls.model_validate(controls).model_dump(exclude_defaults=True)
    except ValidationError as error:
        raise Unsupported(f"The proxy cannot carry this request. {wire.fault(error)}") from None
