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

    by: Sequence[str] = as_json()
    weights: Sequence[str] = as_json()
    cluster: Sequence[str] = as_json()
    strata: Sequence[str] = as_json()
    censoring_by: Sequence[str] = as_json()
    subjects: int | None = None
    clusters: int | None = None

    correction: str | None = None
    family_size: int | None = None
    intervals: str | None = None  # "pointwise" or "simultaneous"
    seed: int | None = None
    draws: int | None = None
    across: str | None = None  # of a contrast: "outcome" or "group"
