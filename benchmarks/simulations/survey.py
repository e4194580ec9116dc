"""Size and coverage in a survey of 15 strata of two units, with uneven weights.

python -m benchmarks.simulations.survey [runs]
"""

import sys

import numpy as np
import pandas as pd

import concordwidgets as cw
from benchmarks.simulations.studies import average, markers_for, print_table

STRATA, IN_A_UNIT, MARKERS = 15, 30, 10


def surveyed(random, c: float):
    """Units share a tenth of the variance of the score and of each marker's error."""
    unit = np.repeat(np.arange(2 * STRATA), IN_A_UNIT)
    shared = random.standard_normal((2 * STRATA, 1 + MARKERS))[unit]
    normal = 0.1**0.5 * shared + 0.9**0.5 * random.standard_normal(shared.shape)
    table = pd.DataFrame(markers_for(random, normal[:, 0], [c] * MARKERS, normal[:, 1:]))
    table = table.add_prefix("m").assign(score=normal[:, 0], stratum=unit // 2, psu=unit % 2)
    table["weight"] = random.lognormal(0, 0.7, len(unit))
    markers, survey = list(table.columns[:MARKERS]), cw.Survey("weight", "stratum", "psu")
    return cw.dataset(table, markers, ["score"], survey=survey)


def levels(runs: int) -> np.ndarray:
    """Percent: useless markers and equal pairs rejected, C's covered, and max-T's family error."""

    def run(random):
        useless = cw.concordance(surveyed(random, 0.5), direction=1)
        equal = cw.compare(surveyed(random, 0.65), direction=1, correction="maxt")
        found = [
            useless.c_p.values < 0.05,
            np.diagonal(equal.p.values[::2, 1::2, 0]) < 0.05,
            (equal.c_low.values < 0.65) & (equal.c_high.values > 0.65),
            np.nanmin(equal.p_adjusted.values) < 0.05,
        ]
        return [100 * np.mean(each) for each in found]

    return average(run, runs)


def main(runs: int = 2_000) -> None:
    header = ["A C rejected", "A difference rejected", "Coverage of C", "Family error of max-T"]
    print_table(header, [[f"{percent:.1f}%" for percent in levels(runs)]])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
