import xarray as xr

import concordwidgets as cw
from concordwidgets.widgets.model import exports
from tests.widgets.pointing import choose, control, error, opened, text, type_in


def test_a_marker_opens_its_curves_and_keeps_its_own_cuts(explore, pbc):
    workbench = explore(pbc)
    opened(workbench).table.handlers["open"](marker="albumin")
    panel, one = opened(workbench), pbc.sel(biomarker=["albumin"], outcome=["death"])
    assert workbench.tab == "Curves" and "is a round one" in text(panel.summary)
    xr.testing.assert_identical(workbench.curves, cw.survival(one))

    workbench.horizon = "3 years"
    type_in(panel, "Cut-offs", "3 3,5")
    type_in(panel, "At specificity", "95%")
    type_in(panel, "At sensitivity", "80")
    type_in(panel, "Or cut at", "3.5")
    expected = cw.roc(one, horizon="3 years", cutoffs=[3, 3.5], specificity=0.95, sensitivity=0.8)
    assert cw.sentence(expected) in text(panel.summary)
    xr.testing.assert_identical(workbench.curves.curve, cw.survival(one, cuts=[3.5]).curve)
    type_in(panel, "At times", "1,000 days; 5 years")
    assert workbench.curves.time.values.tolist() == [[1000, 1095.75, 1826.25]]

    choose(panel, "Marker", "bili")
    assert control(panel, "Cut-offs").value == "" and workbench.curves.sizes["band"] == 3
    choose(panel, "Marker", "albumin")
    choose(panel, "Groups", "Quarters")
    assert control(panel, "Cut-offs").value == "3 3.5" and workbench.curves.sizes["band"] == 4


def test_the_roc_curve_of_a_group_has_the_auc_of_the_overview(explore, pbc):
    settings = {"measure": "auc", "horizon": 1500, "by": "sex", "group": "m", "marker": "platelet"}
    workbench = explore(pbc, tab="Curves", roc_markers=["chol", "bili"], **settings)
    roc = workbench.roc
    there = workbench.result.c.sel(group="m", biomarker=roc.biomarker, outcome=roc.outcome)
    assert abs(roc.c - there).max() < 1e-12 and roc.attrs["subgroup"] == "sex: m"


def test_without_an_roc_curve_the_groups_are_still_shown(explore, pbc):
    panel = opened(workbench := explore(pbc, tab="Curves", outcome="stage"))
    assert "stage has no ROC curve" in text(panel.summary) and "Grade" in text(panel.tables)
    assert ("curves", "times") not in exports.tables(workbench)
    workbench.update(outcome="death", horizon=1)
    assert not error(panel) and "log-rank" in text(panel.summary)
