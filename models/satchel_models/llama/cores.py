"""How many cores this process can really keep busy."""

import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from satchel_models.llama.library import local_extra


def usable_cores() -> int:
    """Physical cores, within the affinity mask and the container's CPU quota.

    llama.cpp's threads wait for each other at every step, so one too many slows them all.
    """
    with local_extra():
        import psutil

    limits = [psutil.cpu_count(logical=False) or os.cpu_count() or 1, *quotas(Path("/"))]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    return max(1, int(min(limits)))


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
