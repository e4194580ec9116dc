"""Requests that are refused before any work, with the way out."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from concordwidgets.runtime.errors import Remedy, TooLarge

ALWAYS_FITS = 200 * 2**20
OWN_GROUPS, ALL_GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# For cgroup v2 and v1: the file that holds a group's limit, and the entries of its memory.stat
# that cannot be given back, as cached files can.
_CONTROLLERS = {
    "": ("memory.max", ("anon", "shmem")),
    "memory": ("memory.limit_in_bytes", ("total_rss", "total_shmem")),
}


def available_memory() -> int:
    """Free memory, within the limits that a container, JupyterHub or Slurm sets."""
    import psutil

    def setting(name: str) -> int:
        return int(text) if (text := os.environ.get(name, "")).isdigit() else 0

    megabytes = setting("SLURM_MEM_PER_CPU") * setting("SLURM_CPUS_ON_NODE")
    limits = setting("MEM_LIMIT"), (setting("SLURM_MEM_PER_NODE") or megabytes) * 2**20
    used = psutil.Process().memory_info().rss
    room = [limit - used for limit in limits if limit]
    return max(0, min([psutil.virtual_memory().available, *room, *_room_in_groups()]))


def _room_in_groups() -> Iterator[int]:
    """What is left in each control group around this process: an outer limit binds it too."""
    for line in OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else []:
        _, controller, path = line.split(":", 2)
        if controller in _CONTROLLERS:
            limit, held = _CONTROLLERS[controller]
            own = Path(path.lstrip("/"))
            for group in (ALL_GROUPS / controller / each for each in (own, *own.parents)):
                with suppress(OSError, ValueError):  # hidden by a container, or without a limit
                    use = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
                    yield int((group / limit).read_text()) - sum(int(use.get(k, 0)) for k in held)


def check_memory(needed: int, request: str, *remedies: Remedy) -> None:
    """Refuse a `request`, such as "Sorting 9,000 markers", that needs more bytes than are free."""
    if needed > ALWAYS_FITS and needed > (free := available_memory()):
        raise TooLarge(
            f"{request} would need about {needed / 2**30:,.1f} GiB, and "
            f"{free / 2**30:,.1f} GiB is free.",
            *remedies,
        )
