"""Tables as CSV, xlsx, Word, Markdown and LaTeX, in which users' text stays text."""

import os
import re
import unicodedata
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from concordwidgets.output.formats import listing
from concordwidgets.output.writers.document import (
    FIGURE,
    NUMBER,
    Document,
    cell_text,
    holds_figures,
    lay_out_table,
    with_notes_below,
)
from concordwidgets.output.writers.workbook import workbook_bytes
from concordwidgets.runtime.writing import write_bytes

_SUFFIXES = {".csv": "csv", ".xlsx": "xlsx", ".docx": "docx", ".md": "markdown", ".tex": "latex"}
_PAGE_ROWS = 35
_MOST_WORD_ROWS = 5000

_INTERVAL = re.compile(rf"{NUMBER} \({NUMBER} to {NUMBER}\)")
_FORMULA = re.compile(rf"(?!{NUMBER}\Z)\s*[-=+@]")
_MARKDOWN = re.compile(r"[\\`*_\[\]|$~^]|<(?!\d+\.\d+\Z)|&(?=\S)")

_GREEK = {
    letter: rf"\ensuremath{{\{name.capitalize() if letter.isupper() else name}}}"
    for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"
    for name in [unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")]
}
_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    # After the line break that ends a row, these would be read as its options.
    | {sign: f"{{{sign}}}" for sign in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "≤": r"\ensuremath{\le}",
        "≥": r"\ensuremath{\ge}",
        "−": r"\ensuremath{-}",
    }
    | _GREEK
)


def write_table(table: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write a table to a file in which no name becomes a formula or markup.

    Parameters
    ----------
    table : pandas.DataFrame
        From `table`, filtered or sorted as you like. An index is written only if it has a name.
    path : str or path
        Ending in .csv, .xlsx, .docx, .md or .tex.
    """
    path = Path(path).expanduser()
    if path.suffix.lower() not in _SUFFIXES:
        raise ValueError(f"Cannot write {path.name!r}: the endings are {listing(_SUFFIXES)}.")
    write_bytes(path, table_bytes(table, _SUFFIXES[path.suffix.lower()]))


def table_bytes(table: pd.DataFrame, format: str) -> bytes:
    """The bytes that `write_table` would write, for a download.

    Parameters
    ----------
    table : pandas.DataFrame
    format : {"csv", "xlsx", "docx", "markdown", "latex"}

    Returns
    -------
    bytes
    """
    if format == "xlsx":
        return workbook_bytes({"Table": _with_basis(_flat(table))})
    if format == "docx":
        return _word(_with_basis(_flat(table)))
    # Excel reads a CSV file as UTF-8 only if it starts with a byte-order mark.
    return table_text(table, format).encode("utf-8-sig" if format == "csv" else "utf-8")


def table_text(table: pd.DataFrame, format: str = "markdown") -> str:
    """A table as text to paste.

    Parameters
    ----------
    table : pandas.DataFrame
    format : {"markdown", "latex", "csv"}
        LaTeX needs the packages booktabs, graphicx and longtable.

    Returns
    -------
    str
    """
    writers = {"csv": _csv, "markdown": _markdown, "latex": _latex}
    if format not in writers:
        raise ValueError(f"format must be one of {listing(map(repr, writers))}, not {format!r}.")
    return writers[format](_flat(table))


def _flat(table: pd.DataFrame) -> pd.DataFrame:
    if not isinstance(table, pd.DataFrame):
        raise TypeError(f"This needs the DataFrame from cw.table, not a {type(table).__name__}.")
    return table.reset_index() if any(table.index.names) else table


def _footnotes(table: pd.DataFrame) -> list[str]:
    """The table's own, but for any that its basis repeats, and then its basis."""
    basis = table.attrs.get("basis", "")
    own = [note for note in table.attrs.get("footnotes", []) if note not in basis]
    return [*own, basis] if basis else own


def _with_basis(table: pd.DataFrame) -> pd.DataFrame:
    table = table.copy(deep=False)
    table.attrs = {**table.attrs, "footnotes": _footnotes(table)}
    return table


def _word(table: pd.DataFrame) -> bytes:
    from concordwidgets.output.writers.word import word_bytes  # slow to import

    if len(table) > _MOST_WORD_ROWS:
        raise ValueError(
            f"A table in Word may have {_MOST_WORD_ROWS:,} rows, and this has {len(table):,}. "
            "Write it as xlsx."
        )
    return word_bytes(Document("", [lay_out_table(table, "1")]))


def _rows(table: pd.DataFrame, escape: Callable[[str], str]) -> list[list[str]]:
    rows = [table.columns, *table.itertuples(index=False, name=None)]
    return [[escape(cell_text(cell)) for cell in row] for row in rows]


def _inert(cell: object) -> object:
    """CSV cannot mark a cell as text, so what a spreadsheet would evaluate has to change."""
    if not isinstance(cell, str):
        return cell
    # Every sign of an interval changes, so that a column has one kind of minus.
    if "-" in cell and _INTERVAL.fullmatch(cell):
        return cell.replace("-", "−")
    return f"'{cell}" if _FORMULA.match(cell) else cell


def _csv(table: pd.DataFrame) -> str:
    safe = table.rename(columns=_inert)
    for place, (_, column) in enumerate(table.items()):
        if isinstance(column.dtype, pd.StringDtype):  # each distinct text once
            safe.isetitem(place, column.map({x: _inert(x) for x in column.unique().tolist()}))
        elif column.dtype.kind not in "biufcMm":  # `map` would turn whole numbers into floats.
            safe.isetitem(place, pd.Series([_inert(x) for x in column], table.index, object))
    # CSV has no room for a footnote, and a line of comment would trip whatever reads the file.
    if basis := table.attrs.get("basis"):
        safe.insert(safe.shape[1], "basis", _inert(basis), allow_duplicates=True)
    return safe.to_csv(index=False, lineterminator="\r\n")


def _markdown(table: pd.DataFrame) -> str:
    def escape(text: str) -> str:
        return _MARKDOWN.sub(r"\\\g<0>", text)

    table = with_notes_below(table)
    head, *body = _rows(table, escape)
    rule = ["---:" if holds_figures(column) else ":---" for _, column in table.items()]
    grid = "\n".join(f"| {' | '.join(row)} |" for row in [head, rule, *body])
    caption = [f"**{escape(table.attrs['caption'])}**"] if "caption" in table.attrs else []
    return "\n\n".join([*caption, grid, *map(escape, _footnotes(table))]) + "\n"


def _latex(table: pd.DataFrame) -> str:
    def escape(text: str) -> str:
        minus = r"$-$" if FIGURE.fullmatch(text) and "e" not in text else "-"
        return re.sub("-(?=-)", "-{}", text.translate(_LATEX)).replace("-", minus)

    table = with_notes_below(table)
    head, *body = (" & ".join(row) + r" \\" for row in _rows(table, escape))
    alignment = "".join("r" if holds_figures(column) else "l" for _, column in table.items())
    caption = escape(table.attrs.get("caption", ""))
    footnotes = escape(" ".join(_footnotes(table)))
    top = [r"\toprule", head, r"\midrule"]
    notes = [rf"\par\smallskip\noindent {footnotes}\par"] if footnotes else []
    if len(body) > _PAGE_ROWS:
        first_page = [rf"\caption{{{caption}}} \\", *top, r"\endfirsthead"] if caption else []
        lines = [r"\begingroup\footnotesize\setlength{\tabcolsep}{4pt}"]
        lines += [rf"\begin{{longtable}}{{{alignment}}}", *first_page, *top, r"\endhead", *body]
        lines += [r"\bottomrule", r"\end{longtable}", *notes, r"\endgroup"]
    else:
        lines = [r"\begin{table}\footnotesize\setlength{\tabcolsep}{4pt}"]
        lines += [rf"\caption{{{caption}}}\smallskip"] if caption else []
        fitted = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"
        lines += [rf"\centerline{{{fitted}{{\begin{{tabular}}{{{alignment}}}", *top, *body]
        lines += [r"\bottomrule", r"\end{tabular}}}", *notes, r"\end{table}"]
    return "\n".join(lines) + "\n"
