"""What a result of `added_value`, `combine` or `validate` records of how it was made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from concordwidgets.analysis.concordance.provenance import ConcordanceProvenance
from concordwidgets.analysis.provenance import as_json


@dataclass(frozen=True, kw_only=True)
class ModelProvenance(ConcordanceProvenance):
    base: Sequence[str] = as_json()
    # How each of them entered among all subjects: a `Term.form`.
    forms: Mapping[str, str] | None = as_json(None)
    limited_base: Sequence[str] = as_json()  # those that have values beyond a limit
    transform: str = "normal"  # or "log2" or "none"
    errors: str | None = None  # "larger" or "model"; results of 0.1.0 have none
    pair_family_size: int | None = None
    interaction_family_size: int | None = None

    keep: int | None = None
    penalty: float | None = None  # if it was given, and not chosen
    folds: int | None = None
    repeats: int | None = None
    thresholds: Sequence[float] = as_json()  # of a decision, if the user gave them
    rescale: bool | None = None
