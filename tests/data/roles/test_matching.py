"""Every subject gets their own samples, and only real markers. All values are invented."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import concordwidgets as cw
from tests.data.readers.test_vendors import ADAT, CLINICAL, OLINK_LONG, OLINK_WIDE, written

PATIENTS = pd.DataFrame({"patient": [1, 2, 3, 4], "Sample_ID": [3, 4, 2, 1], "y": [1.5, 2, 3, 4]})
TUBES = pd.DataFrame({"SampleID": [1, 2, 3, 4], "x": [4, 3, 1.5, 2]})  # x is each patient's y


def join(clinical, assays, **options):
    return cw.dataset(clinical, "*", ["y"], subject="patient", assays=assays, **options)


def olink(table):
    return table.rename(columns={"x": "NPX"}).assign(OlinkID="OID1", Assay="x")


@pytest.mark.parametrize(
    "assays",
    [
        TUBES,
        olink(TUBES),
        cw.LongAssays(TUBES.assign(test="x"), "test", "x"),
        cw.Assays(TUBES.rename(columns={"SampleID": "tube"}), "tube", join_on="sample_id"),
        cw.MarkersAsRows(TUBES.set_index("SampleID").T.reset_index(), join_on="Sample_ID"),
    ],
)
def test_the_column_that_both_tables_name_is_preferred_and_said(assays):
    data = join(PATIENTS, assays)
    assert_array_equal(data["marker"], data["response"])
    assert data.attrs["joined_on"].startswith("'Sample_ID' of the clinical table")


@pytest.mark.parametrize(
    "clinical, assays",
    [
        (PATIENTS, cw.Assays(TUBES, "SampleID")),
        (PATIENTS, cw.Assays(TUBES.assign(patient=[1, 2, 3, 4]))),
        (PATIENTS.rename(columns={"Sample_ID": "tube no"}), cw.Assays(olink(TUBES))),
        (PATIENTS, cw.MarkersAsRows(TUBES.set_index("SampleID").T.reset_index())),
    ],
)
def test_two_ways_to_join_that_disagree_are_asked_about(clinical, assays):
    with pytest.raises(ValueError, match="'patient'.*different subjects.*join_on=") as refusal:
        join(clinical, assays)
    data = join(clinical, replace(assays, join_on=refusal.value.remedies[1].value))
    assert_array_equal(data["marker"].sel(biomarker="x"), PATIENTS["y"])


def test_numbers_under_different_names_are_never_joined_in_silence():
    clinical = PATIENTS.drop(columns="Sample_ID")
    with pytest.warns(cw.DataWarning, match="'patient' .* 'SampleID' .* by chance"):
        join(clinical, olink(TUBES))
    join(clinical, cw.Assays(olink(TUBES), join_on="patient"))


def test_subjects_without_a_sample_and_a_sample_of_two_subjects():
    with pytest.warns(cw.DataWarning, match="no assays|no subject's"):
        data = join(PATIENTS.assign(Sample_ID=[3, None, None, 1]), TUBES)
    assert_array_equal(data["marker"][:, 0], [1.5, np.nan, np.nan, 4])
    with pytest.raises(ValueError, match="3 is the sample of more than one subject"):
        join(PATIENTS.assign(Sample_ID=[3, 3, 2, 1]), olink(TUBES))


REPLICATES = pd.DataFrame({"patient": [1, 2, 3, 4, 1, 2, 3], "x": [1, "<0.5", -999, 4, 2, 0.7, 3]})


@pytest.mark.parametrize("long", [False, True])
@pytest.mark.parametrize(
    "repeats, values, below",
    [
        ("mean", [1.5, 0.6, 3, 4], 1),
        ("first", [1, 0.5, np.nan, 4], 1),
        ("last", [2, 0.7, 3, 4], 0),
        ("drop", [np.nan, np.nan, np.nan, 4], 0),
    ],
)
def test_repeated_samples_are_named_and_can_be_resolved(long, repeats, values, below):
    assays = cw.LongAssays(REPLICATES.assign(t="x"), "t", "x") if long else cw.Assays(REPLICATES)
    with pytest.raises(ValueError, match=f"ids 1, 2, 3 .*repeats='{repeats}'"):
        join(PATIENTS, assays)
    data = join(PATIENTS, replace(assays, repeats=repeats), missing=[-999])
    assert_allclose(data["marker"][:, 0], values)
    assert -data.get("marker_censoring", np.zeros(1)).sum() == below


def test_replicates_in_two_units_have_no_mean():
    long = REPLICATES.assign(x=1.5, test="x", unit=["mg/L"] * 4 + ["g/L"] * 3)
    with pytest.raises(ValueError, match="replicates of 'x' are in"):
        join(PATIENTS, cw.LongAssays(long, "test", "x", repeats="mean"))


@pytest.mark.parametrize("rows", [OLINK_WIDE, OLINK_LONG], ids=["wide", "long"])
def test_a_control_in_the_manifest_stops_nothing(tmp_path, rows):
    controls = pd.DataFrame({"patient": "CONTROL", "Age": [1, 2], "score": "NA"})
    path = written(tmp_path / "npx.csv", rows, ";")
    with pytest.warns(cw.DataWarning) as caught:
        data = cw.dataset(
            pd.concat([CLINICAL, controls]), "*", ["score"], ["Age"], "patient", assays=path
        )
    assert any("'CONTROL' were left out" in str(each.message) for each in caught)
    assert data["marker"].sel(subject="CONTROL").isnull().all() and data["response"].count() == 4


@pytest.mark.filterwarnings("ignore:.*no subject's")
@pytest.mark.parametrize("layout", ["wide", "QC_Warning", "SampleQC"])
def test_olinks_warnings_are_counted_and_can_be_left_out(tmp_path, layout):
    # S3 failed on panel One, and there is a warning about the assay MAX.
    if layout == "wide":
        rows = [[*row, "Pass"] if 7 <= k <= 12 else row for k, row in enumerate(OLINK_WIDE)]
        rows[2:4] = [*rows[2], "Two"], [*rows[3], "QC Warning"]
        rows.append(["Assay warning", "Pass", "Warning", "Pass"])
    else:
        rows = [[*OLINK_LONG[0], layout, "AssayQC"]]
        for row in OLINK_LONG[1:]:
            failed = row[0] == "S3" and row[1] != "OID00003"
            rows.append(
                [*row, "MANUAL_WARN" if failed else "PASS", "WARN" if row[2] == "MAX" else "PASS"]
            )
    rows = [row for row in rows if row[:1] != ["CONTROL"]]
    path = written(tmp_path / "npx.csv", rows, ";")

    def markers(**options):
        assays = cw.Assays(path, **options)
        data = cw.dataset(CLINICAL, "*", ["score"], subject="patient", assays=assays)
        return data["marker"].sortby("subject")

    with pytest.warns(cw.DataWarning, match="QC warning were kept: 4 in all"):
        assert markers().count() == markers(qc_warnings="keep").count() == 11
    gone = markers(qc_warnings="drop").isnull().values.T
    assert_array_equal(gone, [[0, 0, 1, 0], [1, 1, 1, 1], [0, 0, 0, 0]])


@pytest.mark.filterwarnings("ignore:.*no subject's")
def test_reagents_against_other_organisms_are_no_markers(tmp_path):
    rows = [*ADAT[:12], ["", "", "", "Organism", "Human", "HIV-1", "Human"], *ADAT[12:]]
    rows[3:5] = [*ADAT[3], "Organism"], [*ADAT[4], "String"]
    options = {"subject": "patient", "assays": written(tmp_path / "run.adat", rows)}
    with pytest.warns(cw.DataWarning, match="leaves out 2"):
        assert cw.dataset(CLINICAL, "*", ["score"], **options).sizes["biomarker"] == 1
        assert cw.dataset(CLINICAL, ["90002-2"], ["score"], **options)["marker"].count() == 4


def test_decoys_and_contaminants_are_no_markers():
    table = pd.DataFrame(
        {"Gene": ["ALB", "KRT1", "rev_sp|X1", "REV1"], "Contaminant": ["", "+", "", ""]}
    )
    table[["S1", "S2", "S3", "S4"]] = np.arange(16).reshape(4, 4) / 3
    with pytest.warns(cw.DataWarning, match="leaves out 2: 'KRT1', 'rev_sp"):
        data = cw.dataset(
            CLINICAL, "*", ["score"], subject="patient", assays=cw.MarkersAsRows(table)
        )
    assert data["biomarker"].values.tolist() == ["ALB", "REV1"]
