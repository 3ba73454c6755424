"""The backend for a provider's own API."""

import json
import os
import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from threading import Event

from satchel_models.backend import Backend, Finish, Piece, PromptMessage, Request
from satchel_models.errors import (
    ContextOverflow,
    ModelError,
    Rejected,
    Unauthorized,
    Unavailable,
    Unreachable,
)
from satchel_models.reasoning import split_reasoning
from satchel_models.remote import discovery
from satchel_models.remote.continuation import only_new, without_trailing_space
from satchel_models.remote.dialect import Json
from satchel_models.remote.endpoint import Endpoint, HttpAnswer, Stopped
from satchel_models.remote.gauge import Gauge
from satchel_models.remote.presets import Provider, provider_of
from satchel_models.remote.refusals import honouring_retry_after, refusal
from satchel_models.remote.unopened import UnopenedReasoning
from satchel_models.remote.vigil import Patience

_NO_LISTING = (403, 404, 405, 501)  # a restricted key, or a server that only chats
_UNWANTED = re.compile(
    r"unsupported|not support|deprecated|unknown|unrecognized|not permitted", re.IGNORECASE
)


@dataclass(frozen=True, slots=True)
class _Served:
    model: str
    window: int
    provisional: bool = False


def provider_backend(
    kind: str,
    *,
    model: str | None = None,
    base_url: str | None = None,
    api_key_env: str | None = None,
    context_window: int | None = None,
    first_token_timeout: float = 120,
    learned_dir: Path | None = None,
) -> Backend:
    """A backend for one of `PROVIDER_KINDS`. Without `model`, the endpoint must serve only one."""
    provider = provider_of(kind, base_url, api_key_env)
    return ProviderBackend(provider, model, context_window, first_token_timeout, learned_dir)


class ProviderBackend:
    on_device = False

    def __init__(
        self,
        provider: Provider,
        model: str | None,
        window: int | None,
        first_token_timeout: float,
        learned_dir: Path | None,
    ) -> None:
        self.can_continue = provider.continues
        self._patience = Patience(first_piece=first_token_timeout)
        self._provider = provider
        self._dialect = provider.dialect
        self._model = model
        self._configured_window = window
        self._gauge = Gauge(learned_dir, f"{provider.base_url} {model}")
        self._refused: frozenset[str] = frozenset()
        self._unopened = UnopenedReasoning()
        self._served: _Served | None = None
        if model and window and not provider.truncates:
            self._served = _Served(model, window)

    def window(self) -> int:
        return self._gauge.window((self._served or self._discover()).window)

    def count(self, messages: Sequence[PromptMessage]) -> int:
        return self._gauge.count(messages)

    def affords(self, messages: Sequence[PromptMessage]) -> bool:
        return self._gauge.affords(messages)

    def stream(self, request: Request, stop: Event) -> Generator[Piece, None, None]:
        if request.continues and not self.can_continue:
            raise Rejected(f"{self._endpoint.name} cannot go on from the start of a reply.")
        with suppress(Stopped):
            served = self._served or self._discover(stop)
            try:
                yield from honouring_retry_after(lambda: self._ask(served, request, stop), stop)
            except ContextOverflow as overflow:
                self._gauge.learn_overflow(request, overflow, served.window)
                raise

    def probe(self) -> None:
        self._discover()

    def close(self) -> None:
        """Nothing stays open between requests."""

    @cached_property
    def _endpoint(self) -> Endpoint:
        # Not the model listing: on some servers that waits for, or interrupts, the running reply.
        return Endpoint(
            self._provider.base_url, health_path="/health", on_upload=self._gauge.learn_upload
        )

    def _ask(self, served: _Served, request: Request, stop: Event) -> Generator[Piece, None, None]:
        body = self._dialect.body(served.model, without_trailing_space(request), self._refused)
        if request.continues:
            body |= self._provider.continuing_flags
        with self._endpoint.open(
            self._dialect.chat_path,
            self._headers(),
            body,
            stop=stop,
            patience=self._patience,
            watch=request.watch,
        ) as answer:
            if answer.status == 200:
                yield from self._reply(answer, served, request, stop)
                return
            error = self._refusal(answer.status, answer.json(), answer)
        unwanted = {
            name for name in self._dialect.dispensable if name in body and name in str(error)
        }
        if not (isinstance(error, Rejected) and unwanted and _UNWANTED.search(str(error))):
            raise error
        self._refused |= unwanted
        yield from self._ask(served, request, stop)

    def _reply(
        self, answer: HttpAnswer, served: _Served, request: Request, stop: Event
    ) -> Iterator[Piece]:
        if "html" in answer.headers.get("content-type", ""):
            raise self._not_the_api()
        pieces = self._dialect.pieces(self._events(answer))
        pieces = split_reasoning(only_new(pieces, request, echoes=self._provider.echoes))
        try:
            for piece in pieces if request.continues else self._unopened.split(pieces):
                answer.note(piece)
                if isinstance(piece, Finish):
                    self._learn(served, request, piece, stop)
                    yield replace(piece, model=served.model)
                    return
                yield piece
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            raise Unavailable(f"{self._endpoint.name} sent a malformed stream.") from error
        raise Unavailable(f"The reply from {self._endpoint.name} ended without a finish reason.")

    def _events(self, answer: HttpAnswer) -> Iterator[Json]:
        for data in answer.events():
            if data == "[DONE]":
                return
            event = json.loads(data)
            if isinstance(event, list) or event.get("error") or event.get("object") == "error":
                raise self._refusal(200, event, answer)
            yield event

    def _learn(self, served: _Served, request: Request, finish: Finish, stop: Event) -> None:
        # A prompt that Ollama truncated, or partly had cached, is reported too small.
        reported = finish.prompt_tokens or 0
        if not self._provider.truncates or reported > self.count(request.messages):
            self._gauge.learn_usage(request.messages, finish.prompt_tokens)
        if served.provisional:
            with suppress(ModelError):
                self._discover(stop)

    def _discover(self, stop: Event | None = None) -> _Served:
        """Ask the endpoint what it serves, which also shows that it is up and takes the key."""
        listed = self._listing(stop)
        model = self._model or self._only_model(listed)
        window, provisional = self._configured_window, False
        if not window or self._provider.truncates:
            reported = discovery.from_listing(listed.get(model, {}))
            for source in self._provider.window_sources:
                reported = reported or source(lambda path: self._page(path, stop), model)
            if reported:
                window = min(window or reported.window, reported.window)
                provisional = reported.provisional
        self._served = _Served(model, window or self._provider.assumed_window, provisional)
        return self._served

    def _listing(self, stop: Event | None) -> dict[str, Json]:
        with self._endpoint.open(self._dialect.models_path, self._headers(), stop=stop) as answer:
            page = answer.json()
        if answer.status in _NO_LISTING:
            return {}
        if answer.status != 200:
            raise self._refusal(answer.status, page, answer)
        if page is None:
            raise self._not_the_api()
        return discovery.listed_models(page if isinstance(page, dict) else {"data": page})

    def _only_model(self, listed: dict[str, Json]) -> str:
        if len(listed) == 1:
            return next(iter(listed))
        choice = f", such as {', '.join(list(listed)[:3])}" if listed else ""
        raise Rejected(
            f"Set the backend's `model` to one that {self._endpoint.name} serves{choice}."
        )

    def _page(self, path: str, stop: Event | None) -> Json:
        name, key = self._provider.page_key_header, self._key()
        headers = {name: key} if name and key else self._headers()
        with self._endpoint.open(path, headers, stop=stop) as answer:
            page = answer.json() if answer.status == 200 else None
        return page if isinstance(page, dict) else {}

    def _headers(self) -> dict[str, str]:
        return self._dialect.headers(self._key())

    def _key(self) -> str | None:
        if not (variable := self._provider.api_key_env):
            return None
        key = os.environ.get(variable, "").strip()
        if not (key and key.isascii() and key.isprintable()):
            raise Unauthorized(
                f"The environment variable {variable} holds no usable API key. "
                f"Set it to your key for {self._endpoint.name}."
            )
        return key

    def _refusal(self, status: int, body: object, answer: HttpAnswer) -> ModelError:
        variable = self._provider.api_key_env
        fix = (
            f"Check the environment variable {variable}."
            if variable
            else "Set the backend's `api_key_env` to the variable that holds the key."
        )
        return refusal(
            self._endpoint.name, status, body, answer.headers, key=self._key(), key_fix=fix
        )

    def _not_the_api(self) -> Unreachable:
        return Unreachable(
            f"{self._endpoint.name} answered with a web page. "
            "Sign in to the network, or check the backend's `base_url`."
        )
