"""The one import of usearch.

Its Linux wheel holds a private copy of the C++ runtime, whose unique symbols then capture those of
libraries that load later: onnxruntime crashes on import. With the system's runtime loaded globally
first, they all bind to that one.
"""

import ctypes
import sys
from contextlib import suppress

if sys.platform == "linux":
    with suppress(OSError):  # without it, nothing else can be using it
        ctypes.CDLL("libstdc++.so.6", mode=ctypes.RTLD_GLOBAL)

from usearch.compiled import MetricKind
from usearch.index import Index, search

__all__ = ["Index", "MetricKind", "search"]
