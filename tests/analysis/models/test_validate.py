"""External validation against its plain definitions."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from statsmodels.duration.survfunc import SurvfuncRight

import concordwidgets as cw
from benchmarks.simulations.cohorts import KINDS, cohort, study
from concordwidgets.analysis.models.overlap import fingerprint, overlaps
from tests.analysis.models import plain


def made(kind, seed, **how):
    return study(np.random.default_rng(seed), kind, **how)


def fitted(data, **options):
    return cw.combine(data, base=["age", "male"], repeats=1, folds=2, **options)


@pytest.mark.parametrize("kind", KINDS)
def test_every_figure_is_its_plain_definition(kind):
    model = fitted(made(kind, 0, tied=True), horizon=5.0, follow_up="all")
    new = made(kind, 1, tied=True)
    found = {name: x.item() for name, x in cw.validate(model, new).data_vars.items() if x.size == 1}
    predicted = cw.predict(model, new).squeeze()
    y, event = new.response.values[:, 0], new.event.values[:, 0] == 1
    scores = cohort(np.column_stack([predicted.score, predicted.base_score]), y, event, kind)
    pair = cw.compare(scores, horizon=5.0, direction=-1 if kind == "time" else 1).isel(
        biomarker=0, versus=1
    )
    for ours, theirs in {"c": "c", "c_low": "c_low", "gain_high": "delta_high", "p": "p"}.items():
        assert found[ours] == pytest.approx(pair[theirs].item())
    assert found["slope"] == pytest.approx(
        plain.fit(new, predicted.score.values[:, None], kind).params[-1]
    )

    risk, observed = predicted["score" if kind == "score" else "risk"].values, y.mean()
    if kind == "time":  # test_risks.py has the definitions under censoring.
        curve = SurvfuncRight(y, event)
        observed = 1 - curve.surv_prob[curve.surv_times <= 5][-1]
        given = cw.validate("m0", cohort(risk[:, None], y, event, kind), horizon=5.0)
        assert found["brier"] == pytest.approx(given["brier"].item())
    else:
        assert found["brier"] == pytest.approx(np.mean((y - risk) ** 2))
        assert found["brier_null"] == pytest.approx(np.var(y))
    assert found["observed"] == pytest.approx(observed)
    assert found["expected"] == pytest.approx(risk.mean())


def test_the_slope_of_a_model_that_was_cut_at_its_horizon_is_cut_there_too():
    model, new = fitted(made("time", 0), horizon=1.0), made("time", 1)
    cut = new.assign(event=(new.event * (new.response <= 1)).astype(np.int8))
    expected = plain.fit(cut, cw.predict(model, new).score.values, "time").params[-1]
    assert cw.validate(model, new).slope.item() == pytest.approx(expected)


def test_with_competing_events_the_predicted_cumulative_incidence_is_scored():
    table = cw.examples.table("mgus2")
    table["t"] = np.where(table.pstat == 1, table.ptime, table.futime)
    table["state"] = np.where(table.pstat == 1, 1, 2 * table.death)
    outcome = {"progression": cw.TimeToEvent("t", "state", event=1, competing=2)}
    old, new = (cw.dataset(table[k::2], ["hgb", "mspike"], outcome, ["age"]) for k in (0, 1))
    model = cw.combine(old, base="age", horizon=240, repeats=1, folds=2)
    risks = table[1::2].assign(risk=cw.predict(model, new).risk.values.ravel())
    expected = cw.concordance(cw.dataset(risks, ["risk"], outcome), horizon=240, direction=-1)
    assert cw.validate(model, new).c.item() == pytest.approx(expected.c.item())


def test_groups_and_horizons_are_each_their_own_validation():
    model, new = fitted(made("time", 0), follow_up="all"), made("time", 1, n=600)
    both = cw.validate(model, new, by="male", horizon=[0.5, 1.0])
    names = ["c", "gain_low", "brier_gain_high", "risk_slope", "net_benefit_gain", "observed"]
    for male, horizon in [(0, 0.5), (1, 1.0)]:
        alone = cw.validate(model, new.where(new.male == male), horizon=horizon)
        for name in names:
            np.testing.assert_allclose(both[name].sel(group=male, horizon=horizon), alone[name])
    shared = cw.validate(model, new, by="male")
    assert {*shared.risk_horizon.values.ravel(), *shared.horizon_used.values.ravel()} == {
        cw.validate(model, new).risk_horizon.item()
    }


@pytest.mark.parametrize("kind", KINDS)
def test_a_true_model_is_calibrated(kind):
    result = cw.validate(
        fitted(made(kind, 2, n=8000), horizon=1.0), made(kind, 3, n=8000)
    ).squeeze()
    assert abs(result.slope - 1) < 0.1 and result.slope_high - result.slope_low < 0.2
    assert abs(result.observed - result.expected) < 0.04 and result.gain_low > 0
    assert np.abs(result.group_observed - result.group_predicted).max() < (
        0.2 if kind == "score" else 0.06
    )


def test_the_models_own_subjects_are_refused_in_any_guise():
    data = made("time", 0)
    model, shuffled = fitted(data), data.isel(subject=np.random.default_rng(0).permutation(300))
    strangers = made("time", 1).assign_coords(subject=np.arange(300) + 1000)
    for same in (
        data,
        shuffled.assign_coords(subject=np.arange(300) + 1000),
        shuffled.head(subject=40).assign_coords(subject=np.arange(40) + 1000),
        data.assign(marker=data.marker.astype(np.float32)),
        xr.concat([data.head(subject=100), strangers], "subject"),
    ):
        with pytest.raises(ValueError, match="fitted to these subjects"):
            cw.validate(model, same)


def test_coarse_rows_of_another_cohort_are_not_taken_for_the_same():
    one, other = (
        made("yes/no", seed).assign(marker=lambda d: 1.0 * (d.marker > 1)) for seed in (0, 1)
    )
    assert cw.validate(cw.combine(one, "m0", repeats=1), other).c.item() > 0.5


def test_another_assay_is_noticed_and_rescaling_undoes_it():
    model, new = fitted(made("time", 0)), made("time", 1)
    other = new.assign(marker=new.marker * 1000)
    with pytest.raises(ValueError, match="other units"):
        cw.validate(model, other)
    rescaled = cw.validate(model, other, rescale=True)
    assert not rescaled.note.item() and abs(rescaled.c - cw.validate(model, new).c) < 0.01


def test_what_is_missing_is_named():
    model, new = (
        fitted(made("time", 0).assign_coords(time_unit=("outcome", ["days"]))),
        made("time", 1),
    )
    cases = {
        "no marker 'm1'": new.drop_sel(biomarker="m1"),
        "'male'": new.drop_vars("male"),
        "predicts 'y'": new.assign_coords(outcome=["death"]),
        "No subject has a value of 'm0'": new.assign(
            marker=new.marker.where(new.biomarker != "m0")
        ),
    }
    for words, data in cases.items():
        with pytest.raises(ValueError, match=words):
            cw.validate(model, data)


@pytest.mark.parametrize(("rows", "kinds"), [(300, 2**62), (300, 3000), (300, 50), (30_000, 2**62)])
def test_strangers_are_never_taken_for_the_same_and_nor_is_any_one_subject(rows, kinds):
    rng = np.random.default_rng(0)
    own, *others = pd.util.hash_array(rng.integers(0, kinds, 21 * rows)).reshape(21, rows)
    stored = fingerprint(own)
    assert overlaps(stored, own) and overlaps(stored, own[: rows // 2]) == (kinds > 50)
    assert not any(overlaps(stored, each) for each in (*others, own[:1], own[:5]))


def test_under_delayed_entry_there_is_no_risk_outside_the_ages_that_were_seen():
    table = cw.examples.table("mgus2").query("age >= 50")
    table = table.assign(exit=table.age + table.futime / 12)

    def read(rows):
        death = cw.TimeToEvent("exit", "death", entry="age", unit="years")
        return cw.dataset(rows, ["hgb"], {"death": death}, ["sex"])

    model = cw.combine(read(table[::2]), base="sex", repeats=1)
    assert model.risk_horizon.item() == 90
    risk = cw.predict(model, read(table[:4].assign(age=[30, 60, 85, 95], exit=99))).risk[:, 0]
    assert risk.isnull().values.tolist() == [True, False, False, True]
    result = cw.validate(model, read(table[1::2]))
    assert "Brier" not in cw.methods(result) + "".join(cw.table(result, journal=True))


def test_a_base_in_another_unit_is_named_and_no_risk_group_is_nearly_one_subject():
    model, new = fitted(made("time", 0)), made("time", 1)
    assert "age" not in cw.validate(model, new).note.item()
    assert (
        "'age'" in cw.validate(model, new.assign_coords(age=new.age * 12), accept="age").note.item()
    )
    assert cw.validate(model, new.head(subject=11)).group_n.isnull().all()
