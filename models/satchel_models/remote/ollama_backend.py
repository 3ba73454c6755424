"""The backend for Ollama, whose window depends on how the model was loaded."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from threading import Event

from satchel_models.backend import Finish, Piece, Request
from satchel_models.errors import ContextOverflow
from satchel_models.remote import discovery
from satchel_models.remote.dialect import Effort, Json
from satchel_models.remote.endpoint import HttpAnswer
from satchel_models.remote.ollama import OllamaDialect
from satchel_models.remote.presets import Provider
from satchel_models.remote.provider import ProviderBackend, Rebuff, Served

_NO_ROUTE = (404, 405, 501)
_HOSTED_TAGS = (":cloud", "-cloud")


class OllamaBackend(ProviderBackend):
    """Speaks Ollama's own API, or else the compatible one, which truncates in silence."""

    def __init__(
        self,
        provider: Provider,
        model: str | None,
        window: int | None,
        effort: Effort | None,
        first_token_timeout: float,
        learned_dir: Path | None,
    ) -> None:
        super().__init__(provider, model, window, effort or "off", first_token_timeout, learned_dir)
        self._served = None  # a configured window may be more than the model can take
        self._has_own_route = True

    def _survey(self, model: str, listed: Json, stop: Event | None) -> Served:
        shown = self._page("../api/show", stop, {"model": model})
        card = discovery.ollama_card(shown)
        running = discovery.from_ollama(self._fetch(stop), model)
        # Ollama's own cloud shows its models, but has no list of those that are loaded.
        hosted = card.hosted or model.endswith(_HOSTED_TAGS) or bool(shown and not running)
        native, wanted = bool(shown) and self._has_own_route, self._configured_window

        if hosted or (native and wanted):
            window = wanted or card.trained_window or self._provider.assumed_window
            provisional = False
        elif running and not running.provisional:
            window, provisional = min(running.window, wanted or running.window), False
        else:
            window = wanted or card.default_window or discovery.OLLAMA_DEFAULT_WINDOW
            provisional = running is not None
        window = min(window, card.trained_window or window)

        own = OllamaDialect(self._effort, window if wanted else None, hosted=hosted)
        return Served(model, window, own if native else self._dialect, provisional)

    def _adapt(self, served: Served, request: Request, rebuff: Rebuff, stop: Event) -> Served:
        error, is_native = rebuff.error, isinstance(served.dialect, OllamaDialect)
        if is_native and rebuff.status in _NO_ROUTE and served.model not in str(error):
            self._has_own_route = False
            return self._confirmed(served, request, stop)
        if is_native and isinstance(error, ContextOverflow) and not error.window:
            error.window = self._discover(stop).window
        return super()._adapt(served, request, rebuff, stop)

    def _reply(
        self, answer: HttpAnswer, served: Served, request: Request, stop: Event
    ) -> Iterator[Piece]:
        if served.provisional and not isinstance(served.dialect, OllamaDialect):
            served = self._confirmed(served, request, stop)  # the model is loaded by now
        yield from super()._reply(answer, served, request, stop)

    def _confirmed(self, assumed: Served, request: Request, stop: Event) -> Served:
        """Asks again for the window, and refuses a request that counted on a larger one."""
        served = self._discover(stop)
        needed = self.count(request.messages, request.controls) + request.max_tokens
        if served.window < min(needed, assumed.window):
            detail = f"{self._endpoint.name} gives {served.model} a window of {served.window}."
            raise ContextOverflow(detail, window=served.window)
        return served

    def _learn(self, served: Served, request: Request, finish: Finish, stop: Event) -> None:
        # A prompt that Ollama partly had cached may be reported too small.
        if (finish.prompt_tokens or 0) <= self.count(request.messages, request.controls):
            finish = replace(finish, prompt_tokens=None)
        super()._learn(served, request, finish, stop)
