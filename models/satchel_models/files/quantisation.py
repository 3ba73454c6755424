"""Shrinks a Q8_0 GGUF to Q4_K_M with llama.cpp.

That is one call which takes minutes and cannot be interrupted, so it gets a process of its own.
"""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from satchel_models.errors import ModelFileError
from satchel_models.files.staging import Progress
from satchel_models.llama.cores import usable_cores
from satchel_models.llama.library import library, recent_errors

_BUFFER_BYTES = 64 * 2**20  # llama.cpp's own default is 8 GiB
_SHRINKS_TO = 0.6  # roughly; only the progress depends on it
_REPORT_SECONDS = 0.5


def quantise(source: Path, target: Path, progress: Progress) -> None:
    total = int(source.stat().st_size * _SHRINKS_TO)
    target.unlink(missing_ok=True)  # the child of a killed pull may still be writing to it
    target.touch()
    command = [sys.executable, "-P", "-m", __name__, str(source), str(target)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, errors="replace") as child:
        try:
            while child.returncode is None:
                progress("Quantising", min(target.stat().st_size, total - 1), total)
                with suppress(subprocess.TimeoutExpired):
                    _, complaint = child.communicate(timeout=_REPORT_SECONDS)
        finally:
            child.kill()
    if child.returncode:
        cause = complaint.strip().rpartition("\n")[2] or f"exit status {child.returncode}"
        raise ModelFileError(
            f"The model could not be quantised ({cause}). Check the free memory and disk space, "
            "and pull again."
        )
    progress("Quantising", total, total)


def _main(source: str, target: str) -> None:
    llama = library()
    parameters = llama.llama_model_quantize_default_params()
    parameters.ftype = llama.LLAMA_FTYPE_MOSTLY_Q4_K_M
    parameters.allow_requantize = True  # Q8_0's rounding is slight beside that of four bits
    parameters.nthread = usable_cores()
    parameters.max_buf_size = _BUFFER_BYTES
    if llama.llama_model_quantize(os.fsencode(source), os.fsencode(target), parameters):
        sys.exit(recent_errors())


if __name__ == "__main__":
    _main(*sys.argv[1:])
