"""Holds a reply to a grammar, token by token, and has it finished within its tokens."""

from collections.abc import Sequence

from satchel_models.errors import Unsupported
from satchel_models.llama import calls
from satchel_models.llama.grammar.rules import NEVER, Position, Syntax
from satchel_models.llama.sampler import Sampler
from satchel_models.llama.vocabulary import Spellings

_NO_TEXT = b"\xff"  # in no UTF-8, so a grammar takes it only where it takes anything
_TRIES = 200  # inside a string every token is a long walk, and hardly any would end it


class Constraint:
    """Allows a token only if the tokens left after it are enough for an ending.

    So it always has an ending in hand, and the reply cannot be cut short. None of the `avoided`
    texts will be in a JSON value.
    """

    def __init__(
        self, form: Syntax, spellings: Spellings, limit: int, avoided: Sequence[str] = ()
    ) -> None:
        self._spellings = spellings
        self._avoided = [each.encode(errors="replace") for each in avoided if each]
        self._place = Position(form)
        self._left = limit
        self._written = b""
        self._endings: dict[bytes, list[int] | None] = {}
        ending = self._spelt(self._place)
        if ending is None or len(ending) > limit:
            needed = f"takes {len(ending)}" if ending else "has a byte that its vocabulary lacks"
            raise Unsupported(
                f"The local model has room for {limit} tokens, and the shortest valid reply "
                f"{needed}. Raise max_tokens or context_window, or ask for less."
            )
        if self._would_stop(form.shortest):
            raise Unsupported("A `stop` text would cut the JSON short. Leave it out.")
        self._ending = ending
        self.cut_short = False  # it ended in place of a call that had no room

    def choose(self, sampler: Sampler, context: object) -> int | None:
        """The next token, or None to end. Most tokens pass, so the rest are rarely looked at."""
        token: int | None = (wish := sampler.sample(context))
        if not self._allows(wish):
            lacks_room = self._after(wish) is not None
            if lacks_room and not self._ending:
                self.cut_short = True
                return None
            token = sampler.sample_among(context, self._allows, _TRIES if lacks_room else None)
        if token is not None and (place := self._after(token)):
            self._ending = self._spelt(place) or []
        elif self._ending:
            token, *self._ending = self._ending
            place = self._after(token) or Position(NEVER)  # a bounded search may lose the thread
        else:
            return None
        self._place, self._left = place, self._left - 1
        self._written += self._spellings.pieces[token]
        return token

    def _allows(self, token: int) -> bool:
        if token in self._spellings.ends:
            return not self._ending
        if not (place := self._after(token)):
            return False
        ending = self._spelt(place)
        if ending is None or len(ending) >= self._left:
            return False
        return not self._would_stop(self._spellings.pieces[token] + place.ending)

    def _after(self, token: int) -> Position | None:
        if token in self._spellings.ends:
            return None
        if token in self._spellings.framing and not self._place.after(_NO_TEXT):
            return None
        piece = self._spellings.pieces[token]
        return self._place.after(piece) if piece else None

    def _spelt(self, place: Position) -> list[int] | None:
        if place.ending not in self._endings:
            self._endings[place.ending] = self._spellings.tokens(place.ending)
        return self._endings[place.ending]

    def _would_stop(self, more: bytes) -> bool:
        if not self._avoided:
            return False
        whole = self._written + more
        return not whole.startswith(calls.OPEN.encode()) and any(s in whole for s in self._avoided)
