"""From the columns of a `Survey` to the coordinates that hold its design."""

import json
from typing import Any

import numpy as np
import pandas as pd

from concordwidgets.data.cells.words import MISSING, NameLookup, as_objects, key, text
from concordwidgets.data.column import Column
from concordwidgets.data.messages import quote, quote_all
from concordwidgets.data.roles.declared import Survey
from concordwidgets.data.roles.joining import Tables
from concordwidgets.data.roles.measurements import read_uncensored
from concordwidgets.data.survey import OWN_WEIGHT, STRATUM, UNIT, WEIGHT
from concordwidgets.runtime.errors import InputError, Remedy


def survey_coordinates(
    tables: Tables, survey: Survey, markers: dict[str, np.ndarray], has_outcome: np.ndarray
) -> dict[str, Any]:
    if not isinstance(survey, Survey):
        raise TypeError("survey must be a cw.Survey(weights=, strata=, psu=).")
    sources = {"weights": survey.weights, "strata": survey.strata, "psu": survey.psu}
    given = {role: tables.column(source) for role, source in sources.items() if source is not None}
    subjects = len(tables.subjects)
    weight = (
        _read_weights(given["weights"], has_outcome) if "weights" in given else np.ones(subjects)
    )
    stratum, strata = np.zeros(subjects, np.int64), as_objects(["all"])
    if "strata" in given:
        stratum, strata = _number_labels(given["strata"], "gives no stratum")
    psu = np.arange(subjects)
    if "psu" in given:
        psu = _number_labels(given["psu"], "gives no sampling unit")[0]

    # Units are nested: unit 1 of one stratum is not unit 1 of another.
    units, unit = np.unique(stratum * subjects + psu, return_inverse=True)
    sizes = np.bincount(units // subjects)
    if (sizes < 2).any():
        where = "The survey"
        if "strata" in given:
            lonely = quote_all(strata[sizes < 2])
            where = f"In column {quote(given['strata'].name)}, the stratum {lonely}"
        raise InputError(
            f"{where} has only one sampling unit, so its variance cannot be estimated.",
            Remedy("open the survey's whole table and choose the subgroup afterwards"),
            Remedy("merge that stratum with a similar one, keeping their units apart"),
        )
    columns = {role: text(given[role].name) if role in given else None for role in sources}
    record = {"columns": columns, "strata": strata.tolist(), "units": sizes.tolist()}
    number = unit - (np.cumsum(sizes) - sizes)[stratum]
    coords = {
        WEIGHT: ("subject", weight, {"survey": columns["weights"] or ""}),
        STRATUM: ("subject", strata[stratum], {"survey": columns["strata"] or ""}),
        UNIT: ("subject", number, {"survey": json.dumps(record)}),
    }
    return coords | _own_weights(tables, survey, markers, has_outcome)


def _own_weights(
    tables: Tables, survey: Survey, markers: dict[str, np.ndarray], has_outcome: np.ndarray
) -> dict[str, Any]:
    if not survey.marker_weights:
        return {}
    names, values = NameLookup(markers), list(markers.values())
    source_of = np.full(len(markers), "", object)
    stored: dict[bytes, str] = {}  # markers of one subsample share a coordinate
    coords: dict[str, Any] = {OWN_WEIGHT: ("biomarker", source_of)}
    for marker, source in survey.marker_weights.items():
        place, column = names.place(marker, "biomarker"), tables.column(source)
        weight = _read_weights(column, has_outcome & ~np.isnan(values[place]))
        name = stored.setdefault(weight.tobytes(), f"{WEIGHT}_{len(stored) + 1}")
        coords[name] = ("subject", weight, {"survey": text(column.name)})
        source_of[place] = name
    return coords


def _read_weights(column: Column, needed: np.ndarray) -> np.ndarray:
    weight = read_uncensored(column).value
    column.refuse((weight < 0) | (weight == np.inf), "is not a weight of zero or more")
    column.refuse(
        np.isnan(weight) & needed,
        "gives no weight",
        Remedy("give a subject who is outside the sample a weight of 0"),
    )
    if not (weight > 0).any():
        raise InputError(f"The weights in column {quote(column.name)} are zero for every subject.")
    return np.nan_to_num(weight)


def _number_labels(column: Column, fault: str) -> tuple[np.ndarray, np.ndarray]:
    """Each subject's number among the column's labels, and the labels."""
    column.refuse(column.each(lambda cell: key(cell) in MISSING and key(cell) != "na"), fault)
    places, cells = column.distinct
    numbers, labels = pd.factorize(as_objects(map(text, cells[:-1])), sort=True)
    return numbers[places], labels
