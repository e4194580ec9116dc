"""Results as tidy DataFrames, whose columns keep the names of the result's variables."""

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.concordance.diagnostics import FEWEST_ON_A_CURVE
from concordwidgets.engine.concordance.notes import FEWEST_IN_A_GROUP
from concordwidgets.output.concordance.phrases import explain_no_pairs, pair_notes
from concordwidgets.output.results import SETTINGS, TEST, Grid, provenance, rows_of

C = ("c", "c_se", "c_low", "c_high", "c_p", "c_p_adjusted", "c_df")
DIRECTION = ("direction", "direction_declared")
FOLLOW_UP = ("n", "events", "effective_events", "horizon_used", "horizon_cut", "at_risk")
RANK = ("in_best_set", "rank", "rank_low", "rank_high")


def markers(result: xr.Dataset) -> pd.DataFrame:
    """A row for each marker and outcome."""
    grid = Grid(result, *SETTINGS, "biomarker")
    names = grid.kept([*C, *DIRECTION, *RANK, *FOLLOW_UP, "note"])
    return _without_few_events(grid.frame(names, grid.present("note", "n", *names)))


def _without_few_events(frame: pd.DataFrame) -> pd.DataFrame:
    """The events of a handful of subjects would tell of each one's status."""
    if "n" in frame and "events" in frame:
        frame["events"] = frame["events"].mask(frame["n"].between(1, FEWEST_IN_A_GROUP - 1))
    return frame


def ranking(result: xr.Dataset) -> pd.DataFrame:
    """The same, best first within each outcome."""
    frame = markers(result)
    if "rank" not in frame:
        return frame
    cell = frame.groupby([dim for dim in SETTINGS if dim in frame], sort=False).ngroup()
    return frame.iloc[np.lexsort((frame["rank"], cell))].reset_index(drop=True)


def winners(result: xr.Dataset) -> pd.DataFrame:
    """A row for each outcome."""
    grid = Grid(result, *SETTINGS)
    names = grid.kept(["winner", "winner_c", "winner_c_corrected", "global_p", "rank_note"])
    return grid.frame(names, grid.present("winner", *names)).rename(columns={"rank_note": "note"})


def pairs(result: xr.Dataset) -> pd.DataFrame:
    """A row for each distinct pair and outcome."""
    grid = Grid(result, *SETTINGS, "biomarker", "versus")
    keep = grid.distinct("biomarker", "versus")
    frame = grid.frame(grid.kept(["pair_n", "pair_c", *TEST, "pair_horizon", "pair_note"]), keep)
    _add_other_side(frame, "pair_c")
    if "pair_note" in frame:
        meanings = pd.Index(["", *pair_notes(result)[1:]])
        frame["note"] = meanings.take(frame.pop("pair_note").to_numpy(int))
        if "pair_n" in frame and (frame["note"] != "").any():
            reasons = explain_no_pairs(grid, keep)
            frame["note"] = frame["note"].mask(reasons != "", reasons)
    return frame


def contrasts(result: xr.Dataset) -> pd.DataFrame:
    """A row for each marker and distinct pair of outcomes or groups."""
    across = str(provenance(result).across)
    others = [dim for dim in SETTINGS if dim != across]
    grid = Grid(result, *others, across, f"versus_{across}", "biomarker")
    keep = grid.distinct(across, f"versus_{across}")
    frame = grid.frame(grid.kept(["c", *TEST]), keep)
    _add_other_side(frame, "c")
    if "p" in frame:
        untested = "No test: an estimate or its error is missing."
        frame["note"] = np.where(frame["p"].isna(), untested, "")
    return frame


def _add_other_side(frame: pd.DataFrame, name: str) -> None:
    if name in frame and "delta" in frame:
        frame.insert(list(frame).index("delta"), f"versus_{name}", frame[name] - frame["delta"])


def covariances(result: xr.Dataset) -> pd.DataFrame:
    """A row for each entry of the matrix."""
    first = (*SETTINGS, "biomarker")
    grid = Grid(result, *first, *(f"{dim}_2" for dim in first))
    return grid.frame(["covariance"])


def follow_up(result: xr.Dataset) -> pd.DataFrame:
    """A row for each outcome."""
    grid = Grid(result, *SETTINGS)
    return _without_few_events(grid.frame(grid.kept(FOLLOW_UP), grid.present(*FOLLOW_UP)))


def weights(result: xr.Dataset) -> pd.DataFrame:
    """A row for each of an outcome's largest event weights."""
    columns = ["largest_weight", "largest_share"]
    return rows_of(result, (*SETTINGS, "place"), columns, having="largest_weight")


def censoring(result: xr.Dataset) -> pd.DataFrame:
    """A row for each point of each censoring curve."""
    grid = Grid(with_points(result), *SETTINGS, "curve", "point")
    keep = pd.notna(grid["time"]) & pd.notna(grid["censoring_survival"])
    return grid.frame(["time", "censoring_survival", "curve_at_risk"], keep).drop(columns="point")


def influences(result: xr.Dataset) -> pd.DataFrame:
    """A row for each influential subject or cluster."""
    return rows_of(result, [unit_of(result)], ["influence", "variance_share"], having="influence")


def unit_of(result: xr.Dataset) -> str:
    """What a result of `influential` lists."""
    return "cluster" if "cluster" in result.coords else "subject"


def with_points(result: xr.Dataset) -> xr.Dataset:
    """A result of `diagnostics`, with the labels that its `point` dimension lacks.

    Older results have a curve for each matched pair, which would give away its two times.
    """
    if result.sizes.get("curve", 1) > 1:
        at_risk = result["curve_at_risk"]
        large = at_risk.max(set(at_risk.dims) - {"curve"}) >= FEWEST_ON_A_CURVE
        result = result.isel(curve=large.values)
    return result.assign_coords(
        point=np.arange(result.sizes["point"]) if "point" in result.dims else 0
    )
