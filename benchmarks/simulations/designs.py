"""The size of the paired test under each study design, and the bias that `censoring_by` removes.

python -m benchmarks.simulations.designs [runs]
"""

import sys
from functools import cache, partial

import numpy as np

import concordwidgets as cw
from benchmarks.simulations.studies import (
    average,
    censoring_times,
    markers_for,
    print_table,
    rejected,
    study,
)

N = 300


def designed(random, weights=False, clusters=0, strata=0, groups=False, competing=False, missing=0):
    """Two markers with the same true C, and the options that the design calls for."""
    risk, noise = random.standard_normal(N), random.standard_normal((N, 2))
    covariates = {}
    if weights:  # High risks are sampled 20 times as often as low ones.
        risk = random.standard_normal(40 * N)
        risk = risk[random.random(40 * N) < np.where(risk < 0, 1, 0.05)][:N]
        covariates["weights"] = np.where(risk < 0, 1.0, 20.0)
    if clusters:  # Of unequal sizes, sharing 30% of the variance of the risk and of each error.
        site = random.choice(clusters, N, p=np.linspace(1, 3, clusters) / (2 * clusters))
        noise = 0.7**0.5 * noise + 0.3**0.5 * random.standard_normal((clusters, 2))[site]
        risk = 0.7**0.5 * risk + 0.3**0.5 * random.standard_normal(clusters)[site]
        covariates["cluster"] = site
    markers, time = markers_for(random, risk, [0.7, 0.7], noise), np.exp(risk)
    censoring = censoring_times(random, N, 0.3)
    if groups:  # Each marker is the better one in one group, and one group drops out early.
        group = covariates["censoring_by"] = random.integers(0, 2, N)
        markers = markers_for(random, risk, [0.85, 0.55], noise)
        markers = np.where(group[:, None], markers, markers[:, ::-1])
        censoring /= 1 + 3 * group
    if strata:  # Only the first marker knows the stratum, which shifts the time.
        stratum = covariates["strata"] = random.integers(0, strata, N)
        markers[:, 0] += 2 * stratum / strata
        time *= np.exp(stratum / strata - 0.5)
    rival = random.exponential(3, N) if competing else np.inf
    markers[random.random((N, 2)) < missing] = np.nan
    data = study(markers, np.minimum(time, rival), censoring, 1 + (rival < time), **covariates)
    return data, {name: name for name in covariates}


def pair_p(random, **design) -> float:
    data, options = designed(random, **design)
    return cw.compare(data, direction=1, **options).p.values[0, 1, 0]


def contrast_p(random, across: str) -> float:
    shared = random.standard_normal(N)
    risks = 0.8 * shared + 0.6 * random.standard_normal((2, N))
    censoring = np.tile(censoring_times(random, N, 0.3), (2, 1))
    data = study(
        markers_for(random, shared, [0.75]), np.exp(risks), censoring, sex=np.arange(N) % 3 > 0
    )
    result = cw.contrast(data, across=across, direction=1, by="sex" if across == "group" else None)
    return result.p.values[0, 0, 1].flat[0]


DESIGNS = {
    "Weights of 20 to 1": partial(pair_p, weights=True),
    "10 clusters": partial(pair_p, clusters=10),
    "20 clusters": partial(pair_p, clusters=20),
    "60 clusters": partial(pair_p, clusters=60),
    "5 strata": partial(pair_p, strata=5),
    "60 strata": partial(pair_p, strata=60),
    "Censoring by group": partial(pair_p, groups=True),
    "Competing events": partial(pair_p, competing=True),
    "Weights, 20 clusters, 15% missing": partial(pair_p, weights=True, clusters=20, missing=0.15),
    "All five designs, 10% missing": partial(
        pair_p, weights=True, clusters=20, strata=2, groups=True, competing=True, missing=0.1
    ),
    "One marker on two outcomes": partial(contrast_p, across="outcome"),
    "One marker in two groups": partial(contrast_p, across="group"),
}


def size(design: str, runs: int) -> float:
    return float(average(lambda random: [rejected(DESIGNS[design](random))], runs)[0])


def dependent_censoring(random, n: int, follow_up: float):
    """One group lives longer, has higher markers, and is followed a quarter as long."""
    group = random.integers(0, 2, n)
    risk = group - 0.5 + 0.87 * random.standard_normal(n)
    marker = markers_for(random, risk, [0.7]) + group[:, None]
    censoring = random.random(n) * follow_up * np.where(group, 1, 4)
    return study(marker, np.exp(risk), censoring, group_of=group)


@cache
def true_curve(subjects: int) -> tuple[np.ndarray, np.ndarray]:
    """C up to each horizon, from a very large study without censoring."""
    horizons = np.geomspace(0.1, 8, 40)
    data = dependent_censoring(np.random.default_rng(0), subjects, np.inf)
    return horizons, cw.concordance(data, horizon=horizons, progress=False).c.values.ravel()


def bias(n: int, follow_up: float, runs: int, population: int = 1_000_000) -> np.ndarray:
    """The share censored; then bias and coverage, with one curve and with one for each group."""

    def run(random):
        data = dependent_censoring(random, n, follow_up)
        grouped = cw.concordance(data, direction=1, censoring_by="group_of")
        horizon = grouped.horizon_used.item()
        truth = np.interp(horizon, *true_curve(population))
        found = [100 * (data.event.values == 0).mean()]
        for fit in (cw.concordance(data, direction=1, horizon=horizon), grouped):
            found += [fit.c.item() - truth, 100.0 * (fit.c_low.item() < truth < fit.c_high.item())]
        return found

    return average(run, runs)


def main(runs: int = 5_000) -> None:
    print_table(["Design", "Rejected at 5%"], ([d, f"{size(d, runs):.1f}%"] for d in DESIGNS))
    formats = ["{:.0f}%", "{:+.3f}", "{:.1f}%", "{:+.3f}", "{:.1f}%"]
    print_table(
        ["Subjects", "Censored", "Plain bias", "Plain coverage", "Bias", "Coverage"],
        (
            [n, *map(str.format, formats, bias(n, follow_up, runs))]
            for n, follow_up in [(400, 2), (400, 1), (1000, 1), (400, 0.5)]
        ),
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
