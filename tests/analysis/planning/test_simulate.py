import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import concordwidgets as cw
from benchmarks.simulations import papers
from concordwidgets.analysis.planning.model import Population

LARGE = 40_000


def kendall_c(x, y):
    return (stats.kendalltau(x, y).statistic + 1) / 2


@pytest.mark.parametrize("correlation", [None, 0.1, [[1, 0.3, 0], [0.3, 1, 0.1], [0, 0.1, 1]]])
def test_targets_and_correlations_are_met(correlation):
    c = pd.DataFrame({"y": [0.7, 0.6, 0.4], "z": [0.6, 0.65, 0.5]}, ["a", "b", "c"])
    data = cw.simulate(LARGE, c, censored=None, correlation=correlation, outcome_correlation=0.4)
    for marker in c.index:
        for outcome in c:
            cell = data.sel(biomarker=marker, outcome=outcome)
            found = kendall_c(cell.marker, cell.response)
            assert found == pytest.approx(c.loc[marker, outcome], abs=0.007)
    assert stats.spearmanr(data.response).statistic == pytest.approx(0.4, abs=0.02)
    if correlation is not None:
        expected = np.where(np.eye(3), 1, correlation)
        np.testing.assert_allclose(stats.spearmanr(data.marker).statistic, expected, atol=0.02)


def test_a_labelled_correlation_matrix_is_matched_by_name():
    names = ["c", "a", "b"]
    matrix = pd.DataFrame([[1, 0.6, 0], [0.6, 1, 0], [0, 0, 1]], names, names)
    data = cw.simulate(LARGE, dict.fromkeys("abc", 0.55), correlation=matrix)
    assert stats.spearmanr(data.marker).statistic[0, 2] == pytest.approx(0.6, abs=0.02)


def test_each_outcome_has_its_own_censored_share():
    data = cw.simulate(LARGE, [0.7], censored={"early": 0.1, "late": 0.9, "all": 0, "score": None})
    np.testing.assert_allclose(1 - data.event.mean("subject"), [0.1, 0.9, 0, 0], atol=0.006)
    assert list(data.kind.values) == ["time to event"] * 3 + ["uncensored"]


def test_follow_up_is_that_of_the_paper():
    ends = [Population([0.7], share).follow_up[0] for share in (0.3, 0.6)]
    np.testing.assert_allclose(ends, [4.8796, 1.7422], atol=1e-4)


@pytest.mark.parametrize("method", ["ipcw", "harrell"])
@pytest.mark.parametrize("censored", [0, 0.6])
def test_large_sample_c_is_what_the_estimator_tends_to(method, censored):
    c = [0.5, 0.7, 0.95]
    found = cw.concordance(cw.simulate(200_000, c, censored=censored), method=method, direction=1)
    gap = found.c.values[:, 0] - Population(c, censored).large_sample_c(method)
    assert (abs(gap) < 4 * found.c_se.values[:, 0]).all()


def test_a_seed_fixes_the_study_and_it_survives_saving(tmp_path):
    first, again, other = (cw.simulate(50, [0.7, 0.6], censored=0.3, seed=s) for s in (1, 1, 2))
    xr.testing.assert_identical(first, again)
    assert not first.equals(other)
    assert "Simulated" in first.attrs["source"]
    cw.save(first, tmp_path / "study.nc")
    xr.testing.assert_identical(cw.load(tmp_path / "study.nc"), first)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n": 10.5}, "n must be a whole number"),
        ({"c": [0.7, 70]}, "'marker_2' is 70"),
        ({"c": [np.nan]}, "between 0 and 1"),
        ({"c": []}, "needs a marker"),
        ({"censored": 30}, "share runs from 0"),
        ({"c": [0.9, 0.9], "correlation": 0}, "must be correlated"),
        ({"correlation": 1.5}, "Spearman"),
        ({"correlation": np.eye(3)}, "Spearman"),
        ({"c": [0.95], "censored": {"a": 0, "b": 0}}, "outcome_correlation"),
        ({"c": {"x": {"a": 0.7}}, "censored": {"b": 0}}, "same outcomes"),
    ],
)
def test_impossible_studies_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        cw.simulate(**{"n": 100, "c": [0.7, 0.6]} | arguments)


@pytest.mark.parametrize("distribution", ["exponential", "normal", "lognormal"])
@pytest.mark.parametrize(("side", "sign"), [("right", 1), ("left", -1)])
@pytest.mark.parametrize("limit", ["random", "fixed"])
def test_censored_predictors(distribution, side, sign, limit):
    data = cw.simulate_regression(
        LARGE, slope=2, intercept=3, distribution=distribution, censored=0.4, side=side, limit=limit
    )
    (seen, true), flag = data.marker.values.T, data.marker_censoring.values[:, 0]
    assert flag.mean() == pytest.approx(0.4 * sign, abs=0.01)
    np.testing.assert_array_equal(np.sign(true - seen), flag)
    assert (len(set(seen[flag != 0])) == 1) == (limit == "fixed")
    law = {"exponential": stats.expon(), "normal": stats.norm(), "lognormal": stats.lognorm(1)}
    assert stats.kstest(true, law[distribution].cdf).statistic < 0.01
    np.testing.assert_allclose(np.polyfit(true, data.response[:, 0], 1), [2, 3], atol=0.03)


def test_the_default_regression_is_oakes_model():
    # The earlier of exponential times with rates 1 and 1/2 is exponential with rate 3/2.
    seen = cw.simulate_regression(LARGE).marker.sel(biomarker="x")
    assert stats.kstest(seen, stats.expon(scale=2 / 3).cdf).statistic < 0.01


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_other_families_have_their_slope(family):
    data = cw.simulate_regression(LARGE, slope=0.3, intercept=-1, family=family, censored=0)
    fit = cw.oakes(data, predictors="x", responses="y", family=family)
    assert abs(fit.slope.item() - 0.3) < 4 * fit.slope_se.item()


@pytest.mark.parametrize(
    "options",
    [{}, {"horizon": None}, {"method": "harrell"}, {"variance": "asymptotic", "horizon": 0.8}],
)
def test_replicates_equal_compare_on_the_same_studies(options):
    n, count, c = 60, 3, [0.75, 0.6, 0.5]
    runs = cw.replicate(n, c, runs=count, censored=0.4, seed=7, **options)
    drawn = Population(c, 0.4).draw(np.random.default_rng([7, n, 0]), n * count)
    for run in range(count):
        data = cw.simulate(n, c)
        for name, values in zip(("marker", "response", "event"), drawn, strict=True):
            data[name].values = values[:, run * n : (run + 1) * n].T
        expected = cw.compare(data, direction=1, **options).isel(outcome=0)
        for name in ("c", "c_se", "delta", "delta_se", "statistic", "p"):
            np.testing.assert_allclose(runs[name][run], expected[name], rtol=1e-9, err_msg=name)


def test_replicates_without_events_are_missing():
    runs = cw.replicate(10, [0.7, 0.6], runs=50, censored=0.95)
    assert 0 < runs.c.isnull().mean() < 1
    assert runs.p.where(runs.c.isnull()).isnull().all()


def test_replicates_do_not_depend_on_the_threads():
    shares = []
    cw.set_threads(1)
    try:
        alone = cw.replicate(2000, [0.7, 0.6], runs=120, progress=shares.append)
    finally:
        cw.set_threads(None)
    xr.testing.assert_identical(alone, cw.replicate(2000, [0.7, 0.6], runs=120))
    assert shares == sorted(shares) and shares[-1] == 1


def test_all_rows_of_the_papers_tables_are_reproduced():
    printed = papers.printed_tables()
    within = papers.within_bounds(papers.gaps(printed, papers.reproduce(printed)))
    assert within.shape == (144, 4)
    assert within.all(axis=None), within[~within.all(axis=1)]
