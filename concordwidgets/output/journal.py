"""Tidy tables rewritten as a journal prints them, with a caption and footnotes in `attrs`."""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.output import formats, wording
from concordwidgets.output.results import Result, alpha_of

Columns = dict[str, list[str]]

_KEYS = {
    "outcome": "Outcome",
    "versus_outcome": "Versus outcome",
    "group": "Group",
    "versus_group": "Versus group",
    "horizon": "Horizon",
    "curve": "Curve",
    "biomarker": "Marker",
    "versus": "Versus",
    "outcome_2": "Second outcome",
    "group_2": "Second group",
    "horizon_2": "Second horizon",
    "biomarker_2": "Second marker",
    "response": "Response",
    "predictor": "Predictor",
    "term": "Term",
    "place": "Place",
    "subject": "Subject",
    "cluster": "Cluster",
}


def assemble(
    tidy: pd.DataFrame, columns: Columns, caption: str, footnotes: Iterable[str] = ()
) -> pd.DataFrame:
    """The tidy table's labels, then `columns`, then its notes if it has any."""
    keys = {
        _KEYS[name]: each(
            formats.plain if name.startswith("horizon") else wording.label, tidy[name]
        )
        for name in tidy
        if name in _KEYS
    }
    notes = {"Note": tidy["note"]} if "note" in tidy and (tidy["note"] != "").any() else {}
    text = {name: list(cells) for name, cells in {**keys, **columns, **notes}.items()}
    frame = pd.DataFrame(text, dtype=str)
    frame.attrs = {"caption": caption, "footnotes": [note for note in footnotes if note]}
    return frame


def each(write: Callable[..., str], *columns: pd.Series, **options: object) -> list[str]:
    """Write each row's values."""
    return [write(*row, **options) for row in zip(*(c.tolist() for c in columns), strict=True)]


def intervals(tidy: pd.DataFrame, name: str, digits: int) -> list[str]:
    """The column `name` with its limits."""
    limits = tidy[f"{name}_low"], tidy[f"{name}_high"]
    return each(formats.interval, tidy[name], *limits, digits=digits)


def p_values(tidy: pd.DataFrame, result: Result) -> Columns:
    """The p-value, and the corrected one where there was a correction."""
    names = {"p": "p"} | ({"Corrected p": "p_adjusted"} if wording.correction(result) else {})
    alpha = alpha_of(result)
    return {head: each(formats.p_value, tidy[name], alpha=alpha) for head, name in names.items()}


def correction_note(result: Result) -> str:
    """The footnote that goes with `p_values`."""
    if corrected := wording.correction(result):
        pointwise = result.attrs.get("intervals") != "simultaneous"
        return f"Corrected p: {corrected}." + " Intervals are not corrected." * pointwise
    return "The p-values are not corrected." if result.attrs.get("family_size", 1) > 1 else ""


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
