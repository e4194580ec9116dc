"""The level of Oakes's test of an interaction, and of a slope beside a covariate that bends.

python -m benchmarks.simulations.oakes_comparisons [RUNS] prints the manual's three tables.
"""

import sys

import numpy as np
import pandas as pd

import concordwidgets as cw
from benchmarks.simulations.oakes import header, row

# By its name: the number of subjects, and how the study differs from the plain one.
GROUPS = {
    "Two equal groups": (400, {}),
    "A group of 30 beside one of 370": (400, {"share": 0.075}),
    "Four groups of 30": (120, {"groups": 4}),
    "Age has another effect in each group": (400, {"age_effect": 1.0}),
    "One curve, seen over two ranges": (1000, {"shift": 1.0, "bend": 0.25}),
    "A skewed predictor, unlogged": (400, {"shift": 0.7, "skewed": True}),
    "Logistic": (400, {"family": "binomial"}),
    "A survey with 15 df": (1200, {"survey": True}),
}
SIZES = (60, 200, 1000)
METHOD_OPTIONS = {
    "auto": {},
    "guarded": {"independent": True},
    "tail_free": {"independent": True},
    "likelihood": {"distribution": "exponential"},
    "cox": {"resamples": 50},
}
SHAPES = {"A line": lambda z: z, "Its logarithm": np.log, "A step": lambda z: 2.0 * (z > 1.5)}


def interaction_p(
    random,
    n,
    groups=2,
    share=0.5,
    age_effect=0.0,
    shift=0.0,
    bend=0.0,
    skewed=False,
    family="gaussian",
    survey=False,
) -> float:
    """The groups have the same effect of a predictor, of which a fifth is under one limit."""
    group = (np.arange(n) < share * n) * 1 if groups == 2 else np.arange(n) % groups
    age, unit = random.normal(size=n), random.integers(30, size=n)
    x = 0.5 * age + shift * group + random.normal(size=n)
    x = np.exp(x) if skewed else x
    mean = 0.5 * x + bend * x**2 + age_effect * group * age + group / 2
    if survey:
        mean += 0.2 * random.normal(size=(30, 2))[unit, group] * x
    y = mean + random.normal(size=n) if family == "gaussian" else random.logistic(size=n) < mean
    limit = np.quantile(x, 0.2)
    table = pd.DataFrame({"x": x.clip(limit), "under": x < limit, "y": y * 1.0, "age": age})
    table = table.assign(group=group, w=random.lognormal(0, 0.7, n), s=unit // 2, psu=unit % 2)
    design = cw.Survey("w", "s", "psu") if survey else None
    data = cw.dataset(table, [cw.Censored("x", "under")], ["y"], ["age", "group"], survey=design)
    return cw.oakes(data, covariates="age", family=family, by="group")["interaction_p"].item()


def echo(random, shape, n=1000) -> list[bool]:
    """Whether a mere echo of a covariate is significant: by default, and beside a line."""
    z = random.lognormal(size=n)
    y, x = shape(z) + random.normal(size=n), np.log(z) + random.normal(size=n)
    data = cw.dataset(pd.DataFrame({"x": x, "y": y, "z": z}), ["x"], ["y"], ["z"])
    return [
        cw.oakes(data, covariates="z", linear=each)["p"].item() <= 0.05 for each in (False, True)
    ]


def covers(random, n, method) -> float:
    """Whether the interval holds the slope of 1, beside two covariates that enter as curves.

    The predictor depends on a covariate only for the methods that allow it to.
    """
    age, crp = random.normal(size=n), random.lognormal(size=n)
    t = random.exponential(np.exp(age / 2) if method in ("cox", "likelihood", "auto") else 1.0, n)
    end, y = random.exponential(2, n), t + age + np.log(crp) + random.normal(size=n)
    table = pd.DataFrame({"x": np.minimum(t, end), "over": t > end, "y": y, "age": age, "crp": crp})
    data = cw.dataset(table, [cw.Censored("x", "over", side="right")], ["y"], ["age", "crp"])
    options = METHOD_OPTIONS[method]
    fit = cw.oakes(data, covariates=["age", "crp"], method=method, progress=False, **options)
    low, high = fit["slope_low"].item(), fit["slope_high"].item()
    return np.nan if np.isnan(low) else float(low < 1 < high)


def main(runs: int = 1000) -> None:
    random = np.random.default_rng(0)
    header("Study", "n", "False interactions")
    for label, (n, options) in GROUPS.items():
        p = np.array([interaction_p(random, n, **options) for _ in range(runs)])
        row(label, n, f"{100 * np.mean(p[~np.isnan(p)] <= 0.05):.1f}")
    header("The response follows", "By default", "With `linear=True`")
    for label, shape in SHAPES.items():
        shares = np.mean([echo(random, shape) for _ in range(runs)], axis=0)
        row(label, *(f"{100 * share:.1f}" for share in shares))
    header("Method", *(f"n = {n:,}" for n in SIZES))
    for method in METHOD_OPTIONS:
        count = max(runs // 4, 1) if method == "cox" else runs
        found = [np.array([covers(random, n, method) for _ in range(count)]) for n in SIZES]
        row(method, *(summarise(each) for each in found))


def summarise(covered: np.ndarray) -> str:
    failed = f" ({count} failed)" if (count := np.isnan(covered).sum()) else ""
    return f"{100 * np.nansum(covered) / max(len(covered) - count, 1):.1f}{failed}"


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
