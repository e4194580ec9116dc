"""One plain sentence on what a pair's test found."""

import math
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.output import findings, follow_up, wording
from concordwidgets.output.concordance.phrases import explain_no_pairs, pair_notes
from concordwidgets.output.formats import count, decimals_for, listing, number
from concordwidgets.output.results import (
    BLANKED,
    PAIR,
    SETTINGS,
    Grid,
    choose,
    labels_of,
    provenance,
    single,
)


def first_pair(result: xr.Dataset) -> tuple[str, str] | None:
    """The first of the result's distinct pairs, in the order of its table, if it has any."""
    grid = Grid(result, *PAIR, *SETTINGS)
    rows, columns, *_ = np.nonzero(grid.distinct(*PAIR))
    if not len(rows):
        return None
    return grid.labels["biomarker"][rows[0]], grid.labels["versus"][columns[0]]


def only_pair(result: xr.Dataset) -> tuple[str, str] | None:
    """The result's pair, if it has just one."""
    markers = {*labels_of(result, "biomarker"), *labels_of(result, "versus")}
    return first_pair(result) if len(markers) <= 2 else None


def one_pair(
    result: xr.Dataset, biomarker: str | None, versus: str | None, **at: Any
) -> xr.Dataset:
    """Select one pair's part of a result. One with only that pair need not name it."""
    result = choose(result, **at)
    if biomarker is None and versus is None and (pair := only_pair(result)):
        biomarker, versus = pair
    comparisons = single(choose(result, biomarker=biomarker, versus=versus), PAIR)
    if not Grid(comparisons, *PAIR, *SETTINGS).present_pairs().any():
        raise ValueError(BLANKED)
    if {"pair_horizon", "horizon_used", "horizon_cut"} <= set(comparisons.variables):
        # Those who have both markers may not be followed as far as those who have the first.
        own, end = (comparisons.variables[name] for name in ("horizon_used", "pair_horizon"))
        cut = (comparisons.variables["horizon_cut"] == 1) | (end < own)
        comparisons = comparisons.assign(horizon_used=end, horizon_cut=cut)
    return comparisons


def why_untested(comparison: xr.Dataset) -> str:
    """The reason that a pair gives for having no test."""
    code, meanings = Grid(comparison)["pair_note"].item(), pair_notes(comparison)
    if reason := explain_no_pairs(Grid(comparison)).item():
        return reason
    return meanings[int(code)] if code < len(meanings) else ""


def pair_sentence(
    result: xr.Dataset, biomarker: str | None = None, versus: str | None = None, **at: Any
) -> str:
    """What one pair's test found. The difference is `biomarker` minus `versus`, as in tables."""
    comparison = single(one_pair(result, biomarker, versus, **at))
    grid, made, at_a_time = Grid(comparison), provenance(result), follow_up.at_a_time(result)
    first, second = (str(labels_of(comparison, dim)[0]) for dim in PAIR)
    where = [wording.setting(comparison, ["group"] if at_a_time else SETTINGS[1:]), made.subgroup]
    within = "; ".join(filter(None, [*where, *wording.qualifiers(result)]))
    target = f"{labels_of(comparison, 'outcome')[0]}" + (f" ({within})" if within else "")
    name = f"the {wording.c_name(comparison)}" if at_a_time else made.estimand.name
    names = ("delta", "delta_low", "delta_high", "p_adjusted", "pair_c")
    delta, low, high, p, first_c = (float(grid[name]) for name in names)
    if first == second:
        return f"{first} is not tested against itself."
    if math.isnan(p):
        reason = why_untested(comparison).rstrip(".")
        untested = f"{first} and {second} could not be tested against each other on {target}"
        return f"{untested}: {reason[:1].lower()}{reason[1:]}." if reason else f"{untested}."

    second_c = first_c - delta
    better, worse = (first, second) if delta > 0 else (second, first)
    # A C far below one half is a good predictor that was given the wrong direction.
    backwards = min(first_c, second_c) < 0.5
    if p <= made.alpha and backwards:
        higher = f"a higher {wording.measure(result)}"
        verdict = f"In the directions used, {better} has {higher} for {target} than {worse}"
    elif p <= made.alpha:
        verdict = f"{better} predicts {target} better than {worse}"
    elif grid["p"] <= made.alpha and not backwards:
        # The best set, which corrects for fewer comparisons, may well rule out `worse`.
        verdict = f"The lead of {better} over {worse} for {target} is not significant"
        verdict += " once every comparison is allowed for"
    else:
        verdict = f"The data do not show whether {first} or {second} predicts {target} better"
    kind = wording.delta_confidence(result)
    if wording.correction(made) and made.intervals != "simultaneous":
        kind = f"uncorrected {kind}"
    digits = min(6, max(3, decimals_for(high - low, 2)))
    one, other = (f" for {first}", f" for {second}") if delta < 0 else ("", "")
    values = f"{number(first_c, digits)}{one} against {number(second_c, digits)}{other}"
    if made.missing != "available":
        who = "with both" if made.missing == "pairwise" else "with every marker"
        who = "who were compared" if made.strata or made.adjust else who
        values += f" in the {count(float(grid['pair_n']))} subjects {who}"
    text = (
        f"{verdict}: {name} is {values}, a difference of {number(delta, digits)} "
        f"({kind} {number(low, digits)} to {number(high, digits)}; "
        f"{findings.corrected_p(made, p)})."
    )
    against = [marker for marker, c in ((first, first_c), (second, second_c)) if c < 0.5]
    if against and made.ties == "half":
        text += f" The data run against the direction used for {listing(against)}."
    return text
