"""Requests that are refused before any work, with the way out."""

import os
from pathlib import Path

MOST_PAIRWISE_SWEEPS = 20_000_000
ALWAYS_FITS = 200 * 2**20


def available_memory() -> int:
    """Free memory, within the limit that a container or JupyterHub sets."""
    import psutil

    limits = [os.environ.get("MEM_LIMIT", "")]
    if (container := Path("/sys/fs/cgroup/memory.max")).exists():
        limits.append(container.read_text().strip())
    used = psutil.Process().memory_info().rss
    allowed = [int(limit) - used for limit in limits if limit.isdigit() and int(limit)]
    return int(min([psutil.virtual_memory().available, *allowed]))


def check_memory(needed: int, request: str, way_out: str) -> None:
    if needed > ALWAYS_FITS and needed > (free := available_memory()):
        raise MemoryError(
            f"{request} would need about {needed / 2**30:,.1f} GiB, and "
            f"{free / 2**30:,.1f} GiB is free. {way_out}"
        )


def check_sweeps(sweeps: int) -> None:
    if sweeps > MOST_PAIRWISE_SWEEPS:
        raise ValueError(
            f"The markers miss different values, so comparing each pair on its own subjects would "
            f"take {sweeps:,} sweeps, and the limit is {MOST_PAIRWISE_SWEEPS:,}. Use "
            'missing="available" or missing="complete", or compare with a few markers by versus=.'
        )
