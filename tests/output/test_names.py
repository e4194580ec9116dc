"""Users' names in little room."""

from hypothesis import given, settings
from hypothesis import strategies as st

from concordwidgets.output.names import shorten_names


@settings(derandomize=True, deadline=None)
@given(st.sets(st.text("ab", min_size=1, max_size=4), max_size=8), st.integers(0, 60))
def test_shortened_names_stay_distinct(middles, place):
    filler = "concentration_in_plasma_at_the_baseline_visit_in_mg_per_litre"
    shown = shorten_names([filler[:place] + m + filler[place:] for m in middles])
    assert len(set(shown)) == len(middles)
    assert all(len(name) <= 45 for name in shown)


def test_long_names_keep_what_tells_them_apart():
    long = [
        f"plasma_protein_olink_{x}_panel_{j:04}_npx" for x in ("cardio", "neuro") for j in range(9)
    ]
    short = shorten_names(["age", *long], 19)
    assert short[0] == "age" and len(set(short)) == 19 and max(map(len, short)) <= 19
    assert "cardio" in short[4] and "0003" in short[4]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text(max_size=30), max_size=6), st.integers(4, 20))
def test_any_names_stay_distinct_and_short_ones_whole(names, room):
    texts = [" ".join(name.split()) for name in names]
    short = shorten_names(names, room)
    assert len(set(short)) == len(set(texts))
    assert all(a == b for a, b in zip(short, texts, strict=True) if len(b) <= room)
