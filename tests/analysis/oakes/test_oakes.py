import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xarray as xr
from numpy.testing import assert_allclose
from statsmodels.stats.multitest import multipletests

import concordwidgets as cw
from tests.analysis.lazy import assert_same_but_for_flow

N = 300
EVERY_METHOD = [
    {"method": "auto"},
    {"method": "complete_case"},
    {"method": "tail_free"},
    {"method": "kaplan_meier"},
    {"method": "known_moments", "residual_mean": 1, "residual_variance": lambda x: 1 + 0 * x},
    {"method": "exponential_components", "second_moment": True},
    {"method": "likelihood", "distribution": "exponential"},
    {"method": "cox", "resamples": 20},
    {"method": "kernel", "joint": True, "resamples": 20},
    {"method": "dabrowska", "joint": True, "resamples": 20},
]
each_method = pytest.mark.parametrize("options", EVERY_METHOD, ids=lambda each: each["method"])


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    onset, end, assay = random.exponential([[1], [2], [1]], (3, N))
    limit = random.choice([0.2, 0.4, 0.6], N)
    return pd.DataFrame(
        {
            "onset": np.minimum(onset, end),
            "well": onset > end,
            "ill": (onset <= end) * 1,
            "assay": np.maximum(assay, limit),
            "below": assay < limit,
            "plain": random.lognormal(size=N),
            "score": onset + assay + random.normal(size=N),
            "case": random.binomial(1, 1 / (1 + np.exp(1 - onset))),
            "visits": random.poisson(np.exp(0.3 * onset)),
            "sex": random.choice(["f", "m"], N),
            "site": random.choice(["a", "b", "c"], N),
            "grade": random.integers(1, 4, N),
            "age": random.normal(60, 10, N),
        }
    )


def build(table):
    return cw.dataset(
        table,
        biomarkers={
            "onset": cw.Censored("onset", "well", side="right"),
            "assay": cw.Censored("assay", "below", side="left"),
            "plain": "plain",
        },
        outcomes={
            **{name: name for name in ("score", "case", "visits")},
            "illness": cw.TimeToEvent("onset", "ill"),
        },
        covariates=["sex", "site", "grade", "age"],
    )


@pytest.fixture
def data(table):
    return build(table)


def one(data, predictor="onset", response="score", *arguments, **options):
    return cw.oakes(data, predictor, response, *arguments, **options).isel(predictor=0, response=0)


@pytest.mark.parametrize("predictor", ["plain", "onset"])
@pytest.mark.parametrize(
    ("response", "family"), [("score", "gaussian"), ("case", "binomial"), ("visits", "poisson")]
)
def test_ordinary_and_complete_case_fits_are_those_of_statsmodels(
    table, predictor, response, family
):
    table.loc[:9, "site"], table.loc[5:19, response], table.loc[30:35, "plain"] = None, None, None
    table.loc[40, "plain"] = 300 if family == "gaussian" else 3  # A leverage above 0.9.
    covariates = ["site", "grade", "age"]
    coding = {"categorical": "grade", "linear": "age"}
    fit = one(build(table), predictor, response, covariates, family=family, **coding)
    rows = table.dropna(subset=[predictor, response, "site"])
    assert fit["n"] == len(rows) and fit["method"] == "complete_case"
    rows = rows[~rows["well"]] if predictor == "onset" else rows
    assert fit["n"] - fit["n_censored"] == len(rows)

    formula = f"{response} ~ site + C(grade) + {predictor} + age"
    order = [0, 5, 1, 2, 3, 4, 6]
    terms = ["(intercept)", "(predictor)", "site=b", "site=c", "grade=2", "grade=3", "age"]
    assert fit["term"].values.tolist() == terms
    new = pd.DataFrame({predictor: [0.5, 2], "site": ["c", "a"], "grade": [2, 3], "age": 50})
    predicted = cw.predict(fit, new).squeeze()
    if family == "gaussian":
        expected, sandwich = (smf.ols(formula, rows).fit(cov_type=x) for x in ("nonrobust", "HC3"))
        larger = np.maximum(expected.bse, sandwich.bse)
        assert_allclose(fit["coefficient_se"][1:], larger.iloc[order[1:]])
        textbook = one(build(table), predictor, response, covariates, errors="model", **coding)
        assert_allclose(textbook["coefficient_p"], expected.pvalues.iloc[order])
        assert_allclose(textbook["coefficient_low"], expected.conf_int()[0].iloc[order])
        high = expected.get_prediction(new).conf_int()[:, 1]
        assert_allclose(cw.predict(textbook, new)["prediction_high"].squeeze(), high)
        assert (predicted["prediction_high"] - high > -0.1 * predicted["prediction_se"]).all()
    else:
        link = sm.families.Binomial() if family == "binomial" else sm.families.Poisson()
        expected = smf.glm(formula, rows, family=link).fit(cov_type="HC0", tol=1e-13)
        ratio = fit["coefficient_se"].values / expected.bse.iloc[order]
        assert ratio.between(1, 1.4).all()
        options = {"family": family, "errors": "model", **coding}
        textbook = one(build(table), predictor, response, covariates, **options)
        assert_allclose(
            textbook["coefficient_p"], expected.model.fit(tol=1e-13).pvalues.iloc[order], 1e-4
        )
    assert_allclose(fit["coefficient"], expected.params.iloc[order], rtol=1e-8)
    assert_allclose(predicted["prediction"], expected.predict(new))


@pytest.mark.parametrize(("correction", "theirs"), [("holm", "holm"), ("bh", "fdr_bh")])
def test_panel_is_its_cells_and_is_corrected_as_a_whole(table, correction, theirs):
    table.loc[:20, "score"], table.loc[10:40, "plain"] = None, None
    data = build(table)
    fit = cw.oakes(data, correction=correction)
    assert fit["response"].values.tolist() == ["score", "case", "visits"]
    assert "subject" not in fit.dims
    for predictor in fit["predictor"].values:
        for response in fit["response"].values:
            cell = fit.sel(predictor=predictor, response=response).drop_vars(
                ["p_adjusted", "oakes_stamp"]
            )
            xr.testing.assert_equal(
                cell, one(data, predictor, response).drop_vars(["p_adjusted", "oakes_stamp"])
            )
    expected = multipletests(fit["p"].values.ravel(), method=theirs)[1]
    assert_allclose(fit["p_adjusted"].values.ravel(), expected)
    assert cw.oakes(data, family="binomial")["response"].values.tolist() == ["case"]


def test_any_biomarker_or_outcome_takes_any_role(data):
    fit = cw.oakes(data, ["illness", "onset", "score"], ["plain", "score"], covariates="case")
    assert_allclose(fit["slope"][0], fit["slope"][1])
    assert np.isnan(fit["slope"].values).tolist() == [[False] * 2] * 2 + [[False, True]]
    assert "also a term" in fit["note"].values[2, 1]


def test_a_biomarker_and_an_outcome_may_share_a_label(data):
    unlabelled = data.drop_vars(["biomarker", "outcome"])
    assert_allclose(cw.oakes(unlabelled)["slope"], cw.oakes(data)["slope"])


def test_blanked_rows_are_absent(data):
    chosen = data["age"] > 55
    expected = cw.oakes(data.isel(subject=chosen.values), covariates="sex")
    xr.testing.assert_identical(cw.oakes(data.where(chosen), covariates="sex"), expected)


@pytest.mark.parametrize(
    ("options", "method", "reason"),
    [
        ({}, "guarded", "no covariates"),
        ({"covariates": ["sex", "site"]}, "guarded", "own curve"),
        ({"covariates": ["site", "grade"]}, "complete_case", "under 20"),
        ({"covariates": "age"}, "complete_case", "more than 10 patterns"),
        ({"covariates": "age", "independent": True}, "guarded", "declared"),
        ({"covariates": "age", "strata": "site"}, "guarded", "declared"),
        ({"covariates": "sex", "family": "binomial"}, "complete_case", "has covariates"),
        ({"family": "binomial"}, "guarded", "no covariates"),
    ],
)
def test_automatic_rule(data, options, method, reason):
    fit = one(data, response="case", **options)
    assert fit["method"] == method and reason in fit["reason"].item()
    assert (fit["slope"] == fit["complete_case_slope"]) == (method == "complete_case")


def test_automatic_rule_on_the_kind_of_censoring(data):
    assert "Fewer than 20" in one(data.isel(subject=slice(22)))["reason"].item()
    data["marker_censoring"][:5, 0] = -1
    data["event"][:5, 3] = 2
    for predictor, reason in ("onset", "both below and above"), ("illness", "competing"):
        fit = one(data, predictor)
        assert fit["method"] == "complete_case" and reason in fit["reason"].item()
    assert "5 competing events" in one(data, "illness", method="tail_free")["note"].item()
    assert np.isnan(one(data, method="tail_free")["slope"])
    assert np.isfinite(one(data, method="likelihood", distribution="exponential")["slope"])


def test_strata_are_adjusted_for(data):
    stratified, adjusted = one(data, strata="site"), one(data, covariates="site")
    # The curves are taken in another order, so sums round differently.
    xr.testing.assert_allclose(
        stratified["coefficient"], adjusted["coefficient"], rtol=1e-12, atol=0
    )


def test_notes_warn_of_assumptions(table):
    assert "Biased unless" in one(build(table), method="kaplan_meier")["note"].item()
    assert "independent" in one(build(table), method="tail_free", covariates="age")["note"].item()
    table.loc[table["well"], "score"] += 3 * table["onset"] + 2
    fit = one(build(table), method="known_moments", residual_mean=1, residual_variance=1)
    assert "differs from the complete-case" in fit["note"].item()


def test_two_predictors(data):
    fit = cw.oakes(data, ["onset", "assay"], "score", joint=True)
    assert (fit["method"] == "complete_case").all()
    assert_allclose(fit["slope"].values.ravel(), fit["coefficient"].values[0, 0, 1:])
    options = {"independent": True, "per_subject": True, "linear": True}
    alone = one(data, covariates="plain", **options)
    for names in ["plain", "onset"], ["illness", "plain"]:
        both = cw.oakes(data, names, "score", joint=True, **options).squeeze("response")
        own = both.drop_sel(predictor="plain").squeeze("predictor")
        for name in "slope", "slope_se", "complete_case_se", "conditional_mean", "residual":
            assert_allclose(own[name], alone[name])
        assert_allclose(both["slope_se"].sel(predictor="plain"), alone["coefficient_se"][2])
        predicted = cw.predict(both, {own["predictor"].item(): 2, "plain": 3})["prediction"]
        assert_allclose(predicted, alone["coefficient"].values @ [1, 2, 3])


@each_method
def test_per_subject_values_and_saving(data, options, tmp_path):
    data["marker"][:4, 0] = np.nan
    other = "assay" if options.get("joint") else []
    fit = cw.oakes(data, np.append("onset", other), "score", per_subject=True, **options)
    cell = fit.sel(predictor="onset", response="score")
    assert cell["method"] == options["method"].replace("auto", "guarded")
    assert abs(cell["slope"] - 1) < 4 * cell["slope_se"] < 1
    assert cell["weight"][:4].isnull().all() and cell["weight"][4:].notnull().all()
    cell = cell.isel(subject=(cell["weight"] > 0).values)
    assert_allclose(cell["fitted"] + cell["residual"], cell["response_value"])
    excess = (cell["conditional_mean"] - cell["predictor_value"]).values
    assert (excess >= 0).all() and (excess[cell["censoring"] == 0] == 0).all()
    if not options.get("joint"):
        line = cw.predict(fit, cell["conditional_mean"].values)["prediction"].squeeze()
        assert_allclose(line, cell["fitted"])
    fit.to_netcdf(tmp_path / "fit.nc", engine="h5netcdf")
    xr.testing.assert_identical(xr.load_dataset(tmp_path / "fit.nc"), fit)


@each_method
def test_awkward_cells_get_a_note_and_never_stop_the_panel(data, options):
    random = np.random.default_rng(0)
    for size in [1, 3, 4, 5, 6, 8, 12, 12, 25, 25]:
        few = data.isel(subject=random.choice(N, size, replace=False)).copy(deep=True)
        few["marker"].values[:] = np.ceil(few["marker"].values * random.choice([1, 100]))
        adjusted = options["method"] != "exponential_components" and random.random() < 0.5
        covariates = ["site", "age"] if adjusted else None
        families = ["gaussian"] if len(options) > 1 else ["gaussian", "binomial", "poisson"]
        for family in families:
            names = ["onset", "assay"]
            fit = cw.oakes(few, names, None, covariates, family=family, per_subject=True, **options)
            assert (np.isfinite(fit["p"]) | (fit["note"] != "")).all()


@pytest.mark.parametrize(
    ("column", "values", "note"),
    [
        ("plain", 0.1, "predictor is constant"),
        ("plain", [1, 2] + [np.nan] * (N - 2), "Too few"),
        ("plain", lambda table: 0.1 * table["age"] + 3, "collinear"),
        ("plain", lambda table: table["case"] + table["plain"] / 1000, "separate"),
    ],
)
def test_one_bad_cell(table, column, values, note):
    good = cw.oakes(build(table), covariates="age", family="binomial")
    fit = cw.oakes(build(table.assign(**{column: values})), covariates="age", family="binomial")
    assert np.isnan(fit["slope"][2]) and note in fit["note"][2].item()
    assert_allclose(fit["slope"][:2], good["slope"][:2])


def test_no_standard_error_where_none_exists(table):
    exact = one(build(table.assign(score=2 * table["onset"] + 1)))
    assert exact["slope"].item() == pytest.approx(2) and np.isnan(exact["p"])
    lone = one(build(table.assign(plain=np.arange(N) == 0)), "plain")
    assert np.isnan(lone["slope"]) and "under 5 subjects" in lone["note"].item()


@pytest.mark.parametrize(("absent", "unknown"), [("b", [2]), ("a", [0, 2, 3])])
def test_a_category_that_is_absent_from_a_cell(table, absent, unknown):
    table["ill"] = table["ill"].where(table["site"] != absent)
    table.loc[table["site"] == absent, ["onset", "well"]] = np.nan, False
    fit = one(build(table), covariates="site")
    expected = one(build(table.dropna()), covariates="site")
    assert_allclose([fit["slope"], fit["slope_se"]], [expected["slope"], expected["slope_se"]])
    assert np.flatnonzero(fit["coefficient"].isnull()).tolist() == unknown
    assert np.isnan(cw.predict(fit, {"onset": 1, "site": absent})["prediction"]).all()
    for at in {"onset": [1, 2], "site": "c"}, [1, 2]:
        if absent == "b":
            xr.testing.assert_allclose(cw.predict(fit, at), cw.predict(expected, at))


def test_a_category_found_only_in_censored_rows(table):
    table.loc[table.index[table["well"]][:9], "site"] = "d"
    fit = one(build(table), covariates="site", independent=True)
    assert fit["method"] == "complete_case" and "only in censored" in fit["reason"].item()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"responses": "illness"}, "response 'illness' is censored"),
        ({"responses": "assay"}, "response 'assay' is censored"),
        ({"predictors": "onsett"}, "Did you mean 'onset'"),
        ({"predictors": []}, "empty"),
        ({"covariates": "height"}, "no covariate or marker 'height'"),
        ({"strata": "age"}, "300 categories"),
        ({"categorical": "grade"}, "not a covariate of the model"),
        ({"responses": "visits", "family": "binomial"}, "'visits' must be 0 or 1"),
        ({"responses": "score", "family": "poisson"}, "'score' must be a count"),
        ({"method": "km"}, "method must be one of"),
        ({"method": "cox", "family": "poisson"}, "cannot fit a logistic or Poisson"),
        ({"method": "kernel"}, "joint=True"),
        ({"joint": True, "method": "kernel"}, "for two predictors"),
        ({"joint": True, "predictors": "onset"}, "at least two"),
        ({"method": "likelihood"}, "needs a distribution"),
        ({"distribution": "gamma"}, "belongs to method='likelihood'"),
        ({"method": "likelihood", "distribution": {"onset": "gamma"}}, "no entry for 'assay'"),
        ({"method": "known_moments", "residual_mean": 1}, "needs a variance of 0 or more"),
        ({"method": "known_moments", "residual_mean": 1, "residual_variance": np.log}, "negative"),
        ({"level": 95}, "between 0 and 1"),
        ({"correction": "maxt"}, "correction must be one of"),
    ],
)
def test_clear_errors(data, options, message):
    with pytest.raises(ValueError, match=message):
        cw.oakes(data, **options)


def test_infinite_values_are_named(data):
    data["marker"][7, 2] = -np.inf
    with pytest.raises(ValueError, match="predictor 'plain' is -inf for subjects 7"):
        cw.oakes(data)
    with pytest.raises(ValueError, match="response 'plain' is -inf for subjects 7"):
        cw.oakes(data, "onset", "plain")


def test_options_by_predictor(data):
    chosen = {"onset": "exponential", "assay": "normal"}
    fit = cw.oakes(data, list(chosen), "score", method="likelihood", distribution=chosen)
    assert json.loads(fit.attrs["distribution"]) == chosen
    for name, distribution in chosen.items():
        alone = one(data, name, method="likelihood", distribution=distribution)
        assert fit["slope"].sel(predictor=name) == alone["slope"]


@pytest.mark.parametrize("options", [{}, EVERY_METHOD[7], EVERY_METHOD[8]])
def test_progress_rises_to_one_and_can_cancel(data, options):
    shares = []
    cw.oakes(data, ["illness", "assay"], progress=shares.append, **options)
    assert shares == sorted(shares) and shares[-1] == 1 and len(shares) >= (60 if options else 2)

    def cancel(share):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        cw.oakes(data, ["illness", "assay"], progress=cancel, **options)


def test_threads_do_not_matter(data):
    many = data.isel(subject=np.arange(1200) % N).assign_coords(subject=np.arange(1200))
    results = []
    try:
        for threads in 1, 2:
            cw.set_threads(threads)
            results.append(cw.oakes(many, responses="score", covariates="age", **EVERY_METHOD[7]))
    finally:
        cw.set_threads(None)
    xr.testing.assert_identical(*results)


@pytest.mark.parametrize(
    "options",
    [
        {"correction": "bh", "covariates": "sex"},
        {"predictors": ["plain", "illness", "onset", "assay"], "per_subject": True},
        {"predictors": ["illness", "assay"], "joint": True, "responses": "plain"},
        {"method": "exponential_components"},
    ],
)
def test_chunked_data_give_the_same_result_lazily(data, options, tmp_path):
    lazy = cw.oakes(data.chunk(biomarker=2, subject=100), **options)
    assert all(variable.chunks for variable in lazy.drop_vars("oakes_stamp").data_vars.values())
    assert len(lazy.chunks["term"]) == 1  # xarray raises if the variables disagree.
    eager = cw.oakes(data, **options)
    assert_same_but_for_flow(lazy.compute(), eager)
    lazy.to_zarr(tmp_path / "fit.zarr", consolidated=False)
    assert_same_but_for_flow(xr.open_zarr(tmp_path / "fit.zarr", consolidated=False).load(), eager)


def test_an_early_end_of_follow_up_is_no_reversed_limit_in_a_lazy_result():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"marker": random.normal(size=90), "y": random.normal(size=90)})
    table["died"] = table.index >= 30
    table["time"] = np.where(table["died"], 2 + random.random(90), 1.0)
    data = cw.dataset(table, ["marker"], {"y": "y", "death": cw.TimeToEvent("time", "died")})
    lazy, eager = (cw.oakes(each, ["marker", "death"]) for each in (data.chunk(biomarker=1), data))
    assert_same_but_for_flow(lazy.compute(), eager)


def test_a_lazy_result_reads_no_marker_until_asked_and_then_each_once(data):
    reads = []

    def read(block):
        reads.append(block.shape)
        return block

    chunked = data.chunk(biomarker=1)
    marker = chunked["marker"].data
    chunked["marker"].data = marker.map_blocks(read, meta=np.empty((0, 0)))
    lazy = cw.oakes(chunked)
    assert not reads
    lazy.compute(scheduler="synchronous")
    assert reads == [(N, 1)] * 3


def test_a_result_too_large_for_memory_is_refused():
    shape = (1_000_000, 20_000)
    data = xr.Dataset(
        {
            "marker": (("subject", "biomarker"), np.broadcast_to(1.0, shape)),
            "response": (("subject", "outcome"), np.ones((shape[0], 1))),
        }
    )
    with pytest.raises(MemoryError, match="GiB.*per_subject"):
        cw.oakes(data, per_subject=True)


def test_prediction_errors(data):
    fit = cw.oakes(data, covariates="site")
    for at, message in [
        ({"site": "a"}, "values of a predictor"),
        ({"onset": 1, "site": "z"}, "no 'site' value 'z'"),
        ({"onset": 1, "age": 3}, "no predictor or covariate 'age'"),
        ({"onset": [1, 2, 3], "site": ["a", "b"]}, "as long as"),
    ]:
        with pytest.raises(ValueError, match=message):
            cw.predict(fit, at)


@pytest.mark.parametrize("role", ["covariates", "strata"])
def test_blanking_the_reference_category_equals_dropping_it(data, role):
    keep = (data["site"] != "a") & (data["sex"] == "m")
    options = {"responses": "score", role: ["site", "sex"]}
    blanked = cw.oakes(data.where(keep), **options)
    xr.testing.assert_allclose(blanked, cw.oakes(data.where(keep, drop=True), **options))
    assert np.isfinite(cw.predict(blanked, [1.0])["prediction"]).all()


def test_strata_override_independence(data):
    options = {"method": "likelihood", "distribution": "exponential", "strata": "site"}
    xr.testing.assert_identical(one(data, independent=True, **options), one(data, **options))


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"strata": "site"}, ["own curve"]),
        ({"strata": "site", "covariates": "age"}, ["own curve", "assumed to be independent"]),
        ({"method": "tail_free", "covariates": "age"}, ["assumed to be independent"]),
        ({"covariates": "age", "independent": True}, ["declared independent"]),
        ({"method": "cox", "resamples": 20, "covariates": "age", "independent": True}, []),
        ({"method": "cox", "resamples": 20, "strata": "site"}, []),
    ],
)
def test_the_methods_state_what_was_assumed_of_the_covariates(data, options, said):
    text = cw.methods(one(data, **options))
    claims = ["own curve", "assumed to be independent", "declared independent"]
    assert [claim for claim in claims if claim in text] == said


def test_the_table_of_terms_keeps_the_notes(data):
    table = cw.table(one(data, method="kaplan_meier"), "terms", journal=True)
    assert table["Note"].str.contains("Biased unless").all()
