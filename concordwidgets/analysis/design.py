"""The study design, from the covariates that the options name."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.data.cells.words import as_list
from concordwidgets.data.layout import categories, covariate
from concordwidgets.data.messages import as_entered, quote_all
from concordwidgets.data.survey import survey_of
from concordwidgets.engine.inference.sampling import FEWEST_CLUSTERS, Sampling
from concordwidgets.runtime.errors import InputError, Remedy


def sampling_of(
    data: xr.Dataset, present: np.ndarray, weights: Any = None, cluster: Any = None
) -> Sampling:
    """The design of all subjects. Those who are not `present` need no values, and weigh nothing."""
    if survey := survey_of(data):
        for option, named in {"weights": as_list(weights), "cluster": as_list(cluster)}.items():
            if named:
                raise InputError(
                    f"The survey design gives the weights and units, so {quote_all(named)} cannot.",
                    Remedy("name none", option, f"{option}=None"),
                )
        unit, own = (
            survey.unit.astype(np.uint32),
            _scale_weights(survey.weight, present, "the survey"),
        )
        return Sampling(unit, survey.units, True, own, survey.stratum_of_unit)
    weight = _weight(data, present, as_list(weights))
    if not (names := as_list(cluster)):
        return Sampling(np.arange(len(present), dtype=np.uint32), len(present), weight=weight)
    present = present if weight is None else weight > 0
    unit, labels = classes(data, present, "cluster", names)
    if len(labels) < FEWEST_CLUSTERS:
        noun = "clusters" if len(labels) > 1 else "cluster"
        raise InputError(
            f"The cluster column {quote_all(names)} puts all {present.sum():,} subjects in "
            f"{len(labels)} {noun} ({quote_all(labels)}), and a standard "
            f"error needs at least {FEWEST_CLUSTERS}.",
            Remedy(
                "if these are a survey's units, numbered within its strata, set its design",
                "survey",
                "cw.dataset(..., survey=cw.Survey(weights, strata, psu))",
            ),
            Remedy("compare subjects within these few sites", "strata"),
        )
    return Sampling(unit.astype(np.uint32), len(labels), True, weight)


def recorded_design(data: xr.Dataset, sampling: Sampling, counted: np.ndarray) -> dict[str, Any]:
    """What a result's provenance says of the design, if the `counted` subjects were analysed."""
    facts: dict[str, Any] = {"subjects": int(np.count_nonzero(counted))}
    if survey := survey_of(data):
        own = {str(marker): name for marker, name in survey.columns["marker_weights"].items()}
        facts |= {"survey": survey.columns | {"marker_weights": own}, "survey_df": int(sampling.df)}
        return facts | {"clusters": sampling.units}
    if sampling.clustered:
        facts["clusters"] = len(np.unique(sampling.unit[counted]))
    return facts


def classes(
    data: xr.Dataset, present: np.ndarray, option: str, names: Sequence[str], named: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Each subject's number for its combination of `names` (0 if absent), and the labels in order.

    A label is the value itself if there is one column, unless it is to be `named`.
    """
    columns = [categories(data, name) for name in names]
    combined = np.zeros(np.count_nonzero(present), np.int64)
    for name, column in zip(names, columns, strict=True):
        if (missing := (column.codes < 0) & present).any():
            raise _refusal(data, option, name, "is missing", missing)
        combined = combined * len(column.categories) + column.codes[present]
        combined = pd.factorize(combined, sort=True)[0]
    first = np.flatnonzero(present)[np.unique(combined, return_index=True)[1]]
    codes = np.zeros(len(present), np.int64)
    codes[present] = combined
    values = [np.asarray(column[first]) for column in columns]
    if len(names) == 1 and not named:
        return codes, values[0]
    labels = [
        ", ".join(f"{name}={_label(value)}" for name, value in zip(names, row, strict=True))
        for row in zip(*values, strict=True)
    ]
    return codes, np.array(labels, dtype=object)


def _label(value: Any) -> Any:
    is_date = isinstance(value, np.datetime64)
    return np.datetime_as_string(value, "auto") if is_date else as_entered(value)


def _weight(data: xr.Dataset, present: np.ndarray, names: list[str]) -> np.ndarray | None:
    if not names:
        return None
    if len(names) > 1:
        raise InputError(f"Sampling weights are one covariate, not {quote_all(names)}.")
    column = covariate(data, names[0])
    weight = np.asarray(pd.to_numeric(column, errors="coerce"), np.float64)
    if column.dtype.kind in "mM":
        weight[:] = np.nan
    if (missing := pd.isna(column) & present).any():
        raise _refusal(data, "weights", names[0], "is missing", missing)
    faults = {"is not a finite number": ~np.isfinite(weight), "is negative": weight < 0}
    for fault, rows in faults.items():
        if (rows := rows & present).any():
            raise _refusal(data, "weights", names[0], f"{fault} ({quote_all(column[rows])})", rows)
    return _scale_weights(weight, present, repr(names[0]))


def _scale_weights(weight: np.ndarray, present: np.ndarray, source: str) -> np.ndarray:
    if not (present := present & (weight > 0)).any():
        raise InputError(f"The weights in {source} are zero for every subject.")
    return np.where(present, weight / weight[present].mean(), 0.0)


def _refusal(data: xr.Dataset, option: str, name: str, fault: str, rows: np.ndarray) -> InputError:
    role = {"by": "grouping", "censoring_by": "censoring group"}.get(option, option)
    return InputError(
        f"The {role} column {name!r} {fault} for subjects "
        f"{quote_all(data['subject'].values[rows])}.",
        Remedy("mend the values"),
        Remedy("leave those subjects out", "subgroup", "data.where(...)"),
    )
