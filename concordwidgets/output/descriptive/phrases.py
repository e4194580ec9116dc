"""What the sentences and figures of the curves share."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.provenance import Provenance
from concordwidgets.output import designs, journal, wording
from concordwidgets.output.concordance import phrases as concordance
from concordwidgets.output.drawing import panels, style
from concordwidgets.output.results import labels_of

CELL = ("outcome", "biomarker")
_DASHES = ("-", (0, (5, 1.5)), (0, (1.2, 1.2)), (0, (5, 1.5, 1.2, 1.5)), (0, (9, 2)))


def names(cell: xr.Dataset) -> tuple[str, str]:
    """The marker and the outcome."""
    return labels_of(cell, "biomarker")[0], labels_of(cell, "outcome")[0]


def percent(share: float) -> str:
    return f"{share:.1%}"


def percents(tidy: pd.DataFrame, name: str, digits: int) -> list[str]:
    """A column of shares with their limits, such as "76.1 (72.0 to 79.8)"."""
    return journal.intervals(
        100 * tidy[[name, f"{name}_low", f"{name}_high"]], name, max(digits - 2, 0)
    )


def told(row: pd.Series, name: str, result: xr.Dataset, write: Callable[[float], str]) -> str:
    """Such as "76.1% (95% CI 72.0% to 79.8%)"."""
    value, low, high = (row[name + part] for part in ("", "_low", "_high"))
    limits = f" ({wording.confidence(result)} {write(low)} to {write(high)})"
    return write(value) + ("" if np.isnan(low) else limits)


def design_heading(result: xr.Dataset) -> str:
    """For a panel. The figure's own title names a survey."""
    made = Provenance.of(result)
    return designs.brief(made) if (made.weights or made.cluster) and not made.survey else ""


def outcomes(result: xr.Dataset) -> dict[str, str]:
    """Each outcome's definition. The counts are in the tables."""
    return concordance.outcomes(result[["note"]])


def line_look(place: int) -> style.Look:
    """A colour and a dash, so that curves can be told apart in grey too."""
    return {"color": panels.series_look(place)["color"], "ls": _DASHES[place % len(_DASHES)]}
