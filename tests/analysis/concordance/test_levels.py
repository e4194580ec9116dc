"""Small versions of the simulations, held on both sides to what the long ones found."""

import numpy as np
import pytest

from benchmarks.simulations import adjusted, designs, ranking, size, survey


def near(percent, tests):
    """Within three Monte Carlo errors. No rate here may be within that of 0 or 100."""
    margin = 3 * np.sqrt(percent * (100 - percent) / tests)
    assert margin < min(percent, 100 - percent)
    return pytest.approx(percent, abs=margin)


# The tests of one study share its outcome, so two of them are counted as one.
@pytest.mark.parametrize(
    ("setting", "rejected", "covered"),
    [
        ("100, 80% censored", 3.2, 96.2),
        ("300, 30% censored", 4.7, 95.3),
        ("1,400, 90% censored exponentially", 4.6, 95.1),
        ("AUC: 300, about 15 cases", 3.7, 95.5),
        ("AUC: 300, about 15 controls", 3.4, 96.0),
    ],
)
def test_size_and_coverage(setting, rejected, covered):
    at_five, far_out, coverage = size.levels(setting, runs=200, population=50_000)
    assert at_five == near(rejected, 1000) and far_out < 0.4 and coverage == near(covered, 1000)


@pytest.mark.parametrize(
    ("design", "rejected", "covered"),
    [
        *zip(
            designs.DESIGNS,
            [1.9, 2.2, 3.3, 4.1, 3.7, 1.8, 4.4, 4.8, 1.4, 1.5],
            [96.7, 97.7, 96.4, 95.7, 96.2, 98.0, 95.6, 94.9, 98.1, 98.0],
            strict=True,
        )
    ],
)
def test_size_and_coverage_under_each_design(design, rejected, covered):
    runs, tests = (300, 900) if "missing" in design else (150, 750)
    at_five, _, coverage = designs.levels(design, runs, population=50_000)
    assert at_five == near(rejected, tests) and coverage == near(covered, tests)


@pytest.mark.parametrize(("across", "rejected"), [("outcome", 4.7), ("group", 4.2)])
def test_size_of_a_contrast(across, rejected):
    assert designs.contrast_size(across, 400) == near(rejected, 400)


def test_censoring_by_removes_the_bias():
    _, plain_bias, _, bias, coverage = designs.bias(400, 0.5, 200, population=50_000)
    assert plain_bias < -0.025 and abs(bias) < 0.01 and coverage == near(93.7, 200)


def test_a_survey():
    one, difference, coverage, _ = survey.levels(100)
    assert (one, difference, coverage) == (near(5, 500), near(5, 400), near(95, 500))


def test_the_adjusted_c_of_markers_that_echo_age():
    assert list(adjusted.size(500, 120)) == [near(4.3, 600)] * 3


def test_family_error_of_max_t_and_of_the_global_test():
    assert list(ranking.family_error(200, 6, 0.6, 0, 0, runs=350)) == [near(4.5, 350)] * 3


def test_the_best_set_holds_the_best_and_drops_a_clear_loser():
    assert ranking.ranking(1000, np.array([0.75, 0.74, 0.65]), 100)[:3].min() > 90
    # One of several equals is left out as often as the level allows, and no less.
    assert ranking.ranking(300, np.full(4, 0.7), 300)[0] == near(95.5, 300)


def test_the_winner_of_useless_markers_is_corrected():
    *_, plain_bias, corrected_bias = ranking.ranking(100, np.full(25, 0.5), 100)
    assert plain_bias > 0.06 and abs(corrected_bias) < 0.02
