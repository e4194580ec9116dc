"""The overview, the pair and the still picture show what was found."""

import html
import re
import sys
import threading

import numpy as np
import pytest
import xarray as xr
from matplotlib.figure import Figure

import concordwidgets as cw
from concordwidgets.widgets.model import exports
from concordwidgets.widgets.model.selection import Selection
from concordwidgets.widgets.parts import pictures
from concordwidgets.widgets.tabs.overview.steps import rows
from tests.widgets.pointing import (
    opened,
    rest,
)

OLDER = {"age": (50, None)}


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


def test_colab_is_refused_at_once(monkeypatch):
    monkeypatch.setitem(sys.modules, "google.colab", object())
    with pytest.raises(RuntimeError, match="does not work in Google Colab"):
        cw.explore()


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


def test_figures_of_one_group_name_it_and_those_of_everyone_name_nothing(explore, pbc):
    workbench = explore(pbc, by="sex", group="m")
    assert cw.sentence(workbench.power).count("sex = m") == 1
    assert "sex = m" in cw.plots.power(workbench.power).axes[0].get_title("left")
    workbench.settle("Pairs")
    scatter = exports.figures(workbench)["The pair's values"]
    assert scatter.run().get_suptitle() == "Subgroup: sex = m"
    workbench.by = None
    assert "subgroup" not in cw.methods(workbench.result)
    assert cw.plots.forest(workbench.result).get_suptitle() == ""


def test_a_subgroup_is_named_on_the_users_own_axes(explore, pbc):
    ax = Figure().add_subplot()
    cw.plots.forest(result=explore(pbc, subgroup=OLDER).result, outcome="death", ax=ax)
    assert ax.get_title("left").startswith("Subgroup: age: from 50\ndeath, ")


@pytest.mark.parametrize("settings", [{"tab": "Oakes"}, {"tab": "Export", "markers": []}])
def test_a_still_picture_shows_no_subject(explore, pbc, monkeypatch, settings):
    workbench, figures = explore(pbc, **settings), []
    assert workbench.fit is not None
    monkeypatch.setattr(pictures.style, "render", lambda figure, format: figures.append(figure))
    pictures.still_picture(workbench, workbench.tab, "")
    (ax,) = figures[0].axes
    assert not ax.has_data()
    assert ax.texts[0].get_text().startswith("For each") == (workbench.tab == "Oakes")


def test_a_narrow_forest_plot_has_few_ticks(explore, pbc):
    panel = explore(pbc, by="sex").widget.panels["Overview"]
    rest(panel)
    shown = panel.table.content
    assert np.diff(shown["ticks"]).min() >= np.ptp(shown["axis"]) / 3
