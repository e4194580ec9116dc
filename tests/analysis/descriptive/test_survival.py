"""Curves by a marker's groups, against statsmodels, their definition and finite differences."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats
from statsmodels.duration.survfunc import CumIncidenceRight, SurvfuncRight, survdiff
from statsmodels.stats.proportion import proportion_confint

import concordwidgets as cw
from concordwidgets.analysis.imputation.completed import completed_datasets
from concordwidgets.engine.newton import maximise
from concordwidgets.engine.survival.cox import Cox
from tests.analysis.descriptive.cohorts import (
    OPTIONS,
    cohort,
    dataset,
    influences,
    repeated,
    standard_error,
)

TIMES = [2, 5, 9]
TABLE = cohort()
HIGH = TABLE[TABLE["x"] >= 0]


def halves(data, outcome="death", **options):
    return cw.survival(data, cuts=[0], times=TIMES, **options).sel(biomarker="x", outcome=outcome)


def test_kaplan_meier_greenwood_and_numbers_at_risk():
    found = halves(dataset(TABLE)).sel(band=2)
    peer = SurvfuncRight(HIGH["time"], HIGH["status"] == 1)
    steps = np.searchsorted(peer.surv_times, TIMES, side="right") - 1
    s, se = peer.surv_prob[steps], peer.surv_prob_se[steps]
    np.testing.assert_allclose([found["probability"], found["probability_se"]], [s, se])
    np.testing.assert_allclose(
        found["probability_low"], s ** np.exp(1.959964 * se / -(s * np.log(s))), 1e-6
    )
    assert found["at_risk"].values.tolist() == [(HIGH["time"] >= t).sum() for t in TIMES]
    drawn = found.dropna("point", subset=["curve"])
    steps = np.searchsorted(peer.surv_times, drawn["curve_time"], side="right")
    np.testing.assert_allclose(drawn["curve"], np.append(1, peer.surv_prob)[steps], atol=1e-12)


def test_cumulative_incidence():
    found = halves(dataset(TABLE, competing=True)).sel(band=2)
    with np.errstate(all="ignore"):
        peer = CumIncidenceRight(HIGH["time"], HIGH["status"])
    assert found["shows"] == "cumulative incidence"
    steps = np.searchsorted(peer.times, TIMES, side="right") - 1
    np.testing.assert_allclose(found["probability"], peer.cinc[0][steps])
    assert (found["probability_low"] < found["probability"]).all()


@pytest.mark.parametrize("entry", [False, True])
def test_log_rank(entry):
    found = cw.survival(dataset(TABLE, entry=entry), cuts=[-0.5, 0.5])
    group = np.digitize(TABLE["x"], [-0.5, 0.5])
    late = {"entry": TABLE["entry"].values + 0.5} if entry else {}
    p = survdiff(TABLE["time"].values, (TABLE["status"] == 1).values, group, **late)[1]
    np.testing.assert_allclose(found["p"].sel(outcome="death"), p, 1e-8)


@pytest.mark.parametrize(
    ("marker", "cuts", "statistic"),
    [("hgb", [12.7, 14.3], 0.590297), ("creat", [1, 1.3], 10.110103)],
)
def test_grays_test_is_that_of_cmprsk(marker, cuts, statistic):
    table = cw.examples.table("mgus2")
    table["status"] = np.where(table["pstat"] == 1, 1, 2 * table["death"])
    outcome = cw.TimeToEvent("ptime", "status", event=1, competing=2)
    found = cw.survival(cw.dataset(table, [marker], {"progression": outcome}), cuts=cuts)
    assert stats.chi2.isf(found["p"].item(), 2) == pytest.approx(statistic, abs=1e-6)
    assert "Gray's test" in cw.sentence(found) and "Gray RJ (1988)" in cw.methods(found)


def test_grays_test_with_many_ties():
    found = cw.survival(dataset(TABLE, competing=True), cuts=[-0.5, 0.5])
    np.testing.assert_allclose(found["p"].sel(outcome="death"), 0.003251389846)  # from cmprsk


def test_cumulative_incidence_in_a_survey_is_tested_by_fine_and_grays_model():
    time, status, high = TABLE["time"].values, TABLE["status"].values, TABLE["x"].values >= 0
    weight = TABLE["w"].values * 1.0
    model = Cox.of(time, status == 1, weight, efron=False).as_fine_gray(time, status, high)

    def coefficient(weight):
        return maximise(replace(model, weight=weight), 1.0 * high[None]).coefficients

    t = coefficient(weight) / standard_error(influences(coefficient, weight), TABLE, "survey")
    found = halves(dataset(TABLE, competing=True, survey=True))
    np.testing.assert_allclose(found["p"], 2 * stats.t.sf(abs(t), 8), 1e-5)
    assert "Fine-Gray" in cw.sentence(found)


def test_cumulative_incidence_has_no_test_under_delayed_entry():
    found = halves(dataset(TABLE, competing=True, entry=True))
    assert found["p"].isnull() and "Gray" not in cw.methods(found)


def test_an_earlier_result_still_names_its_own_test():
    found = halves(dataset(TABLE, competing=True))
    del found.attrs["incidence_test"]
    assert "cause-specific" in cw.sentence(found) and "Gray" not in cw.methods(found)


def test_the_log_rank_test_of_a_survey():
    def score(weight):
        total = 0.0
        for s in np.unique(time[event]):
            risk, dying = weight * (time >= s), weight * (time == s) * event
            total += dying @ high - dying.sum() * (risk @ high) / risk.sum()
        return np.array([total])

    time, event, high = TABLE["time"].values, TABLE["status"].values == 1, TABLE["x"].values >= 0
    weight = TABLE["w"].values * 1.0
    t = score(weight) / standard_error(influences(score, weight), TABLE, "survey")
    np.testing.assert_allclose(halves(dataset(TABLE, survey=True))["p"], 2 * stats.t.sf(abs(t), 8))


@pytest.mark.parametrize("design", OPTIONS)
@pytest.mark.parametrize(("competing", "entry"), [(False, False), (True, False), (True, True)])
def test_the_definition_and_its_derivative(design, competing, entry):
    time, status = TABLE["time"].values, TABLE["status"].values
    entered = TABLE["entry"].values * entry
    ended = status > 0 if competing else status == 1

    def incidence(weight):
        free, total, found = 1.0, 0.0, []
        for s in range(1, 10):
            risk = weight * (TABLE["x"].values >= 0) * (entered < s) * (time >= s)
            total += free * risk @ ((time == s) & (status == 1)) / risk.sum()
            free *= 1 - risk @ ((time == s) & ended) / risk.sum()
            found += [total] * (s in TIMES)
        return np.array(found)

    data = dataset(TABLE, competing, entry, design == "survey")
    found, weight = halves(data, **OPTIONS[design]).sel(band=2), TABLE["w"].values * 1.0
    expected = incidence(weight)
    np.testing.assert_allclose(found["probability"], expected if competing else 1 - expected)
    se = standard_error(influences(incidence, weight), TABLE, design)
    np.testing.assert_allclose(found["probability_se"], se, 1e-6)


def test_whole_weights_equal_repeated_rows():
    names = ["label", "probability", "curve", "mean", "q1", "median", "q3", "share"]
    weighted = cw.survival(dataset(TABLE, competing=True), groups=4, weights="w")
    plain = cw.survival(dataset(repeated(TABLE), competing=True), groups=4)
    xr.testing.assert_allclose(weighted[names], plain[names])


def test_an_early_death_among_few_entrants_does_not_end_the_curve():
    table = TABLE.assign(entry=TABLE["entry"] + 50, time=TABLE["time"] + 50)
    table.loc[0, ["x", "entry", "time", "status"]] = 1.0, 20, 30, 1
    found = cw.survival(dataset(table, entry=True), cuts=[0], times=[40, 55]).sel(outcome="death")
    assert 50 <= found["start"] < 51
    early, late = found["probability"].sel(band=2).values.ravel()
    assert np.isnan(early) and 0.3 < late < 0.9
    assert "free of the event at 50" in cw.sentence(found)


def test_uncensored_outcomes():
    score, ill = (halves(dataset(TABLE), name).sel(band=2) for name in ("score", "ill"))
    limits = stats.ttest_1samp(HIGH["score"], 0).confidence_interval()
    np.testing.assert_allclose([score["mean_low"], score["mean_high"]], limits)
    assert score["median"] == HIGH["score"].median()
    yes = ill.sel(category=2)
    limits = proportion_confint(HIGH["ill"].sum(), len(HIGH), method="wilson")
    np.testing.assert_allclose([yes["share_low"], yes["share_high"]], limits)


@pytest.mark.parametrize(
    ("values", "cuts", "labels", "sizes"),
    [
        (np.arange(120) * 1.013, None, ["<40", "40 to <81", "≥81"], [40, 40, 40]),
        (np.arange(120) >= 20, None, ["0", "1"], [20, 100]),
        (["<5"] * 70 + list(range(5, 55)), None, ["<5", "5 to <15", "≥15"], [70, 10, 40]),
        ([*range(21, 101), *[">100"] * 40], None, ["<61", "61 to ≤100", ">100"], [40, 40, 40]),
        (np.float32([0.6, 0.7, 0.8] * 40), [0.7], ["<0.7", "≥0.7"], [40, 80]),
        (["<50", *range(1, 120)], [10], ["<10", "≥10"], [9, 110]),
    ],
)
def test_groups(values, cuts, labels, sizes):
    data = dataset(TABLE.assign(x=values))
    if getattr(values, "dtype", None) == np.float32:
        data["marker"] = data["marker"].astype(np.float32)
    found = cw.survival(data, cuts=cuts).sel(biomarker="x", outcome="death")
    assert (found["label"].values.tolist(), found["n"].values.tolist()) == (labels, sizes)
    assert ("Left out: 1 " in found["note"].item()) == (sum(sizes) < 120)


@pytest.mark.parametrize(
    ("values", "cuts", "note"),
    [
        (1.0, None, "do not vary"),
        (np.arange(120), [118], "≥118 has fewer than 5"),
        (["<5"] * 30 + list(range(5, 95)), [2], "beyond the limit of 30"),
    ],
)
def test_a_marker_without_groups_gets_a_note(values, cuts, note):
    found = cw.survival(dataset(TABLE.assign(x=values)), cuts=cuts)
    assert note in found["note"].values[0, 0] and found["curve"].isnull().all()
    assert note in cw.sentence(found, outcome="death") and note in cw.report(found).html


def test_a_domain_keeps_the_whole_survey():
    data = dataset(TABLE, survey=True)
    kept = xr.DataArray(TABLE["site"].values != 3, dims="subject")
    blanked = data.assign(marker=data["marker"].where(kept))
    names = ["probability_low", "p"]
    xr.testing.assert_allclose(halves(data.isel(subject=kept))[names], halves(blanked)[names])


def test_bad_options():
    data = cw.examples.pbc()
    for options, message in [
        ({"cuts": [1, 2]}, "own scale"),
        ({"cuts": {"bil": [1]}}, "Did you mean 'bili'"),
        ({"cuts": {"bili": ["high"]}}, "must be numbers"),
        ({"groups": 1}, "2 to 12 groups"),
        ({"times": [-1]}, "none before 0"),
        ({"level": 95}, "between 0 and 1"),
    ]:
        with pytest.raises(ValueError, match=message):
            cw.survival(data, **options)


def test_a_yes_no_outcome_is_told_as_a_share():
    words = cw.sentence(halves(dataset(TABLE), "ill"))
    assert f"and {HIGH['ill'].mean():.1%} (95% CI" in words


def test_medians_by_arm_agree_with_r():
    found = cw.survival(cw.examples.gbsg(), by="hormon").squeeze(["biomarker", "outcome"])
    medians = found[["median_time", "median_time_low", "median_time_high"]].to_dataarray().T
    np.testing.assert_array_equal(medians, [[1528, 1280, 1814], [2018, 1918, np.nan]])


def test_without_censoring_the_median_is_the_usual_one():
    time = np.random.default_rng(0).exponential(size=61)
    table = pd.DataFrame({"t": time, "d": 1, "x": time, "arm": np.arange(61) % 2})
    data = cw.dataset(table, ["x"], {"death": cw.TimeToEvent("t", "d")}, ["arm"])
    found = cw.survival(data, by="arm")["median_time"].values.ravel()
    np.testing.assert_allclose(found, table.groupby("arm")["t"].median())


def test_curves_within_classes_are_those_of_each_class_alone():
    data = cw.examples.gbsg()
    both = cw.survival(data, by="hormon", within="pgr", cuts={"pgr": [20]}, times=[1000])
    high = data.isel(subject=data["marker"].sel(biomarker="pgr").values >= 20)
    alone, part = cw.survival(high, by="hormon", times=[1000]), both.sel(group="≥20")
    for name in ("n", "p", "probability", "probability_low", "median_time_low", "ratio_high"):
        np.testing.assert_allclose(part[name], alone[name])
    ratio = cw.table(cw.regress(high, ["hormon"])).dropna(subset="ratio_low").iloc[-1]
    np.testing.assert_allclose(part["ratio_low"].values.ravel()[1], ratio["ratio_low"])


def test_a_rare_category_is_neither_drawn_nor_named():
    data = cw.examples.pbc().sel(outcome="death")
    found = cw.survival(data.assign_coords(sex=data.sex.where(data.subject > 2, "rare")), by="sex")
    assert found["label"].values.ravel().tolist() == ["f", "m"] and "2 in" in found["note"].item()
    with pytest.raises(ValueError, match="known at the start"):
        cw.survival(data, by="death")


def test_imputed_curves_follow_rubins_rules():
    imputed = cw.impute(cw.examples.pbc().sel(outcome=["death"]), m=4)
    options = {"by": "chol", "cuts": [300], "times": [2000]}
    pooled = cw.survival(imputed, **options).isel(band=1).squeeze()
    each = [cw.survival(x, **options).isel(band=1).squeeze() for x in completed_datasets(imputed)]
    log = np.log([x["ratio"].item() for x in each])
    se = np.array([x["ratio_se"].item() for x in each]) / np.exp(log)
    total = np.mean(se**2) + 1.25 * log.var(ddof=1)
    np.testing.assert_allclose(pooled["ratio"], np.exp(log.mean()))
    np.testing.assert_allclose(pooled["ratio_se"] / pooled["ratio"], total**0.5)
    log_log = np.log(-np.log([x["probability"].item() for x in each]))
    np.testing.assert_allclose(pooled["probability"], np.exp(-np.exp(log_log.mean())))


@pytest.mark.parametrize("design", [{"weights": "w"}, {"cluster": "pair"}])
def test_a_design_that_changes_nothing_keeps_the_limits_after_the_first_events(design):
    """One event once gave one degree of freedom, so the median's interval began at that event."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"time": rng.exponential(10, 400), "dead": 1, "x": rng.normal(size=400)})
    table = table.assign(arm=np.arange(400) % 2, pair=np.arange(400) // 2, w=2.0)
    outcome = {"death": cw.TimeToEvent("time", "dead")}
    data = cw.dataset(table, ["x"], outcome, ["arm", "pair", "w"])
    first = table.groupby("arm")["time"].min().max()
    plain = cw.survival(data, by="arm", times=[first])
    designed = cw.survival(data, by="arm", times=[first], **design)
    np.testing.assert_allclose(designed["median_time_low"], plain["median_time_low"], rtol=0.05)
    np.testing.assert_allclose(designed["probability_low"], plain["probability_low"], atol=0.02)
