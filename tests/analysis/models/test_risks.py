"""The measures of risk against published values, their definitions and their derivatives."""

import numpy as np
import pytest
import statsmodels.api as sm
import xarray as xr
from scipy.special import expit, logit
from statsmodels.duration.survfunc import CumIncidenceRight, SurvfuncRight

import concordwidgets as cw
from concordwidgets.engine.inference.sampling import Sampling
from concordwidgets.engine.risks.brier import brier_scores
from concordwidgets.engine.risks.calibration import observed_risk
from concordwidgets.engine.risks.observed import Observed, merge_fifths
from tests.analysis.descriptive.cohorts import OPTIONS, cohort, influences, repeated, standard_error

HORIZON = 6
TABLE = cohort(n=240).assign(
    new=lambda table: expit(table["x"] - 1),
    old=lambda table: expit(0.5 * table["score"] - 1),
)


def dataset(table=TABLE, outcome="death", survey=False):
    outcomes = {"death": cw.TimeToEvent("time", "status", event=1, competing=2), "ill": "ill"}
    design = cw.Survey("w", "stratum", "site") if survey else None
    return cw.dataset(
        table, ["new", "old"], {outcome: outcomes[outcome]}, ["w", "site", "arm"], survey=design
    )


@pytest.fixture(scope="module")
def gbsg():
    table = cw.examples.table("gbsg")
    table["old"] = 1 - np.exp(-0.35 * np.sqrt(table.nodes))
    table["new"] = 1 - np.exp(-0.6 * np.sqrt(table.nodes) * (1 + table.pgr) ** -0.17)
    return table


def test_the_reference_values(gbsg):
    data = cw.dataset(gbsg, ["old", "new"], {"relapse": cw.TimeToEvent("rfstime", "status")})
    found = cw.validate("new", data, versus="old", horizon=1826.5, thresholds=[0.3, 0.5]).squeeze()
    for name, expected in {
        "brier": 0.219508,
        "base_brier": 0.229372,
        "risk_slope": 0.925739,
        "net_benefit": [0.288851, 0.164038],
        "base_net_benefit": [0.255602, 0.155948],
        "treat_all": [0.301541, 0.022157],
    }.items():
        np.testing.assert_allclose(found[name], expected, atol=1e-6, err_msg=name)


def test_with_one_censoring_curve_the_brier_score_is_that_of_r(gbsg):
    """From riskRegression's Score, whose errors are ours times sqrt(n / (n - 1))."""
    time, status = gbsg.rfstime.to_numpy(float), gbsg.status.to_numpy(np.int8)
    observed = Observed.by_horizon(time, status, Sampling.simple(686), 1826.5)
    found = brier_scores(observed, gbsg.new.values, gbsg.old.values)
    for name, value, se in [("brier", 0.220258, 0.00886), ("base_brier", 0.230106, 0.00735)]:
        assert found[name].value == pytest.approx(value, abs=1e-6)
        assert found[name].se * np.sqrt(686 / 685) == pytest.approx(se, abs=5e-6)


def factors(weight, curve):
    """Each subject's weight as a case and as a control, with a censoring curve for each number."""
    time, status, factor = TABLE["time"].values, TABLE["status"].values, weight.copy()
    for own in (curve == number for number in np.unique(curve)):
        for s in range(1, HORIZON):
            leaving = weight @ (own & (time == s) & (status == 0))
            factor[own & (time > s)] /= 1 - leaving / (leaving + weight @ (own & (time > s)))
    free = (time > HORIZON) | ((time == HORIZON) & (status == 0))
    return factor * (time <= HORIZON) * (status == 1), factor * (free | (status == 2))


@pytest.mark.parametrize("by_arm", [False, True])
@pytest.mark.parametrize("design", OPTIONS)
def test_the_definitions_and_their_derivatives(design, by_arm):
    new, old, weight = TABLE["new"].values, TABLE["old"].values, TABLE["w"].values * 1.0
    cuts = np.quantile(repeated(TABLE)["new"], [0.2, 0.4, 0.6, 0.8], method="averaged_inverted_cdf")
    fifth, arm = np.searchsorted(cuts, new, side="right"), (TABLE["arm"].values == "a") * by_arm
    reached = (TABLE["time"] > HORIZON) | ((TABLE["time"] == HORIZON) & (TABLE["status"] == 0))
    curve = np.zeros(len(new), int)
    for k in np.unique(arm):
        merged = merge_fifths(np.bincount(fifth[arm == k], reached[arm == k], 5))
        curve[arm == k] = 5 * k + merged[fifth[arm == k]]

    def measures(weight):
        case, control = factors(weight, curve)
        brier = [case @ (1 - r) ** 2 + control @ r**2 for r in (new, old)]
        benefit = [(case - control * 0.25) @ (r >= 0.2) for r in (new, old)]
        found = np.array([*brier, brier[1] - brier[0], benefit[0]]) / weight.sum()
        null = case.sum() * control.sum() / weight.sum()
        plain = factors(weight, arm)[0].sum()
        return np.append(found, [(null - brier[0]) / weight.sum(), plain / (weight @ new)])

    options = OPTIONS[design] | {"censoring_by": "arm" if by_arm else None}
    data = dataset(survey=design == "survey")
    found = cw.validate("new", data, versus="old", horizon=HORIZON, thresholds=0.2, **options)
    names = ["brier", "base_brier", "brier_gain", "net_benefit", "brier_gain_over_null"]
    names.append("observed_to_expected")
    np.testing.assert_allclose([found[name].item() for name in names], measures(weight))
    se = standard_error(influences(measures, weight), TABLE, design)
    a, b = (each @ (each / weight) / each.sum() for each in factors(weight, curve))
    floor = np.sqrt((new >= 0.2) @ weight**2 * (0.2 * a + 0.8 * b / 16)) / weight.sum()
    se[3] = max(se[3], floor)
    np.testing.assert_allclose([found[f"{name}_se"].item() for name in names], se, 1e-5)


@pytest.mark.parametrize(
    ("reached", "sizes"),
    [
        ([9, 9, 9, 9, 9], [1, 1, 1, 1, 1]),
        ([9, 9, 9, 3, 1], [3, 1, 1]),
        ([2, 9, 9, 9, 9], [1, 1, 1, 2]),
        ([3, 0, 2, 1, 0], [5]),
    ],
)
def test_fifths_are_merged_until_five_reach_the_horizon(reached, sizes):
    assert np.bincount(merge_fifths(np.array(reached))).tolist() == sizes


def test_a_yes_no_outcome_has_the_textbook_numbers():
    found = cw.validate("new", dataset(outcome="ill"), thresholds=0.25).squeeze()
    ill, risk = TABLE["ill"].values, TABLE["new"].values
    line = sm.Logit(ill, sm.add_constant(logit(risk))).fit(disp=0)
    assert found["risk_slope"] == pytest.approx(line.params[1])
    assert found["risk_slope_se"] >= line.bse[1] * (1 - 1e-9)
    assert found["net_benefit"] == pytest.approx(np.mean((risk >= 0.25) * (ill - (1 - ill) / 3)))
    assert found["cases_treated"] == pytest.approx(np.mean((risk >= 0.25) * ill))
    assert found["base_c"] == 0.5 and found["net_benefit_gain"].isnull()

    def columns(x):
        a, b, c = np.quantile(logit(risk), [0.1, 0.5, 0.9], method="averaged_inverted_cdf")
        cube = [np.maximum(x - knot, 0) ** 3 for knot in (a, b, c)]
        return np.column_stack(
            [x**0, x, cube[0] - (cube[1] * (c - a) - cube[2] * (b - a)) / (c - b)]
        )

    curve = sm.Logit(ill, columns(logit(risk))).fit(disp=0)
    assert found["calibration_error"] == pytest.approx(np.abs(curve.predict() - risk).mean())
    drawn = found.dropna("risk_point", subset=["calibration_curve"])
    expected = curve.predict(columns(logit(drawn["risk_grid"].values)))
    np.testing.assert_allclose(drawn["calibration_curve"], expected, 1e-6)
    assert found["risk_share"].sum() == pytest.approx(1, abs=0.011)


def test_whole_weights_equal_repeated_rows():
    names = ["brier", "net_benefit_gain", "risk_slope", "calibration_error", "class_observed"]
    options = {"versus": "old", "horizon": HORIZON}
    weighted = cw.validate("new", dataset(), weights="w", **options)
    plain = cw.validate("new", dataset(repeated(TABLE)), **options)
    xr.testing.assert_allclose(weighted[names], plain[names])


@np.errstate(divide="ignore", invalid="ignore")  # in the variance that statsmodels gives
def test_classes_of_risk_have_their_own_cumulative_incidence():
    found = cw.validate("new", dataset(), horizon=HORIZON, cuts=[0.2, 0.4]).squeeze()
    for number, rows in TABLE.groupby(np.digitize(TABLE["new"], [0.2, 0.4])):
        own, curve = found.isel(risk_class=number), CumIncidenceRight(rows["time"], rows["status"])
        steps = np.append(0, curve.cinc[0])
        assert own["class_n"] == len(rows)
        assert own["class_observed"] == pytest.approx(steps[np.sum(curve.times <= HORIZON)])
        own = own.dropna("class_point", subset=["class_curve"])
        expected = steps[np.searchsorted(curve.times, own["class_time"], side="right")]
        np.testing.assert_allclose(own["class_curve"], expected, atol=1e-12)


def test_a_few_controls_who_cross_are_no_proof_of_benefit():
    table = TABLE.assign(old=TABLE["new"])
    table.loc[table.query("ill == 0 and new > 0.1").index[:8], "new"] = 0.05
    options = {"versus": "old", "thresholds": [0.01, 0.1]}
    found = cw.validate("new", dataset(table, "ill"), **options).squeeze()
    assert found["net_benefit_gain_low"].sel(threshold=0.01).isnull()  # Nobody crosses.
    found = found.sel(threshold=0.1)
    assert found["net_benefit_gain_se"] == pytest.approx(np.sqrt(8 * (0.1 + 0.9 / 81)) / 240)
    assert found["net_benefit_gain_low"] < 0 < found["net_benefit_gain"]


def test_censoring_that_follows_the_risk_does_not_make_true_risks_look_too_high():
    rng = np.random.default_rng(0)
    rate = np.exp(rng.normal(-1, 1, 4000))
    time, end = rng.exponential(1 / rate), rng.exponential(0.4 / rate)
    table = {"t": np.minimum(time, end), "e": time <= end, "risk": 1 - np.exp(-rate)}
    data = cw.dataset(table, ["risk"], {"y": cw.TimeToEvent("t", "e")})
    found = cw.validate("risk", data, horizon=1).squeeze()
    curve = SurvfuncRight(table["t"], table["e"])
    assert (1 - curve.surv_prob[curve.surv_times <= 1][-1]) / found["expected"] < 0.85
    assert found["observed_to_expected_low"] < 1 < found["observed_to_expected_high"]


def test_independent_censoring_is_seldom_said_to_follow_the_risk():
    rng, said = np.random.default_rng(0), 0
    for _ in range(200):
        rate = np.exp(rng.normal(0, 1, 400))
        time, end = rng.exponential(1 / rate), rng.uniform(0, 1.25, 400)
        follow_up = np.minimum(time, end), (time <= end).astype(np.int8), Sampling.simple(400), 1.0
        said += observed_risk(*(Observed.by_horizon(*follow_up, r) for r in (rate, None)))[1]
    assert said <= 14


def test_risks_of_zero_and_one_and_few_risks():
    ends = TABLE.assign(new=TABLE["new"].round(1).replace(0.8, 1.0))
    assert {0, 1} <= set(ends["new"])
    assert cw.validate("new", dataset(ends, "ill"))["calibration_error"].notnull()
    three = TABLE.assign(new=np.array([0.1, 0.3, 0.6])[np.digitize(TABLE["x"], [-0.5, 0.5])])
    found = cw.validate("new", dataset(three, "ill")).squeeze()
    assert found["calibration_curve"].isnull().all()
    np.testing.assert_allclose(found["group_predicted"], [0.1, 0.3, 0.6])


def test_each_horizon_takes_its_own_column():
    both = cw.validate(["old", "new"], dataset(), horizon=[3, HORIZON])
    for name, horizon in {"old": 3, "new": HORIZON}.items():
        alone = cw.validate(name, dataset(), horizon=horizon)
        assert both["brier"].sel(horizon=horizon) == pytest.approx(alone["brier"].item())
        assert cw.sentence(both, horizon=horizon) == cw.sentence(alone)


def test_what_cannot_be_judged_has_a_note_and_the_rest_stands():
    late = cw.validate("new", dataset(), horizon=TABLE["time"].nlargest(3).min()).squeeze()
    assert late["c"].notnull() and late["brier"].isnull() and "followed" in late["note"].item()
    gaps = TABLE.assign(old=TABLE["old"].mask(TABLE.index < 7))
    assert cw.validate("new", dataset(gaps), versus="old", horizon=HORIZON)["n"] == 233
    survival = cw.validate("new", dataset(TABLE.assign(new=1 - TABLE["new"])), horizon=HORIZON)
    assert "1 minus" in survival["note"].item()


@pytest.mark.parametrize(
    ("table", "options", "words"),
    [
        (TABLE.assign(new=100 * TABLE["new"]), {}, "divide them by 100"),
        (TABLE.assign(new=TABLE["x"]), {}, "between 0 and 1.*'new'.*subjects"),
        (TABLE.assign(new=np.nan), {}, "new"),
        (TABLE, {"horizon": "auto"}, "horizon="),
        (TABLE, {"horizon": [2, 4]}, "one column"),
        (TABLE, {"thresholds": [10, 20]}, "0.1"),
        (TABLE, {"versus": "new"}, "itself"),
        (TABLE, {"versus": "arm"}, "text"),
        (TABLE, {"versus": "olt"}, "'old'"),
    ],
)
def test_bad_input_is_refused_with_its_remedy(table, options, words):
    with pytest.raises(ValueError, match=words):
        cw.validate("new", dataset(table), **{"horizon": HORIZON} | options)


def test_imputed_data_and_other_outcomes_are_refused():
    gaps = dataset(TABLE.assign(old=TABLE["old"].mask(TABLE.index < 7)))
    with pytest.raises(ValueError, match="Imputed"):
        cw.validate("new", cw.impute(gaps, m=2), horizon=HORIZON)
    for outcomes, words in [(["ill", "score"], "one outcome"), (["score"], "yes/no")]:
        with pytest.raises(ValueError, match=words):
            cw.validate("new", cw.dataset(TABLE, ["new"], outcomes))
