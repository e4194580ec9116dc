"""What a plan records of its assumptions."""

from collections.abc import Sequence
from dataclasses import dataclass

from concordwidgets.analysis.concordance.provenance import ConcordanceProvenance
from concordwidgets.analysis.provenance import as_json
from concordwidgets.data.layout import TIME_TO_EVENT


@dataclass(frozen=True, kw_only=True)
class PowerProvenance(ConcordanceProvenance):
    """The options are those of the planned analysis, which are a pilot's own."""

    alpha: float = 0.05
    comparisons: int = 1
    target_power: float | None = None  # if the number of subjects was asked for

    basis: str = "assumed"  # or "pilot"
    kind: str = TIME_TO_EVENT
    biomarker: str = ""
    versus: str = ""
    c: Sequence[float] = as_json()  # of the two markers
    correlation: float | None = None  # Spearman's, as assumed
    censored: float | None = None  # in a pilot, the share without an event by the horizon

    outcome: str | None = None
    group: str | float | None = None
    time_unit: str | None = None
    pilot_n: int | None = None
    pilot_delta: float | None = None
    pilot_se: float | None = None
    pilot_horizon: float | None = None  # if it is not the end of follow-up
    pilot_correlation: float | None = None  # between the two estimates
