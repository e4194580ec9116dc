"""What a result that holds concordances records of how it was made."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from concordwidgets.analysis.provenance import Provenance, as_json
from concordwidgets.analysis.study.options import RecordedOptions


@dataclass(frozen=True, kw_only=True)
class ConcordanceProvenance(Provenance, RecordedOptions):
    # As asked: "auto", a time, a list, or a mapping by outcome. None is the whole follow-up.
    horizon: Any = as_json(None)
    follow_up: str = "all"  # as it was for results that do not record it
    direction: str = "auto"  # "declared", "auto" or "mixed"
    directions_from: str | None = None  # if from other subjects than those analysed
    detection_limits: str | None = None
    delayed_entry: Sequence[str] = as_json()  # the outcomes that have it
    markers: int | None = None  # how many the panel had

    c_correction: str | None = None  # of `c_p_adjusted`, a family apart from that of the pairs
    c_family_size: int | None = None
    conservative: bool | None = None  # `rank` took Bonferroni's critical values
    across: str | None = None  # of a contrast: "outcome" or "group"
