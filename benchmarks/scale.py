"""Start-up time and peak memory, each in a new process."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial

from benchmarks.timing import race, show

FIRST_RESULT = "import concordwidgets as cw; cw.compare(cw.examples.pbc())"
PEAK = """
import resource, sys, time, concordwidgets as cw
from benchmarks.panels import simulated_panel
cw.rank(simulated_panel(100, 10, 1))
data = simulated_panel{shape}
start = time.perf_counter()
{call}
unit = 1 if sys.platform == "darwin" else 1024
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
print(peak / 2**30, time.perf_counter() - start)
"""


def python(code: str, **environment: str) -> str:
    command = [sys.executable, "-c", code]
    return subprocess.check_output(
        command, env=os.environ | environment, text=True, stderr=subprocess.DEVNULL
    )


def main() -> None:
    ours, floor = race(
        partial(python, FIRST_RESULT), partial(python, "import xarray, numba"), runs=7
    )
    detail = f"{ours:.2f} s against {floor:.2f} s"
    show(
        "import and first PBC result / import xarray, numba", ours / floor, at_most=2, detail=detail
    )
    with tempfile.TemporaryDirectory() as empty:
        start = time.perf_counter()
        python(FIRST_RESULT, NUMBA_CACHE_DIR=empty)
        show("the same with nothing compiled", time.perf_counter() - start, "s", at_most=10)

    # One square array of 20,000 markers would take 3 GiB.
    for shape, call in [
        ((1_000_000, 10, 1), "cw.compare(data)"),
        ((1_000_000, 10, 3), "cw.compare(data)"),
        ((500, 20_000, 1), "cw.concordance(data)"),
        ((500, 20_000, 1), "cw.compare(data, versus='m0')"),
        ((500, 20_000, 1), "cw.rank(data)"),
    ]:
        peak, seconds = map(float, python(PEAK.format(shape=shape, call=call)).split())
        sizes = " x ".join(f"{size:,}" for size in shape)
        show(f"peak of {call}, {sizes}", peak, "GiB", at_most=1.5, detail=f"{seconds:.2f} s")


if __name__ == "__main__":
    main()
