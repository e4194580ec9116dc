"""The phrases that are particular to the concordance analyses."""

import json
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.engine.inference.t_tests import PairNote
from concordwidgets.output import designs, follow_up, wording
from concordwidgets.output.results import SETTINGS, Grid, provenance

SHARED_SUBJECTS_BRIEF = "among subjects with both markers"


def estimator(result: xr.Dataset) -> str:
    """Such as "censoring-weighted (Uno's) C"."""
    made, timed = provenance(result), set(map(str, follow_up.timed_outcomes(result)))
    name = wording.measure(result)
    if timed - set(made.delayed_entry) and made.method == "ipcw":
        name = made.estimand.weighted
    elif timed:
        name = made.estimand.unweighted
    entry = ["with delayed entry"] if timed & set(made.delayed_entry) else []
    ties = ["marker ties as discordant"] if made.ties == "strict" else []
    variance = "linearised" if made.survey else made.variance.replace("_", "-")
    return ", ".join([name, *entry, *ties, f"{variance} variance"])


def basis(result: xr.Dataset) -> dict[str, str]:
    """What a table must say to stand alone."""
    return {
        "Estimator": estimator(result),
        "Horizon": follow_up.horizons(result),
        "Design": designs.brief(provenance(result)),
    }


def observed_signs(result: xr.Dataset, direction: np.ndarray, c: np.ndarray) -> np.ndarray:
    """The direction that the data show, which is not the one used where C is under one half.

    It is NaN where they show none, as for a constant marker. With ties counted as discordant, both
    directions can give less than one half.
    """
    side = np.sign(c - 0.5) if provenance(result).ties == "half" else 1 + 0 * c
    return np.where(side == 0, np.nan, side * direction)


def direction_key(result: xr.Dataset) -> str:
    """What the words for a direction mean, where the result has a time to an event."""
    if not follow_up.timed_outcomes(result):
        return ""
    return "Higher is worse where a higher marker goes with an earlier event."


def unequal_follow_up(result: xr.Dataset) -> str:
    """For a contrast: the caution that its outcomes or groups end at different times, if so."""
    across, used = provenance(result).across, result["horizon_used"].where(result["c"].notnull())
    ends = used.max(set(used.dims) - {"outcome", "group"})
    if across not in ends.dims or not (ends.max(across) > ends.min(across)).any():
        return ""
    earliest = float(ends.where(ends < ends.max(across)).min())
    shortest, longest = (follow_up.time(result, end) for end in (earliest, float(ends.max())))
    return (
        f"The {across}s are followed to different times, the shortest to {shortest} and the "
        f"longest to {longest}. That alone can make {wording.measure(result)} differ, unless all "
        "are given a horizon that each of them reaches."
    )


def pairs_lose_subjects(result: xr.Dataset) -> bool:
    """Whether some difference may rest on fewer subjects than one of its markers' own C."""
    made = provenance(result)
    if "pair_n" not in result or "n" not in result or made.missing != "pairwise":
        return False
    grid = Grid(result, *SETTINGS, "biomarker", "versus")
    place = pd.Index(grid.labels["biomarker"]).get_indexer(grid.labels["versus"])
    if (place < 0).any():
        return bool((grid["pair_n"] < (made.subjects or np.inf)).any())
    own = Grid(result, *SETTINGS, "biomarker")["n"]
    return bool((grid["pair_n"] < np.fmax(own[..., None], own[..., None, place])).any())


def pair_notes(result: xr.Dataset) -> list[str]:
    """The meaning of each code of `pair_note`."""
    return json.loads(result.variables["pair_note"].attrs.get("meanings", "[]"))


def explain_no_pairs(grid: Grid, cells: Any = ...) -> np.ndarray:
    """Why these cells have no comparable pair, where more is known than that; otherwise empty.

    A marker that has no estimate of its own has the reason in its note.
    """
    reasons = np.where(
        grid["pair_n"][cells] == 0, "No subject has both markers and the outcome.", ""
    )
    if {"c", "note"} <= set(grid.kept(["c", "note"])):
        note = grid["note"][cells]
        reasons = np.where(np.isnan(grid["c"][cells]) & (note != ""), note, reasons)
    return np.where(grid["pair_note"][cells] == PairNote.NO_PAIRS, reasons, "")


def pair_name(comparison: xr.Dataset) -> str:
    """Such as "bili minus albumin"."""
    return f"{comparison['biomarker'].item()} minus {comparison['versus'].item()}"


def influence_on(result: xr.Dataset) -> str:
    """Such as "bili minus albumin, death", for a result of `influential`."""
    return f"{pair_name(result)}, {wording.setting(result)}"


def difference_label(result: xr.Dataset) -> str:
    """Such as "Difference in C (95% CI)"."""
    return f"Difference in {wording.measure(result)} ({wording.delta_confidence(result)})"
