"""The Combine tab."""

import json
import threading
from pathlib import Path

import pandas as pd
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
    upload,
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
    press(panel.second, "Use this cohort")
    rest(panel)
    assert "was fitted to these subjects" in text(panel.validation) and workbench.model is model

    press(panel, "Remove this cohort")
    type_path(panel.second, second)
    assert workbench.cohort is None  # until its codes have been confirmed
    tick(panel.second, "Event", "1")
    press(panel.second, "Use this cohort")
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
    assert "has no recurrence, age and nodes" in text(panel.validation)
    workbench.update(tab="Export", report_sections=["Combine"])
    files = downloads(export := opened(workbench))
    choose(export, "Report format", "HTML")
    press(export, "Download report")
    assert b"<p>The score has a second cohort, but its validation" in files["report.html"]
    workbench.tab = "Combine"
    for name, own in {"recurrence": "recurrence or death", "nodes": "n", "age": "years"}.items():
        choose(panel.second, f"{name} is here", own)
    expected = cw.validate(workbench.model, second.assign_coords(outcome=["recurrence"]))
    names = ["c", "gain", "brier", "observed_to_expected"]
    xr.testing.assert_equal(workbench.validation[names], expected[names])
    assert "For recurrence or death" in text(panel.validation)
    assert not report(workbench).remarks
    made, _ = run(workbench.code(), workbench=workbench)
    xr.testing.assert_identical(made["validation"], workbench.validation)


def example(name):
    return Path(cw.examples.__file__).with_name(f"{name}.csv")


@pytest.fixture(scope="module")
def breast_model():
    relapse = {"relapse": cw.TimeToEvent("rtime", "recur", unit="days")}
    data = cw.dataset(example("rotterdam"), ["nodes", "pgr", "grade"], relapse, ["age", "size"])
    return cw.combine(data, base=["age", "size"], horizon="5 years", repeats=1, folds=2)


@pytest.fixture
def other_names(tmp_path):
    """GBSG, with a receptor in another unit and names that have spaces."""
    table = cw.examples.table("gbsg").rename(columns={"size": "Tumour size mm", "age": "AGE"})
    table.assign(pgr=table.pgr * 1000).to_csv(path := tmp_path / "other.csv", index=False)
    return path


def matched_by_hand():
    table = cw.examples.table("gbsg")
    size = pd.cut(table["size"], [0, 20, 50, 999], labels=["<=20", "20-50", ">50"]).astype(str)
    table = table.assign(size=size, grade=table.grade.clip(2))
    relapse = {"relapse": cw.TimeToEvent("rfstime", "status", unit="days")}
    return cw.dataset(table, ["nodes", "pgr", "grade"], relapse, ["age", "size", "meno"])


def test_a_saved_model_meets_another_file_in_one_form(explore, breast_model, other_names, tmp_path):
    cw.save(breast_model, path := tmp_path / "model.nc")
    panel = opened(workbench := explore(tab="Combine"))
    panel.model_upload.handlers["path"](text=str(other_names))
    assert "not a model" in panel.model_upload.shown["error"]
    panel.model_upload.handlers["path"](text=str(path))
    rest(panel)
    type_path(form := panel.second, other_names)
    press(form, "Use this cohort")
    rest(panel)
    assert "'grade' has categories that the model never saw" in text(panel.validation)
    choose(form, "grade 1 counts as", "2")
    rest(panel)
    assert "'pgr'" in text(panel.validation) and "Multiply" in text(panel.validation)
    assert control(panel, "Truly different here").labels == ["pgr"]
    type_in(form, "Multiply pgr by", "0.001")
    type_in(panel, "Treat from a risk of (%)", "30 50")
    choose(panel, "In each group of", "meno")

    expected = cw.validate(breast_model, matched_by_hand(), thresholds=[0.3, 0.5], by="meno")
    names = ["n", "c", "gain", "brier", "observed_to_expected", "net_benefit"]
    xr.testing.assert_allclose(workbench.validation[names], expected[names])
    rest(panel)
    assert "grade" in text(panel.validation) and "1 as 2" in text(panel.validation)
    made, figures = run(workbench.code(), workbench=workbench)
    xr.testing.assert_identical(made["validation"], workbench.validation)

    workbench.save(saved := tmp_path / "analysis.json")
    (moved := tmp_path / "moved").mkdir()
    for file in (saved, path, other_names):
        file.rename(moved / file.name)
    again = explore(analysis=moved / saved.name)
    xr.testing.assert_identical(again.validation, workbench.validation)

    # Another file must not inherit the factor, nor leave the earlier validation on show.
    type_path(form, example("pbc"))
    assert workbench.cohort_factors == {} and workbench.validation is None


def test_a_refused_second_file_leaves_no_validation_and_a_dataset_is_saved(
    explore, breast_model, tmp_path
):
    settings = {"saved_model": breast_model, "tab": "Combine"}
    panel = opened(workbench := explore(cohort=matched_by_hand(), **settings))
    assert workbench.validation is not None
    workbench.save(saved := tmp_path / "analysis.json")
    assert "dataset" in json.loads(saved.read_text())["settings"]["cohort"]
    upload(panel.second, b"\x00\x01 not a table", "broken.xlsx")
    rest(panel)
    assert workbench.validation is None and not text(panel.validation).strip()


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
