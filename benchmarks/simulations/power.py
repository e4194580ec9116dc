"""Does a study of the size that cw.power gives have that power?

python -m benchmarks.simulations.power prints the tables of the manual, and fails if a setting
with the planned horizon misses its target by more than 3 points.
"""

import sys
from itertools import starmap

import numpy as np
import xarray as xr

import concordwidgets as cw
from benchmarks.simulations.studies import print_table

# C, Spearman correlation, censored share, method, comparisons, power.
ASSUMED = [
    ((0.75, 0.70), None, 0.0, "ipcw", 1, 0.8),
    ((0.85, 0.65), 0.5, 0.0, "ipcw", 1, 0.8),
    ((0.56, 0.52), 0.1, 0.0, "ipcw", 4, 0.9),
    ((0.75, 0.70), 0.8, 0.3, "ipcw", 1, 0.9),
    ((0.60, 0.70), 0.3, 0.3, "ipcw", 36, 0.8),
    ((0.80, 0.70), None, 0.6, "ipcw", 1, 0.8),
    ((0.80, 0.70), None, 0.6, "harrell", 1, 0.8),
    ((0.72, 0.70), 0.6, 0.5, "ipcw", 1, 0.8),
    ((0.75, 0.65), 0.4, 0.8, "ipcw", 1, 0.5),
    ((0.80, 0.60), None, 0.85, "ipcw", 50, 0.8),
    ((0.75, 0.65), 0.5, 0.95, "ipcw", 1, 0.9),
    ((0.75, 0.65), 0.5, 0.95, "harrell", 1, 0.95),
]
# Example, the two markers, outcome, options of the comparison.
PILOTS = [
    ("pbc", "bili", "albumin", "death", {}),
    ("pbc", "bili", "albumin", "death", {"horizon": "auto"}),  # which the plan is not for
    ("pbc", "bili", "albumin", "death", {"horizon": 1826}),
    ("pbc", "protime", "platelet", "stage", {}),
    ("rotterdam", "nodes", "pgr", "death", {"horizon": 3652}),
    ("rotterdam", "nodes", "pgr", "recurrence", {}),
    ("pbc", "bili", "albumin", "death", {"measure": "auc", "horizon": 1826}),
    ("flchain", "kappa", "creatinine", "death", {"method": "harrell"}),
]


def check_assumed(c, correlation, censored, method, comparisons, power, runs):
    """The planned n, and the share of new simulated studies of that size that reject."""
    model = {"c": c, "correlation": correlation, "censored": censored, "method": method}
    n = int(cw.power(**model, comparisons=comparisons, power=power, progress=False).n)
    p = cw.replicate(n, **model, runs=runs, seed=1, progress=False).p[:, 0, 1]
    return n, float((p < 0.05 / comparisons).mean())


def check_pilot(data: xr.Dataset, options: dict, runs: int):
    """The same for 80% power, with the pilot as the population that new studies are drawn from."""
    pilot = cw.compare(data, **options)
    plan = cw.power(pilot)
    n, options = int(plan.n), {"horizon": plan.attrs.get("pilot_horizon"), **options}
    complete = data.marker.notnull().all("biomarker") & data.response.notnull().all("outcome")
    random, rejected = np.random.default_rng(1), 0
    for _ in range(runs):
        study = data.isel(subject=random.choice(np.flatnonzero(complete), n))
        study = study.assign_coords(subject=np.arange(n))
        rejected += cw.compare(study, direction=pilot.direction, **options).p.values[0, 1, 0] < 0.05
    return n, rejected / runs


def assumed_rows():
    for setting in ASSUMED:
        (a, b), correlation, censored, method, comparisons, power = setting
        assumed = f"{a:.2f}", f"{b:.2f}", correlation or "default", f"{censored:.0%}", method
        yield (*assumed, comparisons), power, *check_assumed(*setting, runs=10_000)


def pilot_rows():
    for name, *markers, outcome, options in PILOTS:
        data = getattr(cw.examples, name)().sel(biomarker=markers, outcome=[outcome])
        shown = ", ".join(f"`{option}={value!r}`" for option, value in options.items())
        runs = 4000 if (name, outcome, options) == ("pbc", "death", {}) else 2000  # near the bound
        yield (name, ", ".join(markers), outcome, shown), 0.8, *check_pilot(data, options, runs)


def main() -> None:
    gaps: list[float] = []  # simulated minus target, in points

    def cells(setting: tuple, target: float, n: int, found: float) -> tuple:
        gaps.append(0 if "auto" in str(setting[-1]) else 100 * (found - target))
        return *setting, f"{n:,}", f"{100 * target:.0f}", f"{100 * found:.1f}"

    for header, rows in (
        (("One C", "Other C", "Correlation", "Censored", "Method", "Tests"), assumed_rows()),
        (("Pilot", "Markers", "Outcome", "Options"), pilot_rows()),
    ):
        print_table((*header, "n", "Target, %", "Simulated, %"), starmap(cells, rows))
    assumed = gaps[: len(ASSUMED)]
    print_table(
        ("Settings of assumed values", "Lowest power minus target", "Highest"),
        [(len(assumed), f"{min(assumed):+.1f}", f"{max(assumed):+.1f}")],
    )
    if (miss := max(map(abs, gaps))) > 3:
        sys.exit(f"The largest miss is {miss:.1f} points.")


if __name__ == "__main__":
    main()
