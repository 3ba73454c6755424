import struct

import pytest

from satchel_models.llama.cores import linux_performance_cores, quotas, windows_performance_cores

V1 = "sys/fs/cgroup/cpu/cpu.cfs"


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content)


def per_cpu(name, *values):
    return {f"sys/devices/system/cpu/cpu{i}/{name}": f"{value}\n" for i, value in enumerate(values)}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, []),
        ({"sys/fs/cgroup/cpu.max": "max 100000"}, []),
        ({"proc/self/cgroup": "0::/a/b", "sys/fs/cgroup/a/cpu.max": "250000 100000"}, [2.5]),
        ({f"{V1}_quota_us": "-1", f"{V1}_period_us": "100000"}, []),
        ({f"{V1}_quota_us": "50000\n", f"{V1}_period_us": "100000\n"}, [0.5]),
    ],
)
def test_a_containers_cpu_quota_is_found(tmp_path, files, expected):
    write(tmp_path, files)
    assert list(quotas(tmp_path)) == expected


PAIRED = per_cpu("topology/thread_siblings_list", "0-1", "0-1", "2-3", "2-3", 4, 5, 6, 7)
INTEL = PAIRED | {"sys/devices/cpu_core/cpus": "0-2,3\n"}
ARM = per_cpu("cpu_capacity", 280, 280, 280, 280, 870, 870, 870, 1024)


@pytest.mark.parametrize(
    ("files", "allowed", "expected"),
    [
        ({}, range(8), 8),
        (PAIRED, range(8), 6),
        (INTEL, range(8), 2),
        (INTEL, [0, 1, 4], 1),
        (INTEL, [4, 5], 0),  # no limit of its own
        (ARM, range(8), 4),
        (ARM, [0, 1, 2], 3),
    ],
)
def test_linux_efficiency_cores_are_not_counted(tmp_path, files, allowed, expected):
    write(tmp_path, files)
    assert linux_performance_cores(tmp_path, allowed) == expected


@pytest.mark.parametrize(("classes", "expected"), [([], 0), ([0, 0, 0], 3), ([1, 1, 0, 0, 0], 2)])
def test_windows_efficiency_cores_are_not_counted(classes, expected):
    records = b"".join(struct.pack("<IIBB38x", 0, 48, 1, each) for each in classes)
    assert windows_performance_cores(records) == expected
