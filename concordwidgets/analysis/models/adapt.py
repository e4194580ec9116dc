"""`adapt`: another cohort, put in the names, classes, labels and units that a model takes."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.models.final_model import read_models
from concordwidgets.analysis.models.inputs import (
    drop_covariates,
    read_grades,
    read_markers,
    refuse_subsamples,
)
from concordwidgets.analysis.models.matching import find_labels, grid_quantiles
from concordwidgets.data import layout
from concordwidgets.data.cells.words import as_objects
from concordwidgets.data.labels import LABELS_ATTR, UNITS_ATTR, Labels, read_labels
from concordwidgets.data.messages import as_entered, quote, quote_all, unknown
from concordwidgets.runtime.errors import InputError, Remedy

CHANGES_ATTR = "adapted"  # JSON: the sentences that say what was recoded
_UPPER_END = re.compile(r"(<=|≤|<)?\s*(-?\d*\.?\d+)")
_NUMBER = re.compile(r"(?<![\d.])-?\d*\.?\d+")


@dataclass(frozen=True)
class Predictor:
    """What a model needs to be told of one variable."""

    name: Any
    is_marker: bool
    labels: list[Any]  # its categories, grades or two codes; empty for a measurement
    unit: str
    median: float


def list_predictors(model: xr.Dataset) -> dict[Any, Predictor]:
    """Give the base and the kept markers of every outcome of a result of `combine`."""
    predictors = {}
    for final in filter(None, (final for _, final in read_models(model))):
        for name, reference in final.references.items():
            levels = next((term.levels for term in final.terms if term.name == name), ())
            labels = [as_entered(x) for x in reference.grades or levels or reference.codes]
            median = reference.median
            if reference.grid:
                median = float(grid_quantiles(reference.grid, np.array([0.5]))[0])
            predictors[name] = Predictor(name, name in final.grids, labels, reference.unit, median)
    return predictors


def guess_classes(labels: Sequence[Any]) -> dict[Any, str | None]:
    """Read each class's upper end from labels such as "<=20", "20-50" and ">50". Empty if not."""
    numbers = {label: [float(x) for x in _NUMBER.findall(str(label))] for label in labels}
    open_ended = [label for label in labels if re.search(r"[>≥+]", str(label))]
    if len(open_ended) != 1 or not all(0 < len(x) <= 2 for x in numbers.values()):
        return {}
    top = open_ended[0]
    ends = {label: x[-1] for label, x in numbers.items() if label != top}
    # ">50" leaves 50 to the class below. "≥50" and "50+" take it, unless that class stops at 49.
    is_strict = not re.search(r">(?!=)", str(top)) and max(ends.values()) == numbers[top][0]
    sign = "<" if is_strict else "<="
    classes: dict[Any, str | None] = {}
    for label, end in sorted(ends.items(), key=lambda each: each[1]):
        classes[label] = f"{'<' if re.search('<(?!=)', str(label)) else sign}{end:g}"
    return classes | {top: None}


def adapt(
    model: xr.Dataset,
    data: xr.Dataset,
    *,
    names: Mapping[Any, Any] | None = None,
    classes: Mapping[Any, Mapping[Any, Any]] | None = None,
    labels: Mapping[Any, Mapping[Any, Any]] | None = None,
    factors: Mapping[Any, float] | None = None,
) -> xr.Dataset:
    """Put another cohort in a model's own names, classes, labels and units.

    Every option is a dict by the model's name for the variable.

    Parameters
    ----------
    model
        From `combine`.
    data
        The other cohort, from `dataset`. A marker of the model may be a covariate here, or the
        other way round.
    names
        This cohort's name for an outcome or a predictor, as in ``{"size": "tumour_mm"}``.
    classes
        For a number that the model takes in classes, the upper end of each class, as in
        ``{"size": {"small": "<=20", "medium": "<=50", "large": None}}``.
    labels
        The model's label for some of this cohort's, as in ``{"sex": {1: "m", 2: "f"}}``.
    factors
        What to multiply by to reach the model's unit, as in ``{"bili": 1 / 17.1}``.

    Returns
    -------
    xarray.Dataset
        The cohort, for `predict`, and for `validate`, whose finding then says what was recoded.

    Notes
    -----
    A column is multiplied first, then cut, and then relabelled. Times need no factor: they are
    converted by their stated unit. An outcome under another name keeps that name as its label.

    References
    ----------
    Royston and Altman (2013). External validation of a Cox prognostic model: principles and
    methods. BMC Medical Research Methodology 13, 33.
    """
    data, predictors = layout.validate(data), list_predictors(model)
    outcomes = np.atleast_1d(model["outcome"].values).tolist()
    names, classes, labels, factors = (dict(x or {}) for x in (names, classes, labels, factors))
    for name in [*(set(names) - set(outcomes)), *classes, *labels, *factors]:
        if name not in predictors:
            raise unknown("predictor", name, predictors)
    own, of_model = read_labels(data), read_labels(model)
    shown_as, units, changes = dict(own.labels), dict(own.units), []

    refuse_subsamples(data, [names.get(name, name) for name in predictors])
    columns = {}
    for name, predictor in predictors.items():
        source = names.get(name, name)
        values, side = _read_column(data, source)
        units[str(name)] = own.units.get(str(source), "")
        shown_as[str(name)] = of_model.labels.get(str(name), "")
        if name in factors:
            values = _numbers(source, values) * _check_factor(name, factors[name])
            changes.append(f"The values of {quote(name)} were multiplied by {factors[name]:g}.")
            units[str(name)] = predictor.unit
        if name in classes:
            values = _cut(predictor, _numbers(source, values), side, classes[name])
            changes.append(f"The values of {quote(name)} were cut into the model's classes.")
            units[str(name)], side = "", None
        if labels.get(name):
            values = _relabel(predictor, values, labels[name])
            pairs = (f"{as_entered(old)} as {as_entered(new)}" for old, new in labels[name].items())
            changes.append(f"The values of {quote(name)} were recoded: {', '.join(pairs)}.")
        columns[name] = values, side

    renamed = {names[name]: name for name in outcomes if names.get(name, name) != name}
    data = _rename_outcomes(_put_columns(data, predictors, columns), renamed)
    for old, name in renamed.items():  # It may be defined otherwise, so it keeps its own words.
        shown_as[str(name)], units[str(name)] = own.label(old), own.units.get(str(old), "")
        shown_as.pop(str(old), None)
    kept = Labels(*({k: v for k, v in each.items() if v} for each in (shown_as, units)))
    data.attrs = {k: v for k, v in data.attrs.items() if k not in (LABELS_ATTR, UNITS_ATTR)}
    data.attrs |= kept.as_attrs() | ({CHANGES_ATTR: json.dumps(changes)} if changes else {})
    return layout.validate(data)


def _read_column(data: xr.Dataset, name: Any) -> tuple[np.ndarray, np.ndarray | None]:
    """Give a covariate or a marker with its limits. Grades come as their words."""
    covariates, markers = layout.covariate_names(data), data.get_index("biomarker")
    if name in covariates:
        return layout.covariate(data, name), None
    if name not in markers:
        remedy = Remedy("say which column it is", "names", f"names={{{quote(name)}: ...}}")
        raise unknown("covariate or marker", name, [*covariates, *markers], remedy)
    (values,), (side,) = read_markers(data, [name])
    if grades := read_grades(data, [name]).get(name):
        words = {number: label for label, number in grades.items()}
        return as_objects(words.get(value, np.nan) for value in values), None
    return values, side if side.any() else None


def _is_text(values: np.ndarray) -> bool:
    return values.dtype == object and any(isinstance(value, str) for value in pd.unique(values))


def _numbers(name: Any, values: np.ndarray) -> np.ndarray:
    if _is_text(values):
        examples = quote_all(pd.unique(values[pd.notna(values)]), 4)
        raise InputError(f"{quote(name)} must hold numbers here, but it holds {examples}.")
    return values.astype(np.float64)


def _check_factor(name: Any, factor: Any) -> float:
    if not 0 < float(factor) < np.inf:
        raise InputError(f"The factor of {quote(name)} must be above zero, not {factor!r}.")
    return float(factor)


def _cut(
    predictor: Predictor, values: np.ndarray, side: np.ndarray | None, classes: Mapping[Any, Any]
) -> np.ndarray:
    """Give each value the label of the lowest class whose upper end it is within."""
    ends = []
    for label, end in classes.items():
        typed = _UPPER_END.fullmatch(str(end).strip())
        if end is not None and not typed:
            raise InputError(
                f"The upper end of the class {quote(label)} is {quote(end)}.",
                Remedy("write a number, such as <=20 or <50"),
            )
        ends.append((float(typed[2]), typed[1] != "<") if typed else (np.inf, True))
    if len(set(ends)) < len(ends) or (np.inf, True) not in ends:
        raise InputError(
            f"The classes of {quote(predictor.name)} are not yet told apart.",
            Remedy("give every class but the highest its own upper end"),
        )
    if side is not None:  # "<5" lies just under 5.
        values = np.where(side == 0, values, np.nextafter(values, values + side))
    found = np.full(len(values), np.nan, object)
    for (end, is_included), label in sorted(zip(ends, classes, strict=True), reverse=True):
        found[values <= end if is_included else values < end] = _model_label(predictor, label)
    return found


def _relabel(predictor: Predictor, values: np.ndarray, labels: Mapping[Any, Any]) -> np.ndarray:
    codes, distinct = pd.factorize(values)
    new = [_model_label(predictor, label) for label in labels.values()]
    pairs = zip(distinct, find_labels(distinct.tolist(), list(labels)), strict=True)
    return as_objects([*(new[place] if place >= 0 else x for x, place in pairs), np.nan])[codes]


def _model_label(predictor: Predictor, label: Any) -> Any:
    if not predictor.labels and not isinstance(label, str):
        return label  # A number with several values, such as a score from 0 to 3.
    if (place := find_labels([label], predictor.labels)[0]) < 0:
        raise InputError(
            f"The model's {quote(predictor.name)} has no category {quote(label)}. It has "
            f"{quote_all(predictor.labels) or 'numbers'}."
        )
    return predictor.labels[place]


def _put_columns(
    data: xr.Dataset,
    predictors: Mapping[Any, Predictor],
    columns: Mapping[Any, tuple[np.ndarray, np.ndarray | None]],
) -> xr.Dataset:
    """Give the dataset these columns, in place of any that have their names."""
    data = drop_covariates(data, columns)
    grades = {k: v for k, v in layout.marker_grades(data).items() if k not in columns}
    markers = {}
    for name, (values, side) in columns.items():
        is_text = _is_text(values)
        if is_text:
            values = as_objects(np.nan if pd.isna(x) else str(as_entered(x)) for x in values)
        elif values.dtype == object:
            values = values.astype(np.float64)
        if not predictors[name].is_marker and side is None:
            key = layout.escape_name(str(name), {*layout.RESERVED, *data.variables})
            variable = xr.Variable("subject", values, {"covariate": name})
            data = data.assign_coords({key: variable})
            continue
        if is_text:  # The model matches grades by their words, so any numbering will do.
            codes, words = pd.factorize(values)
            values = np.where(codes < 0, np.nan, codes)
            grades[name] = layout.number_grades(words.tolist(), values)
        markers[name] = values.astype(np.float64), np.zeros(len(values)) if side is None else side

    others = [name for name in data.get_index("biomarker") if name not in columns]
    values, sides = (
        np.vstack([old, *(each[k] for each in markers.values())]).T
        for k, old in enumerate(read_markers(data, others))
    )
    attrs = {k: v for k, v in data.variables["marker"].attrs.items() if k != layout.GRADES_ATTR}
    attrs |= {layout.GRADES_ATTR: json.dumps(grades)} if grades else {}
    dims = layout.DIMENSIONS["marker"]
    variables = {"marker": xr.Variable(dims, values, attrs)}
    if "marker_censoring" in data.variables:
        kept_attrs = data.variables["marker_censoring"].attrs
        variables["marker_censoring"] = xr.Variable(dims, sides.astype(np.int8), kept_attrs)
    index = layout.as_index(as_objects([*others, *markers]))
    return data.reindex(biomarker=index).assign(variables)


def _rename_outcomes(data: xr.Dataset, renamed: Mapping[Any, Any]) -> xr.Dataset:
    known = data.get_index("outcome")
    for old in renamed:
        if old not in known:
            raise unknown("outcome", old, known)
    kept = [name for name in known if name in renamed or name not in renamed.values()]
    labels = layout.as_index(as_objects(renamed.get(name, name) for name in kept))
    return data.sel(outcome=kept).assign_coords(outcome=labels)
