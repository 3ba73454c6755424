"""How many cores this process can really keep busy."""

import ctypes
import os
import struct
import sys
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath

from satchel_models.llama.library import local_extra

# An ARM core with less than this share of the best one's capacity is an efficiency core.
_FAST_SHARE = 0.6


def usable_cores() -> int:
    """Physical performance cores, within the affinity mask and the container's CPU quota.

    llama.cpp's threads wait for each other at every step, so one too many slows them all, and
    so does one on an efficiency core.
    """
    with local_extra():
        import psutil

    limits = [psutil.cpu_count(logical=False) or os.cpu_count() or 1, *quotas(Path("/"))]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    if fast := _performance_cores():
        limits.append(fast)
    return max(1, int(min(limits)))


def _performance_cores() -> int:
    """0 where the system does not say."""
    if sys.platform == "linux":
        return linux_performance_cores(Path("/"), os.sched_getaffinity(0))
    if sys.platform == "darwin":
        count, size = ctypes.c_int32(), ctypes.c_size_t(4)
        ask, name = ctypes.CDLL(None).sysctlbyname, b"hw.perflevel0.physicalcpu"
        ask(name, ctypes.byref(count), ctypes.byref(size), None, ctypes.c_size_t(0))
        return count.value
    if sys.platform == "win32":
        ask, size = ctypes.windll.kernel32.GetLogicalProcessorInformationEx, ctypes.c_uint32()
        ask(0, None, ctypes.byref(size))  # 0 is RelationProcessorCore
        records = ctypes.create_string_buffer(size.value)
        return windows_performance_cores(records.raw) if ask(0, records, ctypes.byref(size)) else 0
    return 0


def linux_performance_cores(root: Path, allowed: Collection[int]) -> int:
    """How many physical cores the allowed CPUs have, without those of a slower kind."""
    devices = root / "sys/devices"
    folders = {cpu: devices / f"system/cpu/cpu{cpu}" for cpu in allowed}
    if listed := _read(devices / "cpu_core/cpus"):  # only on Intel's hybrids; as in "0-7,12"
        spans = [[int(cpu) for cpu in span.split("-")] for span in listed.split(",")]
        fast = [cpu for cpu in allowed if any(span[0] <= cpu <= span[-1] for span in spans)]
    else:
        capacities = {cpu: int(_read(folders[cpu] / "cpu_capacity") or 0) for cpu in allowed}
        fast = [cpu for cpu in allowed if capacities[cpu] >= _FAST_SHARE * max(capacities.values())]
    return len({_read(folders[cpu] / "topology/thread_siblings_list") or cpu for cpu in fast})


def windows_performance_cores(records: bytes) -> int:
    """Count the SYSTEM_LOGICAL_PROCESSOR_INFORMATION_EX records of the fastest class."""
    classes: list[int] = []
    while records:
        size, efficiency_class = struct.unpack_from("<4xIxB", records)
        classes.append(efficiency_class)
        records = records[size:]
    return classes.count(max(classes, default=0))


def quotas(root: Path) -> Iterator[float]:
    """The CPU quota, in cores, of each Linux control group above this process."""
    mount = root / "sys/fs/cgroup"
    groups = {PurePosixPath()}
    for line in _read(root / "proc/self/cgroup").splitlines():
        controllers, _, path = line.partition(":")[2].partition(":")
        if not controllers or "cpu" in controllers.split(","):
            group = PurePosixPath(path.lstrip("/"))
            groups |= {group, *group.parents}
    for group in groups:
        version_2 = _read(mount / group / "cpu.max").split()
        version_1 = [_read(mount / "cpu" / group / f"cpu.cfs_{x}_us") for x in ("quota", "period")]
        for numbers in version_2, version_1:
            if len(numbers) == 2 and all(number.isdigit() for number in numbers):
                yield int(numbers[0]) / int(numbers[1])


def _read(path: Path) -> str:
    try:
        return path.read_text("utf-8", "replace").strip()
    except OSError:
        return ""
