"""Refusals see the limits that containers and schedulers set."""

import pytest

from concordwidgets.runtime import memory
from concordwidgets.runtime.errors import Remedy, TooLarge

MB = 2**20
V1 = "memory.limit_in_bytes"


@pytest.mark.parametrize(
    ("own", "groups"),
    [
        ("0::/", {".": ("memory.max", 300 * MB)}),
        ("0::/job/step", {"job": ("memory.max", 300 * MB), "job/step": ("memory.max", "max")}),
        (
            "4:memory:/job/step\n0::/",
            {"memory/job": (V1, 300 * MB), "memory/job/step": (V1, 2**62)},
        ),
        ("5:cpu:/\n4:memory:/docker/hidden", {"memory": (V1, 300 * MB)}),
    ],
)
def test_control_groups(own, groups, tmp_path, monkeypatch):
    (tmp_path / "own").write_text(own)
    for group, (file, limit) in groups.items():
        (tmp_path / group).mkdir(parents=True, exist_ok=True)
        (tmp_path / group / file).write_text(f"{limit}\n")
        held, cached = ("total_rss", "total_cache") if file == V1 else ("anon", "file")
        (tmp_path / group / "memory.stat").write_text(f"{held} {100 * MB}\n{cached} {150 * MB}\n")
    monkeypatch.setattr(memory, "OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "ALL_GROUPS", tmp_path)
    assert memory.available_memory() == 200 * MB


@pytest.mark.parametrize(
    "settings",
    [
        {"MEM_LIMIT": 400 * MB},
        {"SLURM_MEM_PER_NODE": 400},
        {"SLURM_MEM_PER_CPU": 100, "SLURM_CPUS_ON_NODE": 4},
    ],
)
def test_limits_in_the_environment(settings, monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "0")  # Slurm's way to say "all of it"
    memory.check_memory(400 * MB, "This")
    for name, value in settings.items():
        monkeypatch.setenv(name, str(value))
    remedy = Remedy("ask for fewer runs", "runs")
    with pytest.raises(TooLarge, match=r"0\.4 GiB.*Ask for fewer runs with runs=") as refusal:
        memory.check_memory(400 * MB, "This", remedy)
    assert refusal.value.remedies == (remedy,)
