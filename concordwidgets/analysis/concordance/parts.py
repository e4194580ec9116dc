"""Parts of a panel: when its pairs are too many, and what holds for one outcome or pair alone."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.study.horizons import AUTO
from concordwidgets.data.cells.words import as_list
from concordwidgets.engine.concordance.markers import patterns_of
from concordwidgets.engine.concordance.pairs import count_pairwise_sweeps

MOST_IN_ALL_PAIRS = 2500
MOST_PAIRWISE_WORK = 3e9  # subjects x sweeps that missing values add: about a minute on one core


def all_pairs_are_quick(data: xr.Dataset, options: Mapping[str, Any]) -> bool:
    """Whether `compare` with these options is soon enough done to start it unasked."""
    markers = data.sizes["biomarker"]
    if not 1 < markers <= MOST_IN_ALL_PAIRS:
        return False
    most = MOST_PAIRWISE_WORK / (data.sizes["subject"] * data.sizes["outcome"])
    if options.get("missing", "pairwise") != "pairwise" or markers**2 <= most:
        return True
    values = data["marker"].transpose("biomarker", "subject").values
    return count_pairwise_sweeps(patterns_of(values), None) <= most


def narrow_options(options: Mapping[str, Any], outcome: Any, markers: Any = None) -> dict[str, Any]:
    """The options for data that hold only this outcome and, if they are given, these markers."""
    options = dict(options)
    if isinstance(horizons := options.get("horizon"), dict):
        options["horizon"] = horizons.get(outcome, AUTO)
    if markers and isinstance(declared := options.get("direction"), dict):
        # It may be by marker, by (marker, outcome), or by marker and then outcome.
        signs = {name: declared.get((name, outcome), declared.get(name)) for name in markers}
        signs = {name: x.get(outcome) if isinstance(x, dict) else x for name, x in signs.items()}
        options["direction"] = {name: sign for name, sign in signs.items() if sign} or "auto"
    return options


def markers_needed(pair: tuple[Any, Any], options: Mapping[str, Any]) -> set[Any] | None:
    """The markers without which a pair's test would change; None for all.

    With complete cases the other markers decide who is in the analysis.
    """
    if options.get("missing") == "complete":
        return None
    return {*pair, *as_list(options.get("adjust"))}


def among_all_pairs(p: float, result: xr.Dataset) -> tuple[float, int]:
    """Bonferroni's min(1, m p) for one pair of this result's markers, and the family's size m.

    Holm's correction would need every p-value of the family.
    """
    sizes = result.sizes
    tests = math.comb(sizes["biomarker"], 2) * sizes["outcome"] * sizes.get("group", 1)
    return float(np.minimum(1.0, tests * p)), tests
