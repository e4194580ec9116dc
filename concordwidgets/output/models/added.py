"""The tables, sentence and report section of `added_value`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.models.base import LEAST_SQUARES
from concordwidgets.analysis.models.panel import IN_THE_BASE
from concordwidgets.analysis.models.provenance import ModelProvenance
from concordwidgets.data.times import YEAR
from concordwidgets.engine.models.added import MOST_EXPLAINED
from concordwidgets.output import findings, follow_up, formats, wording
from concordwidgets.output.designs import outcomes
from concordwidgets.output.journal import (
    assemble,
    blank_if_missing,
    correction_note,
    counts,
    horizon_note,
    intervals,
    p_column,
    p_values,
)
from concordwidgets.output.models import phrases
from concordwidgets.output.models.added_methods import write_methods
from concordwidgets.output.presentation import Block, Picture, Presentation, TableForms
from concordwidgets.output.results import (
    SETTINGS,
    Grid,
    alpha_of,
    choose,
    labels_of,
    limits,
    rows_of,
    single,
    slices,
    with_limits,
)

_COLUMNS = (
    *("model", "n", "events", "scale", *with_limits("coefficient", se=True), *with_limits("ratio")),
    *("p", "p_adjusted", "base_c", "c", *with_limits("gain"), "gain_corrected"),
    *("proportional_p", "horizon_used", "note"),
)
_PERIOD_COLUMNS = ("split_time", *with_limits("early_ratio"), *with_limits("late_ratio"))
# The columns of results that have competing events or groups, which go before the last two.
_FURTHER_COLUMNS = (
    *("explained_by_base", *with_limits("competing_ratio"), "competing_p"),
    *("interaction_p", "interaction_p_adjusted"),
)
_PAIR_COLUMNS = ("pair_n", *with_limits("delta", se=True), "delta_p", "delta_p_adjusted")
_MOST_NAMED = 5
_LEAST_GAIN_TOLD = 0.0005  # A smaller one prints as 0.000.
_SCREEN = 10  # From so many markers, the largest gain owes much to chance.
_VOLCANO = 30  # From so many, a forest plot cannot show them all.


def tidy_markers(result: xr.Dataset) -> pd.DataFrame:
    further = [name for name in _FURTHER_COLUMNS if name in result]
    if "split_time" in result and result["split_time"].notnull().any():
        further += _PERIOD_COLUMNS
    return rows_of(result, (*SETTINGS, "biomarker"), [*_COLUMNS[:-2], *further, *_COLUMNS[-2:]])


def tidy_pairs(result: xr.Dataset) -> pd.DataFrame:
    if "delta" not in result:
        raise ValueError("This result compares no two markers. Name one with versus=.")
    grid = Grid(result, *SETTINGS, "biomarker", "versus")
    frame = grid.frame([*_PAIR_COLUMNS, "pair_note"], grid.distinct("biomarker", "versus"))
    return frame.rename(columns={"pair_note": "note"})


def _effect(row: Any, digits: int) -> tuple[str, int]:
    """The variable that a paper reports, and the decimals that show its interval."""
    name = "coefficient" if row["model"] == LEAST_SQUARES else "ratio"
    width = row[f"{name}_high"] - row[f"{name}_low"]
    if name == "coefficient":
        return name, formats.decimals_for(width, digits)
    return name, max(digits - 1, formats.decimals_for(width, digits - 2))


def _only_bounded(row: Any, alpha: float) -> bool:
    """Whether the marker may add nothing. A lower limit of 0.000 would read as if it did add."""
    by_competing_events = row.get("competing_p", np.nan) <= alpha and row["gain_low"] > 0
    return bool(
        row["p_adjusted"] > alpha and np.isfinite(row["gain_high"]) and not by_competing_events
    )


def write_gain(row: Any, alpha: float, digits: int) -> str:
    """Write a gain with its interval, or with its upper limit alone."""
    if not _only_bounded(row, alpha):
        return formats.interval(*limits(row, "gain"), digits)
    gain, high = (formats.number(row[name], digits) for name in ("gain", "gain_high"))
    return f"{gain} (at most {high})"


def _note(row: Any, unit: str) -> str:
    """Give a marker's note, with its ratios in two periods if it has them."""
    if np.isnan(row.get("split_time", np.nan)):
        return str(row["note"])
    early, late = (formats.interval(*limits(row, f"{x}_ratio"), 2) for x in ("early", "late"))
    time = row["split_time"]
    if unit == "days" and (2 * time / float(YEAR)).is_integer():
        time, unit = time / float(YEAR), "years"
    split = formats.time(time, unit) if unit else f"time {formats.time(time)}"
    return f"{row['note']} The ratio was {early} up to {split}, and {late} afterwards."


def _interaction_family(result: xr.Dataset) -> ModelProvenance:
    made = ModelProvenance.of(result)
    return replace(made, family_size=made.interaction_family_size)


def journal_markers(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    rows, scales = tidy.to_dict("records"), set(tidy["scale"]) - {""}
    effects, confidence, alpha = [], wording.confidence(result), alpha_of(result)
    for row in rows:
        name, decimals = _effect(row, digits)
        effects.append(formats.interval(*limits(row, name), decimals))
    head = " ".join([phrases.effect(result).capitalize(), *(scales if len(scales) == 1 else [])])
    columns = phrases.count_columns(tidy) | {f"{head} ({confidence})": effects}
    if len(scales) > 1:
        columns["Scale"] = list(tidy["scale"])
    columns |= p_values(tidy, result)
    if "interaction_p" in tidy:
        is_first = ~tidy.duplicated([x for x in ("outcome", "horizon", "biomarker") if x in tidy])
        p = p_column(tidy["interaction_p_adjusted"], result)
        head = (
            "Corrected interaction p"
            if wording.correction(_interaction_family(result))
            else "Interaction p"
        )
        columns[head] = np.where(is_first, p, "").tolist()
    if "competing_ratio" in tidy and tidy["competing_ratio"].notna().any():
        ratios = intervals(tidy, "competing_ratio", digits - 1)
        columns[f"Ratio for competing events ({confidence})"] = blank_if_missing(ratios)
    columns |= phrases.gain_columns(tidy, result, digits, "with marker")
    columns[f"Gain ({confidence})"] = [write_gain(row, alpha, digits) for row in rows]

    units = dict(zip(labels_of(result, "outcome").tolist(), follow_up.units(result), strict=True))
    tidy = tidy.assign(note=[_note(row, units[row["outcome"]]) for row in rows])
    base = phrases.base(result)
    caption = f"What each marker adds to {base}" if base else "Each marker alone, unadjusted"
    return assemble(tidy, columns, caption, _footnotes(tidy, result))


def _footnotes(tidy: pd.DataFrame, result: xr.Dataset) -> Iterator[str]:
    made, name = ModelProvenance.of(result), wording.measure(result)
    if (tidy["scale"] == "per SD").any():
        yield "An SD is that of the marker's normal score, which depends on its ranks alone."
    yield f"The p-values test the marker's coefficient. {correction_note(result)}".strip()
    if "interaction_p" in tidy:
        corrected = wording.correction(_interaction_family(result))
        after = f", after {corrected}" if corrected else ""
        yield f"The interaction p tests whether the effect differs between the groups{after}."
    yield f"The gain is in {name}, on the subjects who have that marker."
    if "competing_p" in tidy and tidy["competing_p"].notna().any():
        yield f"With competing events, {name} is that of the predicted cumulative incidence."
    if any(_only_bounded(row, made.alpha) for row in tidy.to_dict("records")):
        yield "Where a marker is not shown to add, only the upper limit of its gain is given."
    if (made.markers or 0) >= _SCREEN:
        yield f"The largest gains among {made.markers:,} markers are flattered by chance."
    yield phrases.follow_up_note(result)


def journal_pairs(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    made = ModelProvenance.of(result)
    family = replace(made, family_size=made.pair_family_size)
    columns = {
        "n": counts(tidy["pair_n"]),
        f"Difference in gain ({wording.confidence(result)})": intervals(tidy, "delta", digits),
        **p_values(tidy, family, "delta_p"),
    }
    footnotes = [
        "Both models are fitted to the subjects who have both markers. The test is conservative "
        "where both gains are small.",
        correction_note(family),
        horizon_note(result),
    ]
    caption = (
        f"Differences between markers in what they add to {phrases.base(result) or 'no model'}"
    )
    return assemble(tidy, columns, caption, footnotes)


def _describe_marker(part: xr.Dataset, row: Any) -> str:
    """Give one marker's effect, test and gain."""
    name, decimals = _effect(row, 3)
    effect = findings.estimate(part, row, name, decimals, row["scale"])
    tested = "" if np.isnan(row["p"]) else f", {findings.corrected_p(part, row['p_adjusted'])}"
    sentences = [f"Its {phrases.effect(part)} was {effect}{tested}, in {phrases.subjects(row)}."]
    if np.isfinite(row.get("competing_ratio", np.nan)):
        competing = findings.estimate(part, row, "competing_ratio", decimals)
        sentences.append(f"Its ratio for the competing events was {competing}.")
    if np.isfinite(row["gain"]):
        measure = ", ".join(filter(None, [follow_up.horizon(part), f"the {wording.measure(part)}"]))
        gain = findings.estimate(part, row, "gain")
        if _only_bounded(row, alpha_of(part)):
            gain = write_gain(row, alpha_of(part), 3)
        sentences.append(
            f"{measure[0].upper()}{measure[1:]} went from {formats.number(row['base_c'])} to "
            f"{formats.number(row['c'])}, a gain of {gain}."
        )
        if row["p_adjusted"] <= alpha_of(part) and row["gain"] >= _LEAST_GAIN_TOLD:
            sentences.append(f"That is {phrases.count_pairs(row['gain'])}.")
    return " ".join([*sentences, _note(row, follow_up.unit(part))]).strip()


def _finding(part: xr.Dataset) -> str:
    """Give the verdict on one marker, or on the panel, for one outcome, group and horizon."""
    tidy, added = tidy_markers(part), phrases.describe_success(part)
    tested = tidy[tidy["p"].notna()]
    found = tested[tested["p_adjusted"] <= alpha_of(part)]
    opening = findings.opening(part, SETTINGS if phrases.is_cut(part) else SETTINGS[:2])
    if tested.empty:
        notes = " ".join(list(dict.fromkeys(tidy["note"]))[:3])
        return f"{opening} no marker could be tested. {notes}".strip()
    if len(tested) == 1:
        row = tested.iloc[0]
        doubt = "the data do not show that " if found.empty else ""
        verdict = f"{doubt}{row['biomarker']} {added}."
    elif found.empty:
        row = tested.loc[tested["p"].idxmin()]
        verdict = (
            f"the data do not show that any of the {len(tested):,} markers tested {added}. "
            f"The nearest was {row['biomarker']}."
        )
    else:
        found = found.sort_values("gain", ascending=False, kind="stable")
        row, names = found.iloc[0], formats.listing(found["biomarker"], _MOST_NAMED + 1)
        leader = f" The largest gain was that of {row['biomarker']}." if len(found) > 1 else ""
        verdict = (
            f"{len(found):,} of the {len(tested):,} markers tested {added} "
            f"({wording.significance(part)}): {names}.{leader}"
        )
    sentences = [f"{opening} {verdict} {_describe_marker(part, row)}"]
    if len(tested) >= _SCREEN:
        sentences.append(
            f"As it was picked from {len(tested):,} markers, its effect and gain are flattered: "
            "expect less in new subjects."
        )
    if "explained_by_base" in tidy:
        is_copy = (tidy["explained_by_base"] > MOST_EXPLAINED) & (tidy["note"] != IN_THE_BASE)
        if is_copy.any():
            copies = formats.listing(tidy["biomarker"][is_copy], _MOST_NAMED + 1)
            sentences.append(f"Not tested, as nearly a copy or a formula of the base: {copies}.")
    return " ".join(sentences)


def _interaction_finding(part: xr.Dataset) -> str:
    """Say which markers' effects differ between the groups, for one outcome and horizon."""
    tidy, family = tidy_markers(part), _interaction_family(part)
    tested = tidy[tidy["interaction_p"].notna()].drop_duplicates("biomarker")
    if tested.empty:
        return ""
    tested = tested.sort_values("interaction_p", kind="stable")
    found, row = tested[tested["interaction_p_adjusted"] <= family.alpha], tested.iloc[0]
    opening = findings.opening(part, SETTINGS[::2] if phrases.is_cut(part) else SETTINGS[:1])
    p = f"interaction {findings.corrected_p(family, row['interaction_p_adjusted'])}"
    differed = f"differed by {formats.listing(family.by)}"
    if found.empty and len(tested) == 1:
        effect = f"the effect of {row['biomarker']}"
        return f"{opening} the data do not show that {effect} {differed} ({p})."
    if found.empty:
        return (
            f"{opening} the data do not show that any marker's effect {differed}. The nearest was "
            f"{row['biomarker']} ({p})."
        )
    names = formats.listing(found["biomarker"], _MOST_NAMED + 1)
    which = f"for {row['biomarker']}, " if len(found) > 1 else ""
    return f"{opening} the effect of {names} {differed} ({which}{p})."


def _interaction_findings(result: xr.Dataset) -> list[str]:
    parts = slices(result, SETTINGS[::2]) if "interaction_p" in result else []
    return list(filter(None, map(_interaction_finding, parts)))


def _pair_finding(part: xr.Dataset) -> str:
    grid = Grid(single(part, ("biomarker", "versus")), "biomarker", "versus")
    row = grid.frame([*_PAIR_COLUMNS, "pair_note"]).iloc[0]
    opening, names = findings.opening(part), [row["biomarker"], row["versus"]]
    if np.isnan(row["delta_p"]):
        return f"{opening} {names[0]} could not be compared with {names[1]}. {row['pair_note']}"
    made, base = ModelProvenance.of(part), phrases.base(part) or "no model"
    verdict = f"the data do not show whether {names[0]} or {names[1]} added more to {base}"
    if row["delta_p_adjusted"] <= made.alpha:
        more, less = names if row["delta"] > 0 else names[::-1]
        verdict = f"{more} added more to {base} than {less} did"
    p = findings.corrected_p(
        replace(made, family_size=made.pair_family_size), row["delta_p_adjusted"]
    )
    return (
        f"{opening} {verdict}: the gain in {wording.measure(part)} of {names[0]} minus that of "
        f"{names[1]} was {findings.estimate(part, row, 'delta')}, "
        f"{p}, in the {formats.count(row['pair_n'])} subjects with both."
    )


def sentence(result: xr.Dataset, **labels: Any) -> str:
    if "versus" in labels:
        return findings.of_each_setting(_pair_finding)(result, **labels)
    chosen = choose(result, **labels).compute()
    return " ".join([*_interaction_findings(chosen), *map(_finding, slices(chosen))])


def _without_base(result: xr.Dataset) -> xr.Dataset:
    """Drop the markers that are in the base, which have nothing to show."""
    if "biomarker" not in result.dims:
        return result
    in_base = (result["note"] == IN_THE_BASE).all(set(result["note"].dims) - {"biomarker"})
    return result if in_base.all() else result.isel(biomarker=~in_base.values)


def section(result: xr.Dataset) -> Iterator[Block]:
    yield from _interaction_findings(result)
    yield from map(_finding, slices(result))
    result = _without_base(result)
    beside = f", added to {base}" if (base := phrases.base(result)) else ""
    measure, confidence = wording.measure(result), wording.confidence(result)
    for part in slices(result, SETTINGS if result.sizes.get("group", 1) > 6 else SETTINGS[::2]):
        if part["coefficient"].count() > 1:  # A figure of one number says no more than its table.
            fitted = wording.setting(part) if phrases.is_cut(part) else phrases.where(part)
            effect = f"Each marker's {phrases.effect(part)} for {fitted}"
            if part.sizes.get("biomarker", 1) > _VOLCANO:
                yield Picture(f"{effect}, against its p-value.", "volcano", part)
            yield Picture(f"{effect}{beside}, with {confidence}.", "forest", part)
            gain = f"Each marker's gain in {measure} for {wording.setting(part)}"
            yield Picture(f"{gain}{beside}, with {confidence}.", "gains", part)
    yield MARKERS.of_leaders(result, "gain", by="gain")
    if "delta" in result:
        yield PAIRS.of_leaders(result, "delta", by="gain")


MARKERS, PAIRS = TableForms(tidy_markers, journal_markers), TableForms(tidy_pairs, journal_pairs)
ADDED_VALUE = Presentation(
    heading="Added value",
    tables={"markers": MARKERS, "pairs": PAIRS},
    basis=phrases.basis,
    sentence=sentence,
    methods=write_methods,
    section=section,
    outcomes=outcomes,
)
