"""The concordance tables as a journal prints them."""

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.output import formats, wording
from concordwidgets.output.concordance import tidy as tidied
from concordwidgets.output.journal import (
    Columns,
    assemble,
    correction_note,
    each,
    intervals,
    p_values,
)
from concordwidgets.output.presentation import Table
from concordwidgets.output.results import alpha_of


def markers(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    """Each marker's C, and its rank if the result has ranks."""
    signs = tidy["direction"].map({1: "positive", -1: "inverse"}).fillna(formats.MISSING)
    declared = tidy["direction_declared"].astype(bool)
    if result.attrs["direction"] == "mixed":
        signs = signs.mask(declared, signs + " (declared)")
    columns = {"n": each(formats.count, tidy["n"])}
    if tidy["horizon_used"].notna().any():
        columns["Events"] = each(formats.count, tidy["events"].where(tidy["horizon_used"].notna()))
    if "horizon" in result.attrs or "censoring_by" in result.attrs:
        if "horizon" not in tidy or (tidy["horizon"] > tidy["horizon_used"]).any():
            columns["Horizon used"] = each(formats.plain, tidy["horizon_used"])
        columns["At risk"] = each(formats.count, tidy["at_risk"])
    columns["Direction"] = list(signs)
    columns[f"C ({wording.confidence(result)})"] = intervals(tidy, "c", digits)
    footnotes = [f"{wording.DIRECTION_KEY} {wording.directions(result)}"]
    if "rank" in tidy:
        level = formats.percent(result.attrs["level"])
        columns[f"Rank ({level} limits)"] = intervals(tidy, "rank", 0)
        columns["Best set"] = ["yes" if kept else "no" for kept in tidy["in_best_set"]]
        footnotes.append(
            "The best set holds the markers that cannot be told from the best. "
            "The rank limits hold for all markers at once, so they are more cautious: a marker "
            "outside the set may still have a limit of 1."
        )
    return assemble(tidy, columns, f"{wording.c_name(result)} of each marker", footnotes)


def winners(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    """Each outcome's leading marker."""
    columns = {
        "Highest C": [name or "none" for name in tidy["winner"]],
        "C": each(formats.number, tidy["winner_c"], digits=digits),
        "Corrected C": each(formats.number, tidy["winner_c_corrected"], digits=digits),
        "p, any difference": each(formats.p_value, tidy["global_p"], alpha=alpha_of(result)),
    }
    note = "The corrected C allows for the marker's having been picked as the highest."
    return assemble(tidy, columns, "The leading marker for each outcome", [note])


def _differences(
    tidy: pd.DataFrame, result: xr.Dataset, digits: int, first: str, second: str
) -> Columns:
    return {
        "C": each(formats.number, tidy[first], digits=digits),
        "Versus C": each(formats.number, tidy[second], digits=digits),
        f"Difference ({wording.delta_confidence(result)})": intervals(tidy, "delta", digits),
        **p_values(tidy, result),
    }


def pairs(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    """Each pair's difference in C."""
    columns = {
        "n": each(formats.count, tidy["pair_n"]),
        **_differences(tidy, result, digits, "pair_c", "versus_pair_c"),
    }
    footnotes = [correction_note(result), wording.directions(result)]
    if wording.pairs_lose_subjects(result):
        footnotes.append(wording.SHARED_SUBJECTS)
    if result.attrs["missing"] == "available":
        footnotes.append("Each C uses all who have that marker; n counts those who have both.")
    return assemble(tidy, columns, f"Paired differences in {wording.c_name(result)}", footnotes)


def contrasts(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    """Each marker's difference in C between outcomes or groups."""
    caption = f"Differences in {wording.c_name(result)} between {result.attrs['across']}s"
    footnotes = [
        correction_note(result),
        wording.directions(result),
        wording.unequal_follow_up(result),
    ]
    if result.attrs["across"] == "outcome":
        footnotes.append("Each C is in its own outcome's direction, and the two may be opposite.")
    return assemble(tidy, _differences(tidy, result, digits, "c", "versus_c"), caption, footnotes)


def covariances(tidy: pd.DataFrame, result: xr.DataArray, digits: int) -> pd.DataFrame:
    """Each entry of the covariance matrix."""
    largest = np.nan_to_num(tidy["covariance"].abs().max())
    decimals = formats.decimals_for(largest, digits + 1)
    columns = {"Covariance": each(formats.number, tidy["covariance"], digits=decimals)}
    return assemble(tidy, columns, f"Covariance of the estimates of {wording.c_name(result)}")


def follow_up(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    """How much information each outcome has."""
    columns = {
        "n": each(formats.count, tidy["n"]),
        "Events": each(formats.count, tidy["events"]),
        "Effective events": each(formats.number, tidy["effective_events"], digits=1),
        "Horizon used": each(formats.plain, tidy["horizon_used"]),
        "At risk": each(formats.count, tidy["at_risk"]),
    }
    note = "Effective events: so many equally weighted events would carry as much information."
    return assemble(tidy, columns, "Events and follow-up", [note])


def weights(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    """The largest event weights."""
    columns = {
        "Weight over the mean": each(formats.number, tidy["largest_weight"], digits=2),
        "Share of pair weight (%)": each(formats.number, 100 * tidy["largest_share"], digits=2),
    }
    return assemble(tidy, columns, "The largest event weights")


def censoring(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    """The censoring curves."""
    columns = {
        "Time": each(formats.plain, tidy["time"]),
        "Uncensored": each(formats.number, tidy["censoring_survival"], digits=digits),
        "At risk": each(formats.count, tidy["curve_at_risk"]),
    }
    return assemble(tidy, columns, "Probability of remaining uncensored")


def influences(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    """The most influential subjects or clusters."""
    decimals = formats.decimals_for(tidy["influence"].abs().max(), digits)
    columns = {
        "Influence": each(formats.number, tidy["influence"], digits=decimals),
        "Share of variance (%)": each(formats.number, 100 * tidy["variance_share"], digits=1),
    }
    caption = f"The largest influences on the difference in C: {wording.influence_on(result)}"
    note = "Influence: about how much the difference in C would fall without that row."
    return assemble(tidy, columns, caption, [note])


MARKERS = Table(tidied.markers, markers)
RANKS = Table(tidied.ranking, markers)
WINNERS = Table(tidied.winners, winners)
PAIRS = Table(tidied.pairs, pairs)
CONTRASTS = Table(tidied.contrasts, contrasts)
COVARIANCES = Table(tidied.covariances, covariances)
FOLLOW_UP = Table(tidied.follow_up, follow_up)
WEIGHTS = Table(tidied.weights, weights)
CENSORING = Table(tidied.censoring, censoring)
INFLUENCES = Table(tidied.influences, influences)
