"""Tables as the sheets of an Excel workbook, in which users' text stays text."""

import io
import math
from collections.abc import Mapping

import pandas as pd

from concordwidgets.output.writers.document import CONTROL_CHARACTERS, cell_text

_SHEET_ROWS = 1_048_576
_INFINITE = (math.inf, -math.inf)


def workbook_bytes(tables: Mapping[str, pd.DataFrame]) -> bytes:
    """A sheet for each table, by its name, and a last sheet with their captions and footnotes."""
    from openpyxl import Workbook  # slow to import
    from openpyxl.cell.cell import WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    for table in tables.values():
        if len(table) >= _SHEET_ROWS:
            raise ValueError(
                f"A sheet holds {_SHEET_ROWS:,} rows and this table has {len(table):,} and a "
                "header. Write it as CSV."
            )
    book, notes = Workbook(write_only=True), []

    def text_cell(text: object) -> WriteOnlyCell:
        cell = WriteOnlyCell(sheet, CONTROL_CHARACTERS.sub(" ", str(text)))
        cell.data_type = "s"  # openpyxl has taken "=1+1" for a formula and "#N/A" for an error
        return cell

    def value_cell(value: object) -> object:
        if isinstance(value, str) and not value.startswith(("=", "#")):
            return CONTROL_CHARACTERS.sub(" ", value) or None  # faster than a cell of its own
        if pd.isna(value):
            return None
        return text_cell(value) if isinstance(value, str) or value in _INFINITE else value

    for title, table in tables.items():
        sheet = book.create_sheet(title)
        sheet.freeze_panes = "A2"
        for place, (name, column) in enumerate(table.items(), start=1):
            longest = max(len(cell_text(cell)) for cell in [name, *column.head(200)])
            sheet.column_dimensions[get_column_letter(place)].width = min(60, longest + 3)
        header = [text_cell(name) for name in table.columns]
        for cell in header:
            cell.font = Font(bold=True)
        sheet.append(header)
        for row in table.itertuples(index=False, name=None):
            sheet.append([value_cell(value) for value in row])
        notes += [title] if len(tables) > 1 else []
        notes += filter(None, [table.attrs.get("caption"), *table.attrs.get("footnotes", [])])
    if notes:
        sheet = book.create_sheet("Notes")
        for note in notes:
            sheet.append([text_cell(note)])
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()
