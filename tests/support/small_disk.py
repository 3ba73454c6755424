"""A real disk that can be filled: a small tmpfs, in a mount namespace of the test's own."""

import os
import subprocess
import sys
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path

import pytest

_ROOT = Path(__file__).parents[2]
_MOUNT = 'mount -t tmpfs -o size="$1"m tmpfs "$2" && shift 2 && exec "$@"'


class SmallDisk:
    def __init__(self, path):
        self.path = path
        self.elsewhere = path.parent  # a folder on a disk with room
        self._filler = path / "filler"

    def fill(self):
        """Leave no byte free."""
        with self._filler.open("ab", buffering=0) as file, suppress(OSError):
            while True:
                file.write(bytes(1 << 16))
        assert os.statvfs(self.path).f_bavail == 0

    def free(self):
        self._filler.unlink()


def on_small_disk(test):
    """Decorates `test(disk)`, a function of its module, which then runs in a process of its own.

    It can take no fixtures, since only that process and its children see the disk.
    """

    def outside(tmp_path):
        if refusal := _refusal():
            pytest.skip(f"No tmpfs can be mounted in a user namespace here: {refusal}")
        (tmp_path / "disk").mkdir()
        program = (sys.executable, "-m", __name__, test.__module__, test.__name__)
        ended = _mounted(tmp_path / "disk", *program, tmp_path / "disk")
        assert ended.returncode == 0, ended.stdout + ended.stderr

    outside.inside = test
    return outside


def _mounted(folder, *command, megabytes=16):
    unshared = ["unshare", "-rm", "sh", "-c", _MOUNT, "sh", str(megabytes), folder, *command]
    return subprocess.run(unshared, cwd=_ROOT, capture_output=True, text=True, timeout=600)


@cache
def _refusal():
    try:
        ended = _mounted(Path(__file__).parent, "true")
    except OSError as error:
        return str(error)
    return ended.returncode and (ended.stderr.strip() or "unshare failed")


if __name__ == "__main__":
    module, name, folder = sys.argv[1:]
    getattr(import_module(module), name).inside(SmallDisk(Path(folder)))
