"""A saved analysis knows its data by their content, and no work is lost on the way."""

import itertools
import json
import shutil

import pandas as pd
import pytest
import xarray as xr

import concordwidgets as cw
from tests.widgets.pointing import (
    assign,
    choose,
    control,
    downloads,
    is_shown,
    opened,
    press,
    rest,
    text,
    tick,
    type_path,
    upload,
)


def use_roles(panel):
    tick(panel, "Event", "2")
    press(panel, "Use these roles")
    panel.state.update(horizon=60, pair=("il6", "tnf"))
    return panel.state.result


@pytest.fixture
def study(panel, cohort, tmp_path):
    """The folder A with its data and analysis, and the result."""
    (folder := tmp_path / "A").mkdir()
    cohort().to_csv(folder / "data.csv", index=False)
    type_path(panel, folder / "data.csv")
    result = use_roles(panel)
    panel.state.save(folder / "analysis.json")
    return folder, result


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("paths", [True, False])
def test_an_analysis_is_not_restored_on_a_namesake(explore, cohort, study, version, paths):
    folder, result = study
    analysis = json.loads((folder / "analysis.json").read_text()) | {"version": version}
    if version == 1:
        del analysis["source"]["file"]["fingerprint"]
    panel = opened(explore(paths=paths))
    upload(panel, cohort(seed=1), "data.csv")
    upload(panel, json.dumps(analysis).encode(), "analysis.json")
    if not paths:
        assert panel.state.data is None and "Use these roles" in text(panel.notice)
        if version == 1:  # It cannot tell, and must be given again.
            upload(panel, cohort(), "data.csv")
            upload(panel, json.dumps(analysis).encode(), "analysis.json")
            press(panel, "Use these roles")
        else:
            upload(panel, cohort(), "any name.csv")
    xr.testing.assert_identical(panel.state.result, result)


def test_a_copied_folder_reads_its_own_data_and_asks_if_they_changed(explore, cohort, study):
    folder, result = study
    copy = shutil.copytree(folder, folder.with_name("B"))
    same = explore(analysis=copy / "analysis.json")
    assert str(copy / "data.csv") in same.code()
    xr.testing.assert_identical(same.result, result)

    cohort().iloc[10:].assign(ferritin=1.5).to_csv(copy / "data.csv", index=False)
    with pytest.warns(UserWarning, match="content of data.csv"):
        panel = opened(explore(analysis=copy / "analysis.json", level=0.9))
    assert panel.state.data is None
    press(panel, "Use these roles")
    assert panel.state.data.sizes["subject"] == 110 and "ferritin" in text(panel.notice)
    assert (panel.state.horizon, panel.state.level) == (60, 0.9)


def test_an_analysis_that_waits_for_its_file_is_saved_whole(explore, study):
    analysis = (study[0] / "analysis.json").read_bytes()
    upload(panel := opened(explore(paths=False)), analysis, "analysis.json")
    assert json.loads(bytes(panel.loader.snapshot())) == json.loads(analysis)


def test_the_files_of_an_analysis_may_come_in_any_order(explore, panel, cohort):
    table, markers = cohort(), ["crp", "il6", "tnf"]
    files = {"clinic.csv": table.drop(columns=markers), "assays.csv": table[["id", *markers]]}
    upload(panel, files["clinic.csv"], "clinic.csv")
    upload(panel, files["assays.csv"], "assays.csv", panel.assay_upload)
    result = use_roles(panel)
    files["analysis.json"] = bytes(panel.loader.snapshot())
    for order in itertools.permutations(files):
        app = opened(explore(paths=False))
        for name in order:
            upload(app, files[name], name)
        xr.testing.assert_identical(app.state.result, result)


@pytest.fixture
def validated(panel, cohort, study):
    """The Combine tab of that study, with a second cohort in the same folder."""
    cohort(seed=1).to_csv(second := study[0] / "second.csv", index=False)
    panel.state.update(tab="Combine", combined=["crp", "il6"], cohort=None)
    combine = opened(panel.state)
    control(combine, "Validate on a second file").value = True
    type_path(combine.second, second)
    press(combine.second, "Use this cohort")
    assert panel.state.validation is not None
    panel.state.save(study[0] / "analysis.json")
    return combine


def test_a_second_cohort_is_found_beside_the_analysis_or_among_uploads(explore, study, validated):
    expected, moved = validated.state.validation, study[0].with_name("moved")
    study[0].rename(moved)
    xr.testing.assert_identical(explore(analysis=moved / "analysis.json").validation, expected)
    for order in (
        ("second.csv", "analysis.json", "data.csv"),
        ("analysis.json", "data.csv", "second.csv"),
    ):
        app = opened(explore(paths=False))
        for name in order:
            upload(app, (moved / name).read_bytes(), name)
        xr.testing.assert_identical(app.state.validation, expected)


def test_a_refused_second_file_has_no_validation(validated):
    upload(validated.second, b"no workbook", "third.xlsx")
    rest(validated)
    assert validated.state.validation is None and not text(validated.validation).strip()


def test_data_from_python_are_saved_with_a_warning_and_recognised(explore, pbc):
    first, second = (pbc.isel(subject=slice(start, None, 2)) for start in (0, 1))
    workbench = explore(first, tab="Combine", combined=["bili"], cohort=second)
    files = downloads(frame := workbench.widget)
    press(frame, "Save analysis")
    assert "no roles" in text(frame.outdated) and "cohort=" in text(frame.outdated)

    upload(same := opened(explore(first, tab="Data")), files["analysis.json"], "a.json")
    assert same.state.combined == ["bili"] and same.state.validation is None
    assert "from Python" in text(opened(same.state).second.notice)
    upload(other := opened(explore(second, tab="Data")), files["analysis.json"], "a.json")
    assert other.state.combined == []
    press(other, "Restore on these data")
    assert other.state.combined == ["bili"]


def test_an_example_from_python_is_saved_by_its_name(explore, tmp_path):
    explore(cw.examples.gbsg(), level=0.9).save(path := tmp_path / "a.json")
    assert explore(analysis=path).data.identical(cw.examples.gbsg())


def test_a_look_at_another_sheet_or_file_costs_nothing(panel, cohort, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "study.xlsx") as book:
        for seed, name in enumerate(["first", "second"]):
            cohort(seed).to_excel(book, sheet_name=name, index=False)
    type_path(panel, path)
    choose(panel, "Sheet", "first")
    rest(panel)
    assign(panel, "Not used", "weight")
    result, chosen = use_roles(panel), panel.state.chosen()
    choose(panel, "Sheet", "second")
    rest(panel)
    assert panel.state.data is None and panel.state.chosen() == {}
    press(panel, "PBC (liver)")
    type_path(panel, path)
    choose(panel, "Sheet", "first")
    rest(panel)
    assert panel.state.chosen() == chosen and "weight" not in panel.state.data
    xr.testing.assert_identical(panel.state.result, result)


def test_nothing_of_an_earlier_file_stands_under_a_new_name(panel, cohort, study):
    panel.assay_upload.handlers["path"](text="no such file.csv")
    assert panel.assay_upload.shown and is_shown(panel.summary)
    upload(panel, b"no workbook", "other.xlsx")
    assert not is_shown(panel.summary) and panel.assay_upload.shown is None
    panel.state.tab = "Overview"
    assert "not other.xlsx" in text(panel.state.widget.outdated)
