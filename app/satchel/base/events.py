"""A stream of events, which subscribers choose by their type."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar

log = logging.getLogger(__name__)

E = TypeVar("E")


class Events:
    """Subscribers run on the thread that tells. One that raises is logged, and harms no other."""

    def __init__(self) -> None:
        self._subscribers: dict[object, tuple[type, Callable[[Any], object]]] = {}

    def subscribe(self, kind: type[E], callback: Callable[[E], object]) -> Callable[[], None]:
        """Returns the function that unsubscribes."""
        key = object()
        self._subscribers[key] = (kind, callback)

        def unsubscribe() -> None:
            self._subscribers.pop(key, None)

        return unsubscribe

    def tell(self, event: object) -> bool:
        """Returns whether every subscriber took it without raising."""
        taken = True
        for kind, callback in list(self._subscribers.values()):
            try:
                if isinstance(event, kind):
                    callback(event)
            except Exception:
                log.exception("A subscriber raised")
                taken = False
        return taken
