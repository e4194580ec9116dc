"""Groups side by side, several adjustment sets, and the sensitivity to censored values."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
import xarray as xr
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.stats.multitest import multipletests

import concordwidgets as cw
from benchmarks.simulations import oakes_comparisons

MODELS = {"Crude": [], "Basic": ["sex"], "Full": ["sex", "age", "smoke"]}
SLOPES = ["slope", "slope_se", "df", "n", "n_used", "agreement_p"]


@pytest.mark.parametrize("survey", [{}, {"survey": cw.Survey("weight", "stratum", "psu")}])
def test_each_group_is_its_own_analysis(exposures, study, survey):
    exposures["score"] += (exposures["sex"] == "m") * np.log2(exposures["zinc"])
    data, options = (
        study(exposures, **survey),
        {"responses": "score", "transform": "log2", "linear": True},
    )
    fit = cw.oakes(data, covariates=["sex", "age"], by="sex", **options)
    for sex in "f", "m":
        alone = cw.oakes(data.isel(subject=data["sex"].values == sex), covariates="age", **options)
        for name in SLOPES:
            assert_allclose(fit[name].sel(group=sex), alone[name])
        at = {"zinc": [1, 2], "age": 50}
        assert_allclose(
            *(
                x["prediction_low"]
                for x in (cw.predict(fit, at).sel(group=sex), cw.predict(alone, at))
            )
        )
    p = fit["interaction_p"].values.ravel()
    assert fit["interaction_p"].dims == ("predictor", "response") and p.argmin() == 2
    assert_allclose(
        fit["interaction_p_adjusted"].values.ravel(), multipletests(p, method="holm")[1]
    )
    assert "1 of the 3" in cw.sentence(fit) and "score on zinc" in cw.sentence(fit)
    assert "The slope differs by sex" in cw.sentence(fit, "zinc")
    lazy = cw.oakes(data.chunk(biomarker=2), covariates=["sex", "age"], by="sex", **options)
    xr.testing.assert_equal(lazy.compute(), fit)


def test_the_interaction_of_a_yes_or_no_is_welchs_test_of_two_differences(exposures, study):
    table = exposures.assign(zinc=(exposures["zinc"] > 1) * 1.0)
    fit = cw.oakes(study(table), "zinc", "score", by="sex", errors="model").squeeze()
    slope, variance, df = fit["slope"].values, fit["slope_se"].values ** 2, fit["df"].values
    t, df = (
        np.diff(slope)[0] / variance.sum() ** 0.5,
        variance.sum() ** 2 / (variance**2 / df).sum(),
    )
    assert fit["interaction_p"].item() == pytest.approx(2 * stats.t.sf(abs(t), df))


def test_one_curve_seen_over_two_ranges_is_no_interaction():
    random, n, runs = np.random.default_rng(0), 400, 400
    sex = np.arange(n) % 2
    x = random.normal(sex, size=(runs, n))
    table = pd.DataFrame(x.T).add_prefix("x").assign(sex=sex)
    noise = pd.DataFrame((0.25 * x**2 + random.normal(size=x.shape)).T).add_prefix("y")
    data = cw.dataset(table.join(noise), "x*", list(noise), ["sex"])
    p = [cw.oakes(data, f"x{k}", f"y{k}", by="sex")["interaction_p"].item() for k in range(runs)]
    assert 0.02 < np.mean(np.array(p) < 0.05) < 0.085  # Comparing lines would reject nearly always.


def test_a_tiny_group_is_neither_fitted_nor_named(exposures, study):
    exposures.loc[:2, "sex"] = "secret"
    fit = cw.oakes(study(exposures), "zinc", "score", by="sex")
    assert fit["group"].values.tolist() == ["f", "m"] and "(3 in all)" in cw.methods(fit)
    with pytest.raises(ValueError, match="480 groups"):
        cw.oakes(study(exposures), by="age")


def test_adjustment_sets_share_their_subjects(exposures, study):
    exposures.loc[:9, "age"] = np.nan
    fit = cw.oakes(study(exposures), ["zinc", "lead"], "score", MODELS, linear=True)
    rows = exposures.dropna().query("not smoke_under")
    for name, covariates in MODELS.items():
        own, alone = (
            fit.sel(fit=name),
            cw.oakes(study(rows), ["zinc", "lead"], "score", covariates, linear=True),
        )
        for variable in "slope", "slope_se", "p_adjusted", "n_used":
            assert_allclose(own[variable], alone[variable])
        assert_allclose(*(cw.predict(x, [1.5])["prediction_high"] for x in (own, alone)))
        assert cw.table(own, "terms")["term"].tolist() == cw.table(alone, "terms")["term"].tolist()
    wide = cw.table(fit, "models", journal=True)
    assert len(wide) == 2 and wide["Full"][0] in cw.table(fit.sel(fit="Full"), journal=True).values
    dropped = int(exposures.dropna()["smoke_under"].sum())
    said = cw.sentence(fit, "zinc")
    assert f"left out {dropped} subjects" in said and "confounding" in said
    flow = cw.table(fit.sel(predictor=["zinc"]), "flow")
    assert flow[["beyond_limit", "other"]].values.tolist() == [[dropped, 0]]
    assert "adjusted for sex, age and smoke" in said and "Crude, unadjusted, gives" in said


@pytest.mark.parametrize("transform", [None, "log2"])
def test_the_sensitivity_table(exposures, study, transform):
    options = {"covariates": "age", "transform": transform, "sensitivity": True, "linear": True}
    fit = cw.oakes(study(exposures), ["lead", "zinc"], "score", **options)
    slopes = fit["sensitivity_slope"].sel(predictor="lead", response="score")
    model = {"method": "likelihood", "distribution": "normal" if transform else "lognormal"}
    likelihood = cw.oakes(
        study(exposures), "lead", "score", "age", linear=True, transform=transform, **model
    )
    filled = exposures.assign(lead=exposures["lead"].mask(exposures["lead_under"], 0.7 / 2**0.5))
    term = "np.log2(lead)" if transform else "lead"
    substituted = smf.ols(f"score ~ {term} + age", filled).fit().params[term]
    assert_allclose(slopes, [fit["slope"][0, 0], likelihood["slope"].item(), substituted])
    # A file that holds limit/√2 already is not divided again.
    again = cw.oakes(study(filled), "lead", "score", **options)["sensitivity_slope"][0, 0, 2]
    assert again.item() == pytest.approx(substituted)
    tidy, printed = (cw.table(fit, "sensitivity", journal=form) for form in (False, True))
    assert tidy["biased"].tolist() == [False, False, True, False]
    assert printed["Censored values"].str.contains("biased").tolist() == tidy["biased"].tolist()


def test_all_of_them_at_once_can_be_shown_saved_and_sliced(exposures, study, tmp_path):
    options = {"by": "sex", "sensitivity": True, "groups": 3, "spline": True, "transform": "log2"}
    fit = cw.oakes(study(exposures), ["zinc", "lead"], "score", MODELS, per_subject=True, **options)
    cw.save(fit, tmp_path / "fit.nc")
    xr.testing.assert_identical(cw.load(tmp_path / "fit.nc"), fit)
    for part in (
        fit,
        fit.sel(group="m"),
        fit.sel(fit="Basic", predictor="lead"),
        fit.where(fit.p < 0.5),
    ):
        for rows in "regressions", "terms", "groups", "models", "sensitivity":
            assert len(cw.table(part, rows, journal=True))
        assert cw.sentence(part) and cw.methods(part)
    assert "sex = m" in cw.plots.oakes(fit, "lead", group="m").axes[0].get_title("left")
    assert "Full" in cw.report(fit).html


def test_the_long_simulation_prints_its_tables(capsys):
    oakes_comparisons.main(2)
    printed = capsys.readouterr().out
    assert all(label in printed for label in oakes_comparisons.GROUPS) and "nan" not in printed


def test_a_likelihood_that_disagrees_and_a_model_with_more_subjects_are_noted():
    models = {"Crude": [], "Full": ["age"]}
    fit = cw.oakes(cw.examples.pbc(), "death", "albumin", models, sensitivity=True)
    assert "differs from the complete-case" in cw.sentence(fit)
    assert "Crude: It fitted 418" in cw.table(fit, "models", journal=True)["Note"][0]
