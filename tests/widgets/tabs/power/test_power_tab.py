"""The Power tab."""

import html
import threading

import concordwidgets as cw
from tests.widgets.pointing import (
    choose,
    control,
    opened,
)


def test_typed_values_of_c_outlast_a_look_at_the_pilot(explore, pbc):
    panel = explore(pbc, tab="Power", power_options={"c": [0.9, 0.6]}).widget.panels["Power"]
    choose(panel, "Plan from", "A pair in these data")
    choose(panel, "Plan from", "Assumed values")
    assert control(panel, "C of one marker").value == "0.9"


def test_a_pilots_power_is_dimmed_while_the_markers_are_compared_again(explore, pbc):
    panel, release = opened(workbench := explore(pbc, tab="Power")), threading.Event()
    workbench.scheduler.analysis.submit(lambda report: release.wait() and None)
    shown = panel.status.shown
    release.set()
    assert shown["stale"]


def test_a_score_has_no_events_to_plan_for(explore, pbc):
    panel = explore(pbc, tab="Power", outcome="stage").widget.panels["Power"]
    assert cw.sentence(panel.result) in html.unescape(panel.summary.html)
    assert "events" not in cw.sentence(panel.result)
