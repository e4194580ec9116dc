"""Units of time, and horizons such as "5 years"."""

import re
from fractions import Fraction
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.data.messages import as_entered, quote
from concordwidgets.runtime.errors import InputError, Remedy

# Fractions, so that 5 years are exactly 60 months.
YEAR = Fraction(1461, 4)
DAYS_IN = {
    "hours": Fraction(1, 24),
    "days": Fraction(1),
    "weeks": Fraction(7),
    "months": YEAR / 12,
    "years": YEAR,
}
SPELLINGS = {
    **{form: unit for unit in DAYS_IN for form in (unit, unit[:-1])},
    **dict.fromkeys(["h", "hr", "hrs"], "hours"),
    **dict.fromkeys(["w", "wk", "wks"], "weeks"),
    **dict.fromkeys(["mo", "mos"], "months"),
    **dict.fromkeys(["y", "yr", "yrs"], "years"),
    "d": "days",
    "": "",
}
TYPED_TIME = re.compile(r"([1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?|\d*\.?\d+)[ -]*([a-z]*)")


def time_units(data: xr.Dataset) -> list[str]:
    """Each outcome's unit of time, in a dataset or a result; "" where it is not known."""
    units = data.variables.get("time_unit")
    if units is None or "subject" in units.dims:
        return [""] * data.sizes.get("outcome", 1)
    return [unit if isinstance(unit, str) else "" for unit in units.values.ravel().tolist()]


def number_and_unit(word: str) -> tuple[str, str] | None:
    """Split "1,000 d" into the number "1000" and the unit "days". None if it is no time."""
    typed = TYPED_TIME.fullmatch(word)
    if not typed or typed[2] not in SPELLINGS:
        return None
    return typed[1].replace(",", ""), SPELLINGS[typed[2]]


def in_own_unit(time: Any, unit: str, outcome: Any) -> float:
    """A time such as "5 years" in the `unit` of an outcome. A plain number is in that already."""
    if not isinstance(time, str):
        return float(as_entered(np.asarray(time)[()]))
    if not (typed := number_and_unit(time.strip().lower())):
        raise InputError(
            f"{quote(time)} is not a time.",
            Remedy(f"write a number, alone or followed by one of {', '.join(DAYS_IN)}"),
        )
    amount, typed_unit = Fraction(typed[0]), typed[1]
    if not typed_unit:
        return float(amount)
    if unit not in DAYS_IN:
        raise InputError(
            f"The unit of time of {quote(outcome)} is not known, so {quote(time)} cannot be "
            "placed on it.",
            Remedy("give a plain number on the scale of the data"),
            Remedy("give the outcome its unit", "unit", "cw.TimeToEvent(..., unit='days')"),
        )
    return float(amount * DAYS_IN[typed_unit] / DAYS_IN[unit])
