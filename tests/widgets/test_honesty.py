"""A slice never passes for the whole study, and a still picture shows no subject."""

import html
import io
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import concordwidgets as cw
from concordwidgets.widgets.model import exports
from concordwidgets.widgets.parts import pictures
from tests.widgets.pointing import control, rest, upload

OLDER = {"age": (50, None)}


def test_every_figure_sentence_and_table_names_the_subgroup(explore, pbc):
    workbench = explore(pbc, subgroup=OLDER, pair=("bili", "albumin"), tab="Export")
    results = [workbench.result, workbench.ranking, workbench.fit, workbench.power]
    figures = exports.figures(workbench)
    assert len(figures) == 10
    for name, step in figures.items():
        assert step.run().get_suptitle() == "Subgroup: age: from 50", name
    for result in results:
        assert "restricted to a subgroup (age: from 50)" in cw.methods(result)
        assert cw.table(result, journal=True).attrs["caption"].endswith("(age: from 50)")
    assert "years; age: from 50)" in cw.sentence(results[0], "bili", "albumin", "death")
    assert "(age: from 50)</h3>" in cw.report(results[1]).html
    assert "at least 0.5 in all subjects, before any subgroup" in cw.methods(results[0])

    panel, files = workbench.widget.panels["Export"], {}
    panel.download = files.__setitem__
    control(panel, "Download table").click()
    rest(panel)
    assert (
        "Subgroup: age: from 50" in pd.read_csv(io.BytesIO(files["result_markers.csv"]))["basis"][0]
    )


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


def test_a_score_has_no_events_to_plan_for(explore, pbc):
    panel = explore(pbc, tab="Power", outcome="stage").widget.panels["Power"]
    assert cw.sentence(panel.result) in html.unescape(panel.summary.html)
    assert "events" not in cw.sentence(panel.result)


def test_a_narrow_forest_plot_has_few_ticks(explore, pbc):
    panel = explore(pbc, by="sex").widget.panels["Overview"]
    rest(panel)
    shown = panel.table.content
    assert np.diff(shown["ticks"]).min() >= np.ptp(shown["axis"]) / 3


def test_findings_name_their_adjustment_and_their_horizon(explore, pbc):
    workbench = explore(pbc, tab="Oakes", covariates=["age", "sex"], horizon=1826)
    rest(panel := workbench.widget.panels["Oakes"])
    assert "adjusted for age and sex" in panel.summary.html
    workbench.tab = "Power"
    assert workbench.power is not None
    assert re.search("1,826 days|5 years", workbench.widget.panels["Power"].summary.html)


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
