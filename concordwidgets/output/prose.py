"""`sentence` and `methods`: what any result found, and how, in plain words."""

from typing import Any

import xarray as xr

from concordwidgets.output import wording
from concordwidgets.output.analyses import find_presentation, presentation_of
from concordwidgets.output.flow import say_who_was_left_out
from concordwidgets.output.formats import listing
from concordwidgets.output.imputation.words import say_missing_information
from concordwidgets.output.labels import HOLD_NAMES, label_choices, show_labels
from concordwidgets.output.references import cited_in
from concordwidgets.output.results import (
    Result,
    analysis_of,
    choose,
    naming_lost_variables,
    provenance,
)

_STRATA_NAMED = 3  # A finding may count the rest.
_OTHER_NAMES = {"biomarker": "predictor", "outcome": "response"}


def sentence(
    result: xr.Dataset,
    biomarker: str | None = None,
    versus: str | None = None,
    outcome: str | None = None,
    **at: Any,
) -> str:
    """Say in plain words what a result found.

    A verdict rests on the corrected p-value, at one minus the result's `level`.

    Parameters
    ----------
    result : xarray.Dataset
        Whole or sliced.
    biomarker, versus, outcome : str, optional
        Each is needed only where the result leaves a choice.
    **at
        Other labels, such as `group=` and `horizon=`, likewise.

    Returns
    -------
    str
        Plain text, which holds the names as they are: escape it for HTML.
    """
    result, presentation = find_presentation(result, "sentence")
    assert presentation.sentence
    labels = {"biomarker": biomarker, "versus": versus, "outcome": outcome, **at}
    named = {dim: label for dim, label in labels.items() if label is not None}
    named = {dim: label_choices(result, x) if dim in HOLD_NAMES else x for dim, x in named.items()}
    result = show_labels(result)
    with naming_lost_variables():
        finding = presentation.sentence(result, **named)
        # Oakes's results call a marker the predictor, and an outcome the response.
        dims = {dim: dim if dim in result.coords else _OTHER_NAMES.get(dim, dim) for dim in named}
        chosen = choose(result, **{d: named[dim] for dim, d in dims.items() if d in result.coords})
        remarks = [_say_what_is_untold(finding, result)]
        remarks += [say_missing_information(chosen), say_who_was_left_out(chosen)]
        return " ".join(filter(None, [finding, *remarks]))


def _say_what_is_untold(finding: str, result: xr.Dataset) -> str:
    """A finding is quoted alone, so it must name its subgroup, strata and survey."""
    made, untold = provenance(result), []
    if (subgroup := wording.subgroup_of(result)) and subgroup not in finding:
        untold.append(f"in a subgroup ({subgroup})")
    if any(name not in finding for name in made.strata[:_STRATA_NAMED]):
        untold.append(f"within strata of {listing(made.strata)}")
    if made.survey and "survey" not in finding:
        untold.append("with allowance for the survey design")
    return f"This was found {listing(untold)}." if untold else ""


def methods(result: Result) -> str:
    """Write the methods paragraph for a result, from the options that were really used.

    Parameters
    ----------
    result : xarray.Dataset or xarray.DataArray
        From any analysis but `influential`.

    Returns
    -------
    str
        The paragraph and, after a blank line, its references, one to a line.
    """
    checked = show_labels(find_presentation(result, "methods")[0])
    software = f"The software was concordwidgets {provenance(checked).version}."
    text = " ".join([*method_sentences(checked), software])
    return "\n\n".join(filter(None, [text, "\n".join(cited_in([text]))]))


def method_sentences(result: xr.Dataset) -> list[str]:
    """The sentences of a result's methods."""
    if not (write := presentation_of(result).methods):
        return []
    with naming_lost_variables():
        sentences = list(write(result))
    if subgroup := wording.subgroup(result):
        what = "pilot" if analysis_of(result) == "power" else "analysis"
        sentences.insert(0, f"The {what} was restricted to a subgroup{subgroup}.")
    return sentences
