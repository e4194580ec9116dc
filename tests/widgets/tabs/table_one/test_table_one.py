"""The Table 1 tab."""

import pandas as pd

import concordwidgets as cw
from concordwidgets.widgets.tabs.export import steps as export
from tests.widgets.pointing import choose, error, opened, text, tick, type_in


def test_table_one_is_split_weighted_and_leads_the_report(explore, pbc):
    panel = opened(workbench := explore(pbc, tab="Table 1", weights="age", markers=["chol"]))
    choose(panel, "Columns by", "bili")
    type_in(panel, "Or cut at", "1 3")
    expected = cw.describe(pbc.sel(biomarker=["bili", "chol"]), "bili", cuts=[1, 3], weights="age")
    pd.testing.assert_frame_equal(workbench.description, expected)
    choose(panel, "Columns by", "sex")
    tick(panel, "Leave out", "sex", "trt")
    assert {"trt", "edema"} & set(workbench.description["variable"]) == {"edema"}
    workbench.subgroup = {"age": (50, None)}
    assert not error(panel) and "age: from 50" in text(panel.table)
    workbench.update(subgroup={}, by="trt")
    assert not error(panel) and "All subjects (n = 312)" in text(panel.table)
    assert export.report(workbench).results[0].run() is workbench.description
