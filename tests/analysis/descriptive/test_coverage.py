"""A small version of benchmarks/simulations/curves.py."""

from benchmarks.simulations.curves import SETTINGS, coverage


def test_intervals_cover_in_a_survey():
    *covered, size = coverage(SETTINGS["Survey, 15 strata of two units"], runs=120)
    assert 92 < sum(covered) / len(covered) < 98 and min(covered) > 88
    assert 1 < size < 11
