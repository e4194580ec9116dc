"""A small version of benchmarks/simulations/validation.py."""

import numpy as np

from benchmarks.simulations.validation import SETTINGS, coverage


def test_intervals_cover_in_a_survey_with_competing_events():
    *covered, false_benefit, error_over_chance = coverage(
        SETTINGS["Survey with competing events"], runs=120
    )
    assert 92.5 < np.mean(covered) < 98 and min(covered) > 89
    assert false_benefit < 6 and 0.8 < error_over_chance < 1.25
