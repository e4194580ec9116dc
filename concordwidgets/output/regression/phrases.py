"""The words for a regression's terms, effects and subjects."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.models.base import COX, LEAST_SQUARES, LOGISTIC
from concordwidgets.analysis.regression.result import RegressionProvenance
from concordwidgets.analysis.regression.rows import Shown
from concordwidgets.analysis.regression.specification import MULTIVARIABLE, UNIVARIABLE
from concordwidgets.output import follow_up, formats
from concordwidgets.output.labels import unit_of
from concordwidgets.output.results import Grid, labels_of

EFFECTS = {COX: "hazard ratio", LOGISTIC: "odds ratio", LEAST_SQUARES: "mean difference"}
SHORT_EFFECTS = {COX: "HR", LOGISTIC: "OR", LEAST_SQUARES: "difference"}
HAZARD_NAMES = {"event": "Event", "competing": "Competing", "fine_gray": "Fine-Gray"}
_LARGEST_PLAIN_RATIO = 1e4


class TermWords(NamedTuple):
    """What one term compares."""

    variable: str
    form: str
    comparison: str  # such as "per 10 years", "58 against 43 years" or a category
    reference: str = ""  # for a category

    @property
    def has_heading(self) -> bool:
        """Whether the variable has a line of its own in a table, with its terms under it."""
        return self.form in (Shown.CATEGORIES, Shown.SPLINE)

    def in_full(self) -> str:
        """Such as "Age, per 10 years", for a line that stands alone."""
        return f"{self.variable}, {self.against()}"

    def against(self) -> str:
        """Give the comparison, for a category with its reference."""
        return f"{self.comparison} against {self.reference}" if self.reference else self.comparison

    def in_sentence(self) -> str:
        """Such as "per doubling of bilirubin" or "for stage (3 against 1)"."""
        if self.comparison.startswith("per ") and self.form != Shown.CATEGORIES:
            return f"{self.comparison} of {self.variable}"
        if self.against().lower() == "yes against no":
            return f"for {self.variable}"
        return f"for {self.variable} ({self.against()})"


def describe_terms(result: xr.Dataset) -> dict[Any, TermWords]:
    """Give the words for each of the result's terms, by its label."""
    columns = ["variable", "form", "level", "reference", "per", "upper", "lower", "is_date"]
    rows = Grid(result, "term").frame(columns).to_dict("records")
    return {
        row["term"]: TermWords(
            row["variable"], row["form"], _compare(result, row), row["reference"]
        )
        for row in rows
    }


def _compare(result: xr.Dataset, row: dict[Any, Any]) -> str:
    form, per = row["form"], row["per"]
    unit = "days" if row["is_date"] else unit_of(result, row["variable"])
    if form == Shown.CATEGORIES:
        return str(row["level"])
    if form == Shown.NORMAL_SCORE:
        return "per SD"
    if form == Shown.LOGARITHM:
        named = {2.0: "per doubling", math.e: "per natural log unit"}
        return named.get(per, f"per {formats.plain_number(per)}-fold rise")
    if form == Shown.LINE and per == 1:
        return f"per {formats.singular(unit) or 'unit'}"
    if form == Shown.LINE:
        return f"per {formats.plain_number(per)} {unit or 'units'}"
    upper, lower = (write_value(row[end], row["is_date"]) for end in ("upper", "lower"))
    return f"{upper} against {lower} {'' if row['is_date'] else unit}".strip()


def write_value(value: float, is_date: bool = False) -> str:
    """Write a term's value. A date is held as days since 1970, and a year has no comma."""
    if is_date:
        return str(np.datetime64(round(value), "D"))
    return (
        formats.plain_number(value)
        if abs(value) >= 10_000
        else formats.plain_number(value).replace(",", "")
    )


def name_effects(models: Iterable[str], words: dict[str, str] = EFFECTS) -> str:
    """Such as "hazard ratio", or "hazard ratio or odds ratio" for outcomes of two kinds."""
    return " or ".join(words[model] for model in dict.fromkeys(models))


def name_fit(fit: str) -> str:
    """Name a fit as the head of a column. A user's own name stays as it is."""
    return fit.capitalize() if fit in (UNIVARIABLE, MULTIVARIABLE) else fit


def in_fit(result: xr.Dataset, fit: str) -> str:
    """Such as "in the multivariable model" or "in Model 3"."""
    if fit == UNIVARIABLE or (fit == MULTIVARIABLE and has_one_term(result)):
        return "without adjustment"
    if fit == MULTIVARIABLE:
        return "in the multivariable model"
    return f"in {fit}" if "model" in fit.lower() else f"in the model “{fit}”"


def has_one_term(result: xr.Dataset) -> bool:
    """Whether the univariable and the multivariable fit are the same model."""
    made = RegressionProvenance.of(result)
    return len(made.terms) == 1 and MULTIVARIABLE in labels_of(result, "fit")


def write_estimate(row: Any, digits: int = 3) -> list[str]:
    """Write a row's ratio or slope and its two limits; the limits are absent if it has none."""
    values = [row[f"coefficient{end}"] for end in ("", "_low", "_high")]
    values = [value for value in values if not math.isnan(value)]
    if row["model"] == LEAST_SQUARES:
        scale = values[-1] - values[1] if len(values) > 1 else abs(values[0])
        # Two digits of the width, but 6.2 (1.1 to 11.3) is not cut down to 6 (1 to 11).
        decimals = max(
            formats.decimals_for(scale, digits - 1), min(formats.decimals_for(scale, digits), 1)
        )
        return [formats.number(value, decimals) for value in values]
    if max(map(abs, values)) > math.log(_LARGEST_PLAIN_RATIO):
        return [_write_power(value) for value in values]
    ratios = np.exp(values)
    # The interval's width gets two digits, and its lower end is never rounded to zero.
    needed = (
        formats.decimals_for(np.ptp(ratios) or 1, digits - 1),
        formats.decimals_for(ratios.min(), 1),
    )
    decimals = max(digits - 1, *needed)
    return [formats.number(ratio, decimals) for ratio in ratios]


def _write_power(log_ratio: float) -> str:
    """Write a ratio from its logarithm, since it may be too large for a floating-point number."""
    exponent, rest = divmod(log_ratio / math.log(10), 1)
    return f"{10**rest:.1f}e{exponent:+.0f}"


def write_interval(row: Any, digits: int = 3) -> str:
    """Such as "1.81 (1.60 to 2.05)", or "Reference"."""
    if row["is_reference"] and not row["note"]:
        return "Reference"
    if math.isnan(row["coefficient"]):
        return formats.MISSING
    value, *ends = write_estimate(row, digits)
    return f"{value} ({ends[0]} to {ends[1]})" if ends else value


def name_period(row: Any, unit: str) -> str:
    """Such as "up to 5 years", "1 year to 5 years" or "after 5 years"."""
    start, end = (formats.time(row[f"period_{side}"], unit) for side in ("start", "end"))
    if row["period_start"] == 0:
        return f"up to {end}"
    return f"after {start}" if math.isinf(row["period_end"]) else f"{start} to {end}"


def time_units(result: xr.Dataset) -> dict[Any, str]:
    """Give each outcome's unit of time, or empty text."""
    return dict(zip(labels_of(result, "outcome"), follow_up.units(result), strict=True))


def name_horizons(result: xr.Dataset) -> str:
    """Such as "up to 5 years", with the outcomes' names if they differ; empty if none was cut."""
    units = time_units(result)
    ends = pd.Series(Grid(result, "outcome")["horizon_used"], list(units))
    cut = {name: formats.time(end, units[name]) for name, end in ends.items() if end < np.inf}
    if len(cut) == len(follow_up.timed_outcomes(result)) and len(set(cut.values())) == 1:
        return f"up to {next(iter(cut.values()))}"
    return formats.listing(f"up to {end} for {name}" for name, end in cut.items())


def count_subjects(row: Any) -> str:
    """Such as "418 subjects with 161 events"."""
    events = "" if math.isnan(row["events"]) else f" with {formats.count(row['events'])} events"
    return f"{formats.count(row['n'])} subjects{events}"
