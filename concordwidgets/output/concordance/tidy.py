"""Results as tidy DataFrames, whose columns keep the names of the result's variables."""

import json

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.output.results import SETTINGS, Grid

C = ("c", "c_se", "c_low", "c_high", "c_p", "c_df", "direction", "direction_declared")
FOLLOW_UP = ("n", "events", "effective_events", "horizon_used", "at_risk")
RANK = ("in_best_set", "rank", "rank_low", "rank_high")
TEST = ("delta", "delta_se", "delta_low", "delta_high", "statistic", "df", "p", "p_adjusted")


def markers(result: xr.Dataset) -> pd.DataFrame:
    """A row for each marker and outcome."""
    grid = Grid(result, *SETTINGS, "biomarker")
    ranks = RANK if "rank" in result else ()
    return grid.frame([*C, *ranks, *FOLLOW_UP, "note"], pd.notna(grid["note"]))


def ranking(result: xr.Dataset) -> pd.DataFrame:
    """The same, best first within each outcome."""
    frame = markers(result)
    cell = frame.groupby([dim for dim in SETTINGS if dim in frame], sort=False).ngroup()
    return frame.iloc[np.lexsort((frame["rank"], cell))].reset_index(drop=True)


def winners(result: xr.Dataset) -> pd.DataFrame:
    """A row for each outcome."""
    grid = Grid(result, *SETTINGS)
    frame = grid.frame(["winner", "winner_c", "winner_c_corrected", "global_p", "rank_note"])
    return frame.rename(columns={"rank_note": "note"}).dropna(subset="winner")


def pairs(result: xr.Dataset) -> pd.DataFrame:
    """A row for each distinct pair and outcome."""
    grid = Grid(result, *SETTINGS, "biomarker", "versus")
    keep = grid.distinct("biomarker", "versus")
    frame = grid.frame(["pair_n", "pair_c", *TEST, "pair_note"], keep)
    frame.insert(list(frame).index("delta"), "versus_pair_c", frame["pair_c"] - frame["delta"])
    meanings = pd.Index(["", *json.loads(result["pair_note"].attrs["meanings"])[1:]])
    frame["note"] = meanings.take(frame.pop("pair_note").to_numpy(int))
    return frame


def contrasts(result: xr.Dataset) -> pd.DataFrame:
    """A row for each marker and distinct pair of outcomes or groups."""
    across = result.attrs["across"]
    others = [dim for dim in SETTINGS if dim != across]
    grid = Grid(result, *others, across, f"versus_{across}", "biomarker")
    keep = grid.distinct(across, f"versus_{across}")
    frame = grid.frame(["c", *TEST], keep)
    frame.insert(list(frame).index("delta"), "versus_c", frame["c"] - frame["delta"])
    frame["note"] = np.where(frame["p"].isna(), "No test: a C or its error is missing.", "")
    return frame


def covariances(result: xr.DataArray) -> pd.DataFrame:
    """A row for each entry of the matrix."""
    first = (*SETTINGS, "biomarker")
    grid = Grid(result.to_dataset(name="covariance"), *first, *(f"{dim}_2" for dim in first))
    return grid.frame(["covariance"])


def follow_up(result: xr.Dataset) -> pd.DataFrame:
    """A row for each outcome."""
    return Grid(result, *SETTINGS).frame(FOLLOW_UP)


def weights(result: xr.Dataset) -> pd.DataFrame:
    """A row for each of an outcome's largest event weights."""
    grid = Grid(result, *SETTINGS, "place")
    return grid.frame(["largest_weight", "largest_share"], pd.notna(grid["largest_weight"]))


def censoring(result: xr.Dataset) -> pd.DataFrame:
    """A row for each point of each censoring curve."""
    grid = Grid(with_points(result), *SETTINGS, "curve", "point")
    keep = pd.notna(grid["time"]) & pd.notna(grid["censoring_survival"])
    return grid.frame(["time", "censoring_survival", "curve_at_risk"], keep).drop(columns="point")


def influences(result: xr.Dataset) -> pd.DataFrame:
    """A row for each influential subject or cluster."""
    return Grid(result, unit_of(result)).frame(["influence", "variance_share"])


def unit_of(result: xr.Dataset) -> str:
    """What a result of `influential` lists."""
    return "cluster" if "cluster" in result.coords else "subject"


def with_points(result: xr.Dataset) -> xr.Dataset:
    """A result of `diagnostics`, with the labels that its `point` dimension lacks."""
    return result.assign_coords(
        point=np.arange(result.sizes["point"]) if "point" in result.dims else 0
    )
