"""The size of the paired test between markers that all have C = 0.7, and the coverage of each.

Each simulated study has ten disjoint pairs of markers.

python -m benchmarks.simulations.size [runs]
"""

import sys
from functools import cache

import numpy as np

from benchmarks.simulations.studies import (
    average,
    censoring_times,
    markers_for,
    plain_study,
    print_levels,
    size_and_coverage,
    study,
    true_curve,
)

MARKERS = [0.7] * 20
# Subjects, the share censored by a uniform time or the mean of an exponential one, and options.
SETTINGS = {
    "100, uncensored": (100, 0, None, {}),
    "100, 30% censored": (100, 0.3, None, {}),
    "100, 60% censored": (100, 0.6, None, {}),
    "100, 80% censored": (100, 0.8, None, {}),
    "300, 30% censored": (300, 0.3, None, {}),
    "300, 80% censored": (300, 0.8, None, {}),
    "1,400, 90% censored exponentially": (1400, 0, 0.253, {}),
    "The same, whole follow-up": (1400, 0, 0.253, {"horizon": None}),
    "AUC: 300, 30% censored": (300, 0.3, None, {"measure": "auc", "horizon": 1}),
    "AUC: 300, about 15 cases": (300, 0.3, None, {"measure": "auc", "horizon": 0.2}),
    "AUC: 300, about 15 controls": (300, 0.3, None, {"measure": "auc", "horizon": 3.03}),
}


@cache
def truth(measure: str, horizon: float | None, population: int):
    everyone = plain_study(np.random.default_rng(0), population, MARKERS[:4], censored=0)
    if measure == "c":
        return true_curve(everyone)
    cases = everyone.response.values[:, 0] <= horizon
    ranks = everyone.marker.values.argsort(axis=0).argsort(axis=0)[~cases]
    return lambda _: (ranks.mean() - (len(ranks) - 1) / 2) / cases.sum()  # Mann and Whitney


def levels(name: str, runs: int, population: int = 300_000) -> np.ndarray:
    """Percent rejected at 5% and at 0.1%, and percent of intervals that cover."""
    n, censored, mean, options = SETTINGS[name]
    true = truth(options.get("measure", "c"), options.get("horizon"), population)

    def run(random):
        risk = random.standard_normal(n)
        censoring = random.exponential(mean, n) if mean else censoring_times(random, n, censored)
        data = study(markers_for(random, risk, MARKERS), np.exp(risk), censoring)
        return size_and_coverage(data, true, **options)

    return average(run, runs)


def main(runs: int = 2_000) -> None:
    print_levels("Subjects", ((name, levels(name, runs)) for name in SETTINGS))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
