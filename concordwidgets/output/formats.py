"""Numbers as a journal prints them, shared by tables, figures and sentences."""

import math
import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from concordwidgets.data import messages
from concordwidgets.data.times import DAYS_IN, YEAR

MISSING = "NA"
_UNITS_OF_TIME = ("years", "months", "weeks", "days", "hours", "minutes")


def number(value: float, digits: int = 3) -> str:
    """A number with a fixed count of decimals."""
    return MISSING if math.isnan(value) else f"{value:z.{digits}f}"


def count(value: float) -> str:
    """A whole number with its thousands marked."""
    return MISSING if math.isnan(value) else f"{value:,.0f}"


def plain_number(value: float) -> str:
    """A time or a limit, to six significant digits and with no exponent at everyday sizes."""
    if math.isinf(value):
        return "no limit"
    return MISSING if math.isnan(value) else f"{float(f'{value:.6g}'):,.15g}"


def percent(share: float) -> str:
    """A level such as 0.975, as "97.5%"."""
    return f"{100 * share:g}%"


def interval(estimate: float, low: float, high: float, digits: int = 3) -> str:
    """Such as "0.761 (0.720 to 0.798)"; the estimate alone if it has no interval."""
    if math.isnan(estimate) or math.isnan(low) or math.isnan(high):
        return number(estimate, digits)
    return f"{estimate:z.{digits}f} ({low:z.{digits}f} to {high:z.{digits}f})"


def decimals_for(scale: float, significant: int = 3) -> int:
    """The decimals that show `scale` to so many significant digits, whatever its unit."""
    if not math.isfinite(scale) or scale == 0:
        return significant
    return max(0, significant - 1 - math.floor(math.log10(abs(scale))))


def p_value(p: float, alpha: float = 0.05) -> str:
    """Two significant digits or "<0.001", and more digits where rounding would cross `alpha`."""
    if math.isnan(p):
        return MISSING
    if p < 0.001:
        return "<0.001"
    if p > 0.99:
        return ">0.99"
    digits = 2 if p >= 0.0995 else 3
    while digits < 8 and p != alpha and round(p, digits) == round(alpha, 10):
        digits += 1
    return f"{p:.{digits}f}"


def p_phrase(p: float, alpha: float = 0.05) -> str:
    """Such as "p = 0.012" or "p < 0.001"."""
    text = p_value(p, alpha)
    return f"p {text[0]} {text[1:]}" if text[0] in "<>" else f"p = {text}"


def listing(items: Iterable[object], most: int = 12) -> str:
    """Such as "a, b and c"; past `most` items the rest are counted."""
    words = [str(item) for item in items]
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} others"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def time(value: float, unit: str = "") -> str:
    """Such as "1,826 days", or "5 years" for 1,826.25 of them; the bare number without a unit.

    One with more than two decimals, as a horizon from the data may have, gets four digits.
    """
    if not math.isfinite(value):
        return plain_number(value)
    if unit == "days" and value >= 365.25 and (2 * value / 365.25).is_integer():
        value, unit = value / 365.25, "years"
    elif unit == "days" and value % 1 and (12 * value / 365.25).is_integer():
        value, unit = 12 * value / 365.25, "months"
    if round(value, 2) != value:
        value = round(value, decimals_for(value, 4))
    return f"{plain_number(value)} {unit.removesuffix('s') if value == 1 else unit}".strip()


def spoken_unit(value: float, unit: str) -> tuple[str, float]:
    """The unit in which a person would say this length of time, and its length in `unit`."""
    if unit in ("hours", "days", "weeks") and value * DAYS_IN[unit] >= 2 * YEAR:
        return "years", float(YEAR / DAYS_IN[unit])
    return unit, 1.0


def spoken_time(value: float, unit: str = "") -> str:
    """A time that came from the data, as a person would say it: "9.3 years" for 3,386 days."""
    said, length = spoken_unit(value, unit)
    return time(value, unit) if said == unit else time(round(value / length, 1), said)


def singular(unit: str) -> str:
    """One of a unit, as in "per year"."""
    return unit.removesuffix("s") if unit in _UNITS_OF_TIME else unit


def capitalise(text: str) -> str:
    """Start with a capital, unless the first word is a name such as "eGFR" or "p53"."""
    is_plain_word = re.match(r"[a-z][a-z'-]*(?:[ ,:;]|$)", text)
    return text[0].upper() + text[1:] if is_plain_word else text


def label(value: object) -> str:
    """A label as the user typed it: 1 and not 1.0."""
    if isinstance(value, np.datetime64 | pd.Timestamp):
        return str(pd.Timestamp(value)).removesuffix(" 00:00:00")
    return str(messages.as_entered(value))
