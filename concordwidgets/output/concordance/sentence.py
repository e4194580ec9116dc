"""One plain sentence on what a pair's test found."""

import json
import math
from typing import Any

import xarray as xr

from concordwidgets.output import wording
from concordwidgets.output.formats import count, decimals_for, number, p_phrase
from concordwidgets.output.results import (
    SETTINGS,
    alpha_of,
    analysis_of,
    choose,
    labels_of,
    single,
)


def one_pair(
    result: xr.Dataset, biomarker: str | None, versus: str | None, **at: Any
) -> xr.Dataset:
    """The cells of one pair. A result with two markers, or sliced to a pair, need not name it."""
    analysis_of(result, "compare")
    if biomarker is None and versus is None:
        markers = dict.fromkeys([*labels_of(result, "versus"), *labels_of(result, "biomarker")])
        if len(markers) == 2:
            biomarker, versus = markers
            if biomarker not in labels_of(result, "biomarker") or versus not in labels_of(
                result, "versus"
            ):
                biomarker, versus = versus, biomarker
    pair = choose(result, biomarker=biomarker, versus=versus, **at)
    return single(pair, ("biomarker", "versus"))


def why_untested(cell: xr.Dataset) -> str:
    """The reason that a pair gives for having no test."""
    meanings = json.loads(cell["pair_note"].attrs.get("meanings", "[]"))
    code = float(cell["pair_note"])
    return meanings[int(code)] if code < len(meanings) else ""


def pair_sentence(
    result: xr.Dataset,
    biomarker: str | None = None,
    versus: str | None = None,
    outcome: str | None = None,
    **at: Any,
) -> str:
    """What the test of one pair found, by its corrected p-value."""
    cell = single(one_pair(result, biomarker, versus, outcome=outcome, **at))
    first, second = str(cell["biomarker"].item()), str(cell["versus"].item())
    where = [wording.setting(cell, SETTINGS[1:]), result.attrs.get("subgroup")]
    within = "; ".join(filter(None, where))
    target = f"{cell['outcome'].item()}" + (f" ({within})" if within else "")
    delta, low, high, p, first_c = (
        float(cell[name]) for name in ("delta", "delta_low", "delta_high", "p_adjusted", "pair_c")
    )
    if first == second:
        return f"{first} is not tested against itself."
    if math.isnan(p):
        reason = why_untested(cell).rstrip(".")
        untested = f"{first} and {second} could not be tested against each other on {target}"
        return f"{untested}: {reason[:1].lower()}{reason[1:]}." if reason else f"{untested}."

    second_c = first_c - delta
    if delta < 0:
        first, second, first_c, second_c = second, first, second_c, first_c
        delta, low, high = -delta, -high, -low
    alpha, corrected = alpha_of(result), wording.correction(result)
    if p > alpha:
        verdict = f"The data do not show whether {first} or {second} predicts {target} better"
    elif second_c < 0.5:
        # A C far below one half is a good predictor that was given the wrong direction.
        verdict = f"In the directions used, {first} has a higher C for {target} than {second}"
    else:
        verdict = f"{first} predicts {target} better than {second}"
    kind = wording.delta_confidence(result)
    if corrected and result.attrs.get("intervals") != "simultaneous":
        kind = f"uncorrected {kind}"
    digits = min(6, max(3, decimals_for(high - low, 2)))
    subjects = f" in the {count(float(cell['pair_n']))} subjects with both"
    return (
        f"{verdict}: C is {number(first_c, digits)} against {number(second_c, digits)}"
        f"{'' if result.attrs.get('missing') == 'available' else subjects}, a difference of "
        f"{number(delta, digits)} ({kind} {number(low, digits)} to {number(high, digits)}; "
        f"{p_phrase(p, alpha)}{f' after {corrected}' if corrected else ''})."
    )
