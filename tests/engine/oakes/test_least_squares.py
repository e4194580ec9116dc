"""The least squares estimators, against a worked example and their plain definitions."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

from benchmarks.simulations import oakes_studies as studies
from concordwidgets.engine.oakes.curve import curves
from concordwidgets.engine.oakes.estimators.tail_free import prepare_tails
from concordwidgets.engine.oakes.linear import remove_curve_error
from concordwidgets.engine.oakes.regression import fit_regression
from concordwidgets.engine.oakes.sample import Recipe

KNOWN = {"residual_mean": 4, "residual_variance": 16}


def fit(sample, method, **options):
    return fit_regression(sample, Recipe(method, **options)).fit


def summary(found):
    return [*found.coefficients, found.covariance[1, 1] ** 0.5]


def test_worked_example(example):
    def close(actual, expected):
        assert_allclose(actual, expected, rtol=0, atol=1e-6)

    censored = example.censoring[0] == 1
    complete, paper, default = (
        fit(example, method) for method in ("complete_case", "kaplan_meier", "tail_free")
    )
    noise = complete.extras["sigma"] ** 2
    close([*summary(complete), noise], [0.1728571, 0.9528571, 0.1146453, 0.2020357])
    close(fit(example, "known_moments", **KNOWN).coefficients, [0.2198469, 0.9369419])

    def variances(found):
        return (1 / found.weight[censored] - noise) / found.coefficients[1] ** 2

    close(summary(paper), [-0.4754390, 1.1825535, 0.2169636])
    close(paper.extras["naive_se"], 0.0680192)
    close(paper.mean[0, censored], [5.9107143, 6.875, 7.5, 8])
    close(variances(paper), [3.3670281, 1.359375, 0.25, 0])

    close(summary(default), [0.1751280, 0.9514494, 0.1111618])
    close(default.extras["tail_coefficient"], 1.9682102)
    close(default.tail_share[0, censored], [0.2678571, 0.375, 0.5, 1])
    close(curves(example)[0].working_tail(), 13 / 3)
    close(variances(default), [16.9294218, 16.4583333, 16.5, 18.7777778])


def product_limit(x, failed, weight):
    """Distinct values, and the mass at each and survival after it, from the definition."""
    times = np.unique(x)
    at_risk = np.array([weight[x >= t].sum() for t in times])
    hazard = np.array([weight[(x == t) & failed].sum() for t in times]) / at_risk
    survival = np.cumprod(1 - hazard)
    return times, np.r_[1, survival[:-1]] * hazard, survival, hazard, at_risk


def plain_design(sample, weight, tail_free):
    """The regressors, with each stratum's curve taking these case weights."""
    x, failed = sample.x[0], sample.censoring[0] == 0
    mean, shares = x.copy(), []
    for code in np.unique(sample.strata):
        own = sample.strata == code
        times, mass, survival, _, _ = product_limit(x[own], failed[own], weight[own])
        cut = x[own & ~failed].max() if tail_free else times[-1]
        left, share = survival[times == cut][0], np.zeros(len(x))
        for row in np.flatnonzero(own & ~failed):
            between, alive = (times > x[row]) & (times <= cut), survival[times == x[row]][0]
            mean[row] = (mass[between] @ times[between] + left * cut) / alive
            share[row] = left / alive
        shares += [share] if tail_free else []
    return np.column_stack([np.ones(len(x)), mean, *sample.z, *shares])


def dense_covariance(sample, found):
    x, failed = sample.x[0], sample.censoring[0] == 0
    covariance = np.diag(1 / found.weight)
    for curve in curves(sample):
        own, rows = curve.rows, curve.censored_rows
        times, mass, survival, hazard, at_risk = product_limit(
            x[own], failed[own], np.ones(len(own))
        )
        tail = times[-1] + curve.working_tail()
        beyond = [
            (mass[k + 1 :] @ times[k + 1 :] + survival[-1] * tail) / s if s else tail
            for k, s in enumerate(survival)
        ]
        error = (np.r_[1, survival[:-1]] * (beyond - times)) ** 2 * hazard * (1 - hazard) / at_risk
        for i in rows:
            for j in rows:
                total = error[(times > max(x[i], x[j])) & (times <= x[rows].max())].sum()
                alive = survival[times == x[i]][0] * survival[times == x[j]][0]
                covariance[i, j] += found.coefficients[1] ** 2 * total / alive
    return covariance


@pytest.mark.parametrize("strata", [1, 3])
@pytest.mark.parametrize("method", ["kaplan_meier", "tail_free"])
def test_against_the_dense_solve_and_differences_in_case_weights(tied, method, strata):
    sample, tail_free = tied(strata, strata=strata), method == "tail_free"
    found, ones = fit(sample, method), np.ones(len(sample.y))
    design = plain_design(sample, ones, tail_free)
    covariance = dense_covariance(sample, found) if tail_free else np.diag(1 / found.weight)
    weighted = np.linalg.solve(covariance, design)
    effect = np.linalg.solve(weighted.T @ design, weighted.T)
    coefficients = effect @ sample.y
    assert_allclose(found.coefficients, coefficients[:3], rtol=0, atol=1e-11)

    leverage = np.diag(design @ effect).clip(0, 0.9)
    influence = effect * (sample.y - design @ coefficients) / (1 - leverage)
    for row, step in enumerate(1e-5 * np.eye(len(ones))):
        up, down = (plain_design(sample, ones + each, tail_free) for each in (step, -step))
        influence[:, row] -= effect @ (up - down) @ coefficients / 2e-5
    assert_allclose(found.influence.on(1), influence[1], rtol=0, atol=1e-7)
    assert_allclose(found.covariance, (influence @ influence.T)[:3, :3], rtol=0, atol=1e-7)


def test_recursion_equals_the_dense_solve(tied):
    sample = tied(5, strata=2)
    found, prepared = fit(sample, "tail_free"), prepare_tails(sample)
    weighted, rows = prepared.columns.values * found.weight, prepared.error.rows
    own = weighted.take(rows, axis=1)
    remove_curve_error(own, found.weight[rows], found.coefficients[1], prepared.error)
    weighted[:, rows] = own
    dense = np.linalg.solve(dense_covariance(sample, found), prepared.columns.values.T).T
    assert_allclose(weighted, dense, rtol=0, atol=1e-12)


@pytest.mark.parametrize("rate", [1.0, None])
def test_three_components_are_weighted_least_squares(rate):
    sample = studies.paper(np.random.default_rng(0), 300)
    found = fit(sample, "exponential_components", rate=rate)
    scale = 1 / found.extras["rate"]
    known = fit(sample, "known_moments", residual_mean=scale, residual_variance=scale**2)
    assert_allclose(found.coefficients, known.coefficients, rtol=0, atol=1e-12)
    precision = 1 / found.extras["component_se"][:3] ** 2
    if rate:
        combined = np.average(found.extras["component_slope"][:3], weights=precision)
        assert combined == pytest.approx(known.coefficients[1], abs=1e-12)
        plain = sm.WLS(sample.y, sm.add_constant(found.mean[0]), found.weight).fit()
        assert_allclose(found.covariance, plain.normalized_cov_params)


def test_components_reach_their_asymptotic_variances_and_weights():
    n = 400_000
    sample = studies.paper(np.random.default_rng(0), n)
    three = fit(sample, "exponential_components", rate=1.0)
    four = fit(sample, "exponential_components", rate=1.0, second_moment=True)
    estimated = fit(sample, "exponential_components")
    assert_allclose(n * three.extras["component_se"] ** 2, [27 / 8, 27 / 2, 7.5, 11.25], rtol=0.02)
    assert_allclose(three.extras["component_weight"], np.array([40, 10, 18, 0]) / 68, atol=0.005)
    assert_allclose(four.extras["component_weight"], [0.5492, 0.1373, 0.2029, 0.1107], atol=0.005)
    variances = [n * each.covariance[1, 1] for each in (three, four, estimated)]
    assert_allclose(variances, [135 / 68, 1.8535, 2.090], rtol=0.01)
    assert_allclose(four.extras["component_slope"], 1, atol=0.025)


def test_one_limit():
    random = np.random.default_rng(0)
    t = random.normal(size=200)
    sample = studies.seen(t, -0.5, t + random.normal(size=200), side=-1)
    cell = fit_regression(sample, Recipe())
    assert cell.method == "complete_case" and "single limit" in cell.reason and not cell.note
    assert_allclose(summary(fit(sample, "tail_free")), summary(cell.complete), rtol=1e-10)
    assert fit_regression(sample, Recipe("guarded")).method == "complete_case"
    substituted = np.polyfit(sample.x[0], sample.y, 1)[::-1]
    assert_allclose(fit(sample, "kaplan_meier").coefficients, substituted)


@pytest.mark.parametrize("method", ["complete_case", "kaplan_meier", "tail_free", "cox"])
def test_units_direction_and_row_order_do_not_matter(tied, method):
    sample = tied(1, strata=2)
    found = summary(fit(sample, method, resamples=20))
    mirrored = sample.with_fields(x=-sample.x, censoring=-sample.censoring)
    assert_allclose(summary(fit(mirrored, method, resamples=20)), np.multiply(found, [1, -1, 1, 1]))
    rescaled = sample.with_fields(
        x=1e-9 * (sample.x + 1e5), y=1e6 * (sample.y + 1e6), z=1e9 * sample.z
    )
    scaled = np.multiply(summary(fit(rescaled, method, resamples=20)), [0, 1e-15, 1e3, 1e-15])
    assert_allclose(scaled[1:], found[1:], rtol=1e-6)
    shuffled = sample.take(np.random.default_rng(0).permutation(len(sample.y)))
    assert_allclose(fit(shuffled, method, resamples=20).coefficients, found[:3])


def test_a_lone_censored_row_is_left_out():
    sample = studies.paper(np.random.default_rng(0), 50, "none")
    sample.censoring[0, 7] = 1
    cell = fit_regression(sample, Recipe("tail_free"))
    assert_allclose(summary(cell.fit), summary(cell.complete))
    assert cell.fit.weight[7] == 0 and np.isnan(cell.fit.by_subject(sample, 0)["fitted"][7])
