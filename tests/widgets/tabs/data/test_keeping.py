"""No choice changes, or stays, behind the user's back; and a saved analysis brings all back."""

import json
import shutil
from pathlib import Path

import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import concordwidgets as cw
from concordwidgets.widgets.model.saved import SavedAnalysis
from tests.widgets.pointing import (
    answer,
    assign,
    choose,
    control,
    downloads,
    press,
    tick,
    type_path,
    upload,
)

SETTINGS = {
    "method": "harrell",
    "level": 0.9,
    "only": "best",
    "report_title": "First cohort",
    "weights": "weight",
    "cluster": "site",
    "subgroup": {"age": (40, None)},
    "horizon": 60,
    "pair": ("il6", "tnf"),
    "marker": "il6",
    "direction": {("crp", "status"): -1},
}


@pytest.fixture
def worked(panel, cohort, tmp_path):
    """A file that needs a reading option and an event code, with many choices made."""
    cohort().to_csv(path := tmp_path / "cohort.csv", index=False)
    type_path(panel, path)
    control(panel, "Skip rows").value = "2"
    panel.loader.wait()
    tick(panel, "Event", "2")
    press(panel, "Use these roles")
    panel.state.update(**SETTINGS)
    assert panel.state.data.sizes["subject"] == 119
    return panel


def test_another_study_with_the_same_name_and_columns_starts_clean(worked, cohort):
    upload(worked, cohort(seed=1), "cohort.csv")
    assert (worked.state.chosen(), worked.state.data, worked.draft.reading) == ({}, None, {})
    assert worked.draft.choices.endpoints[0].event == []
    press(worked, "Use the earlier choices")
    assert worked.state.chosen() == SETTINGS and worked.state.data.sizes["subject"] == 120


def test_an_analysis_is_never_put_on_another_file_unasked(worked, explore, cohort):
    app, analysis = explore(paths=False).widget.panels["Data"], bytes(worked.loader.snapshot())
    upload(app, analysis, "analysis.json")
    upload(app, cohort(seed=1), "other.csv")
    assert app.state.data is None and "saved for cohort.csv" in app.notice.html
    upload(app, cohort(seed=2), "third.csv")
    assert app.draft.choices.endpoints[0].event == []
    upload(app, analysis, "analysis.json")
    press(app, "PBC (liver)")
    assert app.state.chosen() == {}


def test_nor_on_one_that_first_needed_a_reading_option(worked, explore, cohort):
    app, lines = explore(paths=False).widget.panels["Data"], cohort(1).to_csv(index=False).split()
    lines[5] += ",1,2"
    upload(app, "\n".join(lines).encode(), "other.csv")
    upload(app, bytes(worked.loader.snapshot()), "analysis.json")
    answer(app, "Leave out row 6")
    assert app.state.data is None and "saved for cohort.csv" in app.notice.html


def test_removing_a_design_gives_back_its_markers_also_after_a_join(worked, cohort):
    press(worked, "Add a survey design")
    press(worked, "Add subsample weights")
    upload(worked, cohort()[["id"]].assign(extra=1.5), "assays.csv", worked.assay_upload)
    before = dict(worked.draft.roles)
    choose(worked, "Survey weights", "crp")
    choose(worked, "Subsample weights", "il6")
    assert worked.draft.having("Biomarker") == ["tnf"]
    press(worked, "Remove", place=1)
    assert worked.draft.roles == before and worked.draft.choices.survey() is None


def test_arrows_that_pass_through_a_menu_leave_the_roles_alone(worked):
    before = dict(worked.draft.roles)
    press(worked, "Add a survey design")
    passed = {"Time": ["age", "weight", "os_months"], "Survey weights": ["crp", "il6", "weight"]}
    for label, options in passed.items():
        for option in options:
            choose(worked, label, option)
    assert worked.draft.roles == before


def test_enter_on_the_same_path_reads_the_mend_and_keeps_all_choices(worked, cohort, tmp_path):
    mended = cohort().drop(index=50)
    mended.loc[7, "crp"] = 77.0
    mended.to_csv(tmp_path / "cohort.csv", index=False)
    type_path(worked, tmp_path / "cohort.csv")
    assert worked.state.data.marker.sel(subject="s7", biomarker="crp") == 77
    assert worked.state.chosen() == SETTINGS and worked.state.data.sizes["subject"] == 118


def test_a_mistyped_path_or_an_unreadable_file_costs_nothing(worked, cohort, tmp_path):
    before = worked.state.result
    type_path(worked, tmp_path / "cohrot.csv")
    assert "cohrot.csv" in worked.upload.shown["error"] and worked.draft
    upload(worked, b"no workbook", "cohort.xlsx")
    assert worked.status.shown["status"] == "failed" and worked.state.result is before
    upload(worked, cohort(), "renamed.csv")
    assert worked.state.chosen() == SETTINGS


def test_new_roles_keep_what_applies_and_name_the_rest(worked):
    worked.state.markers = ["crp", "il6", "tnf"]
    assign(worked, "Not used", "tnf", "weight")
    press(worked, "Use these roles")
    kept = {name: x for name, x in SETTINGS.items() if name not in ("weights", "pair")}
    assert worked.state.chosen() == kept | {"markers": ["crp", "il6"]}
    for lost in ("Sampling weights (weight)", "pair (il6 and tnf)", "markers (tnf)"):
        assert lost in worked.notice.html


def test_a_saved_analysis_holds_no_data_and_reopens_from_python(worked, explore, tmp_path):
    worked.state.update(tab="Pairs", power_options={"n": 300})
    worked.state.save(path := tmp_path / "analysis.json")
    assert "s7" not in path.read_text() and path.stat().st_size < 2000
    moved = tmp_path / "moved"
    moved.mkdir()
    for name in ("analysis.json", "cohort.csv"):
        shutil.copy(tmp_path / name, moved)
    expected = worked.state.result
    for given_data in ([], [moved / "cohort.csv"], [worked.state.data]):
        again = explore(*given_data, analysis=path)
        assert again.chosen() == worked.state.chosen()
        xr.testing.assert_identical(again.result, expected)
    (tmp_path / "cohort.csv").unlink()
    xr.testing.assert_identical(explore(analysis=moved / "analysis.json").result, expected)


@pytest.mark.parametrize("data_first", [True, False])
def test_an_app_reopens_by_uploads_and_never_follows_the_path(worked, explore, cohort, data_first):
    files = downloads(worked.state.widget)
    press(worked.state.widget, "Save analysis")
    app = explore(paths=False).widget.panels["Data"]
    if data_first:
        upload(app, cohort(), "cohort.csv")
    upload(app, files["cohort_analysis.json"], "cohort_analysis.json")
    if not data_first:
        assert app.state.data is None and "Now open cohort.csv" in app.notice.html
        upload(app, cohort(), "cohort.csv")
    xr.testing.assert_identical(app.state.result, worked.state.result)


def test_an_example_is_saved_by_its_name(panel, explore, tmp_path):
    press(panel, "PBC (liver)")
    panel.state.by = "sex"
    panel.state.save(tmp_path / "pbc.json")
    xr.testing.assert_identical(explore(analysis=tmp_path / "pbc.json").result, panel.state.result)


def test_version_1_keeps_opening(explore, tmp_path):
    table = cw.examples.table("pbc").assign(low=lambda table: 1 * (table.bili <= 0.3))
    table.drop(columns=["chol", "copper"]).to_csv(tmp_path / "clinic.csv", index=False)
    long = table.melt("id", ["chol", "copper"], "assay").dropna()
    long.to_csv(tmp_path / "assays.csv", index=False)
    shutil.copy(Path(__file__).with_name("version_1.json"), tmp_path)
    workbench = explore(analysis=tmp_path / "version_1.json")
    data = cw.dataset(
        table,
        {"bili": cw.Censored("bili", "low", limit=0.3), "albumin": "albumin"}
        | {"chol": "chol", "copper": "copper"},
        {"death": cw.TimeToEvent("time", "status", 2, 1, unit="days")},
        {"age class": cw.Classes("age", [50]), "sex": "sex"},
        "id",
        missing={"copper": [588]},
    )
    women = data.isel(subject=data.sex == "f")
    options = {"strata": "age class", "horizon": 1826, "level": 0.9}
    expected = cw.compare(women, direction=workbench.result.direction, **options)
    for name in ("c", "delta_low", "n"):
        xr.testing.assert_allclose(workbench.result[name], expected[name])
    assert (workbench.pair, workbench.tab) == (("bili", "copper"), "Pairs")
    assert (workbench.result.direction.sel(biomarker="bili") == -1).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 3}, "newer concordwidgets"),
        ({"format": "geojson"}, "not an analysis"),
        ({"source": {"example": "table"}}, "damaged in 'example'"),
        ({"source": {"choices": {"roles": {"boss": ["x"]}}}}, "damaged in 'choices'"),
    ],
)
def test_other_files_are_refused_and_change_nothing(worked, change, message):
    stored = json.loads(bytes(worked.loader.snapshot())) | change
    upload(worked, json.dumps(stored).encode(), "other.json")
    assert message in worked.upload.shown["error"] and worked.state.chosen() == SETTINGS


KEYS = st.integers() | st.sampled_from(["a", "$tuple", "$items"])


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.recursive(
        st.none() | st.booleans() | st.floats(allow_nan=False) | st.text(),
        lambda x: st.lists(x) | st.tuples(x, x) | st.dictionaries(KEYS | st.tuples(KEYS), x),
        max_leaves=8,
    )
)
def test_any_plain_setting_is_saved_whole(tmp_path_factory, value):
    path = tmp_path_factory.getbasetemp() / "any.json"
    path.write_bytes(bytes(SavedAnalysis({}, {"of_a_later_tab": value})))
    assert SavedAnalysis.load(path).settings == {"of_a_later_tab": value}
