"""A command on a real pseudo-terminal."""

import os
import re
import subprocess
from contextlib import contextmanager

import pytest

from tests.support.homes import command

WHERE_IS_THE_CURSOR, AT_THE_TOP = b"\x1b[6n", b"\x1b[1;1R"


class Screen:
    def __init__(self, descriptor):
        self._descriptor = descriptor
        self._written = b""

    def enter(self, line):
        os.write(self._descriptor, f"{line}\r".encode())

    def wait_for(self, *texts):
        """For each in turn, among what has been written since the last wait."""
        pattern = re.compile(".*".join(map(re.escape, texts)), re.DOTALL)
        while not pattern.search(
            re.sub(r"\x1b\[[\d;?]*\w", "", self._written.decode(errors="replace"))
        ):
            self._written += (written := os.read(self._descriptor, 2**16))
            if WHERE_IS_THE_CURSOR in written:
                os.write(self._descriptor, AT_THE_TOP)
        seen, self._written = self._written, b""
        return seen.decode(errors="replace")


@contextmanager
def on_screen(home, *args):
    pty = pytest.importorskip("pty", reason="This system has no pseudo-terminals.")
    ours, theirs = pty.openpty()
    env = os.environ | {"TERM": "xterm", "COLUMNS": "120", "LINES": "40"}
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    with subprocess.Popen(command(home, *args), env=env, **streams) as process:
        os.close(theirs)
        try:
            yield Screen(ours)
        finally:
            process.kill()
    os.close(ours)
