import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from markdown_it import MarkdownIt

import concordwidgets as cw


@pytest.fixture(scope="module")
def result(awkward):
    return cw.compare(awkward)


@pytest.mark.parametrize("journal", [False, True])
def test_names_are_text_cells_in_a_workbook(result, names, journal, tmp_path):
    cw.table(result, "markers", journal=journal, path=tmp_path / "table.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "table.xlsx")["Table"]
    cells = sheet["B"][1 : 1 + len(names)]
    assert [(cell.value, cell.data_type) for cell in cells] == [(name, "s") for name in names]


def test_a_workbook_keeps_numbers_and_footnotes(result):
    tidy = cw.table(result)
    read = pd.read_excel(io.BytesIO(cw.table_bytes(tidy, "xlsx")), engine="openpyxl")
    np.testing.assert_allclose(read["delta"], tidy["delta"], rtol=1e-15)
    book = openpyxl.load_workbook(
        io.BytesIO(cw.table_bytes(cw.table(result, journal=True), "xlsx"))
    )
    assert "Holm correction" in book["Notes"]["A2"].value


def test_a_workbook_takes_cells_that_excel_cannot():
    frame = pd.DataFrame({"=A1": ["a\x00b", None], "x": [np.inf, np.nan], "y": [1, 2]})
    sheet = openpyxl.load_workbook(io.BytesIO(cw.table_bytes(frame, "xlsx"))).active
    assert list(sheet.values) == [("=A1", "x", "y"), ("a b", "inf", 1), (None, None, 2)]
    with pytest.raises(ValueError, match="Write it as CSV"):
        cw.table_bytes(pd.DataFrame({"x": np.zeros(2**20)}), "xlsx")


def test_csv_keeps_names_and_every_digit(result, names):
    tidy = cw.table(result, "markers")
    content = cw.table_bytes(tidy, "csv")
    assert content.startswith(b"\xef\xbb\xbf")
    read = pd.read_csv(io.BytesIO(content), keep_default_na=False, dtype=str)
    assert list(read["biomarker"][: len(names)]) == ["'=1+1", *names[1:]]
    assert list(map(float, read["c"])) == list(tidy["c"])
    assert tidy["biomarker"][0] == "=1+1"


@pytest.mark.parametrize(
    ("cell", "written"),
    [
        ("+A1", "'+A1"),
        ("@SUM(A1)", "'@SUM(A1)"),
        ("-log(x)", "'-log(x)"),
        ("-1+1", "'-1+1"),
        ("\t=A1", "'\t=A1"),
        ("-0.12", "-0.12"),
        ("IL-6", "IL-6"),
        ("-0.12 (-0.20 to 0.01)", "−0.12 (−0.20 to 0.01)"),
    ],
)
def test_no_csv_cell_is_a_formula(cell, written):
    assert cw.table_text(pd.DataFrame({cell: [cell]}), "csv") == f"{written}\r\n" * 2


def test_markdown_renders_names_as_text(names):
    texts = [*names, "*a* `b` ~~c~~", "&amp;", "<0.001", "<http://x>", "a\\|b", "![x](y)"]
    source = cw.table_text(pd.DataFrame({"name": texts}))
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(source)
    cells = [token.children for token in tokens if token.type == "inline"][1:]
    assert [[(part.type, part.content) for part in cell] for cell in cells] == [
        [("text", text)] for text in texts
    ]


def test_latex_escapes_names():
    texts = ["<b>x</b>", "$a_b", "50% & up", "[Na]", "TNF-α", r"\input{x}", "a--b", "-0.5"]
    lines = cw.table_text(pd.DataFrame({"name": texts}), "latex").splitlines()
    assert [line.removesuffix(r" \\") for line in lines[5:13]] == [
        r"\textless{}b\textgreater{}x\textless{}/b\textgreater{}",
        r"\$a\_b",
        r"50\% \& up",
        r"{[}Na{]}",
        r"TNF-\ensuremath{\alpha}",
        r"\textbackslash{}input\{x\}",
        r"a-{}-b",
        r"$-$0.5",
    ]


def test_a_long_latex_table_runs_over_pages(result):
    frame = cw.table(result, journal=True)
    assert r"\begin{longtable}" in cw.table_text(frame, "latex")
    assert r"\begin{tabular}" in cw.table_text(frame.head(), "latex")


def test_a_named_index_is_written(compared):
    wide = cw.table(compared, "markers").pivot(index="biomarker", columns="outcome", values="c")
    assert cw.table_text(wide, "csv").startswith("biomarker,death,stage\r\nalbumin,0.64")


def test_a_refused_table_leaves_the_old_file(compared, tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("old")
    with pytest.raises(TypeError, match="from cw.table"):
        cw.write_table(compared, path)
    with pytest.raises(ValueError, match=r"\.csv, \.xlsx, \.docx, \.md and \.tex"):
        cw.table(compared, path=tmp_path / "table.pdf")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_the_basis_ends_each_row_of_a_csv_file_whatever_its_cells_hold():
    cells = ["two\r\nlines", '"', 'a "b",\r\n', "", "plain"]
    table = pd.DataFrame({'odd\r\n"head"': cells})
    table.attrs["basis"] = 'Design: within strata of "a", b.'
    read = pd.read_csv(io.BytesIO(cw.table_bytes(table, "csv")), keep_default_na=False)
    pd.testing.assert_frame_equal(read, table.assign(basis=table.attrs["basis"]))


def test_a_csv_file_keeps_each_cell_of_a_column_of_objects():
    table = pd.DataFrame({"id": [2**60 + 1, None, 7], "mixed": [1, True, "=1"]}, dtype=object)
    assert cw.table_text(table, "csv").split() == ["id,mixed", f"{2**60 + 1},1", ",True", "7,'=1"]
