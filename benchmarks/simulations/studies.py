"""Simulated studies in which the true concordances are known, and a loop over them."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
import xarray as xr
from scipy import optimize, stats

import concordwidgets as cw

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


def true_curve(everyone: xr.Dataset, **options) -> Callable[[np.ndarray], np.ndarray]:
    """The markers' common C at any horizon, from a very large study without censoring."""
    times = everyone.response.values[everyone.event.values == 1]
    horizons = np.quantile(times, np.r_[np.geomspace(0.01, 0.3, 8), np.linspace(0.4, 0.995, 8)])
    found = cw.concordance(everyone, horizon=horizons, direction=1, progress=False, **options)
    return lambda horizon: np.interp(horizon, horizons, found.c.values.mean(axis=(0, 1)))


def size_and_coverage(data: xr.Dataset, truth: Callable, **options) -> list[float]:
    """Percent of markers 0 and 1, 2 and 3, ... that differ at 5% and 0.1%, and of C's covered."""
    found = cw.compare(data, direction=1, correction=None, **options).variables
    p = np.diagonal(found["p"].values[::2, 1::2, 0])
    true, low, high = (
        truth(found["horizon_used"].values),
        found["c_low"].values,
        found["c_high"].values,
    )
    p, covered = p[~np.isnan(p)], ((low < true) & (true < high))[~np.isnan(low)]
    return [100 * np.mean(x) if len(x) else np.nan for x in (p < 0.05, p < 0.001, covered)]


def print_levels(first: str, rows) -> None:
    print_table(
        [first, "Rejected at 5%", "At 0.1%", "Coverage"],
        (
            [name, *map(str.format, ["{:.1f}%", "{:.2f}%", "{:.1f}%"], found)]
            for name, found in rows
        ),
    )
