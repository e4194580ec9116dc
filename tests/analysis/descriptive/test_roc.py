"""ROC curves against the AUC, and cut-offs against their definition and its derivative."""

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm
from statsmodels.stats.proportion import proportion_confint

import concordwidgets as cw
from benchmarks.simulations import cohorts
from concordwidgets.engine.descriptive.roc import CELLS, MEASURES, RATIOS
from tests.analysis.descriptive.cohorts import (
    OPTIONS,
    cohort,
    dataset,
    influences,
    repeated,
    standard_error,
)

TABLE, HORIZON = cohort(), 8


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.booleans(), st.sampled_from([1, -1]), st.sampled_from([0, 0.3]))
def test_the_area_under_the_drawn_curve_is_the_auc(seed, competing, direction, limited):
    table, random = cohort(seed=seed), np.random.default_rng(seed)
    signs = random.choice(["<", ">", ""], len(table), p=[limited / 2, limited / 2, 1 - limited])
    data = dataset(table.assign(x=signs + table["x"].astype(str)), competing)
    options = {"horizon": HORIZON, "direction": direction, "weights": "w"}
    found = cw.roc(data, **options)
    expected = cw.concordance(data, measure="auc", **options)["c"].sel(biomarker="x")
    assert list(found["outcome"]) == ["death", "ill"]
    for outcome in found["outcome"].values:
        curve = found.sel(biomarker="x", outcome=outcome).dropna("point")
        x, y = curve["false_positive_rate"].values, curve["true_positive_rate"].values
        np.testing.assert_allclose([x[0], y[0], x[-1], y[-1]], [0, 0, 1, 1], atol=1e-12)
        assert np.diff([x, y]).min() > -1e-12
        assert np.trapezoid(y, x) == pytest.approx(expected.sel(outcome=outcome).item(), abs=1e-11)


def test_a_fixed_follow_up_has_an_auc_at_its_end():
    died, x = (TABLE["time"] <= HORIZON).values, TABLE["x"].values
    data = dataset(TABLE.assign(time=TABLE["time"].clip(upper=HORIZON), status=1 * died))
    expected = np.mean((x[died, None] > x[~died]) + (x[died, None] == x[~died]) / 2)
    options = {"horizon": HORIZON, "direction": -1}
    for found in (cw.roc(data, **options), cw.concordance(data, measure="auc", **options)):
        assert found["c"].sel(biomarker="x", outcome="death") == pytest.approx(expected)


def test_every_cutoff_lies_on_the_curve():
    found = cw.roc(dataset(TABLE), horizon=HORIZON, cutoffs=np.unique(TABLE["x"]))
    (ax, _) = cw.plots.roc(found).axes
    corners, points = ax.lines[1].get_xydata(), ax.lines[2].get_xydata()
    for x, y in points:
        at_x = corners[np.isclose(corners[:, 0], x), 1]
        if len(at_x):
            assert at_x.min() - 1e-9 <= y <= at_x.max() + 1e-9
        else:
            assert y == pytest.approx(np.interp(x, *corners[~np.isnan(corners[:, 0])].T))


@pytest.mark.parametrize("design", OPTIONS)
@pytest.mark.parametrize(("competing", "by_arm"), [(False, False), (True, False), (True, True)])
def test_the_definition_and_its_derivative(design, competing, by_arm):
    time, status, positive = TABLE["time"].values, TABLE["status"].values, TABLE["x"].values >= 0.3
    censored = status == 0 if competing else status != 1
    groups = [TABLE["arm"].values == arm for arm in "ab"] if by_arm else [time > 0]

    def measures(weight):
        factor = weight.copy()
        for own in groups:
            for s in range(1, HORIZON):
                leaving = weight @ (own & (time == s) & censored)
                factor[own & (time > s)] /= 1 - leaving / (leaving + weight @ (own & (time > s)))
        case = factor * (time <= HORIZON) * (status == 1)
        free = (time > HORIZON) | ((time == HORIZON) & censored)
        control = factor * (free | (~censored & (status == 2)))
        hit, cleared, known = case @ positive, control @ ~positive, case + control
        shares = np.array([hit, cleared, hit, cleared]) / [
            case.sum(),
            control.sum(),
            known @ positive,
            known @ ~positive,
        ]
        return np.append(shares, [shares[0] / (1 - shares[1]), (1 - shares[0]) / shares[1]])

    data, weight = dataset(TABLE, competing, survey=design == "survey"), TABLE["w"].values * 1.0
    options = OPTIONS[design] | {"censoring_by": "arm" if by_arm else None}
    found = cw.roc(data.sel(outcome="death"), horizon=HORIZON, cutoffs=0.3, **options).squeeze()
    assert found["positive"] == "≥0.3"
    np.testing.assert_allclose([found[name] for name in MEASURES + RATIOS], measures(weight))
    se = standard_error(influences(measures, weight), TABLE, design)
    np.testing.assert_allclose([found[f"{name}_se"] for name in MEASURES + RATIOS], se, 1e-6)


@pytest.mark.parametrize("cutoff", [0.3, 1.5, -1.5])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_yes_no_outcome_gives_wilsons_intervals(cutoff, sign):
    data = dataset(TABLE.assign(x=sign * TABLE["x"])).sel(outcome="ill")
    found, ill, positive = (
        cw.roc(data, cutoffs=sign * cutoff).squeeze(),
        TABLE["ill"] == 1,
        TABLE["x"] >= cutoff,
    )
    assert found["positive"] == f"{'≥' if sign > 0 else '≤'}{sign * cutoff}"
    for name, among in zip(MEASURES, [ill, ~ill, positive, ~positive], strict=True):
        limits = proportion_confint((ill == positive)[among].sum(), among.sum(), method="wilson")
        np.testing.assert_allclose(
            [found[f"{name}_low"], found[f"{name}_high"]], limits, atol=1e-12
        )


def test_a_stated_specificity_takes_the_first_cutoff_that_reaches_it():
    data, well = dataset(TABLE).sel(outcome="ill"), TABLE["x"][TABLE["ill"] == 0]
    found = cw.roc(data, specificity=0.8).squeeze()
    assert found["cutoff"] == min(x for x in TABLE["x"] if (well < x).mean() >= 0.8)
    fixed = cw.roc(data, cutoffs=found["cutoff"].item()).squeeze()
    assert found["sensitivity"] == fixed["sensitivity"]
    assert found["sensitivity_se"] > fixed["sensitivity_se"]


@pytest.mark.parametrize("sign", [1, -1])
def test_a_stated_sensitivity_mirrors_a_stated_specificity(sign):
    table = TABLE.assign(x=sign * TABLE["x"])
    found = cw.roc(dataset(table).sel(outcome="ill"), sensitivity=0.9).squeeze()
    cases = TABLE["x"][TABLE["ill"] == 1]
    assert sign * found["cutoff"] == max(x for x in TABLE["x"] if (cases >= x).mean() >= 0.9)
    swapped = dataset(table.assign(ill=1 - TABLE["ill"])).sel(outcome="ill")
    mirror = cw.roc(swapped, specificity=0.9).squeeze()
    for end in ("", "_se", "_low", "_high"):
        assert found[f"specificity{end}"] == pytest.approx(mirror[f"sensitivity{end}"].item())
        assert found[f"npv{end}"] == pytest.approx(mirror[f"ppv{end}"].item())
    assert "sensitivity of 90%" in cw.sentence(found)


@pytest.mark.parametrize("cases", [22, 130])
def test_the_specificity_at_a_sensitivity_among_few_cases_is_covered(cases):
    """Each marker is a study of its own."""
    ill = np.repeat([1.0, 0.0], [cases, 400])
    markers = np.random.default_rng(0).normal(size=(len(ill), 1500)) + 1.2 * ill[:, None]
    data = cohorts.cohort(markers, ill, np.ones(len(ill)), "yes/no")
    found, true = cw.roc(data, sensitivity=0.9, direction=1), norm.cdf(1.2 + norm.ppf(0.1))
    low, high = found["specificity_low"], found["specificity_high"]
    assert 0.005 < (high < true).mean() < 0.03
    if 0.9**cases > 0.025:  # All the cases may lie above the true cut-off, so nothing bounds it.
        assert (low == 0).all()
    else:
        assert 0.005 < (low > true).mean() < 0.03


def two_by_two(*counts):
    table = {"x": np.repeat([1, 1, 0, 0], counts), "ill": np.repeat([1, 0, 1, 0], counts)}
    return cw.roc(cw.dataset(table, ["x"], ["ill"]), cutoffs=1).squeeze()


def test_counts_and_likelihood_ratios_are_the_textbooks():
    found = two_by_two(81, 14, 19, 186)
    assert [found[name] for name in CELLS] == [81, 14, 19, 186]
    for name, (a, b) in zip(RATIOS, [(81, 14), (19, 186)], strict=True):
        ratio, se = (a / 100) / (b / 200), np.sqrt(1 / a - 1 / 100 + 1 / b - 1 / 200)
        expected = ratio * np.exp(1.959964 * se * np.array([0, -1, 1]))
        np.testing.assert_allclose(
            [found[name + end] for end in ("", "_low", "_high")], expected, 1e-6
        )


def test_an_empty_cell_leaves_a_likelihood_ratio_one_finite_limit():
    found = two_by_two(20, 0, 0, 30)
    assert found[RATIOS[0]] == found[f"{RATIOS[0]}_high"] == np.inf
    assert 1 < found[f"{RATIOS[0]}_low"] < 30 / 3
    assert found[RATIOS[1]] == found[f"{RATIOS[1]}_low"] == 0
    assert 3 / 20 < found[f"{RATIOS[1]}_high"] < 1
    assert "inf" not in cw.table(found, "counts", journal=True).to_string() + cw.sentence(found)


@pytest.mark.parametrize("design", [{}, {"cluster": "site"}])
def test_a_marker_in_a_panel_gets_what_it_gets_alone(design):
    table = TABLE.assign(
        a=TABLE["x"].where(TABLE["site"] > 1), b=-TABLE["score"], c=TABLE["x"].mask(TABLE["w"] == 2)
    )
    data = cw.dataset(table, ["a", "b", "c", "x"], {"y": cw.TimeToEvent("time", "ill")}, ["site"])
    options = {"horizon": HORIZON, "sensitivity": 0.8, "specificity": 0.7, **design}
    panel = cw.roc(data, **options).drop_vars("roc_stamp")
    for name in "abcx":
        alone = cw.roc(data.sel(biomarker=[name]), **options).drop_vars("roc_stamp")
        xr.testing.assert_allclose(panel.sel(biomarker=[name], point=alone["point"]), alone)


@pytest.mark.parametrize("competing", [False, True])
def test_the_methods_speak_of_competing_events_only_where_there_are_some(competing):
    found = cw.roc(dataset(TABLE, competing), horizon=HORIZON)
    assert ("competing" in cw.methods(found).partition("\n")[0]) == competing


def test_whole_weights_equal_repeated_rows():
    names = ["c", "cutoff", *MEASURES, "prevalence"]
    weighted = cw.roc(dataset(TABLE, competing=True), horizon=HORIZON, weights="w")
    plain = cw.roc(dataset(repeated(TABLE), competing=True), horizon=HORIZON)
    xr.testing.assert_allclose(weighted[names], plain[names])


def test_a_marker_with_its_own_survey_weights():
    table = TABLE.assign(own=TABLE["w"] ** 2 * (TABLE["arm"] == "a"))
    table["x"] = table["x"].where(table["own"] > 0)

    def with_survey(*design, **own):
        outcomes = {"death": cw.TimeToEvent("time", "ill")}
        return cw.dataset(
            table,
            biomarkers=["x"],
            outcomes=outcomes,
            survey=cw.Survey(*design, "stratum", "site", **own),
        )

    one, other = with_survey("w", marker_weights={"x": "own"}), with_survey("own")
    for analysis, names, options in [
        (cw.roc, ["c", "sensitivity", "ppv_low"], {"horizon": HORIZON}),
        (cw.survival, ["probability_low", "p"], {"times": [3]}),
    ]:
        found, expected = (
            analysis(data, **options)[names].reset_coords(drop=True) for data in (one, other)
        )
        xr.testing.assert_allclose(found, expected)
    assert cw.describe(one).loc["x", "median"] == cw.describe(other).loc["x", "median"]


def test_notes_and_refusals():
    limited = dataset(TABLE.assign(x=TABLE["x"].where(TABLE["x"] >= 0, "<0")))
    found = cw.roc(limited.sel(outcome="ill"), cutoffs=[-1, 0]).squeeze()
    assert "beyond the limit" in found["cutoff_note"].values[0]
    assert found["sensitivity"].notnull().values.tolist() == [False, True]
    late = cw.roc(dataset(TABLE), horizon=10_000).sel(outcome="death")
    assert "no ROC curve" in cw.sentence(late) and "<table" in cw.report(late).html
    for data, options, message in [
        (dataset(TABLE), {}, "horizon"),
        (dataset(TABLE), {"horizon": [2, 4]}, "one time"),
        (dataset(TABLE), {"horizon": 4, "specificity": 90}, "between 0 and 1"),
        (dataset(TABLE).sel(outcome="score"), {}, "yes/no"),
        (dataset(TABLE, entry=True), {"horizon": 4}, "entry"),
    ]:
        with pytest.raises(ValueError, match=message):
            cw.roc(data, **options)


def test_single_precision_changes_nothing_where_no_cutoff_is_specific_enough():
    data = dataset(TABLE.assign(x=TABLE["x"].where(TABLE["x"] <= 1.2, ">1.2"))).sel(outcome=["ill"])
    single = data.assign(marker=data["marker"].astype(np.float32))
    found, expected = (cw.roc(each, specificity=[0.9, 0.95, 0.999]) for each in (single, data))
    assert "so specific" in expected["cutoff_note"].values[0, 0, -1]
    xr.testing.assert_allclose(found, expected)
