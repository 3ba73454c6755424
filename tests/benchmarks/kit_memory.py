"""Peak memory of making and opening a kit with a large model, and one with a small model.

Needs a Unix system, and free space of twice the large model.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.homes import command, satchel

SMALL_MEGABYTES = 10


def measured(home, *args):
    """Returns what the command prints."""
    env = os.environ | {
        "SATCHEL_MODELS_DIR": str(home / "models"),
        "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
    }
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen(command(home, *args), env=env, **pipes) as child:
        printed = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    print(f"  {home.name}: peak {peak:.0f} MB, {usage.ru_utime + usage.ru_stime:.0f} s of CPU")
    return printed


def carry(folder, megabytes):
    print(f"{megabytes:,} MB")
    server, laptop, model, kit = (folder / each for each in ("server", "laptop", "m.gguf", "kit"))
    with model.open("wb") as file:
        file.writelines(os.urandom(1_000_000) for _ in range(megabytes))
    satchel(laptop, "status")  # so that creating the store is in neither figure
    code = measured(server, "server", "kit", "ana", kit, "--model", model)
    model.unlink()
    measured(laptop, "unpack", kit, "--code", code)
    assert (laptop / "models" / model.name).stat().st_size == megabytes * 1_000_000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=2000)
    for megabytes in (SMALL_MEGABYTES, parser.parse_args().megabytes):
        with tempfile.TemporaryDirectory() as folder:
            carry(Path(folder), megabytes)


if __name__ == "__main__":
    main()
