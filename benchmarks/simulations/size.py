"""The size of the paired test between two markers that both have C = 0.7.

python -m benchmarks.simulations.size [runs]
"""

import sys

import numpy as np

import concordwidgets as cw
from benchmarks.simulations.studies import average, plain_study, print_table, rejected

SETTINGS = [(100, 0), (100, 0.3), (100, 0.6), (100, 0.8), (300, 0.3), (300, 0.8)]


def size(n: int, censored: float, runs: int) -> np.ndarray:
    """Percent rejected at 5% and at 0.1%."""

    def run(random):
        p = cw.compare(plain_study(random, n, [0.7, 0.7], censored), direction=1).p.values[0, 1, 0]
        return rejected(p), rejected(p, 0.001)

    return average(run, runs)


def main(runs: int = 20_000) -> None:
    print_table(
        ["Subjects", "Censored", "Rejected at 5%", "At 0.1%"],
        (
            [n, f"{censored:.0%}", *(f"{rate:.2f}%" for rate in size(n, censored, runs))]
            for n, censored in SETTINGS
        ),
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
