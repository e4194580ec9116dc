"""The AUC, delayed entry, the adjusted C, screening and surveys."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import xarray as xr
from scipy import stats
from statsmodels.stats.multitest import multipletests

import concordwidgets as cw
from tests.definition import Sample, fit, random_sample

PBC = cw.examples.pbc()


@pytest.mark.parametrize(
    ("competing", "auc", "errors"),
    [
        (None, [0.862284436, 0.763183531], [0.021464, 0.028391, 0.032208]),
        (1, [0.849646935, 0.752541703], [0.021948, 0.028300, 0.032034]),
    ],
)
def test_the_auc_of_pbc_at_five_years_equals_risk_regression(competing, auc, errors):
    death = cw.TimeToEvent("time", "status", 2, competing=competing)
    data = cw.dataset(cw.examples.table("pbc"), ["bili", "albumin"], {"death": death})
    result = cw.compare(data, measure="auc", horizon=1826, variance="asymptotic").squeeze()
    np.testing.assert_allclose(result.c, auc, atol=5e-10)
    np.testing.assert_allclose([*result.c_se.values, result.delta_se[0, 1]], errors, atol=5e-7)


def test_an_auc_without_a_time_cases_or_controls():
    with pytest.raises(ValueError, match="none is given for 'death'"):
        cw.concordance(PBC, measure="auc")
    result = cw.rank(PBC.sel(biomarker=["bili"]), measure="auc", horizon=[1, 1826, 9000]).squeeze()
    notes = result.note.sel(outcome="death").values
    assert "No events" in notes[0] and notes[1] == "" and "No controls" in notes[2]
    assert result.c[0, 1] > 0.86 and result.direction[0] == -1
    assert result.c.sel(outcome="stage").isnull().all() and "yes/no" in result.note.values[1, 0]
    late = PBC.sel(outcome=["stage"]).pipe(lambda d: d.assign(response=(d.response > 3) * 1.0))
    xr.testing.assert_equal(cw.concordance(late, measure="auc").c, cw.concordance(late).c)


def test_delayed_entry_on_flchain_equals_r():
    table = cw.examples.table("flchain").query("futime > 0")
    table = table.assign(entered=365 * table.age, left=365 * table.age + table.futime)
    death = {"death": cw.TimeToEvent("left", "death", entry="entered")}
    data = cw.dataset(table, ["kappa", "lambda"], death, ["sex"])
    result = cw.concordance(data, variance="fixed_weights").squeeze()
    np.testing.assert_allclose(result.c, [0.6049537326, 0.605260868], atol=5e-10)
    np.testing.assert_allclose(result.c_se, [0.007554097976, 0.007447711816], atol=5e-13)
    assert (result.n == len(table)).all() and "delayed entry" in result.estimand.item()
    at_eighty = cw.concordance(data, horizon=365 * 80).at_risk[0]
    assert at_eighty == ((table.entered < 365 * 80) & (table.left >= 365 * 80)).sum()
    for options in [{"measure": "auc", "horizon": 30_000}, {"censoring_by": "sex"}]:
        with pytest.raises(ValueError, match="cannot allow for the delayed entry of 'death'"):
            cw.concordance(data, **options)


@pytest.mark.parametrize("horizon", [None, 1826])
def test_the_adjusted_c_is_c_within_equal_groups_of_the_cox_score(horizon):
    data = PBC.sel(outcome=["death"])
    table = cw.examples.table("pbc")
    terms = np.column_stack([table.age, table.sex == "m"])
    event = (table.status == 2) & (table.time <= (horizon or np.inf))
    score = terms @ sm.PHReg(table.time, terms, event, ties="efron").fit().params
    groups = np.ceil((stats.rankdata(score) - 0.5) / 418 * round(2 * event.sum() ** 0.5) + 1e-9)
    by_hand = cw.compare(
        data.assign_coords(risk=("subject", groups)), strata="risk", horizon=horizon
    )
    adjusted = cw.compare(data, adjust=["age", "sex"], linear="age", horizon=horizon)
    xr.testing.assert_allclose(*(r.drop_vars("estimand") for r in (adjusted, by_hand)))
    listed = cw.concordance(data, adjust=["age", "sex"], linear="age", horizon=[1826, None])
    np.testing.assert_allclose(listed.c.sel(horizon=horizon or np.inf), adjusted.c)


def test_adjusting_leaves_out_those_without_the_base_and_survives_a_failed_fit():
    assert cw.concordance(PBC, adjust="trt").n[0].values.tolist() == [312, 312]
    twice = cw.concordance(PBC.assign_coords(months=12 * PBC.age), adjust=["age", "months"])
    assert twice.c.isnull().all() and "months" in twice.note.values[0, 0]
    with pytest.raises(ValueError, match="which is an outcome"):
        cw.concordance(PBC, adjust="death")


@pytest.mark.parametrize("analysis", [cw.concordance, cw.compare, cw.rank, cw.contrast])
def test_screening_corrects_over_markers_outcomes_and_groups(analysis):
    result = analysis(PBC, correction="bh", by="sex", horizon=[900, 3000]).sel(horizon=900)
    expected = multipletests(result.c_p.values.ravel(), method="fdr_bh")[1]
    np.testing.assert_allclose(result.c_p_adjusted.values.ravel(), expected)


def test_screening_by_max_t_counts_copies_of_a_marker_once():
    data = PBC.isel(biomarker=[2] * 6, outcome=[1]).assign_coords(biomarker=range(6))
    result = cw.concordance(data, correction="maxt").squeeze()
    assert 0.05 < result.c_p[0] < 0.95
    np.testing.assert_allclose(result.c_p_adjusted, result.c_p, atol=0.025)


@pytest.fixture(scope="module")
def survey():
    sample = random_sample(0, 240, features=["weights"])
    table = pd.DataFrame(sample.markers).add_prefix("m")
    table = table.assign(time=sample.time, status=sample.status, weight=sample.design["weights"])
    unit = np.arange(240) % 15
    table = table.assign(stratum=np.minimum(unit // 2, 6), psu=unit, half=unit % 5 < 3)
    table["own"] = np.where(np.arange(240) < 120, table.weight * (1 + unit % 3), 0)
    table["m2"] = table.m2.where(table.own > 0)
    design = cw.Survey("weight", "stratum", "psu", marker_weights={"m2": "own"})
    outcomes = {"death": cw.TimeToEvent("time", "status")}
    return table, cw.dataset(table, ["m0", "m1", "m2"], outcomes, ["half"], survey=design)


def between_units(table, marker, weight, rows):
    """C, and each unit's total influence centred and scaled within its stratum."""
    sample = Sample(table.time.values, table.status.values, table[[marker]].values)
    sample = replace(sample, design={"weights": table[weight].values})
    c, influence, _ = fit(sample, 0, 1, rows, variance="asymptotic", horizon=2)
    totals = pd.Series(influence).groupby([table.stratum, table.psu]).sum().groupby("stratum")
    size = totals.transform("size")
    return c, totals.transform(lambda u: u - u.mean()) * np.sqrt(size / (size - 1))


def test_a_survey_its_domains_and_its_subsample(survey):
    table, data = survey
    half, own, options = table.half.values, table.own.values > 0, {"direction": 1, "horizon": 2}
    c, units = between_units(table, "m0", "weight", half)
    for domain in [
        cw.concordance(data, by="half", **options).sel(group=True),
        cw.concordance(data.where(data.half), **options),
        cw.concordance(data.isel(subject=half), **options),
    ]:
        cell = domain.isel(biomarker=0, outcome=0)
        np.testing.assert_allclose([cell.c, cell.c_se, cell.c_df], [c, np.linalg.norm(units), 8])

    (c_0, on_0), (c_2, on_2) = (between_units(table, m, "own", own) for m in ("m0", "m2"))
    result = cw.compare(data, **options).squeeze()
    found = result.c[2], result.delta[0, 2], result.delta_se[0, 2], result.df[0, 2]
    np.testing.assert_allclose(found, [c_2, c_0 - c_2, np.linalg.norm(on_0 - on_2), 8])
    chunked = data.assign(marker=data.marker.variable.chunk({"biomarker": 2}))
    xr.testing.assert_allclose(cw.compare(chunked, **options).squeeze().compute(), result)

    other = between_units(table, "m0", "weight", ~half)[1]
    contrast = cw.contrast(data, by="half", **options)
    assert contrast.delta_se.values[0, 0, 1, 0] == pytest.approx(np.linalg.norm(units - other))


def test_a_survey_of_weights_alone_has_each_subject_as_a_unit():
    sample = random_sample(3, 50, 1, features=["weights"])
    sample.markers[:5] = np.nan
    columns = {"x": sample.markers[:, 0], "t": sample.time, "s": sample.status}
    table, outcome = pd.DataFrame(columns | sample.design), {"d": cw.TimeToEvent("t", "s")}
    data = cw.dataset(table, ["x"], outcome, survey=cw.Survey("weights"))
    found = cw.concordance(data, direction=1, measure="auc", horizon=1.5).squeeze()
    rows = table.notna().all(axis=1).to_numpy()
    c, influence, _ = fit(sample, 0, 1, rows, variance="asymptotic", horizon=1.5, measure="auc")
    se = np.sqrt(50 * influence.var(ddof=1))
    np.testing.assert_allclose([found.c, found.c_se, found.c_df], [c, se, 49])


def test_what_a_survey_cannot_honour_is_refused(survey):
    for options in [{"cluster": "half"}, {"weights": "half"}, {"missing": "complete"}]:
        with pytest.raises(ValueError, match="survey"):
            cw.compare(survey[1], **options)
