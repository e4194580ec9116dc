"""What a sheet displays but does not store, which the quick reader cannot see.

That is a sign such as "<" in a number's format, or a formula without a result. openpyxl sees both
but is many times slower, so it reads only the xlsx workbooks whose XML gives a reason. In an
OpenDocument workbook such cells are turned into text beforehand.
"""

import io
import operator
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from concordwidgets.data.cells.numbers import limit_text
from concordwidgets.data.cells.words import UNCALCULATED

NumberedRows = Iterator[tuple[int, list[Any]]]  # from 1
SIGN_IN_FORMAT = re.compile(r'formatCode="(?:[^"\[]|\[[^\]"]*\])*(?:&lt;|&gt;|>|\u2264|\u2265)')
NO_RESULT = re.compile(rb'<c (?![^>]*t="str")[^>]*><f[^<]*</f>(?:<v ?/>|<v></v>)?</c>')
CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=) ?(-?[\d.]+)\]")
COMPARED = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
COMPARED |= {"=": operator.eq, "<>": operator.ne}

ODS_CELLS = "content.xml"
SIGNS = "&lt;|&gt;|>|\u2264|\u2265"
# The type and value of a number that is shown behind a sign, and a formula with no result.
ODS_LIMIT = re.compile(
    rf'office:value-type="float"([^<>]*)office:value="[^"]*"(?=[^<>]*><text:p>(?:{SIGNS}))'.encode()
)
ODS_NO_RESULT = re.compile(
    rb"<table:table-cell (?=[^<>]*table:formula=)(?![^<>]*value-type=)([^<>]*)/>"
)
ODS_FORMULA = (
    rf'<table:table-cell \1 office:value-type="string" office:string-value="{UNCALCULATED}"/>'
)


def ods_as_shown(content: bytes) -> bytes:
    """The workbook with such cells as text. Any other archive is given back as it is."""
    with zipfile.ZipFile(io.BytesIO(content)) as old:
        stored = old.read(ODS_CELLS) if ODS_CELLS in old.namelist() else b""
        shown = ODS_NO_RESULT.sub(ODS_FORMULA.encode(), stored)
        shown = ODS_LIMIT.sub(rb'office:value-type="string"\1', shown)
        if shown == stored:
            return content
        with zipfile.ZipFile(changed := io.BytesIO(), "w") as new:
            for part in old.namelist():
                new.writestr(part, shown if part == ODS_CELLS else old.read(part))
    return changed.getvalue()


def needs_a_close_look(archive: zipfile.ZipFile) -> bool:
    parts = archive.namelist()
    if "xl/workbook.xml" not in parts:
        return False
    styles = archive.read("xl/styles.xml") if "xl/styles.xml" in parts else b""
    if SIGN_IN_FORMAT.search(styles.decode(errors="replace")):
        return True
    to_calculate = re.search(rb'fullCalcOnLoad="(1|true)"', archive.read("xl/workbook.xml"))
    for part in parts:
        xml = archive.read(part) if part.startswith("xl/worksheets/sheet") else b""
        has_formulas = xml.rfind(b"</f>") >= 0  # nearly three times as quick as `in`
        if has_formulas and (to_calculate or NO_RESULT.search(xml)):
            return True
        # The quick reader fills in every cell up to the last.
        last = re.match(rb'<row [^>]*?\br="(\d+)"', xml[xml.rfind(b"<row ") :][:500])
        if last and int(last[1]) > 5000 and int(last[1]) > 2 * xml.count(b"</row>"):
            return True
    return False


def first_year_of_dates(archive: zipfile.ZipFile) -> int | None:
    """The year from which an xlsx workbook counts its days. The quick reader does not tell."""
    if "xl/workbook.xml" not in archive.namelist():
        return None
    return 1904 if re.search(rb'date1904="(1|true)"', archive.read("xl/workbook.xml")) else 1900


def rows_as_shown(content: bytes, sheet: str) -> NumberedRows:
    formulas = {
        (cell.row, cell.column)
        for row in _read_cells(content, sheet, results=False)
        for cell in row
        if cell.data_type == "f"
    }
    rows = {number: x for number, x in enumerate(_read_cells(content, sheet, results=True), 1) if x}
    # A program that does not calculate stores nothing, or 0, for every formula.
    stale = not any(rows[row][column - 1].value for row, column in formulas)
    for number, row in rows.items():
        lacking = [stale and (number, j + 1) in formulas for j in range(len(row))]
        yield (
            number,
            [UNCALCULATED if lacking[j] else _displayed_value(x) for j, x in enumerate(row)],
        )


def _read_cells(content: bytes, sheet: str, results: bool) -> Iterator[Any]:
    import openpyxl

    with warnings.catch_warnings(action="ignore"):  # they concern styles and extensions
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=results)
        with closing(book):
            book[sheet].reset_dimensions()  # else every row is padded to the widest
            yield from book[sheet].iter_rows()


def _displayed_value(cell: Any) -> Any:
    """A number under a format such as "<"0.0 or [<0.5]"<0.5";0.0 is the limit that it shows."""
    value = cell.value
    if type(value) not in (int, float) or cell.number_format == "General":
        return value
    section = re.sub(r"\[[^\]]*\]", "", _format_section(cell.number_format, value))
    shown = re.sub(r'["\\ ]', "", section)
    if not (sign := re.match("[<>\u2264\u2265]=?", shown)):
        return value
    if not re.search("[0#?]|General", re.sub(r'"[^"]*"|\\.', "", section)):
        return shown
    return limit_text(sign[0], value)


def _format_section(number_format: str, value: float) -> str:
    """The part of a format that applies: by its conditions, or else positive; negative; zero."""
    sections = re.findall(r'(?:"[^"]*"|\\.|[^;])+', number_format)[:3] or [""]
    if not CONDITION.search(number_format):
        place = 1 if value < 0 else 2 if value == 0 else 0
        return sections[place if place < len(sections) else 0]
    for section in sections:
        condition = CONDITION.search(section)
        if not condition or COMPARED[condition[1]](value, float(condition[2])):
            return section
    return ""
