"""A small version of benchmarks/simulations/curves.py."""

from benchmarks.simulations.curves import SETTINGS, coverage, log_rank_size

SURVEY = SETTINGS["Survey, 15 strata of two units"]


def test_intervals_cover_in_a_survey():
    *covered, _ = coverage(SURVEY, runs=120)
    assert 92 < sum(covered) / len(covered) < 98 and min(covered) > 88


def test_the_log_rank_test_keeps_its_level_in_a_survey():
    # These are three binomial errors on each side of 5%, for 1,000 tests.
    assert 2.9 < log_rank_size(SURVEY, studies=50, markers=20) < 7.1
