"""What Export hands over."""

import re

import pytest
import xarray as xr

import concordwidgets as cw
from tests.widgets.pointing import (
    choose,
    control,
    downloads,
    offered,
    opened,
    press,
    rest,
    tick,
    upload,
)


def test_the_report_holds_the_tabs_that_were_used_until_others_are_ticked(
    explore, pbc, monkeypatch
):
    workbench = explore(pbc, tab="Export", response="albumin")
    assert workbench.model is None  # Combine has been looked at, and has nothing.
    panel, given = workbench.widget.panels["Export"], []
    monkeypatch.setattr(cw, "report", lambda results, **how: given.append(results) or b"page")
    choose(panel, "Report format", "HTML")
    press(panel, "Download report")
    tick(panel, "Sections of the report", "Power")
    press(panel, "Download report")
    kinds = [[each.attrs.get("analysis") for each in results] for results in given]
    assert kinds == [["describe", "compare", "rank", "oakes"], ["power"]]


def test_the_menu_marks_figures_of_single_subjects(explore, pbc):
    workbench = explore(pbc, tab="Export")
    assert workbench.fit is not None
    labels = offered(opened(workbench), "Figure")
    marked = [text.partition(" (")[0] for text in labels if "single subjects" in text]
    assert marked == ["The pair's values", "Regression fit", "Regression residuals"]


@pytest.mark.parametrize("journal", [True, False])
def test_an_exported_csv_names_its_horizon_estimator_design_and_subgroup(explore, pbc, journal):
    settings = {"horizon": 1826, "method": "harrell", "strata": "sex"}
    workbench = explore(pbc, tab="Export", subgroup={"age": (50, None)}, **settings)
    files = downloads(panel := workbench.widget.panels["Export"])
    rest(panel)
    control(panel, "As a journal prints it").value = journal
    press(panel, "Download table")
    text = files["result_markers.csv"].decode()
    assert re.search("1,?826|5 years", text)
    assert all(word in text for word in ("Harrell", "sex", "age: from 50"))


def test_a_downloaded_result_keeps_its_best_set(explore, pbc):
    workbench = explore(pbc, tab="Export")
    files = downloads(panel := workbench.widget.panels["Export"])
    press(panel, "Download result")
    upload(other := explore().widget.panels["Data"], files["result.nc"], "result.nc")
    xr.testing.assert_identical(other.state.ranking, workbench.ranking)
    xr.testing.assert_equal(other.state.result.p_adjusted, workbench.result.p_adjusted)
    assert cw.methods(other.state.result) == cw.methods(workbench.result)


def test_a_refused_download_is_not_reported_after_it_was_mended(explore, pbc):
    panel = opened(explore(pbc, tab="Export", report_sections=["Combine"]))
    press(panel, "Download report")
    assert "Untick Combine" in panel.status.shown["message"]
    tick(panel, "Sections of the report", "Comparison")
    assert panel.status.shown is None
