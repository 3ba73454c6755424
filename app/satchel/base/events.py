"""Callbacks that an application registers."""

import logging
from collections.abc import Callable
from typing import Generic, TypeVar

log = logging.getLogger(__name__)

T = TypeVar("T")


class Subscribers(Generic[T]):
    """One that raises is logged, and harms neither Satchel nor the others."""

    def __init__(self) -> None:
        self._callbacks: dict[object, Callable[[T], object]] = {}

    def add(self, callback: Callable[[T], object]) -> Callable[[], None]:
        key = object()
        self._callbacks[key] = callback

        def unsubscribe() -> None:
            self._callbacks.pop(key, None)

        return unsubscribe

    def tell(self, news: T) -> None:
        for callback in list(self._callbacks.values()):
            try:
                callback(news)
            except Exception:
                log.exception("A subscriber raised")
