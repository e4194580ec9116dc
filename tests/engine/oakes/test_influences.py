"""Every method's influences, against refits that do not use them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks.simulations import oakes_studies as studies
from concordwidgets.engine.inference.sampling import Sampling
from concordwidgets.engine.oakes.estimators.complete_case import complete_case
from concordwidgets.engine.oakes.methods import METHODS
from concordwidgets.engine.oakes.regression import fit_regression
from concordwidgets.engine.oakes.resampling import jackknife
from concordwidgets.engine.oakes.sample import Recipe


def estimate(sample, method):
    return METHODS[method].linear(sample, complete_case(sample), Recipe(method))


def whole(influence):
    return np.array([influence.on(k) for k in range(len(influence.bread))])


def weighted(sample, weight):
    """Each row is a unit of a survey, whose influences are plain derivatives."""
    rows = np.arange(len(weight))
    return sample.with_fields(sampling=Sampling(rows, len(rows), True, weight, 0 * rows))


@pytest.mark.parametrize("covariates", [0, 2])
@pytest.mark.parametrize("side", [1, -1])
def test_cox_influences_are_derivatives_in_the_weights(tied, side, covariates):
    sample = tied(2, n=60, covariates=covariates)
    z = sample.z + 0.6 * sample.x
    sample = sample.with_fields(x=side * sample.x, censoring=side * sample.censoring, z=z)
    weight = np.random.default_rng(0).lognormal(0, 0.5, 60)

    def regressors(weight):
        fit = estimate(weighted(sample, weight), "cox")
        share = fit.tail_share[0]
        return np.column_stack([np.ones(60), fit.mean[0], *z, share, *(share * z)])

    # The working variances stay as they are, as for the other methods.
    fit = estimate(weighted(sample, weight), "cox")
    instruments = regressors(weight).T * fit.weight
    theta = np.linalg.solve(
        instruments * weight @ regressors(weight), instruments * weight @ sample.y
    )

    def equations(weight):
        return instruments * weight @ (sample.y - regressors(weight) @ theta)

    changes = [equations(weight * (1 + h)) - equations(weight * (1 - h)) for h in 1e-5 * np.eye(60)]
    expected = np.linalg.solve(instruments * weight @ regressors(weight), np.transpose(changes))
    found = whole(fit.influence)
    measured = sample.censoring[0] == 0
    means = np.average(np.r_[sample.x, z][:, measured], axis=1, weights=weight[measured])
    found[0] -= means @ found[1:]
    assert_allclose(found, expected[: len(found)] / 2e-5, atol=1e-7)


@pytest.mark.parametrize("method", [name for name in METHODS if name != "auto"])
def test_every_method_has_an_influence_on_every_coefficient(method):
    study = studies.two_predictors if METHODS[method].two_predictors else studies.paper
    options = {"distribution": "exponential", "residual_mean": 1, "residual_variance": 1}
    fit = fit_regression(
        study(np.random.default_rng(0), 80), Recipe(method, resamples=20, **options)
    ).fit
    assert callable(fit.given_influence) == METHODS[method].bootstrapped  # Not until it is needed.
    found = whole(fit.influence)
    assert found.shape == (len(fit.coefficients), 80) and found.any(axis=1).all()
    assert (np.abs(found.sum(axis=1)) < np.linalg.norm(found, axis=1)).all()


@pytest.mark.parametrize("method", ["complete_case", "cox"])
def test_the_jackknife_agrees_with_analytic_influences(method):
    sample = studies.with_covariate(np.random.default_rng(1), 300)
    analytic = whole(estimate(sample, method).influence)
    analytic -= analytic.mean(axis=1, keepdims=True)
    found = whole(jackknife(METHODS[method].linear, sample, Recipe(method)))
    error = np.linalg.norm(found - analytic, axis=1) / np.linalg.norm(analytic, axis=1)
    assert (error < (1e-10 if method == "complete_case" else 0.15)).all()


def test_the_jackknife_leaves_out_whole_units():
    sample = studies.two_predictors(np.random.default_rng(0), 120)
    unit = np.arange(120) % 7
    clustered = sample.with_fields(sampling=Sampling(unit, 7, True))
    slopes = [
        estimate(sample.take(np.flatnonzero(unit != k)), "kernel").coefficients[1] for k in range(7)
    ]
    found = fit_regression(clustered, Recipe("kernel")).fit
    assert found.covariance[1, 1] == pytest.approx(7 * np.var(slopes, ddof=1))
