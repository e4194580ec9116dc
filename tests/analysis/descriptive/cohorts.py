"""Simulated cohorts with tied times, competing events, late entries and a design."""

import numpy as np
import pandas as pd

import concordwidgets as cw


def cohort(n=120, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=n).round(1)
    time = np.ceil(10 * random.exponential(np.exp(-0.7 * x)))
    return pd.DataFrame(
        {
            "x": x,
            "time": time,
            "status": random.choice([0, 1, 2], n, p=[0.3, 0.5, 0.2]),
            "entry": np.floor(time * random.random(n)) * (random.random(n) < 0.5),
            "ill": (x + random.normal(size=n) > 0.4).astype(int),
            "score": (x + random.normal(size=n)).round(2),
            "w": random.integers(1, 4, n),
            "site": np.arange(n) % 12,
            "stratum": np.arange(n) % 4,
            "arm": random.choice(["a", "b"], n),
        }
    )


def dataset(table, competing=False, entry=False, survey=False, marker="x"):
    other = {"competing": 2, "censored": 0} if competing else {"censored": [0, 2]}
    death = cw.TimeToEvent("time", "status", event=1, entry="entry" if entry else None, **other)
    return cw.dataset(
        table,
        biomarkers={"x": marker},
        outcomes={"death": death, "ill": "ill", "score": "score"},
        covariates=["w", "site", "arm"],
        survey=cw.Survey("w", "stratum", "site") if survey else None,
    )


def repeated(table):
    """Each row as often as its weight."""
    return table.loc[table.index.repeat(table["w"])].reset_index(drop=True)


def influences(statistic, weight):
    """Each weight times the derivative in it, by central differences: subject x estimate."""
    steps = 1e-5 * np.diag(weight)
    return np.array([(statistic(weight + h) - statistic(weight - h)) / 2e-5 for h in steps])


def standard_error(influence, table, design):
    """Between independent subjects, between sites, or between the sites of each stratum."""
    if design == "weights":
        return np.sqrt((influence**2).sum(axis=0))
    totals = pd.DataFrame(influence).groupby(table["site"].values).sum()
    strata = totals.groupby(totals.index % (4 if design == "survey" else 1))
    return np.sqrt((strata.var() * strata.count()).sum().values)


OPTIONS = {
    "weights": {"weights": "w"},
    "cluster": {"weights": "w", "cluster": "site"},
    "survey": {},
}
