"""The phrases that tables, figures and the report have in common."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.concordance.provenance import ConcordanceProvenance
from concordwidgets.data.layout import TIME_TO_EVENT
from concordwidgets.output import follow_up
from concordwidgets.output.formats import percent, plain
from concordwidgets.output.results import SETTINGS, Grid, Result, alpha_of, listed

CORRECTIONS = {"holm": "Holm", "bh": "Benjamini-Hochberg", "maxt": "max-T"}
DIRECTION_KEY = (
    "Direction is positive where a higher marker goes with a larger outcome (longer survival), "
    "and inverse where it goes with a smaller one."
)
SHARED_SUBJECTS = (
    "Each difference uses the subjects who have both markers, so it can differ from the "
    "difference of the two markers' own values of C."
)
SHARED_SUBJECTS_BRIEF = "among subjects with both markers"


def measure(result: Result) -> str:
    """The measure's name within a sentence or a column's head: "C" or "AUC"."""
    return "AUC" if follow_up.is_auc(result) else "C"


def c_name(result: Result) -> str:
    """Its name on an axis or in a caption: "C-index", "Harrell's C" or "AUC at 5 years"."""
    if follow_up.is_auc(result):
        return f"AUC {follow_up.horizon(result)}".strip()
    return "Harrell's C" if ConcordanceProvenance.of(result).method == "harrell" else "C-index"


def confidence(result: Result) -> str:
    """Such as "95% CI"."""
    return f"{percent(result.attrs.get('level', 0.95))} CI"


def delta_confidence(result: Result) -> str:
    """The same for a difference, whose interval may be simultaneous."""
    simultaneous = result.attrs.get("intervals") == "simultaneous"
    return f"simultaneous {confidence(result)}" if simultaneous else confidence(result)


def correction(result: Result) -> str:
    """Such as "Holm correction for 6 tests"; empty where there was nothing to correct."""
    name, tests = result.attrs.get("correction"), result.attrs.get("family_size")
    if name not in CORRECTIONS or (tests is not None and tests <= 1):
        return ""
    family = f" for {tests:,} tests" if tests else ""
    return (
        f"{CORRECTIONS[name]} correction{' within each horizon' if by_horizon(result) else family}"
    )


def by_horizon(result: Result) -> bool:
    """Whether there was a list of horizons, each with its own family of tests."""
    return str(result.attrs.get("horizon")).startswith("[")


def label(value: object) -> str:
    """A label as the user typed it: 1 and not 1.0."""
    if isinstance(value, np.datetime64 | pd.Timestamp):
        return str(pd.Timestamp(value)).removesuffix(" 00:00:00")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def group_name(result: Result, group: object) -> str:
    """Such as "sex = f" or "age >60". A group of several covariates names them already."""
    by, text = listed(result, "by"), label(group)
    if len(by) != 1:
        return text
    return f"{by[0]} {text}" if text.startswith(("<", ">", "≤", "≥")) else f"{by[0]} = {text}"


def setting(result: Result, dims: Iterable[str] = SETTINGS) -> str:
    """Such as "death, sex = f, up to 1,000": those of `dims` that have one label left."""
    parts = []
    for dim in dims:
        if dim == "horizon":
            parts.append(_horizon(result))
        elif dim in result.coords and result[dim].size == 1:
            value = result[dim].values.ravel()[0]
            parts.append(group_name(result, value) if dim == "group" else str(value))
    return ", ".join(filter(None, parts))


def subgroup_of(drawn: Result | pd.DataFrame) -> str | None:
    """The selection that the workbench noted on a result or on the data."""
    return drawn.attrs.get("subgroup")


def subgroup(result: Result) -> str:
    """Such as " (sex: f)", so that a slice cannot pass for the whole study; otherwise empty."""
    return f" ({selection})" if (selection := subgroup_of(result)) else ""


def _horizon(result: Result) -> str:
    """The one horizon in effect, if the user set it or the censoring groups cut follow-up short."""
    limited = "horizon" in result.attrs or "censoring_by" in result.attrs
    if not limited or result.sizes.get("horizon", 1) > 1:
        return ""
    if "horizon_used" not in getattr(result, "data_vars", ()):
        timed = "kind" not in result.coords or (result["kind"] == TIME_TO_EVENT).all()
        return (
            f"horizon {plain(result['horizon'].item())}"
            if timed and "horizon" in result.coords
            else ""
        )
    used = result["horizon_used"]
    # Markers with missing values may each end sooner.
    by_outcome = np.ravel(used.max(set(used.dims) - {"outcome"}))
    if np.isnan(by_outcome).any() or len(set(by_outcome)) != 1:
        return ""
    # So may a pair, whose groups are smaller.
    sooner = used.min() < by_outcome[0] or ("pair_n" in result and (result.pair_n < result.n).any())
    return f"up to {plain(by_outcome[0])}" + " at most" * bool(
        "censoring_by" in result.attrs and sooner
    )


def unequal_follow_up(result: xr.Dataset) -> str:
    """For a contrast: the caution that its outcomes or groups end at different times, if so."""
    across, used = result.attrs["across"], result["horizon_used"]
    ends = used.max(set(used.dims) - {"outcome", "group"})
    if across not in ends.dims or not (ends.max(across) > ends.min(across)).any():
        return ""
    earliest = float(ends.where(ends < ends.max(across)).min())
    return (
        f"The {across}s are followed to different times, the shortest to {plain(earliest)} and the "
        f"longest to {plain(float(ends.max()))}. That alone can make C differ, unless all are "
        "given a horizon that each of them reaches."
    )


def directions(result: Result) -> str:
    """The sentence on whether directions were declared or taken from the data."""
    return {
        "declared": "Directions were declared, not taken from the data.",
        "auto": "Directions were taken from the data.",
        "mixed": "Some directions were declared and the others were taken from the data.",
    }[result.attrs["direction"]]


def pairs_lose_subjects(result: xr.Dataset) -> bool:
    """Whether some difference may rest on fewer subjects than one of its markers' own C."""
    if "pair_n" not in result or result.attrs.get("missing") != "pairwise":
        return False
    grid = Grid(result, *SETTINGS, "biomarker", "versus")
    unseen = not set(grid.labels["versus"]) <= set(grid.labels["biomarker"])
    everyone = result.attrs.get("subjects", np.inf)
    fewer = grid["pair_n"] < (everyone if unseen else grid["n"])
    if not unseen:
        own = Grid(result, *SETTINGS, "biomarker")["n"]
        place = pd.Index(grid.labels["biomarker"]).get_indexer(grid.labels["versus"])
        fewer |= grid["pair_n"] < own[..., None, place]
    return bool(fewer.any())


def influence_on(result: xr.Dataset) -> str:
    """Such as "bili minus albumin, death", for a result of `influential`."""
    return f"{result['biomarker'].item()} minus {result['versus'].item()}, {setting(result)}"


def draws(result: Result) -> str:
    return f"{result.attrs['draws']:,} Gaussian draws, seed {result.attrs['seed']}"


def correction_methods(result: Result) -> Iterator[str]:
    """The methods' sentence on the correction for multiplicity."""
    name, size = result.attrs["correction"], result.attrs.get("family_size")
    opening = f"The p-values of all {f'{size:,} ' if size else ''}tests were corrected together"
    if by_horizon(result):
        opening = "At each horizon separately, the p-values of all tests were corrected together"
    if size is not None and size <= 1 and not by_horizon(result):
        yield "With no more than one test, no correction for multiplicity was needed."
    elif name == "maxt":
        yield (
            f"{opening} by the step-down max-T method (Westfall and Young 1993; {draws(result)}), "
            "and the intervals for differences are simultaneous (Hothorn et al. 2008)."
        )
    elif name == "holm":
        yield f"{opening} for the family-wise error rate (Holm 1979); intervals were not corrected."
    elif name == "bh":
        yield (
            f"{opening} for the false discovery rate (Benjamini and Hochberg 1995); intervals were "
            "not corrected."
        )
    else:
        yield "The tests were not corrected for multiplicity."


def count_significant(result: xr.Dataset, p: np.ndarray, what: str = "differences") -> str:
    """The finding that so many of the tests with these corrected p-values reject."""
    alpha, corrected = alpha_of(result), correction(result)
    tests = np.isfinite(p).sum()
    what = what.removesuffix("s") if tests == 1 else what
    return (
        f"Of the {tests:,} {what} tested here, {(p <= alpha).sum():,} had "
        f"p ≤ {alpha:g} {f'after {corrected}' if corrected else 'with no correction'}."
    )
