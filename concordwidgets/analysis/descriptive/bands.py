"""The bands of a column: which subjects share a curve, in every imputation."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.descriptive import classes
from concordwidgets.analysis.descriptive.classes import FEWEST_DESCRIBED, MOST_CLASSES
from concordwidgets.analysis.descriptive.curves import Curves, Distributions
from concordwidgets.analysis.descriptive.grouping import read_levels
from concordwidgets.analysis.descriptive.markers import Marker, iterate_markers
from concordwidgets.analysis.descriptive.result import (
    Found,
)
from concordwidgets.analysis.descriptive.sample import Described
from concordwidgets.data.messages import as_entered, quote
from concordwidgets.engine.descriptive.classes import UNKNOWN
from concordwidgets.engine.inference.sampling import Sampling
from concordwidgets.runtime.errors import InputError, Remedy

Values: TypeAlias = Marker | pd.Categorical


class Column(NamedTuple):
    """A column whose groups are described, as it was observed and in each imputation."""

    name: Hashable
    observed: Values
    imputations: Sequence[Values]


def read_columns(
    observed: xr.Dataset, datasets: list[xr.Dataset], names: Any, cuts: Mapping[Hashable, Any]
) -> Iterator[Column]:
    """The named columns, or with no names every marker."""
    sources = [observed, *datasets] if len(datasets) > 1 else [observed]
    if not len(names):
        for markers in zip(*map(iterate_markers, sources), strict=True):
            yield Column(markers[0].name, markers[0], markers[-len(datasets) :])
    for name in names:
        if name in observed.get_index("outcome") and name not in observed.get_index("biomarker"):
            raise InputError(
                f"{quote(name)} is an outcome. Groups must be known at the start of follow-up.",
                Remedy("choose a marker or a covariate", "by"),
            )
        values = [read_levels(each, name, to_cut=name in cuts) for each in sources]
        yield Column(name, values[0], values[-len(datasets) :])


def _classify(
    column: Column, subjects: np.ndarray, weight: np.ndarray, groups: int, cuts: np.ndarray | None
) -> tuple[list[np.ndarray], list[str], int]:
    """Each imputation's class of each of the `subjects`, the classes' names, and how many subjects
    have a value but no class. The classes come from the observed values, so all share them."""
    if isinstance(observed := column.observed, pd.Categorical):
        sizes = np.bincount(observed.codes[subjects] + 1, minlength=len(observed.categories) + 1)[
            1:
        ]
        kept = observed.categories[sizes >= FEWEST_DESCRIBED]  # A smaller one is not even named.
        if not 2 <= len(kept) <= MOST_CLASSES:
            raise InputError(
                f"Curves need 2 to {MOST_CLASSES} categories of {FEWEST_DESCRIBED} subjects or "
                f"more, and there are {len(kept):,}."
            )
        codes = [kept.get_indexer(np.asarray(each)[subjects]) for each in column.imputations]
        unplaced = int(sizes[sizes < FEWEST_DESCRIBED].sum())
        return codes, [str(as_entered(each)) for each in kept], unplaced

    labels: list[str] = []
    found, unplaced = [], 0
    for marker in (observed, *column.imputations) if column.imputations[1:] else [observed]:
        known = ~np.isnan(marker.values[subjects])
        if np.count_nonzero(known) < 2 * FEWEST_DESCRIBED:
            raise InputError(
                f"Fewer than {2 * FEWEST_DESCRIBED} subjects have both the marker and the outcome."
            )
        bounds, own_weight = marker.bounds(subjects[known]), weight[subjects[known]]
        cuts = bounds.even_cuts(groups, own_weight) if cuts is None else cuts
        band = np.full(len(subjects), UNKNOWN)
        band[known], own_labels = classes.cut(bounds, own_weight, groups, cuts)
        labels, unplaced = labels or own_labels, int(np.sum(band[known] == UNKNOWN))
        found.append(band)
    return found[-len(column.imputations) :], labels, unplaced


def split_subjects(
    column: Column, sample: Described, groups: int, cuts: np.ndarray | None
) -> dict[str, list[np.ndarray] | None]:
    """For each class of `within`, whether each subject is in it, in each imputation."""
    weight = sample.sampling(column.name).case_weights
    subjects = np.flatnonzero(sample.present & (weight > 0))
    try:
        bands, labels, _ = _classify(column, subjects, weight, groups, cuts)
    except InputError as why:
        problem = f"{quote(column.name)} gives no classes. {why.problem}"
        raise InputError(problem, *why.remedies) from None
    codes = np.full((len(bands), len(weight)), UNKNOWN)
    codes[:, subjects] = bands
    return {label: list(codes == k) for k, label in enumerate(labels)}


def describe_bands(
    column: Column,
    outcome: Curves | Distributions,
    inside: list[np.ndarray] | None,
    sampling: Sampling,
    groups: int,
    cuts: np.ndarray | None,
) -> Found:
    """One outcome in the bands of one column, or only a note on why there are none."""
    weight = sampling.case_weights
    subjects = (
        outcome.order if sampling.weight is None else outcome.order[weight[outcome.order] > 0]
    )
    try:
        codes, labels, unplaced = _classify(column, subjects, weight, groups, cuts)
        if inside is not None:
            codes = [np.where(x[subjects], y, UNKNOWN) for x, y in zip(inside, codes, strict=True)]
        imputations = [[subjects[band == k] for k in range(len(labels))] for band in codes]
        sizes = np.array([[len(members) for members in bands] for bands in imputations])
        if sizes.min() < FEWEST_DESCRIBED:
            small = labels[sizes.min(axis=0).argmin()]
            raise InputError(f"The group {small} has fewer than {FEWEST_DESCRIBED} subjects.")
        found = outcome.describe(imputations, sampling)
    except InputError as reason:
        return {"note": reason.problem}
    notes = []
    if unplaced and isinstance(column.observed, Marker):
        notes.append(f"Left out: {unplaced:,} with a limit that leaves their group open.")
    elif unplaced:
        notes.append(f"Left out: {unplaced:,} in categories of under {FEWEST_DESCRIBED} subjects.")
    if not all(map(sampling.has_variance, imputations[0])):
        notes.append("A group that lies in fewer than five clusters has no interval.")
    return found | {"label": labels, "n": sizes.mean(axis=0).round(), "note": " ".join(notes)}
