"""The few forms in which a column is held.

They are a NumPy array of numbers, dates, durations or objects; a Categorical; and text in Arrow,
which stays there because making a Python string of every cell is slow.
"""

import math
import re
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from pandas.arrays import ArrowExtensionArray

from concordwidgets.data.cells.words import as_objects, text

ONE_WORD = re.compile("[!-~]*")  # ASCII with no space, which needs no tidying


def stored_form(series: pd.Series) -> Any:
    """A Series in one of these forms."""
    dtype = series.dtype
    is_text = isinstance(dtype, pd.StringDtype) and is_arrow(series.array)
    if is_text or isinstance(dtype, pd.CategoricalDtype):
        return series.array
    if isinstance(dtype, pd.DatetimeTZDtype):
        return series.dt.tz_convert(None).to_numpy()
    if isinstance(dtype, np.dtype | pd.SparseDtype):
        return series.to_numpy()
    if dtype.kind == "f":
        return series.to_numpy(dtype.numpy_dtype, na_value=np.nan)
    if dtype.kind in "iub" and not series.hasnans:
        return series.to_numpy()
    if dtype.kind in "iub":
        cells = fit_for_gaps(series.array)
        return cells if cells.dtype == object else cells.to_numpy(np.float64, na_value=np.nan)
    if dtype.kind in "Mm":  # Arrow's
        return stored_form(pd.Series(series.tolist()))
    return series.to_numpy(object, na_value=np.nan)


def is_arrow(stored: Any) -> bool:
    return isinstance(stored, ArrowExtensionArray)


def without_arrow(stored: Any) -> Any:
    """Text in Arrow as objects, and any other form as it is."""
    if not is_arrow(stored):
        return stored
    if isinstance(stored.dtype, pd.StringDtype):  # a DataFrame's, which stays as it is written
        return stored.to_numpy(object, na_value=np.nan)
    places, cells = distinct(stored)
    return as_objects([*cells[:-1], np.nan])[places]


def distinct(values: Any) -> tuple[np.ndarray, list[Any]]:
    """Each cell's place among the distinct cells, so that each of those is read only once.

    The last distinct cell is None, for all the empty ones.
    """
    places, found = pd.factorize(values)
    cells = list(pd.Index(found)) if found.dtype.kind in "Mm" else np.asarray(found).tolist()
    # A file's text is tidied here, and not as it is read, since most columns are never used.
    if isinstance(values.dtype, pd.ArrowDtype) and not _are_tidy(cells):
        merged, cells = distinct(tidy_cells([*cells, None]))
        return merged[places], cells
    places[places < 0] = len(cells)
    return places, [*cells, None]


def tidy_cells(cells: list[Any]) -> np.ndarray:
    """Distinct cells without stray spaces, and NaN for the empty ones."""
    if _are_tidy(cells[:-1]):
        return as_objects([*cells[:-1], np.nan])
    return as_objects((text(x) or np.nan) if isinstance(x, str | None) else x for x in cells)


def _are_tidy(cells: list[Any]) -> bool:
    all_text = set(map(type, cells)) == {str} and "" not in cells
    return all_text and bool(ONE_WORD.fullmatch("".join(cells)))


def take_rows(column: Any, source: np.ndarray) -> Any:
    """The cells at `source`, and a missing value where it is -1."""
    if source.min() >= 0:
        return column.take(source)
    cells = fit_for_gaps(column.take(np.maximum(source, 0)))
    return pd.api.extensions.take(
        cells, np.where(source < 0, -1, np.arange(len(source))), allow_fill=True
    )


# By a float32's sign and exponent, ten to the number of decimals that it tells apart, or NaN where
# a float64 cannot hold that exactly. Zero, infinity and NaN need no decimals.
_DECIMALS = np.floor((150 - np.arange(512) % 256) * math.log10(2))
SCALES = np.where((_DECIMALS > 0) & (_DECIMALS < 12), 10**_DECIMALS, np.nan)
SCALES[0::256] = SCALES[255::256] = 1


def as_printed(values: np.ndarray) -> np.ndarray:
    """Narrow floats as the decimals that they print as, so that a float32 0.7 equals a typed 0.7.

    Merely widened it would be 0.699999988. Order and ties are kept, and other types unchanged.
    """
    if values.dtype.kind != "f" or values.itemsize > 4:
        return values
    if values.dtype != np.float32 or values.ndim == 0:
        return values.astype(str).astype(np.float64)
    bits = values.view(np.uint32)
    scale = SCALES.take(bits >> 23)
    with np.errstate(invalid="ignore"):
        for _ in range(2):  # Where that many decimals do not give the value back, one more does.
            wide = values * scale
            np.rint(wide, out=wide)
            wide /= scale
            lost = wide.astype(np.float32).view(np.uint32) != bits
            if not lost.any():
                return wide
            scale *= 1 + np.uint8(9) * lost
    import pyarrow as pa

    wide[lost] = pa.array(values[lost]).cast("string").cast("float64")  # the tiny and the huge
    return wide


def fit_for_gaps(values: Any) -> Any:
    """Integers that a float would round, as text, since a gap among integers makes them floats."""
    if values.dtype.kind in "iu" and ((values >= 2**53) | (values <= -(2**53))).any():
        return np.array([str(each) if each is not pd.NA else np.nan for each in values], object)
    return values


def first_filled(columns: list[np.ndarray]) -> np.ndarray:
    return reduce(lambda first, other: np.where(np.isnan(first), other, first), columns)


def narrow_to_integers(values: np.ndarray) -> np.ndarray:
    """Whole numbers as integers, so that an id or a code reads 7 and not 7.0."""
    if values.dtype.kind != "f" or not all(map(float.is_integer, values[:5].tolist())):
        return values
    whole = ((values == np.trunc(values)) & (np.abs(values) < 2**53)).all()
    return values.astype(np.int64) if whole else values
