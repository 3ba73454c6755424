"""The bundle's program: the `satchel` command, and what a frozen Python needs before it."""

import ctypes
import multiprocessing
import os
import runpy
import sys
from pathlib import Path

from satchel.cli import main

LLAMA = Path(__file__).with_name("llama_cpp") / "lib"
MODELS = Path(sys.executable).with_name("models")
TOO_OLD = "This processor lacks SSE4.2, so no local model can run. Use a provider or a server."


def _hide_libraries_from_children() -> None:
    """A browser must load the system's libraries. Our own children set the path anew."""
    os.environ["PYINSTALLER_RESET_ENVIRONMENT"] = "1"
    os.environ.pop("LD_LIBRARY_PATH", None)
    if original := os.environ.pop("LD_LIBRARY_PATH_ORIG", None):
        os.environ["LD_LIBRARY_PATH"] = original


def _load_kernels() -> None:
    """The best for this processor. Left to itself, ggml would look in the working folder."""
    if not any(LLAMA.glob("*ggml-cpu-*")):
        return
    if "OMP_WAIT_POLICY" not in os.environ:  # OpenMP loads with ggml; see llama/library.py
        os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    base, ggml = (ctypes.CDLL(str(*LLAMA.glob(name))) for name in ("*ggml-base.*", "*ggml.*"))
    silence = ctypes.CFUNCTYPE(None)(lambda: None)
    base.ggml_log_set(silence, None)
    ggml.ggml_backend_load_all_from_path(os.fsencode(LLAMA))
    base.ggml_log_set(None, None)
    if not ggml.ggml_backend_reg_count():
        print(TOO_OLD, file=sys.stderr)


if __name__ == "__main__":
    _hide_libraries_from_children()
    _load_kernels()
    if MODELS.is_dir():
        os.environ.setdefault("SATCHEL_MODELS_DIR", str(MODELS))
    multiprocessing.freeze_support()  # a server's worker runs here, and exits
    if sys.argv[1:3] == ["-P", "-m"]:  # Satchel has started `sys.executable` as if it were Python
        del sys.argv[:3]
        runpy.run_module(sys.argv[0], run_name="__main__")
    else:
        sys.exit(main())
