"""Size and coverage of survival curves after imputation, in the settings of imputation.py.

The marker `a` is cut at 0, and `noise` tells nothing. Both are missing mostly where the outcome is
bad.

python -m benchmarks.simulations.imputed_curves [runs]
"""

import sys

import numpy as np
import pandas as pd
import xarray as xr

import concordwidgets as cw
from benchmarks.simulations.imputation import HORIZON, IMPUTATIONS, SETTINGS, covers, draw
from benchmarks.simulations.studies import Random, print_table


def analyse(data: xr.Dataset) -> xr.Dataset:
    cuts = {"a": [0], "noise": [-0.4, 0.4]}
    found = cw.survival(data, by=list(cuts), cuts=cuts, times=[HORIZON], progress=False)
    return found.isel(outcome=0, tick=0)


def with_noise(data: xr.Dataset, random: Random) -> xr.Dataset:
    gaps = data["marker"].sel(biomarker="a").isnull().values
    data["marker"].loc[:, "echo"] = np.where(gaps, np.nan, random.standard_normal(len(gaps)))
    return data.assign_coords(biomarker=["a", "b", "noise"])


def levels(name: str, runs: int, population: int = 100_000) -> pd.Series:
    """Percent of runs in which each interval covers, or the true null is rejected."""
    setting, random = SETTINGS[name], np.random.default_rng(0)
    true = analyse(with_noise(draw(random, setting, population, True, gaps=False), random))

    def run(seed: int) -> dict[str, float]:
        data = with_noise(draw(random, setting, setting.n, True), random)
        found = analyse(cw.impute(data, IMPUTATIONS, seed=seed, progress=False))
        return {
            "Survival covered": covers(found, true, "probability", biomarker="a", band=2),
            "Hazard ratio covered": covers(found, true, "ratio", biomarker="a", band=2),
            "Curves of noise differ": found["p"].sel(biomarker="noise").item() < 0.05,
        }

    return 100 * pd.DataFrame(map(run, range(runs))).mean()


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 300
    names = ["Straight", "Curved", "Competing", "Survey"]
    table = pd.DataFrame({name: levels(name, runs) for name in names}).round(1)
    print_table(["Percent", *names], table.itertuples())
