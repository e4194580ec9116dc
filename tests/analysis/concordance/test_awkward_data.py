"""Data on which other tools give a wrong number, or none."""

import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import xarray as xr
from scipy import stats

import concordwidgets as cw
from concordwidgets.engine.inference.max_t import DRAWS
from tests.definition import Sample, random_sample


def reason(result, a=0, b=1):
    return json.loads(result.pair_note.meanings)[result.pair_note.values[a, b].item()]


def test_a_missing_value_in_one_marker_leaves_the_others_alone():
    sample = random_sample(0)
    before = cw.compare(sample.dataset()).squeeze()
    sample.markers[:7, 1] = np.nan
    after = cw.compare(sample.dataset()).squeeze()
    assert after.c[0] == before.c[0] and after.p[0, 2] == before.p[0, 2]
    assert after.n.values.tolist() == after.pair_n[0].values.tolist() == [40, 33, 40]


@pytest.mark.parametrize("analysis", [cw.compare, cw.rank])
@pytest.mark.parametrize(
    ("time", "status", "words"),
    [(np.arange(40.0), 0, "No events"), (1.0, 1, "No comparable"), (np.nan, 1, "No subject")],
)
def test_an_outcome_without_pairs_does_not_stop_the_others(analysis, time, status, words):
    good = random_sample(0, missing=0.1)
    bad = replace(good, time=time * np.ones(40), status=np.full(40, status))
    result = analysis(xr.concat([bad.dataset(), good.dataset()], "outcome", data_vars="minimal"))
    assert result.c[:, 0].isnull().all() and words in result.note.values[0, 0]
    alone = analysis(good.dataset()).isel(outcome=0, drop=True)
    xr.testing.assert_allclose(result.isel(outcome=1, drop=True), alone)


@pytest.mark.parametrize("variance", ["jackknife", "asymptotic", "fixed_weights"])
def test_one_event_gives_an_estimate_and_no_error(variance):
    sample = Sample(np.arange(5.0), np.eye(5, dtype=int)[0], np.array([[2, 1, 3, 4, 5.0]] * 2).T)
    result = cw.compare(sample.dataset(), variance=variance).squeeze()
    assert result.c[0] == 0.75 and "one event" in result.note.values[0]
    assert np.isnan([result.c_se[0], result.c_p[0], result.p[0, 1]]).all()
    assert "one event" in reason(result)


def test_perfect_and_constant_markers():
    sample = random_sample(0, 300)
    sample.markers[:, 0], sample.markers[:, 1] = -sample.time, 7
    result = cw.compare(sample.dataset()).squeeze()
    assert result.c.values[:2].tolist() == [1, 0.5]
    assert result[["c_se", "c_low", "c_p"]].isel(biomarker=[0, 1]).to_dataarray().isnull().all()
    assert "perfect" in result.note.values[0] and "constant" in result.note.values[1]
    assert np.isnan(result.p[0, 1]) and "no subject moves" in reason(result)
    np.testing.assert_allclose(result.delta_se[2, :2], result.c_se[2].item())


@pytest.mark.parametrize("markers", [3, 40])
@pytest.mark.parametrize("correction", ["holm", "maxt"])
def test_markers_with_the_same_ranks_do_not_differ(markers, correction):
    sample = random_sample(0, 3000, markers, features=["weights"])
    sample.markers[:, 1], sample.markers[:, 2] = np.exp(sample.markers[:, 0]), -sample.markers[:, 0]
    result = cw.compare(sample.dataset(), weights="weights", correction=correction).squeeze()
    for name, value in {"delta": 0, "delta_se": 0, "p": 1, "p_adjusted": 1}.items():
        assert (result[name][0, 1:3] == value).all()


def test_nearly_equal_markers_keep_their_digits():
    sample = random_sample(0, 20_000, 10)
    sample.status[:] = 1
    sample.markers[:, 0] = sample.markers[:, 1] = sample.markers[:, 2].argsort().argsort()
    swapped = np.isin(sample.markers[:, 0], [100, 101])
    sample.markers[swapped, 1] = 201 - sample.markers[swapped, 0]
    # One pair differs, and each of its two members carries all of the difference.
    statistic = cw.compare(sample.dataset()).statistic[0, 1].item()
    assert abs(statistic) == pytest.approx(0.5**0.5, rel=1e-3)


def test_an_uncensored_outcome_may_be_negative_and_has_no_horizon():
    sample = random_sample(0)
    sample = replace(sample, time=np.log(sample.time), status=np.ones(40, int))
    result = cw.concordance(sample.dataset("uncensored"), horizon=0.1, direction=1).squeeze()
    tau = stats.kendalltau(sample.markers[:, 0], sample.time).statistic
    assert result.c[0] == pytest.approx((1 + tau) / 2) and result.horizon_used.isnull().all()
    with pytest.raises(ValueError, match=r"negative.*subjects \d"):
        cw.concordance(sample.dataset())


def test_a_yes_no_outcome_gives_the_area_under_the_roc_curve():
    sample = random_sample(0, tied=True)
    ill, marker = sample.time > 2, sample.markers[:, 0]
    data = replace(sample, time=ill * 1.0, status=np.ones(40, int)).dataset("uncensored")
    area = stats.mannwhitneyu(marker[ill], marker[~ill]).statistic / (ill.sum() * (~ill).sum())
    assert cw.concordance(data, direction=1).c[0].item() == pytest.approx(area)


def test_infinite_markers_rank_first_and_last():
    sample = random_sample(0)
    before = cw.compare(sample.dataset())
    sample.markers[sample.markers == sample.markers.min(axis=0)] = -np.inf
    sample.markers[sample.markers == sample.markers.max(axis=0)] = np.inf
    xr.testing.assert_identical(cw.compare(sample.dataset()), before)


def test_a_large_study_has_small_p_values_in_linear_memory():
    sample = random_sample(0, 100_000, 2)
    sample.status[:] = 1
    sample.markers[:, 1] = sample.markers[:, 0] + 0.1 * np.random.default_rng(1).normal(
        size=100_000
    )
    cw.compare(random_sample(0).dataset())
    tracemalloc.start()
    result = cw.compare(sample.dataset(), direction=1).squeeze()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 600 * 100_000
    tau = stats.kendalltau(sample.markers[:, 0], sample.time).statistic
    assert result.c[0] == pytest.approx((1 + tau) / 2, rel=1e-12)


@pytest.mark.parametrize("chunks", [None, 200])
def test_max_t_does_not_hold_the_draws_of_every_horizon(chunks):
    data = cw.simulate(40, [0.6] * 400, censored=0.2)
    data = data.chunk(biomarker=chunks) if chunks else data
    options = {"versus": data.biomarker.values[0], "correction": "maxt"}
    cw.compare(data, **options).compute(scheduler="sync")
    tracemalloc.start()
    cw.compare(data, horizon=list(range(1, 9)), **options).compute(scheduler="sync")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * (400 * DRAWS * 4)  # those of five horizons, of the eight


def test_influential_takes_markers_whose_labels_are_tuples():
    data = cw.simulate(60, [0.7, 0.6])
    labels = np.fromiter([("panel", 1), ("panel", 2)], object)
    found = cw.influential(data.assign_coords(biomarker=labels), *labels)
    assert found.biomarker.item() == ("panel", 1) and found.versus.item() == ("panel", 2)
    assert found.influence.values == pytest.approx(
        cw.influential(data, *data.biomarker.values).influence.values
    )


def test_rows_blanked_by_where_are_absent():
    data = cw.examples.pbc()
    blanked, dropped = (
        cw.compare(data.where(data.sex == "f", drop=drop)) for drop in (False, True)
    )
    xr.testing.assert_allclose(blanked, dropped, rtol=1e-10)
    assert blanked.attrs["subjects"] == 374


def test_a_wide_result_copies_nothing_that_can_be_broadcast():
    result = cw.compare(random_sample(0, 30, 50).dataset())
    for name in ("df", "pair_n", "pair_c", "pair_c_se"):
        assert result[name].values.strides[1] == 0
    assert result.pair_note.dtype == np.int8 and "subject" not in result.dims
