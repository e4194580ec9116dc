"""A dataset's record of how its table's rows became its subjects."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field

import xarray as xr

INTAKE_ATTR = "intake"


@dataclass(frozen=True)
class Intake:
    """Counts from when the dataset was built. `rows` less all of `left_out` is `subjects`.

    A dataset that now has fewer subjects was selected from afterwards.
    """

    rows: int  # of the clinical table, without its header, units, totals and footnotes
    subjects: int
    left_out: Mapping[str, int] = field(default_factory=dict)  # rows, by the reason in words
    without_assays: int = 0  # subjects who were kept, with the assay table's markers missing
    unmatched_samples: int = 0  # ids in the assay table that are no subject's

    def as_attrs(self) -> dict[str, str]:
        return {INTAKE_ATTR: json.dumps(asdict(self))}


def read_intake(data: xr.Dataset) -> Intake | None:
    """The record, or None for a dataset that was made by hand or by an earlier version."""
    record = data.attrs.get(INTAKE_ATTR)
    return Intake(**json.loads(record)) if record else None
