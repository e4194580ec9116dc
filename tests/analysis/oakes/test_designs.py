"""Weights, clusters and surveys in the regression."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats

import concordwidgets as cw
from concordwidgets.engine.oakes.methods import METHODS
from tests.analysis.lazy import assert_same_but_for_flow

SURVEY = cw.Survey("weight", "stratum", "psu")
MODELS = [
    {"responses": "score", "method": "complete_case", "covariates": ["age", "sex"]},
    {"responses": "score", "covariates": "sex", "groups": 3, "spline": True},
    {"responses": "score", "covariates": "age", "strata": "sex"},
    {"responses": "score", "method": "likelihood", "covariates": "age"},
    {"responses": "ill", "family": "binomial"},
    {"responses": "visits", "family": "poisson"},
    {"responses": "score", "method": "cox", "covariates": ["age", "sex"]},
]
each_model = pytest.mark.parametrize(
    "model", MODELS, ids=lambda each: "-".join(map(str, each.values()))
)


def repeated(table):
    return table.loc[table.index.repeat(table["weight"])].reset_index(drop=True).assign(weight=1)


@each_model
def test_whole_weights_equal_repeated_rows(exposures, study, model):
    exposures["weight"] += 1  # None is 1.
    options = {"predictors": "smoke", "transform": "log2", "linear": True, **model}
    plain = cw.oakes(study(repeated(exposures)), **options)
    weighted = cw.oakes(
        study(exposures.assign(weight=exposures.weight / 7)), weights="weight", **options
    )
    assert weighted["method"] == plain["method"] == model.get("method", "guarded")
    tolerance = 1e-6 if model.get("method") == "likelihood" else 1e-9
    for name in {"coefficient", "term_mean", "group_difference"} & set(plain):
        assert_allclose(weighted[name], plain[name], rtol=0, atol=tolerance, err_msg=name)

    # With the copies in their own row's unit, the standard errors agree too.
    first, second = (
        cw.oakes(study(each, survey=SURVEY), **options) for each in (exposures, repeated(exposures))
    )
    assert_allclose(first["coefficient"], plain["coefficient"], rtol=0, atol=tolerance)
    assert_allclose(first["covariance"], second["covariance"], rtol=1000 * tolerance)
    assert_allclose(first["agreement_p"], second["agreement_p"], rtol=1000 * tolerance)


@pytest.mark.parametrize("model", [MODELS[0], MODELS[3], MODELS[4] | {"method": "complete_case"}])
def test_a_surveys_variance_is_that_of_differences_in_its_units_weights(exposures, study, model):
    table = exposures[exposures["stratum"] < 4]

    def fit(change=0.0, unit=False):
        changed = table.assign(weight=table["weight"] * (1 + change * unit))
        return cw.oakes(
            study(changed, survey=SURVEY), "lead", transform="log", linear=True, **model
        ).squeeze()

    variance = 0.0
    for stratum in range(4):  # With two units, the sum of squares is that of their difference.
        sign = (table["stratum"] == stratum) * (2 * table["psu"] - 1)
        variance += ((fit(0.01, sign)["slope"] - fit(-0.01, sign)["slope"]).item() / 0.02) ** 2
    found = fit()
    assert found["slope_se"].item() == pytest.approx(variance**0.5, rel=1e-3)
    df = max(4 - len(np.atleast_1d(model.get("covariates", []))), 2)  # Each other slope takes one.
    t = stats.t(df, found["slope"].item(), found["slope_se"].item())
    assert_allclose([found["slope_low"], found["slope_high"]], t.interval(0.95))
    assert found["p"].item() == pytest.approx(2 * min(t.cdf(0), t.sf(0)))


def test_a_subgroup_is_a_domain(exposures, study):
    data = study(exposures, survey=SURVEY)
    kept = (exposures["stratum"] > 0) | (exposures["psu"] == 0)  # This empties a unit.
    dropped = cw.oakes(data.isel(subject=kept.to_numpy()), "zinc", "score")
    missing = cw.oakes(
        study(exposures.assign(zinc=exposures["zinc"].where(kept)), survey=SURVEY), "zinc", "score"
    )
    assert dropped["df"] == 8
    assert_allclose(dropped["slope_se"], missing["slope_se"])
    few = cw.oakes(data.isel(subject=(exposures["stratum"] == 1).to_numpy()), "zinc", "score")
    assert np.isnan(few["p"]) and "are in 2" in few["note"].item()


def test_a_subsamples_own_weights_follow_its_marker_in_any_role(exposures, study):
    inside = exposures.index % 3 == 0
    table = exposures.assign(
        own=np.where(inside, exposures["age"], np.nan), zinc=exposures["zinc"].where(inside)
    )
    own = cw.Survey("weight", "stratum", "psu", marker_weights={"zinc": "own"})
    alone = study(table.assign(weight=table["own"].fillna(0)), survey=SURVEY)
    for model in ("zinc", "score"), ("lead", "zinc"), ("lead", "score", "zinc"):
        found, expected = (
            cw.oakes(data, *model, linear=True) for data in (study(table, survey=own), alone)
        )
        assert_allclose(found["covariance"], expected["covariance"])
    panel = cw.oakes(study(table, survey=own), ["lead", "zinc"], "score")
    assert panel["n"].values.ravel().tolist() == [480, 160]


def test_weights_alone_give_the_sandwich_and_clusters_add_up_its_influences(exposures, study):
    columns, data = sm.add_constant(np.log(exposures["zinc"])), study(exposures)
    expected = sm.WLS(exposures["score"], columns, exposures["weight"]).fit(cov_type="HC0")
    options = {"transform": "log", "weights": "weight"}
    assert_allclose(
        cw.oakes(data, "zinc", "score", **options)["coefficient_se"][0, 0], expected.bse
    )
    found = cw.oakes(data, "zinc", "score", cluster=["stratum", "psu"], **options).squeeze()
    each = columns @ expected.normalized_cov_params.iloc[1] * exposures["weight"] * expected.resid
    totals = np.bincount(2 * exposures["stratum"] + exposures["psu"], each)
    assert found["slope_se"].item() == pytest.approx(np.sqrt(16 * totals.var(ddof=1)))
    squares = (totals - totals.mean()) ** 2
    assert found["df"].item() == pytest.approx(squares.sum() ** 2 / (squares @ squares))


@pytest.mark.parametrize("method", [name for name in METHODS if not METHODS[name].takes_design])
def test_what_cannot_honour_a_design_refuses(exposures, study, method):
    options = {"method": method, "joint": METHODS[method].two_predictors}
    for data, design in [
        (study(exposures, survey=SURVEY), {}),
        (study(exposures), {"weights": "weight"}),
        (study(exposures), {"cluster": "stratum"}),
    ]:
        with pytest.raises(ValueError, match="cannot allow for weights"):
            cw.oakes(data, ["lead", "smoke"], **options, **design)


def test_a_lazy_survey_is_the_same(exposures, study):
    data, options = (
        study(exposures, survey=SURVEY),
        {"transform": "log2", "groups": 3, "spline": True},
    )
    assert_same_but_for_flow(
        cw.oakes(data.chunk(biomarker=2), **options).compute(), cw.oakes(data, **options)
    )


@pytest.mark.parametrize(
    ("response", "family", "peer"),
    [
        ("ill", "binomial", sm.families.Binomial()),
        ("visits", "poisson", sm.families.Poisson()),
        ("score", "gaussian", sm.families.Gaussian()),
    ],
)
def test_everything_at_once_against_statsmodels(exposures, study, response, family, peer):
    """A lazy survey with a subsample, logs, a censored covariate, gaps, groups and a spline."""
    table, row = exposures, exposures.index
    table["own"] = (table["age"] * (row % 3 > 0)).replace(0, np.nan)
    table["lead"] = table["lead"].where(row % 3 > 0)
    table["lead_under"] &= row % 3 > 0
    table["age"], table[response] = table["age"].mask(row < 9), table[response].mask(row > 470)
    survey = cw.Survey("weight", "stratum", "psu", marker_weights={"lead": "own"})
    data = study(table, survey=survey).chunk(biomarker=1)
    logs = {"lead": "log2", "smoke": "log10"}
    options = {"family": family, "transform": logs, "linear": True, "groups": 3, "spline": True}
    fit = cw.oakes(data, ["zinc", "lead"], response, ["smoke", "age"], **options)
    fit = fit.compute().sel(predictor="lead", response=response)

    def linearised(rows, *terms):
        x = np.column_stack([np.ones(len(rows)), *terms, np.log10(rows["smoke"]), rows["age"]])
        found = sm.GLM(rows[response], x, peer, var_weights=rows["own"]).fit(tol=1e-12)
        information = x.T * (rows["own"] * peer.variance(found.mu)).to_numpy() @ x
        scores = x.T * (rows["own"] * found.resid_response).to_numpy()
        signed = np.linalg.solve(information, scores) * (2 * rows["psu"].to_numpy() - 1)
        apart = signed @ np.eye(8)[rows["stratum"]]  # between the two units of each stratum
        return found.params.to_numpy(), apart @ apart.T

    rows = table.dropna().query("not smoke_under")
    group = np.searchsorted(fit["group_from"][1:], rows["lead"] * (1 + 1e-12))
    group[rows["lead_under"]] = 0
    values, covariance = linearised(rows, group == 1, group == 2)
    assert_allclose(fit["group_difference"][1:], values[1:3], rtol=1e-6)
    assert_allclose(fit["group_se"][1:] ** 2, covariance.diagonal()[1:3], rtol=1e-6)
    values, covariance = linearised(rows, group)
    assert_allclose(fit["trend_p"], 2 * stats.t.sf(abs(values[1]) / covariance[1, 1] ** 0.5, 6))

    rows = rows.query("not lead_under")
    values, covariance = linearised(rows, np.log2(rows["lead"]))
    assert_allclose(fit["coefficient"], values, rtol=1e-6)
    assert_allclose(fit["covariance"], covariance, rtol=1e-6)
    at = np.array([1, 2, 1, 50])
    high = at @ values + stats.t.ppf(0.975, 6) * (at @ covariance @ at) ** 0.5
    line = cw.predict(fit, {"lead": 4, "smoke": 10, "age": 50})
    assert_allclose(line["prediction_high"], peer.link.inverse(high), rtol=1e-6)
    median = np.quantile(rows["lead"], 0.5, weights=rows["own"], method="inverted_cdf")
    assert fit["spline_reference"].item() == pytest.approx(median, rel=0.02)


def test_the_methods_of_a_clustered_cox_fit_cite_the_estimator_and_claim_no_bootstrap():
    data = cw.simulate_regression(120).assign_coords(family=("subject", np.arange(120) // 3))
    text = str(cw.methods(cw.oakes(data, "x", method="cox", cluster="family")))
    assert "tail-free" in text and "Oakes D." in text and "bootstrap" not in text
