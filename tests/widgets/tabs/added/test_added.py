"""The Added value tab."""

import numpy as np
import xarray as xr

import concordwidgets as cw
from benchmarks.simulations.cohorts import study
from concordwidgets.widgets.tabs.added import steps
from tests.widgets.pointing import (
    choose,
    control,
    error,
    opened,
    text,
    tick,
)

MARKERS = ["bili", "albumin", "protime"]


def test_added_value_by_pointing(explore, pbc):
    panel = opened(workbench := explore(pbc, tab="Added value", horizon=1826))
    tick(panel, "Base model", "age", "sex", "edema")
    assert control(panel, "As a straight line").labels == ["age"]
    tick(panel, "As categories", "edema")
    choose(panel, "Test gains against", "bili")
    options = {"categorical": ["edema"], "versus": "bili", "horizon": 1826}
    expected = cw.added_value(pbc, workbench.base, **options)
    xr.testing.assert_identical(workbench.added_value, expected)
    assert cw.sentence(expected.sel(outcome="death")) in text(panel.summary)
    assert f"{expected.c.sel(biomarker='bili', outcome='death'):.3f}" in text(panel.summary)

    tick(panel, "Base model", "age")
    workbench.update(correction="maxt", outcome="stage")
    assert not error(panel) and "For stage" in text(panel.summary)
    assert "the correction is Holm's" in text(panel.summary)


def test_a_screen_gets_a_volcano_and_textbook_errors_can_be_chosen(explore):
    data = study(np.random.default_rng(0), "time", 100, effects=np.zeros(21))
    panel = opened(workbench := explore(data, tab="Added value"))
    choose(panel, "Errors", "Textbook")
    xr.testing.assert_identical(workbench.added_value, cw.added_value(data, errors="model"))
    assert steps.VOLCANO in panel.state.findings(panel.name).figures
