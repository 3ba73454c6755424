"""Turns messages into tokens, so that only the template can write a special token."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from satchel_models.backend import PromptMessage
from satchel_models.controls import PLAIN, Controls
from satchel_models.llama.template import ChatTemplate
from satchel_models.llama.vocabulary import Vocabulary
from satchel_models.reasoning import THINKING_TAGS, missing_close

# A Unicode noncharacter. Placed inside a special token's spelling, it hides that from the
# template and from us; the text is then tokenised in two parts, without it.
_BREAK = "\ufdd0"
MAX_REMEMBERED_TOKENS = 250_000  # about 10 MB, with their texts
_ENTRY_TOKENS = 8  # what an entry itself weighs


@dataclass(frozen=True, slots=True)
class Prompt:
    tokens: list[int]
    open_reasoning: str  # the tag that would close a block which the prompt leaves open
    thinking_tags: tuple[str, ...]  # with which the model may open one itself


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    """How many tokens two sequences have in common at their start."""
    differences = (i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))


class PromptEncoder:
    def __init__(self, vocabulary: Vocabulary, template: str, *, thinking: bool) -> None:
        self._vocabulary = vocabulary
        self._specials = {
            text: special
            for text, special in vocabulary.specials.items()
            if len(text.strip()) > 1 and (special.is_control or text in template)
        }
        spellings = map(re.escape, sorted(self._specials, key=len, reverse=True))
        self._spelling = re.compile(f"({'|'.join(spellings) or '(?!)'})")
        self._thinking_tags = tuple(tag for tag in THINKING_TAGS if thinking and tag in template)
        self.forget()
        self._template = ChatTemplate(
            template,
            self._quote,
            bos_token=vocabulary.bos_text,
            eos_token=vocabulary.eos_text,
            enable_thinking=thinking,
        )

    def encode(
        self,
        messages: Sequence[PromptMessage],
        controls: Controls = PLAIN,
        *,
        continues: bool = False,
    ) -> Prompt:
        """With `continues`, the last message is the start of the reply, and is left open."""
        render = self._template.render_unfinished if continues else self._template.render
        rendered = render(messages, controls)
        parts = self._spelling.split(rendered)
        specials = [self._specials[spelling] for spelling in parts[1::2]]
        tokens: list[int] = []
        for before, text, after in zip(
            [None, *specials], parts[::2], [*specials, None], strict=True
        ):
            if before and before.strips_right:
                text = text.lstrip()
            if after and after.strips_left:
                text = text.rstrip()
            for part in text.split(_BREAK):
                tokens += self._plain(part)
            if after:
                tokens.append(after.token)
        if tokens[:1] != self._vocabulary.opening:  # some templates write it, some expect it
            tokens[:0] = self._vocabulary.opening
        if continues:
            return Prompt(tokens, "", ())
        return Prompt(tokens, missing_close(rendered), self._thinking_tags)

    def encode_start(
        self, messages: Sequence[PromptMessage], controls: Controls = PLAIN
    ) -> list[int]:
        """The tokens that follow from these messages and a user turn, whatever it says."""
        one, other = (
            self.encode([*messages, PromptMessage("user", x)], controls).tokens for x in "a1"
        )
        return one[: shared_length(one, other)]

    def forget(self) -> None:
        """Drop the texts kept because budgeting counts the same messages again and again."""
        self._remembered: dict[str, tuple[int, ...]] = {}
        self._room = MAX_REMEMBERED_TOKENS

    def _plain(self, text: str) -> tuple[int, ...]:
        if (tokens := self._remembered.get(text)) is None:
            tokens = self._remembered[text] = self._vocabulary.encode(text)
            self._room -= len(tokens) + _ENTRY_TOKENS
            if self._room < 0:
                self.forget()
        return tokens

    def _quote(self, text: str) -> str:
        found = 1
        while found:  # one spelling can contain another
            text, found = self._spelling.subn(lambda m: m[0][0] + _BREAK + m[0][1:], text)
        return text
