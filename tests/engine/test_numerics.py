"""The engine's building blocks against NumPy, SciPy and statsmodels."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests

from concordwidgets.engine.inference.multiplicity import adjust
from concordwidgets.engine.inference.student import critical_value, two_sided_p
from concordwidgets.engine.sorting import sort_rows
from concordwidgets.engine.survival.kaplan_meier import kaplan_meier

near_one = st.integers(-40, 40).map(lambda ulps: 1 + ulps * 2.0**-52)
edges = st.sampled_from([0.0, -0.0, np.inf, -np.inf, 5e-324, -5e-324, -np.nan, 1.797e308])


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(st.floats() | near_one | edges, st.integers(-1, 1)), min_size=1))
def test_sorting_is_exact(entries):
    values, tiebreak = map(np.array, zip(*entries, strict=True))
    order, rank = (array[0] for array in sort_rows(values[None], tiebreak[None]))
    np.testing.assert_array_equal(order, np.lexsort((tiebreak, values)))
    tied = (values[order][1:] == values[order][:-1]) & (np.diff(tiebreak[order]) == 0)
    np.testing.assert_array_equal(np.diff(rank), ~tied)


def test_kaplan_meier():
    random = np.random.default_rng(0)
    step, failed = random.integers(0, 12, 200), random.random(200) < 0.6
    expected = stats.ecdf(stats.CensoredData.right_censored(step, ~failed)).sf.probabilities
    np.testing.assert_allclose(kaplan_meier(step, failed, np.ones(200))[2], expected)


def test_t_tail_and_quantile():
    random = np.random.default_rng(0)
    statistic, df = random.exponential(5, 50_000), np.exp(random.uniform(-1, 12, 50_000))
    df[:500], df[500], statistic[501] = np.inf, np.nan, np.nan
    expected = 2 * stats.t.sf(statistic, df)
    np.testing.assert_allclose(two_sided_p(statistic, df), expected, rtol=1e-9, atol=1e-300)
    for tail in (0.3, 0.025, 1e-9):
        np.testing.assert_allclose(critical_value(tail, df), stats.t.isf(tail, df), rtol=1e-10)


@pytest.mark.parametrize("df", [0.4, 1, 3.3, 150, np.inf, np.nan])
def test_t_tail_of_many_tests_with_one_df(df):
    statistic = np.r_[0, np.nan, np.inf, np.random.default_rng(0).normal(0, 12, 30_000)]
    expected = 2 * stats.t.sf(np.abs(statistic), df)
    np.testing.assert_allclose(two_sided_p(statistic, df), expected, rtol=1e-9, atol=1e-300)


def test_a_statistic_of_nine_point_three_has_a_p_value():
    assert two_sided_p(np.array([9.3]), np.inf) == pytest.approx(1.404e-20, rel=1e-3, abs=0)


@pytest.mark.parametrize(("correction", "name"), [("holm", "holm"), ("bh", "fdr_bh")])
@pytest.mark.parametrize("power", [1, 5, 40, 4000])
def test_corrections(correction, name, power):
    p = np.random.default_rng(power).random(1000) ** power
    p[:20], p[20:40] = np.nan, p[40]
    adjusted = adjust(p, correction)
    assert np.isnan(adjusted[:20]).all()
    np.testing.assert_allclose(adjusted[20:], multipletests(p[20:], method=name)[1], atol=1e-300)
