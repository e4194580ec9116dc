"""Which of a second cohort's columns stand for a model's predictors, and how each is recoded."""

import re
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.models.adapt import Predictor, guess_classes, list_predictors
from concordwidgets.analysis.models.inputs import read_grades
from concordwidgets.analysis.models.matching import find_labels
from concordwidgets.data import layout
from concordwidgets.data.cells.numbers import is_number
from concordwidgets.data.cells.words import key
from concordwidgets.data.messages import as_entered
from concordwidgets.output import formats
from concordwidgets.widgets.model import subgroups
from concordwidgets.widgets.model.steps import Step, call

# The settings that say how a cohort is recoded, by the option of `cw.adapt` that each gives.
SETTINGS = {name: f"cohort_{name}" for name in ("names", "classes", "labels", "factors")}
MOST_LABELS = 12  # A column of numbers with more values is a measurement.


def suggest_column(name: Any, columns: Collection[Any], taken: Collection[Any] = ()) -> Any:
    """Find the column of this name, or else the only one whose name holds all of its words."""
    if name in columns:
        return name
    words, free = _words(name), [column for column in columns if column not in taken]
    same = [column for column in free if _words(column) == words]
    alike = same or [column for column in free if words and words < _words(column)]
    return alike[0] if len(alike) == 1 else None


def _words(name: Any) -> set[str]:
    return set(re.findall(r"[^\W_]+", key(name)))


def choose_columns(
    predictors: Collection[Any], columns: Collection[Any], chosen: Mapping[Any, Any]
) -> dict[Any, Any]:
    """Give each predictor the column that the user chose, or a suggestion, or None."""
    taken = {*predictors, *chosen.values()}
    return {
        name: chosen[name] if chosen.get(name) in columns else suggest_column(name, columns, taken)
        for name in predictors
    }


def columns_of(data: xr.Dataset) -> dict[Any, None]:
    """A dataset's covariates and markers, in order."""
    return dict.fromkeys([*layout.covariate_names(data), *data.get_index("biomarker")])


def values_of(data: xr.Dataset, name: Any) -> pd.Series:
    """A covariate or a marker, with a marker's grades as their words."""
    values = pd.Series(subgroups.values_of(data, name))
    if grades := read_grades(data, [name]).get(name):
        return values.map({number: label for label, number in grades.items()})
    return values


def unknown_labels(predictor: Predictor, values: pd.Series) -> dict[Any, int]:
    """Count a column's labels that the model does not know. Empty if it holds measurements."""
    counts = subgroups.category_counts(values, MOST_LABELS)
    if not predictor.labels:  # The model takes a number, so only words are unknown.
        return {label: n for label, n in counts.items() if not is_number(label)}
    places = find_labels(list(counts), predictor.labels)
    return {label: n for (label, n), place in zip(counts.items(), places, strict=True) if place < 0}


def needs_classes(predictor: Predictor, values: pd.Series) -> bool:
    """Whether the model takes in classes what is a measurement here."""
    is_measured = values.dtype.kind in "fiu" and values.nunique() > MOST_LABELS
    return len(predictor.labels) > 1 and is_measured


def suggest_classes(predictor: Predictor) -> dict[Any, str | None]:
    return guess_classes(predictor.labels) or dict.fromkeys(predictor.labels)


def adapt_cohort(model: Step, cohort: Step, chosen: Mapping[str, Mapping[Any, Any]]) -> Step:
    """Give the step that puts the cohort in the model's terms. `chosen` is by option of `adapt`."""
    data, predictors = cohort.run(), list_predictors(model.run())
    columns = choose_columns(predictors, columns_of(data), chosen["names"])
    for name in np.atleast_1d(model.run()["outcome"].values).tolist():
        own = chosen["names"].get(name, name)
        columns = {name: own if own in data.get_index("outcome") else None} | columns
    if lacking := [name for name, column in columns.items() if column is None]:
        raise ValueError(
            f"The second cohort has no {formats.listing(lacking)}. Choose its column above."
        )

    options: dict[str, dict[Any, Any]] = {option: {} for option in SETTINGS}
    options["names"] = {name: column for name, column in columns.items() if column != name}
    moves = False  # whether a marker of the model is a covariate here
    for name, predictor in predictors.items():
        moves |= predictor.is_marker and not subgroups.is_marker(data, columns[name])
        if not predictor.labels and name in chosen["factors"]:
            options["factors"][name] = chosen["factors"][name]
        if not predictor.labels and name not in chosen["labels"]:
            continue
        values = values_of(data, columns[name])
        if needs_classes(predictor, values):
            options["classes"][name] = chosen["classes"].get(name) or suggest_classes(predictor)
        elif labels := chosen["labels"].get(name):
            present = set(map(as_entered, values.dropna().unique()))
            if labels := {old: new for old, new in labels.items() if old in present}:
                options["labels"][name] = labels
    options = {option: given for option, given in options.items() if given}
    return call("adapted", "adapt", model, cohort, **options) if options or moves else cohort
