"""What the bar, the overview, the pair and the exports say is what was analysed."""

import html
import re
import sys
import threading

import numpy as np
import pytest
import xarray as xr

import concordwidgets as cw
from concordwidgets.widgets.model.selection import Selection
from concordwidgets.widgets.tabs.overview.steps import rows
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


def test_the_horizon_is_automatic_until_another_is_chosen(explore):
    data = cw.examples.mgus2()
    workbench = explore(data, outcome="progression")
    bar, overview = workbench.widget.slicing, workbench.widget.panels["Overview"]

    def hgb():
        rest(overview)
        return float(workbench.result.c.sel(biomarker="hgb", outcome="progression"))

    assert hgb() == pytest.approx(0.544332, abs=1e-6)
    assert control(bar, "Up to time").placeholder == "190 months"
    assert "106 events" in bar.count.html
    assert overview.table.content["horizons"][0] == ["to 190 months"]
    assert overview.table.content["horizons"][1] != ["to 190 months"]
    choose(bar, "Follow-up", "Whole follow-up")
    assert hgb() == pytest.approx(0.733, abs=5e-4)
    control(bar, "Up to time").value = "5 years"
    rest(overview)
    assert overview.table.content["horizons"][0][0] in ("to 5 years", "to 60 months")


def test_the_auc_starts_at_a_round_time_and_an_adjustment_is_ticked(explore):
    workbench = explore(data := cw.examples.rotterdam(), tab="Pairs")
    bar = workbench.widget.slicing
    choose(bar, "Measure", "AUC at a time")
    assert workbench.result.c.notnull().all()
    for outcome, time in workbench.options()["horizon"].items():
        workbench.outcome = outcome
        assert control(bar, "Up to time").placeholder == f"{time / 365.25:g} years"
        assert (workbench.result.horizon_used.sel(outcome=outcome) == time).all()
    control(bar, "Up to time").value = "5 years"
    control(bar, "Adjust for").value = True
    tick(bar, "What is already known", "age", "nodes")
    tick(bar, "Of those, straight lines", "age")
    options = {"measure": "auc", "horizon": "5 years", "direction": workbench.result.direction}
    expected = cw.compare(data, adjust=["age", "nodes"], linear="age", **options)
    xr.testing.assert_allclose(workbench.result.delta, expected.delta)
    assert "AUC (95% CI)" in workbench.widget.panels["Pairs"].card.html
    tick(bar, "What is already known", "nodes")
    assert workbench.error == "" and "linear" not in workbench.options()


def test_the_bar_counts_those_who_were_analysed(explore, pbc):
    workbench = explore(pbc)
    bar = workbench.widget.slicing
    rest(bar)
    assert "n = 282 to 418 of 418, 113 to 161 events, by marker" in bar.count.html
    workbench.missing = "complete"
    rest(bar)
    assert "n = 276 of 418, 111 events" in bar.count.html


def test_ticking_a_marker_again_leaves_none_hidden_in_wider_data(explore, pbc, tmp_path):
    workbench = explore(pbc.sel(biomarker=["bili", "chol"]))
    control(bar := workbench.widget.slicing, "Markers and outcomes").value = True
    tick(bar, "Markers shown", "bili")
    assert workbench.markers == ["bili"]
    tick(bar, "Markers shown", "bili", "chol")
    workbench.save(path := tmp_path / "analysis.json")
    assert explore(pbc, analysis=path).result.sizes["biomarker"] == 9


def test_a_marker_declared_the_wrong_way_is_described_as_the_data_show_it(explore, pbc):
    def inverse(**settings):
        panel = explore(pbc, markers=["bili"], **settings).widget.panels["Overview"]
        rest(panel)
        return np.frombuffer(panel.table.content["flags"], np.uint8)[0] & 4, panel.remarks.html

    assert inverse(direction=1)[0] == inverse(direction=-1)[0] == 4
    assert "all subjects" in inverse(subgroup={"sex": ["m"]})[1]
    assert "all subjects" not in inverse()[1]


def test_a_pairs_sentence_and_table_have_the_same_sign(explore, pbc):
    for pair in (("albumin", "bili"), ("bili", "albumin")):
        panel = explore(pbc, tab="Pairs", pair=pair).widget.panels["Pairs"]
        rest(panel)
        card = html.unescape(panel.card.html)
        (delta,) = re.findall(r"a difference of (\S+) ", card)
        assert re.search(rf"First minus second</td><td[^>]*>{delta} \(", card)
        assert card.index(f"<td>{pair[0]}") < card.index(f"<td>{pair[1]}")


def test_the_scatter_stops_at_the_horizon(explore, pbc):
    code = explore(pbc, tab="Pairs", horizon=1000).code()
    assert re.search(r"plots\.scatter\(.*horizon=1000", code)


def test_after_a_cancel_the_best_set_lists_nobody(explore, pbc):
    workbench, release = explore(pbc, only="best"), threading.Event()
    panel = workbench.widget.panels["Overview"]
    rest(panel)
    workbench.scheduler.best_sets.submit(lambda report: release.wait())
    panel.status.cancel()
    release.set()
    assert rows(Selection.of(workbench)) == [] and "not known yet" in panel.remarks.html


def test_typed_values_of_c_outlast_a_look_at_the_pilot(explore, pbc):
    panel = explore(pbc, tab="Power", power_options={"c": [0.9, 0.6]}).widget.panels["Power"]
    choose(panel, "Plan from", "A pair in these data")
    choose(panel, "Plan from", "Assumed values")
    assert control(panel, "C of one marker").value == "0.9"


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


def test_colab_is_refused_at_once(monkeypatch):
    monkeypatch.setitem(sys.modules, "google.colab", object())
    with pytest.raises(RuntimeError, match="does not work in Google Colab"):
        cw.explore()


def test_the_bar_shows_the_horizon_of_the_open_tab(explore, pbc):
    workbench = explore(pbc, base=["age", "chol"], combined=["bili", "copper"])
    bar = workbench.widget.slicing

    def shown(**settings):
        workbench.update(**settings)
        opened(workbench)
        return control(bar, "Up to time").placeholder

    assert shown(tab="Overview") == "13.1 years"
    assert shown(tab="Added value") == shown(tab="Combine") == "12.5 years"
    assert workbench.model.horizon_used == 4556
    assert shown(horizon=None) == "all"
    assert shown(tab="Curves") == shown(horizon="auto") == "4 years"
    before = workbench.roc.c
    choose(bar, "Follow-up", "A chosen time")
    assert workbench.horizon == 1461 and workbench.roc.c.equals(before)


def test_a_list_that_is_changed_in_place_and_set_again_is_answered(explore, pbc):
    panel, told = opened(workbench := explore(pbc, markers=["bili"])), []
    workbench.observe(lambda change: told.append(change.new.sizes["biomarker"]), "result")
    rest(panel)
    workbench.markers += ["chol"]
    assert panel.table.content["markers"] == ["bili", "chol"] and told[-1] == 2

    workbench.power_options = options = {"c": [0.8, 0.7]}
    assert workbench.power is not None
    options["c"][0] = 0.9
    workbench.power_options = options
    xr.testing.assert_identical(workbench.power, explore(power_options=options).power)


def test_a_pilots_power_is_dimmed_while_the_markers_are_compared_again(explore, pbc):
    panel, release = opened(workbench := explore(pbc, tab="Power")), threading.Event()
    workbench.scheduler.analysis.submit(lambda report: release.wait() and None)
    shown = panel.status.shown
    release.set()
    assert shown["stale"]


def test_a_refused_download_is_not_reported_after_it_was_mended(explore, pbc):
    panel = opened(explore(pbc, tab="Export", report_sections=["Combine"]))
    press(panel, "Download report")
    assert "Untick Combine" in panel.status.shown["message"]
    tick(panel, "Sections of the report", "Comparison")
    assert panel.status.shown is None
