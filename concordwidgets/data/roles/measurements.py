"""Columns as numbers: markers with their limits, scores and grades."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from concordwidgets.data.cells.numbers import SIDES, UNDETECTED, is_number, read_cell
from concordwidgets.data.cells.words import MISSING, YES_NO, Names, as_list, distinct, key, text
from concordwidgets.data.column import Column
from concordwidgets.data.limits import wrong_side
from concordwidgets.data.messages import listed, missing_remedy, plain, shown, warn
from concordwidgets.data.roles.declared import Censored, Ordered
from concordwidgets.data.roles.joining import Tables
from concordwidgets.runtime.errors import Remedy

NO_ANSWER = re.compile(
    r"unknown|missing|refused|declined|do ?n.?t know|no (answer|response|data)|n/?a"
    r"|not (known|applicable|available|assessed|done|recorded|stated|answered|measured)"
)
WORD_FOR = {-1: "below", 1: "above"}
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
        if direction == 1 and limits.get(-1) is None:
            # A marker that falls as the amount rises, like qPCR cycles, is undetected at the top.
            places, cells = distinct(column.values)
            undetected = np.array([bool(UNDETECTED.fullmatch(key(cell))) for cell in cells])
            side = np.where(undetected[places], np.int8(1), side)
        if role.flag is not None:
            flags = _flags(tables.column(role.flag), direction)
            column.refuse(flags * side < 0, "is censored on the other side than its flag says")
            # "<0.5" states its own limit; any other flagged value may have been filled in.
            if limits.get(direction) is not None:
                filled_in = (flags == direction) & (side == 0)
                within = direction * (value - _limit(tables, limits[direction])) < 0
                if len(set(value[filled_in & within])) > max(5, filled_in.sum() / 10):
                    column.refuse(
                        filled_in & within,
                        "is flagged as censored, but lies within the limit",
                        Remedy("use a flag that is true where censored, and not where detected"),
                        Remedy("give the limit on the scale of the values", "limit"),
                    )
                value[filled_in] = np.nan
            side = np.where(flags != 0, flags, side)
        elif role.limit is not None and not side.any():
            _warn_of_unused_limit(column)
    for direction, each in limits.items():
        if each is not None and (at_limit := np.isnan(value) & (side == direction)).any():
            limit = _limit(tables, each)
            _refuse_far_beyond(column, np.where(side == 0, value, np.nan), limit, direction)
            value = np.where(at_limit, limit, value)
    for direction in (-1, 1):
        unknown = np.isnan(value) & (side == direction)
        remedies = _limit_remedies(column, direction)
        column.refuse(unknown, "is beyond a limit that is not known", *remedies)
    if read.side is None and (direction := wrong_side(value, side)):
        column.refuse(
            side == direction,
            f"is flagged as {WORD_FOR[direction]} a limit, like most of the values that are not",
            _other_side(column, direction),
        )
    return Measured(value, side if side.any() else None)


def _refuse_far_beyond(
    column: Column, value: np.ndarray, limit: np.ndarray | float, direction: int
) -> None:
    """A laboratory may report values a little past its limit, but not most, and not far past."""
    past = direction * (value - limit)
    beyond, far, count = past > 0, past > np.abs(limit) / 2, np.count_nonzero(~np.isnan(value))
    if far.sum() > max(1, count / 50) or beyond.sum() > max(1, count / 2):
        column.refuse(
            far if far.any() else beyond,
            f"is not censored, yet lies far {WORD_FOR[direction]} the limit"
            + (f" of {shown(limit)}" if np.ndim(limit) == 0 else ""),
            Remedy("give the limit on the scale of the values (logged, if they are)", "limit"),
            Remedy("flag these values too", "flag"),
            _other_side(column, direction),
        )


def _other_side(column: Column, direction: int) -> Remedy:
    side = "right" if direction < 0 else "left"
    code = f"cw.Censored({shown(column.name)}, ..., side={side!r})"
    return Remedy(f"say that censored values lie {WORD_FOR[-direction]} it", "side", code, side)


def _limit_remedies(column: Column, direction: int) -> list[Remedy]:
    name = shown(column.name)
    upper = f"cw.Censored({name}, side='right', limit=40)"
    if direction > 0:
        return [Remedy("give the upper limit", "limit", upper)]
    return [
        Remedy("give the lower limit", "limit", f"limits={{{name}: 0.5}}"),
        Remedy("if undetected means a high value, as in qPCR, give an upper limit", "side", upper),
    ]


def exact(column: Column) -> Measured:
    """A column in which no value may be censored."""
    read = measured(column)
    if read.side is not None:
        column.refuse(
            read.side != 0,
            "is a limit, not a value",
            Remedy("make the column a marker, since only those can hold limits"),
            Remedy("give a censored outcome a time and a status", "status", "cw.TimeToEvent"),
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
    if not column.is_text and column.values.dtype.kind in "Mm":
        column.refuse(pd.notna(column.values), "is a date or a duration, not a number")
    read, name = column.lab_values(), shown(column.name)
    if read.unreadable.any() or (not column.is_text and infer_dtype(column.values) == "boolean"):
        places, cells = distinct(column.values)
        answers = {**YES_NO, "0": 0.0, "1": 1.0, **dict.fromkeys(MISSING, np.nan)}
        if all(key(cell) in answers for cell in cells):
            value = np.array([answers[key(cell)] for cell in cells])[places]
            return Measured(value, None, ["no", "yes"])
        grades = [text(cell) for cell in cells if read_cell(cell) is None]
        if len(grades) > 1 and not any(map(is_number, cells)):
            action = f"if {listed(grades)} are grades, list them from the lowest to the highest"
            remedies = [Remedy(action, "levels", f"cw.Ordered({name}, [...])")]
        else:
            remedies = [Remedy("mend it"), column.declare_missing(read.unreadable)]
        column.refuse(read.unreadable, "is not a number", *remedies)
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
        Remedy("say which mark is decimal", "decimal", "decimal='.' or decimal=','"),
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
                missing_remedy(column.name, [code]),
                Remedy("place it among the grades", "levels", "cw.Ordered"),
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
        flags == 2, "is not a flag", Remedy("use 0 and 1, true and false, yes and no, or < and >")
    )
    return flags


def _limit(tables: Tables, limit: Any) -> np.ndarray | float:
    if isinstance(limit, int | float | np.number):
        return float(plain(limit))
    return exact(tables.column(limit)).value


def _warn_of_unused_limit(column: Column) -> None:
    warn(
        f"No value of {shown(column.name)} is censored: a limit applies only to flagged values and "
        "to words such as '<LOD'.",
        Remedy("say which values lie beyond it", "flag", "cw.Censored(..., flag=)"),
    )


def _warn_of_missing_codes(column: Column, value: np.ndarray) -> None:
    lowest = np.fmin.reduce(value, initial=0.0)
    if lowest in MISSING_CODES and not ((value < 0) & (value > lowest)).any():
        warn(
            f"Column {shown(column.name)} holds {shown(lowest)} in {column.places(value == lowest)}"
            f", which was read as a number.",
            missing_remedy(column.name, [lowest]),
        )
