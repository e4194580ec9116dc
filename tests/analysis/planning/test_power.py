import re

import numpy as np
import pytest
import xarray as xr
from scipy import stats

import concordwidgets as cw
from benchmarks.simulations import power as simulation
from tests.analysis.descriptive.cohorts import cohort, dataset


@pytest.fixture(scope="module")
def pbc():
    return cw.examples.pbc()


@pytest.mark.parametrize(
    "setting",
    [
        ((0.75, 0.65), 0.3, 0.0, "ipcw", 1, 0.8),
        ((0.60, 0.75), 0.5, 0.5, "harrell", 10, 0.9),
        ((0.80, 0.60), None, 0.85, "ipcw", 1, 0.8),
    ],
)
def test_simulated_power_meets_the_target(setting):
    _, found = simulation.check_assumed(*setting, runs=5000)
    assert found == pytest.approx(setting[-1], abs=0.03)


def test_a_pilot_plans_for_its_own_population():
    pilot = cw.simulate(100_000, [0.75, 0.65], censored=0.3, seed=3)
    runs = cw.replicate(int(cw.power(pilot).n), [0.75, 0.65], censored=0.3, runs=5000)
    assert (runs.p[:, 0, 1] < 0.05).mean() == pytest.approx(0.8, abs=0.03)


def test_a_pilot_of_the_planned_size_gives_the_noncentral_t(pbc):
    cell = cw.compare(pbc).sel(biomarker="bili", versus="albumin", outcome="death")
    df, shift = cell.df.item(), 0.08 / cell.delta_se.item()
    expected = stats.nct.sf(stats.t.isf(0.025, df), df, shift)
    found = cw.power(pbc, "bili", "albumin", "death", delta=0.08, n=418)
    assert found.power == pytest.approx(expected, abs=1e-6)
    assert found.events == pytest.approx(161)
    xr.testing.assert_allclose(cw.power(cell, delta=0.08, n=418), found)


@pytest.mark.parametrize("assumed", [True, False])
def test_n_is_the_fewest_with_the_power_and_lies_on_the_curve(pbc, assumed):
    pilot = pbc.sel(biomarker=["bili", "albumin"], outcome="death")
    given = {"c": [0.8, 0.65], "censored": 0.2} if assumed else {"pilot": pilot}
    plan = cw.power(**given, power=0.85)
    n = int(plan.n)
    assert cw.power(**given, n=n - 1).power < 0.85 <= cw.power(**given, n=n).power == plan.power
    assert plan.curve_power.sel(curve_n=n) == plan.power
    assert (np.diff(plan.curve_power) > 0).all()


def test_the_curve_holds_far_from_the_planned_size():
    model = {"c": [0.8, 0.6], "censored": 0.85}
    smallest = cw.power(**model).curve_power[0]
    p = cw.replicate(int(smallest.curve_n), **model, runs=3000, seed=1).p[:, 0, 1]
    assert smallest.item() == pytest.approx((p < 0.05).mean().item(), abs=0.04)


def test_comparisons_divide_alpha(pbc):
    pair = pbc, "bili", "albumin", "death"
    assert cw.power(*pair, comparisons=10).n == cw.power(*pair, alpha=0.005).n > cw.power(*pair).n


def test_without_a_difference_power_is_the_level():
    assert cw.power(c=[0.7, 0.7], n=256).power == pytest.approx(0.05, abs=0.02)


def test_a_study_with_hardly_any_events_has_no_power():
    assert cw.power(c=[0.8, 0.6], censored=0.99, n=16).power < 0.01


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"c": [0.7, 0.7]}, "No study of up to 10,000,000"),
        ({"c": [0.7, 0.70001]}, "No study of up to 10,000,000"),
        ({"power": 1}, "The power must be above 0.05 and below 1"),
        ({"power": 80}, "such as 0.8"),
        ({"n": 100, "power": 0.8}, "not both"),
        ({"n": 3}, "whole number from 16"),
        ({"c": [0.7]}, "two markers"),
        ({"c": None}, "needs a pilot study"),
        ({"c": [0.7, 0.4]}, "0.6 in place of 0.4"),
        ({"delta": 0.05}, "delta= goes with a pilot"),
        ({"comparisons": 0}, "number of tests must"),
        ({"horizon": [1, 2]}, "one horizon"),
        ({"method": "uno"}, "method must"),
    ],
)
def test_bad_assumptions_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        cw.power(**{"c": [0.75, 0.7]} | arguments)


def test_bad_pilots_are_refused(pbc):
    pair = "bili", "albumin", "death"
    twins = cw.simulate(50, [0.7, 0.7])
    twins.marker[:, 1] = twins.marker.values[:, 0]
    for call, message in [
        (lambda: cw.power(pbc, *pair, delta=1e-5), "No study of up to"),
        (lambda: cw.power(pbc), "Choose one with biomarker="),
        (lambda: cw.power(pbc, "bili", "albumin"), "Choose one with outcome="),
        (lambda: cw.power(pbc, "bili", "albumen", "death"), "Did you mean 'albumin'"),
        (lambda: cw.power(pbc, "bili", "bili", "death"), "must differ"),
        (lambda: cw.power(pbc, *pair, censored=0.3), "censored= goes with assumed"),
        (lambda: cw.power(cw.compare(pbc, by="sex"), *pair), "Choose one group"),
        (lambda: cw.power(cw.compare(pbc), *pair, method="harrell"), "has method='ipcw'"),
        (lambda: cw.power(cw.compare(pbc), *pair, horizon=None), "has horizon='auto'"),
        (lambda: cw.power(twins), "no standard error"),
        (lambda: cw.sentence(cw.power(pbc, *pair), outcome="stage"), "no 'outcome' to choose"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    with pytest.raises(TypeError, match="by keyword"):
        cw.power([0.75, 0.7])


def test_progress_rises_and_can_cancel():
    shares = []
    cw.power(c=[0.85, 0.6], progress=shares.append)
    assert shares == sorted(shares) and shares[-1] == 1

    def cancel(share):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        cw.power(c=[0.75, 0.7], progress=cancel)


def test_a_pilot_against_one_reference_takes_the_pair_either_way_round(pbc):
    plan = cw.power(cw.compare(pbc, versus="bili"), "bili", "albumin", "death")
    assert plan.n == cw.power(pbc, "bili", "albumin", "death").n


@pytest.mark.parametrize("versus", [None, "bili", "chol"])
def test_a_plan_does_not_depend_on_the_order_of_the_pair(pbc, versus):
    pilot = cw.compare(pbc, versus=versus)
    one, other = (cw.power(pilot, *pair, "death") for pair in (["bili", "chol"], ["chol", "bili"]))
    assert one.n == other.n and one.events == other.events
    both = pbc.isel(subject=pbc.marker.sel(biomarker="chol").notnull().values)
    assert one.events / one.n == pytest.approx(cw.describe(both).loc["death", "events_share"])


def test_an_assumed_horizon_sets_the_events_and_the_difference():
    model = {"c": [0.8, 0.65], "censored": 0.3}
    plan, large = cw.power(**model, horizon=0.5, n=64), cw.simulate(200_000, **model)
    found = cw.compare(large, horizon=0.5).isel(biomarker=0, versus=1, outcome=0)
    assert plan.delta == pytest.approx(found.delta.item(), abs=0.005) and plan.delta > 0.16
    assert plan.events / 64 == pytest.approx(found.events.item() / 200_000, abs=0.004)


@pytest.mark.parametrize(
    ("roles", "options", "words"),
    [
        ({"survey": True}, {}, "a survey with weights w"),
        ({"entry": True}, {}, "Harrell's C over all follow-up .* \\(delayed entry\\)"),
        ({}, {"measure": "auc", "horizon": 8}, "the AUC at 8 has .* difference in AUC"),
        ({}, {"adjust": "score_"}, "adjusted for score_"),
    ],
)
def test_a_pilot_keeps_its_measure_and_design(roles, options, words):
    table = cohort()
    one, other = (dataset(table, marker=name, **roles) for name in ("x", "score"))
    data = one.drop_dims("biomarker").assign(
        marker=xr.concat([one.marker, other.marker.assign_coords(biomarker=["y"])], "biomarker")
    )
    data = data.sel(outcome=["death"]).assign_coords(score_=("subject", table["score"] ** 2))
    pilot = cw.compare(data, **options)
    cell = pilot.sel(biomarker="x", versus="y").squeeze()
    plan = cw.power(pilot if options else data, delta=0.1, n=120)
    df, shift = cell.df.item(), 0.1 / cell.delta_se.item()
    assert plan.power == pytest.approx(
        stats.ncf.sf(stats.f.isf(0.05, 1, df), 1, df, shift**2), abs=1e-6
    )
    assert re.search(words, cw.sentence(plan))


@pytest.mark.parametrize("c", [[0.9, 0.85], [0.9, 0.55], [0.75, 0.7]])
def test_an_impossible_correlation_comes_with_the_range_that_is_possible(c):
    with pytest.raises(ValueError, match="Give one from") as raised:
        cw.simulate(20, c, correlation=-0.9)
    low, high = map(float, re.findall(r"-?\d+\.?\d*", raised.value.remedies[0].action))
    for inside, outside in ((low, low - 0.011), (high, high + 0.011)):
        assert cw.simulate(20, c, correlation=inside).sizes["subject"] == 20
        with pytest.raises(ValueError, match="orrelation"):
            cw.simulate(20, c, correlation=outside)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_pilot_refuses_a_difference_that_puts_c_above_one(sign):
    pilot = cw.examples.pbc(), "bili", "albumin", "death"  # The weaker has a C of about 0.66.
    assert cw.power(*pilot, delta=sign * 0.3).delta == sign * 0.3
    with pytest.raises(ValueError, match="above 1"):
        cw.power(*pilot, delta=sign * 0.4)
