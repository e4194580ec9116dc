"""What a dataset holds, in counts."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.data.layout import TIME_TO_EVENT, validate

COUNTS = ("n", "missing", "below_limit", "above_limit", "events", "competing", "censored")


def describe(data: xr.Dataset) -> pd.DataFrame:
    """Count the values, gaps, values beyond a limit and events of each marker and outcome.

    Parameters
    ----------
    data : xarray.Dataset
        From `dataset`. A subject with no marker and no outcome, as after `where`, is not counted.

    Returns
    -------
    pandas.DataFrame
        A row for each marker and outcome, by name, with empty cells where a column does not apply:

        - `kind`: "biomarker", "time to event" or "uncensored";
        - `n`, `missing`: subjects with and without a value;
        - `below_limit`, `above_limit`: censored values of a marker, which are among its `n`;
        - `events`, `competing`, `censored`: how the times to event ended;
        - `median_follow_up`: the median time to censoring, by the reverse Kaplan-Meier method;
        - `min`, `max`: the range of the values, limits and times as recorded.
    """
    data = validate(data)
    marker, response = data["marker"].variable, data["response"].values
    present = marker.notnull()
    counts = {
        "n": present.sum("subject"),
        "min": marker.fillna(np.inf).min("subject", skipna=False),
        "max": marker.fillna(-np.inf).max("subject", skipna=False),
        "measured": present.any("biomarker"),
    }
    for name, side in (("below_limit", -1), ("above_limit", 1)):
        if "marker_censoring" in data:
            counts[name] = (present & (data["marker_censoring"].variable == side)).sum("subject")
        else:
            counts[name] = xr.zeros_like(counts["n"])
    computed = xr.Dataset(counts).compute()  # one pass, if the markers are chunked
    subjects = (computed["measured"].values | ~np.isnan(response).all(axis=1)).sum()
    markers = computed.drop_vars("measured").to_dataframe().assign(kind="biomarker")
    markers.loc[markers["n"] == 0, ["min", "max"]] = np.nan

    outcomes = zip(data["kind"].values, response.T, data["event"].values.T, strict=True)
    table = pd.DataFrame([*markers.to_dict("records"), *(_outcome(*each) for each in outcomes)])
    table["missing"] = subjects - table["n"]
    table.index = pd.Index([*data["biomarker"].values, *data["outcome"].values], name="name")
    table = table.reindex(columns=["kind", *COUNTS, "median_follow_up", "min", "max"])
    table.attrs["subjects"] = int(subjects)
    return table.astype(dict.fromkeys(COUNTS, "Int64"))


def _outcome(kind: str, response: np.ndarray, event: np.ndarray) -> dict[str, Any]:
    present = ~np.isnan(response)
    response, event = response[present], event[present]
    row: dict[str, Any] = {"kind": kind, "n": len(response)}
    if len(response):
        row |= {"min": response.min(), "max": response.max()}
    if kind == TIME_TO_EVENT:
        row["censored"], row["events"], row["competing"] = np.bincount(event, minlength=3)
        row["median_follow_up"] = _median_follow_up(response, event == 0)
    return row


def _median_follow_up(time: np.ndarray, censored: np.ndarray) -> float:
    from concordwidgets.engine.survival.kaplan_meier import kaplan_meier

    times, step = np.unique(time, return_inverse=True)
    # At a tied time, events leave before censorings.
    followed = kaplan_meier(2 * step + censored, censored, np.ones(len(time)))[2]
    reached = np.flatnonzero(followed <= 0.5 + 1e-12)
    return float(times[reached[0] // 2]) if len(reached) else np.nan
