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


def control_groups(controller: str) -> Iterator[Path]:
    """The folders of Linux's control groups around this process: an outer limit binds it too.

    The `controller` is "memory" or "cpu" in cgroup v1, and "" for them all in v2.
    """
    for line in OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else []:
        _, controllers, path = line.split(":", 2)
        if controller in controllers.split(","):
            own = Path(path.lstrip("/"))
            yield from (ALL_GROUPS / controllers / each for each in (own, *own.parents))


def _room_in_groups() -> Iterator[int]:
    for controller, (limit, held) in _CONTROLLERS.items():
        for group in control_groups(controller):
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
