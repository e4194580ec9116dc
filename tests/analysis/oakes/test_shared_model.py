"""What the regression shares with the other models: coding, errors, privacy and pooling."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
import xarray as xr
from numpy.testing import assert_allclose

import concordwidgets as cw

SURVEY = cw.Survey("weight", "stratum", "psu")


@pytest.mark.parametrize("errors", ["larger", "model"])
@pytest.mark.parametrize(("response", "family"), [("score", "gaussian"), ("ill", "binomial")])
@pytest.mark.parametrize("design", ["none", "weights", "cluster", "survey"])
def test_added_value_gives_the_same_model(exposures, design, response, family, errors):
    table = exposures.assign(
        seen=pd.Timestamp("2020-01-01") + pd.to_timedelta(exposures.index * 7 % 365, "D"),
        carrier=(exposures.index % 17 == 0) * 1.0,
        family=exposures.index // 4,
    )
    table.loc[:1, "sex"] = "other"
    table.loc[:1, "ill"] = 0, 1
    survey = {"survey": SURVEY} if design == "survey" else {}
    covariates = ["sex", "age", "seen", "family", *([] if survey else ["weight"])]
    data = cw.dataset(table, ["zinc", "carrier"], [response], covariates, **survey)
    options = {"weights": {"weights": "weight"}, "cluster": {"cluster": "family"}}.get(design, {})
    base, options = ["sex", "age", "seen"], options | {"errors": errors}
    ours = cw.oakes(data, covariates=base, family=family, linear=True, **options)
    theirs = cw.added_value(data, base, linear=["age", "seen"], transform=None, **options)
    for own, other in ("slope", "coefficient"), ("slope_se", "coefficient_se"), ("df", "df"):
        assert_allclose(ours[own], theirs[other], rtol=1e-6, err_msg=own)


def test_a_rare_predictor_with_a_skewed_response_keeps_the_level():
    random, null, real = np.random.default_rng(0), [], []
    for _ in range(40):
        table = pd.DataFrame(1 * (random.random((400, 50)) < 0.04)).add_prefix("m")
        y = random.lognormal(size=400)
        p = cw.oakes(cw.dataset(table.assign(y=y, z=y + 3 * table["m0"]), "m*", ["y", "z"]))["p"]
        null, real = [*null, *p.values[:, 0]], [*real, p.values[0, 1]]
    assert np.mean(np.array(null) < 0.05) < 0.05  # The sandwich alone gives 14%.
    assert np.mean(np.array(real) < 0.05) > 0.9


@pytest.fixture
def echoed():
    random, n = np.random.default_rng(0), 600
    table = pd.DataFrame({"crp": random.lognormal(size=n), "age": random.normal(size=n)})
    table["echo"] = np.log(table["crp"]) + 0.5 * random.normal(size=n)
    table["y"] = np.log(table["crp"]) + table["age"] + 0.2 * random.normal(size=n)
    return table.assign(few=table["echo"].where(table.index < 24))


def test_a_covariate_is_the_base_models_curve_so_its_echo_is_no_finding(echoed):
    data = cw.dataset(echoed, ["echo"], ["y"], ["crp", "age"])
    curved, straight = (cw.oakes(data, covariates=["crp", "age"], linear=x) for x in (None, True))
    assert straight["p"] < 0.001 and curved["p"] > 0.05
    theirs = cw.added_value(data, ["crp", "age"], transform=None)
    for own, other in ("slope", "coefficient"), ("slope_se", "coefficient_se"), ("df", "df"):
        assert_allclose(curved[own], theirs[other], rtol=1e-6)
    assert cw.table(curved, "terms")["term"].tolist() == [
        "(intercept)",
        "(predictor)",
        "crp",
        "age",
    ]


def test_a_curves_coefficient_is_its_mean_slope_and_it_predicts(echoed):
    data = cw.dataset(echoed, ["echo", "few"], ["y"], ["crp", "age"])
    fit = cw.oakes(data, covariates=["crp", "age"], per_subject=True).squeeze("response")
    low, high = echoed["crp"].quantile([0.25, 0.75])
    slopes = fit["coefficient"].sel(predictor="echo", term=["crp", "age"])
    assert_allclose(slopes, [np.log(high / low) / (high - low), 1], atol=0.06)
    at = {"echo": 0, "few": 0, "crp": np.array([0.5, 1, 2, 5]), "age": 1}
    for each in fit, fit.sortby("term"):
        line = cw.predict(each, at).squeeze("response")
        assert_allclose(line["prediction"][0], np.log(at["crp"]) + 1, atol=0.15)
        assert (line["prediction_se"][0] > 0.01).all() and (line["prediction_se"][0] < 0.1).all()
    # The stored curves give the subjects' own fitted values, but for the few at the very ends.
    own = cw.predict(fit, echoed[["echo", "crp", "age"]])["prediction"].values.ravel()
    assert np.quantile(abs(own - fit["fitted"][0].values), 0.95) < 0.05
    # With 24 subjects the curves are straightened, and the fit still predicts.
    assert "lines in their normal scores" in fit["note"][1].item() and fit["df"][1] == 20
    assert np.isfinite(line["prediction_high"][1]).all()
    copy = cw.dataset(echoed.assign(few=2 * echoed["crp"])[:12], ["few"], ["y"], ["crp", "age"])
    assert "collinear" in cw.oakes(copy, covariates=["crp", "age"])["note"].item()
    stored = json.loads(fit.attrs["curves"])["crp"]
    assert not np.isin([*stored["grid"], *stored["quartiles"]], echoed["crp"]).any()


def test_a_date_enters_as_days(exposures):
    days = exposures.index.to_numpy() * 7 % 365
    table = exposures.assign(
        days=days, seen=pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")
    )
    data = cw.dataset(table, ["zinc"], ["score"], ["days", "seen"])
    dated, counted = (cw.oakes(data, covariates=name) for name in ("seen", "days"))
    assert_allclose(dated["coefficient"][..., 1:], counted["coefficient"][..., 1:])
    ours = cw.predict(dated, {"zinc": 1, "seen": np.datetime64("2020-01-11")})
    xr.testing.assert_allclose(ours, cw.predict(counted, {"zinc": 1, "days": 10}))
    assert "seen, per day" in cw.table(dated, "terms", journal=True)["Term"].tolist()


@pytest.mark.parametrize("method", ["tail_free", "cox"])
def test_subjects_who_cannot_move_the_slope_are_not_counted_as_used(exposures, study, method):
    fit = cw.oakes(study(exposures), "lead", "score", "sex", method=method)
    assert fit["n_used"] == fit["n"] - fit["n_censored"] and fit["method"] == "complete_case"
    assert (
        cw.oakes(study(exposures), "smoke", "score", method=method, resamples=20)["n_used"] == 480
    )


def test_poisson_refuses_a_yes_or_no_with_other_codes(exposures, study):
    with pytest.raises(ValueError, match="only the values 1.* 2"):
        cw.oakes(study(exposures.assign(ill=exposures["ill"] + 1)), "zinc", "ill", family="poisson")
    options = {"family": "poisson", "transform": "log"}
    risks = cw.oakes(study(exposures), "zinc", "ill", **options)
    textbook = cw.oakes(study(exposures), "zinc", "ill", errors="model", **options)
    assert risks["slope_se"] < 0.8 * textbook["slope_se"]  # A yes or no varies less than a count.


@pytest.mark.parametrize("role", ["covariates", "strata"])
def test_a_small_category_is_adjusted_for_but_never_stored(exposures, study, role, tmp_path):
    exposures.loc[:1, "sex"] = "a secret"  # which would be the reference
    fit = cw.oakes(study(exposures), "zinc", "score", **{role: "sex"})
    expected = smf.ols("score ~ zinc + C(sex, Treatment('f'))", exposures).fit().params
    assert fit["term"].values.tolist() == ["(intercept)", "(predictor)", "sex=m"]
    assert_allclose(fit["coefficient"][0, 0], expected.iloc[[0, 3, 2]])
    cw.save(fit, tmp_path / "fit.nc")
    assert b"secret" not in (tmp_path / "fit.nc").read_bytes()
    assert np.isfinite(cw.predict(fit, [1.0])["prediction_high"]).all()


@pytest.mark.parametrize(("small", "blank"), [("m", [2]), ("f", [0, 2])])
def test_a_category_that_is_small_in_one_fit_has_no_coefficient_there(
    exposures, study, small, blank
):
    exposures.loc[exposures.index[exposures["sex"] == small][3:], "zinc"] = np.nan
    fit = cw.oakes(study(exposures), ["zinc", "lead"], "score", "sex").squeeze()
    for name in "coefficient", "complete_case_coefficient", "coefficient_low":
        assert np.flatnonzero(fit[name][0].isnull()).tolist() == blank
        assert fit[name][1].notnull().all()


def test_no_stored_value_is_one_subjects():
    random, n = np.random.default_rng(0), 201
    t, end = random.exponential([[1], [2]], (2, n))
    table = pd.DataFrame({"x": np.minimum(t, end), "over": t > end, "y": t + random.normal(size=n)})
    table["plain"], table["lone"] = random.lognormal(size=n), np.arange(n) == 7
    markers = [cw.Censored("x", "over", side="right"), "plain"]
    data = cw.dataset(table, markers, ["y"], ["lone"])
    options = {"method": "likelihood", "distribution": "weibull", "groups": 4, "spline": True}
    fit = cw.oakes(data, covariates="lone", **options)
    stored = np.concatenate([x.values.ravel() for x in fit.values() if x.dtype.kind == "f"])
    assert not np.isclose(
        stored[:, None], table[["x", "plain", "y"]].values.ravel(), 1e-12, 0
    ).any()
    assert fit["coefficient"].sel(term="lone").isnull().all()
    cell = fit.sel(predictor="plain", response="y")  # The cuts that are shown give the groups.
    group = np.searchsorted(cell["group_from"][1:], table["plain"], "right")
    assert np.bincount(group).tolist() == cell["group_n"].values.tolist()


@pytest.mark.parametrize("site", ["a", "c"])
def test_a_category_without_events_is_named_and_the_others_decide(exposures, site):
    table = exposures.assign(site=np.array(["a", "b", "c"])[exposures.index % 3])
    table.loc[table["site"] == site, "ill"] = 0
    data = cw.dataset(table, ["zinc"], ["ill"], ["site", "age"])
    options = {"covariates": ["site", "age"], "family": "binomial", "linear": True}
    fit = cw.oakes(data, **options).squeeze()
    others = cw.oakes(data.isel(subject=(table["site"] != site).to_numpy()), **options)
    assert f"'site' = {site}" in fit["note"].item() and np.isnan(
        fit["coefficient"].sel(term="site=c")
    )
    assert np.isnan(fit["intercept"]) == (site == "a")
    for name in "slope", "slope_se":
        assert fit[name].item() == pytest.approx(others[name].item(), rel=1e-3)


@pytest.mark.parametrize("codes", [["f", "m"], [0, 1]])
def test_a_fit_of_women_is_not_adjusted_for_sex(exposures, study, codes):
    women = (exposures["sex"] == "f").to_numpy()
    table = exposures.assign(sex=np.where(women, *codes))
    for data in study(table).isel(subject=women), study(table.assign(zinc=table.zinc.where(women))):
        fit = cw.oakes(data, "zinc", "score", ["sex", "age"])
        for text in cw.sentence(fit), cw.methods(fit), cw.table(fit).attrs["basis"]:
            assert "adjusted for age" in text and "sex" not in text


def test_imputations_are_pooled_by_rubins_rules(exposures, study):
    random, tables = np.random.default_rng(0), []
    for _ in range(4):
        zinc, age = (random.permutation(exposures[name]) for name in ("zinc", "age"))
        filled = exposures.index % 5 == 0
        tables.append(exposures.assign(zinc=exposures.zinc.mask(filled, zinc)))
        tables[-1]["age"] = exposures["age"].mask(exposures.index % 7 == 0, age)
    datasets = [study(each) for each in tables]
    imputed = xr.concat(
        datasets, pd.Index(range(4), name="imputation"), ["marker"], "different", compat="equals"
    )
    options = {"covariates": "age", "groups": 3, "spline": True, "by": "sex", "sensitivity": True}
    curved = cw.oakes(imputed, "zinc", "score", "age")
    assert curved["covariance"].notnull().all() and curved["slope_fmi"] > 0
    options["linear"] = True  # Each dataset alone would have its own curve.
    pooled = cw.oakes(imputed, ["zinc", "smoke"], "score", **options)
    each = xr.concat([cw.oakes(x, ["zinc", "smoke"], "score", **options) for x in datasets], "m")
    variance = (each["coefficient_se"] ** 2).mean("m") + 1.25 * each["coefficient"].var("m", ddof=1)
    assert_allclose(pooled["slope"], each["slope"].mean("m"))
    assert_allclose(pooled["coefficient_se"] ** 2, variance)
    assert_allclose(pooled["covariance"].values.diagonal(axis1=-2, axis2=-1), variance)
    assert (pooled["df"] < each["df"].mean("m")).all() and "imputation" not in pooled.dims
    for name in "interaction_p", "trend_p", "nonlinear_p":
        assert pooled[name].notnull().all()
    assert_allclose(pooled["group_to"], each["group_to"][0])
    assert "<table" in cw.report(pooled).html
