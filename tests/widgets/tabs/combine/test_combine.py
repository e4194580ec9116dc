"""The Combine tab."""

import threading

import pytest
import xarray as xr

import concordwidgets as cw
from concordwidgets.widgets.tabs.export.steps import report
from tests.widgets.model.test_code import run
from tests.widgets.pointing import (
    assign,
    choose,
    control,
    downloads,
    error,
    opened,
    press,
    rest,
    text,
    tick,
    type_in,
    type_path,
)

MARKERS = ["bili", "albumin", "protime"]


@pytest.fixture
def cohorts(tmp_path):
    """The second codes a death as 1, where the first has 2."""
    table = cw.examples.table("pbc")[["time", "status", "age", *MARKERS]]
    table.iloc[::2].to_csv(first := tmp_path / "first.csv", index=False)
    other = table.iloc[1::2].assign(status=table.status.map({0: 0, 1: 2, 2: 1}))
    other.to_csv(second := tmp_path / "second.csv", index=False)
    return first, second


def test_combine_validate_save_and_reopen(explore, cohorts, tmp_path):
    first, second = cohorts
    data = opened(workbench := explore(first))
    assign(data, "Biomarker", *MARKERS)
    assign(data, "Covariate", "age")
    tick(data, "Event", "2")
    press(data, "Use these roles")
    workbench.tab = "Combine"
    panel = opened(workbench)
    assert workbench.model is None
    tick(panel, "Markers to combine", *MARKERS)
    tick(panel, "Base model", "age")
    type_in(panel, "Keep the best", "2")
    model = workbench.model
    xr.testing.assert_identical(model, cw.combine(workbench.data, base=["age"], keep=2))

    control(panel, "Validate on a second file").value = True
    type_path(panel.second, first)
    press(panel.second, "Use these roles")
    rest(panel)
    assert "was fitted to these subjects" in text(panel.validation) and workbench.model is model

    press(panel, "Remove this cohort")
    type_path(panel.second, second)
    assert workbench.cohort is None  # until its codes have been confirmed
    tick(panel.second, "Event", "1")
    press(panel.second, "Use these roles")
    rest(panel)
    outcome = {"status": cw.TimeToEvent("time", "status", event=1)}
    expected = cw.validate(model, cw.dataset(second, MARKERS, outcome, ["age"]))
    assert cw.sentence(expected) in text(panel.validation) and workbench.model is model

    made, figures = run(workbench.code())
    xr.testing.assert_identical(made["validation"], expected)
    workbench.save(saved := tmp_path / "analysis.json")
    for again in (made["reopen"](explore), explore(analysis=saved)):
        xr.testing.assert_identical(again.validation, expected)

    files = downloads(panel)
    press(panel, "Download model")
    (path := tmp_path / "model.nc").write_bytes(files["model.nc"])
    xr.testing.assert_allclose(cw.validate(cw.load(path), made["cohort"]).c, expected.c)

    workbench.tab = "Data"
    press(data, "PBC (liver)")
    assert (workbench.cohort, workbench.combined, workbench.keep) == (None, [], None)


def test_a_cohort_from_python_with_other_names(explore):
    first, second = cw.examples.rotterdam().isel(subject=slice(0, None, 6)), cw.examples.gbsg()
    other = second.rename(age="years").assign_coords(biomarker=["n", "pgr", "er", "grade"])
    settings = {"combined": ["nodes", "pgr"], "base": ["age"], "horizon": "4 years"}
    panel = opened(workbench := explore(first, tab="Combine", cohort=other, **settings))
    assert "has no recurrence, nodes and age" in text(panel.validation)
    workbench.update(tab="Export", report_sections=["Combine"])
    files = downloads(export := opened(workbench))
    choose(export, "Report format", "HTML")
    press(export, "Download report")
    assert b"<p>The score has a second cohort, but its validation" in files["report.html"]
    workbench.tab = "Combine"
    for name, own in {"recurrence": "recurrence or death", "nodes": "n", "age": "years"}.items():
        choose(panel, f"{name} is here", own)
    expected = cw.validate(workbench.model, second.assign_coords(outcome=["recurrence"]))
    xr.testing.assert_identical(workbench.validation, expected)
    assert not report(workbench).remarks
    made, _ = run(workbench.code(), workbench=workbench)
    xr.testing.assert_identical(made["validation"], expected)


def test_an_app_does_not_follow_a_saved_cohorts_path(explore, pbc, cohorts):
    stored = {"file": {"name": "second.csv", "path": str(cohorts[1]), "reading": {}}}
    workbench = explore(pbc, paths=False, tab="Combine", combined=["bili"], outcome="stage")
    workbench.cohort = stored
    second = opened(workbench).second
    assert second.draft is None and "Now open second.csv" in text(second.notice)
    workbench.report_sections = ["Combine"]
    with workbench.lock:
        assert "validation there failed" in report(workbench).remarks[0]


def test_a_long_run_can_be_cancelled(explore, pbc, monkeypatch):
    started, ended = threading.Event(), threading.Event()

    def endless(data, progress, **options):
        try:
            while True:
                progress(0.5)
                started.set()
        finally:
            ended.set()

    monkeypatch.setattr(cw, "combine", endless)
    panel = opened(workbench := explore(pbc, tab="Combine"))
    tick(panel, "Markers to combine", "bili")
    assert started.wait(60) and panel.status.shown["status"] == "running"
    panel.status.handlers["cancel"]()
    assert ended.wait(60) and workbench.model is None and "cancelled" in error(panel)
