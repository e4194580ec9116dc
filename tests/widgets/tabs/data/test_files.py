"""Files as vendors and portals hand them out, and the questions that they raise, by pointing."""

import pandas as pd
import pytest
import xarray as xr

import concordwidgets as cw
from concordwidgets.runtime import memory
from tests.data.readers.test_vendors import ADAT, CLINICAL, GEO, OLINK_LONG, OLINK_WIDE, written
from tests.widgets.pointing import answer, assign, choose, press, rest, tick, type_path, upload


def used(panel):
    press(panel, "Use these roles")
    return (panel.building_status.shown or {}).get("message", "")


@pytest.mark.filterwarnings("ignore::concordwidgets.DataWarning")
@pytest.mark.parametrize(
    ("name", "rows"),
    [("npx.xlsx", OLINK_WIDE), ("npx.csv.gz", OLINK_LONG), ("run.adat", ADAT), ("geo.txt", GEO)],
)
def test_a_vendors_file_needs_no_answer_to_be_joined(panel, tmp_path, name, rows):
    path = written(tmp_path / name, rows)
    upload(panel, CLINICAL)
    upload(panel, path.read_bytes(), name, panel.assay_upload)
    assert used(panel) == ""
    expected = cw.dataset(CLINICAL, "*", ["score"], ["Age"], "patient", assays=path)
    xr.testing.assert_identical(panel.state.data, expected)
    if name.startswith("npx"):
        choose(panel, "Below the LOD", "kept as reported")
        rest(panel)
        assert used(panel) == "" and panel.state.data.marker.min() == -0.5


def test_a_series_matrix_is_a_whole_study(panel, tmp_path):
    type_path(panel, written(tmp_path / "series_matrix.txt.gz", GEO))
    assign(panel, "Time to event", "os days")
    assert panel.draft.having("Biomarker") == ["1007_s_at", "MAX"]
    assign(panel, "Event status", "dead")
    assert used(panel) == ""
    assert panel.state.data.event.values.ravel().tolist() == [1, 0, 1, 0]


def test_a_long_tables_own_ids_flags_limits_and_units(panel):
    long = {
        "tube": ["S1", "S2", "S3", "S4"],
        "analyte": "crp",
        "conc": [0.1, 2.0, 3.0, 4.0],
        "low": [1, 0, 0, 0],
        "lod": 0.5,
        "scale": ["mg/L", "mg/L", "mg/L", "mg/dL"],
    }
    upload(panel, CLINICAL)
    upload(panel, long, "lab.csv", panel.assay_upload)
    assert "under Id column" in panel.joining_status.shown["message"]
    choose(panel, "One row for", "each measurement")
    for label, name in {"Id": "tube", "Value": "conc", "Flag": "low", "Limit": "lod"}.items():
        rest(panel)
        choose(panel, f"{label} column", name)
    rest(panel)
    assert used(panel) == ""
    first = panel.state.data.sel(subject="S1", biomarker="crp")
    assert (first.marker, first.marker_censoring) == (0.5, -1)
    choose(panel, "Unit column", "scale")
    rest(panel)
    assert "mg/dL" in used(panel)


@pytest.mark.parametrize(("meaning", "lowest"), [("missing", 0), ("real", -999)])
def test_a_suspicious_code_is_answered_either_way(panel, cohort, meaning, lowest):
    table = cohort()
    table.loc[:3, "crp"] = -999
    upload(panel, table)
    tick(panel, "Event", "2")
    assert "-999" in used(panel)
    answer(panel, f"Treat -999 as {meaning} in 'crp'")
    assert int(panel.state.data.marker.min()) == lowest
    assert b"-999" in bytes(panel.loader.snapshot())


def test_a_placeholder_date_is_answered_and_saved(panel, cohort):
    days = pd.date_range("2020-01-01", periods=120).strftime("%Y-%m-%d")
    dates = {"enrolled": "2019-01-01", "seen": ["9999-12-31", *days[1:]], "died": [0, 1] * 60}
    upload(panel, cohort()[["crp"]].assign(**dates))
    press(panel, "Add follow-up from two dates")
    assert "9999-12-31" in used(panel)
    answer(panel, "as missing")
    assert panel.state.data.response.isnull().sum() == 1
    assert b"9999-12-31" in bytes(panel.loader.snapshot())


def test_a_broken_row_is_left_out_by_a_click(panel, cohort):
    lines = cohort().to_csv(index=False).splitlines()
    lines[5] += ",1,2"
    upload(panel, "\n".join(lines).encode())
    answer(panel, "Leave out row 6")
    assert len(panel.draft.table) == 119


def test_rows_that_repeat_a_subject_count_once(panel, cohort):
    upload(panel, pd.concat([cohort()] * 2))
    tick(panel, "Event", "2")
    assert used(panel) == "" and panel.state.data.sizes["subject"] == 120


def test_an_upload_that_cannot_fit_is_refused_at_its_first_chunk(panel, monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 2**30)
    sent = []
    panel.upload.send = lambda message, buffers=None: sent.append(message)
    panel.upload.handlers["chunk"](b"a,b", id="1", name="large.csv", size=2**29, offset=0)
    assert "1.0 GiB is free" in panel.upload.shown["error"] and not sent[-1]["more"]


def test_a_matrix_whose_columns_are_the_subjects_needs_no_answer(panel):
    upload(panel, CLINICAL)
    ids = panel.draft.own["patient"]
    genes = {"Hugo_Symbol": ["TP53", "MYC"]} | {x: [k + 0.5, -k] for k, x in enumerate(ids)}
    upload(panel, genes, "data_mrna.csv", panel.assay_upload)
    assert used(panel) == ""
    assert panel.state.data.marker.sel(biomarker="TP53").values[:2].tolist() == [0.5, 1.5]
