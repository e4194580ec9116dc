"""Quantiles against NumPy's definition 2."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from concordwidgets.engine.descriptive.quantiles import quantiles

SHARES = [0.25, 0.5, 0.75]
rows = st.lists(st.tuples(st.integers(0, 9), st.integers(1, 3)), min_size=1, max_size=20)


def of_repeated(values, weight):
    return np.quantile(np.repeat(values, weight), SHARES, method="averaged_inverted_cdf")


@settings(max_examples=50, deadline=None, derandomize=True, database=None)
@given(rows)
def test_whole_weights_are_repeated_rows(rows):
    values, weight = np.array(rows).T
    expected = of_repeated(values, weight)
    np.testing.assert_allclose(quantiles(np.repeat(values, weight), SHARES), expected)
    np.testing.assert_allclose(quantiles(values, SHARES, weight / 7), expected)


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(rows, st.sampled_from([0, 3]), st.sampled_from([6, 9]))
def test_one_limit_on_each_side_changes_no_quantile_between_them(rows, lowest, highest):
    values, weight = np.array(rows).T
    sides = np.sign(values - values.clip(lowest, highest))
    found = quantiles(values.clip(lowest, highest), SHARES, weight * 1.0, sides)
    far = of_repeated(values + 1000 * sides, weight)
    between = np.isfinite(found)
    np.testing.assert_allclose(found[between], far[between])
    assert (np.abs(far[~between]) > 100).all()
