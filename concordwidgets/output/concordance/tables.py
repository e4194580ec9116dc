"""The concordance tables as a journal prints them."""

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.output import follow_up, formats, wording
from concordwidgets.output.concordance import phrases
from concordwidgets.output.concordance import tidy as tidied
from concordwidgets.output.journal import (
    TextColumns,
    assemble,
    correction_note,
    counts,
    each,
    horizon_note,
    intervals,
    numbers,
    p_column,
    p_values,
    times,
)
from concordwidgets.output.presentation import TableForms
from concordwidgets.output.results import SETTINGS, labels_of, provenance


def _directions(tidy: pd.DataFrame, result: xr.Dataset) -> list[str]:
    """As the data show them, with a remark where the estimate is for another direction."""
    made, timed = provenance(result), set(follow_up.timed_outcomes(result))
    used, c = tidy["direction"].to_numpy(float), tidy["c"].to_numpy(float)

    def words(outcome: str, sign: float, used: float, c: float, declared: bool) -> str:
        if np.isnan(sign):
            return formats.MISSING
        text = wording.direction(sign, outcome in timed, outcome)
        if sign != used:
            return f"{text} (reverse {'declared' if declared else 'assumed'})"
        return f"{text} (declared)" if declared and (made.direction == "mixed" or c < 0.5) else text

    signs = phrases.observed_signs(result, used, c)
    return list(map(words, tidy["outcome"], signs, used, c, tidy["direction_declared"]))


def _horizons(tidy: pd.DataFrame, result: xr.Dataset, shown: pd.Series) -> TextColumns:
    """The horizon in effect in each row that is `shown`, and who was still at risk there."""
    if not (shown := shown & tidy["horizon_used"].notna()).any():
        return {}
    outcomes = labels_of(result, "outcome")
    ends = pd.Series(times(tidy, result, "horizon_used"), tidy.index)
    limited = tidy["outcome"].isin([o for o in outcomes if follow_up.is_limited(result, o)])
    cut = shown & (limited | (tidy.get("horizon_cut", 0) == 1))
    columns = {"Horizon used": list(ends.where(cut, "all follow-up").where(shown, formats.MISSING))}
    if columns["Horizon used"] == list(tidy.get("horizon", [])):
        del columns["Horizon used"]
    if cut.any():
        columns["At risk"] = counts(tidy["at_risk"].where(cut))
    return columns


def markers(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    """Each marker's C, and its rank if the result has ranks."""
    name, made = wording.measure(result), provenance(result)
    columns = {"n": counts(tidy["n"])}
    if tidy["horizon_used"].notna().any():
        columns["Events"] = counts(tidy["events"].where(tidy["horizon_used"].notna()))
    columns |= _horizons(tidy, result, tidy["c"].notna())
    columns["Direction"] = _directions(tidy, result)
    columns[f"{name} ({wording.confidence(result)})"] = intervals(tidy, "c", digits)
    footnotes = [f"{phrases.direction_key(result)} {wording.directions(result)}".strip()]
    if made.strata or made.adjust:
        where = "stratum" if not made.adjust else "class of predicted risk"
        footnotes.append(f"n leaves out any {where} in which no pair could be compared.")
    if made.ties == "half" and (tidy["c"] < 0.5).any():
        footnotes.append(
            f"Where {name} is under 0.5 the data run against the direction that was used. The "
            f"direction given is that of the data, in which {name} is one minus the value shown."
        )
    if "c_p_adjusted" in tidy:
        corrected = wording.correction(wording.against_chance(result))
        head = "Corrected p" if corrected else "p"
        columns[head] = p_column(tidy["c_p_adjusted"], result)
        footnotes.append(f"{head}: against 0.5" + (f", after {corrected}." if corrected else "."))
    if "rank" in tidy:
        columns[f"Rank ({formats.percent(made.level)} limits)"] = intervals(tidy, "rank", 0)
        verdicts = np.where(tidy["in_best_set"] == 1, "yes", "no")
        columns["Best set"] = np.where(tidy["rank"].isna(), formats.MISSING, verdicts).tolist()
        footnotes.append(
            "The best set holds the markers that cannot be told from the best. The rank limits "
            "and the tests of pairs allow for every comparison at once, so they are more "
            "cautious: a marker outside the set may still have a limit of 1."
        )
    return assemble(tidy, columns, f"{wording.c_name(result)} of each marker", footnotes)


def winners(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    """Each outcome's leading marker."""
    name = wording.measure(result)
    columns = {
        f"Highest {name}": [winner or "none" for winner in tidy["winner"]],
        name: numbers(tidy["winner_c"], digits),
        f"Corrected {name}": numbers(tidy["winner_c_corrected"], digits),
        "p, any difference": p_column(tidy["global_p"], result),
    }
    note = f"The corrected {name} allows for the marker's having been picked as the highest."
    footnotes = [note, horizon_note(result)]
    return assemble(tidy, columns, "The leading marker for each outcome", footnotes)


def _differences(tidy: pd.DataFrame, result: xr.Dataset, digits: int, first: str) -> TextColumns:
    name = wording.measure(result)
    return {
        name: numbers(tidy[first], digits),
        f"Versus {name}": numbers(tidy[f"versus_{first}"], digits),
        f"Difference ({wording.delta_confidence(result)})": intervals(tidy, "delta", digits),
        **p_values(tidy, result),
    }


def pairs(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    """Each pair's difference in C."""
    columns = {"n": counts(tidy["pair_n"])}
    if "pair_horizon" in tidy:
        ends = tidy.groupby([dim for dim in SETTINGS if dim in tidy])["pair_horizon"]
        if (ends.nunique() > 1).any():
            columns["Horizon used"] = times(tidy, result, "pair_horizon")
    columns |= _differences(tidy, result, digits, "pair_c")
    footnotes = [correction_note(result), wording.directions(result), horizon_note(result)]
    if phrases.pairs_lose_subjects(result):
        footnotes.append(wording.SHARED_SUBJECTS)
    if provenance(result).missing == "available":
        footnotes.append(
            "Each estimate uses all who have that marker; n counts those who have both."
        )
    return assemble(tidy, columns, f"Paired differences in {wording.c_name(result)}", footnotes)


def contrasts(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    """Each marker's difference in C between outcomes or groups."""
    across = provenance(result).across
    footnotes = [
        correction_note(result),
        wording.directions(result),
        horizon_note(result),
        phrases.unequal_follow_up(result),
    ]
    if across == "outcome":
        footnotes.append(
            "Each estimate is in its own outcome's direction, and the two may be opposite."
        )
    caption = f"Differences in {wording.c_name(result)} between {across}s"
    return assemble(tidy, _differences(tidy, result, digits, "c"), caption, footnotes)


def covariances(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    """Each entry of the covariance matrix."""
    largest = np.nan_to_num(tidy["covariance"].abs().max())
    decimals = formats.decimals_for(largest, digits + 1)
    columns = {"Covariance": numbers(tidy["covariance"], decimals)}
    caption = f"Covariance of the estimates of {wording.c_name(result)}"
    return assemble(tidy, columns, caption, [horizon_note(result)])


def events(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    """How much information each outcome has."""
    columns = {
        "n": counts(tidy["n"]),
        "Events": counts(tidy["events"]),
        "Effective events": numbers(tidy["effective_events"], 1),
        **_horizons(tidy, result, tidy["n"] > 1),
    }
    note = "Effective events: so many equally weighted events would carry as much information."
    return assemble(tidy, columns, "Events and follow-up", [note])


def weights(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    """The largest event weights."""
    columns = {
        "Weight over the mean": numbers(tidy["largest_weight"], 2),
        "Share of pair weight (%)": numbers(100 * tidy["largest_share"], 2),
    }
    return assemble(tidy, columns, "The largest event weights", [horizon_note(result)])


def censoring(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    """The censoring curves."""
    columns = {
        follow_up.time_axis(result): each(formats.plain_number, tidy["time"]),
        "Uncensored": numbers(tidy["censoring_survival"], digits),
        "At risk": counts(tidy["curve_at_risk"]),
    }
    return assemble(tidy, columns, "Probability of remaining uncensored")


def influences(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    """The most influential subjects or clusters."""
    decimals = formats.decimals_for(tidy["influence"].abs().max(), digits)
    columns = {
        "Influence": numbers(tidy["influence"], decimals),
        "Share of variance (%)": numbers(100 * tidy["variance_share"], 1),
    }
    name = wording.measure(result)
    caption = f"The largest influences on the difference in {name}: {phrases.influence_on(result)}"
    note = "Influence: about how much the difference would fall without that row."
    return assemble(tidy, columns, caption, [note])


MARKERS = TableForms(tidied.markers, markers)
RANKS = TableForms(tidied.ranking, markers)
WINNERS = TableForms(tidied.winners, winners)
PAIRS = TableForms(tidied.pairs, pairs)
CONTRASTS = TableForms(tidied.contrasts, contrasts)
COVARIANCES = TableForms(tidied.covariances, covariances)
FOLLOW_UP = TableForms(tidied.follow_up, events)
WEIGHTS = TableForms(tidied.weights, weights)
CENSORING = TableForms(tidied.censoring, censoring)
INFLUENCES = TableForms(tidied.influences, influences)
