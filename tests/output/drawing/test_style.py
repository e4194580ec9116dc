"""Users' names in a figure."""

from hypothesis import given, settings
from hypothesis import strategies as st

from concordwidgets.output.drawing import style


@settings(derandomize=True, deadline=None)
@given(st.sets(st.text("ab", min_size=1, max_size=4), max_size=8), st.integers(0, 60))
def test_shortened_names_stay_distinct(middles, place):
    filler = "concentration_in_plasma_at_the_baseline_visit_in_mg_per_litre"
    shown = style.distinct_names([filler[:place] + m + filler[place:] for m in middles])
    assert len(set(shown)) == len(middles)
    assert all(len(name) <= 45 for name in shown)
