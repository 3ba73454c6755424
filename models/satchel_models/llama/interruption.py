"""A flag that stops llama.cpp in the middle of a batch."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Lock
from typing import Any


class EvaluationInterrupted(Exception):
    """Evaluation gave way to an `Interruption`. Finished batches stay in the cache."""


class Interruption:
    """Can be set from any thread.

    llama.cpp asks whether to abort after each of a token's thousand operations, and a Python
    callback would queue for the GIL each time. So the callback is C's `strlen`, and the flag a
    string that is empty or not.
    """

    def __init__(self) -> None:
        self._flag = ctypes.create_string_buffer(2)
        self._lock = Lock()
        self._due = False
        self._deferred = False

    def set(self) -> None:
        with self._lock:
            self._due = True
            if not self._deferred:
                self._flag.value = b"!"

    def set_after_batch(self) -> None:
        self._due = True

    def clear(self) -> None:
        self._due, self._flag.value = False, b""

    def check(self) -> None:
        if self._due and not self._deferred:
            raise EvaluationInterrupted

    @contextmanager
    def deferred(self) -> Iterator[None]:
        """Around work that would spoil the cache if it were left half done."""
        with self._lock:
            self._deferred, self._flag.value = True, b""
        try:
            yield
        finally:
            self._deferred = False

    def install(self, parameters: Any) -> None:
        """Make a context with these parameters watch the flag, if `strlen` serves as its callback.

        Otherwise evaluation stops between batches, where it calls `check`.
        """
        with suppress(OSError, AttributeError, TypeError, ctypes.ArgumentError):
            libc = ctypes.CDLL("msvcrt" if sys.platform == "win32" else None)
            callback: Any = ctypes.cast(libc.strlen, type(parameters.abort_callback))
            if callback(b"!") is True and callback(b"") is False:
                parameters.abort_callback_data = ctypes.addressof(self._flag)
                parameters.abort_callback = callback
