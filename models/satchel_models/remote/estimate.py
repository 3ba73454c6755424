"""A cautious token count for an unknown tokenizer, corrected by the counts that it reports."""

import json
import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Annotated, Self

from pydantic import BaseModel, Field

from satchel_models.backend import PromptMessage
from satchel_models.controls import PLAIN, Controls

ENGLISH = "english"
LATIN = "latin"  # other languages, identifiers, and anything else in ASCII letters
SYMBOLS = "symbols"  # digits, punctuation, emoji and layout
# These count as scripts of their own, since each server writes them into a prompt in its own way.
TOOLS = "tools"
SCHEMA = "schema"

PER_MESSAGE = 6
PER_TOOL_CALL = 16
PER_TOOL = 24
MARGIN = 1.1
MIN_EVIDENCE = 150  # in a smaller prompt, the template outweighs the text
MAX_RATE = 8.0
MAX_OVERHEAD = 2048
MAX_BRIEFING = 1024
_LOWEST_RATE = 0.2
# What the best vocabularies achieve. Symbols vary too much among themselves ever to be lowered.
_CHEAPEST = {ENGLISH: 0.7, SYMBOLS: 0.5, LATIN: 0.3, TOOLS: 0, SCHEMA: 0}

# Split at case changes too, so that camelCase and base64 cost what they do in a tokenizer.
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# Every character but letters, and the single spaces that tokenizers merge into the next word.
_ASCII_SYMBOL = re.compile(r"[\x00-\x1f!-@\[-`{-\x7f]| {2,8}| (?![!-/:-~])")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
# Frequent in English and rare elsewhere; "a", "in", "is", "to", "was" and the like are not.
_ENGLISH_WORD = re.compile(
    r"\b(?:the|and|of|that|with|you|your|it|this|for|from|are|were|have|has|had|not|what|which"
    r"|when|how|why|who|they|their|there|she|his|be|been|by|would|could|can|about|does|but|my)\b",
    re.IGNORECASE,
)
_ENGLISH_SHARE = 0.12
# Most of a schema's words, and one token in any vocabulary.
_KEYWORD = re.compile(
    r'"(?:type|properties|description|required|title|default|items|enum|object|array|string'
    r'|integer|number|boolean|null)"'
)

# A turn counts the same messages many times over. They are known by their hash, so no text is kept.
MAX_REMEMBERED = 8192
_remembered: dict[int, Mapping[str, float]] = {}


class Calibration(BaseModel, frozen=True):
    """Each script has its own rate, so that cheap English says nothing about Chinese."""

    rates: dict[str, Annotated[float, Field(ge=_LOWEST_RATE, le=MAX_RATE)]] = {}
    overhead: int = Field(default=40, ge=0, le=MAX_OVERHEAD)  # a template's own system prompt
    briefing: int = Field(default=160, ge=0, le=MAX_BRIEFING)  # its words on tools or a schema

    def count(self, messages: Sequence[PromptMessage], controls: Controls = PLAIN) -> int:
        defined = _definition_costs(controls)
        costs = _costs(messages) | defined
        text = sum(cost * self._rate(script) for script, cost in costs.items())
        fixed = self.overhead + (self.briefing if defined else 0)
        return fixed + _framing(messages) + math.ceil(text)

    def observe(
        self, messages: Sequence[PromptMessage], actual: int, controls: Controls = PLAIN
    ) -> Self:
        """The calibration after learning that this prompt took `actual` tokens."""
        costs, defined = _costs(messages), _definition_costs(controls)
        if actual <= self.count(messages, controls):
            rates = self.rates | self._lowered(costs | defined, actual)
            briefing = min(self.briefing, actual) if controls.tools else self.briefing
            return self.model_copy(update={"rates": rates, "briefing": briefing})
        known = self._blaming_definitions(messages, actual, controls) if defined else self
        if (shortfall := actual - known.count(messages, controls)) <= 0:
            return known
        if sum(costs.values()) < MIN_EVIDENCE and not defined:
            overhead = min(MAX_OVERHEAD, self.overhead + math.ceil(shortfall * MARGIN))
            return self.model_copy(update={"overhead": overhead})
        raised = known._raised(costs | defined, shortfall)
        return known.model_copy(update={"rates": known.rates | raised})

    def _blaming_definitions(
        self, messages: Sequence[PromptMessage], actual: int, controls: Controls
    ) -> Self:
        """They take as much of a shortfall as they could explain, to spare plain prompts."""
        restored = {script: max(1.0, self._rate(script)) for script in _definition_costs(controls)}
        known = self.model_copy(update={"rates": self.rates | restored})
        shortfall = max(0, actual - known.count(messages, controls))
        briefing = min(MAX_BRIEFING, self.briefing + math.ceil(shortfall * MARGIN))
        return known.model_copy(update={"briefing": briefing})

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
                floor = _CHEAPEST.get(script) or _LOWEST_RATE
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
            for script, cost in _remembered_costs(text).items():
                total[script] += cost
    return {script: cost for script, cost in total.items() if cost}


def _definition_costs(controls: Controls) -> dict[str, float]:
    costs = {}
    if tools := controls.tools:
        written = (_json_cost([tool.name, tool.description, tool.parameters]) for tool in tools)
        costs[TOOLS] = PER_TOOL * len(tools) + sum(written)
    if shape := controls.json:
        costs[SCHEMA] = _json_cost([shape.name, shape.description, shape.schema])
    return costs


def _json_cost(value: object) -> float:
    """A field to a line, so that a description's language is judged apart from the rest."""
    text = json.dumps(value, ensure_ascii=False, separators=(",\n", ":"), default=dict)
    return sum(_remembered_costs(_KEYWORD.sub('""', text)).values())


def _remembered_costs(text: str) -> Mapping[str, float]:
    if (costs := _remembered.get(hash(text))) is None:
        if len(_remembered) >= MAX_REMEMBERED:
            _remembered.clear()
        costs = _remembered[hash(text)] = _costs_by_script(text)
    return costs


def _costs_by_script(text: str) -> Mapping[str, float]:
    """What a small, English-centred vocabulary would spend on `text`, or a little more."""
    costs: defaultdict[str, float] = defaultdict(float)
    for line in text.split("\n"):
        if not (words := _WORD.findall(line)):
            continue
        if len(_ENGLISH_WORD.findall(line)) >= _ENGLISH_SHARE * len(words):
            costs[ENGLISH] += sum(map(_english_cost, words))
        else:
            costs[LATIN] += sum(map(_spelling_cost, words))
    costs[SYMBOLS] += len(_ASCII_SYMBOL.findall(text))
    if not text.isascii():
        for character, times in Counter(_NOT_ASCII.findall(text)).items():
            script, cost = _classify(character)
            costs[script] += cost * times
    return dict(costs)


def _english_cost(word: str) -> float:
    if len(word) > 14 or word.isupper():
        return _spelling_cost(word)
    if word.istitle():  # often a name
        return 1 + 0.3 * max(0, len(word) - 3)
    return 1.05 + 0.25 * max(0, len(word) - 5)


def _spelling_cost(word: str) -> float:
    return 0.4 + len(word) * (0.7 if len(word) > 14 or word.isupper() else 0.62)


def _classify(character: str) -> tuple[str, int]:
    """No byte-level tokenizer spends more than a token on each byte."""
    # Alphabets repeat within a text. These two hardly do, and looking up a name is slow.
    if "\u4e00" <= character <= "\u9fff":
        return "cjk", 3
    if "\uac00" <= character <= "\ud7a3":
        return "hangul", 3
    size = len(character.encode("utf-8", "surrogatepass"))
    if size == 4 or unicodedata.category(character)[0] not in "LM":
        return SYMBOLS, size
    return unicodedata.name(character, SYMBOLS).split()[0].lower(), size
