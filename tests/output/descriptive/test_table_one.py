"""The summary of a dataset, as tables and in a report."""

import pandas as pd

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
    page = cw.report(cw.describe(cw.simulate(20, [0.6] * 40))).html
    assert "The first 30 of 40 markers" in page and page.count("marker_40") == 1
