"""The guarded estimate, the check against complete case, and the slots that strata are kept in."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks.simulations import oakes_studies as studies
from concordwidgets.engine.oakes.methods import FAMILIES
from concordwidgets.engine.oakes.regression import fit_regression
from concordwidgets.engine.oakes.sample import Indicators, Recipe, spell_out_strata


def influences(fit):
    return np.array([fit.influence.on(k) for k in range(len(fit.coefficients))])


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_the_estimate_and_its_influence_follow_their_definition(family):
    slope = 0.3 if family == "poisson" else 1.0
    sample = studies.paper(np.random.default_rng(3), 400, family=family, slope=slope)
    free, complete, *_ = fit_regression(sample, Recipe("tail_free", family))
    found = fit_regression(sample, Recipe(family=family))
    a, e = influences(complete), influences(free) - influences(complete)
    variance, useful = e[1] @ e[1], np.clip(-a[1] @ e[1] / (e[1] @ e[1]), 0, 1)

    def moved(gaps):
        return useful * variance / (variance + gaps[1] ** 2) * gaps

    gaps = free.coefficients - complete.coefficients
    assert found.method == "guarded" and useful > 0
    assert_allclose(found.fit.coefficients, complete.coefficients + moved(gaps))
    slopes = a[1] + [(moved(gaps + 1e-4 * row) - moved(gaps - 1e-4 * row))[1] / 2e-4 for row in e.T]
    assert_allclose(found.fit.influence.on(1), slopes, atol=1e-9)
    # The influences are those of the centred intercept.
    middle = sample.x[0, sample.censoring[0] == 0].mean()
    a[0], e[0] = a[0] - middle * a[1], e[0] - middle * e[1]
    whole = a.T + [(moved(gaps + 1e-4 * row) - moved(gaps - 1e-4 * row)) / 2e-4 for row in e.T]
    # Each centred error is widened as much as complete case's is.
    widening = np.sqrt(complete.errors.variance / complete.errors.sandwich.diagonal())
    centring = np.array([[1, middle], [0, 1]])
    whole = whole @ centring.T * widening
    assert_allclose(centring @ found.fit.covariance @ centring.T, whole.T @ whole, rtol=1e-6)
    assert found.departure.statistic() == pytest.approx(gaps[1] / variance**0.5)


def test_it_falls_back_when_censoring_depends_on_the_predictor():
    sample = studies.informative(np.random.default_rng(0), 50_000)
    free, complete, *_ = fit_regression(sample, Recipe("tail_free"))
    found, error = fit_regression(sample, Recipe()), complete.covariance[1, 1] ** 0.5
    assert abs(free.coefficients[1] - 1) > 4 * error
    assert abs(found.fit.coefficients[1] - complete.coefficients[1]) < 0.1 * error
    assert found.departure.p_value() < 0.001


@pytest.mark.parametrize(
    "recipe",
    [
        Recipe("likelihood", distribution="exponential"),
        Recipe("exponential_components"),
        Recipe("exponential_components", rate=1.0, second_moment=True),
        Recipe("known_moments", residual_mean=1, residual_variance=1),
    ],
    ids=lambda recipe: recipe.method,
)
def test_influences_are_the_changes_from_leaving_out_a_row(recipe):
    sample, rows = studies.paper(np.random.default_rng(0), 3000), np.arange(3000)
    fit = fit_regression(sample, recipe).fit
    without = [fit_regression(sample.take(np.delete(rows, k)), recipe).fit for k in range(25)]
    changes = fit.coefficients - [each.coefficients for each in without]
    found = influences(fit)[:, :25].T
    found[:, 0] -= sample.x[0, sample.censoring[0] == 0].mean() * found[:, 1]
    assert (np.linalg.norm(changes - found, axis=0) < 0.1 * np.linalg.norm(changes, axis=0)).all()


def test_the_bootstrap_tests_agreement_too():
    recipe = Recipe("cox", resamples=20)
    fits = studies.repeat("agreement", studies.with_covariate, 150, 40, [recipe])
    statistics = np.array([found.departure.statistic() for (found,) in fits])
    assert 0.65 < np.sqrt(np.mean(statistics**2)) < 1.4
    sample = studies.with_covariate(np.random.default_rng(0), 600)
    bent = sample.with_fields(y=sample.y + 3 * sample.x[0] * sample.censoring[0])
    assert fit_regression(bent, recipe).departure.p_value() < 0.05


@pytest.mark.parametrize(
    ("method", "family"),
    [*product(["complete_case", "guarded", "kaplan_meier"], FAMILIES), ("likelihood", "gaussian")],
)
def test_strata_in_slots_equal_strata_spelled_out(tied, method, family):
    sample = tied(1, n=400, strata=6, family=family, covariates=int(family == "gaussian"))
    crossed = np.array([[-1, 0, 1, -1, 0, 1], [-1, -1, -1, 2, 2, 2]])
    sample = sample.with_fields(indicators=Indicators(crossed, 3))
    recipe = Recipe(method, family, distribution="exponential")
    packed, dense = (fit_regression(each, recipe) for each in (sample, spell_out_strata(sample)))
    assert packed.method == method
    assert_allclose(packed.fit.coefficients, dense.fit.coefficients, rtol=1e-8)
    searched = 1e-9 * (method == "likelihood")  # Its maximum is found to a tolerance.
    assert_allclose(packed.fit.covariance, dense.fit.covariance, rtol=1e-7, atol=searched)
    assert_allclose(packed.fit.fitted, dense.fit.fitted, rtol=1e-8, atol=searched)
