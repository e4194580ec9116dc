"""Any variable or attr in a form that netCDF holds, with the notes that restore it.

xarray writes numbers and plain text itself. But it refuses Categoricals, mixed objects and attrs
such as None, gives missing text back as "", and rescales a variable whose attrs seem to ask for it.
"""

import json
from datetime import date, datetime
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from pandas.api.types import infer_dtype

from concordwidgets.data.cells.words import as_objects

TIME_UNITS = {"s": "seconds", "ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds"}
# Attrs on which netCDF readers act, and which they would take from the variable.
INTERPRETED = frozenset(
    {"units", "calendar", "scale_factor", "add_offset", "missing_value", "coordinates", "dtype"}
    | {"bounds", "CLASS", "NAME", "DIMENSION_LIST", "REFERENCE_LIST", "DIMENSION_LABELS"}
)


def to_json(value: Any) -> Any:
    """A value as JSON. Whatever JSON has no type for is an object {"type": content}."""
    match value:
        case np.ndarray() | np.number() | np.bool_() | np.datetime64():
            array = np.asarray(value)
            cells = array.view(np.int64) if array.dtype.kind in "Mm" else array
            content = [array.dtype.str, to_json(cells.ravel().tolist())]
            is_array = isinstance(value, np.ndarray)
            return {"array": [*content, array.shape]} if is_array else {"scalar": content}
        case float() if not np.isfinite(value):
            return {"float": str(value)}
        case None | bool() | int() | float() | str():
            return value
        case list():
            return [to_json(each) for each in value]
        case tuple():
            return {"tuple": to_json(list(value))}
        case dict():
            return {"dict": [to_json([name, each]) for name, each in value.items()]}
        case pd.Interval():
            return {"interval": to_json([value.left, value.right, value.closed])}
        case _ if value is pd.NA or value is pd.NaT:
            return None
        case date():
            return {"datetime" if isinstance(value, datetime) else "date": value.isoformat()}
    raise TypeError(f"a {type(value).__name__} cannot be saved")


def from_json(value: Any) -> Any:
    if isinstance(value, list):
        return [from_json(each) for each in value]
    if not isinstance(value, dict):
        return value
    [(kind, content)] = value.items()
    restore: dict[str, Any] = {
        "array": lambda x: np.array(x[1], x[0]).reshape(x[2]),
        "scalar": lambda x: np.array(x[1], x[0])[0],
        "float": float,
        "tuple": tuple,
        "dict": dict,
        "interval": lambda x: pd.Interval(*x),
        "datetime": pd.Timestamp,
        "date": date.fromisoformat,
    }
    return restore[kind](from_json(content))


def plain_attrs(attrs: dict[Any, Any]) -> dict[str, Any]:
    """The attrs that other programs can be shown without harm."""
    return {
        name: value
        for name, value in attrs.items()
        if isinstance(name, str) and name.isascii() and name.isidentifier()
        if name not in INTERPRETED and not name.startswith("_")
        if isinstance(value, float)
        or (type(value) is int and abs(value) < 2**63)
        or (isinstance(value, str) and value.isprintable())
    }


def encode_variable(variable: xr.Variable) -> tuple[Any, dict[str, Any], dict[str, Any]]:
    """A variable's values as numbers or text, attrs for other programs, and restoring notes."""
    dtype, attrs = variable.dtype, plain_attrs(variable.attrs)
    notes: dict[str, Any] = {"dtype": str(dtype), "attrs": to_json(dict(variable.attrs))}
    if isinstance(dtype, np.dtype) and dtype.kind in "fiub":
        values = variable.data
        return values.astype(np.float32) if dtype == np.float16 else values, attrs, notes
    if isinstance(dtype, np.dtype) and dtype.kind in "Mm":
        origin = " since 1970-01-01" if dtype.kind == "M" else ""
        attrs["units"] = TIME_UNITS[np.datetime_data(dtype)[0]] + origin
        return variable.values.view(np.int64), attrs, notes

    if isinstance(dtype, pd.CategoricalDtype):
        notes |= {"categories": to_json(list(dtype.categories)), "ordered": bool(dtype.ordered)}
    elif isinstance(dtype, np.dtype) and dtype.kind in "UT":
        notes["dtype"] = dtype.str if dtype.kind == "U" else "object"
    source = variable.values if isinstance(dtype, np.dtype) else pd.array(variable.data)
    cells = np.asarray(source, object).ravel()
    gaps = pd.isna(cells)
    words = cells[~gaps]
    is_text = infer_dtype(words) in ("string", "empty") and "\0" not in "".join(words)
    # An empty text stands for a missing one, unless both occur.
    if is_text and not (gaps.any() and (words == "").any()):
        notes["text"] = "empty is missing" if gaps.any() else "plain"
        cells = np.where(gaps, "", cells)
    else:
        notes["text"] = "json"
        cells = as_objects(json.dumps(to_json(cell)) for cell in cells)
    cells = cells.reshape(variable.shape)
    return cells if cells.size else cells.astype(str), attrs, notes


def decode_variable(variable: xr.Variable, notes: dict[str, Any]) -> Any:
    """Give back the values that `encode_variable` was given."""
    if "text" not in notes:
        return variable.data.astype(notes["dtype"], copy=False)
    cells = variable.values.astype(object).ravel()
    if notes["text"] == "json":
        cells = as_objects(from_json(json.loads(cell)) for cell in cells)
    elif notes["text"] == "empty is missing":
        cells[cells == ""] = np.nan
    if "categories" in notes:
        return pd.Categorical(cells, from_json(notes["categories"]), notes["ordered"])
    dtype = pd.api.types.pandas_dtype(notes["dtype"]) if notes["dtype"] != "str" else np.dtype("O")
    if isinstance(dtype, np.dtype):
        return cells.astype(dtype, copy=False).reshape(variable.shape)
    return pd.array(cells, dtype)
