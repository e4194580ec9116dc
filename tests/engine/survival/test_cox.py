"""Cox's likelihood against statsmodels, repeated rows and finite differences."""

import numpy as np
import pytest
from statsmodels.duration.hazard_regression import PHReg

from concordwidgets.engine.newton import maximise
from concordwidgets.engine.survival.cox import Cox


def tied_study(n=150):
    rng = np.random.default_rng(1)
    z = rng.normal(size=(3, n))
    time = np.ceil(8 * rng.exponential(np.exp(-0.6 * z[0] + 0.3 * z[1])))
    design = {"stratum": rng.integers(0, 3, n), "entry": np.floor(time * rng.random(n)) + 0.5}
    return z, time, rng.random(n) < 0.7, design


@pytest.mark.parametrize("ties", ["efron", "breslow"])
@pytest.mark.parametrize("parts", [(), ("stratum",), ("entry",), ("stratum", "entry")])
def test_the_fit_is_that_of_statsmodels(ties, parts):
    z, time, event, design = tied_study()
    design = {name: design[name] for name in parts}
    found = maximise(Cox.of(time, event, efron=ties == "efron", **design), z)
    peer = PHReg(time, z.T, event, design.get("entry"), design.get("stratum"), ties=ties).fit()
    assert found.converged and not found.infinite.any()
    np.testing.assert_allclose(found.coefficients, peer.params, rtol=1e-7)
    np.testing.assert_allclose(np.linalg.inv(found.point.information), peer.cov_params(), 1e-5)


def test_a_row_is_not_at_risk_at_its_own_entry():
    cox = Cox.of(np.array([1.0, 2, 3]), np.array([1, 1, 0]), entry=np.array([0.0, 0, 1]))
    np.testing.assert_allclose(cox.baseline_hazard(np.zeros(3)), [0, 1 / 2, 1 / 2])


@pytest.mark.parametrize("efron", [True, False])
def test_whole_weights_are_repeated_rows(efron):
    z, time, event, design = tied_study()
    weight = np.random.default_rng(2).integers(0, 4, len(time))
    rows = np.repeat(np.arange(len(time)), weight)
    weighted = Cox.of(time, event, weight, efron=efron, **design)
    repeated = Cox.of(time, event, efron=efron, **design).among(rows)
    one, other = maximise(weighted, z), maximise(repeated, z.take(rows, 1))
    np.testing.assert_allclose(one.coefficients, other.coefficients, rtol=1e-10)
    np.testing.assert_allclose(one.point.information, other.point.information, rtol=1e-10)
    linear = one.coefficients @ z
    np.testing.assert_allclose(
        weighted.baseline_hazard(linear), repeated.baseline_hazard(linear[rows])
    )


@pytest.mark.parametrize("efron", [True, False])
def test_influences_are_derivatives_in_the_case_weight(efron, monkeypatch):
    monkeypatch.setattr("concordwidgets.engine.newton.TOLERANCE", 1e-20)
    z, time, event, design = tied_study(60)
    weight = np.random.default_rng(3).uniform(0.5, 2, len(time))

    def fit(weight):
        cox = Cox.of(time, event, weight, efron=efron, **design)
        return cox, maximise(cox, z)

    cox, found = fit(weight)
    influence = np.linalg.solve(found.point.information, cox.score_residuals(z, found.point))
    for row, nudge in enumerate(1e-5 * np.diag(weight)):
        change = fit(weight + nudge)[1].coefficients - fit(weight - nudge)[1].coefficients
        np.testing.assert_allclose(influence[:, row], change / 2e-5, atol=1e-8)


def test_a_far_start_is_halved_back_and_separation_is_named():
    z, time, event, _ = tied_study()
    cox = Cox.of(time, event)
    far = maximise(cox, z, np.array([6.0, -6, 6]))
    np.testing.assert_allclose(far.coefficients, maximise(cox, z).coefficients, rtol=1e-8)
    z[2] = ~event & (np.arange(len(time)) < 40)
    assert maximise(cox, z).infinite.tolist() == [False, False, True]
