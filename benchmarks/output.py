"""Tables, figures and the report, on simulated panels."""

from functools import partial

import numpy as np
import pandas as pd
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


def of_the_workbench() -> None:
    """Its report and a pair's two figures, for 2,000 subjects, 200 markers and 5 outcomes."""
    c = pd.DataFrame(np.random.default_rng(1).uniform(0.52, 0.72, (200, 5)))
    data = cw.simulate(2000, c=c.add_prefix("m", axis=0).add_prefix("y"), censored=0.3, seed=1)
    result = cw.compare(data, progress=False)
    results = [cw.describe(data), result, cw.rank(data, progress=False)]

    def pair() -> None:
        cw.plots.render(cw.plots.pair(result, "m1", "m2", "y0"))
        cw.plots.render(cw.plots.scatter(data, "m1", "m2", "y0"))

    (report,), (figures,) = race(partial(cw.report, results), runs=1), race(pair)
    show("report of 200 markers and 5 outcomes", report, "s", at_most=2)
    show("a pair's two figures", 1000 * figures, "ms", at_most=150)


def main() -> None:
    of_the_workbench()
    for markers in (10, 3000):
        result = compared(500, markers)
        calls = {name: partial(drawn, name, result) for name in ("forest", "pairs", "volcano")}
        calls |= {"sentence": partial(cw.sentence, result), "report": partial(cw.report, result)}
        for name, seconds in zip(calls, race(*calls.values(), runs=1), strict=True):
            show(f"{name}, {markers:,} markers", 1000 * seconds, "ms")

    result = compared(500, 200)
    ours, theirs = race(partial(cw.table, result), partial(by_xarray, result), runs=3)
    show("table of pairs, against to_dataframe", theirs / ours, detail=f"{1000 * ours:.0f} ms")
    journal = cw.table(result, journal=True)
    calls = {"journal form": partial(cw.table, result, journal=True)}
    calls |= {name: partial(cw.table_bytes, journal, name) for name in ("csv", "markdown", "xlsx")}
    for name, seconds in zip(calls, race(*calls.values(), runs=1, warm=False), strict=True):
        show(f"{name}, {len(journal):,} pairs", 1000 * seconds, "ms")

    small, large = race(*(partial(cw.report, compared(n, 10)) for n in (2000, 20_000)), runs=1)
    show("report, ten times the subjects", large / small, at_most=20)


if __name__ == "__main__":
    main()
