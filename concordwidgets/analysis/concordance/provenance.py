"""What a result that holds concordances records of how it was made."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from concordwidgets.analysis.provenance import Provenance, as_json


@dataclass(frozen=True, kw_only=True)
class ConcordanceProvenance(Provenance):
    measure: str = "c"  # or "auc"
    method: str = "ipcw"
    ties: str = "half"
    variance: str = "jackknife"
    missing: str = "pairwise"
    # As asked: "auto", a time, a list, or a mapping by outcome. None is the whole follow-up.
    horizon: Any = as_json(None)
    direction: str = "auto"  # "declared", "auto" or "mixed"
    directions_from: str | None = None  # if from other subjects than those analysed
    detection_limits: str | None = None
    delayed_entry: Sequence[str] = as_json()  # the outcomes that have it
    markers: int | None = None  # how many the panel had

    adjust: Sequence[str] = as_json()
    categorical: Sequence[str] = as_json()
    linear: Sequence[str] = as_json()
    censoring_by: Sequence[str] = as_json()

    c_correction: str | None = None  # of `c_p_adjusted`, a family apart from that of the pairs
    c_family_size: int | None = None
    conservative: bool | None = None  # `rank` took Bonferroni's critical values
    across: str | None = None  # of a contrast: "outcome" or "group"
