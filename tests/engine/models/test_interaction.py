"""The test of equal effects against constrained least squares, and against its influences."""

import numpy as np
import pytest
from scipy import stats
from scipy.linalg import block_diag

from concordwidgets.engine.inference.sampling import Sampling
from concordwidgets.engine.models.errors import estimate_errors
from concordwidgets.engine.models.fit import fit
from concordwidgets.engine.models.interaction import compare_groups, interaction_tests
from concordwidgets.engine.models.likelihoods import LeastSquares


def test_holding_the_bends_equal_is_generalised_least_squares():
    rng = np.random.default_rng(0)
    estimates, root = rng.normal(size=(3, 2)), rng.normal(size=(6, 9))
    covariance = root @ root.T

    def misfit(design):
        whiten = np.linalg.inv(np.linalg.cholesky(covariance))
        return np.linalg.lstsq(whiten @ design, whiten @ estimates.ravel())[1].item()

    one_curve = np.tile(np.eye(2), (3, 1))
    own_slopes = np.column_stack([np.kron(np.eye(3), [[1], [0]]), one_curve[:, 1]])
    statistic, rank = compare_groups(estimates, covariance, np.inf, bends=1).wald()
    assert rank == 2 and statistic == pytest.approx(misfit(one_curve) - misfit(own_slopes))


def test_a_coefficient_is_compared_among_the_groups_that_have_it():
    estimates = np.array([[np.nan, 1.0], [0.5, 3.0], [2.5, np.nan]])
    variance = np.array([np.nan, 1, 1, 3, 1, np.nan])
    statistic, rank = compare_groups(estimates, np.diag(variance), np.inf).wald()
    assert rank == 2 and statistic == pytest.approx(2**2 / 2 + 2**2 / 4)
    assert np.isnan(compare_groups(estimates[:1], np.eye(2), np.inf).p_value())


def slope_errors(x, y, sampling=None, errors="larger"):
    found = fit(LeastSquares(y, np.ones(len(y))), np.array([np.ones(len(x)), x]), ["", "x"])
    return estimate_errors(found, np.array([[0.0, 1.0]]), sampling, errors)


def test_two_independent_groups_get_welchs_test():
    rng = np.random.default_rng(1)
    samples = [rng.normal(size=(2, n)) * [[1], [sd]] for n, sd in ((12, 3), (200, 1))]
    lines = [stats.linregress(*each) for each in samples]
    variances = np.array([line.stderr**2 for line in lines])
    t = (lines[0].slope - lines[1].slope) / variances.sum() ** 0.5
    df = variances.sum() ** 2 / (variances**2 / [10, 198]).sum()
    (test,) = interaction_tests([slope_errors(*each, errors="model") for each in samples])
    assert test.p_value() == pytest.approx(2 * stats.t.sf(abs(t), df))


def test_groups_that_share_clusters_are_compared_within_them():
    rng = np.random.default_rng(2)
    site = np.tile(np.arange(20), 30).astype(np.uint32)
    x = rng.normal(size=600)
    y = x * rng.normal(size=20)[site] + rng.normal(size=600)  # Each site has a slope of its own.
    sampling = Sampling(site, 20, clustered=True)
    halves = np.split(np.arange(600), 2)
    groups = [slope_errors(x[rows], y[rows], sampling.of(rows)) for rows in halves]
    influence = np.subtract(*block_diag(*(group.influence for group in groups)))
    variance = 20 * np.bincount(site, influence).var(ddof=1)
    assert variance < sum(group.variance for group in groups) / 2
    for test in interaction_tests(groups, sampling=sampling):
        assert test.wald()[0] == pytest.approx(np.ptp([x.estimate for x in groups]) ** 2 / variance)
