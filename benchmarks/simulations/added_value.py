"""The size of the test of added value, and the coverage of the gain's interval.

    python -m benchmarks.simulations.added_value
    python -m benchmarks.simulations.added_value survey AUC

Each simulated cohort holds many markers. Useless ones are independent given the base, and so are
useful ones given the outcome's own predictor, so that every marker is one run.
"""

import sys

import numpy as np
import pandas as pd
from scipy import special

import concordwidgets as cw
from benchmarks.simulations.cohorts import KINDS, cohort, outcome
from concordwidgets.data.survey import design_variables

BASE = ["age", "male"]
USELESS = ("echoes age", "binary", "40% under a limit")


def subjects(rng, n, clusters):
    """Age, sex, what no covariate explains, and a draw of noise; clusters share the last two."""
    cluster = rng.integers(0, clusters, n) if clusters else np.arange(n)
    cluster[:clusters] = np.arange(clusters)  # A survey needs every one of its units.

    def noise(*shape):
        own = rng.normal(size=(n, *shape))
        return 0.8 * own + 0.6 * rng.normal(size=(clusters, *shape))[cluster] if clusters else own

    age, male = rng.normal(size=n), 1.0 * (rng.random(n) < 0.4)
    return {"age": age, "male": male, "site": cluster}, 0.45 * age + 0.3 * male, noise


def as_survey(rng, data):
    """Its sites become the units of a survey, two to a stratum, with uneven weights."""
    site = data["site"].values
    table = pd.DataFrame({"stratum": site // 2, "psu": site % 2})
    table[["x", "y", "weight"]] = rng.lognormal(0, 0.6, (len(site), 3))
    design = cw.dataset(table, ["x"], ["y"], survey=cw.Survey("weight", "stratum", "psu"))
    return data.assign_coords({name: design[name].variable for name in design_variables(design)})


def null_p(
    rng, kind, n, cohorts, each=20, clusters=0, weighted=False, survey=False, test="p", **how
):
    """The p-values of useless markers, as kind of marker x run."""
    found = []
    for _ in range(cohorts):
        known, linear, noise = subjects(rng, n, clusters)
        x = 0.7 * known["age"][:, None] + 0.7 * noise(3 * each)
        x[:, each : 2 * each] = x[:, each : 2 * each] > 0.5
        side = -((x < special.ndtri(0.4)) & (np.arange(3 * each) >= 2 * each)).astype(np.int8)
        x[side < 0] = special.ndtri(0.4)
        y = outcome(rng, kind, linear + 0.5 * noise(), **how)
        data = cohort(x, *y, kind, side, w=rng.lognormal(0, 0.6, n), **known)
        design = {"cluster": "site" if clusters else None, "weights": "w" if weighted else None}
        if survey:
            data, design = as_survey(rng, data), {}
        found.append(
            cw.added_value(data, BASE, progress=False, **design)[test].values.reshape(3, each)
        )
    return np.hstack(found)


def null_interactions(rng, kind, n, cohorts):
    """The interaction p-values of markers whose curved effect is the same in men and women.

    Men have higher values, and age matters only in women.
    """
    found = []
    for _ in range(cohorts):
        known, _, noise = subjects(rng, n, 0)
        x = noise(1) + 0.8 * known["male"][:, None] + 0.4 * known["age"][:, None]
        linear = 0.4 * x[:, 0] + 0.15 * x[:, 0] ** 2 + 0.6 * known["age"] * (1 - known["male"])
        data = cohort(x, *outcome(rng, kind, linear), kind, **known)
        found.append(cw.added_value(data, "age", by="male", progress=False).interaction_p.item())
    return np.array(found)


def gains(
    rng,
    kind,
    n,
    strength,
    markers,
    clusters=0,
    missing=0.0,
    survey=False,
    measure="c",
    competing=None,
    **how,
):
    """One cohort's result, for markers that correlate by `strength` with what the base misses."""
    known, linear, noise = subjects(rng, n, clusters)
    hidden = noise()
    x = 0.5 * known["age"][:, None] + strength * hidden[:, None]
    x = x + (1 - strength**2) ** 0.5 * noise(markers)
    x[rng.random(x.shape) < missing] = np.nan
    y, status = outcome(rng, kind, linear + 0.6 * hidden, **how)
    if competing is not None:  # the effect on the competing events of what the base misses
        other = rng.exponential(2 * np.exp(-0.6 * known["age"] - competing * hidden))
        y, status = np.minimum(y, other), np.where(other < y, 2, status)
    data = cohort(x, y, status, kind, **known)
    horizon = 9.0 if how.get("tied") else 1.5
    design = {"cluster": "site"} if clusters else {}
    if survey and clusters:
        data, design = as_survey(rng, data), {}
    return cw.added_value(data, BASE, horizon=horizon, measure=measure, progress=False, **design)


def coverage(rng, kind, n, strength, cohorts, each=2, huge=300_000, clusters=0, missing=0.0, **how):
    """The true gain, from a huge cohort; the share of intervals that hold it; and the biases."""
    true = gains(rng, kind, huge, strength, 2, **how).gain.mean().item() if strength else 0.0
    runs = [gains(rng, kind, n, strength, each, clusters, missing, **how) for _ in range(cohorts)]
    low, high, gain, corrected = (
        np.concatenate([run[name].values for run in runs])
        for name in ("gain_low", "gain_high", "gain", "gain_corrected")
    )
    covered = np.mean((low <= true) & (true <= high))
    return true, covered, np.nanmean(gain) - true, np.nanmean(corrected) - true


def wanted(name, only):
    return not only or name in only


def sizes(only) -> None:
    rng = np.random.default_rng(0)
    print(f"Rejections (%) at 5% and at 0.1%, in 6,000 runs: {', '.join(USELESS)}")
    settings = {
        "n = 200, rare": {"n": 200, "rare": True},
        "n = 400, tied": {"n": 400, "tied": True},
        "30 clusters": {"n": 400, "clusters": 30},
        "weights": {"n": 300, "weighted": True},
        "survey": {"n": 600, "clusters": 30, "survey": True},
    }
    for kind in KINDS:
        for name, setting in settings.items():
            if not wanted(name, only):
                continue
            p = null_p(rng, kind, cohorts=150, each=40, **setting)
            shares = [
                f"{100 * np.mean(row < 0.05):.1f} {100 * np.mean(row < 0.001):.2f}" for row in p
            ]
            print(
                f"{kind:<8}{name:<16}",
                "   ".join(shares),
                f"  no fit: {np.isnan(p).mean():.1%}",
                flush=True,
            )


def coverages(only) -> None:
    rng = np.random.default_rng(1)
    print(
        "True gain, coverage (%) in 300 cohorts of 2 markers, and bias before and after correction"
    )
    settings = {
        "plain": {},
        "ties, 20% missing": {"tied": True, "missing": 0.2},
        "30 clusters": {"clusters": 30},
        "survey": {"clusters": 30, "survey": True},
    }
    timed = {
        "AUC": {"measure": "auc"},
        "competing": {"competing": 0.0},
        "competing, both": {"competing": 0.4},
    }
    for kind in KINDS:
        for name, setting in (settings | timed if kind == "time" else settings).items():
            for strength in (0.0, 0.35, 0.8) if wanted(name, only) else ():
                true, covered, *bias = coverage(rng, kind, 400, strength, 300, **setting)
                figures = f"{true:.4f} {100 * covered:6.1f} {bias[0]:+.4f} {bias[1]:+.4f}"
                print(f"{kind:<8}{name:<19}{figures}", flush=True)


def interactions(only) -> None:
    rng = np.random.default_rng(2)
    print("False interactions (%) at 5%, in 1,000 cohorts of 150 and of 1,000 subjects")
    for kind in KINDS if wanted("interaction", only) else ():
        found = [null_interactions(rng, kind, n, 1_000) for n in (150, 1_000)]
        print(f"{kind:<8}", *(f"{100 * np.mean(p < 0.05):.1f}" for p in found), flush=True)


if __name__ == "__main__":
    sizes(sys.argv[1:])
    coverages(sys.argv[1:])
    interactions(sys.argv[1:])
