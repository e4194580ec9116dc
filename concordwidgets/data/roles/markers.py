"""A marker with its flags, limits and units."""

import re
from typing import Any

import numpy as np
import pandas as pd

from concordwidgets.data.cells.numbers import SIDES, UNDETECTED, read_cell
from concordwidgets.data.cells.words import MISSING, YES_NO, as_list, key, text
from concordwidgets.data.column import Column
from concordwidgets.data.limits import wrong_side
from concordwidgets.data.messages import as_entered, quote, quote_all, warn
from concordwidgets.data.roles.declared import Censored, Ordered
from concordwidgets.data.roles.joining import Tables
from concordwidgets.data.roles.measurements import (
    Measurements,
    read_grades,
    read_measurements,
    read_uncensored,
)
from concordwidgets.runtime.errors import InputError, Remedy

WORD_FOR = {-1: "below", 1: "above"}
NO_FLAG = 2  # beside the sides -1, 0 and 1, for a cell that is none of them


def read_marker(tables: Tables, role: Any, limit: Any = None) -> Measurements:
    """A marker's values and censoring. `limit` is a lower limit, or a lower and an upper one."""
    if not tables.replicates:
        return _read_results(tables, role, limit)
    source = role.value if isinstance(role, Censored | Ordered) else role
    sets = tables.with_each_replicate()
    column = tables.column(source)
    units = {_unit_key(stated_unit(each, each.column(source))) for each in sets} - {""}
    if len(units) > 1:
        raise InputError(
            f"The replicates of {quote(column.name)} are in {quote_all(sorted(units))}.",
            Remedy("convert the values to one unit"),
        )
    return _average_replicates(column, [_read_results(each, role, limit) for each in sets])


def _average_replicates(column: Column, replicates: list[Measurements]) -> Measurements:
    """The mean of replicates. That of "<0.5" and 0.7 is known only to be below 0.6."""
    values = np.array([each.value for each in replicates])
    sides = np.array([np.zeros(len(x.value)) if x.side is None else x.side for x in replicates])
    counts = np.count_nonzero(~np.isnan(values), axis=0)
    mean = np.nansum(values, axis=0) / np.where(counts > 0, counts, np.nan)
    below, above = sides.min(axis=0) < 0, sides.max(axis=0) > 0
    use_one = Remedy("use one of them", "repeats", "repeats='first'", "first")
    column.refuse(below & above, "has replicates beyond both limits, so no mean", use_one)
    if replicates[0].levels:
        differs = np.abs(mean - replicates[0].value) > 0
        column.refuse(differs, "has a replicate of another grade, and grades have no mean", use_one)
    side = np.sign(sides.sum(axis=0)).astype(np.int8)
    return Measurements(mean, side if side.any() else None, replicates[0].levels)


def _read_results(tables: Tables, role: Any, limit: Any) -> Measurements:
    if isinstance(role, Ordered):
        return read_grades(tables.column(role.value), role.levels)
    column = tables.column(role.value if isinstance(role, Censored) else role)
    read = read_measurements(column)
    if units := tables.units(column):
        _refuse_several_units(column, units, read)
    if read.side is None and limit is None and not (isinstance(role, Censored) or tables.long):
        return read
    declared = role if isinstance(role, Censored) else Censored(role)
    direction, flag = -1 if declared.side == "left" else 1, declared.flag
    given = dict(zip((-1, 1), as_list(limit), strict=False))
    if declared.limit is not None:
        given[direction] = declared.limit
    limits = {side: _read_limit(tables, column, x) for side, x in given.items() if x is not None}
    beyond = any((side * (read.value - x) > 0).any() for side, x in limits.items())
    if long := tables.long_of(column):
        flag = long.form.flag if flag is None else flag
        if long.form.limit is not None and direction not in limits:
            limits[direction] = _read_limit(tables, column, long.form.limit)
    if read.side is None and flag is None:
        if beyond or declared.limit is not None:
            _warn_of_unused_limit(column)
        return read
    flags = None if flag is None else _read_flags(tables.beside(column, flag), direction)
    return _apply_limits(column, read, flags, limits, direction)


def stated_unit(tables: Tables, column: Column) -> str:
    """The one unit that the files give for a column's values, or else ""."""
    if (units := tables.units(column)) is None:
        return column.table.units.get(column.name, "")
    has_value = pd.notna(column.values)
    stated = [text(cell) for cell in pd.unique(units.values[has_value]) if key(cell) not in MISSING]
    return stated[0] if len(set(map(_unit_key, stated))) == 1 else ""


def _unit_key(unit: Any) -> str:
    """A unit as it is compared: ug/L, mcg/l and the same with a micro sign are one."""
    return re.sub("\u03bc|mc", "u", key(unit)).replace(" ", "")


def _apply_limits(
    column: Column,
    read: Measurements,
    flags: np.ndarray | None,
    limits: dict[int, Any],
    direction: int,
) -> Measurements:
    """Each censored value at its limit.

    Sides are -1 for below and 1 for above. `limits` are by side, and `direction` is the side that
    the user declared.
    """
    value = read.value.copy()
    side = np.zeros(len(value), np.int8) if read.side is None else read.side
    if direction == 1 and -1 not in limits:
        # A marker that falls as the amount rises, like qPCR cycles, is undetected at the top.
        undetected = column.each(lambda cell: bool(UNDETECTED.fullmatch(key(cell))))
        side = np.where(undetected, np.int8(1), side)
    if flags is not None:
        column.refuse(flags * side < 0, "is censored on the other side than its flag says")
        # "<0.5" states its own limit; any other flagged value may have been filled in.
        if direction in limits:
            filled_in = (flags == direction) & (side == 0)
            _refuse_within(column, np.where(filled_in, value, np.nan), limits[direction], direction)
            value[filled_in] = np.nan
        side = np.where(flags != 0, flags, side)
    for end, limit in limits.items():
        if (at_limit := np.isnan(value) & (side == end)).any():
            _refuse_far_beyond(column, np.where(side == 0, value, np.nan), limit, end)
            value = np.where(at_limit, limit, value)
    for end in (-1, 1):
        unknown = np.isnan(value) & (side == end)
        column.refuse(unknown, "is beyond a limit that is not known", *_limit_remedies(column, end))
    if read.side is None and (end := wrong_side(value, side)):
        column.refuse(
            side == end,
            f"is flagged as {WORD_FOR[end]} a limit, like most of the values that are not",
            _other_side(column, end),
        )
    return Measurements(value, side if side.any() else None)


def _refuse_several_units(column: Column, units: Column, read: Measurements) -> None:
    places, cells = units.distinct
    spelled = [_unit_key(cell) for cell in cells]
    rows = ~np.isnan(read.value) & np.array([word not in MISSING for word in spelled])[places]
    unit = pd.factorize(np.array(spelled, object))[0][places]
    commonest = np.bincount(unit[rows], minlength=1).argmax()
    if (odd := rows & (unit != commonest)).any():
        usual = units.values[(rows & ~odd).argmax()]
        raise InputError(
            f"The marker {quote(column.name)} is mostly in {quote(usual)}, but column "
            f"{quote(units.name)} gives the unit {quote_all(pd.unique(units.values[odd]))} in "
            f"{column.places(odd)}.",
            Remedy("convert the values to one unit"),
            Remedy("if they are on one scale already, rename the column of units"),
        )


def _refuse_within(
    column: Column, flagged: np.ndarray, limit: np.ndarray | float, direction: int
) -> None:
    """What is filled in for censored values may be anything, but is not many different numbers."""
    within = direction * (flagged - limit) < 0
    if len(set(flagged[within])) > max(5, np.count_nonzero(~np.isnan(flagged)) / 10):
        column.refuse(
            within,
            "is flagged as censored, but lies within the limit",
            Remedy("use a flag that is true where censored, and not where detected"),
            Remedy("give the limit on the scale of the values", "limit"),
        )


def _refuse_far_beyond(
    column: Column, value: np.ndarray, limit: np.ndarray | float, direction: int
) -> None:
    """A laboratory may report values a little past its limit, but not most, and not far past."""
    past = direction * (value - limit)
    beyond, far, count = past > 0, past > np.abs(limit) / 2, np.count_nonzero(~np.isnan(value))
    # Far is past half the limit. Many is over 2% of the values, or several where 5% lie beyond.
    many_far = far.sum() > 1 and (far.sum() > count / 50 or beyond.sum() > count / 20)
    if many_far or beyond.sum() > max(1, count / 2):
        column.refuse(
            far if far.any() else beyond,
            f"is not censored, yet lies far {WORD_FOR[direction]} the limit"
            + (f" of {quote(limit)}" if np.ndim(limit) == 0 else ""),
            Remedy("give the limit on the scale of the values (logged, if they are)", "limit"),
            Remedy("flag these values too", "flag"),
            Remedy("for diluted samples, put each one's limit in its cell and give no other"),
            _other_side(column, direction),
        )


def _other_side(column: Column, direction: int) -> Remedy:
    side = "right" if direction < 0 else "left"
    code = f"cw.Censored({quote(column.name)}, ..., side={side!r})"
    return Remedy(f"say that censored values lie {WORD_FOR[-direction]} it", "side", code, side)


def _limit_remedies(column: Column, direction: int) -> list[Remedy]:
    name = quote(column.name)
    upper = f"cw.Censored({name}, side='right', limit=40)"
    if direction > 0:
        return [Remedy("give the upper limit", "limit", upper)]
    return [
        Remedy("give the lower limit", "limit", f"limits={{{name}: 0.5}}"),
        Remedy("if undetected means a high value, as in qPCR, give an upper limit", "side", upper),
    ]


def _read_flags(column: Column, direction: int) -> np.ndarray:
    meanings = {
        **{word: direction if answer else 0 for word, answer in YES_NO.items()},
        **dict.fromkeys([*MISSING, "0", "0.0", "="], 0),
        **{"1": direction, "1.0": direction, **SIDES},
    }

    def meaning(cell: Any) -> int:
        return meanings.get(key(cell), getattr(read_cell(cell), "side", 0) or NO_FLAG)

    flags = column.each(meaning, np.int8)
    column.refuse(
        flags == NO_FLAG,
        "is not a flag",
        Remedy("use 0 and 1, true and false, yes and no, or < and >"),
    )
    return flags


def _read_limit(tables: Tables, marker: Column, limit: Any) -> np.ndarray | float:
    if isinstance(limit, int | float | np.number):
        return float(as_entered(limit))
    return read_uncensored(tables.beside(marker, limit)).value


def _warn_of_unused_limit(column: Column) -> None:
    warn(
        f"No value of {quote(column.name)} is censored: a limit applies only to flagged values and "
        "to words such as '<LOD'.",
        Remedy("say which values lie beyond it", "flag", "cw.Censored(..., flag=)"),
    )
