"""A regression's tidy tables: a row for each fit, term, group of exposure or approach."""

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.oakes.provenance import OakesProvenance, variables_of_terms
from concordwidgets.engine.privacy import FEWEST_TO_NAME
from concordwidgets.output.results import Grid, labels_of

_SLOPE = ("slope", "slope_se", "slope_low", "slope_high", "p", "p_adjusted", "intercept")
_COMPLETE = tuple(f"complete_case_{part}" for part in ("slope", "se", "low", "high"))
_TESTS = ("agreement_p", "trend_p", "nonlinear_p", "interaction_p", "interaction_p_adjusted")
_TERM = ("coefficient", *(f"coefficient_{part}" for part in ("se", "low", "high", "p")))
_GROUP = ("from", "to", "n", "censored", "difference", "se", "low", "high", "p")
_SENSITIVITY = ("slope", "se", "low", "high", "p", "n", "note")


def grid_of(result: xr.Dataset, *dims: str) -> Grid:
    """The result on the dimensions of its fits, and then on `dims`."""
    return Grid(result, "response", "predictor", *OakesProvenance.of(result).repeated_along, *dims)


def fits(result: xr.Dataset) -> pd.DataFrame:
    """A row for each regression."""
    grid = grid_of(result)
    columns = [*grid.kept(["modelled"]), *_SLOPE]
    columns += [*grid.kept(["ratio", "ratio_low", "ratio_high"]), *_COMPLETE, *grid.kept(_TESTS)]
    columns += [
        "n",
        "n_censored",
        *grid.kept(["n_covariate_censored", "n_used"]),
    ]
    return grid.frame([*columns, "method", "reason", "note"], grid.present("n"))


def models(result: xr.Dataset) -> pd.DataFrame:
    """Tabulate a result that has several adjustment sets."""
    if not OakesProvenance.of(result).models:
        raise ValueError(
            'This table needs the result of cw.oakes(..., covariates={"Model 1": [...], ...}).'
        )
    return fits(result)


def terms(result: xr.Dataset) -> pd.DataFrame:
    """A row for each term of each regression, but for categories of very few subjects."""
    grid, made = grid_of(result, "term"), OakesProvenance.of(result)
    kept = grid.present("n") & ~small_categories(result)
    variables, levels = variables_of_terms(result)
    kept &= ~np.isin(variables, list(made.curves or ())) | (levels == "")  # Bends say little.
    if made.models:
        in_all = ~np.isin(variables, list(made.coding or ())) | np.isin(variables, made.strata)
        kept &= [in_all | np.isin(variables, made.models[name]) for name in grid.labels["fit"]]
    table = grid.frame([*_TERM, "complete_case_coefficient", "note"], kept)
    # A covariate that is also the predictor is in the model only as that.
    again = (
        (table["term"] == table["predictor"]) & table["coefficient"].isna() & (table["note"] == "")
    )
    return table[~again].reset_index(drop=True)


def small_categories(result: xr.Dataset) -> np.ndarray:
    """The terms that would tell of a few subjects' responses, which results of 0.1.0 can hold."""
    grid = grid_of(result, "term")
    few = np.isnan(grid["coefficient_se"]) & ~np.isnan(grid["coefficient"])
    if "term_subjects" in result.coords:
        few = few | (grid["term_subjects"] < FEWEST_TO_NAME)
    return few & (variables_of_terms(result)[1] != "")


def groups(result: xr.Dataset) -> pd.DataFrame:
    """A row for each group of exposure in each regression."""
    if "trend_p" not in result:
        raise ValueError("This table needs the result of cw.oakes(..., groups=4).")
    grid = grid_of(result, "exposure_group")
    columns = [*(f"group_{part}" for part in _GROUP), "trend_p", "trend_p_adjusted", "note"]
    # A fit with no groups keeps one row, for its note.
    lone = np.isnan(grid["trend_p"]) & (labels_of(result, "exposure_group") == 1)
    table = grid.frame(columns, grid.present("n") & (pd.notna(grid["group_n"]) | lone))
    table.loc[table["group_se"].notna(), "note"] = ""  # It is about the line.
    table.loc[table["group_se"].isna(), "group_difference"] = np.nan  # It is one subject's.
    return table


def sensitivity(result: xr.Dataset) -> pd.DataFrame:
    """A row for each way of handling the censored values, in each regression that has some."""
    if "sensitivity_slope" not in result:
        raise ValueError("This table needs the result of cw.oakes(..., sensitivity=True).")
    grid = grid_of(result, "approach")
    needed = (grid["n_censored"] > 0) | (grid.labels["approach"] == "main")
    if OakesProvenance.of(result).family != "gaussian":  # It has no likelihood.
        needed = needed & (grid.labels["approach"] != "likelihood")
    columns = [*(f"sensitivity_{part}" for part in _SENSITIVITY), "method"]
    table = grid.frame(columns, grid.present("n") & needed)
    table["method"] = table["method"].where(table["approach"] == "main", table["approach"])
    table["biased"] = table["approach"] == "substitution"
    return table.rename(columns={"sensitivity_note": "note"})
