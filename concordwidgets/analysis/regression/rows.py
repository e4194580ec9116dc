"""The rows of the table: what each estimate compares. All outcomes, fits and groups share them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.regression.specification import Specification
from concordwidgets.data.layout import covariate, covariate_names
from concordwidgets.data.messages import as_entered, quote, quote_all
from concordwidgets.engine.models.terms import MOST_VALUES_FOR_A_LINE, Covariate, Form
from concordwidgets.engine.privacy import FEWEST_TO_NAME, private_quantiles
from concordwidgets.runtime.errors import InputError, Remedy

# Through every value, the spline of a normal score is saw-toothed. The middle one is the median.
CURVE_SHARES = np.arange(1, 20) / 20
MEDIAN_POINT = len(CURVE_SHARES) // 2


class Shown(StrEnum):
    """How a variable's effect is shown."""

    CATEGORIES = "categories"  # each against the reference
    TWO_VALUES = "two values"  # the upper against the lower
    LINE = "line"  # per so many units
    LOGARITHM = "logarithm"  # per so many-fold
    NORMAL_SCORE = "normal score"  # per SD
    SPLINE = "spline"  # the upper quartile against the lower


@dataclass(frozen=True)
class Variable:
    """One variable, with a row for each category or else a single row."""

    name: str
    shown: Shown
    first_row: int = 0
    levels: Sequence[Any] = ()  # those of five subjects or more; the first is the reference
    per: float = math.nan
    upper: float = math.nan
    lower: float = math.nan
    points: np.ndarray | None = None  # the values at which a spline's curve is read

    @property
    def rows(self) -> slice:
        return slice(self.first_row, self.first_row + max(len(self.levels), 1))

    def recode(self, given: Covariate) -> Covariate:
        """Give the covariate the form in which it is fitted, with any reference category first."""
        if self.shown in (Shown.TWO_VALUES, Shown.LINE):
            return given._replace(form=Form.LINE)
        if not self.levels:
            return given
        order = np.argsort(given.values != self.levels[0], kind="stable")
        codes = np.append(np.argsort(order), -1)[given.codes]
        return given._replace(values=given.values[order], codes=codes)


def find_complete(covariates: Sequence[Covariate], weight: np.ndarray) -> np.ndarray:
    """Give the numbers of the subjects who have every covariate and a `weight` above zero."""
    complete = np.all([weight > 0, *(each.codes >= 0 for each in covariates)], axis=0)
    if complete.sum() < FEWEST_TO_NAME:
        sparsest = min(covariates, key=lambda each: np.count_nonzero(each.codes[weight > 0] >= 0))
        raise InputError(
            f"Only {complete.sum()} subjects have an outcome and all of the terms. "
            f"{quote(sparsest.name)} is missing most often.",
            Remedy("take it out", "terms"),
        )
    return np.flatnonzero(complete)


def lay_out_rows(
    covariates: Sequence[Covariate], asked: Specification, weight: np.ndarray
) -> list[Variable]:
    """Describe each covariate, from subjects who have them all."""
    variables, first_row = [], 0
    for each in covariates:
        variables.append(replace(_describe(each, asked, weight), first_row=first_row))
        first_row = variables[-1].rows.stop
    return variables


def _describe(given: Covariate, asked: Specification, weight: np.ndarray) -> Variable:
    name, subjects = given.name, np.bincount(given.codes, minlength=len(given.values))
    if given.categorical:
        named = given.values[subjects >= FEWEST_TO_NAME].tolist()
        return Variable(name, Shown.CATEGORIES, levels=_reference_first(name, named, asked))
    distinct = given.values[subjects > 0]
    is_line = given.form == Form.LINE or name in asked.per
    if len(distinct) == 2 and not is_line and subjects[subjects > 0].min() >= FEWEST_TO_NAME:
        return Variable(name, Shown.TWO_VALUES, upper=distinct[1], lower=distinct[0])
    if given.form == Form.LOG2 and len(distinct) > 2:
        return Variable(name, Shown.LOGARITHM, per=asked.per.get(name, 2.0))
    if given.form == Form.NORMAL and len(distinct) > 2:
        return Variable(name, Shown.NORMAL_SCORE)
    if given.form == Form.LINE or len(distinct) <= MOST_VALUES_FOR_A_LINE:
        per = asked.per.get(name, 1.0) if given.form == Form.LINE else 1.0
        return Variable(name, Shown.LINE, per=per)
    column = given.values[given.codes]
    lower, upper = _choose_quartiles(column, weight)
    points = private_quantiles(column, CURVE_SHARES, weight)
    return Variable(name, Shown.SPLINE, upper=upper, lower=lower, points=points)


def _reference_first(name: str, levels: list[Any], asked: Specification) -> list[Any]:
    if not levels:
        raise InputError(
            f"No category of {quote(name)} has {FEWEST_TO_NAME} subjects.",
            Remedy("merge some of them"),
            Remedy("take it out", "terms"),
        )
    if name not in asked.reference:
        return levels
    texts, wanted = (
        [str(as_entered(level)) for level in levels],
        str(as_entered(asked.reference[name])),
    )
    if wanted not in texts:
        raise InputError(
            f"{quote(name)} has no category {quote(wanted)} with {FEWEST_TO_NAME} subjects or "
            f"more; it has {quote_all(texts)}.",
            Remedy("choose one of those", "reference"),
        )
    place = texts.index(wanted)
    return [levels[place], *levels[:place], *levels[place + 1 :]]


def _choose_quartiles(column: np.ndarray, weight: np.ndarray) -> tuple[float, float]:
    """Give the two values that a spline's row compares, rounded so that its label is exact."""
    ends = private_quantiles(column, [0.25, 0.75], weight)
    if ends[0] == ends[1]:  # Most subjects share one value, so the others are compared with it.
        others = column != ends[0]
        ends[1] = private_quantiles(column[others], [0.5], weight[others])[0]
    if ends[0] == ends[1]:
        ends[1] = private_quantiles(column[others], [0.75], weight[others])[0]
    decimals = 1 - math.floor(math.log10(abs(ends[1] - ends[0]) or 1.0))
    # Many subjects may stand at a tied value, where the normal score jumps, so that one is kept.
    tied = [np.count_nonzero(column == end) >= FEWEST_TO_NAME for end in ends]
    lower, upper = np.where(tied, ends, np.round(ends, decimals).clip(column.min(), column.max()))
    return float(lower), float(upper)


def term_coordinates(data: xr.Dataset, variables: Sequence[Variable]) -> dict[str, Any]:
    """Give the labels of the `term` dimension, and the coordinates that say what each row is."""
    covariates, rows = covariate_names(data), []
    for each in variables:
        is_date = each.name in covariates and covariate(data, each.name).dtype.kind == "M"
        for place, level in enumerate([str(as_entered(level)) for level in each.levels] or [""]):
            rows.append(
                {
                    "term": f"{each.name}={level}" if each.levels else each.name,
                    "variable": each.name,
                    "form": each.shown.value,
                    "level": level,
                    "reference": str(as_entered(each.levels[0])) if each.levels else "",
                    "is_reference": bool(each.levels) and place == 0,
                    "is_date": is_date,
                    "per": each.per,
                    "upper": each.upper,
                    "lower": each.lower,
                }
            )
    coords: dict[str, Any] = {name: ("term", [row[name] for row in rows]) for name in rows[0]}
    coords["point"] = np.rint(100 * CURVE_SHARES).astype(int)  # percentiles
    if any(each.points is not None for each in variables):
        points = np.full((len(rows), len(CURVE_SHARES)), np.nan)
        for each in variables:
            if each.points is not None:
                points[each.rows] = each.points
        coords["curve_value"] = ("term", "point"), points
    return coords
