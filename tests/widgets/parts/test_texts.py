import pytest

from concordwidgets.widgets.parts.texts import number, times


@pytest.mark.parametrize(
    ("text", "value"),
    (
        {"1,826": 1826, "1,826.5": 1826.5, "40%": 0.4, "2,5 %": 0.025, "0,125": 0.125, "1,5": 1.5}
        | {"−3": -3, "1e-3": 0.001, "12 000": 12000, "7%": 0.07, "0,4": 0.4, "1.826": 1.826}
    ).items(),
)
def test_numbers_are_read_as_printed_or_with_a_decimal_comma(text, value):
    assert number(text) == value


@pytest.mark.parametrize(
    "text", ["soon", "1,2,3", "1.826,5", "nan", "inf", "%", "1_0", "1 5", "<3"]
)
def test_what_is_no_plain_number_is_refused(text):
    with pytest.raises(ValueError, match="not a number"):
        number(text)


@pytest.mark.parametrize(
    ("text", "read"),
    {
        "1, 5, 10 years": ["1 year", "5 years", "10 years"],
        "6 months; 1 and 2y": ["6 months", "1 y", "2 y"],
        "365 1,826": [365, 1826],
        "0,5 years, 730": ["0.5 years", 730],
        "": [],
    }.items(),
)
def test_a_unit_of_time_holds_for_the_numbers_before_it(text, read):
    assert times(text) == read


@pytest.mark.parametrize("text", ["1,5,10 years", "soon", "years"])
def test_what_is_no_list_of_times_is_refused(text):
    with pytest.raises(ValueError, match="not a number"):
        times(text)
