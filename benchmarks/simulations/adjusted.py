"""How often the adjusted C rejects markers that only echo age, which drives the outcome.

python -m benchmarks.simulations.adjusted [runs]
"""

import sys

import numpy as np

import concordwidgets as cw
from benchmarks.simulations.studies import average, censoring_times, print_table, study

KINDS = ["Continuous", "Binary", "40% under a limit"]
COPIES = 10


def size(n: int, runs: int, **options) -> np.ndarray:
    """Percent rejected at 5%, for each kind of marker."""

    def run(random):
        age = random.standard_normal(n)
        echo = 0.7 * age[:, None] + 0.71 * random.standard_normal((n, len(KINDS), COPIES)).swapaxes(
            0, 1
        )
        markers = np.hstack([echo[0], echo[1] > 0.3, np.maximum(echo[2], -0.25)])
        time = random.exponential(np.exp(-0.8 * age - 0.15 * age**2))
        data = study(markers, time, censoring_times(random, n, 0.3), age=age)
        p = cw.concordance(data, adjust="age", **options).c_p.values
        return 100 * (p < 0.05).reshape(len(KINDS), COPIES).mean(axis=1)

    return average(run, runs)


def main(runs: int = 1_000) -> None:
    rows = ([f"{n:,}", *(f"{x:.1f}%" for x in size(n, runs))] for n in (150, 500, 3000))
    print_table(["Subjects", *KINDS], rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
