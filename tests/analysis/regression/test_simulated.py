"""Small versions of benchmarks/simulations/regress.py, with bounds on both sides."""

from functools import partial

import numpy as np

from benchmarks.simulations import regress
from benchmarks.simulations.studies import average


def test_joint_tests_keep_their_level():
    assert 2 < average(partial(regress.joint_tests, n=500), 50).mean() < 6.5


def test_neither_a_curve_nor_another_terms_interaction_is_taken_for_one():
    run = partial(regress.interaction, sizes=(400, 400), shape="J", age_interacts=True)
    assert 1.5 < average(run, 50).mean() < 7.5


def test_a_true_interaction_is_found():
    found = average(partial(regress.interaction, sizes=(400, 400), difference=0.6), 6)
    assert np.mean(found[:3]) > 75


def test_fine_and_gray_are_left_out_only_where_censoring_biases_them():
    left_out = [average(partial(regress.censoring, n=2000, drift=x), 8)[0] for x in (0.0, 0.8)]
    assert left_out == [0, 100]
