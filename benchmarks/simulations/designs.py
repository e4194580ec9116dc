"""Size and coverage under each study design, and the bias that `censoring_by` removes.

python -m benchmarks.simulations.designs [runs]
"""

import sys
from functools import cache

import numpy as np

import concordwidgets as cw
from benchmarks.simulations.studies import (
    average,
    censoring_times,
    markers_for,
    print_levels,
    print_table,
    rejected,
    size_and_coverage,
    study,
    true_curve,
)

N = 300


def designed(
    random, n, count, weights=False, clusters=0, strata=0, groups=False, competing=False, missing=0
):
    """Markers that all have the same true C, and the options that the design calls for.

    Any other `n` than N gives the population: no censoring, and clusters beyond counting.
    """
    risk, noise = random.standard_normal(n), random.standard_normal((n, count))
    covariates = {}
    if weights:  # High risks are sampled 20 times as often as low ones.
        risk = random.standard_normal(3 * n)
        risk = risk[random.random(3 * n) < np.where(risk < 0, 1, 0.05)][:n]
        covariates["weights"] = np.where(risk < 0, 1.0, 20.0)
    if clusters:  # Of unequal sizes, sharing 30% of the variance of the risk and of each error.
        clusters = clusters if n == N else n
        site = random.choice(clusters, n, p=np.linspace(1, 3, clusters) / (2 * clusters))
        noise = 0.7**0.5 * noise + 0.3**0.5 * random.standard_normal((clusters, count))[site]
        risk = 0.7**0.5 * risk + 0.3**0.5 * random.standard_normal(clusters)[site]
        covariates["cluster"] = site
    markers, time = markers_for(random, risk, [0.7] * count, noise), np.exp(risk)
    censoring = censoring_times(random, n, 0.3 if n == N else 0)
    if groups:  # Each marker of a pair is the better in one group, and one group drops out early.
        group = covariates["censoring_by"] = random.integers(0, 2, n)
        markers = markers_for(random, risk, [0.85, 0.55] * (count // 2), noise)
        markers = np.where(group[:, None], markers, markers[:, ::-1])
        censoring /= 1 + 3 * group
    if strata:  # Only the first of a pair knows the stratum, which shifts the time.
        stratum = covariates["strata"] = random.integers(0, strata, n)
        markers[:, ::2] += 2 * stratum[:, None] / strata
        time *= np.exp(stratum / strata - 0.5)
    rival = random.exponential(3, n) if competing else np.inf
    markers[random.random((n, count)) < missing] = np.nan
    data = study(markers, np.minimum(time, rival), censoring, 1 + (rival < time), **covariates)
    return data, {name: name for name in covariates}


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
    "Weights of 20 to 1": {"weights": True},
    "10 clusters": {"clusters": 10},
    "20 clusters": {"clusters": 20},
    "60 clusters": {"clusters": 60},
    "5 strata": {"strata": 5},
    "60 strata": {"strata": 60},
    "Censoring by group": {"groups": True},
    "Competing events": {"competing": True},
    "Weights, 20 clusters, 15% missing": {"weights": True, "clusters": 20, "missing": 0.15},
    "All five designs, 10% missing": {"weights": True, "clusters": 20, "strata": 2}
    | {"groups": True, "competing": True, "missing": 0.1},
}


def levels(name: str, runs: int, population: int = 300_000) -> np.ndarray:
    """Percent rejected at 5% and at 0.1%, and percent of intervals that cover."""
    design = DESIGNS[name]
    everyone, options = designed(np.random.default_rng(0), population, 4, **design)
    truth = true_curve(everyone, **{k: v for k, v in options.items() if k in ("weights", "strata")})

    def run(random):
        data, options = designed(random, N, 6 if "missing" in design else 20, **design)
        try:
            return size_and_coverage(data, truth, **options)
        except ValueError:  # The censoring groups ended before half of the events.
            return [np.nan] * 3

    return average(run, runs)


def contrast_size(across: str, runs: int) -> float:
    return float(average(lambda random: [rejected(contrast_p(random, across))], runs)[0])


def dependent_censoring(random, n: int, follow_up: float):
    """One group lives longer, has higher markers, and is followed a quarter as long."""
    group = random.integers(0, 2, n)
    risk = group - 0.5 + 0.87 * random.standard_normal(n)
    marker = markers_for(random, risk, [0.7]) + group[:, None]
    censoring = random.random(n) * follow_up * np.where(group, 1, 4)
    return study(marker, np.exp(risk), censoring, group_of=group)


@cache
def dependent_truth(subjects: int):
    return true_curve(dependent_censoring(np.random.default_rng(0), subjects, np.inf))


def bias(n: int, follow_up: float, runs: int, population: int = 1_000_000) -> np.ndarray:
    """The share censored; then bias and coverage, with one curve and with one for each group."""

    def run(random):
        data = dependent_censoring(random, n, follow_up)
        # As far as both groups have five subjects at risk.
        end = min(np.sort(data.response.values[data.group_of.values == k, 0])[-5] for k in (0, 1))
        grouped = cw.concordance(data, direction=1, censoring_by="group_of", horizon=end)
        horizon = grouped.horizon_used.item()
        truth = dependent_truth(population)(horizon)
        found = [100 * (data.event.values == 0).mean()]
        for fit in (cw.concordance(data, direction=1, horizon=horizon), grouped):
            found += [fit.c.item() - truth, 100.0 * (fit.c_low.item() < truth < fit.c_high.item())]
        return found

    return average(run, runs)


def main(runs: int = 2_000) -> None:
    print_levels("Design", ((name, levels(name, runs)) for name in DESIGNS))
    for across in ("outcome", "group"):
        print(f"A contrast across {across}s rejects {contrast_size(across, runs):.1f}% at 5%.")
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
