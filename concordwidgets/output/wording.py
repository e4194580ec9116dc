"""The phrases that the tables, figures and sentences of every analysis have in common."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import xarray as xr

from concordwidgets.analysis.study.options import CORRECTIONS as CORRECTIONS
from concordwidgets.output import follow_up
from concordwidgets.output.formats import listing, percent
from concordwidgets.output.labels import unit_of as unit_of
from concordwidgets.output.labels import with_unit as with_unit
from concordwidgets.output.results import SETTINGS, Tests, labels_of, provenance
from concordwidgets.output.results import group_name as group_name

SOURCES = {
    "holm": "Holm 1979",
    "bh": "Benjamini and Hochberg 1995",
    "maxt": "Westfall and Young 1993",
}
SHARED_SUBJECTS = (
    "Each difference uses the subjects who have both markers, so it can differ from the "
    "difference of the two markers' own values."
)


def measure(result: xr.Dataset) -> str:
    """The measure's name within a sentence or a column's head: "C" or "AUC"."""
    return provenance(result).estimand.name


def c_name(result: xr.Dataset) -> str:
    """Its name on an axis or in a caption: "C-index", "Harrell's C" or "AUC at 5 years"."""
    made = provenance(result)
    if made.estimand.at_a_time:
        return f"{made.estimand.name} {follow_up.horizon(result)}".strip()
    return made.estimand.unweighted if made.method == "harrell" else made.estimand.label


def confidence(result: xr.Dataset) -> str:
    """Such as "95% CI"."""
    return f"{percent(provenance(result).level)} CI"


def delta_confidence(result: xr.Dataset) -> str:
    """Name the interval of a difference, such as "simultaneous 95% CI"."""
    simultaneous = provenance(result).intervals == "simultaneous"
    return f"simultaneous {confidence(result)}" if simultaneous else confidence(result)


def by_horizon(result: Tests) -> bool:
    """Whether there was a list of horizons, each with its own family of tests."""
    return isinstance(provenance(result).horizon, list)


def against_chance(result: xr.Dataset) -> Tests:
    """The family of each marker's test against 0.5, which is apart from that of the pairs."""
    made = provenance(result)
    return replace(made, correction=made.c_correction, family_size=made.c_family_size)


def correction(tests: Tests) -> str:
    """Such as "Holm correction for 6 tests"; empty where there was nothing to correct."""
    made = provenance(tests)
    if made.correction not in CORRECTIONS or made.family_size in (0, 1):
        return ""
    name = f"{CORRECTIONS[made.correction]} correction"
    if made.joined:
        return f"{name} within each of the joined analyses"
    if by_horizon(made):
        return f"{name} within each horizon"
    return f"{name} for {made.family_size:,} tests" if made.family_size else name


def significance(tests: Tests) -> str:
    """Such as "p ≤ 0.05 after Holm correction"."""
    made = provenance(tests)
    after = f" after {CORRECTIONS[str(made.correction)]} correction" if correction(made) else ""
    return f"p ≤ {made.alpha:g}{after}"


def count_significant(
    result: xr.Dataset, p: np.ndarray, what: str = "difference", within: str = ""
) -> str:
    """The finding that so many of the tests with these corrected p-values reject."""
    alpha, corrected = provenance(result).alpha, correction(result)
    tests, after = np.isfinite(p).sum(), f"after {corrected}" if corrected else "with no correction"
    return (
        f"Of the {tests:,} {what if tests == 1 else f'{what}s'} tested here, "
        f"{(p <= alpha).sum():,} had p ≤ {alpha:g} {after}{within}."
    )


def draws(result: xr.Dataset) -> str:
    made = provenance(result)
    return f"{made.draws:,} Gaussian draws, seed {made.seed}"


def correction_methods(result: xr.Dataset, what: str = "tests") -> Iterator[str]:
    """The methods' sentence on the correction for multiplicity; `what` names uncounted tests."""
    made = provenance(result)
    size = made.family_size
    opening = f"The p-values of all {f'{size:,} tests' if size else what} were corrected together"
    if by_horizon(result):
        opening = "At each horizon separately, the p-values of all tests were corrected together"
    if made.joined:
        opening = "Within each of the joined analyses, the p-values were corrected together"
    if size in (0, 1) and not by_horizon(result):
        yield "With no more than one test, no correction for multiplicity was needed."
    elif made.correction == "maxt":
        yield (
            f"{opening} by the step-down max-T method ({SOURCES['maxt']}; {draws(result)}), and "
            "the intervals for differences are simultaneous (Hothorn et al. 2008)."
        )
    elif made.correction in SOURCES:
        rate = "false discovery rate" if made.correction == "bh" else "family-wise error rate"
        source = SOURCES[made.correction]
        yield f"{opening} for the {rate} ({source}); intervals were not corrected."
    else:
        yield "The tests were not corrected for multiplicity."


def setting(result: xr.Dataset, dims: Iterable[str] = SETTINGS) -> str:
    """Such as "death, sex = f, up to 1,000 days": those of `dims` that have one label left."""
    parts = []
    for dim in dims:
        if dim == "horizon":
            parts.append(follow_up.horizon(result))
        elif dim in result.coords and len(labels := labels_of(result, dim)) == 1:
            parts.append(group_name(result, labels[0]) if dim == "group" else str(labels[0]))
    return ", ".join(filter(None, parts))


def subgroup_of(drawn: xr.Dataset) -> str | None:
    """The selection that was noted on a result or on the data."""
    return drawn.attrs.get("subgroup")


def subgroup(result: xr.Dataset) -> str:
    """Such as " (sex: f)", so that a slice cannot pass for the whole study; otherwise empty."""
    return f" ({selection})" if (selection := subgroup_of(result)) else ""


def qualifiers(result: xr.Dataset) -> list[str]:
    """What changes the meaning of every number, and so belongs in each caption."""
    made = provenance(result)
    adjusted = [f"adjusted for {listing(made.adjust, 6)}"] if made.adjust else []
    if made.strata and made.analysis != "oakes":  # which names its strata among its covariates
        adjusted.append(f"within strata of {listing(made.strata, 6)}")
    if made.survey:
        adjusted.append("allowing for the survey design")
    if made.imputation:
        adjusted.append(f"pooled over {made.imputation['m']} imputations")
    return adjusted


def direction(sign: float, timed: bool, outcome: object = "the outcome") -> str:
    """In plain words; +1 is a higher marker with a later event, or with a higher score."""
    if timed:
        return "higher is better" if sign > 0 else "higher is worse"
    return f"{'rises' if sign > 0 else 'falls'} with {outcome}"


def directions(result: xr.Dataset) -> str:
    """The sentence on whether directions were declared or taken from the data."""
    made = provenance(result)
    source = made.directions_from or ("all groups together" if made.by else "the data")
    return {
        "declared": "Directions were declared, not taken from the data.",
        "auto": f"Directions were taken from {source}.",
        "mixed": f"Some directions were declared and the others were taken from {source}.",
    }[made.direction]
