"""A loaded model at work: replies, reading ahead and erasures, as jobs for its thread."""

import time
from collections.abc import Callable, Generator, Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from threading import Event

from satchel_models.backend import Finish, Piece, PromptMessage, Request
from satchel_models.controls import PLAIN, Controls
from satchel_models.errors import ContextOverflow, Unavailable
from satchel_models.llama.interruption import Interruption
from satchel_models.llama.model import Model
from satchel_models.llama.pace import Pace
from satchel_models.llama.prompts import Prompt, shared_length
from satchel_models.llama.reading import GapRule, Reading
from satchel_models.llama.relay import Relay
from satchel_models.llama.reply import ReplyWriter
from satchel_models.llama.saved import SavedCaches
from satchel_models.llama.scopes import ScopedCache
from satchel_models.llama.settings import RunSettings
from satchel_models.llama.worker import Job, LlamaWorker

REMEMBERED_TOOLSETS = 64


class LlamaEngine:
    def __init__(
        self,
        path: Path,
        settings: RunSettings,
        saved_caches: Callable[[str], SavedCaches | None],
        learned_dir: Path | None,
    ) -> None:
        self.model = model = Model(path, settings)
        self._name = path.stem
        self._interruption = Interruption()
        run = f"{settings.threads} {settings.gpu_layers} {settings.flash_attention}"
        try:
            self._pace = Pace(model.doubling_depth, learned_dir, f"{model.identity} {run}")
            self._relay = Relay(model, settings, self._interruption, self._pace)
        except BaseException:
            model.close()
            raise
        self._cache = ScopedCache(self._relay, saved_caches(self._relay.identity))
        self._tools: dict[str | None, Controls] = {}  # by scope, as its last prompt had them
        self._worker = LlamaWorker(
            self._interruption, self._worth_finishing, self._tidy, self._release
        )

    def stream(self, request: Request, stop: Event) -> Generator[Piece, None, None]:
        prompt, reading = self._encode(request)
        self._require_room(reading.tokens)
        reply = ReplyWriter(request, prompt, self.model)
        job = Job("reply", lambda: self._reply(reply, reading), reading.tokens)
        return self._worker.run(job, stop)

    def prefill(
        self,
        messages: Sequence[PromptMessage],
        scope: str,
        stop: Event,
        *,
        gently: bool,
        trimmed: bool,
    ) -> None:
        controls = self._tools.get(scope, PLAIN)  # they open the prompt, and seldom change
        tokens = self.model.prompts.encode_start(messages, controls)
        self._require_room(tokens)
        boundary = len(tokens) if self.model.is_recurrent else None
        gaps = self._gaps(messages, controls) if trimmed else None
        reading = Reading(tokens, scope, gaps, boundary)
        list(self._worker.run(Job("read", lambda: self._prefill(reading), tokens, gently), stop))

    def read_ahead(self, request: Request, stop: Event, *, gently: bool) -> None:
        _, reading = self._encode(request)
        self._require_room(reading.tokens)
        job = Job("read", lambda: self._read_ahead(reading), reading.tokens, gently)
        list(self._worker.run(job, stop))

    def tokens_to_read(self, request: Request) -> int:
        _, reading = self._encode(request)
        return len(reading.tokens) - self._cache.held(reading)

    def seconds_to_read(self, request: Request) -> float:
        _, reading = self._encode(request)
        if self._cache.worth(reading) == len(reading.tokens):
            return 0.0
        if not self._pace.known.is_set():  # a batch of the job before may teach it first
            list(self._worker.run(Job("calibrate", self._relay.calibrate), self._pace.known))
        if not self._pace.known.is_set():
            raise Unavailable("The local model has been closed.")
        held = self._cache.worth(reading)
        return self._pace.seconds(held, len(reading.tokens) - held)

    def forget(self, scope: str) -> None:
        """Erase now; or, without holding up the caller, straight after a reply in progress."""
        self.model.prompts.forget()
        self._tools.pop(scope, None)
        waits = not self._worker.is_replying()
        self._worker.cancel(lambda job: job.kind == "read")
        job = Job("erase", lambda: self._cache.forget(scope))
        self._worker.submit(job)
        if waits and isinstance(error := job.results.get(), Exception):
            raise error

    def close(self) -> None:
        self._worker.close()

    def _encode(self, request: Request) -> tuple[Prompt, Reading]:
        prompts, messages, controls = self.model.prompts, request.messages, request.controls
        if len(self._tools) >= REMEMBERED_TOOLSETS:
            self._tools.clear()
        self._tools[request.scope] = Controls(controls.tools, controls.tool_choice)
        prompt = prompts.encode(messages, controls, continues=request.continues)
        boundary = None
        if self.model.is_recurrent:
            # Next time this question may have lost its material, and its reply its reasoning.
            asked = max((i for i, each in enumerate(messages) if each.role == "user"), default=0)
            boundary = shared_length(
                prompts.encode_start(messages[:asked], controls), prompt.tokens
            )
        gaps = self._gaps(messages, controls) if request.trimmed else None
        return prompt, Reading(prompt.tokens, request.scope, gaps, boundary)

    def _gaps(self, messages: Sequence[PromptMessage], controls: Controls) -> GapRule | None:
        if not self._relay.can_shift:
            return None
        instructions = list(takewhile(lambda message: message.role == "system", messages))
        earliest = len(self.model.prompts.encode_start(instructions, controls))
        return GapRule(earliest, self.model.vocabulary.ends_reply)

    def _require_room(self, tokens: Sequence[int]) -> None:
        if len(tokens) >= self.model.window:
            raise ContextOverflow(
                f"the prompt has {len(tokens)} tokens and the window holds {self.model.window}",
                window=self.model.window,
                prompt_tokens=len(tokens),
            )

    def _reply(self, reply: ReplyWriter, reading: Reading) -> Iterator[Piece]:
        prompt = reading.tokens
        self._cache.enter(reading)
        self._cache.confirm(prompt[: reading.boundary])
        cached = self._relay.evaluate(prompt, reading.boundary, repeatably=reply.is_seeded)
        try:
            yield from reply.write(self._relay)
        finally:
            self._cache.confirm(self._relay.tokens[: reading.boundary])
        yield Finish(reply.reason, len(prompt), cached, reply.count, self._name, reply.calls)

    def _prefill(self, reading: Reading) -> None:
        tokens = reading.tokens
        self._cache.enter(reading)
        self._cache.confirm(tokens, prepared=True)
        if self._relay.reachable(shared_length(self._relay.tokens, tokens)) < len(tokens):
            self._relay.evaluate(tokens, reading.boundary)
        self._interruption.check()
        self._cache.save(self._interruption.check)

    def _read_ahead(self, reading: Reading) -> None:
        self._cache.enter(reading)
        self._relay.evaluate(reading.tokens, reading.boundary)

    def _worth_finishing(self, read: Job, following: Job) -> bool:
        """Whether the next job is better off waiting for the batch that a read is in."""
        batch = self._pace.in_progress
        if not batch:
            return True  # it will start no other
        if read.gently and not following.gently:
            return False  # on a busy machine it might take many times as long
        needed = (shared_length(read.tokens, following.tokens) - batch.depth) / batch.size
        # Drafts can come faster than any batch ends, and must still get somewhere.
        if needed >= (0.5 if following.kind == "read" else 1):
            return True
        if needed <= 0 or not self._pace.known.is_set():
            return False
        done = (time.perf_counter() - batch.started) / self._pace.seconds(batch.depth, batch.size)
        return abs(1 - done) < needed  # long overdue, its end is anyone's guess

    def _tidy(self, hurried: bool) -> None:
        self._cache.save_parked(hurried=hurried)
        if not hurried:
            self._pace.save()

    def _release(self) -> None:
        try:
            self._tidy(hurried=False)
            self._cache.save()
        finally:
            self._relay.close()
            self.model.close()
