"""A cohort's Table 1 as text, which a model carries so that two cohorts can stand side by side."""

import json
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.descriptive.classes import FEWEST_DESCRIBED
from concordwidgets.analysis.descriptive.describe import CATEGORY, QUARTILES, describe
from concordwidgets.analysis.models.inputs import drop_covariates
from concordwidgets.analysis.study.axes import Variables
from concordwidgets.analysis.study.options import Options
from concordwidgets.analysis.study.study import Study
from concordwidgets.data import layout
from concordwidgets.data.messages import as_entered
from concordwidgets.data.survey import design_variables

MOST_VARIABLES = 40  # The table of a larger model has its first ones.
ROUNDED = (*QUARTILES, "median_follow_up")


def describe_cohort(
    data: xr.Dataset,
    outcome: Hashable,
    subjects: np.ndarray,
    variables: Sequence[Any],
    options: Options,
    categorical: Sequence[str] = (),
) -> str:
    """Describe one outcome and a model's `variables` in the subjects with these numbers.

    The text is the rows of `describe` as JSON. It has no extreme value and no rare category, and
    its quartiles have only the digits that are printed.
    """
    variables, known = list(variables)[:MOST_VARIABLES], data.get_index("biomarker")
    markers = [name for name in variables if name in known]
    needed = {*variables, *options.weights, *design_variables(data)}
    unused = [name for name in layout.covariate_names(data) if name not in needed]
    cohort = drop_covariates(data, unused).sel(outcome=[outcome], biomarker=markers or known[:1])
    table = describe(
        cohort.isel(subject=subjects),
        weights=next(iter(options.weights), None),
        categorical=[name for name in categorical if name in variables and name not in markers],
    )
    rows = []
    for name, values in zip(table.index, table.to_numpy(na_value=np.nan), strict=True):
        row = {"name": name, **dict(zip(table.columns, map(as_entered, values), strict=True))}
        is_rare = row["kind"] == CATEGORY and row["n"] < FEWEST_DESCRIBED
        if is_rare or row["variable"] not in [*variables, outcome]:
            continue
        # Where a quartile lies beyond a detection limit, the table prints that limit.
        row["min"] = row["min"] if row["q1"] == -np.inf else np.nan
        row["max"] = row["max"] if row["q3"] == np.inf else np.nan
        rows.append(row | {name: float(f"{row[name]:.4g}") for name in ROUNDED})
    return json.dumps(rows)


def describe_cohorts(
    data: xr.Dataset, study: Study, predictors: Sequence[Sequence[Any]], model: xr.Dataset | None
) -> Variables:
    """Give the variables that describe a validation's cohort and its model's, by outcome."""
    texts: dict[str, list[str]] = {"description": []}
    categorical = json.loads(model.attrs.get("categorical", "[]")) if model is not None else []
    for number, outcome in enumerate(study.outcomes):
        subjects = np.flatnonzero(study.present & data["response"][:, number].notnull().values)
        own, text = predictors[number], ""
        if len(subjects):
            text = describe_cohort(data, outcome, subjects, own, study.options, categorical)
        texts["description"].append(text)
        if model is not None:
            part = model.sel(outcome=outcome) if "outcome" in model.dims else model
            earlier = part["description"].item() if "description" in part else ""
            texts.setdefault("development_description", []).append(earlier)
            texts.setdefault("development_outcome", []).append(_record_outcome(part))
    return {name: xr.Variable(("outcome",), np.array(each)) for name, each in texts.items()}


def _record_outcome(part: xr.Dataset) -> str:
    """Write down how a model's own cohort defined one outcome, and its counts."""
    names = [name for name in (*layout.OUTCOME_COORDINATES, "n", "outcome_events") if name in part]
    record = {name: part[name].item() for name in names}
    delayed = json.loads(part.attrs.get("delayed_entry", "[]"))
    return json.dumps(record | {"delayed_entry": str(part["outcome"].item()) in delayed})


def read_description(text: Any) -> pd.DataFrame:
    """Give back the rows; none if the cohort was not described."""
    return pd.DataFrame(json.loads(text) if isinstance(text, str) and text else [])
