"""Sorting against NumPy."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from concordwidgets.engine.sorting import sort_rows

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
