"""Do the intervals of likelihood ratios cover, and those at a stated sensitivity?

python -m benchmarks.simulations.cutoffs prints the table of the manual.
"""

from dataclasses import replace
from functools import partial

import numpy as np

import concordwidgets as cw
from benchmarks.simulations.studies import average, print_table
from benchmarks.simulations.validation import SURVEY, Setting, population, sample

CUT, SENSITIVITY = 0.3, 0.9
# Each measure, with the place of its cut-off in the result.
MEASURES = {"positive_likelihood_ratio": 0, "negative_likelihood_ratio": 0, "specificity": 1}
HEADS = ["LR+", "LR−", "Specificity at 90% sensitivity"]
SETTINGS = {
    "500 subjects": Setting(),
    "200 subjects, about 22 cases": Setting(200, horizon=0.3),
    "Survey with competing events": replace(SURVEY, competing=True),
}


def truth(setting: Setting) -> np.ndarray:
    everyone = population(np.random.default_rng(0), 2_000_000, replace(setting, clusters=0))
    cases, controls = (everyone["x"][everyone["case"] == each] for each in (1, 0))
    found, false = (cases >= CUT).mean(), (controls >= CUT).mean()
    cleared = (controls < cases.quantile(1 - SENSITIVITY)).mean()
    return np.array([found / false, (1 - found) / (1 - false), cleared])


def one_study(setting: Setting, true: np.ndarray, random) -> np.ndarray:
    """Whether each interval covered, in per cent."""
    data, design = sample(random, setting, ["x"])
    found = cw.roc(data, cutoffs=CUT, sensitivity=SENSITIVITY, direction=-1, **design)
    low, high = (
        np.array([found[name + end].values[0, 0, cut] for name, cut in MEASURES.items()])
        for end in ("_low", "_high")
    )
    return np.where(np.isnan(low), np.nan, 100.0 * ((low <= true) & (true <= high)))


def main(runs: int = 600) -> None:
    def row(name: str) -> list[str]:
        covered = average(partial(one_study, SETTINGS[name], truth(SETTINGS[name])), runs)
        return [name, *(f"{each:.1f}" for each in covered)]

    print_table(["Setting", *HEADS], map(row, SETTINGS))


if __name__ == "__main__":
    main()
