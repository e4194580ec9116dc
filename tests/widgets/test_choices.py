"""Subgroups of markers, directions by outcome, labels, and what Export hands over."""

import io

import docx
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import concordwidgets as cw
from tests.widgets.model.test_code import run
from tests.widgets.pointing import choose, control, downloads, offered, opened, press, tick, type_in


@pytest.fixture(scope="module")
def labelled():
    return cw.dataset(
        cw.examples.table("pbc"),
        ["bili", "albumin", "chol"],
        {"death": cw.TimeToEvent("time", "status", 2, unit="days")},
        ["age", "sex"],
        labels={"bili": "Jaundice", "age": "Age at entry", "death": "Survival"},
        units={"bili": "mg/dL", "age": "years"},
    )


@pytest.mark.parametrize("tab", ["Overview", "Curves", "Table 1"])
def test_a_subgroup_can_be_of_a_marker(explore, tab):
    data = cw.examples.rotterdam().isel(subject=slice(0, None, 5))
    workbench = explore(data, tab=tab, marker="pgr")
    control(bar := workbench.widget.slicing, "Subgroup").value = True
    choose(bar, "Keep subjects by", "nodes")
    press(bar, "Add condition")
    type_in(bar, "From", "1")
    made, _ = run(workbench.code(), workbench=workbench)
    positive = data.marker.sel(biomarker="nodes").values >= 1
    assert (made["keep"] == positive).all() and workbench.result.n.max() == positive.sum()


def test_a_value_below_its_limit_is_in_no_range_that_starts_there(explore):
    table = pd.DataFrame({"crp": ["<0.5"] * 10 + list(np.linspace(0.5, 3, 30)), "y": range(40)})
    data = cw.dataset(table, ["crp"], ["y"])
    for rule, n in {(0.5, None): 30, (None, 0.5): 11}.items():
        workbench = explore(data, subgroup={"crp": rule})
        assert (
            workbench.result.n == n == run(workbench.code(), workbench=workbench)[0]["keep"].sum()
        )


def test_a_direction_can_be_declared_for_one_outcome(explore, pbc):
    workbench = explore(pbc)
    control(bar := workbench.widget.slicing, "Method and design").value = True
    longer = "Declared: higher marker, longer survival or higher outcome"
    tick(bar, longer, "albumin")
    choose(bar, "Declare directions for", "stage")
    tick(bar, longer, "bili")
    assert workbench.direction == {"bili": {"stage": 1}, "albumin": {"death": 1}}
    assert workbench.result.direction_declared.sum() == 2


def test_the_curves_have_a_row_at_the_horizon_and_at_typed_years(explore, pbc):
    panel = opened(workbench := explore(pbc, tab="Curves", horizon=1000))
    assert {0, 1000, 2922} <= set(workbench.curves.time.values.ravel())
    type_in(panel, "At times", "1, 5, 10 years")
    assert workbench.curves.time.values.ravel().tolist() == [365.25, 1000, 1826.25, 3652.5]


def test_labels_are_shown_and_names_still_select_and_search(explore, labelled):
    workbench = explore(labelled, subgroup={"age": (40, None)}, search="bili")
    table, bar = opened(workbench).table, workbench.widget.slicing
    assert (table.content["markers"], table.content["labels"]) == (["bili"], ["Jaundice"])
    workbench.search = "jaun"
    assert table.content["markers"] == ["bili"]
    assert (
        offered(bar, "Outcome") == ["Survival"] and "Age at entry: from 40 years" in bar.count.html
    )
    workbench.tab = "Added value"
    base = control(opened(workbench), "Base model")
    assert "Jaundice (mg/dL)" in base.labels and "bili" in base.names
    tick(opened(workbench), "Base model", "Age at")
    assert workbench.base == ["age"]


def test_the_report_and_a_table_come_as_word_under_the_title_of_all_groups(explore, labelled):
    workbench = explore(labelled, by="sex", subgroup={"age": (40, None)}, tab="Export")
    workbench.report_sections = ["Table 1", "Curves"]
    files = downloads(panel := opened(workbench))
    press(panel, "Download report")
    choose(panel, "Table format", "Word")
    press(panel, "Download table")
    report, table = (docx.Document(io.BytesIO(file)) for file in files.values())
    assert report.paragraphs[0].text == "Biomarker report (Age at entry: from 40 years)"
    assert report.tables and len(table.tables) == 1


def test_censoring_groups_that_end_early_give_what_python_gives(explore, pbc):
    workbench = explore(pbc, censoring_by="edema")
    assert "under Up to time" in workbench.error
    workbench.horizon = 971
    expected = cw.compare(
        pbc, censoring_by="edema", horizon=971, direction=workbench.result.direction
    )
    xr.testing.assert_allclose(workbench.result.c, expected.c)
    workbench.update(horizon="auto", subgroup={"edema": [0, 0.5]})
    assert workbench.error == ""


def test_an_error_calls_a_variable_what_the_controls_do(explore, labelled):
    panel = opened(explore(labelled, strata="age"))
    assert "Age at entry" in panel.status.shown["message"]
