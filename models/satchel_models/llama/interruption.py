"""A flag that stops llama.cpp in the middle of a batch."""

import ctypes
import sys
from contextlib import suppress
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

    def set(self) -> None:
        self._flag.value = b"!"

    def clear(self) -> None:
        self._flag.value = b""

    def check(self) -> None:
        if self._flag.value:
            raise EvaluationInterrupted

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
