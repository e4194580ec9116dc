"""The bar shows the horizon, the counts and the choices that were analysed."""

import pytest
import xarray as xr

import concordwidgets as cw
from tests.widgets.pointing import (
    choose,
    control,
    opened,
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


def test_the_bar_shows_the_horizon_of_the_open_tab(explore, pbc):
    workbench = explore(pbc, base=["age", "chol"], combined=["bili", "copper"])
    bar = workbench.widget.slicing

    def shown(**settings):
        workbench.update(**settings)
        opened(workbench)
        return control(bar, "Up to time").placeholder

    assert shown(tab="Overview") == "13.1 years"
    assert shown(tab="Added value") == shown(tab="Combine") == "12.5 years"
    assert round(workbench.model.horizon_used.item() / 365.25, 1) == 12.5
    assert shown(horizon=None) == "all"
    assert shown(tab="Curves") == shown(horizon="auto") == "4 years"
    before = workbench.roc.c
    choose(bar, "Follow-up", "A chosen time")
    assert workbench.horizon == 1461 and workbench.roc.c.equals(before)


def test_results_of_earlier_roles_say_so(explore):
    workbench = explore()
    frame, panel = workbench.widget, workbench.widget.panels["Data"]
    upload(panel, cw.examples.table("rotterdam").iloc[::15].to_csv(index=False).encode())

    def warned(apply):
        if apply:
            control(panel, "Use these roles").click()
            rest(panel)
        workbench.tab = "Overview"
        html, workbench.tab = frame.outdated.html, "Data"
        return "earlier roles" in html

    assert not warned(apply=True)
    control(panel, "Event").index = [0]
    assert warned(apply=False)
    assert not warned(apply=True)
