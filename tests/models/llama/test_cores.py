import pytest

from satchel_models.llama.cores import quotas

V1 = "sys/fs/cgroup/cpu/cpu.cfs"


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
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    assert list(quotas(tmp_path)) == expected
