"""Fine and Gray's likelihood against R, its n^2 definition and finite differences."""

from dataclasses import replace

import numpy as np
import pytest

import concordwidgets as cw
from concordwidgets.engine.newton import maximise
from concordwidgets.engine.survival.cox import Cox


def tied_study(n=90):
    rng = np.random.default_rng(1)
    z = rng.normal(size=(2, n))
    time = np.ceil(8 * rng.exponential(np.exp(-0.6 * z[0])))
    status = rng.choice(3, n, p=[0.3, 0.4, 0.3])
    return z, time, status, rng.uniform(0.5, 2, n), rng.integers(0, 2, n), rng.integers(0, 3, n)


def by_definition(linear, time, status, weight, stratum, group):
    """The log likelihood with Breslow's ties, one risk set at a time."""

    def uncensored_before(t, row):
        alike, curve = weight * (stratum == stratum[row]) * (group == group[row]), 1.0
        for s in np.unique(time[(time < t) & (status == 0) & (alike > 0)]):
            leaving = alike @ ((time == s) & (status == 0))
            curve *= 1 - leaving / (leaving + alike @ (time > s))
        return curve

    total = 0.0
    for event in np.flatnonzero(status == 1):
        share = 1.0 * (time >= time[event])
        for row in np.flatnonzero((status == 2) & (time < time[event])):
            share[row] = uncensored_before(time[event], row) / uncensored_before(time[row], row)
        size = (share * weight * (stratum == stratum[event])) @ np.exp(linear)
        total += weight[event] * (linear[event] - np.log(size))
    return total


def test_the_likelihood_is_that_of_the_definition():
    z, time, status, weight, stratum, group = tied_study(50)
    cox = Cox.of(time, status == 1, weight, stratum, efron=False)
    b = np.array([0.4, -0.3])
    expected = by_definition(b @ z, time, status, weight, stratum, group)
    assert cox.as_fine_gray(time, status, group)(z, b).value == pytest.approx(expected, 1e-12)


@pytest.mark.parametrize("efron", [True, False])
def test_the_derivatives_are_those_of_finite_differences(efron):
    z, time, status, weight, stratum, group = tied_study()
    model = Cox.of(time, status == 1, weight, stratum, efron=efron).as_fine_gray(
        time, status, group
    )
    b, steps = np.array([0.4, -0.3]), 1e-5 * np.eye(2)
    point, beside = model(z, b), [(model(z, b + h), model(z, b - h)) for h in steps]
    np.testing.assert_allclose(point.score, [(u.value - d.value) / 2e-5 for u, d in beside], 1e-6)
    slopes = [(d.score - u.score) / 2e-5 for u, d in beside]
    np.testing.assert_allclose(point.information, slopes, 1e-6)
    if not efron:  # Efron's rule shares the tied events' weights, so it has no exact derivative.
        changes = [
            replace(model, weight=weight + h)(z, b).score
            - replace(model, weight=weight - h)(z, b).score
            for h in 1e-5 * np.diag(weight)
        ]
        residuals = model.score_residuals(z, point)
        np.testing.assert_allclose(residuals, np.transpose(changes) / 2e-5, atol=1e-7)


def test_the_fit_is_that_of_r():
    """The values are from finegray and coxph of R's survival package."""
    table = cw.examples.table("mgus2").dropna(subset=["hgb", "mspike"])
    time = table["ptime"].to_numpy(float)
    status = np.where(table["pstat"] == 1, 1, 2 * table["death"])
    z = np.array([table["age"], table["sex"] == "M", table["hgb"], table["mspike"]], float)
    found = maximise(Cox.of(time, status == 1).as_fine_gray(time, status), z)
    expected = [-0.01809240034, -0.20080297657, -0.01389871832, 0.92218657527]
    np.testing.assert_allclose(found.coefficients, expected, atol=1e-7)
