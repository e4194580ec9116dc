"""The covariates and strata of a regression, as terms of its model."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.oakes.inputs import (
    Names,
    distinct,
    labels,
    levels_of,
    measured,
    refuse_infinite,
)
from concordwidgets.analysis.oakes.provenance import Coding
from concordwidgets.analysis.oakes.transforms import TRANSFORMS
from concordwidgets.data import layout
from concordwidgets.data.messages import listed, plain, shown, unknown
from concordwidgets.engine.oakes.sample import NO_INDICATORS, Indicators
from concordwidgets.runtime.errors import InputError, Remedy

MOST_CATEGORIES = 100


class Adjustment(NamedTuple):
    coding: Coding  # In the order of the terms: those of `z`, and then the indicators.
    z: np.ndarray  # (term, subject)
    strata: np.ndarray | None
    indicators: Indicators
    present: np.ndarray  # Whether a subject has every covariate, if only as a limit.
    censored: dict[str, np.ndarray]  # For each covariate that is, in which subjects.
    term_subjects: list[int]  # How many are in each term's category; for a number, all.
    markers: dict[Any, int]  # The row of `z` of each covariate that could be a predictor too.

    @property
    def terms(self) -> list[str]:
        return [term for each in self.coding.items() for term in term_names(*each)]


def read_adjustment(
    data: xr.Dataset,
    covariates: Names,
    strata: Names,
    categorical: Names,
    transforms: Mapping[str, str],
    blank: np.ndarray,
) -> Adjustment:
    """Strata are adjusted for too: were they not, their effects would bias the slope.

    `blank` rows are in no fit, as after `where`. A category of theirs must not be the reference.
    """
    adjusting, stratifying, as_codes = map(distinct, (covariates, strata, categorical))
    for name in as_codes:
        if name not in adjusting and name not in stratifying:
            raise InputError(
                f"{shown(name)} is named as categorical, but is not a covariate of the model.",
                Remedy("add it", "covariates"),
            )
    subjects, present = data.variables["subject"].values, ~blank
    numbers, groups, censored = {}, {}, {}
    for name in distinct([*adjusting, *stratifying]):
        values, beyond = _read(data, name, name in as_codes or name not in adjusting)
        if (beyond & ~blank).any():
            censored[str(name)] = beyond
        present = present & ~pd.isna(values)
        if isinstance(values, pd.Categorical):
            groups[name] = _occurring(name, values, blank)
            continue
        values = np.where(blank, np.nan, values)
        refuse_infinite(values, f"Covariate {shown(name)}", subjects)
        logged = transforms.get(str(name))
        numbers[name] = TRANSFORMS[logged].of(values, name, subjects) if logged else values
    for name in groups:
        if str(name) in transforms:
            raise InputError(
                f"{shown(name)} holds categories, which have no logarithm.",
                Remedy("leave it unlogged", "transform"),
            )

    # A stratifying covariate's indicators are never spelled out, and come last.
    last = [name for name in stratifying if name in groups]
    coding: dict[str, list[str] | None] = {}
    z, markers = [np.empty((0, len(blank)))], {}
    sizes: list[int] = []
    for name in [*(name for name in adjusting if name not in last), *last]:
        if name in numbers:
            coding[str(name)] = None
            if name not in layout.covariate_names(data):
                markers[name] = len(sizes)
            z.append(numbers[name][None])
            sizes.append(int(present.sum()))
            continue
        coding[str(name)] = known = [category(value) for value in groups[name].categories]
        sizes += np.bincount(groups[name].codes[present], minlength=len(known))[1:].tolist()
        if name not in last:
            z.append(groups[name].codes == np.arange(1, len(known))[:, None])
    codes, indicators = None, NO_INDICATORS
    if stratifying:
        codes = _strata([(groups | numbers)[name] for name in stratifying], present)
        indicators = _indicators([groups[name] for name in last], codes, present)
    terms = np.concatenate(z)
    return Adjustment(coding, terms, codes, indicators, present, censored, sizes, markers)


def _read(data: xr.Dataset, name: Any, as_codes: bool) -> tuple[Any, np.ndarray]:
    """Numbers or a Categorical, and which of them are censored."""
    others = [*labels(data, "biomarker"), *labels(data, "outcome")]
    if name not in layout.covariate_names(data) and name in others:
        values, censored = measured(data, name, "covariate")
        if not as_codes:
            return values, censored
        if levels := levels_of(data, name):
            codes = np.nan_to_num(values, nan=-1).astype(int)
            return pd.Categorical.from_codes(codes, pd.Index(levels)), censored
        return pd.Categorical(values), censored
    values = layout.covariate(data, name)
    if values.dtype.kind in "mM":
        raise InputError(
            f"Covariate {shown(name)} holds dates or durations.", Remedy("make it a number")
        )
    numeric = values.dtype.kind in "fiub" and not as_codes
    return values if numeric else layout.categories(data, name), np.zeros(len(values), bool)


def _occurring(name: Any, values: pd.Categorical, blank: np.ndarray) -> pd.Categorical:
    codes = np.where(blank, -1, values.codes)
    values = pd.Categorical.from_codes(codes, values.categories).remove_unused_categories()
    if len(found := values.categories) > MOST_CATEGORIES:
        raise InputError(
            f"Covariate {shown(name)} has {len(found):,} categories ({listed(found, 3)}), and the "
            f"limit is {MOST_CATEGORIES}. Is it an identifier, or a number as text?",
            Remedy("cut it into a few classes"),
        )
    return values


def _strata(columns: list[Any], present: np.ndarray) -> np.ndarray:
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


def _indicators(
    columns: list[pd.Categorical], codes: np.ndarray, present: np.ndarray
) -> Indicators:
    term, size = np.full((len(columns), codes.max() + 1), -1), 0
    for own, column in zip(term, columns, strict=True):
        place = column.codes[present].astype(np.intp)
        own[codes[present]] = np.where(place > 0, size + place - 1, -1)
        size += max(len(column.categories) - 1, 0)
    return Indicators(term, size)


def category(value: Any) -> str:
    return str(plain(value))


def term_names(name: str, categories: list[str] | None) -> list[str]:
    return [name] if categories is None else [f"{name}={each}" for each in categories[1:]]


def encode(name: str, values: np.ndarray, categories: list[str] | None) -> np.ndarray:
    """A covariate's terms at new values: itself, or an indicator of each category but the first."""
    if categories is None:
        return np.asarray(values, np.float64)[None]
    codes, found = pd.factorize(values)
    for value in found:
        if category(value) not in categories:
            raise unknown(f"{name!r} value", value, categories)
    places = np.array([*(categories.index(category(value)) for value in found), -1])[codes]
    return np.where(places < 0, np.nan, places == np.arange(1, len(categories))[:, None])
