"""Estimates a prompt's tokens, and corrects itself from the counts that a provider reports."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated, Self

from pydantic import BaseModel, Field

from satchel_models.backend import PromptMessage
from satchel_models.remote.scripts import ENGLISH, LATIN, SYMBOLS, costs_by_script

PER_MESSAGE = 6
PER_TOOL_CALL = 16
MARGIN = 1.1
MIN_EVIDENCE = 150  # in a smaller prompt, the template outweighs the text
MAX_RATE = 8.0
MAX_OVERHEAD = 2048
_LOWEST_RATE = 0.2
# What the best vocabularies achieve. Symbols vary too much among themselves ever to be lowered.
_CHEAPEST = {ENGLISH: 0.7, SYMBOLS: 0.5, LATIN: 0.3}


class Calibration(BaseModel, frozen=True):
    """Each script has its own rate, so that cheap English says nothing about Chinese."""

    rates: dict[str, Annotated[float, Field(ge=_LOWEST_RATE, le=MAX_RATE)]] = {}
    overhead: int = Field(default=40, ge=0, le=MAX_OVERHEAD)  # a template's own system prompt

    def count(self, messages: Sequence[PromptMessage]) -> int:
        text = sum(cost * self._rate(script) for script, cost in _costs(messages).items())
        return self.overhead + _framing(messages) + math.ceil(text)

    def observe(self, messages: Sequence[PromptMessage], actual: int) -> Self:
        """The calibration after learning that this prompt took `actual` tokens."""
        costs = _costs(messages)
        shortfall = actual - self.count(messages)
        if shortfall <= 0:
            return self.model_copy(update={"rates": self.rates | self._lowered(costs, actual)})
        if sum(costs.values()) < MIN_EVIDENCE:
            overhead = min(MAX_OVERHEAD, self.overhead + math.ceil(shortfall * MARGIN))
            return self.model_copy(update={"overhead": overhead})
        return self.model_copy(update={"rates": self.rates | self._raised(costs, shortfall)})

    def _raised(self, costs: dict[str, float], shortfall: int) -> dict[str, float]:
        """Any script present may be to blame, so all of them go up at once."""
        estimate = sum(cost * self._rate(script) for script, cost in costs.items())
        factor = (1 + shortfall / estimate) * MARGIN
        return {script: min(MAX_RATE, self._rate(script) * factor) for script in costs}

    def _lowered(self, costs: dict[str, float], actual: int) -> dict[str, float]:
        """A script cost at most what the others, at their cheapest, leave: move halfway to that."""
        least = {
            script: cost * _CHEAPEST.get(script, _LOWEST_RATE) for script, cost in costs.items()
        }
        if actual < sum(least.values()) / 2:
            return {}  # no tokenizer is that good: the provider has left its cached tokens out
        rates = {}
        for script, cost in costs.items():
            bound = (actual * MARGIN - sum(least.values()) + least[script]) / cost
            if script != SYMBOLS and cost >= MIN_EVIDENCE and bound < self._rate(script):
                floor = _CHEAPEST.get(script, _LOWEST_RATE)
                rates[script] = max(floor, (self._rate(script) + bound) / 2)
        return rates

    def _rate(self, script: str) -> float:
        return self.rates.get(script, 1.0)


def _framing(messages: Sequence[PromptMessage]) -> int:
    return sum(PER_MESSAGE + PER_TOOL_CALL * len(message.tool_calls) for message in messages)


def _costs(messages: Sequence[PromptMessage]) -> dict[str, float]:
    total: defaultdict[str, float] = defaultdict(float)
    for message in messages:
        calls = (f"{call.id} {call.name} {call.arguments}" for call in message.tool_calls)
        for text in (message.content, message.tool_call_id or "", *calls):
            for script, cost in costs_by_script(text).items():
                total[script] += cost
    return {script: cost for script, cost in total.items() if cost}
