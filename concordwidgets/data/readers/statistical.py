"""SAS, SPSS and Stata files."""

import io
import re
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyreadstat

from concordwidgets.data.cells.numbers import is_number
from concordwidgets.data.cells.words import unique_names
from concordwidgets.data.readers import grid
from concordwidgets.data.readers.options import ReadOptions, choose_sheet
from concordwidgets.data.table import Table
from concordwidgets.runtime.errors import InputError

DAY = 86_400_000
# A number is a date or a duration by its display format alone. For each kind of format: the
# milliseconds in one unit, and the origin, which a duration lacks.
# pyreadstat knows only some of the dates, and wraps durations at 24 hours.
# SAS's are spelled out, since a user's own format, such as DTHFL, may begin like one.
NATIONAL = r"(MD|YM|YQ)?[LMS]?|MN|WN?|YR|YW"
SAS = [
    (r"DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|EURDFDT", 1000, "1960"),
    (rf"NLDATM({NATIONAL}|AP|DT|TM|TZ|WZ|Z)?", 1000, "1960"),
    (r"(E|B|IS)8601(DT|DN|DZ|DX|LX)", 1000, "1960"),
    (r"TIME|TIMEAMPM|HHMM|HOUR|MMSS|TOD|NLTIM(E|AP)|(E|B|IS)8601(TM|TZ|LZ|TX)", 1000, None),
    (
        r"DATE|DAY|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|MONYY|YYMON|MONNAME|MONTH|YEAR"
        r"|QTRR?|JULIAN|JULDAY|DOWNAME|WEEK(DAT[EX]|DAY|[UVW])|WORDDAT[EX]"
        rf"|NLDATE({NATIONAL})?|EURDF(DD|DE|DN|DWN|MN|MY|WDX|WKX)|(E|B|IS)8601DA",
        DAY,
        "1960",
    ),
]
SPSS = [
    (r"[AEJS]?DATE|DATETIME|YMDHMS|MOYR|QYR|WKYR", 1000, "1582-10-14"),
    (r"[DM]?TIME", 1000, None),
]
STATA = [
    (r"%-?t[cC][^DdNnYyCcLlJj]*(HH|Hh|hH|hh|MM|mm|SS|ss)[^DdNnYyCcLlJj]*", 1, None),
    (r"%-?t[cC].*", 1, "1960"),
    (r"%-?t?d.*", DAY, "1960"),
    (r"%-?tw.*", DAY * 365.25 / 52, "1960"),
    (r"%-?tm.*", DAY * 365.25 / 12, "1960"),
    (r"%-?tq.*", DAY * 365.25 / 4, "1960"),
    (r"%-?th.*", DAY * 365.25 / 2, "1960"),
]
# A SAS transport library is made of 80-byte records: three for itself, and then its members.
RECORD = 80
MEMBER = re.compile(rb"HEADER RECORD\*{7}(MEMBER |MEMBV8 ) HEADER RECORD!{7}")
FORMATS: dict[str, tuple[Any, Any]] = {
    ".sas7bdat": (pyreadstat.read_sas7bdat, SAS),
    ".xpt": (pyreadstat.read_xport, SAS),
    ".sav": (pyreadstat.read_sav, SPSS),
    ".zsav": (pyreadstat.read_sav, SPSS),
    ".dta": (pyreadstat.read_dta, STATA),
}


def statistical_table(content: bytes, file: str, suffix: str, options: ReadOptions) -> Table:
    """Codes that the file declares missing are NaN, and value labels are kept beside the codes."""
    reader, displays = FORMATS[suffix]
    if suffix == ".xpt" and len(members := split_library(content)) > 1:
        name = choose_sheet(list(members), options.sheet, file)[0]
        content, file = members[name], f"{file}, member {name!r}"
    read = partial(reader, disable_datetime_conversion=True, row_limit=options.rows or 0)
    faults = (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError)
    try:
        try:
            frame, about = read(io.BytesIO(content), encoding=options.encoding)
            labels, titles = about.variable_value_labels, about.column_names_to_labels
        except faults:
            # One byte that is not in the declared encoding stops the parser. Latin-1 takes any.
            frame, about = read(io.BytesIO(content), encoding="LATIN1")
            frame = frame.apply(lambda x: x if x.dtype.kind in "fi" else x.map(_mend_encoding))
            labels = {
                name: {_mend_encoding(code): _mend_encoding(label) for code, label in each.items()}
                for name, each in about.variable_value_labels.items()
            }
            titles = {name: _mend_encoding(x) for name, x in about.column_names_to_labels.items()}
    except faults as error:
        raise InputError(f"{file} cannot be read as a {suffix} file: {error}") from None

    columns = {}
    for name, values in frame.items():
        if values.dtype == object and about.readstat_variable_types[name] != "string":
            values = pd.to_numeric(values)  # integers with gaps
        if about.readstat_variable_types[name] == "float":
            values = values.astype(np.float32)
        columns[name] = _apply_display_format(
            values, about.original_variable_types[name] or "", displays
        )
    table = grid.frame_table(pd.DataFrame(columns), file)
    kept = {
        name: _convert_label_codes(labels[name], table.column(name).is_numeric) for name in labels
    }
    return replace(
        table,
        value_labels={name: each for name, each in kept.items() if each},
        variable_labels={name: label for name, label in titles.items() if label},
    )


def split_library(content: bytes) -> dict[str, bytes]:
    """Each member of a SAS transport library as a file of its own, since pyreadstat reads on."""
    headers = [match for match in MEMBER.finditer(content) if match.start() % RECORD == 0]
    bounds = [*(match.start() for match in headers), len(content)]
    names = []
    for match in headers:
        # The name follows "SAS     " in the member's third record. Version 8 allows longer ones.
        at, length = match.start() + 2 * RECORD + 8, 8 if match[1] == b"MEMBER " else 32
        names.append(content[at : at + length].decode("latin-1").strip(" \0"))
    parts = (content[: bounds[0]] + content[start:end] for start, end in pairwise(bounds))
    return dict(zip(unique_names(names, "member"), parts, strict=True))


def _mend_encoding(cell: Any) -> Any:
    """Text that was read as Latin-1, as the UTF-8 or Windows-1252 that it is."""
    if not isinstance(cell, str) or cell.isascii():
        return cell
    try:
        return cell.encode("latin-1").decode()
    except UnicodeError:
        return cell.encode("latin-1", "replace").decode("cp1252", "replace")


def _apply_display_format(values: pd.Series, display: str, displays: list[Any]) -> Any:
    name = display if displays is STATA else re.sub(r"\d*\.?\d*$", "", display.upper())
    for pattern, milliseconds, origin in displays if values.dtype.kind in "fi" else ():
        if re.fullmatch(pattern, name):
            # What no date can hold becomes one that is refused when it is used.
            count = np.clip(values.to_numpy(np.float64) * milliseconds, -6e13, 2.5e14)
            lasted = np.round(count).astype("m8[ms]")
            return lasted if origin is None else np.datetime64(origin, "ms") + lasted
    return values


def _convert_label_codes(labels: dict[Any, str], numeric: bool) -> dict[Any, str]:
    """The labels of a string variable follow its codes "1" and "2" in becoming numbers."""
    if not numeric:
        return {code.strip(): label for code, label in labels.items() if isinstance(code, str)}
    return {
        float(code): label
        for code, label in labels.items()
        if is_number(code) and "," not in str(code)
    }
