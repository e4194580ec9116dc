"""A cohort's Table 1 as text, which a model carries so that two cohorts can stand side by side."""

import json
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.descriptive.classes import FEWEST_DESCRIBED
from concordwidgets.analysis.descriptive.describe import CATEGORY, QUARTILES, describe
from concordwidgets.analysis.study.options import Options
from concordwidgets.data import layout
from concordwidgets.data.survey import design_variables

MOST_VARIABLES = 40  # The table of a larger model has its first ones.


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
    cohort = data.drop_vars(unused).sel(outcome=[outcome], biomarker=markers or known[:1])
    rows = describe(
        cohort.isel(subject=subjects),
        weights=next(iter(options.weights), None),
        categorical=[name for name in categorical if name in variables and name not in markers],
    ).reset_index()
    rare = (rows["kind"] == CATEGORY) & (rows["n"] < FEWEST_DESCRIBED)
    rows = rows[rows["variable"].isin([*variables, outcome]) & ~rare].copy()
    # Where a quartile lies beyond a detection limit, the table prints that limit.
    rows["min"] = rows["min"].where(rows["q1"] == -np.inf)
    rows["max"] = rows["max"].where(rows["q3"] == np.inf)
    for name in (*QUARTILES, "median_follow_up"):
        rows[name] = [float(f"{value:.4g}") for value in rows[name]]
    counts = rows.select_dtypes("Int64").columns
    return json.dumps(rows.astype(dict.fromkeys(counts, float)).to_dict("list"))


def read_description(text: Any) -> pd.DataFrame:
    """Give back the rows; none if the cohort was not described."""
    return pd.DataFrame(json.loads(text) if isinstance(text, str) and text else {})
