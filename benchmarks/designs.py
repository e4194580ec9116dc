"""What study designs, ranking and the other analyses cost beside a plain `cw.compare`."""

import tracemalloc
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

import concordwidgets as cw
from benchmarks.panels import label, simulated_panel
from benchmarks.timing import race, show

HORIZONS = [0.5, 1, 1.5, 2, 3]


def surveyed(data: xr.Dataset) -> xr.Dataset:
    """The same data as a survey of 20 strata of two units."""
    table = pd.DataFrame({"w": data.weight, "stratum": data.site // 2, "psu": data.site % 2})
    design = cw.dataset(
        table.assign(x=data.age, y=data.arm), ["x"], ["y"], survey=cw.Survey(*table)
    )
    held = {name: each.variable for name, each in design.coords.items() if "survey" in str(name)}
    return data.assign_coords(held)


def many_groups() -> None:
    """A cost that grew as subjects x groups would be ten times as large."""
    data = simulated_panel(100_000, 4, 1)
    few, many = (data.assign_coords(part=data.subject % count) for count in (20, 200))
    for name, call in {
        "max-T": partial(cw.compare, by="part", correction="maxt"),
        "contrast": partial(cw.contrast, by="part"),
    }.items():
        seconds, peaks = race(partial(call, few), partial(call, many), runs=3), []
        for grouped in (few, many):
            tracemalloc.start()
            call(grouped)
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
        title = f"{name}, 200 / 20 groups of 100,000 subjects"
        show(f"{title}: time", seconds[1] / seconds[0], detail=f"{seconds[1]:.2f} s")
        show(f"{title}: memory", peaks[1] / peaks[0], detail=f"{peaks[1] / 2**20:.0f} MiB")


def features(data: xr.Dataset) -> dict[str, tuple[Callable[[], object], float | None]]:
    """Each call, and the most that it may cost at 2,000 x 200 x 5."""
    competing = data.assign(event=data.event * (1 + (data.site < 8)).astype(np.int8))
    limit = xr.where(data.arm == 0, -0.5, -1.0)
    below = data.marker < limit
    limited = data.assign(marker=data.marker.where(~below, limit), marker_censoring=-1 * below)
    late = data.assign(entry_time=data.response * data.weight / 11)
    return {
        "AUC": (partial(cw.compare, data, measure="auc", horizon=1), 1),
        "delayed entry": (partial(cw.compare, late), 2),
        "adjusted for age and arm": (partial(cw.compare, data, adjust=["age", "arm"]), 2),
        "a survey": (partial(cw.compare, surveyed(data)), 2),
        "weights": (partial(cw.compare, data, weights="weight"), 3),
        "40 clusters": (partial(cw.compare, data, cluster="site"), 3),
        "40 strata": (partial(cw.compare, data, strata="site"), 3),
        "3 censoring groups": (partial(cw.compare, data, censoring_by="arm"), 3),
        "competing events": (partial(cw.compare, competing), 3),
        "3 groups": (partial(cw.compare, data, by="arm"), 3),
        "two detection limits": (partial(cw.compare, limited), None),
        "max-T": (partial(cw.compare, data, correction="maxt"), None),
        "rank": (partial(cw.rank, data), 10),
        "contrast of groups": (partial(cw.contrast, data, by="arm"), None),
        "covariance": (partial(cw.covariance, data), None),
        "diagnostics": (partial(cw.diagnostics, data), None),
        "influential": (partial(cw.influential, data, "m0", "m1", "y0"), None),
    }


def main() -> None:
    for shape in [(418, 10, 1), (2_000, 200, 5)]:
        data = simulated_panel(*shape)
        for name, (call, target) in features(data).items():
            own, plain = race(call, partial(cw.compare, data), runs=9)
            target = target if shape[1] == 200 else None
            detail = f"{1000 * own:,.1f} ms"
            show(f"{name} / compare, {label(data)}", own / plain, at_most=target, detail=detail)
    together, apart = race(
        partial(cw.compare, data, horizon=HORIZONS),
        lambda: [cw.compare(data, horizon=horizon) for horizon in HORIZONS],
        runs=15,
    )
    show(f"5 horizons / one by one, {label(data)}", together / apart, at_most=1)

    small, large = (features(simulated_panel(n, 10, 1)) for n in (20_000, 200_000))
    for name in small:
        few, many = race(small[name][0], large[name][0], runs=3)
        show(f"{name}, 200,000 / 20,000 subjects", many / few, at_most=20)
    few, many = race(*(partial(cw.compare, simulated_panel(n, 10, 1)) for n in (10**5, 10**6)))
    show("compare, 1,000,000 / 100,000 subjects", many / few, at_most=20)
    many_groups()


if __name__ == "__main__":
    main()
