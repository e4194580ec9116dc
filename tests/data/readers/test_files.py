import csv
import datetime
import gzip
import io
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from numpy.testing import assert_array_equal

import concordwidgets as cw
from concordwidgets.data.readers.contents import check_fits

CLEAN = """id,time,status,bili,site
11,5,1,1.5,Zürich
12,1300,0,0.25,Köln
13,8,1,1234.5,Zürich
14,2,1,,Köln
15,9,0,3,Köln
16,4,0,2.125,Zürich
"""
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
HEADER, BODY = CLEAN.split("\n", 1)
VARIANTS = {
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "blanks": CLEAN.replace(",,", ",NA,").replace(",", "  "),
    "remarks beside": HEADER + ",,\n" + BODY.replace("\n", ",,\n").replace(",,\n", ",a,b\n", 1),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1300", "1.300").replace("1234,5", "1.234,5"),
    "thousands commas": CLEAN.replace("1300", '"1,300"').replace("1234.5", '"1,234.5"'),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "title": "Liver study, 2024\n\n" + CLEAN,
    "title with separators": "Liver study,,,,\nExported,2024-01-01,,,\n,,,,\n" + CLEAN,
    "title over semicolons": "Liver study, 2024\n" + GERMAN,
    "group names": "Who,Outcome,Outcome,Lab,Who\n" + CLEAN,
    "separator line": "sep=;\n" + GERMAN,
    "empty rows": CLEAN.replace("\n13", "\n\n  \n,,,,\n13") + ",,,,\n\n",
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "separators after the data": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "separator after the header": HEADER + ",\n" + BODY,
    "names": " ID,Time ,STATUS,Bili,site\n" + BODY,
    "spaces": CLEAN.replace(",", " , "),
    "quotes": "".join('"' + line.replace(",", '", "') + '"\n' for line in CLEAN.splitlines()),
    "line break in a name": CLEAN.replace("bili", '"bili\n"'),
    "separate accents": CLEAN.replace("ü", "u\u0308", 1),
    **{
        f"missing as {x}": CLEAN.replace(",,", f",{x},") for x in ("NA", ".", "n/a", "#N/A", "Null")
    },
}


@pytest.fixture
def read(build):
    return lambda text, **options: build(text.encode(), name="study.csv", **options)


def table(text, **options):
    return cw.read_table(text.encode(), name="study.csv", **options)


def workbook(*sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets:
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    file.name = "study.xlsx"
    return file


@pytest.fixture
def rows(study):
    return [list(study), *study.astype(object).where(study.notna(), None).values.tolist()]


@pytest.mark.parametrize("name", VARIANTS)
def test_ordinary_variants_give_the_clean_result(read, build, name):
    assert read(VARIANTS[name]).identical(build())
    assert build(table(VARIANTS[name])).identical(build())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_encodings(build, encoding):
    assert build(GERMAN.encode(encoding), name="STUDY.CSV").identical(build())


def test_other_encodings_are_named():
    content = "a,b\n1,да\n".encode("cp1251")
    assert cw.read_table(content, name="a.csv", encoding="cp1251")["b"][0] == "да"
    with pytest.raises(ValueError, match="a.csv is not text in utf-8"):
        cw.read_table(content, name="a.csv", encoding="utf-8")


def test_paths_bytes_and_file_objects(tmp_path, study):
    path = tmp_path / "study.csv"
    path.write_text(CLEAN, "utf-8")
    with path.open("rb") as binary:
        for source in (path, str(path), binary, binary):
            pd.testing.assert_frame_equal(cw.read_table(source), study)
    for source in (memoryview(CLEAN.encode()), io.BytesIO(CLEAN.encode()), io.StringIO(CLEAN)):
        pd.testing.assert_frame_equal(cw.read_table(source, name="study.csv"), study)
    with pytest.raises(ValueError, match="name='study.csv'"):
        cw.read_table(CLEAN.encode())


@pytest.mark.parametrize(
    "text, point, comma",
    [(CLEAN.replace("1300", '"1,300"'), 1300, 1.3), (GERMAN.replace("1300", "1.300"), 1.3, 1300)],
)
def test_an_ambiguous_number_names_the_option(read, build, text, point, comma):
    for attempt in (lambda: read(text), lambda: build(table(text))):
        with pytest.raises(ValueError, match="'time', row .*'1.300' is ambiguous.*decimal="):
            attempt()
    assert read(text, decimal=".")["response"][1, 0] == point
    assert build(table(text), decimal=",")["response"][1, 0] == comma


def test_one_decimal_comma_does_not_settle_another_column(read):
    with pytest.raises(ValueError, match="'1,300' is ambiguous"):
        read(CLEAN.replace("1300", '"1,300"').replace("0.25", '"0,25"'))


def test_errors_give_the_row_of_the_file(read):
    text = "Title\n\n" + CLEAN.replace("\n12", "\n\n12").replace("1234.5", "12e4.5")
    with pytest.raises(ValueError, match=r"'bili', row 7 of study.csv \(subject 13\): '12e4.5'"):
        read(text)


@pytest.mark.parametrize(
    "ids",
    [["007", "7"], [*map(str, range(1000, 1300)), "0999"], ["1E2", "1E3"], ["90071992547409931"]],
)
def test_ids_stay_as_written(ids):
    assert table("id,x\n" + "".join(f"{each},1.5\n" for each in ids))["id"].tolist() == ids


def test_text_far_down_a_column_of_numbers():
    column = table("a,b\n" + "1.5,2.5\n" * 500 + "<0.5,3.5\n")
    assert column["a"].iloc[-1] == "<0.5" and column["b"].dtype == float


def test_a_file_of_many_blocks():
    count = np.arange(60_000)
    frame = pd.DataFrame({"id": count, "word": [f"w{x // 7}" for x in count], "x": count / 8})
    frame.loc[[5, 59_000], ["word", "x"]] = np.nan
    pd.testing.assert_frame_equal(table(frame.to_csv(index=False)), frame)


def test_numbers_are_read_exactly():
    values = np.random.default_rng(0).lognormal(0, 8, (200, 2))
    for options in ({}, {"sep": ";", "decimal": ","}):
        text = pd.DataFrame(values, columns=["a", "b"]).to_csv(index=False, **options)
        assert_array_equal(table(text), values)


def test_words_in_a_text_column_are_left_for_dataset():
    assert table("a,b\nNA,1\nNone,NA\n")["a"].tolist() == ["NA", "None"]


def test_repeated_names_are_told_apart(read):
    text = CLEAN.replace("site", "bili")
    assert list(table(text))[3:] == ["bili (column 4)", "bili (column 5)"]
    with pytest.raises(ValueError, match=r"Several columns are called 'bili'.*column 4"):
        read(text)


@pytest.mark.parametrize("row, cells", [("13,8,1,1234,5,Zürich", 6), ("13,8,1234.5,Zürich", 4)])
def test_shifted_cells_are_an_error(read, row, cells):
    text = CLEAN.replace("13,8,1,1234.5,Zürich", row)
    with pytest.raises(ValueError, match=rf"Row 4 of study.csv has {cells} cells.*skip=\[4\]"):
        read(text)
    assert list(read(text, skip=[4])["subject"]) == [11, 12, 14, 15, 16]


def test_a_short_row_of_words_is_no_footnote():
    with pytest.raises(ValueError, match="Row 3 of study.csv has 3 cells"):
        table("id,site,grade,x\nP1,New York,low,1\nP2,New York,high\nP3,Bonn,low,2\n")


@pytest.mark.parametrize("before", [0, 300])
def test_a_stray_quote_loses_no_rows(before):
    with pytest.raises(ValueError, match=f"Row {before + 2} of study.csv has an unmatched quote"):
        table("a,b\n" + "1,x\n" * before + '2,"y\n3,z\n4,z\n')


@pytest.mark.parametrize(
    "text",
    [
        CLEAN + "Total,1328,3,1241.375,\n",
        CLEAN + "Mean,221,0.5,248,\nn,6,6,5,\n",
        CLEAN + ",1328,3,1241.375,\n",
        CLEAN + "\n* measured twice, on separate days\n",
        CLEAN + "Source: the laboratory,,,,\n",
        CLEAN.replace("\n", "\n,days,,mg/dL,\n", 1),
    ],
)
def test_totals_footnotes_and_units_are_left_out_with_a_warning(read, build, text):
    with pytest.warns(cw.DataWarning, match=r"Row \d of study.csv .* left out"):
        assert read(text).equals(build())


def test_rows_that_only_look_like_notes_stay():
    assert len(table("surgery,x,y\nTotal,1,2\nPartial,2,3\nTotal,3,4\n")) == 3
    assert len(table("id,x,y\nP1,NA,ND\nP2,1,2\nP3,,\n")) == 3


def test_a_few_very_long_rows():
    wide = pd.DataFrame(np.full((3, 6000), 0.123456789)).add_prefix("m")
    assert table(wide.to_csv(index=False)).equals(wide)


def test_header_and_rows(read, build):
    text = "a,b,c,d,e\n1,2,3,4,5\n" + CLEAN + "x,y\n"
    assert read(text, header=3, rows=6).identical(build())


def test_a_file_without_a_header_is_noticed():
    with pytest.warns(cw.DataWarning, match="look like data"):
        table(BODY)


@pytest.mark.parametrize(
    "name, content, message",
    [
        ("a.csv", b"", "is empty"),
        ("a.csv", b"\n \n", "is empty"),
        ("a.csv", b"a,b\n", "no rows of data"),
        ("a.csv", workbook(("a", [[1]])).getvalue(), "is not text"),
        ("a.xlsx", b"a,b\n1,2\n", "cannot be read as a workbook"),
        ("a.sav", b"a,b\n1,2\n", "cannot be read as a .sav file"),
        ("a.parquet", b"a,b\n1,2\n", "cannot be read as Parquet"),
        ("a.pdf", b"%PDF", "format of a.pdf is not known"),
    ],
    ids=range(8),
)
def test_files_that_hold_no_table(name, content, message):
    with pytest.raises(ValueError, match=message):
        cw.read_table(content, name=name)


def test_sheets(build, rows):
    offset = [["Liver study"], [], *([None, *row] for row in rows)]
    file = workbook(("Notes", [["Sent on Monday"]]), ("Data", offset))
    assert cw.sheet_names(file) == ["Notes", "Data"]
    assert cw.sheet_names(b"a", name="a.csv") == []
    assert build(file).identical(build())
    file = workbook(("First", rows[:4]), ("Second", rows))
    with pytest.raises(ValueError, match="tables: 'First', 'Second'. Choose one with sheet="):
        build(file)
    assert build(file, sheet="second").identical(build(file, sheet=1))
    assert build(file, sheet="Second").identical(build())


@pytest.mark.parametrize("cell", ["#DIV/0!", datetime.datetime(2024, 5, 1)])
def test_errors_and_dates_among_numbers_are_refused(build, rows, cell):
    rows[1][3] = cell
    with pytest.raises(ValueError, match=r"'bili', row 2 of study.xlsx .* is not a number"):
        build(workbook(("Data", rows)))


def test_a_number_cell_is_never_ambiguous(build, rows):
    rows[1][3] = "<0,5"
    assert build(workbook(("Data", rows)))["marker"].values[[0, 5], 0].tolist() == [0.5, 2.125]


def test_limits_are_refused_before_reading(tmp_path, monkeypatch, rows):
    monkeypatch.setattr("concordwidgets.data.readers.contents.MOST_BYTES", 100_000)
    monkeypatch.setattr("concordwidgets.data.readers.workbooks.MOST_UNPACKED_BYTES", 100_000)
    (tmp_path / "large.csv").write_bytes(bytes(100_001))
    with pytest.raises(ValueError, match="large.csv is .* the limit is"):
        cw.read_table(tmp_path / "large.csv")
    file = workbook(("Data", rows))
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", bytes(100_001))
    with pytest.raises(ValueError, match="unpacks to .* the limit is"):
        cw.read_table(file)


@pytest.mark.parametrize(
    "suffix, write",
    [
        ("parquet", lambda frame, path: frame.set_index("id").to_parquet(path)),
        ("sav", pyreadstat.write_sav),
        ("dta", lambda frame, path: frame.to_stata(path, write_index=False, version=118)),
        ("xpt", pyreadstat.write_xport),
    ],
)
def test_typed_formats(build, study, tmp_path, suffix, write):
    path = tmp_path / f"study.{suffix}"
    write(study, str(path))
    assert build(path).identical(build())
    assert build(path.read_bytes(), name=path.name).identical(build())


def test_value_labels_and_declared_missing_codes(build, study, tmp_path):
    path = str(tmp_path / "study.sav")
    frame = study.assign(grade=[1, 3, 2, 9, 1, 3], site=[1, 2] * 3, status=[2, 1] * 3)
    labels = {
        "grade": {1: "none", 2: "mild", 3: "bad", 9: "Refused"},
        "site": {1: "north", 2: "south"},
        "status": {1: "Alive", 2: "Dead"},
    }
    outcomes = ["grade", cw.TimeToEvent("time", "status", "dead")]
    pyreadstat.write_sav(frame, path, variable_value_labels=labels, missing_ranges={"grade": [9]})
    data = build(cw.read_table(path), outcomes=outcomes)
    assert_array_equal(data["response"][:, 0], [1, 3, 2, np.nan, 1, 3])
    assert data["levels"][0] == '["none", "mild", "bad"]'
    assert list(data["event"][:, 1]) == [1, 0] * 3
    assert list(data["site"].values) == ["north", "south"] * 3
    reordered = build(path, outcomes=[cw.Ordered("grade", ["bad", "mild", "none"])])
    assert_array_equal(reordered["response"][:, 0], [2, 0, 1, np.nan, 2, 0])
    with pytest.raises(ValueError, match=r"1 = Alive \(3\), 2 = Dead \(3\)"):
        build(path)

    pyreadstat.write_sav(frame, path, variable_value_labels=labels)
    with pytest.raises(ValueError, match="9 is labelled 'Refused'.*missing="):
        build(path, outcomes=outcomes)
    assert build(path, outcomes=outcomes, missing={"grade": 9}).identical(data)


def test_extended_missing_values_of_stata(study, tmp_path):
    frame = study.assign(bili=pd.Series([1.5, "a", 2.0, "b", 3.0, 4.0], dtype=object))
    path = str(tmp_path / "study.dta")
    pyreadstat.write_dta(frame, path, missing_user_values={"bili": ["a", "b"]})
    assert_array_equal(cw.read_table(path)["bili"], [1.5, np.nan, 2, np.nan, 3, 4])


@pytest.mark.parametrize("suffix, module", [("sas7bdat", "pyreadstat"), ("xls", "python_calamine")])
def test_a_missing_extra_gives_the_command(monkeypatch, suffix, module):
    monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.delitem(sys.modules, "concordwidgets.data.readers.workbooks", raising=False)
    monkeypatch.delitem(sys.modules, "concordwidgets.data.readers.statistical", raising=False)
    with pytest.raises(ImportError, match=r'pip install "\.\[files\]"'):
        cw.read_table(b"x", name=f"a.{suffix}")


@pytest.mark.parametrize("separator", ["\t", " ", ","])
def test_the_short_header_of_r(read, build, study, separator):
    def written(frame, **options):
        return frame.to_csv(sep=separator, index_label=False, na_rep="NA", **options)

    frame = study.set_index("id")
    quoted = written(frame.rename(index=str), quoting=csv.QUOTE_NONNUMERIC)
    for text in (quoted, written(frame[["site", "time", "status", "bili"]])):
        assert read(text, subject="row.names").identical(build())
    with pytest.raises(ValueError, match="row_names=True"):  # the last column may be remarks
        read(written(frame))


def test_a_decimal_comma_in_the_last_column_is_not_taken_for_row_names():
    with pytest.raises(ValueError, match="row_names=True"):
        table("who,x\nA,1,5\nB,2,25\n")


@pytest.mark.parametrize("name", ["MAX", "SD", "Total"])
def test_a_row_is_never_a_summary_by_its_name_alone(name):
    text = f"gene,a,b\nTP53,1.5,7.5\nMYC,4.5,2.5\nEGFR,3.5,6.5\n{name},2.5,3.5\n"
    with pytest.warns(cw.DataWarning, match="was kept"):
        assert table(text)["gene"].iloc[-1] == name
    with pytest.warns(cw.DataWarning, match="left out|was kept"):
        assert len(table(text + "Mean,3,5\nSD,1.29,2.38\nMax,4.5,7.5\n")) == 4


def test_what_cannot_fit_is_refused_before_it_is_read(monkeypatch):
    monkeypatch.setattr("concordwidgets.runtime.memory.available_memory", lambda: 2**28)
    check_fits("study.csv", 2**20)
    with pytest.raises(MemoryError, match="Reading study.csv would need about 0.8 GiB"):
        check_fits("study.csv", 100 * 2**20)
    with pytest.raises(MemoryError, match="a.csv.gz, unpacked"):
        cw.read_table(gzip.compress(bytes(2**20)) * 5000, name="a.csv.gz")
    names = ",".join(f"m{k}" for k in range(2000))
    assert table(f"{names}\n" + "\n" * 100_000 + "1," * 1999 + "1\n").shape == (1, 2000)


def test_an_unknown_encoding():
    with pytest.raises(ValueError, match="no encoding 'utf-9'"):
        table(CLEAN, encoding="utf-9")


@pytest.mark.parametrize("row", [0, -1, 2.5, "2"])
def test_a_row_to_skip_that_no_file_has_is_refused(row):
    with pytest.raises(ValueError, match="skip counts rows from 1"):
        cw.read_table(b"a,b\n1,2\n3,4\n", name="a.csv", skip=[row])


def test_a_gzipped_workbook_lists_its_sheets(study):
    study.to_excel(book := io.BytesIO(), sheet_name="visits")
    assert cw.sheet_names(gzip.compress(book.getvalue()), name="study.xlsx.gz") == ["visits"]
