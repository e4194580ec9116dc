"""Checks of single options, for every analysis."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

from concordwidgets.data.messages import as_entered, quote, quote_all
from concordwidgets.runtime.errors import InputError


def check_choice(name: str, value: Any, choices: Collection[str | None]) -> None:
    if not isinstance(value, str | None) or value not in choices:
        raise InputError(f"{name} must be one of {quote_all(choices, 12)}, not {quote(value)}.")


def check_whole(name: str, value: Any, least: int, most: int | None = None) -> int:
    if not isinstance(value, Integral) or not least <= int(value) <= (most or int(value)):
        span = f"from {least}" if most is None else f"from {least} to {most}"
        raise InputError(f"{name} must be a whole number {span}, not {quote(value)}.")
    return int(value)


def check_level(level: Any) -> float:
    if not isinstance(level, Real) or not 0 < float(level) < 1:
        raise InputError(f"The level must be between 0 and 1, such as 0.95, not {level!r}.")
    return float(level)


def check_numbers(what: str, given: Any) -> np.ndarray:
    """One finite number or several, in rising order."""
    values = [as_entered(each) for each in ([given] if np.ndim(given) == 0 else given)]
    if not values or not all(isinstance(x, Real) and np.isfinite(float(x)) for x in values):
        raise InputError(f"The {what} must be numbers, not {given!r}.")
    return np.unique(np.array(values, float))
