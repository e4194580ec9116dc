"""Wide panels with missing values: time and memory beside the plain calls.

python -m benchmarks.proteome [subjects markers]
"""

import sys
import time
import tracemalloc
from functools import partial

import concordwidgets as cw
from benchmarks.panels import label, simulated_panel
from benchmarks.timing import race, show


def reference_job(subjects: int, markers: int) -> None:
    """A plasma proteomics cohort: 5% of cells missing at random, and an event in 2.5%."""
    data = simulated_panel(subjects, markers, 1, missing=0.05, follow_up=0.25)
    calls = {
        "concordance": (cw.concordance, None, 0.3),
        "rank": (cw.rank, 8, 1.5),
        "added_value": (
            partial(cw.added_value, base=["age", "weight", "site", "arm"], linear="site"),
            8,
            0.3,
        ),
    }
    seconds = {}
    for name, (call, most_time, most_memory) in calls.items():
        call(data.isel(subject=slice(5_000), biomarker=slice(20)), progress=False)
        start = time.perf_counter()
        call(data, progress=False)
        seconds[name] = time.perf_counter() - start
        ratio, detail = seconds[name] / seconds["concordance"], f"{seconds[name]:.1f} s"
        show(f"{name} / concordance, {label(data)}", ratio, at_most=most_time, detail=detail)

        tracemalloc.start()
        call(data, progress=False)
        ratio = tracemalloc.get_traced_memory()[1] / data.marker.nbytes
        tracemalloc.stop()
        show(f"memory of {name} / that of the markers", ratio, at_most=most_memory)


def main(subjects: int = 50_000, markers: int = 3_000) -> None:
    for shape in [(500, 600, 1), (1_500, 350, 1), (5_000, 200, 1)]:
        panels = [simulated_panel(*shape, missing=missing) for missing in (0.035, 0)]
        gaps, complete = race(*(partial(cw.rank, data) for data in panels), runs=3)
        title = f"rank, 3.5% missing / complete, {label(panels[0])}"
        show(title, gaps / complete, at_most=3, detail=f"{1000 * gaps:,.0f} ms")
    reference_job(subjects, markers)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
