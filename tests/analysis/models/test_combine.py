"""A combined score: its fit, its honesty, and its life as a file."""

import inspect
import json
import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import optimize, special
from statsmodels.discrete.discrete_model import Logit

import concordwidgets as cw
from benchmarks.simulations.cohorts import KINDS, cohort, study
from concordwidgets.analysis.models.base import Base
from concordwidgets.engine.models.cross_validation import Procedure, deal
from concordwidgets.engine.models.normal_scores import Ranked
from tests.analysis.models import plain

BASE = ["age", "male"]
QUICK = {"repeats": 1, "folds": 3}


def made(kind="time", seed=0, **how):
    return study(np.random.default_rng(seed), kind, **how)


@pytest.mark.parametrize("kind", KINDS)
def test_without_a_penalty_the_model_is_that_of_statsmodels(kind):
    data = made(kind, tied=True)
    model = cw.combine(data, base=BASE, linear="age", penalty=0, **QUICK)
    x = plain.design(data, "m0", "m1", "m2")[:, -5:]
    peer = plain.fit(data, x, kind)
    terms = ["(intercept)"] * (kind != "time") + ["age", "male", "m0", "m1", "m2"]
    slopes = slice(kind != "time", None)  # The intercept depends on the centring.
    np.testing.assert_allclose(
        model.coefficient.sel(term=terms)[slopes, 0], peer.params[slopes], 1e-6
    )
    predicted = cw.predict(model, data).squeeze()
    if kind != "time":
        ours = predicted.risk if kind == "yes/no" else predicted.score
        assert np.quantile(np.abs(ours - peer.predict()), 0.95) < 0.03  # by the grid of quantiles


def test_the_ridge_maximises_its_objective_when_markers_outnumber_subjects():
    data = made("yes/no", n=60, effects=[0.8] + [0] * 79)
    model = cw.combine(data, base="male", penalty=7.0, **QUICK)
    x = np.column_stack([np.ones(60), data.male, *map(plain.normal_scores, data.marker.values.T)])
    y, ridge = data.response.values[:, 0], np.r_[0, 0, np.full(80, 7.0)]
    root = optimize.root(lambda b: x.T @ (y - special.expit(x @ b)) - ridge * b, np.zeros(82))
    np.testing.assert_allclose(
        model.coefficient.sel(term=data.biomarker.values)[:, 0], root.x[2:], atol=1e-7
    )


def test_the_markers_kept_have_the_largest_score_tests():
    data = made(effects=np.zeros(12), tied=True)
    at = np.append(plain.fit(data, plain.design(data), "time").params, 0)
    models = [
        plain.fit(data, plain.design(data, name), "time").model for name in data.biomarker.values
    ]
    tests = [m.score(at) @ np.linalg.solve(-m.hessian(at), m.score(at)) for m in models]
    model = cw.combine(data, base=BASE, keep=4, **QUICK)
    assert model.kept_marker.values.tolist() == [f"m{k}" for k in np.argsort(tests)[:-5:-1]]
    assert model.kept_share.sum() == pytest.approx(4) and model["size"].values.tolist() == [
        1,
        2,
        3,
        4,
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_nothing_of_a_held_out_fold_reaches_its_training(kind):
    effects, training = [0.5, 0.3] + [0] * 10, np.arange(300) % 5 > 0
    data, other = made(kind, effects=effects), made(kind, seed=1, effects=effects)
    other = other.assign(marker=other.marker * 50).assign_coords(age=other.age + 30)
    mask = xr.DataArray(training, dims="subject")
    changed = data.copy(data={name: data[name].where(mask, other[name].values) for name in data})
    changed = changed.assign_coords(
        {name: data[name].where(mask, other[name].values) for name in BASE}
    )

    def trained(data, missing):
        values = np.where(missing, np.nan, data.marker.values.T)
        side = -(values < 0.4).astype(np.int8)
        sample, names = Base(data, BASE).sample(0), data.biomarker.values
        procedure = Procedure(
            sample, Ranked.of(values, side).normal_scores, names, np.arange(300), [2, 5], None, 0
        )
        model = procedure.train(training)
        numbers = [np.r_[p.markers, p.coefficients[0], p.penalty] for p in model.panels]
        return model.terms, np.concatenate([*numbers, model.x[:, training].ravel()])

    missing = np.arange(300) % 7 == 0
    (terms, numbers), (same_terms, same) = (
        trained(data, missing),
        trained(changed, missing & training),
    )
    assert [x.to_dict() for x in terms] == [x.to_dict() for x in same_terms]
    np.testing.assert_allclose(numbers, same, rtol=1e-9, atol=1e-12)


def test_the_gain_is_that_of_held_out_scores_compared_within_folds():
    data = made("score", n=150)
    model = cw.combine(data, "m0", "male", penalty=0, repeats=2, folds=3, seed=4)
    rng, y, values, repeats = (
        np.random.default_rng([4, 0]),
        data.response.values[:, 0],
        data.marker.values[:, 0],
        [],
    )
    for _ in range(2):
        fold, scores = deal(np.arange(150), np.zeros(150), 3, rng), np.empty((150, 2))
        for k in range(3):
            known = np.sort(values[fold != k])
            below = (np.searchsorted(known, values) + np.searchsorted(known, values, "right")) / 2
            x = np.column_stack(
                [np.ones(150), data.male, special.ndtri(below.clip(0.5, 99.5) / 100)]
            )
            for column, width in enumerate((2, 3)):
                b = np.linalg.lstsq(x[fold != k, :width], y[fold != k])[0]
                scores[fold == k, column] = (x[fold == k, :width] * b).sum(axis=1)
        scored = cohort(scores, y, np.ones(150), "score", fold=fold)
        pair = cw.compare(scored, strata="fold", direction=1).sel(biomarker="m1", versus="m0")
        repeats.append([pair.delta.item(), pair.delta_se.item() ** 2])
    gains, variances = np.transpose(repeats)
    assert model.gain.item() == pytest.approx(gains.mean())
    assert model.gain_se.item() ** 2 == pytest.approx(variances.mean() + gains.var(ddof=1))


def test_folds_are_balanced_and_keep_clusters_whole():
    rng = np.random.default_rng(0)
    events, cluster = rng.random(500) < 0.1, rng.integers(0, 60, 500)
    assert np.ptp(np.bincount(deal(np.arange(500), events, 5, rng), events)) <= 1
    assert pd.Series(deal(cluster, events, 5, rng)).groupby(cluster).nunique().max() == 1


def test_a_risk_allows_for_competing_events():
    rng, n = np.random.default_rng(5), 6000
    x = rng.normal(size=n)
    own, other = 0.5 * np.exp(0.7 * x), np.exp(-0.5 * x)
    times = rng.exponential([1 / own, 1 / other, np.full(n, 3.0)])
    data = cohort(x[:, None], times.min(axis=0), np.array([1, 2, 0])[times.argmin(axis=0)], "time")
    risk = cw.predict(cw.combine(data, **QUICK), data, horizon=1.0).risk.values[:, 0]
    true = own / (own + other) * (1 - np.exp(-own - other))
    assert np.abs(risk - true).mean() < 0.012


def test_under_delayed_entry_a_risk_runs_from_entry():
    rng, n = np.random.default_rng(6), 4000
    x, entry = rng.normal(size=n), rng.uniform(0, 1, n)
    data = cohort(x[:, None], entry + rng.exponential(np.exp(-0.5 * x)), np.ones(n), "time")
    data = data.assign(entry_time=(("subject", "outcome"), entry[:, None]))
    model = cw.combine(data, **QUICK)
    true = 1 - np.exp(-(1.5 - entry) * np.exp(0.5 * x))
    assert np.abs(cw.predict(model, data, horizon=1.5).risk.values[:, 0] - true).mean() < 0.015
    assert cw.predict(model, {"m0": 1.0}).risk.isnull().all()


def test_the_model_holds_no_subject_and_works_after_reloading(tmp_path):
    data = cw.examples.pbc()
    model = cw.combine(data, base=["age", "sex", "edema"], categorical="edema", keep=3, **QUICK)
    assert "subject" not in model.dims and model.sizes["point"] < 418 / 2
    assert (
        model.marker_quantile.sel(kept_marker="bili").max()
        < data.marker.sel(biomarker="bili").max()
    )
    cw.save(model, tmp_path / "model.nc")
    loaded = cw.load(tmp_path / "model.nc")
    xr.testing.assert_identical(loaded, model)
    expected = cw.predict(model, data, horizon={"death": "5 years"})
    table = cw.examples.table("pbc").set_index("id")
    xr.testing.assert_allclose(cw.predict(loaded, table, horizon="5 years"), expected)
    one = cw.predict(loaded.sel(outcome="death"), table.loc[3].to_dict(), horizon=1826.25)
    assert one.risk.item() == pytest.approx(expected.risk.sel(subject=3, outcome="death").item())
    unmeasured = cw.predict(model, table.loc[3].to_dict() | {"bili": None, "albumin": "<2"})
    assert (unmeasured.markers_filled == 1).all() and unmeasured.score.notnull().all()
    with pytest.raises(ValueError, match="no column 'bili'"):
        cw.predict(model, table.drop(columns="bili"))
    with pytest.raises(ValueError, match="'edema' has categories that the model never saw: 2"):
        cw.predict(model, table.replace({"edema": {0: 2}}))
    with pytest.raises(ValueError, match="ranked among fewer than 20"):
        cw.predict(model, table.head(3), rescale=True)
    with pytest.raises(ValueError, match="no risk at 9000"):
        cw.predict(model, data, horizon=9000)
    with pytest.raises(ValueError, match="Part of the model"):
        cw.predict(model.isel(term=[0, 1]), data)


def test_an_outcome_without_a_model_gets_a_note_and_a_run_can_be_cancelled():
    data = made()
    few = data.assign(event=data.event * (data.subject < 12).astype(np.int8)).assign_coords(
        outcome=["few"]
    )
    model = cw.combine(xr.concat([data, few], "outcome", data_vars="minimal"), base=BASE, repeats=1)
    assert (
        model.gain.notnull().values.tolist() == [True, False] and "Too few" in model.note.values[1]
    )
    assert cw.predict(model, data).score.notnull().all("subject").values.tolist() == [True, False]

    def cancel(share):
        if share > 0.2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cw.combine(data, progress=cancel)
    with pytest.raises(ValueError, match="one model for all"):
        cw.combine(data, by="male")


@pytest.mark.parametrize("n", [101, 2000])
def test_no_number_in_the_model_is_a_subjects_marker_or_time(n):
    rng = np.random.default_rng(0)
    data = study(rng, "time", n).assign_coords(w=("subject", rng.lognormal(0, 1, n)))
    model = cw.combine(data, weights="w", **QUICK)
    held = [model[name].values.ravel() for name in ("marker_quantile", "time", "risk_horizon")]
    own = np.append(data.marker, data.response)
    assert not np.isin(np.concatenate(held), own).any()


def test_a_table_may_hold_limits_in_a_marker_of_the_base():
    table = cw.examples.table("pbc")
    table["bili"] = table["bili"].astype(object).mask(table["bili"] < 0.7, "<0.7")
    data = cw.dataset(table, ["bili", "albumin"], ["stage"])
    model = cw.combine(data, base="bili", **QUICK)
    np.testing.assert_array_equal(cw.predict(model, table).score, cw.predict(model, data).score)


def test_a_horizon_cuts_the_fit_as_in_r():
    relapse = {"relapse": cw.TimeToEvent("rtime", "recur", unit="days")}
    data = cw.dataset(cw.examples.table("rotterdam"), ["pgr"], relapse, ["age", "size"])
    options = {"base": ["age", "size"], "linear": "age", "penalty": 0, "horizon": 1826, **QUICK}
    for follow_up, expected in {"horizon": -0.196963, "all": -0.112079}.items():
        model = cw.combine(data, follow_up=follow_up, **options)
        assert model.coefficient.sel(term="pgr").item() == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("step", [0.0, 0.02, 1.0])
def test_risks_are_breslows_at_early_and_tied_times(step):
    rng, n = np.random.default_rng(3), 1500
    x = rng.normal(size=n)
    time = 3 * rng.weibull(0.4, n) * np.exp(-x)  # A tenth have the event almost at once.
    time = np.ceil(time / step) * step if step else time
    data = cohort(x[:, None], time.clip(max=12), time <= 12, "time")
    model = cw.combine(data, **QUICK)
    for horizon in (0.02, 0.1, 1.0, 2.5, model.risk_horizon.item()):
        predicted = cw.predict(model, data, horizon=horizon).squeeze()
        for prefix in ("", "base_"):
            relative, hazard = np.exp(predicted[f"{prefix}score"].values), 0.0
            for t, tied in zip(*np.unique(time[time <= horizon], return_counts=True), strict=True):
                gone = np.arange(tied) / tied * relative[time == t].sum()  # Efron's rule
                hazard += (1 / (relative[time >= t].sum() - gone)).sum()
            exact = 1 - np.exp(-hazard * relative)
            assert np.abs(predicted[f"{prefix}risk"] - exact).mean() < 0.003


def test_with_competing_events_the_gain_is_that_of_the_risk():
    """The marker raises only the competing hazard, so it lowers the risk and no hazard ratio."""
    rng, n = np.random.default_rng(7), 1500
    x = rng.normal(size=n)
    times = rng.exponential([np.full(n, 2.0), np.exp(-1.5 * x), np.full(n, 8.0)])
    time, status = times.min(axis=0), np.array([1, 2, 0])[times.argmin(axis=0)]
    model = cw.combine(cohort(x[:, None], time, status, "time"), horizon=3.0, **QUICK)
    true = cw.concordance(cohort(x[:, None], time, status, "time"), horizon=3.0, direction=1)
    assert true.c.item() > 0.65 and model.c.item() == pytest.approx(true.c.item(), abs=0.01)


def test_a_curve_does_not_run_away_on_a_few_competing_events():
    """Only the old die of other causes, as in the melanoma study, where this ratio was 383."""
    rng, n = np.random.default_rng(0), 200
    table = pd.DataFrame({"age": rng.uniform(20, 80, n), "x": rng.normal(size=n)})
    table = table.assign(time=rng.exponential(size=n), status=rng.integers(2, size=n))
    table.loc[table.query("age > 60").index[:10], "status"] = 2
    death = cw.TimeToEvent("time", "status", event=1, competing=2)
    model = cw.combine(cw.dataset(table, ["x"], {"death": death}, ["age"]), base="age", **QUICK)
    assert 1 < float(cw.table(model, journal=True)["For the competing events"].iloc[0]) < 50


def test_the_brier_score_and_net_benefit_are_those_of_held_out_risks():
    data = made("yes/no", n=200)
    options = {"penalty": 0, "transform": None, "repeats": 2, "folds": 3, "thresholds": 0.4}
    model = cw.combine(data, "m0", **options).squeeze()
    rng, y, found = np.random.default_rng([0, 0]), data.response.values[:, 0], []
    x = np.column_stack([np.ones(200), data.marker.values[:, 0]])
    for _ in range(2):
        fold, risk = deal(np.arange(200), y, 3, rng), np.empty(200)
        for k in range(3):
            risk[fold == k] = Logit(y[fold != k], x[fold != k]).fit(disp=0).predict(x[fold == k])
        errors, treated = (y - risk) ** 2, risk >= 0.4
        found.append([errors.mean(), errors.var(ddof=1) / 200, (treated * (y - 0.4)).mean() / 0.6])
    briers, variances, benefits = np.transpose(found)
    assert model.brier.item() == pytest.approx(briers.mean())
    assert model.brier_se.item() ** 2 == pytest.approx(variances.mean() + briers.var(ddof=1), 0.01)
    assert model.net_benefit.item() == pytest.approx(benefits.mean())
    assert model.class_n.sum() == 200 and "risk_slope" not in model


def test_what_was_filled_in_is_counted():
    data = cw.examples.pbc().sel(outcome=["death"])
    model, missing = cw.combine(data, **QUICK), data.marker.isnull()
    assert model.filled_values.item() == missing.sum() == 603
    assert model.filled_subjects.item() == missing.any("biomarker").sum() == 142
    assert "603, in 142" in cw.sentence(model)


@pytest.mark.parametrize("kind", ["time", "yes/no"])
@pytest.mark.parametrize("label", ["A", "Z"])  # as the reference, and as the last category
def test_a_category_without_events_gets_a_low_risk_and_not_none(kind, label):
    data = made(kind)
    free = np.flatnonzero(data["event" if kind == "time" else "response"].values[:, 0] == 0)[:8]
    stage = np.where(np.isin(np.arange(300), free), label, np.where(data.male, "M", "N"))
    data = data.assign_coords(stage=("subject", stage.astype(object)))
    model = cw.combine(data, base="stage", **QUICK)
    risk = cw.predict(model, data).risk.values[:, 0]
    assert model.gain.notnull() and "'stage'" in model.note.item()
    assert 0.005 < risk[free].mean() < risk.mean() / 2


def test_no_rare_category_and_no_value_of_the_base_is_stored():
    data = made("time")
    job = np.array(["clerk", "farmer"] * 148 + ["lighthouse keeper"] * 4, object)
    born = np.random.default_rng(0).uniform(1e4, 2e4, 300)
    data = data.assign_coords(job=("subject", job), born=("subject", born))
    model = cw.combine(data, base=["job", "born", "age"], linear="age", **QUICK)
    text = json.dumps(model.to_dict(), default=str)
    assert "lighthouse" not in text + cw.report(model).html
    numbers = np.array(re.findall(r"\d+\.\d+", text), float)
    assert not np.isin(numbers, np.concatenate([born, data.age, data.response[:, 0]])).any()


def test_a_marker_that_under_five_subjects_carry_is_left_out():
    data = made("time")
    for carriers, is_kept in {1: False, 4: False, 5: True}.items():
        data.marker[:, 1] = 1.0 * (data.subject < carriers)
        model = cw.combine(data, **QUICK)
        assert model.kept.sel(biomarker="m1") == is_kept != ("'m1'" in model.note.item())


def test_the_risk_does_not_collapse_in_the_sparse_tail_of_a_real_count():
    table = cw.examples.table("rotterdam").query("nodes > 0")
    data = cw.dataset(table, ["pgr"], {"relapse": cw.TimeToEvent("rtime", "recur")}, ["nodes"])
    model = cw.combine(data, base="nodes", horizon=1826, **QUICK)
    risk = cw.predict(model, {"nodes": [1, 5, 10, 20, 34], "pgr": 50}).risk.values[:, 0]
    assert risk[0] < risk[1] < risk[2] < risk[3:].min()


def test_the_signature_offers_only_what_applies():
    offered = set(inspect.signature(cw.combine).parameters)
    assert {"horizon", "follow_up", "weights"} <= offered
    assert not offered & {"by", "strata", "direction", "correction", "adjust", "missing"}
