"""Max-T, the best set and the diagnostics, against direct computations."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import xarray as xr
from scipy import special, stats

import concordwidgets as cw
from concordwidgets.analysis.concordance import rank
from concordwidgets.engine.concordance import first_order
from tests.definition import Sample, censoring_before, fit, random_sample

PBC = cw.examples.pbc()


@pytest.fixture(scope="module")
def gaussian():
    """A panel, its normal scores, and standardised differences of 100,000 Gaussian draws."""
    random = np.random.default_rng(4)
    sample = random_sample(4, 400, 6)
    signal = np.log(sample.time)[:, None] * [0.8, 0.75, 0.7, 0.6, 0.55, 0.4]
    sample.markers = signal + random.normal(size=(400, 1)) + 0.8 * random.normal(size=(400, 6))
    data = sample.dataset()
    plain = cw.compare(data).squeeze()
    draws = random.multivariate_normal(np.zeros(6), cw.covariance(data).squeeze(), 100_000)
    differences = (draws[:, :, None] - draws[:, None]) / (plain.delta_se.values + np.eye(6))
    return data, np.sign(plain.delta.values) * stats.norm.isf(plain.p / 2), differences


def test_step_down_and_simultaneous_intervals(gaussian):
    data, score, differences = gaussian
    result = cw.compare(data, correction="maxt").squeeze()
    a, b = np.triu_indices(6, 1)
    observed, drawn = np.abs(score[a, b]), np.abs(differences[:, a, b])
    order = np.argsort(-observed)
    steps = [(drawn[:, order[k:]].max(axis=1) >= observed[order[k]]).mean() for k in range(15)]
    found = result.p_adjusted.values[a, b][order]
    np.testing.assert_allclose(found, np.maximum.accumulate(steps), atol=0.025)

    tail = stats.norm.sf(np.quantile(drawn.max(axis=1), 0.95))
    multiple = (result.delta_high - result.delta)[0, 1] / result.delta_se[0, 1]
    assert multiple == pytest.approx(stats.t.isf(tail, result.df[0, 1]), abs=0.08)
    assert result.attrs["intervals"] == "simultaneous"


def test_best_set_ranks_and_global_test(gaussian):
    data, score, differences = gaussian
    result = cw.rank(data).squeeze()
    against_each = np.quantile(differences.max(axis=1), 0.95, axis=0)
    np.testing.assert_array_equal(result.in_best_set, np.nanmax(score, axis=0) < against_each)
    assert 1 < result.in_best_set.sum() < 6
    critical = np.quantile(differences.max(axis=(1, 2)), 0.95)
    np.testing.assert_array_equal(result.rank_low, 1 + (score > critical).sum(axis=0))
    np.testing.assert_array_equal(result.rank_high, 6 - (score < -critical).sum(axis=0))
    np.testing.assert_array_equal(result["rank"], stats.rankdata(-result.c))


def test_the_global_test_is_max_t_of_each_marker_against_the_mean(gaussian):
    data = gaussian[0].isel(biomarker=[0, 1, 2, 3, 4])
    result, centring = cw.rank(data).squeeze(), np.eye(5) - 1 / 5
    covariance = centring @ cw.covariance(data).squeeze().values @ centring
    se = np.sqrt(np.diag(covariance))
    c = result.c.values
    statistic = (special.logit(c) - special.logit(c.mean())) * c * (1 - c) / se
    smallest = stats.t.sf(np.abs(statistic), result.c_df).min()
    draws = np.random.default_rng(0).multivariate_normal(np.zeros(5), covariance, 100_000)
    expected = np.mean(np.abs(draws / se).max(axis=1) > stats.norm.isf(smallest))
    assert result.global_p == pytest.approx(expected, abs=0.025)
    two = data.isel(biomarker=[0, 3])
    assert cw.rank(two).global_p.item() == pytest.approx(cw.compare(two).p[0, 1].item())


@pytest.mark.parametrize(
    ("shared", "missing", "options"),
    [
        (0, "at random", {}),
        (0.95, "at random", {"horizon": None}),
        (0.5, "if low", {"weights": "weights"}),
        (0.5, "if low", {"measure": "auc", "horizon": 1, "strata": "strata"}),
    ],
)
def test_ranks_to_first_order_equal_the_exact_ones(shared, missing, options, monkeypatch):
    random = np.random.default_rng(1)
    sample = random_sample(1, 400, 48, features=["weights", "strata"])
    own = np.log(sample.time)[:, None] * np.linspace(0.3, 1.2, 48) + random.normal(size=(400, 48))
    sample.markers = (shared**0.5 * random.normal(size=(400, 1)) + (1 - shared) ** 0.5 * own).round(
        2
    )
    gone = random.random((400, 48)) < 0.05
    if missing == "if low":
        gone = sample.markers + 0.3 * random.normal(size=(400, 48)) < -1.5
    sample.markers[:, 1], gone[:300, 2], gone[:, 3] = sample.markers[:, 0], True, True
    sample.markers[gone] = np.nan
    monkeypatch.setattr(first_order, "TILE", 20)
    quick = cw.rank(sample.dataset(), **options)
    monkeypatch.setattr(rank, "MOST_EXACT", np.inf)
    xr.testing.assert_identical(quick, cw.rank(sample.dataset(), **options))
    assert 0 < quick.in_best_set.sum() < 47 and quick.rank_low.max() > 1


def test_a_first_order_statistic_just_past_the_critical_value_rules_nobody_out(monkeypatch):
    """Late subjects lack many values. One pair's statistic is 2.69, and 2.94 to first order."""
    random = np.random.default_rng(1)
    risk = random.normal(size=300)
    markers = risk[:, None] * random.uniform(0, 1.2, 26) + random.normal(size=(300, 26))
    time, end = np.exp(risk), random.exponential(2, 300)
    seen = np.minimum(time, end)
    chance = np.where(seen > np.quantile(seen, 0.85), 0.6, 0.02)[:, None]
    markers[random.random((2, 300, 26))[1] < chance] = np.nan
    data = Sample(seen, (time < end).astype(int), markers).dataset()
    quick = cw.rank(data)
    monkeypatch.setattr(rank, "MOST_EXACT", np.inf)
    assert quick.in_best_set.equals(cw.rank(data).in_best_set) and quick.in_best_set[7]


def test_max_t_is_seeded_and_lies_between_p_and_holm():
    holm, first, again, other = (
        cw.compare(PBC, correction=correction, seed=seed)
        for correction, seed in [("holm", 0), ("maxt", 0), ("maxt", 0), ("maxt", 1)]
    )
    xr.testing.assert_identical(first, again)
    assert not first.p_adjusted.equals(other.p_adjusted)
    assert not ((first.p_adjusted < first.p) | (first.p_adjusted > holm.p_adjusted)).any()
    assert first.p_adjusted.min() < 1e-5 and first.p_adjusted.sum() < holm.p_adjusted.sum()


def test_one_marker_is_its_own_best_set():
    result = cw.rank(PBC.sel(biomarker=["bili"], outcome=["death"])).squeeze()
    assert result.in_best_set and result.rank_high == 1 and np.isnan(result.global_p)
    assert result.winner_c_corrected == pytest.approx(result.c.item(), abs=1e-6)


def test_a_very_wide_panel_needs_no_square_array():
    sample = random_sample(0, 40, 6000)
    sample.markers[:, 17] = sample.time * np.random.default_rng(0).uniform(0.9, 1.1, 40)
    tracemalloc.start()
    result = cw.rank(sample.dataset()).squeeze()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 6000**2
    assert result.winner == "17" and "Bonferroni" in result.rank_note.item()
    columns = cw.compare(sample.dataset(), versus=range(60), correction=None).squeeze()
    beaten = ((columns.delta > 0) & (columns.p / 2 < 0.05 / 5999)).any("biomarker")
    np.testing.assert_array_equal(result.in_best_set[:60], ~beaten)


def test_diagnostics():
    sample = random_sample(0, 200, tied=True, features=["censoring_by"])
    found = cw.diagnostics(sample.dataset(), **sample.options()).squeeze()
    group = sample.of(sample.design["censoring_by"] == 1)
    followed = found.time.values <= group.time.max()
    curve = found.sel(curve="censoring_by=1")
    expected = censoring_before(
        group.time, group.status, np.ones(len(group.time)), found.time.values
    )
    np.testing.assert_allclose(curve.censoring_survival, np.where(followed, expected, np.nan))
    np.testing.assert_array_equal(
        curve.curve_at_risk, (group.time[:, None] >= found.time.values).sum(0)
    )

    found = cw.diagnostics(sample.dataset(), horizon=6).squeeze()
    events = sample.time[(sample.status == 1) & (sample.time <= 6)]
    weight = censoring_before(sample.time, sample.status, np.ones(200), events) ** -2
    np.testing.assert_allclose(found.largest_weight, np.sort(weight)[::-1][:10] / weight.mean())
    df = fit(replace(sample, design={}), 0, 1, slice(None), horizon=6)[2]
    assert found.effective_events == pytest.approx(df + 1)


def test_the_most_influential_subject_moves_the_difference_that_much():
    found = cw.influential(PBC, "bili", "chol", "death", top=500)
    assert found.variance_share.sum() == pytest.approx(1) and found.sizes["subject"] <= 284
    before, after = (
        cw.compare(data).sel(biomarker="bili", versus="chol", outcome="death")
        for data in (PBC, PBC.drop_sel(subject=found.subject[0].item()))
    )
    assert np.linalg.norm(found.influence) == pytest.approx(before.delta_se.item())
    assert found.influence[0] == pytest.approx((before.delta - after.delta).item(), rel=0.05)
    by_site = PBC.assign_coords(site=PBC.subject % 12)
    assert cw.influential(by_site, "bili", "chol", "death", cluster="site").influence.dims == (
        "cluster",
    )
