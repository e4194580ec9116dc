"""`regress` against R's survival and cmprsk, statsmodels, and `added_value`."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xarray as xr
from scipy import stats

import concordwidgets as cw
from concordwidgets.analysis.imputation.completed import completed_datasets
from tests.analysis.descriptive.cohorts import (
    OPTIONS,
    cohort,
    dataset,
    influences,
    repeated,
    standard_error,
)

PBC = cw.examples.pbc().sel(outcome=["death"])
MAYO = ["age", "edema", "bili", "albumin", "protime"]
TABLE = cohort(300)


def multivariable(data, terms, outcome=None, **options):
    found = cw.regress(data, terms, **options).sel(fit="multivariable")
    return found.sel(outcome=outcome) if outcome else found.squeeze("outcome")


def test_the_mayo_model():
    """The values are from coxph: coefficients, the model's errors and the sandwich's."""
    coefficient, model, sandwich = np.transpose(
        [
            [0.04045317, 0.00771158, 0.00917986],
            [0.28188425, 0.22523252, 0.24927925],
            [1.01247189, 0.28975458, 0.34741484],
            [0.59544668, 0.05770054, 0.06056674],
            [-1.74379502, 0.45235894, 0.42155921],
            [1.63577784, 0.53590180, 0.64839245],
        ]
    )
    options = {"linear": "age", "categorical": "edema", "transform": "log2"}
    textbook = multivariable(PBC, MAYO, errors="model", **options).drop_sel(term="edema=0")
    assert (textbook["n"], textbook["events"]) == (416, 160)
    np.testing.assert_allclose(textbook["coefficient"], coefficient, 1e-6)
    np.testing.assert_allclose(textbook["coefficient_se"], model, 1e-5)
    np.testing.assert_allclose(textbook["p"], 2 * stats.norm.sf(abs(coefficient / model)), 1e-3)

    default = multivariable(PBC, MAYO, **options).drop_sel(term="edema=0")
    se = np.maximum(model, sandwich) * np.sqrt(416 / 410)
    np.testing.assert_allclose(default["coefficient_se"], se, 1e-5)
    upper = np.exp(coefficient + stats.t.ppf(0.975, 154) * se)
    np.testing.assert_allclose(default["ratio_high"], upper, 1e-5)


def test_steps_and_references_only_change_the_comparison():
    plain = multivariable(PBC, MAYO, linear="age", categorical="edema", transform="log2")
    transform = {"bili": "log", "albumin": "log2", "protime": "log2"}
    other = multivariable(
        PBC, MAYO, per={"age": 10, "protime": 1.1}, reference={"edema": 1}, transform=transform
    )
    b, c = plain["coefficient"].to_series(), other["coefficient"].to_series()
    factors = (c / b)[["age", "bili", "albumin", "protime"]]
    np.testing.assert_allclose(factors, [10, 1 / np.log(2), 1, np.log2(1.1)], 1e-6)
    expected = [-b["edema=1"], b["edema=0.5"] - b["edema=1"]]
    np.testing.assert_allclose(c[["edema=0", "edema=0.5"]], expected, 1e-6)
    np.testing.assert_allclose(other["joint_p"], plain["joint_p"], 1e-5)


@pytest.mark.parametrize(("outcome", "fit"), [("ill", smf.logit), ("score", smf.ols)])
def test_logistic_and_linear_models_are_those_of_statsmodels(outcome, fit):
    data, options = dataset(TABLE), {"categorical": "w", "transform": None, "errors": "model"}
    found = cw.regress(data, ["x", "w", "arm"], **options).sel(outcome=outcome)
    peer = fit(f"{outcome} ~ C(w) + arm + x", TABLE).fit(
        **({"disp": 0} if outcome == "ill" else {})
    )
    own = found.sel(fit="multivariable", term=["w=2", "w=3", "arm=b", "x"])
    np.testing.assert_allclose(own["coefficient"], peer.params[1:], 1e-6)
    np.testing.assert_allclose(
        own[["coefficient_low", "coefficient_high"]].to_array().T, peer.conf_int()[1:], 1e-5
    )
    joint = peer.wald_test(np.eye(5)[1:3], scalar=True).pvalue
    np.testing.assert_allclose(own["joint_p"].sel(term="w=2"), joint, 1e-5)
    assert own["ratio"].isnull().all() == (outcome == "score")
    counts = found["category_n"].sel(term=["w=1", "w=2", "w=3"])
    assert counts.values.tolist() == TABLE["w"].value_counts().sort_index().tolist()


def test_every_fit_has_the_same_subjects():
    named = cw.regress(PBC, {"Crude": ["bili"], "Adjusted": ["bili", "copper", "sex"]})
    listed = cw.regress(PBC, ["bili", "copper", "sex"])
    complete = PBC.isel(subject=PBC["marker"].sel(biomarker="copper").notnull().values)
    alone = multivariable(complete, ["bili"])["coefficient"].item()
    assert named["n"] == 310
    for found in (named.sel(fit="Crude"), listed.sel(fit="univariable")):
        assert found["coefficient"].sel(term="bili").item() == pytest.approx(alone)
    assert named["coefficient"].sel(term="copper", fit="Crude").isnull()


@pytest.mark.parametrize(
    "options", [{}, {"horizon": "5 years"}, {"by": "hormon"}, {"strata": "meno"}]
)
def test_a_markers_ratio_is_that_of_added_value(options):
    data, names = cw.examples.gbsg().sel(biomarker=["pgr"]), ["coefficient", "coefficient_se", "p"]
    names += ["interaction_p"] if "by" in options else []
    added = cw.added_value(data, ["age", "size"], **options).squeeze()
    found = multivariable(data, ["age", "size", "pgr"], **options).sel(term="pgr")
    for name in names:
        np.testing.assert_allclose(found[name], added[name], 1e-5, err_msg=name)


def test_a_spline_is_read_at_its_quartiles_and_tested_against_the_value():
    """The same columns are built here by hand, and fitted by statsmodels."""
    rng = np.random.default_rng(0)
    x = rng.lognormal(size=200)
    table = pd.DataFrame({"x": x, "y": np.log(x) + rng.normal(size=200)})
    found = multivariable(cw.dataset(table, ["x"], ["y"]), "x", spline="x", errors="model")
    score = stats.norm.ppf((stats.rankdata(x) - 0.5) / 200)
    a, b, c = np.quantile(score, [0.1, 0.5, 0.9])

    def columns(values):
        z = np.interp(values, np.sort(x), np.sort(score))
        cubes = np.maximum(z - np.array([[a], [b], [c]]), 0) ** 3
        bend = np.array([1, -(c - a) / (c - b), (b - a) / (c - b)]) @ cubes
        return np.column_stack([np.ones(len(z)), z, bend, values])

    peer, row = sm.OLS(table["y"], columns(x)).fit(), found.squeeze("term")
    ends = np.array([row["upper"], row["lower"]])
    np.testing.assert_allclose(ends, np.quantile(x, [0.75, 0.25]), atol=0.1)
    contrast = peer.t_test(np.subtract(*columns(ends)))
    np.testing.assert_allclose(
        [row["coefficient"], row["p"]], [contrast.effect[0], contrast.pvalue], 1e-6
    )
    np.testing.assert_allclose(row["joint_p"], peer.f_pvalue, 1e-6)
    np.testing.assert_allclose(row["curvature_p"], peer.f_test(np.eye(4)[1:3]).pvalue, 1e-6)
    curve = peer.predict(columns(row["curve_value"].values))
    np.testing.assert_allclose(row["curve"], curve - curve[9], atol=1e-8)


def test_a_mostly_tied_number_is_compared_with_its_other_values():
    rng = np.random.default_rng(0)
    packs = np.where(np.arange(400) < 320, 0, rng.integers(1, 60, 400))
    table = pd.DataFrame({"packs": packs, "y": packs / 30 + rng.normal(size=400), "m": 1.0})
    row = multivariable(cw.dataset(table, ["m"], ["y"], ["packs"]), "packs").squeeze("term")
    assert row["lower"] == 0 and row["upper"] == pytest.approx(np.median(packs[320:]), abs=2)
    assert row["coefficient_low"] < row["upper"] / 30 < row["coefficient_high"]


def test_periods():
    """The values are from coxph, for pgr in Rotterdam before and after day 1826."""
    data = cw.examples.rotterdam().sel(outcome=["recurrence"])
    options = {"linear": "age", "errors": "model"}
    found = multivariable(data, ["pgr", "age", "size"], periods=[1826], **options).sel(term="pgr")
    np.testing.assert_allclose(found["period_coefficient"], [-0.196963, 0.167598], atol=1e-6)
    np.testing.assert_allclose(found["period_coefficient_se"], [0.031933, 0.057021], atol=1e-6)
    assert found["coefficient"] == pytest.approx(-0.112079, abs=1e-6)
    assert found["proportional_p"] < 1e-6 and found["period_events"].sum() == found["events"]
    assert found["trend_high"][2] < 0 < found["trend_low"][-2]
    cut = multivariable(data, ["pgr", "age", "size"], horizon=1826, **options).sel(term="pgr")
    assert cut["coefficient"] == pytest.approx(-0.196963, abs=1e-6)


def test_groups_and_subgroups():
    """The values are from coxph, for pgr in GBSG without and with hormone therapy."""
    data, options = cw.examples.gbsg(), {"linear": "nodes", "errors": "model"}
    found = multivariable(data, ["pgr", "nodes"], by="hormon", **options)
    pgr = found.sel(term="pgr")
    np.testing.assert_allclose(pgr["coefficient"], [-0.326717, -0.647299], atol=1e-6)
    np.testing.assert_allclose(pgr["coefficient_se"], [0.076720, 0.121377], atol=1e-6)
    assert 0.01 < pgr["interaction_p"] < 0.05
    assert pgr["interaction_p_adjusted"] == 2 * pgr["interaction_p"]
    within = multivariable(data, ["pgr", "nodes"], subgroups=["hormon", "age", "grade"], **options)
    assert within["factor_level"].values.tolist() == ["0", "1", "<53", "≥53", "1", "2", "3"]
    by_hormon = within.sel(term="pgr", subgroup=["hormon=0", "hormon=1"])
    np.testing.assert_allclose(by_hormon["subgroup_coefficient"], pgr["coefficient"])
    np.testing.assert_allclose(by_hormon["interaction_p"], pgr["interaction_p"])
    np.testing.assert_allclose(by_hormon["interaction_p_adjusted"], 3 * pgr["interaction_p"])


def test_an_interaction_of_categories_is_that_of_a_saturated_model():
    found = multivariable(dataset(TABLE), "w", "ill", categorical="w", by="arm", errors="model")
    peer = smf.logit("ill ~ C(w) * arm", TABLE).fit(disp=0)
    expected = peer.wald_test(np.eye(6)[4:], scalar=True).pvalue
    np.testing.assert_allclose(found["interaction_p"], expected, 1e-5)


@pytest.mark.parametrize(
    ("marker", "expected"),
    [
        ("hgb", {"coefficient": -0.263327, "competing_coefficient": -0.288993}),
        ("hgb", {"fine_gray_coefficient": -0.03508, "fine_gray_coefficient_se": 0.09783}),
        ("mspike", {"fine_gray_coefficient": 0.54779, "fine_gray_coefficient_se": 0.09574}),
    ],
)
def test_competing_events(marker, expected):
    """The values are from coxph and finegray."""
    data = cw.examples.mgus2().sel(outcome=["progression before death"])
    found = multivariable(data, ["age", "sex", marker], linear="age", errors="model")
    for name, value in expected.items():
        assert found[name].sel(term=marker) == pytest.approx(value, abs=6e-6)


def test_fine_and_gray_are_left_out_where_a_term_decides_the_censoring():
    data = cw.examples.mgus2().sel(outcome=["progression before death"])
    data = data.assign_coords(era=("subject", pd.qcut(data["dxyr"].values, 5, labels=False)))
    found = cw.regress(data, ["sex", "dxyr"], linear="dxyr").squeeze("outcome")
    assert found["coefficient"].sel(term="dxyr").notnull().all()
    assert found["fine_gray_coefficient"].sel(term="dxyr").isnull().all()
    assert "'dxyr' predicts censoring" in found["fine_gray_note"].sel(term="dxyr").values[0]
    assert found["fine_gray_coefficient"].sel(term="sex=M", fit="univariable").notnull()
    mended = multivariable(data, ["sex", "dxyr"], linear="dxyr", censoring_by="era")
    assert mended["fine_gray_coefficient"].sel(term="dxyr").notnull()


def test_delayed_entry_leaves_the_cause_specific_models():
    found = multivariable(dataset(TABLE, True, True), "x", "death", transform=None)
    for name, code in {"coefficient": 1, "competing_coefficient": 2}.items():
        late = {"entry": TABLE["entry"] + 0.5, "ties": "efron"}
        peer = sm.PHReg(TABLE["time"], TABLE[["x"]], TABLE["status"] == code, **late).fit()
        np.testing.assert_allclose(found[name], peer.params, 1e-6)
    assert found["fine_gray_ratio"].isnull() and "delayed entry" in found["fine_gray_note"].item()


@pytest.mark.parametrize("design", OPTIONS)
def test_a_designs_errors_are_those_of_its_influences(design):
    columns = np.column_stack([np.ones(len(TABLE)), TABLE["x"], TABLE["arm"] == "b"])

    def slopes(weight):
        return np.linalg.solve(columns.T * weight @ columns, columns.T * weight @ TABLE["score"])[
            1:
        ]

    data, weight = dataset(TABLE, survey=design == "survey"), TABLE["w"].values * 1.0
    found = multivariable(data, ["x", "arm"], "score", transform=None, **OPTIONS[design])
    found = found.sel(term=["x", "arm=b"])
    np.testing.assert_allclose(found["coefficient"], slopes(weight))
    expected = standard_error(influences(slopes, weight), TABLE, design)
    np.testing.assert_allclose(found["coefficient_se"], expected, 1e-6)


def test_whole_weights_equal_repeated_rows():
    names = ["coefficient", "competing_coefficient", "fine_gray_coefficient"]
    weighted = cw.regress(dataset(TABLE, competing=True), ["x", "arm"], weights="w")
    plain = cw.regress(dataset(repeated(TABLE), competing=True), ["x", "arm"])
    xr.testing.assert_allclose(weighted[names], plain[names])


def test_imputations_are_pooled_by_rubins_rules():
    imputed, options = cw.impute(PBC, m=3), {"linear": "age", "transform": "log2"}
    terms = ["age", "bili", "copper"]
    pooled = multivariable(imputed, terms, **options)
    each = [multivariable(completed, terms, **options) for completed in completed_datasets(imputed)]
    b, se = (np.array([x[name] for x in each]) for name in ("coefficient", "coefficient_se"))
    np.testing.assert_allclose(pooled["coefficient"], b.mean(axis=0), 1e-6)
    total = (se**2).mean(axis=0) + 4 / 3 * b.var(axis=0, ddof=1)
    np.testing.assert_allclose(pooled["coefficient_se"] ** 2, total, 1e-5)
    complete = multivariable(PBC, terms, **options)
    np.testing.assert_allclose(pooled["unimputed_coefficient"], complete["coefficient"])
    assert (pooled["n"], pooled["unimputed_n"]) == (418, 310)


def test_a_result_is_saved_whole(tmp_path):
    found = cw.regress(
        dataset(TABLE, competing=True), ["x", "w"], by="arm", periods=[5], spline="x"
    )
    cw.save(found, tmp_path / "result.nc")
    xr.testing.assert_identical(cw.load(tmp_path / "result.nc"), found)
