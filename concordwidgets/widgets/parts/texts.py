"""Numbers and times as people type them."""

import math
import re

from concordwidgets.data.cells.numbers import read_cell
from concordwidgets.data.messages import as_entered

_TIME = re.compile(r"([^\sa-zA-Z]+|[a-zA-Z]+)\s*([a-zA-Z]*)")


def number(text: str) -> float:
    """Also as the workbench prints it, "1,826" or "40%", and with a decimal comma, "0,4"."""
    read = read_cell(text)
    # A point is always decimal here, so "1.826,5" would disagree with "1.826".
    if read is None or read.side or read.thousands == "." or not math.isfinite(read.value):
        raise ValueError(f"{text!r} is not a number such as 0.25, 25% or 1,826.")
    value = read.as_thousands if read.either == "," else read.value
    return as_entered(float(f"{value / 100:.15g}") if read.percent else value)


def numbers(text: str) -> list[float]:
    """Several, with spaces or semicolons between."""
    return [number(each.rstrip(",")) for each in text.replace(";", " ").split()]


def times(text: str) -> list[float | str]:
    """Several times. A unit also holds for the bare numbers before it, as in "1, 5, 10 years"."""
    typed = _TIME.findall(re.sub(r";|,\s|\band\b", " ", text))
    read: list[float | str] = []
    unit = ""
    for digits, own_unit in reversed(typed):
        unit, amount = own_unit or unit, number(digits.rstrip(",-"))
        said = unit.removesuffix("s") if amount == 1 else unit
        read.append(f"{amount:.12g} {said}" if unit else amount)
    return read[::-1]
