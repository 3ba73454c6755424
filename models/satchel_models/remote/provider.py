"""The backend for a provider's own API."""

import json
import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from threading import Event

from satchel_models.backend import Finish, Piece, PromptMessage, Request
from satchel_models.controls import PLAIN, Controls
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
from satchel_models.remote.calls import callable_tools
from satchel_models.remote.continuation import only_new, without_trailing_space
from satchel_models.remote.dialect import WORKING, Decoded, Dialect, Effort, Json, well_formed
from satchel_models.remote.endings import settled, until_stop
from satchel_models.remote.endpoint import Endpoint, HttpAnswer, Stopped
from satchel_models.remote.gauge import Gauge
from satchel_models.remote.objections import (
    complaint_in,
    dispensed_with,
    refused_control,
    unsupported,
)
from satchel_models.remote.openai import LlamaServerDialect
from satchel_models.remote.presets import Provider
from satchel_models.remote.refusals import honouring_retry_after, refusal
from satchel_models.remote.unopened import UnopenedReasoning
from satchel_models.remote.vigil import Patience

_NO_LISTING = (403, 404, 405, 501)  # a restricted key, or a server that only chats
_USUAL_FIX = " Check the backend's `model` and `base_url`."  # which is none for a control


@dataclass(frozen=True, slots=True)
class Served:
    model: str
    window: int
    dialect: Dialect
    provisional: bool = False


@dataclass(frozen=True, slots=True)
class Rebuff:
    body: Json  # of the request
    status: int
    error: ModelError


class ProviderBackend:
    on_device = False

    def __init__(
        self,
        provider: Provider,
        model: str | None,
        window: int | None,
        effort: Effort | None,
        first_token_timeout: float,
        learned_dir: Path | None,
    ) -> None:
        self.can_continue = provider.continues
        self._patience = Patience(first_piece=first_token_timeout)
        self._provider = provider
        self._effort = effort
        self._dialect = provider.dialect(effort)
        self._may_be_llama_server = provider.may_be_llama_server
        self._model = model
        self._configured_window = window
        self._gauge = Gauge(learned_dir, f"{provider.base_url} {model}")
        # Apart for requests with tools and without, since some models reason only without.
        self._refused: dict[bool, frozenset[str]] = {False: frozenset(), True: frozenset()}
        self._unopened = UnopenedReasoning()
        self._served = Served(model, window, self._dialect) if model and window else None

    def window(self) -> int:
        return self._gauge.window((self._served or self._discover()).window)

    def count(self, messages: Sequence[PromptMessage], controls: Controls = PLAIN) -> int:
        return self._gauge.count(messages, controls)

    def affords(self, messages: Sequence[PromptMessage]) -> bool:
        return self._gauge.affords(messages)

    def stream(self, request: Request, stop: Event) -> Generator[Piece, None, None]:
        if request.continues and not self.can_continue:
            raise Rejected(f"{self._endpoint.name} cannot go on from the start of a reply.")
        controls = request.controls
        if request.continues and (controls.json or controls.tool_choice == "required"):
            raise Rejected(f"{self._endpoint.name} holds only a whole reply to a schema.")
        with suppress(Stopped):
            served = self._served or self._discover(stop)
            if self._may_be_llama_server and (controls.tools or controls.json or self._effort):
                served = self._if_llama_server(served, controls, stop)
            try:
                yield from honouring_retry_after(lambda: self._ask(served, request, stop), stop)
            except ContextOverflow as overflow:
                claimed = (self._served or served).window  # which may just have been asked again
                self._gauge.learn_overflow(request, overflow, claimed)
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

    def _if_llama_server(self, served: Served, controls: Controls, stop: Event) -> Served:
        """It has its own dialect under any `kind`, and would answer as if it had no tools."""
        takes_tools = discovery.llama_server_takes_tools(self._fetch(stop), served.model)
        if takes_tools is None:
            self._may_be_llama_server = False
            return served
        if callable_tools(controls) and not takes_tools:
            raise unsupported("tools", "The chat template of its model has no place for them.")
        return replace(served, dialect=LlamaServerDialect(self._effort))

    def _ask(self, served: Served, request: Request, stop: Event) -> Generator[Piece, None, None]:
        refused = self._refused[bool(request.controls.tools)]
        body = served.dialect.body(served.model, without_trailing_space(request), refused)
        if request.continues:
            body |= self._provider.continuing_flags
        with self._endpoint.open(
            served.dialect.chat_path,
            self._headers(),
            well_formed(body),
            stop=stop,
            patience=self._patience,
            watch=request.watch,
        ) as answer:
            if answer.status == 200:
                yield from self._reply(answer, served, request, stop)
                return
            error = self._refusal(answer.status, answer.json(), answer)
        served = self._adapt(served, request, Rebuff(body, answer.status, error), stop)
        yield from self._ask(served, request, stop)

    def _adapt(self, served: Served, request: Request, rebuff: Rebuff, stop: Event) -> Served:
        """Learn from a refusal how to ask again, or raise."""
        error, complaint = rebuff.error, complaint_in(rebuff.error, served.model)
        if isinstance(error, Rejected) and (
            unwanted := dispensed_with(served.dialect, rebuff.body, complaint)
        ):
            self._refused[bool(request.controls.tools)] |= unwanted
            return served
        # Ollama answers 500 to a schema that it cannot make a grammar of.
        if (isinstance(error, Rejected) or rebuff.status == 500) and (
            control := refused_control(request.controls, complaint)
        ):
            raise unsupported(control, str(error).removesuffix(_USUAL_FIX))
        raise error

    def _reply(
        self, answer: HttpAnswer, served: Served, request: Request, stop: Event
    ) -> Iterator[Piece]:
        if "html" in answer.headers.get("content-type", ""):
            raise self._not_the_api()
        pieces = settled(self._decoded(answer, served.dialect, request), request)
        pieces = split_reasoning(only_new(pieces, request, echoes=self._provider.echoes))
        if not (request.continues or request.controls.json):
            pieces = self._unopened.split(pieces)
        # Some providers are silent while a call is written, so a pause is then no stall.
        may_call = callable_tools(request.controls)
        try:
            for piece in until_stop(pieces, request.controls.stop):
                answer.note(WORKING if may_call else piece)
                if isinstance(piece, Finish):
                    self._learn(served, request, piece, stop)
                    yield replace(piece, model=served.model)
                    return
                yield piece
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            raise Unavailable(f"{self._endpoint.name} sent a malformed stream.") from error
        raise Unavailable(f"The reply from {self._endpoint.name} ended without a finish reason.")

    def _decoded(self, answer: HttpAnswer, dialect: Dialect, request: Request) -> Iterator[Decoded]:
        for piece in dialect.pieces(self._events(answer, dialect), request):
            if piece is WORKING:
                answer.note(WORKING)
            yield piece

    def _events(self, answer: HttpAnswer, dialect: Dialect) -> Iterator[Json]:
        for data in answer.events() if dialect.sends_events else filter(None, answer.lines()):
            if data == "[DONE]":
                return
            event = json.loads(data)
            if isinstance(event, list) or event.get("error") or event.get("object") == "error":
                raise self._refusal(200, event, answer)
            yield event

    def _learn(self, served: Served, request: Request, finish: Finish, stop: Event) -> None:
        self._gauge.learn_usage(request.messages, finish.prompt_tokens, request.controls)
        if served.provisional:
            with suppress(ModelError):
                self._discover(stop)

    def _discover(self, stop: Event | None = None) -> Served:
        """Ask the endpoint what it serves, which also shows that it is up and takes the key."""
        listed = self._listing(stop)
        model = self._model or self._only_model(listed)
        self._may_be_llama_server = self._provider.may_be_llama_server
        self._served = self._survey(model, listed.get(model, {}), stop)
        return self._served

    def _survey(self, model: str, listed: Json, stop: Event | None) -> Served:
        if self._configured_window:
            return Served(model, self._configured_window, self._dialect)
        reported = discovery.from_listing(listed)
        for source in self._provider.window_sources:
            reported = reported or source(self._fetch(stop), model)
        reported = reported or discovery.Reported(self._provider.assumed_window)
        return Served(model, reported.window, self._dialect, reported.provisional)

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

    def _fetch(self, stop: Event | None) -> discovery.Fetch:
        return lambda path: self._page(path, stop)

    def _page(self, path: str, stop: Event | None, body: Json | None = None) -> Json:
        name, key = self._provider.page_key_header, self._key()
        headers = {name: key} if name and key else self._headers()
        with self._endpoint.open(path, headers, body, stop=stop) as answer:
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
