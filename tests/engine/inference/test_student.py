"""Student's t against SciPy."""

import numpy as np
import pytest
from scipy import stats

from concordwidgets.engine.inference.student import critical_value, two_sided_p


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
