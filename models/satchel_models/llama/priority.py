"""Work that leaves the processor to whatever else wants it."""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

NICENESS = 10  # at 19 a busy machine would hardly let it run far enough to stop

_here = threading.local()


def run_gently(work: Callable[[], None]) -> None:
    """Returns when it is done.

    A thread cannot get its priority back, so each piece of work has a new one. The threads that
    llama.cpp starts from there inherit its priority, and end with it.
    """

    def lowered() -> None:
        _here.gentle, _here.niced = True, _nice()
        work()

    thread = threading.Thread(target=lowered, name="satchel-llama-gentle", daemon=True)
    thread.start()
    thread.join()


def is_gentle() -> bool:
    return getattr(_here, "gentle", False)


def fair_threads(threads: int) -> int:
    """Gentle work that could not lower its priority takes half of the cores instead."""
    return max(1, threads // 2) if is_gentle() and not _here.niced else threads


def _nice() -> bool:
    if sys.platform == "linux":  # elsewhere this would slow the whole process for good
        with suppress(OSError):
            os.nice(NICENESS)
            return True
    return False
