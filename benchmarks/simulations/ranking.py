"""Family error of the corrections, and how often `cw.rank` is right.

python -m benchmarks.simulations.ranking [runs]
"""

import sys

import numpy as np

import concordwidgets as cw
from benchmarks.simulations.studies import average, plain_study, print_table, rejected

# Subjects, markers, their common C, share censored, share of marker values missing.
EQUAL = [
    (100, 50, 0.5, 0, 0),
    (40, 60, 0.5, 0, 0),
    (250, 30, 0.55, 0, 0),
    (200, 10, 0.7, 0.3, 0),
    (150, 20, 0.7, 0.6, 0),
    (300, 5, 0.65, 0.3, 0.15),
]
PANELS = {
    "10 from 0.70 down to 0.61": (300, np.linspace(0.7, 0.61, 10)),
    "0.701, and 19 at 0.70": (200, np.r_[0.701, [0.7] * 19]),
    "0.51, and 59 useless": (50, np.r_[0.51, [0.5] * 59]),
    "0.75, 0.73, and 8 at 0.65": (1000, np.r_[0.75, 0.73, [0.65] * 8]),
}


def family_error(n, markers, c, censored, missing, runs) -> np.ndarray:
    """Percent of studies with a false pair by max-T, a missed interval, a false global test."""

    def run(random):
        data = plain_study(random, n, [c] * markers, censored)
        data.marker.values[random.random((n, markers)) < missing] = np.nan
        result = cw.compare(data, direction=1, correction="maxt")
        missed = 100.0 * (result.delta_low.values > 0).any()
        anything = cw.rank(data, direction=1).global_p.item()
        return rejected(np.nanmin(result.p_adjusted)), missed, rejected(anything)

    return average(run, runs)


def false_discovery_rate(runs: int) -> float:
    c = np.repeat([0.7, 0.6], 5)
    equal = c[:, None] == c

    def run(random):
        result = cw.compare(plain_study(random, 300, c, 0.3), direction=1, correction="bh")
        found = result.p_adjusted.values[..., 0] < 0.05
        return [100 * (found & equal).sum() / max(found.sum(), 1)]

    return float(average(run, runs)[0])


def ranking(n: int, c: np.ndarray, runs: int, censored: float = 0.3) -> np.ndarray:
    """Percent: the best in the set, all ranks covered, the last left out. And the winner's bias."""
    best_rank = 1 + (c[:, None] < c).sum(axis=1)
    worst_rank = (c[:, None] <= c).sum(axis=1)

    def run(random):
        found = {
            k: v.values[..., 0] for k, v in cw.rank(plain_study(random, n, c, censored)).items()
        }
        winner = np.argmax(found["c"])
        truth = c[winner] if found["direction"][winner] > 0 else 1 - c[winner]
        covered = (found["rank_low"] <= best_rank) & (worst_rank <= found["rank_high"])
        right = [found["in_best_set"][0], covered.all(), not found["in_best_set"][-1]]
        return [
            *np.multiply(100.0, right),
            found["winner_c"] - truth,
            found["winner_c_corrected"] - truth,
        ]

    return average(run, runs)


def main(runs: int = 2_000) -> None:
    print_table(
        ["Subjects", "Markers", "C", "Censored", "Missing", "Family error", "An interval misses"]
        + ["Global test"],
        (
            [*row[:3], f"{row[3]:.0%}", f"{row[4]:.0%}"]
            + [f"{rate:.1f}%" for rate in family_error(*row, runs)]
            for row in EQUAL
        ),
    )
    print(f"\nFalse discovery rate of bh at 5%: {false_discovery_rate(runs):.1f}%")
    rows = ((name, n, ranking(n, c, runs)) for name, (n, c) in PANELS.items())
    print_table(
        ["True C", "Subjects", "Best in the set", "All ranks covered", "Last left out"]
        + ["Winner's bias", "Corrected"],
        (
            [name, n, *(f"{x:.1f}%" for x in found[:3]), *(f"{x:+.3f}" for x in found[3:])]
            for name, n, found in rows
        ),
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
