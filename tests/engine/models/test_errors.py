"""The rule for errors, the likelihoods and the weights, against statsmodels or by definition."""

import numpy as np
import pytest
import statsmodels.api as sm

from concordwidgets.engine.descriptive.classes import equal_groups
from concordwidgets.engine.inference.sampling import Sampling
from concordwidgets.engine.inference.wald import largest_p
from concordwidgets.engine.models.errors import estimate_errors
from concordwidgets.engine.models.fit import fit
from concordwidgets.engine.models.likelihoods import LeastSquares, Poisson, case_weights

N = 80
RNG = np.random.default_rng(0)
X = np.vstack([np.ones(N), RNG.normal(size=(3, N))])
Y = 0.3 * X[1] + np.exp(X[2] / 2) * RNG.normal(size=N)
LAST_TWO = np.eye(4)[2:]


def errors_of(likelihood, *arguments):
    return estimate_errors(fit(likelihood, X, ["", "a", "b", "c"]), LAST_TWO, *arguments)


def test_the_default_is_the_more_cautious_of_the_models_test_and_the_sandwichs():
    peers = [sm.OLS(Y, X.T).fit(cov_type=kind, use_t=True) for kind in ("nonrobust", "HC3")]
    found = errors_of(LeastSquares(Y, np.ones(N)))
    np.testing.assert_allclose(found.se, np.maximum(*(peer.bse[2:] for peer in peers)))
    expected = max(peer.f_test(LAST_TWO).pvalue for peer in peers)
    assert largest_p(found.joint_tests()) == pytest.approx(expected)
    textbook = errors_of(LeastSquares(Y, np.ones(N)), None, "model")
    np.testing.assert_allclose(textbook.summary().p_value(), peers[0].pvalues[2:])


def test_poissons_likelihood_is_that_of_statsmodels():
    counts = np.random.default_rng(1).poisson(np.exp(0.5 + 0.3 * X[2]))
    peer = sm.GLM(counts, X.T, sm.families.Poisson()).fit()
    found = errors_of(Poisson(1.0 * counts, np.ones(N)), None, "model")
    np.testing.assert_allclose([found.estimate, found.se], [peer.params[2:], peer.bse[2:]], 1e-5)


@pytest.mark.parametrize("errors", ["larger", "model"])
def test_under_clusters_the_covariance_is_the_designs(errors):
    cluster = np.arange(N, dtype=np.uint32) % 16
    how = {"groups": cluster, "use_correction": False}
    peer = sm.OLS(Y, X.T).fit(cov_type="cluster", cov_kwds=how)
    found = errors_of(LeastSquares(Y, np.ones(N)), Sampling(cluster, 16, True), errors)
    np.testing.assert_allclose(found.variance, peer.bse[2:] ** 2 * 16 / 15)
    assert (found.df <= 15).all()


@pytest.mark.parametrize("scale", [1, 0.37])
def test_weights_in_a_small_whole_ratio_become_counts_and_others_have_a_mean_of_one(scale):
    np.testing.assert_array_equal(case_weights(scale * np.array([4.0, 6, 10])), [2, 3, 5])
    assert case_weights(scale * np.array([1, np.pi, 7])).mean() == pytest.approx(1)


def test_equal_groups_keep_ties_together_and_count_weights_as_rows():
    np.testing.assert_array_equal(np.bincount(equal_groups(X[1], 8)), [10] * 8)
    tied, counts = X[1].round(), 1 + np.arange(N) % 3
    groups = equal_groups(tied, 4, counts)
    assert all(np.ptp(groups[tied == value]) == 0 for value in tied)
    np.testing.assert_array_equal(equal_groups(tied.repeat(counts), 4), groups.repeat(counts))
