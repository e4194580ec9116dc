"""Alternating timings, reported as ratios from one run."""

import statistics
import time
from collections.abc import Callable


def race(*calls: Callable[[], object], runs: int = 5, warm: bool = True) -> list[float]:
    """Median seconds of each call, taking turns so that a busy spell hits them all alike."""
    seconds: list[list[float]] = [[] for _ in calls]
    for _ in range(runs + warm):
        for call, record in zip(calls, seconds, strict=True):
            start = time.perf_counter()
            call()
            record.append(time.perf_counter() - start)
    return [statistics.median(record[warm:]) for record in seconds]


def show(
    label: str,
    value: float,
    unit: str = "x",
    *,
    at_least: float | None = None,
    at_most: float | None = None,
    detail: str = "",
) -> None:
    """Print one figure beside its target."""
    verdict = ""
    if at_least is not None:
        verdict = f"{'meets' if value >= at_least else 'MISSES'} >= {at_least:g}"
    if at_most is not None:
        verdict = f"{'meets' if value <= at_most else 'MISSES'} <= {at_most:g}"
    print(f"{label:<64}{value:>9.2f} {unit:<4}{verdict:<16}{detail}", flush=True)
