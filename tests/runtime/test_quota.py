import pytest

from opmill._quota import cpu_quota

SERVICE = "0::/work.slice/fit.service\n"
OLD_CONTAINER = "5:cpuset:/other\n3:cpu,cpuacct:/docker/1f:2e\n0::/\n"


def old_files(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": f"{quota}\n", f"{folder}/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("membership", "files", "count"),
    [
        ("0::/\n", {"cpu.max": "150000 100000\n"}, 2),
        ("0::/\n", {"cpu.max": "max 100000\n"}, None),
        ("0::/\n", {"work.slice/cpu.max": "100000 100000\n"}, None),
        (SERVICE, {"work.slice/fit.service/cpu.max": "300000 100000\n"}, 3),
        (
            SERVICE,
            {"work.slice/cpu.max": "200 100", "work.slice/fit.service/cpu.max": "300 100"},
            2,
        ),
        (
            SERVICE,
            {"work.slice/cpu.max": "400 100", "work.slice/fit.service/cpu.max": "max 100"},
            4,
        ),
        (OLD_CONTAINER, old_files("cpu", 50000), 1),
        (OLD_CONTAINER, old_files("cpu", -1), None),
        (OLD_CONTAINER, old_files("cpu", -1) | old_files("cpu/docker/1f:2e", 250000), 3),
        (OLD_CONTAINER, old_files("cpu/other", 100000), None),
    ],
)
def test_the_tightest_quota_around_the_process_counts(tmp_path, membership, files, count):
    texts = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (texts | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert cpu_quota(tmp_path) == count


def test_a_system_without_control_groups_has_no_quota(tmp_path):
    assert cpu_quota(tmp_path) is None
