"""Logistic and Poisson fits, against the estimating equations written out subject by subject."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from benchmarks.simulations import oakes_studies as studies
from concordwidgets.engine.oakes.curve import curves
from concordwidgets.engine.oakes.interpolation import interpolation
from concordwidgets.engine.oakes.regression import fit_regression
from concordwidgets.engine.oakes.sample import Recipe


def masses(sample, weight):
    """The distinct values, and each row's chance of each, with the leftover on the largest."""
    x, failed = sample.x[0], sample.censoring[0] == 0
    times = np.unique(x)
    hazard = (weight * failed) @ (x[:, None] == times) / (weight @ (x[:, None] >= times))
    survival = np.cumprod(1 - hazard)
    chances = np.r_[1, survival[:-1]] * hazard * (times > x[:, None])
    chances[:, -1] += survival[-1]
    chances[failed] = times == x[failed, None]
    return times, chances / chances.sum(axis=1, keepdims=True)


def count_covariance(sample, start, fit, cut):
    """With an exponential tail beyond the largest value, and Greenwood's error in the curve."""
    (curve,), censored = curves(sample), sample.censoring[0] == 1
    times, hazard, survival = curve.time, curve.hazard, curve.survival
    value = np.exp(start.coefficients[0] + start.coefficients[1] * times)
    before, growth = np.r_[1, survival[:-1]], start.coefficients[1] * curve.working_tail()
    assert growth < 0.5

    def beyond(power):
        terms, tail = before * hazard * value**power, value[-1] ** power / (1 - power * growth)
        later = np.cumsum(terms[::-1])[::-1] - terms + survival[-1] * tail
        return np.divide(later, survival, out=np.full(len(times), tail), where=survival > 0)

    error = (before * (value - beyond(1))) ** 2 * hazard * (1 - hazard) / curve.at_risk
    steps = times.searchsorted(sample.x[0])
    variance = np.where(censored, (beyond(1) + beyond(2) - beyond(1) ** 2)[steps], fit.fitted)
    loading = np.zeros((len(steps), len(times)))
    later = (times > sample.x[0, censored, None]) & (times <= cut)
    loading[censored] = later / survival[steps[censored], None]
    return np.diag(variance) + (loading * error) @ loading.T


def numerical_gradient(function, at, step=1e-5):
    return (
        np.array([function(at + h) - function(at - h) for h in step * np.eye(len(at))]) / 2 / step
    )


@pytest.mark.parametrize("family", ["binomial", "poisson"])
@pytest.mark.parametrize(("method", "covariates"), [("kaplan_meier", 2), ("tail_free", 0)])
def test_equations_and_jackknife(tied, family, method, covariates):
    sample = tied(2, n=120, family=family, covariates=covariates)
    fit, start, *_ = fit_regression(sample, Recipe(method, family))
    x, censored, ones = sample.x[0], sample.censoring[0] == 1, np.ones(120)
    terms, used, cut = 2 + covariates, ones > 0, np.inf
    if method == "tail_free":
        used = ~censored | ((x >= x[:, None]).sum(axis=1) >= 10)
        cut = x[used & censored].max()
    times, chances = masses(sample, ones)

    def responses(at):
        linear = at[0] + at[1] * times + (at[2:terms] @ sample.z)[:, None]
        return expit(linear) if family == "binomial" else np.exp(linear)

    def mean(at, weight=ones):
        values = np.where(censored[:, None] & (times > cut), at[-1], responses(at))
        return (masses(sample, weight)[1] * values).sum(axis=1)[used]

    at, share = fit.coefficients, censored * chances[:, times > cut].sum(axis=1)
    if method == "tail_free":
        at = np.r_[at, fit.fitted[censored & (x == cut)][0]]
    whole, square = ((chances * responses(at) ** k).sum(axis=1) for k in (1, 2))
    variance = whole + square - whole**2
    if family == "binomial":
        variance = np.maximum(whole * (1 - whole), share**2 / 4)
    gradient, residual = numerical_gradient(mean, at), sample.y[used] - mean(at)
    covariance = np.diag(variance)
    if (method, family) == ("tail_free", "poisson"):
        covariance = count_covariance(sample, start, fit, cut)
    weighted = np.linalg.solve(covariance[np.ix_(used, used)], gradient.T).T
    effect = np.linalg.solve(weighted @ gradient.T, weighted)
    assert_allclose(fit.fitted[used], mean(at), rtol=1e-10)
    assert_allclose(effect @ residual, 0, atol=1e-7)

    influence = -effect @ numerical_gradient(lambda weight: mean(at, weight), ones).T
    influence[:, used] += effect * residual / (1 - (effect * gradient).sum(axis=0).clip(0, 0.9))
    assert_allclose(fit.covariance, (influence @ influence.T)[:terms, :terms], atol=1e-7)


def test_censored_counts_without_a_finite_variance_are_left_out():
    sample = studies.paper(np.random.default_rng(0), 500, "uniform(0, 2)", "poisson", slope=0.8)
    cell = fit_regression(sample, Recipe("tail_free", "poisson"))
    assert_allclose(cell.fit.coefficients, cell.complete.coefficients)
    assert not cell.fit.weight[sample.censoring[0] == 1].any()


@pytest.mark.parametrize("reach", [1e-9, 0.3, 4, 40])
def test_interpolation_is_accurate(reach):
    values = np.random.default_rng(0).uniform(-reach, reach, 200)
    nodes, weights = interpolation(values, np.pi)
    assert_allclose(expit(nodes + 0.4) @ weights, expit(values + 0.4), rtol=0, atol=1e-11)
