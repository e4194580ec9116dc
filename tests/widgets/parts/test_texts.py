import pytest

from concordwidgets.widgets.parts.texts import number, shorten_names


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


def test_long_names_keep_what_tells_them_apart():
    long = [
        f"plasma_protein_olink_{x}_panel_{j:04}_npx" for x in ("cardio", "neuro") for j in range(9)
    ]
    short = shorten_names(["age", *long], 19)
    assert short[0] == "age" and len({text[:19] for text in short}) == 19
    assert "cardio" in short[4] and "0003" in short[4]
    assert (
        shorten_names(["Weighted for censoring", "Harrell's C"], 8)[0] == "Weighted for censoring"
    )
