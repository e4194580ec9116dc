"""What the sentences and figures of the curves share."""

import pandas as pd
import xarray as xr

from concordwidgets.analysis.provenance import Provenance
from concordwidgets.output import designs, journal
from concordwidgets.output.results import labels_of, with_limits

CELL = ("outcome", "biomarker")


def names(cell: xr.Dataset) -> tuple[str, str]:
    """The marker and the outcome."""
    return labels_of(cell, "biomarker")[0], labels_of(cell, "outcome")[0]


def percents(tidy: pd.DataFrame, name: str, digits: int) -> list[str]:
    """A column of shares with their limits, such as "76.1 (72.0 to 79.8)"."""
    return journal.intervals(100 * tidy[with_limits(name)], name, max(digits - 2, 0))


def design_heading(result: xr.Dataset) -> str:
    """For a panel. The figure's own title names a survey."""
    made = Provenance.of(result)
    return designs.brief(made) if (made.weights or made.cluster) and not made.survey else ""


def outcomes(result: xr.Dataset) -> dict[str, str]:
    """Each outcome's definition. The counts are in the tables."""
    return designs.outcomes(result[["note"]])
