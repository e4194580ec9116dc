"""`sentence`: what a result found, in plain words."""

from typing import Any

import xarray as xr

from concordwidgets.output.analyses import presentation_of
from concordwidgets.output.results import checked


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
    say = presentation_of(result, "sentence").sentence
    assert say
    labels = {"biomarker": biomarker, "versus": versus, "outcome": outcome, **at}
    return say(
        checked(result), **{dim: label for dim, label in labels.items() if label is not None}
    )
