"""Parquet and R files, which hold data frames with types of their own."""

import io
import json
import lzma
import warnings
import zlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from concordwidgets.data.readers.contents import check_cells
from concordwidgets.data.readers.grid import ROW_NAMES, frame_table
from concordwidgets.data.readers.options import ReadOptions, choose_sheet
from concordwidgets.data.table import Table
from concordwidgets.runtime.errors import InputError, Remedy

IN_R = Remedy('in R, save the table with write.csv(table, "table.csv", row.names = FALSE)')
SECONDS_IN = {"secs": 1, "mins": 60, "hours": 3600, "days": 86_400, "weeks": 604_800}
# rdata has no error of its own, and asserts what it expects.
R_FAULTS = (ValueError, TypeError, LookupError, AssertionError, NotImplementedError)
PACKING_FAULTS = (OSError, EOFError, zlib.error, lzma.LZMAError)


def parquet_table(content: bytes, file: str, options: ReadOptions) -> Table:
    import pyarrow as pa
    from pyarrow import parquet

    def nullable(kind: pa.DataType) -> Any:
        """A gap would otherwise turn long ids into floats."""
        return pd.ArrowDtype(kind) if pa.types.is_integer(kind) or kind == pa.bool_() else None

    try:
        stored = parquet.ParquetFile(pa.BufferReader(content))
        check_cells(file, stored.metadata.num_rows, stored.metadata.num_columns, each=20)
        frame = stored.read().to_pandas(
            types_mapper=nullable, split_blocks=True, self_destruct=True
        )
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{file} cannot be read as Parquet: {error}") from None
    frame.attrs = json.loads((stored.metadata.metadata or {}).get(b"PANDAS_ATTRS", "{}"))
    return frame_table(
        frame.reset_index(drop=not any(frame.index.names)).iloc[: options.rows], file
    )


def r_table(content: bytes, file: str, suffix: str, options: ReadOptions) -> Table:
    frames = r_frames(content, file, suffix)
    frame = frames[choose_sheet(list(frames), options.sheet, file)[0]]
    has_row_names = not pd.api.types.is_numeric_dtype(frame.index)
    frame = frame.rename_axis(ROW_NAMES).reset_index(drop=not has_row_names)
    return frame_table(frame.iloc[: options.rows], file)


def r_frames(content: bytes, file: str, suffix: str) -> dict[str, pd.DataFrame]:
    """The data frames in a file from R's save or saveRDS, by name."""
    import rdata

    classes = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "Date": lambda days, attrs: np.datetime64(0, "ms") + _as_durations(days, "days"),
        "POSIXct": lambda seconds, attrs: np.datetime64(0, "ms") + _as_durations(seconds, "secs"),
        "difftime": lambda amount, attrs: pd.array(_as_durations(amount, attrs["units"][0])),
        "data.frame": _labelled_frame,
        "haven_labelled": _LabelledCodes,
        "integer64": lambda bits, attrs: _long_integers(bits),
    }
    read = rdata.read_rds if suffix == ".rds" else rdata.read_rda
    try:
        with warnings.catch_warnings(action="ignore"):  # they concern classes such as tibble
            found = read(io.BytesIO(content), constructor_dict=classes, default_encoding="utf-8")
    except (*R_FAULTS, *PACKING_FAULTS):
        raise InputError(f"{file} cannot be read as plain R data frames.", IN_R) from None
    objects = found if isinstance(found, Mapping) else {file: found}
    frames = {str(name): each for name, each in objects.items() if isinstance(each, pd.DataFrame)}
    if not frames:
        raise InputError(f"{file} holds no data frame.", IN_R)
    return frames


class _LabelledCodes(NamedTuple):
    """A column that R read from Stata, SPSS or SAS, with the labels that it had there."""

    values: Any
    attrs: Mapping[str, Any]


def _labelled_frame(columns: Mapping[str, Any], attrs: Mapping[str, Any]) -> pd.DataFrame:
    """A data frame, with the labels of its columns in the attrs that `Table` reads."""
    import rdata

    plain, titles, value_labels = {str(name): x for name, x in columns.items()}, {}, {}
    for name, column in plain.items():
        if isinstance(column, _LabelledCodes):
            plain[name] = column.values
            titles[name] = str(column.attrs.get("label", [""])[0])
            if (codes := column.attrs.get("labels")) is not None:
                words = map(str, codes[codes.dims[0]].values)
                value_labels[name] = dict(zip(codes.values.tolist(), words, strict=True))
    frame = rdata.conversion.dataframe_constructor(plain, attrs)
    frame.attrs = {"variable_labels": titles, "value_labels": value_labels}
    return frame


def _as_durations(amount: Any, unit: str) -> np.ndarray:
    seconds = np.ma.filled(amount.astype(np.float64), np.nan) * SECONDS_IN[unit]
    return np.round(np.where(np.isinf(seconds), np.nan, seconds) * 1000).astype("m8[ms]")


def _long_integers(bits: np.ndarray) -> Any:
    """R's bit64 keeps an integer in the bits of a float, and its lowest for a missing value."""
    whole = np.asarray(bits, np.float64).view(np.int64)
    return pd.arrays.IntegerArray(whole, whole == np.iinfo(np.int64).min)
