"""Every analysis pools imputed data by Rubin's rules, or refuses them."""

import inspect
import json

import numpy as np
import pytest
import xarray as xr
from scipy import special, stats

import concordwidgets as cw
from concordwidgets.data.imputed import observed_data
from concordwidgets.output.imputation.words import imputations_needed

M = 4


@pytest.fixture(scope="module")
def pbc():
    return cw.examples.pbc().sel(biomarker=["bili", "chol", "copper", "trig"], outcome=["death"])


@pytest.fixture(scope="module")
def imputed(pbc):
    return cw.impute(pbc, m=M)


def by_hand(values, errors, df):
    """The estimate, its error and its limits by Rubin's rules, along the first axis."""
    between = (1 + 1 / M) * np.var(values, axis=0, ddof=1)
    total = np.mean(np.square(errors), axis=0) + between
    share, df = between / total, np.mean(df, axis=0)
    pooled_df = 1 / (share**2 / (M - 1) + (df + 3) / ((df + 1) * df * (1 - share)))
    margin = stats.t.ppf(0.975, pooled_df) * np.sqrt(total)
    mean = np.mean(values, axis=0)
    return mean, np.sqrt(total), mean - margin, mean + margin


def one_by_one(analysis, imputed, **options):
    found = [analysis(imputed.isel(imputation=k, drop=True), **options) for k in range(M)]
    return xr.concat(found, "k", data_vars="all", coords="minimal", compat="override")


@pytest.mark.parametrize(
    "options", [{}, {"adjust": "ascites", "horizon": 2000}, {"ties": "strict"}]
)
def test_c_and_differences_follow_rubins_rules(imputed, options):
    pooled = cw.compare(imputed, **options)
    each = one_by_one(cw.compare, imputed, direction=pooled.direction, **options)
    pooled, each = (x.sel(biomarker="copper", versus="chol").squeeze() for x in (pooled, each))
    found = [pooled[f"delta{part}"] for part in ("", "_se", "_low", "_high")]
    np.testing.assert_allclose(
        found, by_hand(each.delta.values, each.delta_se.values, each.df.values)
    )
    c = each.c.values
    logit, _, low, high = by_hand(
        special.logit(c), each.c_se.values / (c - c * c), each.c_df.values
    )
    np.testing.assert_allclose(
        [pooled.c, pooled.c_low, pooled.c_high], special.expit([logit, low, high])
    )


def test_pbc_agrees_with_the_reference_and_with_mice():
    """The tolerances are four Monte Carlo SDs at m = 20."""
    markers, covariates = ["bili", "albumin", "protime", "copper"], ["age", "edema"]
    data = cw.examples.pbc().sel(biomarker=markers, outcome=["death"])
    model = {"model": covariates + markers}
    imputed = cw.impute(data, covariates=covariates)
    found = cw.regress(imputed, model, linear=covariates, transform="log", errors="model").squeeze()
    tolerance = [0.001, 0.03, 0.025, 0.07, 0.2, 0.065]
    reference = [0.0376, 0.886, 0.726, -2.360, 2.466, 0.405]
    mice = [0.0376, 0.884, 0.728, -2.369, 2.517, 0.387]
    for expected in (reference, mice):
        np.testing.assert_array_less(abs(found.coefficient.values - expected), tolerance)
    errors = [0.0076, 0.272, 0.100, 0.660, 0.826, 0.142]
    tolerance = [0.0002, 0.003, 0.007, 0.008, 0.056, 0.034]
    np.testing.assert_array_less(abs(found.coefficient_se.values - errors), tolerance)
    assert (found.n == 418).all()


def test_a_useless_marker_keeps_one_direction():
    data = cw.simulate(150, [0.5] * 8, seed=1)
    data["marker"] = data.marker.where(np.random.default_rng(0).random(data.marker.shape) > 0.3)
    imputed = cw.impute(data, m=M)
    pooled, rising = cw.concordance(imputed), cw.concordance(imputed, direction=1)
    assert (one_by_one(cw.concordance, imputed).direction.std("k") > 0).any()
    np.testing.assert_allclose(pooled.c, np.maximum(rising.c, 1 - rising.c))


def test_max_t_widens_pooled_intervals_less_than_bonferroni(imputed):
    alone, drawn = cw.compare(imputed, correction=None), cw.compare(imputed, correction="maxt")
    bonferroni = cw.compare(imputed, correction=None, level=1 - 0.05 / 6)
    assert (
        (alone.delta_high < drawn.delta_high) & (drawn.delta_high < bonferroni.delta_high)
    ).sum() == 12


def test_the_ranking_rests_on_the_pooled_estimates(imputed):
    ranked, pooled = cw.rank(imputed), cw.compare(imputed)
    xr.testing.assert_allclose(ranked.c_se, pooled.c_se)
    assert ranked.winner_c.item() == pooled.c.max() and ranked["rank"].sel(biomarker="copper") == 2
    assert ranked.in_best_set.values.ravel().tolist() == [True, False, False, False]


def test_accuracy_at_a_cut_off_follows_rubins_rules(imputed):
    options = {"horizon": "5 years", "cutoffs": [80]}
    copper = imputed.sel(biomarker="copper", outcome="death")
    pooled, each = (
        cw.roc(copper, **options).squeeze(),
        [cw.roc(copper.isel(imputation=k, drop=True), **options).squeeze() for k in range(M)],
    )
    values, errors = ([x[name].item() for x in each] for name in ("ppv", "ppv_se"))
    np.testing.assert_allclose([pooled.ppv, pooled.ppv_se], by_hand(values, errors, [1e9])[:2])
    assert ((pooled.ppv_high - pooled.ppv_low) / pooled.ppv_se).item() == pytest.approx(4, abs=0.5)
    area = np.trapezoid(pooled.true_positive_rate, pooled.false_positive_rate)
    assert area == pytest.approx(pooled.c.item(), abs=0.002) and pooled.cases == each[0].cases


def test_a_subgroup_of_imputed_data_is_pooled(pbc, imputed):
    kept = cw.concordance(imputed.isel(subject=imputed.sex == "f"))
    blanked = cw.concordance(imputed.where(imputed.sex == "f"))
    xr.testing.assert_allclose(
        kept[["c", "c_se", "unimputed_c"]], blanked[["c", "c_se", "unimputed_c"]]
    )
    assert (kept.n == (pbc.sex == "f").sum()).all()


def test_the_table_sets_complete_cases_beside_the_pooled_result(pbc, imputed):
    result = cw.compare(imputed)
    found, plain = cw.table(result, "imputation"), cw.table(cw.compare(pbc))
    np.testing.assert_allclose(
        found[["unimputed_delta", "unimputed_pair_n"]], plain[["delta", "pair_n"]]
    )
    assert (found.pair_n == 418).all() and found.delta_fmi.between(0.01, 0.9).all()
    printed = cw.table(result, "imputation", journal=True)
    assert len(printed) == 6 and "4 imputations" in printed.attrs["caption"]


def test_the_words_give_the_model_and_ask_for_enough_imputations(imputed):
    result = cw.concordance(imputed)
    assert all(part in cw.methods(result) for part in ("chol (134)", "seed 0", "Rubin DB", "edema"))
    needed = imputations_needed(result.c_fmi.sel(biomarker="chol").item())
    assert f"about {needed} imputations" in cw.sentence(result, "chol")
    assert "missing information" not in cw.sentence(result, "bili")
    assert [imputations_needed(fmi) for fmi in (0.1, 0.3, 0.5)] == [10, 20, 60]


def test_table_one_shows_the_observed_values(pbc, imputed):
    assert cw.describe(imputed, by="trt").equals(cw.describe(pbc, by="trt"))


POOLING = {
    "concordance": {},
    "compare": {},
    "rank": {},
    "added_value": {"base": ["age", "ascites"]},
    "regress": {"terms": ["age", "ascites", "copper"], "transform": "log2"},
    "roc": {"horizon": 2000},
    "survival": {},
    "oakes": {"predictors": "copper", "responses": "chol"},
}
REFUSING = {
    "contrast": lambda data: cw.contrast(data),
    "covariance": lambda data: cw.covariance(data),
    "diagnostics": lambda data: cw.diagnostics(data),
    "influential": lambda data: cw.influential(data, "bili", "chol"),
    "combine": lambda data: cw.combine(data),
    "validate": lambda data: cw.validate(cw.combine(observed_data(data), "bili"), data),
    "predict": lambda data: cw.predict(cw.combine(observed_data(data), "bili"), data),
    "adapt": lambda data: cw.adapt(cw.combine(observed_data(data), "bili"), data),
    "power": lambda data: cw.power(data, "bili", "chol"),
    "power of a result": lambda data: cw.power(cw.compare(data), "bili", "chol"),
    "impute": lambda data: cw.impute(data),
    "scatter": lambda data: cw.plots.scatter(data, "bili", "chol"),
}
TESTED_ELSEWHERE = {"describe", "directions", "explore", "imputed"}


def test_every_public_function_that_takes_data_is_listed_here():
    public = {name: getattr(each, name) for each in (cw.plots, cw) for name in dir(each)}
    takes_data = {
        name
        for name, function in public.items()
        if inspect.isfunction(function) and not name.startswith("_")
        if {"data", "pilot"} & set(inspect.signature(function).parameters)
    }
    assert takes_data - {*POOLING, *REFUSING} <= TESTED_ELSEWHERE


@pytest.mark.parametrize("name", REFUSING)
def test_what_cannot_pool_refuses(imputed, name):
    with pytest.raises(ValueError, match="impute"):
        REFUSING[name](imputed)


@pytest.mark.parametrize("name", POOLING)
def test_what_pools_gives_no_imputation_a_place_of_its_own(imputed, name):
    analysis, backwards = getattr(cw, name), imputed.isel(imputation=slice(None, None, -1))
    result = analysis(imputed, **POOLING[name])
    drawn = ["winner_c_corrected", "global_p"]
    xr.testing.assert_allclose(
        *(
            x.drop_vars(drawn, errors="ignore")
            for x in (result, analysis(backwards, **POOLING[name]))
        )
    )
    assert "imputation" not in result.dims and json.loads(result.scales).keys() <= set(result)
    assert "Complete cases: n" in cw.table(result, "imputation", journal=True)
    assert "Rubin" in cw.methods(result)
    assert "missing at random" in cw.report(result, parts=["findings", "tables"]).html


def test_the_figure_draws_observed_and_imputed_values(pbc, imputed):
    number, shares = cw.plots.imputed(imputed, ["chol", "ascites"]).axes
    medians = sorted(np.median(line.get_xdata()) for line in number.lines)
    chol = imputed.marker.sel(biomarker="chol")
    filled = chol.where(imputed.marker_imputed.sel(biomarker="chol")).median("subject")
    observed = pbc.marker.sel(biomarker="chol").median().item()
    assert medians == pytest.approx(sorted([*filled.values, observed]), rel=0.02)
    heights = [line[0, 1] for each in shares.collections for line in each.get_segments()]
    assert len(heights) == 2 * (M + 1) and pbc.ascites.mean().item() in heights
    with pytest.raises(ValueError, match="impute"):
        cw.plots.imputed(pbc)
