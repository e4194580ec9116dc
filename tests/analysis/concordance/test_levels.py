"""Small versions of the simulations. Each bound is the target plus three Monte Carlo errors."""

import numpy as np
import pytest

from benchmarks.simulations import designs, ranking, size


def noise(percent, runs):
    return 3 * np.sqrt(percent * (100 - percent) / runs)


@pytest.mark.parametrize(("n", "censored", "lowest"), [(100, 0.8, 0.5), (300, 0.3, 4)])
def test_size_of_the_paired_test(n, censored, lowest):
    at_five, far_out = size.size(n, censored, 1000)
    assert lowest - noise(lowest, 1000) < at_five < 5 + noise(5, 1000)
    assert at_five > 0 and far_out < 0.2 + noise(0.2, 1000)


@pytest.mark.parametrize("design", designs.DESIGNS)
def test_size_under_each_design(design):
    assert designs.size(design, 120) < 6.5 + noise(6.5, 120)


def test_censoring_by_removes_the_bias():
    _, plain_bias, _, bias, coverage = designs.bias(400, 0.5, 200, population=50_000)
    assert plain_bias < -0.025 and abs(bias) < 0.01 and coverage > 93 - noise(7, 200)


def test_family_error_of_max_t():
    assert ranking.family_error(100, 12, 0.5, 0, 0, runs=300).max() < 5 + noise(5, 300)


def test_the_best_set_holds_the_best_and_drops_a_clear_loser():
    found = ranking.ranking(1000, np.array([0.75, 0.74, 0.65]), 150)
    assert found[:3].min() > 95 - noise(5, 150)


def test_the_winner_of_useless_markers_is_corrected():
    *_, plain_bias, corrected_bias = ranking.ranking(100, np.full(25, 0.5), 100)
    assert plain_bias > 0.06 and abs(corrected_bias) < 0.02
