"""A network that exists only for one test: namespaces joined by a cable, with no way out."""

import ctypes
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import pytest

_NETWORK = 0x40000000  # CLONE_NEWNET


def _current():
    return os.open("/proc/thread-self/ns/net", os.O_RDONLY)


def _call(name, *args):
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*args):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


@contextmanager
def _returning():
    former = _current()
    try:
        yield
    finally:
        if os.fstat(former).st_ino != os.stat("/proc/thread-self/ns/net").st_ino:  # noqa: PTH116
            _call("setns", former, _NETWORK)
        os.close(former)


class Computer:
    """One network namespace. Threads and processes that start `inside` it stay there."""

    def __init__(self):
        with _returning():
            _call("unshare", _NETWORK)
            self.handle = _current()

    @contextmanager
    def inside(self):
        with _returning():
            _call("setns", self.handle, _NETWORK)
            yield

    def ip(self, command):
        with self.inside():
            subprocess.run(["ip", *command.split()], check=True, capture_output=True)

    def take_address(self, address):
        self.ip("address flush dev wifi")
        self.ip(f"address add {address}/24 dev wifi")


@contextmanager
def two_computers():
    """Each has the interface `wifi`, with no address yet and no router. Skips if it may not."""
    if sys.platform != "linux" or not shutil.which("ip"):
        pytest.skip("Network namespaces need Linux and iproute2.")
    with ExitStack() as stack:
        try:
            computers = []
            for _ in range(2):
                computers.append(Computer())
                stack.callback(os.close, computers[-1].handle)
            other = f"/proc/{os.getpid()}/fd/{computers[1].handle}"
            computers[0].ip(f"link add wifi type veth peer name wifi netns {other}")
        except (OSError, subprocess.CalledProcessError) as error:
            pytest.skip(f"This user may not make network namespaces: {error}")
        for computer in computers:
            computer.ip("link set lo up")
            computer.ip("link set wifi up")
        yield computers
