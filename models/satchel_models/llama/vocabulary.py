"""The model's own tokens: from text, back to text, and how the next one is chosen."""

import codecs
import ctypes
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Lock

from satchel_models.errors import Rejected, Unavailable
from satchel_models.llama.library import library
from satchel_models.reasoning import MARKS

# Some pre-tokenizers recurse once for each character of a word, and overflow the C stack.
_STRETCH = re.compile(r".{1,4096}\Z|.{1,4096}(?= \w)|.{4096}", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Special:
    token: int
    is_control: bool  # else an ordinary addition to the vocabulary, such as <think>
    strips_left: bool
    strips_right: bool


class Vocabulary:
    """Safe to use from any thread, also while the model generates or closes."""

    def __init__(self, model: int) -> None:
        self._llama = llama = library()
        self._handle = llama.llama_model_get_vocab(model)
        self._lock = Lock()
        bos = llama.llama_vocab_bos(self._handle)
        self.bos_text = self._text(bos)
        self.eos_text = self._text(llama.llama_vocab_eos(self._handle))
        self.opening: list[int] = [bos] if llama.llama_vocab_get_add_bos(self._handle) else []
        self.specials = dict(self._specials())
        self._marks = {self.specials[text].token for text in MARKS & self.specials.keys()}

    def encode(self, text: str) -> tuple[int, ...]:
        """Tokens of plain text: the spelling of a control token is just characters."""
        tokens: list[int] = []
        for stretch in _STRETCH.findall(text):
            data = stretch.encode(errors="replace")
            room = (ctypes.c_int32 * (3 * len(data) + 4))()  # SentencePiece's space is 3 bytes
            with self._lock:
                count = self._llama.llama_tokenize(
                    self._open(), data, len(data), room, len(room), False, False
                )
            tokens += room[:count]
        return tuple(tokens)

    def decoder(self) -> Callable[[int], str]:
        """Gives, token by token, the text that has become whole: a character can span several.

        Control tokens have no text, except for those that mark reasoning.
        """
        utf8 = codecs.getincrementaldecoder("utf-8")("replace")
        return lambda token: utf8.decode(self._bytes(token))

    def ends_reply(self, token: int) -> bool:
        with self._lock:
            return bool(self._llama.llama_vocab_is_eog(self._open(), token))

    @contextmanager
    def sampler(self, temperature: float, grammar: str | None) -> Iterator[object]:
        """Greedy at temperature 0, and otherwise llama.cpp's own defaults; within the grammar."""
        llama, steps = self._llama, []
        if grammar is not None:
            steps += [llama.llama_sampler_init_grammar(self._handle, grammar.encode(), b"root")]
            if not steps[0]:
                raise Rejected("The grammar is not valid GBNF.")
        if temperature == 0:
            steps += [llama.llama_sampler_init_greedy()]
        else:
            steps += [
                llama.llama_sampler_init_top_k(40),
                llama.llama_sampler_init_top_p(0.95, 1),
                llama.llama_sampler_init_min_p(0.05, 1),
                llama.llama_sampler_init_temp(temperature),
                llama.llama_sampler_init_dist(llama.LLAMA_DEFAULT_SEED),
            ]
        chain = llama.llama_sampler_chain_init(llama.llama_sampler_chain_default_params())
        for step in steps:
            llama.llama_sampler_chain_add(chain, step)
        try:
            yield chain
        finally:
            llama.llama_sampler_free(chain)

    def close(self) -> None:
        with self._lock:
            self._handle = None

    def _open(self) -> object:
        if self._handle is None:
            raise Unavailable("The local model has been closed.")
        return self._handle

    def _bytes(self, token: int, size: int = 64) -> bytes:
        room = ctypes.create_string_buffer(size)
        spelt = token in self._marks
        with self._lock:
            count = self._llama.llama_token_to_piece(self._open(), token, room, size, 0, spelt)
        return room.raw[:count] if count >= 0 else self._bytes(token, -count)

    def _text(self, token: int) -> str:
        text: bytes = self._llama.llama_vocab_get_text(self._handle, token) if token >= 0 else b""
        return text.decode(errors="replace")

    def _specials(self) -> Iterator[tuple[str, Special]]:
        llama = self._llama
        control = llama.LLAMA_TOKEN_ATTR_CONTROL | llama.LLAMA_TOKEN_ATTR_UNKNOWN
        special = control | llama.LLAMA_TOKEN_ATTR_USER_DEFINED
        for token in range(llama.llama_vocab_n_tokens(self._handle)):
            flags = llama.llama_vocab_get_attr(self._handle, token)
            if flags & special:
                left = bool(flags & llama.LLAMA_TOKEN_ATTR_LSTRIP)
                right = bool(flags & llama.LLAMA_TOKEN_ATTR_RSTRIP)
                yield self._text(token), Special(token, bool(flags & control), left, right)
