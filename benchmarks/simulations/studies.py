"""Simulated studies in which the true concordances are known, and a loop over them."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
import xarray as xr
from scipy import optimize, stats

Random = np.random.Generator


def markers_for(random: Random, risk: np.ndarray, c: Sequence[float], noise=None) -> np.ndarray:
    """Normal markers with concordance `c` for a standard normal `risk`."""
    correlation = np.sin(np.pi * (np.asarray(c) - 0.5))
    if noise is None:
        noise = random.standard_normal((len(risk), len(c)))
    return risk[:, None] * correlation + noise * np.sqrt(1 - correlation**2)


@cache
def follow_up(censored: float) -> float:
    """The end of a uniform censoring time that censors this share of log-normal times."""
    times = np.exp(stats.norm.ppf(np.linspace(0, 1, 20_001)[1:-1]))
    return optimize.brentq(lambda end: np.minimum(times / end, 1).mean() - censored, 0.01, 1e3)


def censoring_times(random: Random, n: int, censored: float) -> np.ndarray:
    return random.uniform(0, follow_up(censored), n) if censored else np.full(n, np.inf)


def study(markers, time, censoring, status=1, **covariates) -> xr.Dataset:
    time, censoring = np.atleast_2d(time).T, np.atleast_2d(censoring).T
    event = (np.atleast_2d(status).T * (time <= censoring)).astype(np.int8)
    coords = {name: ("subject", values) for name, values in covariates.items()}
    coords |= {
        "subject": np.arange(len(time)),
        "biomarker": np.arange(markers.shape[1]),
        "outcome": np.arange(time.shape[1]),
        "kind": ("outcome", ["time to event"] * time.shape[1]),
    }
    variables = {
        "marker": (("subject", "biomarker"), markers),
        "response": (("subject", "outcome"), np.minimum(time, censoring)),
        "event": (("subject", "outcome"), event),
    }
    return xr.Dataset(variables, coords)


def plain_study(random: Random, n: int, c: Sequence[float], censored: float) -> xr.Dataset:
    """The design of Liu, Jin and Graziano's simulation."""
    risk = random.standard_normal(n)
    return study(markers_for(random, risk, c), np.exp(risk), censoring_times(random, n, censored))


def average(run: Callable[[Random], Sequence[float]], runs: int) -> np.ndarray:
    """The mean of each figure over seeded runs, leaving out runs that have none."""
    random = np.random.default_rng(2012)
    return np.nanmean([run(random) for _ in range(runs)], axis=0)


def rejected(p: float, level: float = 0.05) -> float:
    return np.nan if np.isnan(p) else 100.0 * (p < level)


def print_table(header: Sequence[str], rows) -> None:
    print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
