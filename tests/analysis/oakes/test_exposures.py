"""Logs, several exposures, groups, splines and logistic models, against statsmodels."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
import xarray as xr
from numpy.testing import assert_allclose
from scipy import stats

import concordwidgets as cw


def ols(formula, rows):
    return smf.ols(formula, rows).fit(cov_type="HC3", use_t=True)


def larger_error(fit):
    return np.maximum(fit.bse, fit.model.fit().bse)


def larger_p(fit):
    return np.maximum(fit.pvalues, fit.model.fit().pvalues)


@pytest.mark.parametrize("transform", ["log", "log2", "log10"])
def test_a_transform_moves_the_limits_with_the_values(exposures, study, transform):
    log = getattr(np, transform)
    logged = study(exposures.assign(smoke=log(exposures["smoke"])))
    for options, by_hand in ({}, {}), ({"method": "likelihood"}, {"distribution": "normal"}):
        found = cw.oakes(study(exposures), "smoke", "score", transform=transform, **options)
        expected = cw.oakes(logged, "smoke", "score", **options, **by_hand)
        assert_allclose(found["coefficient"], expected["coefficient"])
    ours, theirs = cw.predict(found, [1, 8]), cw.predict(expected, log([1, 8]))
    assert_allclose(ours["prediction"], theirs["prediction"])
    assert ours["value"].values.ravel().tolist() == [1, 8]


def test_a_value_with_no_logarithm_is_named(exposures, study):
    exposures.loc[7, "zinc"] = 0
    with pytest.raises(ValueError, match="'zinc' is 0 for subjects 7,"):
        cw.oakes(study(exposures), transform="log2")
    with pytest.raises(ValueError, match="'zinc' is 0 for subjects 7,"):
        cw.oakes(study(exposures), "lead", covariates="zinc", transform={"zinc": "log"})
    with pytest.raises(ValueError, match="holds categories"):
        cw.oakes(study(exposures), "lead", covariates="sex", transform={"sex": "log"})


def test_several_exposures_and_a_censored_covariate(exposures, study):
    data, rows = study(exposures), exposures.query("not lead_under and not smoke_under")
    expected = ols("score ~ np.log2(lead) + np.log2(smoke) + np.log2(zinc) + age", rows)
    joint = cw.oakes(
        data, None, "score", "age", transform="log2", joint=True, linear=True
    ).squeeze()
    assert_allclose(joint["slope"], expected.params[1:4])
    assert_allclose(joint["slope_se"], larger_error(expected)[1:4])
    assert (joint["n"] == 480).all() and (joint["n_used"] == len(rows)).all()

    logs = dict.fromkeys(["lead", "smoke", "zinc"], "log2")
    adjusted = cw.oakes(
        data, "lead", "score", ["smoke", "zinc", "age"], transform=logs, linear=True
    ).squeeze()
    assert_allclose(adjusted["coefficient"], expected.params)
    assert adjusted["n"] == 480 and adjusted["n_used"] == len(rows)
    at = {"lead": 2.0, "smoke": 3.0, "zinc": 4.0, "age": 50.0}
    for fit in joint, adjusted:
        assert_allclose(cw.predict(fit, at)["prediction"], expected.predict(pd.DataFrame([at]))[0])


def test_an_exposure_that_is_also_a_covariate_is_fitted_once(exposures, study):
    panel = cw.oakes(
        study(exposures), ["zinc", "lead"], "score", ["lead", "age"], groups=3, linear=True
    )
    found = panel.sel(predictor=["lead"])
    alone = cw.oakes(study(exposures), "lead", "score", "age", groups=3, linear=True)
    for name in "slope", "slope_se", "group_difference":
        assert_allclose(found[name], alone[name])
    assert_allclose(*(cw.predict(fit, [2])["prediction"] for fit in (found, alone)))
    assert "adjusted for age." in cw.sentence(found)
    assert cw.table(found, "terms")["term"].tolist() == ["(intercept)", "(predictor)", "age"]


def test_groups_put_the_undetected_lowest(exposures, study):
    fit = cw.oakes(
        study(exposures), "lead", "score", "age", transform="log2", linear=True, groups=4
    ).squeeze()
    under = exposures["lead_under"]
    group = pd.qcut(exposures["lead"].mask(under), 3, labels=False).fillna(-1) + 1
    assert fit["group_n"][0] == fit["group_censored"][0] == under.sum() > 120
    assert np.abs(fit["group_n"] - group.value_counts().sort_index().to_numpy()).max() <= 1
    assert fit["group_to"][0].item() == pytest.approx(0.7)

    cuts = fit["group_from"].values[1:] * (1 - 1e-12)
    rows = exposures.assign(group=np.where(under, 0, cuts.searchsorted(exposures["lead"])))
    apart, trend = ols("score ~ C(group) + age", rows), ols("score ~ group + age", rows)
    assert_allclose(fit["group_difference"][1:], apart.params[1:4])
    assert_allclose(fit["group_p"][1:], larger_p(apart)[1:4])
    assert fit["trend_p"].item() == pytest.approx(larger_p(trend)["group"])


def test_groups_with_a_high_limit_a_top_code_and_ties(exposures, study):
    exposures.loc[0, ["lead", "lead_under"]] = 9.0, True  # A diluted sample fits no group.
    table = exposures.assign(zinc=exposures["ill"] + 1.0)
    fit = cw.oakes(study(table), ["lead", "zinc"], "score", groups=4, spline=True).squeeze()
    assert fit["group_n"].sum("exposure_group").values.tolist() == [479, 480]
    assert fit["group_to"][0, 0] == 0.7 and fit["group_n"][1].count() == 2
    assert "No spline" in fit["note"][1].item() and np.isfinite(fit["slope"]).all()

    table = exposures.assign(age=exposures["age"].clip(upper=61), old=exposures["age"] > 61)
    data = cw.dataset(table, [cw.Censored("age", "old", side="right")], ["score"])
    top = cw.oakes(data, groups=3).squeeze()
    assert top["group_n"].sum() == 480 and top["group_censored"][-1] == table["old"].sum()


def test_the_spline_is_patsys_natural_spline(exposures, study):
    fit = cw.oakes(study(exposures), "lead", "score", "sex", transform="log", spline=True).squeeze()
    rows = exposures.query("not lead_under").assign(x=lambda rows: np.log(rows["lead"]))
    low, median, high = np.quantile(rows["x"], [0.1, 0.5, 0.9])
    basis = f"cr(x, knots=[{median}], lower_bound={low}, upper_bound={high})"
    expected = ols(f"score ~ 0 + {basis} + I(1.0 * (sex == 'm'))", rows)
    grid = pd.DataFrame(
        {"x": np.log(np.r_[fit["spline_value"], fit["spline_reference"]]), "sex": "f"}
    )
    curve = expected.predict(grid).to_numpy()
    assert_allclose(fit["spline_difference"], curve[:-1] - curve[-1], atol=1e-9)
    # The basis holds the curve's values at the knots, which a line would put on a line.
    bend = [high - median, low - high, median - low, 0]
    tests = (each.t_test(bend).pvalue for each in (expected, expected.model.fit()))
    assert fit["nonlinear_p"].item() == pytest.approx(max(tests))
    assert np.log(fit["spline_reference"].item()) == pytest.approx(median, abs=0.01)


def test_one_limit_and_the_model_beside_it(exposures, study):
    data = study(exposures)
    default = cw.oakes(data, None, "score", transform="log2").squeeze()
    assert default["one_limit"].values.tolist() == [True, False, False]
    assert default["method"].values.tolist() == ["complete_case", "guarded", "complete_case"]
    assert default["n_used"].values.tolist() == [(~exposures["lead_under"]).sum(), 480, 480]

    model = cw.oakes(data, "lead", "score", transform="log2", method="likelihood").squeeze()
    assert model["slope_se"] < 0.75 * model["complete_case_se"] and model["agreement_p"] > 0.05
    edges, logs = model["edge_value"].values, np.log2(exposures["lead"])
    below = [(exposures["lead_under"] | (logs < edge)).mean() for edge in edges]
    assert_allclose(model["measured_share"], below)
    assert_allclose(model["model_share"], stats.norm.cdf(edges, model["location"], model["shape"]))


def test_a_filled_in_fraction_of_the_limit_does_not_bias_the_likelihood(exposures, study):
    filled = exposures.assign(lead=exposures["lead"].mask(exposures["lead_under"], 0.7 / 2))
    true, found = (
        cw.oakes(study(each), "lead", "score", transform="log2", method="likelihood").squeeze()
        for each in (exposures, filled)
    )
    assert abs(found["slope"] - true["slope"]) < 0.05 * true["slope_se"]
    assert "taken as the limit" in found["note"].item() and true["note"] == ""
    whole = exposures.assign(lead=np.ceil(exposures["lead"]), lead_under=exposures["lead"] <= 1)
    rounded = cw.oakes(study(whole), "lead", "score", transform="log2", method="likelihood")
    assert "taken as the limit" not in rounded["note"].item()


def test_a_joint_likelihood_models_only_the_censored_predictor(exposures, study):
    options = {"transform": "log2", "method": "likelihood", "joint": True}
    fit = cw.oakes(study(exposures), ["zinc", "lead"], "score", **options).squeeze()
    assert fit["model_share"].notnull().any("edge").values.tolist() == [False, True]


@pytest.mark.parametrize("competing", [False, True])
def test_groups_of_a_time_are_cut_by_its_events(competing):
    table = cw.examples.table("pbc")
    table["status"] = table["status"].replace(1, int(competing))
    outcomes = {"death": cw.TimeToEvent("time", "status", 2, competing=[1] * competing or None)}
    fit = cw.oakes(cw.dataset(table, ["albumin"], outcomes), "death", "albumin", groups=3).squeeze()
    sizes = (fit["group_n"] - fit["group_censored"]).values
    if not competing:  # Follow-up past the last death counts too.
        sizes[-1] += (table["time"] > table["time"][table["status"] == 2].max()).sum()
    assert np.ptp(sizes) <= 2
    later = (table["status"] != 2) & (table["time"] >= fit["group_from"][-1].item())
    assert fit["group_censored"].sum() == (0 if competing else later.sum())


def test_a_wrong_model_for_the_predictor_is_noticed():
    fit = cw.oakes(
        cw.examples.pbc(), "death", "stage", method="likelihood", distribution="exponential"
    )
    assert fit["agreement_p"] < 0.05 and "differs from the complete-case" in fit["note"].item()


def test_a_logistic_fit_names_its_yes(exposures, study):
    expected = cw.oakes(study(exposures), "lead", "ill", family="binomial")
    coded = study(exposures.assign(ill=2 - exposures["ill"]))
    with pytest.raises(ValueError, match="must be 0 or 1.*event="):
        cw.oakes(coded, "lead", "ill", family="binomial")
    with pytest.raises(ValueError, match="has no value 3"):
        cw.oakes(coded, "lead", "ill", family="binomial", event=3)
    with pytest.raises(ValueError, match="must be 0 or 1"):  # A code for "unknown" is not a no.
        cw.oakes(coded, "lead", "visits", family="binomial", event=1)
    for event, sign in (1, 1), ({"ill": 2}, -1):
        fit = cw.oakes(coded, "lead", "ill", family="binomial", event=event)
        assert_allclose(fit["ratio"], np.exp(sign * expected["slope"]))
    assert fit["modelled"].item() == "2" and expected["modelled"].item() == "1"

    table = exposures.assign(ill=np.where(exposures["ill"], "ill", "well"))
    graded = cw.dataset(table, ["zinc"], [cw.Ordered("ill", ["well", "ill"])])
    first, second = (cw.oakes(graded, family="binomial", event=event) for event in (None, "well"))
    assert (first["modelled"].item(), second["modelled"].item()) == ("ill", "well")
    assert_allclose(first["ratio_low"], 1 / second["ratio_high"])


@pytest.mark.parametrize("role", ["covariates", "strata"])
def test_ordered_categories_keep_their_order(exposures, role):
    levels = ["low", "middle", "high"]
    table = exposures.assign(school=np.array(levels)[exposures.index % 3])
    data = cw.dataset(table, ["zinc"], ["score"], [cw.Ordered("school", levels)])
    assert cw.oakes(data, **{role: "school"})["term"].values[2:].tolist() == [
        "school=middle",
        "school=high",
    ]


@pytest.mark.parametrize("joint", [False, True])
def test_predictions_read_labels(exposures, study, joint):
    fit = cw.oakes(study(exposures), ["zinc", "lead"], "score", ["sex", "age"], joint=joint)
    at = {"zinc": 1.0, "lead": 2.0, "sex": "m", "age": 50}
    expected = cw.predict(fit, at)
    for changed in fit.sortby("term"), fit.sortby("term_2", ascending=False), fit.transpose():
        xr.testing.assert_allclose(cw.predict(changed, at), expected)
    xr.testing.assert_allclose(
        cw.predict(fit.sortby("predictor"), at), expected.sortby("predictor")
    )
    xr.testing.assert_allclose(cw.predict(fit, pd.Series(at)), expected)
    column = pd.Series([1.0, 2.0], name="lead")
    xr.testing.assert_allclose(cw.predict(fit, column), cw.predict(fit, {"lead": [1, 2]}))
    for lost in fit.drop_sel(term="age"), fit.isel(term=[0, 2, 3]), fit.sel(term="age"):
        with pytest.raises(ValueError, match="every term"):
            cw.predict(lost, at)
    assert cw.predict(fit.where(fit["coefficient_p"] < 0.001), at)["prediction"].isnull().all()


def test_a_hundred_strata_take_little_more_memory_than_two():
    random, n = np.random.default_rng(0), 50_000
    t, end = random.exponential([[1], [2]], (2, n))
    table = pd.DataFrame({"x": np.minimum(t, end), "over": t > end, "y": t + random.normal(size=n)})
    table = table.assign(two=table.index % 2, hundred=table.index % 100)
    data = cw.dataset(table, [cw.Censored("x", "over", side="right")], ["y"], ["two", "hundred"])
    peaks = []
    for strata in "two", "two", "hundred":
        tracemalloc.start()
        assert cw.oakes(data, strata=strata)["method"] == "guarded"
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]
