"""Markers as diagnostic tests: where their cut-offs go, and what `roc` reports at each."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from concordwidgets.analysis.descriptive.classes import FEWEST_DESCRIBED, from_cut
from concordwidgets.analysis.descriptive.result import estimate_names
from concordwidgets.engine.descriptive.classes import MOST_UNKNOWN
from concordwidgets.engine.descriptive.roc import (
    CELLS,
    MEASURES,
    RATIOS,
    DiagnosticTests,
    pool_accuracy,
)

STATED = ("stated_sensitivity", "stated_specificity")  # in the order of MEASURES
TEXTS = ("positive", "cutoff_note")
NUMBERS = (
    *("cutoff", *STATED, *CELLS),
    *(name for measure in (*MEASURES, *RATIOS) for name in estimate_names(measure)),
)
TOO_FEW = f"A cut-off needs {FEWEST_DESCRIBED} cases and {FEWEST_DESCRIBED} controls."
OUT_OF_REACH = (
    "No cut-off is so sensitive, short of calling everyone positive.",
    "No value of the marker is so specific.",
)


class Cuts(NamedTuple):
    """Cut-offs of one kind, an element for each: given ones, or those for a stated measure."""

    measure: int | None  # the place in MEASURES of the one that is stated; None if given
    marker: np.ndarray  # among the tests
    place: np.ndarray  # along the result's `cut`
    value: np.ndarray  # the cut-off, or the stated share


def describe_cuts(
    tests: Sequence[DiagnosticTests], sign: np.ndarray, cuts: Cuts, level: float
) -> dict[str, np.ndarray]:
    """Give the NUMBERS and TEXTS at each cut-off.

    There is a test for each imputation, whose markers have been multiplied by `sign`.
    """
    tests, sign, copies = [each[cuts.marker] for each in tests], sign[cuts.marker], len(tests)
    together, bounds = DiagnosticTests.stack(tests), tests[0].markers
    found = {name: np.full(len(sign), np.nan) for name in NUMBERS}
    notes, cutoff = np.full(len(sign), "", object), sign * cuts.value
    sizes = [np.count_nonzero(each, axis=1) for each in (together.case, together.control)]
    too_few = np.minimum(*sizes) < copies * FEWEST_DESCRIBED
    if cuts.measure is not None:
        found[STATED[cuts.measure]] = cuts.value
        below, above = together.gap_for(cuts.measure, cuts.value)
        cutoff = np.full(len(sign), np.nan)
        for k in np.flatnonzero(~too_few & ~np.isnan(below) & ~np.isnan(above)):
            cutoff[k] = bounds.cut_between(below[k], above[k])
        notes[np.isnan(cutoff)] = OUT_OF_REACH[cuts.measure]
    notes[too_few] = TOO_FEW

    held = np.array([bounds.held(each) for each in cutoff.tolist()])
    positive = together.positive(held)
    is_open, able = positive == 0.5, notes == ""
    for k in np.flatnonzero(able & is_open.any(axis=1)):
        weights = together.case[k], together.control[k]
        if max(np.average(is_open[k], weights=each) for each in weights) > MOST_UNKNOWN:
            count, able[k] = math.ceil(is_open[k].sum() / copies), False
            notes[k] = f"The cut-off lies beyond the limit of {count:,} values."
        elif halved := math.ceil(np.count_nonzero(is_open[k] * sum(weights)) / copies):
            notes[k] = f"Counted as half positive, for their limit: {halved:,}."

    if len(rows := np.flatnonzero(able)):
        stated = None if cuts.measure is None else (cuts.measure, cuts.value[rows])
        accuracy = pool_accuracy([each[rows] for each in tests], held[rows], level, stated)
        for measure, parts in zip((*MEASURES, *RATIOS), accuracy.transpose(2, 0, 1), strict=True):
            for name, values in zip(estimate_names(measure), parts, strict=True):
                found[name][rows] = values
        for name, counts in zip(CELLS, together.counts(positive).T, strict=True):
            found[name][rows] = counts[rows] / copies
    texts = np.array(list(map(_when_positive, cutoff.tolist(), sign.tolist())), object)
    return found | {"cutoff": sign * cutoff, "positive": texts, "cutoff_note": notes}


def _when_positive(cutoff: float, sign: int) -> str:
    """Say when a test is positive: "≥2", or "≤3.5" where low values are those of cases."""
    if math.isnan(cutoff):
        return ""
    text = from_cut(cutoff)
    return text if sign > 0 else f"{'≤' if text[0] == '≥' else '<'}{-float(text[1:]):z.15g}"
