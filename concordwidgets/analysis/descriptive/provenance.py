"""What survival curves record of how they were made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from concordwidgets.analysis.provenance import Provenance, as_json


@dataclass(frozen=True, kw_only=True)
class SurvivalProvenance(Provenance):
    groups: int = 3  # into which a marker was cut, unless it had cuts of its own
    cuts: Mapping[str, Any] | None = as_json(None)
    delayed_entry: Sequence[str] = as_json()  # the outcomes that have it
