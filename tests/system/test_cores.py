import pytest

from lensflow.system import cores

OLD = {"cpu/cpu.cfs_quota_us": "300000\n", "cpu/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("own", "files", "wanted"),
    [
        ("0::/", {"cpu.max": "150000 100000\n"}, 2),
        ("0::/", {"cpu.max": "max 100000\n"}, 16),
        ("0::/", {"cpu.max": "6400000 100000\n"}, 16),
        ("0::/a.slice/b", {"a.slice/cpu.max": "50000 100000", "a.slice/b/cpu.max": "max 1"}, 1),
        ("5:memory:/docker/1\n4:cpu,cpuacct:/docker/1", OLD, 3),
        ("4:cpu,cpuacct:/", {**OLD, "cpu/cpu.cfs_quota_us": "-1"}, 16),
    ],
)
def test_a_quota_limits_the_cores(tmp_path, monkeypatch, own, files, wanted):
    for name, text in {"own": own, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(cores, "_GROUPS", tmp_path)
    monkeypatch.setattr(cores, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(cores, "_visible_cores", lambda: 16)
    monkeypatch.setattr(cores, "_least_quota", cores._least_quota.__wrapped__)
    assert cores.usable_cores() == wanted
