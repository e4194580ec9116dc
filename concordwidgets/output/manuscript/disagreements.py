"""Why one section of a manuscript may seem to contradict another."""

from collections.abc import Iterator

import xarray as xr

from concordwidgets.output.results import analysis_of, labels_of, provenance
from concordwidgets.output.wording import correction

_OF_C = ("rank", "compare", "concordance")
_TESTED = ("predictor", "response")  # Oakes's results do not count their tests.
# By a section's analysis, the other's and the reason.
_DIFFERENT_QUESTIONS = [
    ("compare", ("rank",),
     "These tests are corrected for all the pairs that were compared, and the ranking only for "
     "comparisons with the best. So the two can differ on a marker that is close to the leader."),
    ("added_value", _OF_C,
     "A marker can discriminate well alone and add little here, if the base already holds what it "
     "knows. A weak marker can add, if what it knows is new."),
    ("combine", ("added_value",),
     "This gain was measured on subjects that the score was not fitted to, so it can be smaller "
     "than the gain of a single marker, which was not."),
    ("survival", ("regress", "added_value"),
     "These groups are compared without adjustment, so they can differ where an adjusted ratio "
     "does not."),
    ("roc", _OF_C,
     "An AUC describes one time, and the concordance index all times up to its horizon, so they "
     "can order the markers differently."),
]  # fmt: skip


def explain_disagreements(result: xr.Dataset, results: list[xr.Dataset]) -> Iterator[str]:
    """The reasons that apply to this one of a manuscript's `results`."""
    analysis, others = analysis_of(result), [other for other in results if other is not result]
    for own, of_others, reason in _DIFFERENT_QUESTIONS:
        if own == analysis and any(analysis_of(other) in of_others for other in others):
            yield reason
    for other in others:
        if analysis == "regress" and analysis_of(other) == "added_value":
            yield from _contrast_with_added_value(result, other)
        if (
            analysis == analysis_of(other)
            and correction(result)
            and _differ_in_tests(result, other)
        ):
            yield (
                "Each section corrects its p-values for its own tests, so one estimate can have "
                "different corrected p-values in two sections."
            )


def _differ_in_tests(result: xr.Dataset, other: xr.Dataset) -> bool:
    is_resized = any(other.sizes.get(dim, 1) != result.sizes.get(dim, 1) for dim in _TESTED)
    is_resized |= provenance(result).family_size != provenance(other).family_size
    return bool(correction(other)) and is_resized


def _contrast_with_added_value(regression: xr.Dataset, added: xr.Dataset) -> Iterator[str]:
    markers = set(labels_of(added, "biomarker"))
    if markers & set(labels_of(regression, "variable")):
        yield (
            "A marker's effect here can differ from that under its added value, because its scale "
            "and the other terms of the model differ."
        )
    factors = set(labels_of(regression, "factor")) if "factor" in regression.coords else set()
    if "interaction_p" in added and markers & factors:
        yield (
            "These subgroups cut a marker into classes, which loses information. So their test of "
            "interaction can be weaker than the one that takes the marker as it was measured."
        )
