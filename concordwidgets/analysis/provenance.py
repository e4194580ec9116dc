"""How a result was made: one typed record, written to its attrs and read back from them.

Attrs are text or numbers, so that any file format keeps them. A list or mapping is JSON text, and
a field that is None or empty is absent.
"""

import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np
import xarray as xr

from concordwidgets.version import __version__

STAMP = "stamp"


def as_json(default: Any = ()) -> Any:
    """Declare a field that holds a list or a mapping."""
    return field(default=default, metadata={"json": True})


@dataclass(frozen=True, kw_only=True)
class Provenance:
    """What every result records. Each family of analyses adds its own fields in a subclass."""

    analysis: str  # the function that made the result
    version: str = __version__
    level: float = 0.95
    subgroup: str | None = None  # in words, if the subjects were selected in the workbench
    subjects: int | None = None

    # The design, as the names of covariates.
    by: Sequence[str] = as_json()
    weights: Sequence[str] = as_json()
    cluster: Sequence[str] = as_json()
    strata: Sequence[str] = as_json()
    survey: Mapping[str, Any] | None = as_json(None)  # its "weights", "strata" and "psu"
    clusters: int | None = None  # how many, or how many sampling units a survey has
    survey_df: int | None = None

    correction: str | None = None
    family_size: int | None = None  # the tests that were corrected together
    intervals: str | None = None  # "pointwise" or "simultaneous"
    seed: int | None = None
    draws: int | None = None

    @property
    def alpha(self) -> float:
        """The significance level that goes with the intervals."""
        return round(1 - self.level, 10)

    def attrs(self) -> dict[str, Any]:
        attrs = {}
        for each in fields(self):
            value = getattr(self, each.name)
            if value is None or (isinstance(value, tuple | list) and not value):
                continue
            if each.metadata.get("json"):
                value = json.dumps(value, default=lambda array: np.asarray(array).tolist())
            attrs[each.name] = int(value) if isinstance(value, bool) else value
        return attrs

    @classmethod
    def of(cls, result: xr.Dataset | xr.DataArray) -> Self:
        values = {}
        for each in fields(cls):
            if each.name in result.attrs:
                value = result.attrs[each.name]
                value = value.item() if isinstance(value, np.generic) else value
                is_json = each.metadata.get("json") and isinstance(value, str)
                values[each.name] = json.loads(value) if is_json else value
        return cls(**values)


def stamped(result: xr.Dataset, like: str) -> xr.Dataset:
    """Add the variable `stamp`, on the dimensions of the variable `like`, once attrs are final.

    `xr.concat` keeps the first result's attrs, and rounding keeps them all. The stamp is a
    checksum of the attrs that travels with the numbers, so either leaves a stamp that disagrees.
    """
    checksum = zlib.crc32(repr(sorted(result.attrs.items())).encode())
    # So small that any rounding erases it, and that results with the same numbers are still close.
    result.attrs[STAMP] = stamp = (1 + checksum) * 1e-30
    model = result.variables[like]
    result[STAMP] = (model.dims, np.full(model.shape, stamp))
    return result


def check_stamp(result: xr.Dataset | xr.DataArray) -> None:
    """Refuse a result whose attrs no longer describe its numbers."""
    if not isinstance(result, xr.Dataset) or STAMP not in result or STAMP not in result.attrs:
        return
    stamps = result.variables[STAMP].values
    if not ((stamps == result.attrs[STAMP]) | np.isnan(stamps)).all():
        raise ValueError(
            "This result was joined with one that had other options or subjects, or its numbers "
            "were rounded or changed, so its captions would be false. Give each result as the "
            "analysis returned it, or sliced with sel or where, and join or round the tables."
        )
