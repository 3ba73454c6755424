"""What differs between providers' wire formats."""

from collections.abc import Iterable, Iterator, Set
from typing import Any, Protocol

from satchel_models.backend import Piece, Request

Json = dict[str, Any]


class Dialect(Protocol):
    chat_path: str
    models_path: str
    # Parameters that some models refuse, and that `body` can do without.
    dispensable: tuple[str, ...]

    def headers(self, key: str | None) -> dict[str, str]: ...

    def body(self, model: str, request: Request, refused: Set[str]) -> Json: ...

    def pieces(self, events: Iterable[Json]) -> Iterator[Piece]:
        """Decode a stream. It ends with a `Finish` only if the provider gave a finish reason."""


def well_formed(text: str) -> str:
    """Providers refuse a whole request for one lone surrogate, so it goes as U+FFFD."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def reported_count(value: object) -> int | None:
    return value if type(value) is int and 0 <= value < 2**31 else None
