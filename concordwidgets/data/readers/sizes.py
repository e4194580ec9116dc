"""Files that are refused before they are read."""

from pathlib import Path

from concordwidgets.runtime.errors import InputError, Remedy
from concordwidgets.runtime.memory import check_memory

MOST_BYTES = 2 * 2**30
# The peak of memory on the way to a dataset, in bytes for each byte of a file and for each cell.
PER_BYTE, PER_CELL = 8, 32
SMALLER = (Remedy("save only the columns that you need"), Remedy("use a machine with more memory"))


def check_fits(name: str, size: int) -> None:
    """Refuse a file of `size` bytes that is past the limit, or that the free memory cannot read."""
    file = Path(name).name
    if size > MOST_BYTES:
        raise InputError(
            f"{file} is too large: the limit is {MOST_BYTES / 2**30:g} GiB.", SMALLER[0]
        )
    factor = 2 if file.lower().endswith((".nc", ".parquet", ".pq")) else PER_BYTE
    check_memory(factor * size, f"Reading {file}", *SMALLER)


def check_cells(file: str, rows: int, columns: int, each: int = PER_CELL) -> None:
    """The same by a table's shape, since a small file can hold many cells."""
    request = f"Reading the {rows:,} rows and {columns:,} columns of {file}"
    check_memory(each * rows * columns, request, *SMALLER)
