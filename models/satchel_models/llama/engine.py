"""A loaded model at work: replies, prefills and erasures, as jobs for its thread."""

from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from threading import Event

from satchel_models.backend import Finish, Piece, PromptMessage, Request, Text
from satchel_models.errors import ContextOverflow, Rejected
from satchel_models.llama.interruption import Interruption
from satchel_models.llama.model import Model
from satchel_models.llama.relay import Relay
from satchel_models.llama.saved import SavedCaches
from satchel_models.llama.scopes import ScopedCache
from satchel_models.llama.settings import RunSettings
from satchel_models.llama.worker import Job, LlamaWorker
from satchel_models.reasoning import split_reasoning

DEFAULT_TEMPERATURE = 0.7


class LlamaEngine:
    def __init__(
        self, path: Path, settings: RunSettings, cache_dir: Path | None, cache_bytes: int
    ) -> None:
        self.model = Model(path, settings)
        self._name = path.stem
        interruption = Interruption()
        try:
            self._relay = Relay(self.model, settings, interruption)
        except BaseException:
            self.model.close()
            raise
        saved = SavedCaches(cache_dir, self._relay.identity, cache_bytes) if cache_dir else None
        self._cache = ScopedCache(self._relay, saved)
        self._worker = LlamaWorker(
            interruption, lambda hurried: self._cache.save_parked(hurried=hurried), self._release
        )

    def stream(self, request: Request, stop: Event) -> Generator[Piece, None, None]:
        if request.max_tokens < 1 or not (request.temperature or 0) >= 0:
            raise Rejected("max_tokens must be at least 1, and temperature at least 0.")
        prompt = self.model.prompts.encode(request.messages)
        self._require_room(prompt.tokens)
        job = Job("reply", lambda: self._reply(request, prompt.tokens))
        return split_reasoning(self._worker.run(job, stop), opened=prompt.opens_reasoning)

    def prefill(self, messages: Sequence[PromptMessage], scope: str, stop: Event) -> None:
        tokens = self.model.prompts.encode_start(messages)
        self._require_room(tokens)
        list(self._worker.run(Job("prefill", lambda: self._prefill(scope, tokens)), stop))

    def forget(self, scope: str) -> None:
        """Erase now; or, without holding up the caller, straight after a reply in progress."""
        self.model.prompts.forget()
        waits = not self._worker.is_replying()
        self._worker.cancel(lambda job: job.kind == "prefill")
        job = Job("erase", lambda: self._cache.forget(scope))
        self._worker.submit(job)
        if waits and isinstance(error := job.results.get(), Exception):
            raise error

    def close(self) -> None:
        self._worker.close()

    def _require_room(self, tokens: Sequence[int]) -> None:
        if len(tokens) >= self.model.window:
            raise ContextOverflow(
                f"the prompt has {len(tokens)} tokens and the window holds {self.model.window}",
                window=self.model.window,
                prompt_tokens=len(tokens),
            )

    def _reply(self, request: Request, prompt: list[int]) -> Iterator[Piece]:
        self._cache.enter(request.scope, prompt)
        cached = self._relay.evaluate(prompt)
        limit = min(request.max_tokens, self.model.window - len(prompt))
        temperature = DEFAULT_TEMPERATURE if request.temperature is None else request.temperature
        decoder = self.model.vocabulary.decoder()
        count = 0
        for token in self._relay.generate(limit, temperature, request.grammar):
            count += 1
            if text := decoder(token):
                yield Text(text)
        yield Finish("length" if count == limit else "stop", len(prompt), cached, count, self._name)

    def _prefill(self, scope: str, tokens: list[int]) -> None:
        self._cache.enter(scope, tokens)
        if self._relay.tokens[: len(tokens)] != tokens:
            self._relay.evaluate(tokens)
        if not self._worker.is_replying():
            self._cache.save()

    def _release(self) -> None:
        try:
            self._cache.save_parked(hurried=False)
            self._cache.save()
        finally:
            self._relay.close()
            self.model.close()
