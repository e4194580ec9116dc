"""How to read a file, and which of its tables."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from concordwidgets.data.cells.words import NameLookup
from concordwidgets.data.messages import as_entered, quote_all
from concordwidgets.runtime.errors import InputError, Remedy

WITHIN = ": "  # as in "Plate 1: Result", the table "Result" within the sheet "Plate 1"


@dataclass(frozen=True)
class ReadOptions:
    """The options of `read_table`."""

    sheet: str | int | None = None
    header: int | None = None
    rows: int | None = None
    skip: Sequence[int] = ()
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    row_names: bool | None = None
    below_lod: str = "censor"
    qc_warnings: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {self.decimal!r}.")
        if self.separator is not None and len(self.separator.encode()) != 1:
            raise ValueError(f"separator must be one character, not {self.separator!r}.")
        if self.below_lod not in ("censor", "keep"):
            raise ValueError(f"below_lod must be 'censor' or 'keep', not {self.below_lod!r}.")
        if self.qc_warnings not in (None, "keep", "drop"):
            raise ValueError(f"qc_warnings must be 'keep' or 'drop', not {self.qc_warnings!r}.")
        try:
            b"1".decode(self.encoding or "utf-8", "replace")
        except LookupError:
            remedy = Remedy("name one such as cp1251", "encoding")
            raise InputError(f"There is no encoding {self.encoding!r}.", remedy) from None
        skipped = [("skip", as_entered(row)) for row in self.skip]
        for name, value in [("header", self.header), ("rows", self.rows), *skipped]:
            if value is not None and (not isinstance(value, int | np.integer) or value < 1):
                raise ValueError(f"{name} counts rows from 1, so it cannot be {value!r}.")


class SeveralTables(InputError):
    """The file holds several tables, which are offered as sheets, and none was chosen."""

    def __init__(self, file: str, names: Sequence[str], *others: Remedy) -> None:
        choose = Remedy("choose one", "sheet", value=list(names))
        super().__init__(f"{file} holds several tables: {quote_all(names, 30)}.", choose, *others)
        self.file, self.names, self.others = file, list(names), others


def choose_sheet(
    names: Sequence[str], sheet: str | int | None, file: str
) -> tuple[str, str | int | None]:
    """The name that `sheet` picks, and what it leaves to be chosen within that table."""
    if len(names) == 1 and (sheet is None or not NameLookup(names).find(_outer(sheet, names))):
        return names[0], sheet or None
    if sheet is None:
        raise SeveralTables(file, names)
    if isinstance(sheet, int):
        if not 0 <= sheet < len(names):
            raise InputError(
                f"{file} has no sheet {sheet}. From 0, they are {quote_all(names, 30)}."
            )
        return names[sheet], None
    outer = _outer(sheet, names)
    return names[NameLookup(names).place(outer, "sheet")], sheet[len(outer + WITHIN) :] or None


def _outer(sheet: str | int, names: Sequence[str]) -> str:
    return str(sheet) if NameLookup(names).find(sheet) else str(sheet).partition(WITHIN)[0]


@contextmanager
def choosing_within(name: str, names: Sequence[str]) -> Iterator[None]:
    """Offer the tables inside one of several under names that say which that is."""
    try:
        yield
    except SeveralTables as error:
        if len(names) == 1:
            raise
        inner = [f"{name}{WITHIN}{each}" for each in error.names]
        raise SeveralTables(error.file, inner, *error.others) from None
