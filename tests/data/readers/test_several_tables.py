"""Files that hold more than one table, or rows that are not subjects. All values are invented."""

import io
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import rdata
from numpy.testing import assert_allclose, assert_array_equal
from openpyxl.utils.datetime import CALENDAR_MAC_1904

import concordwidgets as cw
from concordwidgets.data.labels import Labels, read_labels
from concordwidgets.data.readers import displayed
from tests.data.readers.test_vendors import written

IDS = ["S1", "S2", "S3", "S4"]


def block(kind, cell, names=("IL6", "TNF")):
    rows = ([f"{k}(1,A{k})", x, *(cell(k) for _ in names)] for k, x in enumerate(IDS, 1))
    return [["DataType:", kind], ["Location", "Sample", *names], *rows]


BEADS = [
    *(["Program", "Reader"], ["Build", 4.2], ["Date", "1/2/2024", "9:30 AM"], []),
    *(["Samples", 4, "Min Events", 50], [], ["Results"], []),
    *(*block("Median", lambda k: 100.5 * k), []),
    *(*block("Result", lambda k: 0.25 * k), []),
    *(*block("Range", lambda k: "Normal", ["IL6"]), []),
    *(["DataType:", "Audit Logs"], ["UserId", "Date", "Message"], []),
    *block("Count", lambda k: 50),
]


@pytest.mark.parametrize("name, separator", [("a.csv", ","), ("a.txt", "\t"), ("a.xlsx", "")])
def test_blocks_are_offered_as_sheets(tmp_path, name, separator):
    path = written(
        tmp_path / name, [[str(x).replace(",", ";") for x in row] for row in BEADS], separator
    )
    with pytest.raises(
        ValueError, match="several tables: .*'Median', 'Result', 'Range', .*'Count'"
    ):
        cw.read_table(path)
    table = cw.read_table(path, sheet="result")
    assert table["Sample"].tolist() == IDS and table["TNF"].tolist() == [0.25, 0.5, 0.75, 1]
    assert cw.read_table(path, header=10)["IL6"].tolist() == [100.5, 201, 301.5, 402]
    with pytest.raises(ValueError, match="row 25 of .* 'Normal' is not a number"):
        cw.dataset(path, ["IL6"], ["IL6"], sheet="Range")
    if separator:
        assert cw.sheet_names(path)[-5:] == ["Median", "Result", "Range", "Audit Logs", "Count"]


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("gap", ["", "\n", ",,\n"])
def test_plates_under_one_another_can_be_stacked(gap, end):
    content = f"id,x,y\na,1.5,2\nb,2.5,3\n{gap}id,x,y\nc,3.5,4\nd,4.5,5\n".encode()
    content = content.replace(b"\n", end)
    with pytest.raises(ValueError, match="Rows 1 to 3.*skip=") as refusal:
        cw.read_table(content, name="a.csv")
    table = cw.read_table(content, name="a.csv", skip=refusal.value.remedies[1].value)
    assert table["x"].tolist() == [1.5, 2.5, 3.5, 4.5]


def test_a_summary_under_the_data_is_not_more_subjects():
    content = b"id,x,y\n1,1.5,2\n2,2.5,3\n\nBy arm\narm,mean,sd\n1,1.5,0.2\n2,2.5,0.3\n"
    assert cw.sheet_names(content, name="a.csv") == ["Rows 1 to 3", "By arm"]
    assert len(cw.read_table(content, name="a.csv", sheet=0)) == 2


def test_a_narrower_table_above_is_not_passed_over():
    content = b"id,x,y\n1,1.5,2\n2,2.5,3\n3,1,1\n\nid,a,b,c,d,e\n1,1,1,1,1,1\n2,2,2,2,2,2\n"
    assert cw.sheet_names(content, name="a.csv") == ["Rows 1 to 4", "Rows 6 to 8"]


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
@pytest.mark.parametrize("sheet", [1, "Result"])
def test_a_table_that_is_not_there_is_refused(tmp_path, name, sheet):
    path = written(tmp_path / name, [["id", "x"], [1, 1.5], [2, 2.5]], ",")
    assert len(cw.read_table(path, sheet=0)) == 2
    with pytest.raises(ValueError, match="no sheet"):
        cw.read_table(path, sheet=sheet)


def test_empty_rows_alone_do_not_split_a_table():
    content = b"Title\n\nid,sex,x\n\na,f,1.5\nb,m,2\n\nc,f,\nd,m,NA\n\n\ne,f,4\n"
    assert cw.read_table(content, name="a.csv")["id"].tolist() == list("abcde")


@pytest.mark.parametrize("version, second", [(5, "LB"), (8, "LABORATORY_RESULTS")])
def test_the_members_of_a_transport_library(tmp_path, version, second):
    frames = {
        "DM": pd.DataFrame({"AGE": [50.0, 61, 72]}),
        second: pd.DataFrame({"CRP": [1.5] * 11}),
    }
    parts = []
    for name, frame in frames.items():
        pyreadstat.write_xport(
            frame, path := tmp_path / "a.xpt", table_name=name, file_format_version=version
        )
        parts.append(path.read_bytes())
    path.write_bytes(parts[0] + parts[1][240:])
    assert cw.sheet_names(path) == list(frames)
    with pytest.raises(ValueError, match="several tables"):
        cw.read_table(path)
    for name, frame in frames.items():
        assert_array_equal(cw.read_table(path, sheet=name), frame)


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    file.name = "delivery.zip"
    return file


def test_archives(tmp_path):
    paperwork = {"run/ReadMe.txt": "a b\n1 2", "__MACOSX/run/._a.csv": "\0", "report.pdf": "%PDF"}
    frame = pd.DataFrame({"id": IDS, "x": [1.5, 2, 3, 4]})
    assert cw.read_table(zipped({"run/a.parquet": frame.to_parquet(), **paperwork})).equals(frame)
    beads = written(tmp_path / "b.txt", BEADS).read_bytes()
    two = zipped({"a.csv": frame.to_csv(), "b.txt": beads, **paperwork})
    assert cw.sheet_names(two) == ["a.csv", "b.txt"]
    with pytest.raises(ValueError, match="'b.txt: Median', 'b.txt: Result'"):
        cw.read_table(two, sheet="b.txt")
    assert cw.read_table(two, sheet="b.txt: Count")["IL6"].tolist() == [50] * 4
    assert len(cw.read_table(zipped({"b.txt": beads}), sheet="Count")) == 4
    with pytest.raises(ValueError, match="holds no table"):
        cw.read_table(zipped(paperwork))
    with pytest.raises(ValueError, match="cannot be read as an archive"):
        cw.read_table(two.getvalue()[:-30], name="a.zip")


def test_r_files(build, study, tmp_path):
    rdata.write_rds(tmp_path / "a.rds", plain := study.astype({"site": object}))
    assert build(tmp_path / "a.rds").identical(build())
    rdata.write_rda(tmp_path / "a.RData", {"trial": plain, "other": plain[:2], "seed": 1.5})
    assert cw.sheet_names(tmp_path / "a.RData") == ["trial", "other"]
    assert build(tmp_path / "a.RData", sheet="trial").identical(build())
    rdata.write_rds(tmp_path / "a.rds", 1.5)
    for source in (tmp_path / "a.rds", b"not from R"):
        with pytest.raises(ValueError, match="In R, save the table with write.csv"):
            cw.read_table(source, name="a.rds")


def test_the_classes_of_r():
    table = cw.read_table(Path(__file__).with_name("classes.rds"))
    assert table["id"].tolist()[:2] == ["9007199254740993", "2"]
    assert table["seen"][0] == pd.Timestamp("2020-01-31") and pd.isna(table["seen"][2])
    assert table["drawn"][1] == pd.Timestamp("2021-06-01 08:30")
    assert table["stay"][0] == pd.Timedelta(days=14)
    data = cw.dataset(table, ["crp"], ["grade"], ["sex"])
    assert_array_equal(data["response"][:, 0], [2, 0, np.nan])
    assert data["sex"].values.tolist() == ["female", "male", "female"]
    assert read_labels(data).labels == {"sex": "Sex at birth"}


LONG_NAMES = [None, "Total cholesterol", "Glucose", "Ratio of apolipoproteins"]
SHORT_NAMES = ["sampleid", "Serum-C", "Glc", "ApoB/ApoA1"]
DESCRIPTIONS = [
    [None, "mmol/l", "mmol/l", "ratio"],
    ["success %", 100, 99.5, 98],
    ["Plates run", 3, 3, 2],
    ["Class", "Lipids", "Glycolysis", "Lipids"],
]


@pytest.mark.parametrize("name", ["a.xlsx", "a.csv"])
@pytest.mark.parametrize("names", [[LONG_NAMES, SHORT_NAMES], [SHORT_NAMES, LONG_NAMES]])
@pytest.mark.parametrize("ids", [IDS, [1, 2, 3, 4]])
def test_rows_that_describe_the_columns(tmp_path, name, names, ids):
    rows = [[x, 4.5 + k, 5.25, 0.5 * k] for k, x in enumerate(ids)]
    path = written(tmp_path / name, [["Results"], [], *names, *DESCRIPTIONS, [], *rows], ",")
    with pytest.warns(cw.DataWarning, match="Rows 4, 5, 6, 7, 8 .* left out"):
        data = cw.dataset(path, ["Serum-C"], ["Glc"], subject="sampleid")
    assert data["subject"].values.tolist() == ids
    assert_array_equal(data["marker"][:, 0], [4.5, 5.5, 6.5, 7.5])
    labels = {"Serum-C": "Total cholesterol", "Glc": "Glucose"}
    assert read_labels(data) == Labels(labels, dict.fromkeys(labels, "mmol/l"))


def test_the_labels_of_descriptions_may_stand_in_any_column():
    content = b"a,id,b\nmg/L,unit,g/L\n99,success %,98\n1.5,S1,2\n2.5,S2,3\n"
    with pytest.warns(cw.DataWarning, match="Rows 2, 3 "):
        table = cw.read_table(content, name="a.csv")
    assert table.to_dict("list") == {"a": [1.5, 2.5], "id": ["S1", "S2"], "b": [2, 3]}
    assert table.attrs["variable_units"] == {"a": "mg/L", "b": "g/L"}


@pytest.mark.parametrize("first", ["S1,TAG,TAG,TAG", "Ann,QNS,QNS,lost", "S1,QNS,lost,clotted"])
def test_a_failed_first_sample_is_still_a_subject(first):
    rest = "S2,1,2,3\nS3,2,3,4\n" if first[0] == "S" else "Bo,1,2,3\nCy,2,3,4\n"
    assert len(cw.read_table(f"id,a,b,c\n{first}\n{rest}".encode(), name="a.csv")) == 3


@pytest.mark.filterwarnings("ignore:Row 2")
@pytest.mark.parametrize(
    "rows, subjects",
    [
        ("missing,1,2\n50,2,3\n61,3,4", 3),
        ("success,1,2\nfailure,2,3\nfailure,3,4", 3),
        (",mg/L,g/L\nAnn,1,2\nBo,2,3\nNA,NA,NA\nCy,3,4", 4),
    ],
)
def test_subjects_that_only_look_like_descriptions_stay(rows, subjects):
    assert len(cw.read_table(f"first,a,b\n{rows}\n".encode(), name="a.csv")) == subjects


@pytest.mark.parametrize("display", ["DTHFL", "DTHCAUS", "NLDATEFL", "EURDFLAG", "NLTIMER"])
def test_a_users_own_sas_format_is_no_date(tmp_path, display):
    frame = pd.DataFrame({"flag": [0.0, 1, 1]})
    pyreadstat.write_xport(frame, tmp_path / "a.xpt", variable_format={"flag": f"{display}."})
    assert cw.read_table(tmp_path / "a.xpt")["flag"].tolist() == [0, 1, 1]


@pytest.mark.parametrize("says_so", [True, False])
@pytest.mark.parametrize("days", [[0.5, 1.5, 70.25, 400], [1.5, 2, 70.25]])
def test_durations_in_the_1904_system(days, says_so, monkeypatch):
    book = openpyxl.Workbook()
    book.epoch = CALENDAR_MAC_1904
    book.active.append(["time", "status"])
    for row, each in enumerate(days, 2):
        book.active.append([each, 1])
        book.active.cell(row, 1).number_format = "h:mm"
    book.save(file := io.BytesIO())
    if not says_so:  # as for xls and xlsb
        monkeypatch.setattr(displayed, "first_year_of_dates", lambda archive: None)
    data = cw.dataset(file, ["status"], [cw.TimeToEvent("time", "status")], name="a.xlsx")
    assert_allclose(data["response"][:, 0], days)
