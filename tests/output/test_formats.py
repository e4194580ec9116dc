import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from concordwidgets.output import formats


@pytest.mark.parametrize(
    ("p", "text"),
    [
        (1e-20, "<0.001"),
        (0.00099, "<0.001"),
        (0.0012, "0.001"),
        (0.0496, "0.0496"),
        (0.05004, "0.05004"),
        (0.05, "0.050"),
        (0.0999, "0.10"),
        (0.456, "0.46"),
        (1.0, ">0.99"),
        (math.nan, "NA"),
    ],
)
def test_p_values(p, text):
    assert formats.p_value(p) == text


@settings(derandomize=True, deadline=None)
@given(st.sampled_from([0.1, 0.05, 0.025, 0.01]), st.floats(1e-7, 5e-3), st.sampled_from([-1, 1]))
def test_a_printed_p_value_is_on_the_same_side_of_alpha(alpha, gap, side):
    printed = float(formats.p_value(alpha + side * gap, alpha))
    assert (printed - alpha) * side > 0


def test_intervals():
    assert formats.interval(0.76123, 0.7204, 0.7979) == "0.761 (0.720 to 0.798)"
    assert formats.interval(-0.0001, -0.1, 0.1) == "0.000 (-0.100 to 0.100)"
    assert formats.interval(1.0, math.nan, math.nan) == "1.000"
    assert formats.interval(math.nan, math.nan, math.nan) == "NA"


def test_days_that_stand_for_months_or_years_are_said_so():
    said = [formats.time(days, "days") for days in (182.625, 547.875, 487, 730.5)]
    assert said == ["6 months", "1.5 years", "487 days", "2 years"]


def test_listing():
    assert [formats.listing("abc"[:k]) for k in range(4)] == ["", "a", "a and b", "a, b and c"]
    assert formats.listing(range(100), most=3) == "0, 1 and 98 others"
