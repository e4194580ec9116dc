"""Tables, figures and the report, on simulated panels."""

from functools import partial

import numpy as np
import xarray as xr

import concordwidgets as cw
from benchmarks.timing import race, show


def compared(subjects: int, markers: int) -> xr.Dataset:
    data = cw.simulate(subjects, c=np.linspace(0.75, 0.5, markers).tolist(), censored=0.3, seed=1)
    return cw.compare(data, progress=False)


def by_xarray(result: xr.Dataset) -> object:
    """The tidy table of pairs, as a user would make it by hand."""
    names = [name for name, variable in result.items() if "versus" in variable.dims]
    frame = result[names].reset_coords(drop=True).to_dataframe().reset_index()
    return frame[frame["biomarker"] < frame["versus"]]


def drawn(name: str, result: xr.Dataset) -> bytes:
    return cw.plots.render(getattr(cw.plots, name)(result))


def main() -> None:
    for markers in (10, 200, 2000):
        result = compared(500, markers)
        ours, theirs = race(partial(cw.table, result), partial(by_xarray, result), runs=3)
        label = f"table of pairs, {markers:,} markers, against to_dataframe"
        show(label, theirs / ours, detail=f"{1000 * ours:.0f} ms")
        calls = {name: partial(drawn, name, result) for name in ("forest", "heatmap", "pairs")}
        calls["report"] = partial(cw.report, result)
        for name, seconds in zip(calls, race(*calls.values(), runs=2), strict=True):
            show(f"{name}, {markers:,} markers", 1000 * seconds, "ms")

    result = compared(500, 200)
    journal = cw.table(result, journal=True)
    calls = {"journal form": partial(cw.table, result, journal=True)}
    calls |= {name: partial(cw.table_bytes, journal, name) for name in ("csv", "markdown", "xlsx")}
    for name, seconds in zip(calls, race(*calls.values(), runs=1, warm=False), strict=True):
        show(f"{name}, {len(journal):,} pairs", 1000 * seconds, "ms")

    small, large = race(*(partial(cw.report, compared(n, 10)) for n in (2000, 20_000)), runs=2)
    show("report, ten times the subjects", large / small, at_most=25)


if __name__ == "__main__":
    main()
