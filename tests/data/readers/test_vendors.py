"""Invented values, in the layouts that the makers describe."""

import gzip
import io
import tarfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import concordwidgets as cw

IDS = [f"S{k}" for k in range(1, 5)]
CLINICAL = pd.DataFrame({"patient": IDS[::-1], "score": [4, 3, 2, 1], "Age": 50})


def written(path, rows, separator="\t"):
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
        return path
    lines = (separator.join("" if x is None else str(x) for x in row) + "\r\n" for row in rows)
    content = "".join(lines).encode()
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
    return path


def joined(assays, markers="*", **options):
    return cw.dataset(
        CLINICAL, markers, ["score"], subject="patient", assays=assays, **options
    ).sortby("subject")


def with_controls(assays, markers="*", **options):
    with pytest.warns(cw.DataWarning, match="no subject's, and were left out|QC warning|controls"):
        return joined(assays, markers, **options)


OLINK_WIDE = [
    ["A project", "Olink NPX Signature"],
    ["NPX data"],
    ["Panel", "One", "One", "Two", "One", "One", "Two", "One"],
    ["Assay", "IL6", "MAX", "IL6", "Inc Ctrl 1", "Plate ID", "Plate ID", "QC Warning"],
    ["Uniprot ID", "X1", "X2", "X1"],
    ["OlinkID", "OID00001", "OID00002", "OID00003", "OID00009"],
    [],
    ["S1", 1.1, 5.5, 2.5, 7.0, "a", "c", "Pass"],
    ["S2", 1.4, "No Data", 3.5, 7.0, "a", "c", "Pass"],
    ["CONTROL", 9.9, 9.9, 9.9, 7.0, "a", "c", "Pass"],
    ["S3", 1.4, 6.5, "< LOD", 7.0, "b", "c", "Warning"],
    ["S4", 2.8, -0.5, 4.5, 7.0, "b", "c", "Pass"],
    ["CONTROL", 9.8, 9.8, 9.8, 7.0, "b", "c", "Pass"],
    [],
    ["Max LOD", 1.5, -0.25, 0.75],
    ["Plate LOD", 1.234, -0.25, None, None, "a"],
    ["Plate LOD", 1.5, -0.25, None, None, "b"],
    ["Plate LOD", None, None, 0.5, None, None, "c"],
    ["Missing Data freq.", "50%", "25%", "25%"],
    ["Normalization", "Intensity", "Intensity", "Intensity"],
]
OLINK_LONG = [
    ["SampleID", "OlinkID", "Assay", "PlateID", "MaxLOD", "PlateLOD", "NPX"],
    *(
        [row[0], OLINK_WIDE[5][j], OLINK_WIDE[3][j], row[5], 1.5, lods[row[5] == "b"], row[j]]
        for j, lods in enumerate([(1.234, 1.5), (-0.25, -0.25), (0.5, 0.5), (0, 0)], 1)
        for row in OLINK_WIDE[7:13]
    ),
]


@pytest.mark.filterwarnings("ignore:Values with a QC warning")
@pytest.mark.parametrize("rows", [OLINK_WIDE, OLINK_LONG], ids=["wide", "long"])
@pytest.mark.parametrize("name", ["npx.csv", "npx.xlsx", "npx.csv.gz"])
def test_olink(tmp_path, rows, name):
    path = written(tmp_path / name, rows, ";")
    data = with_controls(path)
    assert list(data["biomarker"].values) == ["IL6 (OID00001)", "MAX", "IL6 (OID00003)"]
    expected = [[1.234, 1.4, 1.5, 2.8], [5.5, np.nan, 6.5, -0.25], [2.5, 3.5, 0.5, 4.5]]
    assert_array_equal(data["marker"].T, expected)
    assert_array_equal(data["marker_censoring"].T, [[-1, 0, -1, 0], [0, 0, 0, -1], [0, 0, -1, 0]])
    assert with_controls(cw.read_table(path)).identical(data)
    kept = with_controls(cw.Assays(path, below_lod="keep"), ["OID00001"])
    assert_array_equal(kept["marker"][:, 0], [1.1, 1.4, 1.4, 2.8])
    with pytest.raises(ValueError, match="Several columns are called 'IL6'"):
        with_controls(path, ["IL6"])


ADAT = [
    ["^HEADER"],
    ["!Version", "1.2"],
    ["^COL_DATA"],
    ["!Name", "SeqId", "Target", "Type"],
    ["!Type", "String", "String", "String"],
    ["^ROW_DATA"],
    ["!Name", "SampleId", "SubjectID", "Age"],
    ["!Type", "String", "String", "String"],
    ["^TABLE_BEGIN"],
    ["", "", "", "SeqId", "90001-1", "90002-2", "90003-3"],
    ["", "", "", "Target", "ONE", "ONE", "None"],
    ["", "", "", "Type", "Protein", "Protein", "Spuriomer"],
    ["SampleId", "SubjectID", "Age", "", "", "", ""],
    *([x, IDS[-k], 60, "", 100.5 * k, 7.5 * k, 3] for k, x in enumerate(IDS, 1)),
    *[["Buffer", "", "", "", 1, 1, 1]] * 2,
    [],
]


def test_somascan(tmp_path):
    path = written(tmp_path / "run.adat", ADAT)
    data = with_controls(path, covariates=["Age"])
    assert list(data["biomarker"].values) == ["ONE (90001-1)", "ONE (90002-2)"]
    assert_array_equal(data["marker"].T, np.outer([100.5, 7.5], [1, 2, 3, 4]))
    assert (data["Age"] == 50).all()
    other = with_controls(cw.Assays(path, "SubjectID"), ["90002-2"])
    assert_array_equal(other["marker"][:, 0], [30, 22.5, 15, 7.5])
    for broken in (ADAT[:11], ADAT[5:], [*ADAT[:14], ADAT[14][:-1]]):
        with pytest.raises(ValueError, match="ADAT file|no samples"):
            cw.read_table(written(path, broken))


def quoted(label, cells):
    return [label, *(f'"{cell}"' for cell in cells)]


GEO = [
    quoted("!Series_title", ["An invented series, with a comma"]),
    [],
    quoted("!Sample_title", "abcd"),
    quoted("!Sample_geo_accession", IDS),
    quoted("!Sample_characteristics_ch1", ["sex: F", "os days: 20", "sex: M", "sex: F"]),
    quoted("!Sample_characteristics_ch1", ["os days: 10", "dead: 0", "os days: 30", "os days: 40"]),
    quoted("!Sample_characteristics_ch1", ["dead: 1", "", "dead: 1", "dead: 0"]),
    ["!series_matrix_table_begin"],
    quoted('"ID_REF"', IDS),
    ['"1007_s_at"', 1.5, "null", 3.5, 4.5],
    ['"MAX"', 1.5, 2, 3.5, 4.5],
    ["!series_matrix_table_end"],
]


def test_geo(tmp_path):
    path = written(tmp_path / "series_matrix.txt.gz", GEO)
    data = cw.dataset(path, "*", [cw.TimeToEvent("os days", "dead")], ["sex"], "geo_accession")
    assert list(data["biomarker"].values) == ["1007_s_at", "MAX"]
    assert_array_equal(data["marker"].T, [[1.5, np.nan, 3.5, 4.5], [1.5, 2, 3.5, 4.5]])
    assert_array_equal(
        [data["response"][:, 0], data["event"][:, 0]], [[10, 20, 30, 40], [1, 0, 1, 0]]
    )
    for assays in (path, cw.MarkersAsRows(path)):
        assert_array_equal(joined(assays)["marker"], data["marker"])
    assert list(cw.read_table(written(path, [*GEO[:9], GEO[-1]]))["title"]) == list("abcd")
    with pytest.raises(ValueError, match=r"'MAX', row 11 .*'x' is not a number"):
        joined(written(path, [*GEO[:10], ["MAX", 1, 2, "x", 4], GEO[-1]]))
    with pytest.raises(ValueError, match="not a whole series matrix"):
        cw.read_table(written(path, GEO[:-1]))


def test_cbioportal(tmp_path):
    rows = [
        ["#Patient", "Score", "Months", "State"],
        ["#Who, exactly", "A score, from 1 to 9", "Months, since diagnosis", "Alive, or not"],
        ["#STRING", "NUMBER", "NUMBER", "STRING"],
        ["#1", 1, 1, 1],
        ["PATIENT_ID", "SCORE", "OS_MONTHS", "OS_STATUS"],
        ["P1", 2.5, 10.5, "1:DECEASED"],
        ["P2", "[Not Available]", 20.5, "0:LIVING"],
    ]
    table = cw.read_table(written(tmp_path / "data_clinical_patient.txt", rows))
    assert list(table) == rows[4]
    assert_array_equal(table[["SCORE", "OS_MONTHS"]], [[2.5, 10.5], [np.nan, 20.5]])
    assert list(cw.read_table(b"#id,x\na,u\nb,v\n", name="a.csv")) == ["#id", "x"]


def test_gdc(tmp_path):
    times = ["demographic.days_to_death", "diagnoses.days_to_last_follow_up"]
    rows = [
        [
            "cases.submitter_id",
            "age",
            "vital_status",
            *times,
            "diagnoses.diagnosis_is_primary_disease",
            "treatment",
        ],
        ["A", 60, "Dead", 300, "'--", "true", "Radiation"],
        ["A", 60, "Dead", 300, "'--", "true", "Drug"],
        ["B", 70, "Alive", "'--", 20, "false", "Drug"],
        ["B", 70, "Alive", "'--", 900, "true", "Drug"],
        ["C", 50, "Alive", "'--", 500, "'--", "'--"],
    ]
    with tarfile.open(packed := tmp_path / "clinical.cart.tar.gz", "w:gz") as archive:
        archive.add(written(tmp_path / "clinical.tsv", rows), "clinical.tsv")
    role = cw.TimeToEvent(times, "vital_status", event="Dead")
    for path in (packed, tmp_path / "clinical.tsv"):
        with pytest.warns(cw.DataWarning, match="other diagnoses|counts once"):
            data = cw.dataset(path, ["age"], [role], subject="cases.submitter_id")
        assert_array_equal(
            [data["response"][:, 0], data["event"][:, 0]], [[300, 900, 500], [1, 0, 0]]
        )


def test_a_broken_gzip_file():
    with pytest.raises(ValueError, match="not a whole gzip file"):
        cw.read_table(io.BytesIO(gzip.compress(b"a,b\n1,2\n" * 99)[:-9]), name="a.csv.gz")


def test_a_series_matrix_without_samples():
    content = b"!Series_title\tx\n!series_matrix_table_begin\nID_REF\na\n!series_matrix_table_end\n"
    with pytest.raises(ValueError, match="a.txt has no samples"):
        cw.read_table(content, name="a.txt")
