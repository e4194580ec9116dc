"""Columns as numbers: markers with their limits, scores and grades."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from concordwidgets.data.cells.numbers import SIDES, is_number, read_cell
from concordwidgets.data.cells.words import MISSING, YES_NO, Names, as_list, distinct, key, text
from concordwidgets.data.messages import listed, shown, warn
from concordwidgets.data.roles.declared import Censored, Ordered
from concordwidgets.data.roles.joining import Tables
from concordwidgets.data.table import Column

NO_ANSWER = re.compile(
    r"unknown|missing|refused|declined|do ?n.?t know|no (answer|response|data)|n/?a"
    r"|not (known|applicable|available|assessed|done|recorded|stated|answered|measured)"
)
MISSING_CODES = (-99, -999, -9999, -99999)


class Measured(NamedTuple):
    value: np.ndarray
    side: np.ndarray | None = None  # -1 below the value, +1 above; None if nothing is censored
    levels: Sequence[Any] = ()


def marker(tables: Tables, role: Any, limit: Any = None) -> Measured:
    """A marker's values and censoring. `limit` is a lower limit, or a lower and an upper one."""
    if isinstance(role, Ordered):
        return graded(tables.column(role.value), role.levels)
    column = tables.column(role.value if isinstance(role, Censored) else role)
    read = measured(column)
    limits = dict(zip((-1, 1), as_list(limit), strict=False))
    if read.side is None and not isinstance(role, Censored):
        for direction, each in limits.items():
            if each is not None and (direction * (read.value - _limit(tables, each)) > 0).any():
                _warn_of_unused_limit(column)
        return read
    value = read.value.copy()
    side = np.zeros(len(value), np.int8) if read.side is None else read.side
    if isinstance(role, Censored):
        direction = -1 if role.side == "left" else 1
        if role.limit is not None:
            limits[direction] = role.limit
        if role.flag is not None:
            flags = _flags(tables.column(role.flag), direction)
            column.refuse(flags * side < 0, "is censored on the other side than its flag says")
            # "<0.5" states its own limit; any other flagged value may have been filled in.
            if limits.get(direction) is not None:
                filled_in = (flags == direction) & (side == 0)
                within = direction * (value - _limit(tables, limits[direction])) < 0
                if len(set(value[filled_in & within])) > max(5, filled_in.sum() / 10):
                    warn(
                        f"Many flagged values of {shown(column.name)} are within the limit, which "
                        "replaced them. Is the flag true where censored, and not where detected?"
                    )
                value[filled_in] = np.nan
            side = np.where(flags != 0, flags, side)
        elif role.limit is not None and not side.any():
            _warn_of_unused_limit(column)
    for direction, each in limits.items():
        if each is not None:
            value = np.where(np.isnan(value) & (side == direction), _limit(tables, each), value)
    name = shown(column.name)
    remedies = {
        -1: f"Give the limit, as in limits={{{name}: 0.5}} or cw.Censored({name}, limit=0.5).",
        1: f"Give the limit, as in cw.Censored({name}, side='right', limit=100).",
    }
    for direction, remedy in remedies.items():
        unknown = np.isnan(value) & (side == direction)
        column.refuse(unknown, "is beyond a limit that is not known", remedy)
    return Measured(value, side if side.any() else None)


def exact(column: Column) -> Measured:
    """A column in which no value may be censored."""
    read = measured(column)
    if read.side is not None:
        column.refuse(
            read.side != 0,
            "is a limit, not a value",
            "Only a marker can hold limits; a censored outcome is a cw.TimeToEvent.",
        )
    return read


def measured(column: Column) -> Measured:
    """Numbers, laboratory values, yes/no words or ordered categories."""
    stored = column.stored
    if isinstance(stored, pd.Categorical) and stored.ordered:
        categories = stored.categories
        numeric = categories.dtype.kind in "fiu" and categories.is_monotonic_increasing
        if not numeric:
            return graded(column, list(categories))
    if column.is_numeric:
        return _numbers(column)
    if column.values.dtype.kind in "Mm":
        column.refuse(pd.notna(column.values), "is a date or a duration, not a number")
    places, cells = column.distinct
    if any(key(cell) in YES_NO for cell in cells[:10]):
        words = [key(cell) for cell in cells]
        answers = {**YES_NO, "0": 0.0, "1": 1.0, **dict.fromkeys(MISSING, np.nan)}
        if all(word in answers for word in words):
            return Measured(
                np.array([answers[word] for word in words])[places], None, ["no", "yes"]
            )

    read, name = column.lab_values(), shown(column.name)
    if read.unreadable.any():
        grades = [text(cell) for cell in cells if read_cell(cell) is None]
        if len(grades) > 1 and not any(map(is_number, cells)):
            remedy = (
                f"If {listed(grades)} are grades, list them from the lowest to the highest in "
                f"cw.Ordered({name}, [...])."
            )
        else:
            first = shown(text(column.values[read.unreadable.argmax()]))
            remedy = f"Mend it or, if it means that there is no value, pass missing=[{first}]."
        column.refuse(read.unreadable, "is not a number", remedy)
    refuse_ambiguous(column, read.ambiguous)
    if read.percent.any():
        plain = ~read.percent & (np.abs(read.value) > 0)
        column.refuse(plain, "has no % sign, though other cells do, so its scale is not known")
    _warn_of_missing_codes(column, read.value)
    # As in a spreadsheet, 50% is 0.5.
    value = read.value / 100 if read.percent.any() else read.value
    return Measured(value, read.side if read.side.any() else None)


def refuse_ambiguous(column: Column, cells: np.ndarray) -> None:
    column.refuse(
        cells,
        "is ambiguous: its mark may be decimal or separate thousands",
        "Say which mark is decimal, with decimal='.' or decimal=','.",
    )


def graded(column: Column, levels: Sequence[Any]) -> Measured:
    """Each cell's place among the levels, from 0."""
    levels = as_list(levels)
    names = [text(level) for level in levels]
    if len(set(names)) < max(len(names), 2):
        raise ValueError(f"The levels of {shown(column.name)} must be two or more, all different.")
    lookup = Names(names)

    def grade(cell: Any) -> float:
        found = lookup.find(text(cell)) or lookup.find(text(column.labels.get(cell, cell)))
        return found[0] if len(found) == 1 else np.nan if key(cell) in MISSING else -1

    places, cells = distinct(column.values)
    value = np.array([grade(cell) for cell in cells], np.float64)[places]
    column.refuse(value < 0, f"is not one of the levels {listed(levels, 20)}")
    return Measured(value, None, names)


def _numbers(column: Column) -> Measured:
    value = column.values.astype(np.float64, copy=False)
    _warn_of_missing_codes(column, value)
    if not column.labels:
        return Measured(value)
    labels = {code: label for code, label in sorted(column.labels.items()) if code in value}
    for code, label in labels.items():
        if NO_ANSWER.fullmatch(key(label)):
            column.refuse(
                value == code,
                f"is labelled {label!r}, but the file does not declare it missing",
                f"Pass missing={{{shown(column.name)}: [{shown(code)}]}}, or place it with "
                "cw.Ordered.",
            )
    all_labelled = np.isin(value[~np.isnan(value)], list(labels)).all()
    return Measured(value, None, list(labels.values()) if all_labelled else ())


def _flags(column: Column, direction: int) -> np.ndarray:
    meanings = {
        **{word: direction * int(answer) for word, answer in YES_NO.items()},
        **dict.fromkeys([*MISSING, "0", "0.0", "="], 0),
        **{"1": direction, "1.0": direction, **SIDES},
    }
    places, cells = distinct(column.values)
    flags = np.array([meanings.get(key(cell), 2) for cell in cells], np.int8)[places]
    column.refuse(
        flags == 2, "is not a flag", "A flag is 0 or 1, true or false, yes or no, < or >."
    )
    return flags


def _limit(tables: Tables, limit: Any) -> np.ndarray | float:
    if isinstance(limit, int | float | np.number):
        return float(limit)
    return exact(tables.column(limit)).value


def _warn_of_unused_limit(column: Column) -> None:
    warn(
        f"No value of {shown(column.name)} is censored: a limit applies only to flagged values and "
        "to words such as '<LOD'. Give cw.Censored a flag to say which values lie beyond it."
    )


def _warn_of_missing_codes(column: Column, value: np.ndarray) -> None:
    lowest = np.fmin.reduce(value, initial=0.0)
    if lowest in MISSING_CODES and not ((value < 0) & (value > lowest)).any():
        warn(
            f"Column {shown(column.name)} holds {shown(lowest)} in {column.places(value == lowest)}"
            f", which was read as a number. If it means no value, pass missing=[{shown(lowest)}]."
        )
