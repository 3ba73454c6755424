"""Loads llama.cpp on first use: it is optional, slow to import and talkative."""

import logging
import os
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.metadata import version
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from threading import Lock
from typing import Any

from satchel_models.errors import ModelFileError

# GNU OpenMP's threads spin 300,000 times at each of a token's hundreds of barriers. When another
# program wants a core, they spin away the time that the thread they wait for needs.
_SPIN_COUNT = "3000"

log = logging.getLogger("satchel_models.llama.native")
_loading = Lock()
_errors: deque[str] = deque(maxlen=3)


@contextmanager
def local_extra() -> Iterator[None]:
    """Explain a failed import of something that only the `local` extra installs."""
    try:
        yield
    except ImportError as error:
        raise ModelFileError(_advice(error.name)) from error


def missing_extra() -> str | None:
    """What to install, if llama.cpp is not there. Does not load it."""
    return None if find_spec("llama_cpp") else _advice("llama_cpp")


def _advice(package: str | None) -> str:
    return (
        f"Local models need the package {package}. Install Satchel's `local` extra: "
        "pip install '.[local]' in its folder."
    )


def library() -> Any:
    """The `llama_cpp` module, whose ctypes annotations describe no real call precisely."""
    with _loading:
        native, callback = _load()
    native.llama_log_set(callback, None)  # again, as importing the whole package takes it over
    return native


def load_weights(path: Path, gpu_layers: int) -> Any:
    """llama.cpp's handle of a GGUF file, which is null if it cannot be loaded."""
    llama = library()
    parameters = llama.llama_model_default_params()
    parameters.n_gpu_layers = gpu_layers
    # As GCC 12 compiles them, the kernels for Intel's AMX kill the process at their first use.
    parameters.use_extra_bufts = b"AMX_INT8 = 1" not in llama.llama_print_system_info()
    return llama.llama_model_load_from_file(os.fsencode(path), parameters)


def recent_errors() -> str:
    """What llama.cpp last complained of; its calls return only null or a number."""
    lines = [_errors.popleft() for _ in range(len(_errors))]
    return lines[0] if lines else "llama.cpp gave no reason"


@cache
def _load() -> tuple[Any, object]:
    with local_extra(), _brief_spinning():
        try:
            native = _bindings()
        except (OSError, RuntimeError) as error:
            raise ModelFileError(
                f"llama-cpp-python cannot load its library ({error}). Install it again."
            ) from error
    callback = native.llama_log_callback(_record)
    native.llama_log_set(callback, None)
    native.llama_backend_init()
    return native, callback  # the cache keeps the callback alive


def _bindings() -> Any:
    """Only the package's ctypes layer. The rest imports numpy, and takes several times as long."""
    package = None if "llama_cpp" in sys.modules else find_spec("llama_cpp")
    names = "llama_cpp._ctypes_extensions", "llama_cpp.llama_cpp"
    folders = (package and package.submodule_search_locations) or []
    specs = [PathFinder.find_spec(name, folders) for name in names]
    try:
        for spec in specs:
            if not (spec and spec.loader):
                return import_module("llama_cpp")
            module: Any = module_from_spec(spec)
            spec.loader.exec_module(module)
            sys.modules[spec.name] = module
    finally:
        if "llama_cpp" not in sys.modules:  # so that a later import of it starts afresh
            for name in names:
                sys.modules.pop(name, None)
    module.__version__ = version("llama-cpp-python")
    module.__getattr__ = lambda name: getattr(import_module("llama_cpp"), name)
    return module


@contextmanager
def _brief_spinning() -> Iterator[None]:
    """OpenMP reads its settings as it loads, so child processes need not inherit ours."""
    if {"GOMP_SPINCOUNT", "OMP_WAIT_POLICY"} & os.environ.keys():
        yield
        return
    os.environ["GOMP_SPINCOUNT"] = _SPIN_COUNT
    try:
        yield
    finally:
        del os.environ["GOMP_SPINCOUNT"]


def _record(_level: int, text: bytes, _data: object) -> None:
    line = text.decode(errors="replace").strip()
    if "error" in line or "failed" in line:  # the numbering of levels varies between versions
        _errors.append(line)
    log.debug("%s", line)
