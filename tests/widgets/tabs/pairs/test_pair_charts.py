"""The live charts of a pair show what its exported figures do."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest

import concordwidgets as cw
from concordwidgets.widgets.parts import charts
from tests.widgets.pointing import opened, text


def points(outline):
    return np.array(re.findall(r"[ML]([\d.]+) ([\d.]+)", outline), float)


def test_the_line_is_the_difference_at_each_horizon(explore, pbc):
    panel = opened(workbench := explore(pbc, tab="Pairs", pair=("albumin", "chol"), by="sex"))
    curve = workbench.findings("Pairs").figures["The pair over horizons"].arguments[0].run()
    delta = curve.delta.sel(biomarker="albumin", versus="chol", group="f").values.ravel()
    chart = ElementTree.fromstring(panel.figures[1].html)
    (line,) = (x for x in chart.iter("path") if x.get("stroke-width"))
    # The axis is read from its own labels, as a user would read it.
    ticks = [x for x in chart.iter("text") if x.get("text-anchor") == "end"]
    heights, values = [float(x.get("y")) - 4 for x in ticks], [x.text for x in ticks]
    scale = np.polyfit(heights, [float(x.replace("−", "-")) for x in values], 1)
    np.testing.assert_allclose(np.polyval(scale, points(line.get("d"))[:, 1]), delta, atol=1e-3)
    assert "sex = f" in text(panel.figures[0]) and "sex = f" in text(panel.figures[1])


@pytest.mark.parametrize("outcome", ["death", "stage"])
def test_every_subject_is_drawn_inside_the_axes_and_names_stay_text(explore, pbc, outcome):
    few = pbc.isel(subject=slice(30), biomarker=[0, 1]).drop_attrs(deep=False)
    few["biomarker"] = ["<b>bili", "a & b"]
    panel = opened(explore(few, tab="Pairs", outcome=outcome))
    chart = ElementTree.fromstring(panel.figures[0].html)
    dots = [points(x.get("d")) for x in chart.find("svg").iter("path") if x.get("fill-opacity")]
    across, down = np.concatenate(dots).T
    assert len(across) == 30 and "<b>bili" in [x.text for x in chart.iter("text")]
    assert charts.LEFT < across.min() < across.max() < charts.RIGHT
    assert charts.TOP < down.min() < down.max() < charts.BOTTOM
    if outcome == "death":
        exported = cw.plots.scatter(few, "<b>bili", "a & b", outcome).axes[0].collections
        assert len(dots[-1]) == len(exported[-1].get_offsets())
