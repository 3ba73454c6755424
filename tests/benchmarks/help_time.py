"""`satchel --help` against `llm --help`, which is found in $SATCHEL_LLM or on PATH."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RUNS = 15


def seconds(program, folder):
    started = time.perf_counter()
    environment = os.environ | {"LLM_USER_PATH": folder}
    subprocess.run([program, "--help"], check=True, capture_output=True, env=environment)
    return time.perf_counter() - started


def main():
    ours = shutil.which("satchel", path=Path(sys.executable).parent)
    theirs = os.environ.get("SATCHEL_LLM") or shutil.which("llm")
    if not theirs:
        sys.exit("Skipped: install `llm` in another environment and name it in SATCHEL_LLM.")
    with tempfile.TemporaryDirectory() as folder:
        pairs = [(seconds(ours, folder), seconds(theirs, folder)) for _ in range(RUNS)]
    satchel, llm = (statistics.median(column) for column in zip(*pairs, strict=True))
    print(f"satchel {satchel * 1000:.0f} ms, llm {llm * 1000:.0f} ms, {satchel / llm:.2f}x")


if __name__ == "__main__":
    main()
