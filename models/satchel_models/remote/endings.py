"""Whether a provider's reply is whole, and holding it to the controls that Satchel can enforce."""

import re
from collections.abc import Iterator, Sequence

from satchel_models.backend import Finish, Piece, Request, Retraction, Text
from satchel_models.errors import Rejected
from satchel_models.reasoning import begun_tag, first_tag_at
from satchel_models.remote.calls import parsed
from satchel_models.remote.dialect import Decoded, Ending

# Only these count, as there is no end to the others, such as "content_filter: RECITATION".
_WHOLE = re.compile(
    r"stop(_sequence|ped)?|eos(_token)?|end(_turn)?|tool_(calls?|use)|function_call"
    r"|completed?|finished|normal",
    re.IGNORECASE,
)
_OUT_OF_ROOM = re.compile(r"length|max_tokens|context_window", re.IGNORECASE)
_BROKEN_OFF = ("error", "abort")
_MAX_QUOTED = 80


def settled(decoded: Iterator[Decoded], request: Request) -> Iterator[Piece]:
    """A reply that was filtered is cut short, or `Rejected` if none of it came."""
    has_text = False
    for piece in decoded:
        if isinstance(piece, Ending):
            if piece.reason not in _BROKEN_OFF:
                yield _finish(piece, request, has_text)
        elif piece.text:
            has_text = has_text or isinstance(piece, Text)
            yield piece


def _finish(ending: Ending, request: Request, has_text: bool) -> Finish:
    counts = ending.prompt_tokens, ending.cached_tokens, ending.completion_tokens
    if not _WHOLE.fullmatch(ending.reason):
        fault = f"its finish reason was {ending.reason[:_MAX_QUOTED]!r}"
    elif not all(call.name and parsed(call.arguments) is not None for call in ending.calls):
        fault = "its tool call was malformed"
    else:
        limit = 1 if request.controls.parallel_calls is False else None
        return Finish("stop", *counts, tool_calls=ending.calls[:limit])
    spent = (ending.completion_tokens or 0) >= request.max_tokens
    if has_text or spent or _OUT_OF_ROOM.search(ending.reason):
        return Finish("length", *counts)
    raise Rejected(
        f"The model gave no answer: {fault}. Reword the message, or use another backend."
    )


def until_stop(pieces: Iterator[Piece], stops: Sequence[str]) -> Iterator[Piece]:
    """Ends the text at a stop sequence that the provider would not take, or did not heed."""
    if not stops:
        yield from pieces
        return
    held = ""
    for piece in pieces:
        if not isinstance(piece, Text):
            if isinstance(piece, Finish | Retraction) and held:
                yield Text(held)
                held = ""
            yield piece
            continue
        text = held + piece.text
        end = first_tag_at(text, stops)
        held = begun_tag(text, stops) if end is None else text[end:]
        if free := text.removesuffix(held):
            yield Text(free)
        if end is not None:
            yield Finish("stop")
            return
