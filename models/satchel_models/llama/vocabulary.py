"""The model's own tokens: from text, and back to text."""

import codecs
import ctypes
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from threading import Lock

from satchel_models.errors import Unavailable
from satchel_models.llama import calls
from satchel_models.llama.library import library
from satchel_models.reasoning import MARKS, THINKING_TAGS

# Some pre-tokenizers recurse once for each character of a word, and overflow the C stack.
_STRETCH = re.compile(r".{1,4096}\Z|.{1,4096}(?= \w)|.{4096}", re.DOTALL)
_SPELT = MARKS | {calls.OPEN, calls.CLOSE}
_FRAMING = MARKS - THINKING_TAGS.keys()


@dataclass(frozen=True, slots=True)
class Special:
    token: int
    is_control: bool  # else an ordinary addition to the vocabulary, such as <think>
    strips_left: bool
    strips_right: bool


class Spellings:
    """The bytes of every token, for holding a reply to a grammar."""

    def __init__(self, pieces: list[bytes], ends: frozenset[int], framing: frozenset[int]) -> None:
        self.pieces = pieces
        self.ends = ends  # of a reply
        self.framing = framing  # of reasoning, which would not reach the reader as text
        unfit = ends | framing
        self._tokens = {piece: token for token, piece in enumerate(pieces) if token not in unfit}
        self._longest = max(map(len, pieces))

    def tokens(self, data: bytes) -> list[int] | None:
        """Tokens of exactly these bytes, to which a tokenizer might add a space."""
        tokens, at = [], 0
        while at < len(data):
            sizes = range(min(self._longest, len(data) - at), 0, -1)
            if not (size := next((n for n in sizes if data[at : at + n] in self._tokens), 0)):
                return None
            tokens.append(self._tokens[data[at : at + size]])
            at += size
        return tokens


class Vocabulary:
    """Safe to use from any thread, also while the model generates or closes."""

    def __init__(self, model: int) -> None:
        self._llama = llama = library()
        self._handle = llama.llama_model_get_vocab(model)
        self._lock = Lock()
        self.size: int = llama.llama_vocab_n_tokens(self._handle)
        bos = llama.llama_vocab_bos(self._handle)
        self.bos_text = self._text(bos)
        self.eos_text = self._text(llama.llama_vocab_eos(self._handle))
        self.opening: list[int] = [bos] if llama.llama_vocab_get_add_bos(self._handle) else []
        self.specials = dict(self._specials())
        self._marks = {self.specials[text].token for text in _SPELT & self.specials.keys()}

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

        Control tokens have no text, except for those that mark reasoning or calls.
        """
        utf8 = codecs.getincrementaldecoder("utf-8")("replace")
        return lambda token: utf8.decode(self._bytes(token))

    def ends_reply(self, token: int) -> bool:
        with self._lock:
            return bool(self._llama.llama_vocab_is_eog(self._open(), token))

    @cached_property
    def spellings(self) -> Spellings:
        pieces = [self._bytes(token) for token in range(self.size)]
        ends = frozenset(filter(self.ends_reply, range(self.size)))
        framing = (self.specials[text].token for text in _FRAMING & self.specials.keys())
        return Spellings(pieces, ends, frozenset(framing))

    def gbnf_sampler(self, gbnf: str) -> object:
        """llama.cpp's own, which is null for a grammar that it cannot parse."""
        return self._llama.llama_sampler_init_grammar(self._open(), gbnf.encode(), b"root")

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
        for token in range(self.size):
            flags = llama.llama_vocab_get_attr(self._handle, token)
            if flags & special:
                left = bool(flags & llama.LLAMA_TOKEN_ATTR_LSTRIP)
                right = bool(flags & llama.LLAMA_TOKEN_ATTR_RSTRIP)
                yield self._text(token), Special(token, bool(flags & control), left, right)
