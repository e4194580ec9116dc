"""A combined score: its fit, its honesty, and its life as a file."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import optimize, special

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
            sample, Ranked.of(values, side), names, np.arange(300), [2, 5], None, 0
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
