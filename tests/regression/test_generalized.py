"""Logistic and Poisson fits, against the estimating equations written out subject by subject."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from concordwidgets.regression.choice import regress
from concordwidgets.regression.interpolation import interpolation
from concordwidgets.regression.sample import Options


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


def numerical_gradient(function, at, step=1e-5):
    return (
        np.array([function(at + h) - function(at - h) for h in step * np.eye(len(at))]) / 2 / step
    )


@pytest.mark.parametrize("family", ["binomial", "poisson"])
@pytest.mark.parametrize(("method", "covariates"), [("kaplan_meier", 2), ("tail_free", 0)])
def test_equations_and_jackknife(tied, family, method, covariates):
    sample = tied(2, n=120, family=family, covariates=covariates)
    fit = regress(sample, Options(method, family)).fit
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
    weighted = gradient / variance[used]
    effect = np.linalg.solve(weighted @ gradient.T, weighted)
    assert_allclose(fit.fitted[used], mean(at), rtol=1e-10)
    assert_allclose(effect @ residual, 0, atol=1e-7)

    influence = -effect @ numerical_gradient(lambda weight: mean(at, weight), ones).T
    influence[:, used] += effect * residual / (1 - (effect * gradient).sum(axis=0).clip(0, 0.9))
    assert_allclose(fit.covariance, (influence @ influence.T)[:terms, :terms], atol=1e-7)


@pytest.mark.parametrize("reach", [1e-9, 0.3, 4, 40])
def test_interpolation_is_accurate(reach):
    values = np.random.default_rng(0).uniform(-reach, reach, 200)
    nodes, weights = interpolation(values, np.pi)
    assert_allclose(expit(nodes + 0.4) @ weights, expit(values + 0.4), rtol=0, atol=1e-11)
