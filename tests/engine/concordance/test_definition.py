"""The engine against the n x n definition and finite differences."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
import xarray as xr
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import concordwidgets as cw
from tests.definition import Sample, fit, paired_test, random_sample

DESIGNS = ("weights", "cluster", "strata", "censoring_by", "competing", "limits")
quick = settings(max_examples=60, deadline=None, derandomize=True, database=None)
seeds = st.integers(0, 2**32)
estimators = st.fixed_dictionaries(
    {
        "method": st.sampled_from(["ipcw", "harrell"]),
        "ties": st.sampled_from(["half", "strict"]),
        "variance": st.sampled_from(["jackknife", "asymptotic", "fixed_weights"]),
        "horizon": st.sampled_from(["auto", None, 1, 2.5]),
        "missing": st.sampled_from(["pairwise", "complete", "available"]),
    }
)


def is_refused(sample, horizon=None, measure="c", **others):
    """Whether censoring groups leave no pair, even among all subjects."""
    everyone, horizon = ~np.isnan(sample.time), None if horizon == "auto" else horizon
    grouped = "censoring_by" in sample.design
    return grouped and np.isnan(fit(sample, 0, 1, everyone, horizon=horizon, measure=measure)[0])


def check(sample, pairs=((0, 1), (2, 0)), **options):
    if is_refused(sample, **options):
        with pytest.raises(ValueError, match="Each censoring group needs 5"):
            cw.compare(sample.dataset(), **sample.options(), **options)
        return None
    result = cw.compare(sample.dataset(), **sample.options(), **options).isel(outcome=0)
    for a, b in pairs:
        cell = result.isel(biomarker=a, versus=b)
        for name, value in paired_test(sample, a, b, result.direction.values, **options).items():
            np.testing.assert_allclose(cell[name], value, rtol=1e-8, atol=1e-12, err_msg=name)
    return result


@quick
@given(seeds, st.integers(3, 30), st.booleans(), st.sampled_from([0, 0.2]), estimators)
def test_any_small_sample(seed, n, tied, missing, options):
    check(random_sample(seed, n, tied=tied, missing=missing), **options)


@pytest.mark.parametrize(
    "features", [*combinations(DESIGNS, 1), *combinations(DESIGNS, 2), DESIGNS], ids="+".join
)
@pytest.mark.parametrize(("tied", "missing"), [(False, 0), (True, 0.1)])
def test_designs_alone_and_combined(features, tied, missing):
    sample = random_sample(len(features), 90, tied=tied, missing=missing, features=features)
    assert np.isfinite(check(sample, pairs=[(0, 1)]).delta_se[0, 1])


@quick
@given(seeds, st.sets(st.sampled_from(DESIGNS)), st.booleans(), estimators)
def test_any_design_with_any_estimator(seed, features, tied, options):
    if "censoring_by" in features:
        options["method"] = "ipcw"
    check(random_sample(seed, 60, 3, tied, 0.08, features), pairs=[(2, 1)], **options)


@quick
@given(seeds, st.sets(st.sampled_from(DESIGNS)), st.booleans(), estimators)
def test_the_auc_in_any_design(seed, features, tied, options):
    options |= {"measure": "auc", "method": "ipcw", "horizon": 1}
    check(random_sample(seed, 70, 3, tied, 0.08, features), pairs=[(2, 1)], **options)


@quick
@given(seeds, st.sets(st.sampled_from(DESIGNS[:3] + DESIGNS[5:])), st.booleans(), estimators)
def test_delayed_entry_in_any_design(seed, features, tied, options):
    sample = random_sample(seed, 50, 3, tied, 0.08, {"entry", *features})
    check(sample, pairs=[(2, 1)], **options)


@pytest.mark.parametrize("features", [(), ("weights",), ("weights", "cluster")])
def test_blocks_of_markers_that_share_a_pattern(features):
    sample = random_sample(5, 40, 80, features=features)
    sample.markers[:6, 1::3] = np.nan
    result = check(sample, pairs=[(0, 77), (78, 2), (1, 4), (76, 3)])
    some = cw.compare(sample.dataset(), versus=[76, 0, 4], **sample.options()).isel(outcome=0)
    same = [name for name in result.data_vars if name != "p_adjusted"]
    xr.testing.assert_allclose(some[same], result[same].sel(versus=[76, 0, 4]), rtol=1e-10)


@quick
@given(seeds, st.booleans(), st.sampled_from(["half", "strict"]))
def test_own_c_and_automatic_direction(seed, tied, ties):
    sample = random_sample(seed, 25, 1, tied, 0.1)
    rows = ~np.isnan(sample.markers[:, 0] + sample.time)
    direction = 1 if fit(sample, 0, 1, rows)[0] > 0.5 - 1e-12 else -1
    c, influence, df = fit(sample, 0, direction, rows, ties=ties)
    found = cw.concordance(sample.dataset(), ties=ties).squeeze()
    assert (found.direction, found.n) == (direction, rows.sum())
    np.testing.assert_allclose([found.c, found.c_se], [c, np.linalg.norm(influence)], rtol=1e-9)
    np.testing.assert_allclose(found.effective_events, df + 1)


@quick
@given(seeds, st.sets(st.sampled_from(DESIGNS)))
def test_order_of_subjects_and_monotone_transforms_change_nothing(seed, features):
    sample = random_sample(seed, 70, 3, True, 0.05, features)
    assume(not is_refused(sample))
    other = sample.of(np.random.default_rng(seed).permutation(70))
    other = replace(other, markers=np.exp(other.markers) * 1e-9, time=np.sqrt(other.time) * 1e-9)
    first, second = (cw.compare(s.dataset(), **s.options()) for s in (sample, other))
    xr.testing.assert_allclose(
        *(r.drop_vars(["horizon_used", "pair_horizon"]) for r in (first, second)), rtol=1e-8
    )


def test_whole_weights_are_repeated_rows_and_their_scale_is_nothing():
    sample = random_sample(1, tied=True, features=["competing"])
    counts = np.random.default_rng(1).integers(0, 4, 40)
    repeated = cw.concordance(sample.of(np.repeat(np.arange(40), counts)).dataset())
    weighted, scaled = (
        cw.compare(replace(sample, design={"w": counts * scale}).dataset(), weights="w")
        for scale in (1, 1e200)
    )
    np.testing.assert_allclose(weighted.c, repeated.c, rtol=1e-12)
    xr.testing.assert_allclose(weighted, scaled, rtol=1e-10)
    assert (weighted.n == np.count_nonzero(counts)).all()


def test_without_censoring_a_competing_event_is_an_infinite_time():
    sample = random_sample(2, tied=True, features=["competing"])
    sample.status[sample.status == 0] = 1
    competing = sample.status == 2
    moved = Sample(np.where(competing, 1e9, sample.time), ~competing * 1, sample.markers)
    names = ["c", "c_se", "delta_se", "p"]
    results = (cw.compare(s.dataset())[names].drop_vars("estimand") for s in (sample, moved))
    xr.testing.assert_allclose(*results, rtol=1e-10)


def test_covariance_across_outcomes_and_clustered_groups():
    first = random_sample(3, 50, 2, missing=0.1, features=["cluster", "weights"])
    second = replace(first, time=first.time + np.random.default_rng(3).exponential(size=50))
    sex = np.arange(50) % 2
    data = xr.concat([first.dataset(), second.dataset()], "outcome", data_vars="minimal")
    data = data.assign_coords(sex=("subject", sex))
    options = {"by": "sex", "direction": 1, **first.options()}

    rows = []
    for marker, outcome, group in np.ndindex(2, 2, 2):
        sample = (first, second)[outcome]
        used = (sex == group) & ~np.isnan(sample.markers[:, marker] + sample.time)
        rows.append(fit(sample, marker, 1, used))
    c, influence = (np.array([row[k] for row in rows]) for k in (0, 1))
    covariance = cw.covariance(data, **options)
    assert covariance.dims[:3] == ("biomarker", "outcome", "group")
    np.testing.assert_allclose(covariance.values.reshape(8, 8), influence @ influence.T, atol=1e-14)

    for across, other in [("outcome", 6), ("group", 5)]:
        found = cw.contrast(data, across=across, **options).isel(biomarker=1, outcome=0, group=0)
        found = found.isel({f"versus_{across}": 1})
        np.testing.assert_allclose(found.delta, c[4] - c[other])
        np.testing.assert_allclose(found.delta_se, np.linalg.norm(influence[4] - influence[other]))


@pytest.mark.parametrize("features", [(), ("weights",)])
def test_groups_that_share_no_unit_are_contrasted_as_independent(features):
    sample, sex = random_sample(4, 80, 2, features=features), np.arange(80) % 2
    data = sample.dataset().assign_coords(sex=("subject", sex))
    found = cw.contrast(data, by="sex", direction=1, horizon=2, **sample.options())
    (c_0, on_0, df_0), (c_1, on_1, df_1) = (fit(sample, 1, 1, sex == k, horizon=2) for k in (0, 1))
    both, cell = on_0 - on_1, found.isel(biomarker=1, group=0, versus_group=1, outcome=0)
    df = min(df_0, df_1, (both @ both) ** 2 / np.sum(both**4) if features else np.inf)
    np.testing.assert_allclose(
        [cell.delta, cell.delta_se, cell.df], [c_0 - c_1, np.linalg.norm(both), df]
    )
