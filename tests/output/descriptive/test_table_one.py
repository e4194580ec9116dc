"""The summary of a dataset, as tables and in a report."""

import io

import pandas as pd
import pytest

import concordwidgets as cw


def test_a_year_in_table_one_has_no_thousands_mark():
    table = cw.table(cw.describe(cw.examples.mgus2()), journal=True).set_index("Characteristic")
    assert table.loc["dxyr"].iloc[-1] == "1984 (1980 to 1988)"


def test_the_summary_of_the_data(pbc):
    summary = cw.describe(pbc)
    pd.testing.assert_frame_equal(cw.table(summary), summary.reset_index(), check_dtype=False)
    outcomes = cw.table(summary, "outcomes", journal=True)
    assert list(outcomes.iloc[0, :6]) == ["death", "time to event", "418", "0", "161", "257"]
    assert list(outcomes.iloc[1]) == ["stage", "uncensored", "412", "6", "", "", ""]
    assert list(cw.table(summary, "markers", journal=True).iloc[2]) == ["chol", "284", "134"]


def test_a_wide_panel_is_cut_short_in_the_report():
    report = cw.report(cw.describe(cw.simulate(20, [0.6] * 40)))
    assert "The first 15 of 40 markers" in report.html and "marker_40" not in report.html
    whole = pd.read_excel(io.BytesIO(report.supplement), engine="openpyxl")
    assert "marker_40" in whole["Characteristic"].values


def test_standardised_differences_agree_with_tableone():
    """The means, SDs and the difference for six age classes are as R's tableone printed them."""
    found = cw.describe(cw.examples.pbc(), by="trt", differences=True).loc["All subjects"]
    expected = (51.42 - 48.58) / ((11.01**2 + 9.96**2) / 2) ** 0.5
    assert found["standardised_difference"]["age"] == pytest.approx(expected, abs=1e-3)

    counts = [28, 63, 110, 195, 259, 1, 25, 69, 110, 202, 249, 1]
    rows = pd.DataFrame({"arm": [0] * 6 + [1] * 6, "age": list("abcdef") * 2})
    rows = rows.loc[rows.index.repeat(counts)].assign(x=range(1312), y=range(1312))
    data = cw.dataset(rows.reset_index(drop=True), ["x"], "y", ["arm", "age"])
    found = cw.describe(data, by="arm", differences=True).loc["All subjects"]
    assert round(found["standardised_difference"]["age"], 3) == 0.048


def test_no_subtraction_reveals_a_hidden_group():
    data = cw.examples.pbc()
    site = data.sex.where(data.subject > 2, "tiny")
    found = cw.describe(data.assign_coords(site=site), by="site")
    counts = found[["n", "events"]].groupby("group").sum()
    assert list(counts.index) == ["All subjects", "f", "m"]
    assert counts.loc["All subjects"].tolist() == counts.loc[["f", "m"]].sum().tolist()


def test_a_code_is_not_called_yes_and_follow_up_is_in_years():
    data = cw.examples.rotterdam()
    data = data.assign_coords(treated=data.chemo == 1)
    table = cw.table(cw.describe(data), journal=True)
    first_lines = table.set_index("Characteristic")["Summary"]
    assert "yes" in first_lines["treated"] and "yes" not in first_lines["chemo"]
    assert table.iloc[-1].tolist()[1:] == ["median follow-up, years", "9.3"]
