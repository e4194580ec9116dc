import csv
import io
import tracemalloc
import zipfile

import openpyxl
import pytest
from numpy.testing import assert_allclose

import concordwidgets as cw
from concordwidgets.data.readers import workbooks


@pytest.fixture
def sheet(study):
    sheet = openpyxl.Workbook().active
    for row in [list(study), *study.astype(object).where(study.notna(), None).values.tolist()]:
        sheet.append(row)
    return sheet


def saved(sheet, stored=None):
    """The workbook, with `stored` as the result of each formula."""
    sheet.parent.save(first := io.BytesIO())
    with zipfile.ZipFile(first) as old, zipfile.ZipFile(file := io.BytesIO(), "w") as new:
        for part in old.namelist():
            xml = old.read(part)
            for empty in (b"<v></v>", b"<v />", b"<v/>") if stored else ():
                xml = xml.replace(empty, b"<v>%s</v>" % stored)
            new.writestr(part, xml)
    file.name = "study.xlsx"
    return file


@pytest.mark.parametrize("cell", ["B2", "C2", "D2", "E2"])
@pytest.mark.parametrize("stored", [None, b"0"])
def test_a_formula_that_was_never_calculated_is_no_value(build, sheet, cell, stored):
    sheet[cell] = "=2-1"
    with pytest.raises(ValueError, match="row 2 .* never calculated"):
        build(saved(sheet, stored))


def test_formulas_with_results_or_in_unused_columns(build, sheet):
    sheet["F1"], sheet["F2"] = "other", "=1+1"
    assert build(saved(sheet)).identical(build())
    sheet["D2"] = "=3/2"
    assert build(saved(sheet, b"1.5")).identical(build())


@pytest.mark.parametrize(
    "form, values, sides",
    [
        ('"<"0.0', [1.5, 0.25, 2.125], [-1, -1, -1]),
        (r"\>\ General", [1.5, 0.25, 2.125], [1, 1, 1]),
        ('[<0.5]"<0.5";0.0', [1.5, 0.5, 2.125], [0, -1, 0]),
        ('[Red][>2]">"0.0;0.0', [1.5, 0.25, 2.125], [0, 0, 1]),
    ],
)
def test_a_sign_in_the_number_format(build, sheet, form, values, sides):
    for cell in ("D2", "D3", "D7"):
        sheet[cell].number_format = form
    data = build(saved(sheet)).isel(subject=[0, 1, 5], biomarker=0)
    assert (list(data["marker"]), list(data["marker_censoring"])) == (values, sides)


@pytest.mark.parametrize("form", ["h:mm", "[h]:mm"])
def test_durations_do_not_wrap_at_24_hours(build, sheet, form):
    days = [0.5, 1.5, 2, 70.25, 0.25, 400]
    for row, each in enumerate(days, 2):
        sheet.cell(row, 2, each).number_format = form
    assert_allclose(build(saved(sheet))["response"][:, 0], days)


def test_empty_rows_cost_nothing(build, sheet, monkeypatch):
    expected = build(saved(sheet))
    sheet["A1048576"] = sheet["XFD1048576"] = " "
    file = saved(sheet)
    monkeypatch.delattr(workbooks, "_stored_rows")  # which would fill in every cell between
    tracemalloc.start()
    data, peak = build(file), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert data.identical(expected) and peak < 20 * 2**20


def test_opendocument_is_read_as_it_is_shown():
    def number(value, shown=""):
        kind = f'office:value-type="float" office:value="{value}"'
        return f"<table:table-cell {kind}><text:p>{shown or value}</text:p></table:table-cell>"

    rows = [
        [number(1), number(2), number(3)],
        [number(0.5, "&lt;0.5"), number(7), '<table:table-cell table:formula="of:=1+2"/>'],
        [number(4), number(8), number(5)],
    ]
    xml = "".join(f"<table:table-row>{''.join(row)}</table:table-row>" for row in rows)
    with zipfile.ZipFile(file := io.BytesIO(), "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="a">{xml}</table:table>')
    data = cw.dataset(file, ["1"], ["2"], name="a.ods")
    assert data["marker_censoring"].values[:, 0].tolist() == [-1, 0]
    with pytest.raises(ValueError, match="row 2 .* never calculated"):
        cw.dataset(file, ["3"], ["2"], name="a.ods")


def test_row_names_before_a_column_of_ids(build, study):
    written = study.to_csv(sep=" ", index_label=False, quoting=csv.QUOTE_NONNUMERIC).splitlines()
    lines = [written[0], *('"{}" {}'.format(*line.split(" ", 1)) for line in written[1:])]
    assert build(io.StringIO("\n".join(lines)), name="r.txt").identical(build())
    with pytest.raises(ValueError, match="row_names=True"):
        build(io.StringIO(study.fillna(1).to_csv(sep="\t", index_label=False)), name="r.txt")


def test_a_header_one_cell_short_is_never_guessed(build, sheet):
    expected = build(saved(sheet))
    sheet.move_range("B1:E1", cols=-1)
    with pytest.raises(ValueError, match="'time' belongs over 5 and not over 11.*row_names=True"):
        build(saved(sheet))
    assert build(saved(sheet), subject="row.names", row_names=True).identical(expected)
    assert cw.read_table(saved(sheet), row_names=False)["time"][0] == 11
