"""One reply of the model, written as its request's controls demand."""

from collections.abc import Iterator
from contextlib import closing
from typing import Literal

from satchel_models.backend import Piece, Request, Text, ToolCall
from satchel_models.errors import Rejected, Unsupported
from satchel_models.llama.answers import AnswerFilter
from satchel_models.llama.constraint import Constraint
from satchel_models.llama.model import Model
from satchel_models.llama.prompts import Prompt
from satchel_models.llama.relay import Relay
from satchel_models.llama.sampler import TOP_P, Sampling
from satchel_models.reasoning import split_reasoning

DEFAULT_TEMPERATURE = 0.7


class ReplyWriter:
    """Making one refuses what cannot be honoured, before any time goes into the prompt."""

    def __init__(self, request: Request, prompt: Prompt, model: Model) -> None:
        self._controls = request.controls
        self._vocabulary = model.vocabulary
        self._opened = bool(prompt.open_reasoning)
        self._limit = min(request.max_tokens, model.window - len(prompt.tokens))
        self._sampling = _sampling(request, prompt)
        self._constraint = self._constrain(request, prompt)
        self.is_seeded = request.controls.seed is not None
        self.count = 0
        self.reason: Literal["stop", "length"] = "stop"
        self.calls: tuple[ToolCall, ...] = ()

    def write(self, relay: Relay) -> Iterator[Piece]:
        """Go on from the prompt that the relay has evaluated."""
        answer = AnswerFilter(self._controls)
        with closing(split_reasoning(self._texts(relay), opened=self._opened)) as pieces:
            for piece in pieces:
                if not isinstance(piece, Text):
                    yield piece
                elif text := answer.feed(piece.text):
                    yield Text(text)
                if answer.stopped:
                    return
        self.calls = tuple(answer.calls())
        ran_out = self.count == self._limit or bool(self._constraint and self._constraint.cut_short)
        if ran_out and not (self.calls or self._controls.json):  # those are always whole
            self.reason = "length"
        if text := answer.rest(cut_short=ran_out):
            yield Text(text)

    def _texts(self, relay: Relay) -> Iterator[Text]:
        decoder = self._vocabulary.decoder()
        with closing(relay.generate(self._limit, self._sampling, self._constraint)) as tokens:
            for token in tokens:
                self.count += 1
                if text := decoder(token):
                    yield Text(text)

    def _constrain(self, request: Request, prompt: Prompt) -> Constraint | None:
        controls = request.controls
        is_strict = controls.json is not None or controls.tool_choice == "required"
        if not (is_strict or controls.tools):
            return None
        if request.grammar is not None:
            raise Unsupported("A GBNF grammar cannot be combined with tools or a JSON format.")
        if request.continues and is_strict:
            raise Unsupported("The local model cannot continue JSON or a required call.")
        from satchel_models.llama.forms import reply_form  # a plain reply starts sooner without

        form = reply_form(controls, prompt, self._limit)
        avoided = controls.stop if controls.json else ()
        return Constraint(form, self._vocabulary.spellings, self._limit, avoided)


def _sampling(request: Request, prompt: Prompt) -> Sampling:
    temperature = DEFAULT_TEMPERATURE if request.temperature is None else request.temperature
    top_p = TOP_P if request.controls.top_p is None else request.controls.top_p
    if request.max_tokens < 1 or not temperature >= 0:
        raise Rejected("max_tokens must be at least 1, and temperature at least 0.")
    if not 0 <= top_p <= 1:
        raise Rejected(f"top_p is {top_p}. Set it between 0 and 1.")
    gbnf = None if prompt.open_reasoning else request.grammar  # it would bind the thinking
    return Sampling(temperature, top_p, request.controls.seed, gbnf)
