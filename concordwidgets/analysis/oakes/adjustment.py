"""The covariates and strata of a regression, as terms of its model.

They are read and coded as in every other model (analysis/models/base.py). A category of under five
subjects is adjusted for like any other, but a result neither names it nor holds its coefficient.
"""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.models.base import MOST_CATEGORIES, read_covariate
from concordwidgets.analysis.oakes.curves import CovariateCurve, Curves
from concordwidgets.analysis.oakes.inputs import (
    Names,
    labels,
    levels_of,
    list_names,
    read_measurements,
)
from concordwidgets.analysis.oakes.provenance import Coding
from concordwidgets.analysis.oakes.transforms import TRANSFORMS
from concordwidgets.data import layout
from concordwidgets.data.messages import as_entered, quote, quote_all
from concordwidgets.engine.models.terms import Covariate, Form, learn_term
from concordwidgets.engine.oakes.sample import NO_INDICATORS, Indicators
from concordwidgets.engine.privacy import FEWEST_TO_NAME
from concordwidgets.runtime.errors import InputError, Remedy


class CodedCovariate(NamedTuple):
    """One covariate, with the place of its columns among those of all the covariates."""

    name: str
    values: np.ndarray  # By subject: the number, or the category's place, where 0 is the reference.
    levels: list[str] | None  # The categories that may be named, which come first.
    columns: range
    curve: CovariateCurve | None = None  # A number without one is a straight line.

    @property
    def named_columns(self) -> range:
        return self.columns if self.levels is None else self.columns[: max(len(self.levels) - 1, 0)]

    @property
    def term_levels(self) -> list[str]:
        """What each named column is: a category, "" for a slope, or one of a curve's bends."""
        if self.levels is None:
            return ["", *(f"bend {k}" for k in range(1, len(self.columns)))]
        return self.levels[1:]

    @property
    def has_small_categories(self) -> bool:
        return self.levels is not None and len(self.levels) <= len(self.columns)


class Adjustment(NamedTuple):
    """The columns run through `z`, and then through the strata's indicators."""

    covariates: list[CodedCovariate]
    z: np.ndarray  # (column, subject)
    strata: np.ndarray | None
    indicators: Indicators
    present: np.ndarray  # Whether a subject has every covariate, if only as a limit.
    censored: dict[str, np.ndarray]  # For each covariate that is, in which subjects.
    markers: list[Any]  # The numbers that could be a predictor too.

    @property
    def coding(self) -> Coding:
        return {each.name: each.levels for each in self.covariates}

    @property
    def terms(self) -> list[tuple[str, str]]:
        """The covariate and category of each column that a result holds."""
        return [(each.name, level) for each in self.covariates for level in each.term_levels]

    def count_subjects(self) -> list[int]:
        """How many are in the category of each of those terms; for a number, all."""
        counts = []
        for each in self.covariates:
            if each.levels is None:
                counts += [int(self.present.sum())] * len(each.columns)
            else:
                sizes = np.bincount(each.values[self.present], minlength=len(each.levels))
                counts += sizes[1 : len(each.levels)].tolist()
        return counts


def read_adjustment(
    data: xr.Dataset,
    covariates: Names,
    strata: Names,
    categorical: Names,
    transforms: Mapping[str, str],
    blank: np.ndarray,
    observed: xr.Dataset | None = None,
    curves: Curves | None = None,
) -> Adjustment:
    """Strata are adjusted for too: were they not, their effects would bias the slope.

    `blank` rows are in no fit, as after `where`, so a category of theirs must not be the reference.
    If `data` is one imputation, the categories are those of the `observed` data. Without `curves`,
    every number is a line.
    """
    adjusting, stratifying, as_codes = map(list_names, (covariates, strata, categorical))
    for name in as_codes:
        if name not in adjusting and name not in stratifying:
            raise InputError(
                f"{quote(name)} is named as categorical, but is not a covariate of the model.",
                Remedy("add it", "covariates"),
            )
    present, coded, censored, widths = ~blank, {}, {}, {}
    for name in list_names([*adjusting, *stratifying]):
        form = Form.CATEGORIES if name in as_codes or name not in adjusting else Form.AUTO
        covariate = _read_column(data, name, form)
        present = present & (covariate.codes >= 0)
        if covariate.side is not None and (beyond := (covariate.side != 0) & ~blank).any():
            censored[str(name)] = beyond
        seen = covariate if observed is None else _read_column(observed, name, form)
        values, levels, widths[name] = _code_column(covariate, seen, blank)
        if logged := transforms.get(str(name)):
            if covariate.categorical:
                raise InputError(
                    f"{quote(name)} holds categories, which have no logarithm.",
                    Remedy("leave it unlogged", "transform"),
                )
            if levels is None:
                values = TRANSFORMS[logged].of(values, name, data.variables["subject"].values)
        coded[name] = CodedCovariate(str(name), values, levels, range(0))

    numbers = {name: each for name, each in coded.items() if each.levels is None}
    rows = np.flatnonzero(~np.any([~present, *censored.values()], axis=0))
    if curves is not None and len(rows):
        free = {each.name: each.values for name, each in numbers.items() if name not in stratifying}
        learned = curves.learn(free, rows, sum(widths.values()))
        for name, each in numbers.items():
            if curve := learned.get(each.name):
                coded[name], widths[name] = each._replace(curve=curve), curve.term.width
    markers = [name for name in numbers if name not in layout.covariate_names(data)]
    ordered, z, codes, indicators = _lay_out(coded, widths, stratifying, present)
    return Adjustment(ordered, z, codes, indicators, present, censored, markers)


def _lay_out(
    coded: dict[Any, CodedCovariate],
    widths: dict[Any, int],
    stratifying: list[Any],
    present: np.ndarray,
) -> tuple[list[CodedCovariate], np.ndarray, np.ndarray | None, Indicators]:
    """Give each covariate its columns, and each subject its stratum."""
    # A stratifying covariate's indicators are never spelled out, and come last.
    last = [name for name in stratifying if coded[name].levels is not None]
    ordered, z, start = [], [np.empty((0, len(present)))], 0
    for name in [*(name for name in coded if name not in last), *last]:
        each = coded[name] = coded[name]._replace(columns=range(start, start + widths[name]))
        ordered.append(each)
        start += widths[name]
        if each.curve:
            z.append(each.curve.columns(each.values))
        elif each.levels is None:
            z.append(each.values[None])
        elif name not in last:
            z.append(each.values == np.arange(1, 1 + widths[name])[:, None])
    codes, indicators = None, NO_INDICATORS
    if stratifying:
        codes = _number_strata([coded[name].values for name in stratifying], present)
        indicators = _place_indicators([coded[name] for name in last], codes, present)
    return ordered, np.concatenate(z), codes, indicators


def _read_column(data: xr.Dataset, name: Any, form: Form) -> Covariate:
    """Unlike a base model, a regression may be adjusted for an outcome."""
    if name in layout.covariate_names(data):
        if form != Form.CATEGORIES or layout.covariate(data, name).dtype.kind not in "bM":
            return read_covariate(data, name, form)
        found = layout.categories(data, name)  # Dates and Booleans keep their own labels.
        return Covariate(name, np.array(found.categories.tolist(), object), found.codes, form)
    if name not in labels(data, "outcome"):
        return read_covariate(data, name, form)
    values, censored = read_measurements(data, name, "covariate")
    covariate = Covariate.of(name, values, form, censored)
    if covariate.categorical and (levels := levels_of(data, name)):
        return covariate._replace(values=np.array(levels, object)[covariate.values.astype(int)])
    return covariate


def _code_column(
    covariate: Covariate, seen: Covariate, blank: np.ndarray
) -> tuple[np.ndarray, list[str] | None, int]:
    """The values, levels and number of columns. A constant is one category, with no column."""
    rows = np.flatnonzero(~blank & (seen.codes >= 0))
    sizes = np.bincount(seen.codes[rows], minlength=len(seen.values))
    if not len(rows):
        return np.zeros(len(blank), np.intp), [], 0
    if not seen.categorical and np.count_nonzero(sizes) > 1:
        numbers = np.append(covariate.values, np.nan)[np.where(blank, -1, covariate.codes)]
        return numbers, None, 1
    if (count := np.count_nonzero(sizes)) > MOST_CATEGORIES:
        raise InputError(
            f"Covariate {quote(seen.name)} has {count:,} categories "
            f"({quote_all(seen.values[sizes > 0], 3)}), and the limit is {MOST_CATEGORIES}. Is it "
            f"an identifier, or a number as text?",
            Remedy("cut it into a few classes"),
        )
    term = learn_term(seen.among(rows), np.ones(len(rows)))
    place = pd.Index(term.levels).get_indexer(pd.Index(covariate.values.tolist()))
    named = term.levels[: int(np.sum(sizes >= FEWEST_TO_NAME))]
    return np.append(place, -1)[covariate.codes], list(map(category_label, named)), term.width


def _number_strata(columns: list[np.ndarray], present: np.ndarray) -> np.ndarray:
    codes = np.zeros(len(present), np.intp)
    for column in columns:
        own, values = pd.factorize(column[present], sort=True)
        codes[present] = pd.factorize(codes[present] * len(values) + own, sort=True)[0]
    if codes.max() >= MOST_CATEGORIES:
        raise InputError(
            f"There are {codes.max() + 1:,} strata, and the limit is {MOST_CATEGORIES}.",
            Remedy("use fewer and larger strata", "strata"),
        )
    return codes


def _place_indicators(
    covariates: list[CodedCovariate], codes: np.ndarray, present: np.ndarray
) -> Indicators:
    term, size = np.full((len(covariates), codes.max() + 1), -1), 0
    for own, covariate in zip(term, covariates, strict=True):
        place = covariate.values[present]
        own[codes[present]] = np.where(place > 0, size + place - 1, -1)
        size += len(covariate.columns)
    return Indicators(term, size)


def dates_among(data: xr.Dataset, names: Collection[str]) -> list[str]:
    """Those of these covariates that hold dates or durations, and so enter as days."""
    own = layout.covariate_names(data)
    return [x for x in names if x in own and layout.covariate(data, x).dtype.kind in "mM"]


def category_label(value: Any) -> str:
    return str(as_entered(value))
